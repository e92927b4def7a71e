"""Causal attention, rotary positions and the decoder's key-value cache."""

import torch
import torch.nn.functional as F
from torch import Tensor

# Written-out attention takes the queries in bands; each band skips the keys that come after it.
BAND = 48
MAX_BANDS = 8


def rotary_turns(length: int, head_width: int, base: float) -> Tensor:
    """Cosine and sine of the angle of each pair of channels: [2, length, head_width / 2]."""
    frequencies = base ** -(torch.arange(0, head_width, 2, dtype=torch.float64) / head_width)
    angles = torch.outer(torch.arange(length, dtype=torch.float64), frequencies)
    return torch.stack([angles.cos(), angles.sin()]).float()


def rotate(x: Tensor, turns: Tensor) -> Tensor:
    """Turn channel i of each head towards channel i + head_width / 2."""
    (first, second), (cos, sin) = x.chunk(2, dim=-1), turns
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1).to(x.dtype)


def attend(q: Tensor, k: Tensor, v: Tensor, alibi: bool = False) -> Tensor:
    """Causal attention on [batch, heads, positions, head_width].

    The queries are the last positions of the sequence that the keys cover.
    """
    queries, keys = q.size(2), k.size(2)
    if q.is_cpu and torch.compiler.is_compiling():
        return attend_in_bands(q, k, v, alibi)
    if queries in (1, keys) and not alibi:
        return F.scaled_dot_product_attention(q, k, v, is_causal=queries > 1)
    return F.scaled_dot_product_attention(q, k, v, attn_mask=_bias(q, keys, alibi))


def attend_in_bands(q: Tensor, k: Tensor, v: Tensor, alibi: bool = False) -> Tensor:
    """The same, written out. Once compiled, this beats torch's fused CPU kernel."""
    queries, keys = q.size(2), k.size(2)
    bias, q = _bias(q, keys, alibi), q * q.size(3) ** -0.5
    count = min(max(1, round(queries / BAND)), MAX_BANDS)
    bands = []
    for band in range(count):
        start, end = queries * band // count, queries * (band + 1) // count
        seen = keys - queries + end
        scores = q[:, :, start:end] @ k[:, :, :seen].mT + bias[..., start:end, :seen]
        bands.append(scores.softmax(dim=-1) @ v[:, :, :seen])
    return torch.cat(bands, dim=2)


def _bias(q: Tensor, keys: int, alibi: bool) -> Tensor:
    """-inf on the future. With `alibi`, head h also pays 2^-h for each position it looks back."""
    _, heads, queries, _ = q.shape
    bias = q.new_full((queries, keys), -torch.inf).triu(keys - queries + 1)
    if alibi:
        positions = torch.arange(keys, device=q.device)
        slopes = 0.5 ** torch.arange(heads, device=q.device).view(1, heads, 1, 1)
        bias = bias - (slopes * (positions[-queries:, None] - positions)).to(q.dtype)
    return bias


class Cache:
    """The keys and values of the positions read so far, in buffers allocated once."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.length = 0
        self._buffers: dict[int, Tensor] = {}

    def extend(self, layer: int, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        batch, heads, new, head_width = k.shape
        if layer not in self._buffers:
            self._buffers[layer] = k.new_empty(2, batch, heads, self.capacity, head_width)
        keys, values = self._buffers[layer][:, :, :, : self.length + new]
        keys[:, :, self.length :] = k
        values[:, :, self.length :] = v
        return keys, values
