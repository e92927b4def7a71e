"""The lowest expected loss that any model can reach, in nats a chain token."""

import math

import numpy as np
from numpy.typing import NDArray

from mtparity.config.task import TaskConfig


def answer_noise(k: int, noise: float) -> float:
    """Chance that the last bit of a noisy chain is wrong."""
    return (1 - (1 - 2 * noise) ** k) / 2


def log_binomials(n: int) -> NDArray[np.float64]:
    """ln C(n, 0), ..., ln C(n, n)"""
    return np.concatenate([[0.0], np.log(np.arange(n, 0, -1) / np.arange(1, n + 1)).cumsum()])


def binomial(n: int, p: float) -> NDArray[np.float64]:
    """The Binomial(n, p) distribution. scipy.stats would add a second to start-up."""
    count = np.arange(n + 1)
    if p == 0:
        return (count == 0).astype(np.float64)
    return np.exp(log_binomials(n) + count * math.log(p) + (n - count) * math.log1p(-p))


def noisy_count(k: int, ones: int, noise: float) -> NDArray[np.float64]:
    """Distribution of the ones among k increments, if the support holds `ones` of them."""
    return np.convolve(binomial(ones, noise)[::-1], binomial(k - ones, noise))


def _entropy(distribution: NDArray[np.float64]) -> float:
    possible = distribution[distribution > 0]
    return float(possible @ np.log(1 / possible))


def loss_floor(task: TaskConfig) -> float | None:
    """The entropy of a chain given what the learner sees, or None where it has no closed form."""
    k, noise = task.k, task.noise
    if task.mode == "e2e":
        return _entropy(binomial(1, answer_noise(k, noise)))
    if task.thinker_is_known:
        return _entropy(binomial(1, noise))
    if not task.uniform_multi:
        return None
    # A uniform order makes the increments exchangeable: first their count, then their places.
    counts = np.array([_entropy(noisy_count(k, ones, noise)) for ones in range(k + 1)])
    return float(binomial(k, 0.5) @ (counts + log_binomials(k))) / k
