"""Learners that estimate the support from inputs and chains.

Each keeps a few sums over its examples, for many independent trials at once. So memory does
not grow with the examples, and adding some does not mean starting again.
"""

from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from mtparity.bits import checked_bits
from mtparity.errors import UserError
from mtparity.recovery.simplex import least_squares_in_box
from mtparity.task.parity import increments

CHUNK = 2**20  # bits turned into floats at a time; float32 sums of so few signs are exact


class Learner(ABC):
    def __init__(self, trials: int, d: int, k: int, noise: float) -> None:
        self.trials, self.d, self.k, self.noise = trials, d, k, noise
        self.examples = 0
        self.sums: list[Tensor] = []

    def add(self, inputs: Tensor, chains: Tensor, counted: Tensor | None = None) -> None:
        """Take in [trials, examples, d] and [trials, examples, k] bits, or those `counted`."""
        examples = inputs.size(1)
        rows = min(examples, CHUNK // self.d + 1)
        trials = max(1, CHUNK // (rows * self.d))
        for first in range(0, self.trials, trials):
            for start in range(0, examples, rows):
                part = slice(first, first + trials), slice(start, start + rows)
                signs = _signs(inputs[part])
                if counted is not None:
                    signs *= counted[part][..., None]
                terms = self._terms(signs, _signs(increments(chains[part])))
                self.sums = self.sums or [
                    torch.zeros(self.trials, *term.shape[1:], dtype=torch.float64) for term in terms
                ]
                for total, term in zip(self.sums, terms, strict=True):
                    total[part[0]] += term
        self.examples += examples

    @abstractmethod
    def _terms(self, signs: Tensor, steps: Tensor) -> list[Tensor]:
        """What these examples add to the sums. Input bits and increments come as ±1."""

    @abstractmethod
    def supports(self) -> Tensor:
        """The estimate of each trial, sorted: [trials, k]."""

    def _largest(self, scores: Tensor) -> Tensor:
        return scores.argsort(dim=1, descending=True, stable=True)[:, : self.k].sort().values


def _signs(bits: Tensor) -> Tensor:
    return bits.float().mul_(-2).add_(1)


class Correlation(Learner):
    def _terms(self, signs: Tensor, steps: Tensor) -> list[Tensor]:
        return [(steps.sum(dim=2)[:, None] @ signs)[:, 0]]

    def supports(self) -> Tensor:
        return self._largest(self.sums[0])


class Stepwise(Learner):
    def _terms(self, signs: Tensor, steps: Tensor) -> list[Tensor]:
        return [steps.mT @ signs]

    def supports(self) -> Tensor:
        return self.sums[0].argmax(dim=2).sort().values


class LeastSquares(Correlation):
    def _terms(self, signs: Tensor, steps: Tensor) -> list[Tensor]:
        return [*super()._terms(signs, steps), signs.mT @ signs]

    def supports(self) -> Tensor:
        moment, gram = (total / self.examples for total in self.sums)
        return self._largest(least_squares_in_box(gram, moment / (1 - 2 * self.noise), self.k))


LEARNERS: dict[str, type[Learner]] = {
    "correlation": Correlation,
    "stepwise": Stepwise,
    "least_squares": LeastSquares,
}


def correlation(inputs: ArrayLike, chains: ArrayLike) -> NDArray[np.int64]:
    """Algorithm 2: the k bits that correlate most with the sum of a chain's increments.

    Takes [examples, d] and [examples, k] bits; returns the support, 0-based and sorted.
    """
    return _estimate(Correlation, inputs, chains)


def stepwise(inputs: ArrayLike, chains: ArrayLike) -> NDArray[np.int64]:
    """Remark 11.2, for one thinker: the bit that correlates most with each step's increment.

    With too few examples two steps may pick the same bit, which then appears twice.
    """
    return _estimate(Stepwise, inputs, chains)


def least_squares(inputs: ArrayLike, chains: ArrayLike, noise: float = 0.0) -> NDArray[np.int64]:
    """Regress the sum of increments on the input, with weights in [0, 1] that sum to k."""
    if not 0 <= noise < 0.5:
        raise UserError(f"noise={noise}: should be at least 0 and below 0.5")
    return _estimate(LeastSquares, inputs, chains, noise)


def _estimate(
    kind: type[Learner], inputs: ArrayLike, chains: ArrayLike, noise: float = 0.0
) -> NDArray[np.int64]:
    inputs = checked_bits("inputs", inputs)
    chains = checked_bits("chains", chains, rows=len(inputs))
    d, k = inputs.shape[1], chains.shape[1]
    if k > d:
        raise UserError(f"the chains have {k} steps, more than the {d} bits of an input")
    learner = kind(1, d, k, noise)
    rows = 8 * CHUNK // d + 1
    for start in range(0, len(inputs), rows):
        # Copied a part at a time, as torch takes neither read-only nor reversed arrays.
        x, z = (
            torch.from_numpy(a[None, start : start + rows].astype(np.uint8))
            for a in (inputs, chains)
        )
        learner.add(x, z)
    return learner.supports()[0].numpy()
