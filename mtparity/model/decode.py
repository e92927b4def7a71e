"""Greedy decoding with a key-value cache."""

import torch
from torch import Tensor

from mtparity.model.cache import Cache
from mtparity.model.gpt import GPT


@torch.no_grad()  # under inference_mode, autocast would cast the weights anew in every pass
def greedy_chains(
    model: GPT, inputs: Tensor, steps: int, identities: Tensor | None = None
) -> Tensor:
    """The chain that the model writes when it reads its own output: [batch, steps].

    A pass costs mostly the reading of the cache, so each writes two bits: beside the latest bit
    it reads both values of the next one, and keeps the value that the model turns out to choose.
    """
    cache = Cache(inputs.size(1) + steps)
    both = torch.arange(2, device=inputs.device).expand(len(inputs), 2)
    bits, chain = inputs, list[Tensor]()
    while len(chain) < steps:
        if chain and len(chain) + 2 <= steps:
            forked = torch.cat([bits, both], dim=1)
            choices = model(forked, identities, cache=cache, fork=True).argmax(dim=-1)
            chain.append(first := choices[:, :1])
            cache.choose(first)
            bits = choices.gather(1, 1 + first)
        else:
            bits = model(bits, identities, keep=1, cache=cache).argmax(dim=-1)
        chain.append(bits)
    return torch.cat(chain, dim=1)
