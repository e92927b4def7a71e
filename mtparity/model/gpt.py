"""GPT-2 over two token values, with optional relative positions."""

import math

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from mtparity.config.train import ModelConfig, TrainConfig
from mtparity.model.attention import attend, rotary_turns, rotate
from mtparity.model.cache import Cache
from mtparity.task.streams import Stream, generator


class Block(nn.Module):
    """A pre-norm block, in the two halves on either side of attention."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.attention_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.attention_out = nn.Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp_in = nn.Linear(width, 4 * width)
        self.mlp_out = nn.Linear(4 * width, width)

    def project(self, h: Tensor, turns: Tensor | None, keep: int) -> tuple[Tensor, Tensor, Tensor]:
        """Queries for the last `keep` positions, keys and values for all."""
        h = self.attention_norm(h)
        q, k, v = (
            rearrange(x, "batch length (heads c) -> batch heads length c", heads=self.heads)
            for x in (self.query(h[:, -keep:]), self.key(h), self.value(h))
        )
        if turns is not None:
            q, k = rotate(q, turns[:, -keep:]), rotate(k, turns)
        return q, k, v

    def mix(self, h: Tensor, attended: Tensor) -> Tensor:
        attended = rearrange(attended, "batch heads length c -> batch length (heads c)")
        h = h + self.attention_out(attended)
        return h + self.mlp_out(F.gelu(self.mlp_in(self.mlp_norm(h))))


class GPT(nn.Module):
    turns: Tensor | None

    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        model, self.d = config.model, config.d
        self.alibi = model.positions == "alibi"
        self.tokens = nn.Parameter(torch.empty(2, model.width))
        self.positions = nn.Parameter(torch.empty(config.length, model.width))
        self.blocks = nn.ModuleList(Block(model) for _ in range(model.depth))
        self.final_norm = nn.LayerNorm(model.width)
        self.head = nn.Linear(model.width, 2, bias=False)
        self.thinkers = nn.Embedding(config.identities, model.width) if config.identities else None
        turns = rotary_turns(config.length, model.head_width, model.rotary_base)
        self.register_buffer("turns", turns if model.positions == "rotary" else None, False)
        self._initialise(model, generator(config.seed, Stream.WEIGHTS))

    def _initialise(self, config: ModelConfig, rng: torch.Generator) -> None:
        for name, parameter in self.named_parameters():
            if parameter.ndim == 2:
                nn.init.normal_(parameter, std=_deviation(name, config), generator=rng)
            elif name.endswith("bias"):
                nn.init.zeros_(parameter)

    def forward(
        self,
        bits: Tensor,
        identities: Tensor | None = None,
        *,
        keep: int | None = None,
        cache: Cache | None = None,
        fork: bool = False,
    ) -> Tensor:
        """Logits of the next bit: [batch, length] -> [batch, length, 2].

        `identities` ([batch]) names each row's thinker, for a model that was given them.
        With `keep`, only that many last positions are computed in full and returned.
        With `cache`, `bits` continue the sequence that it holds.
        With `fork`, the last two bits are alternatives for one position.
        """
        length = bits.size(1)
        start = cache.length if cache else 0
        if not 0 < length - fork <= len(self.positions) - start:
            raise ValueError(f"the model reads 1 to {len(self.positions)} bits, not {length}")
        span = torch.arange(start, start + length, device=bits.device)
        if fork:
            span[-1].sub_(1)
        turns = None if self.turns is None else self.turns[:, span]

        # A position holds one of two values, so the first block projects a table of
        # [2, length] embeddings instead of the whole batch.
        table = self.tokens[:, None] + self.positions[span]
        h = _look_up(table, bits)  # [batch, length, width]
        if identities is not None and self.thinkers is not None:
            # The chain's positions are those that predict it, from the last input bit on.
            h = h + self.thinkers(identities)[:, None] * (span >= self.d - 1)[:, None]

        for layer, block in enumerate(self.blocks):
            assert isinstance(block, Block)
            # Nothing reads the last block's output at the positions that are not kept.
            kept = keep if keep and layer == len(self.blocks) - 1 else length
            if layer == 0 and identities is None:
                q, k, v = (_look_up(x, bits) for x in block.project(table, turns, kept))
            else:
                q, k, v = block.project(h, turns, kept)
            if cache:
                k, v = cache.extend(layer, k, v)
            attended = attend(q, k, v, start + length, self.alibi and layer == 0, fork)
            h = block.mix(h[:, -kept:], attended)
        if cache:
            cache.length += length
        # Greedy decoding turns on small differences between the two logits: keep them exact.
        with torch.autocast(bits.device.type, enabled=False):
            return self.head(self.final_norm(h))


def _deviation(name: str, config: ModelConfig) -> float:
    if not name.startswith("blocks."):
        return config.embedding_init or config.init
    if name.endswith("query.weight") and config.query_init is not None:
        return config.query_init
    residual = name.endswith("_out.weight")
    return config.init / math.sqrt(2 * config.depth) if residual else config.init


def _look_up(table: Tensor, bits: Tensor) -> Tensor:
    """Rows of a table by bit: [2, ..., n, c] and the last n bits -> [batch, ..., n, c]."""
    is_one = bits[:, -table.size(-2) :].to(table.dtype)
    # Exact at weights of 0 and 1, and several times faster on a CPU than `where`.
    return torch.lerp(table[0], table[1], is_one.view(len(bits), *[1] * (table.ndim - 3), -1, 1))
