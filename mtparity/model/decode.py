"""Greedy decoding with a key-value cache."""

import torch
from torch import Tensor

from mtparity.model.attention import Cache
from mtparity.model.gpt import GPT


@torch.no_grad()  # under inference_mode, autocast would cast the weights anew at every step
def greedy_chains(
    model: GPT, inputs: Tensor, steps: int, identities: Tensor | None = None
) -> Tensor:
    """The chain that the model writes when it reads its own output: [batch, steps]."""
    cache = Cache(inputs.size(1) + steps - 1)
    bits, chain = inputs, []
    for _ in range(steps):
        bits = model(bits, identities, keep=1, cache=cache).argmax(dim=-1)
        chain.append(bits)
    return torch.cat(chain, dim=1)
