"""The accuracy of greedy decoding with the true next-bit probabilities."""

import functools

import numpy as np

from mtparity.config.task import TaskConfig
from mtparity.task.floor import binomial, log_binomials, noisy_count

LARGEST_NOISY_K = 256  # the exact sum takes k³ operations
TIE = 1e-9


def bayes_accuracy(task: TaskConfig) -> float | None:
    """What a model at the loss floor scores against the clean parity, or None if unknown."""
    if task.noise == 0 or task.mode == "e2e" or task.thinker_is_known:
        return 1.0
    if task.uniform_multi and task.k <= LARGEST_NOISY_K:
        return _uniform_multi(task.k, task.noise)
    return None


@functools.cache
def _uniform_multi(k: int, noise: float) -> float:
    # The increments are exchangeable, so the chance of a prefix depends only on its length and
    # its ones. prefix[t][u, c] is that chance if the support holds u ones and the prefix c.
    ones = np.arange(k + 1)
    prefix = {
        k: np.array([noisy_count(k, u, noise) for u in range(k + 1)]) / np.exp(log_binomials(k))
    }
    for t in range(k - 1, 0, -1):
        prefix[t] = prefix[t + 1][:, :-1] + prefix[t + 1][:, 1:]
    # Follow the greedy path for every u. An exact tie goes either way with equal chance.
    path = np.ones((k + 1, 1))
    for t in range(1, k + 1):
        zero, one = prefix[t][:, :-1], prefix[t][:, 1:]
        up = np.where(abs(one - zero) <= TIE * (one + zero), 0.5, one > zero)
        path = np.pad(path * (1 - up), ((0, 0), (0, 1))) + np.pad(path * up, ((0, 0), (1, 0)))
    right = (ones[:, None] - ones) % 2 == 0
    return float(binomial(k, 0.5) @ (path * right).sum(axis=1))
