"""Causal attention and rotary positions."""

import torch
import torch.nn.functional as F
from torch import Tensor

# Written-out attention takes the queries in bands; each band skips the keys that come after it.
BAND = 48
MAX_BANDS = 8
LANES = 16  # bands end on whole vector registers


def rotary_turns(length: int, head_width: int, base: float) -> Tensor:
    """Cosine and sine of the angle of each pair of channels: [2, length, head_width / 2]."""
    frequencies = base ** -(torch.arange(0, head_width, 2, dtype=torch.float64) / head_width)
    angles = torch.outer(torch.arange(length, dtype=torch.float64), frequencies)
    return torch.stack([angles.cos(), angles.sin()]).float()


def rotate(x: Tensor, turns: Tensor) -> Tensor:
    """Turn channel i of each head towards channel i + head_width / 2."""
    (first, second), (cos, sin) = x.chunk(2, dim=-1), turns
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1).to(x.dtype)


def attend(q: Tensor, k: Tensor, v: Tensor, length: int, alibi: bool, fork: bool = False) -> Tensor:
    """Causal attention on [batch, heads, positions, head_width].

    The queries are the last of `length` positions. Keys and values may have spare rows after them.
    With `fork`, the last two rows are alternatives for one position.
    """
    if fork or q.size(2) == 1:
        # Masking the spare rows is several times cheaper than the copy that a slice would cause.
        return _weigh(q, k, v, _bias(q, length, k.size(2), alibi, fork))
    kernel = attend_in_bands if q.is_cpu else attend_fused
    return kernel(q, k[:, :, :length], v[:, :, :length], alibi)


def attend_fused(q: Tensor, k: Tensor, v: Tensor, alibi: bool) -> Tensor:
    queries, keys = q.size(2), k.size(2)
    if queries == keys and not alibi:
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)
    return F.scaled_dot_product_attention(q, k, v, attn_mask=_bias(q, keys, keys, alibi))


def attend_in_bands(q: Tensor, k: Tensor, v: Tensor, alibi: bool) -> Tensor:
    """The same, written out. On a CPU this beats torch's fused kernel, in bf16 by far."""
    queries, keys = q.size(2), k.size(2)
    bias = _bias(q, keys, keys, alibi)
    count = min(round(queries / BAND), MAX_BANDS)
    if count < 2:
        return _weigh(q, k, v, bias)
    sizes = [queries // count // LANES * LANES] * (count - 1)
    sizes.append(queries - sum(sizes))
    # Pieces are joined, not sliced: the gradient of a slice compiles to slow masked loads.
    ks, vs = (x.split([keys - queries + sizes[0], *sizes[1:]], dim=2) for x in (k, v))
    bands = zip(q.split(sizes, dim=2), bias.split(sizes, dim=-2), strict=True)
    attended = [
        _weigh(band, torch.cat(ks[:seen], dim=2), torch.cat(vs[:seen], dim=2), band_bias)
        for seen, (band, band_bias) in enumerate(bands, start=1)
    ]
    return torch.cat(attended, dim=2)


def _weigh(q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
    scores = torch.add(bias[..., : k.size(2)], q @ k.mT, alpha=q.size(3) ** -0.5)
    return scores.softmax(dim=-1) @ v


def _bias(q: Tensor, length: int, keys: int, alibi: bool, fork: bool = False) -> Tensor:
    """-inf on the future. With `alibi`, head h also pays 2^-h for each position it looks back."""
    _, heads, queries, _ = q.shape
    bias = q.new_full((queries, keys), -torch.inf).triu(length - queries + 1)
    if fork:
        bias[-1, length - 2].fill_(-torch.inf)
    if alibi:
        positions = torch.arange(keys, device=q.device)
        positions[length - 1].sub_(int(fork))
        slopes = 0.5 ** torch.arange(heads, device=q.device).view(1, heads, 1, 1)
        distances = positions[length - queries : length, None] - positions
        bias = bias - (slopes * distances).to(q.dtype)
    return bias
