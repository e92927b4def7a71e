"""The sample bounds of Section 11."""

import math

from mtparity.errors import UserError


def fano_bound(d: int, k: int, delta: float = 0.05) -> float:
    """Theorem 9: samples from uniform thinkers that any learner needs to fail at most `delta`."""
    if not (1 <= k <= d and 0 <= delta < 1):
        raise UserError(f"the bound needs 1 <= k <= d and 0 <= delta < 1, not {k=}, {d=}, {delta=}")
    return max(0.0, ((1 - delta) * math.log2(math.comb(d, k)) - 1) / math.log2(k + 1))


def correlation_rate(d: int, k: int, noise: float = 0.0) -> float:
    """Theorem 8: Algorithm 2 needs at most a constant times this many samples."""
    return k * math.log(d) / (1 - 2 * noise) ** 2
