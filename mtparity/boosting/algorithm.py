"""Algorithm 1 of the paper, for any class of thinkers that has a consistency oracle."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mtparity.bits import Bits, as_bits
from mtparity.errors import UserError

WEAK_ERROR = 0.25

Array = NDArray[Any]


class Thinker(Protocol):
    def chains(self, inputs: Array) -> Array:
        """One chain of thought for each input."""


class Predictor(Protocol):
    def predict(self, inputs: Array) -> Array:
        """The final answer, 0 or 1, for each input."""


# (inputs, chains) -> a predictor that agrees with the chains, or None if the class has none.
Fit = Callable[[Array, Array], Predictor | None]


@dataclass(frozen=True)
class Round:
    predictor: Predictor
    error: float  # under the round's distribution
    weight: float  # α; infinite if the predictor is right on the whole training set
    thinkers: int  # consulted up to and including this round


@dataclass
class Ensemble:
    """The weighted majority of the rounds' predictors."""

    rounds: list[Round] = field(default_factory=list)
    chains_per_thinker: list[int] = field(default_factory=list)

    def predict(self, inputs: Array) -> Bits:
        votes = np.sum([vote(round_, inputs) for round_ in self.rounds], axis=0)
        return (votes > 0).astype(np.uint8)


def vote(round_: Round, inputs: Array) -> NDArray[np.float64]:
    """A round's weight, signed by its answer."""
    return np.where(round_.predictor.predict(inputs), round_.weight, -round_.weight)


def boost(
    inputs: Array,
    answers: ArrayLike,
    thinkers: Iterable[Thinker],
    fit: Fit,
    *,
    budget: int,
    rounds: int,
    delta: float = 0.05,
    rng: np.random.Generator,
    on_round: Callable[[Round], None] = lambda round_: None,
) -> Ensemble:
    """Boost for `rounds` rounds, asking each thinker once, for at most `budget` chains.

    It ends sooner if a predictor makes no error, or if the thinkers run out.
    """
    answers = as_bits("answers", answers, ndim=1, rows=len(inputs))
    if budget < 1 or rounds < 1 or not 0 < delta < 1:
        raise UserError("budget and rounds must be at least 1, and delta between 0 and 1")
    tries = math.ceil(math.log(2 * rounds / delta))
    unasked = _once_each(thinkers)
    ensemble = Ensemble()
    distribution = np.full(len(inputs), 1 / len(inputs))
    for _ in range(rounds):
        predictor = None
        for _, thinker in zip(range(tries), unasked, strict=False):
            # An input drawn twice is asked for once.
            asked = inputs[np.unique(rng.choice(len(inputs), budget, p=distribution))]
            ensemble.chains_per_thinker.append(len(asked))
            predictor = fit(asked, thinker.chains(asked))
            if predictor is None:
                raise UserError("a thinker wrote chains that nothing in the class agrees with")
            wrong = as_bits("predictions", predictor.predict(inputs), 1, len(inputs)) != answers
            error = float(distribution[wrong].sum())
            if error <= WEAK_ERROR:
                break
        if predictor is None:
            break  # no thinker is left
        if wrong.all():
            raise UserError(
                "a predictor is wrong on every input: do the thinkers match the answers?"
            )
        weight = math.log((1 - error) / error) / 2 if error else math.inf
        ensemble.rounds.append(Round(predictor, error, weight, len(ensemble.chains_per_thinker)))
        on_round(ensemble.rounds[-1])
        if not error:
            break
        distribution *= np.exp(np.where(wrong, weight, -weight))
        distribution /= distribution.sum()

    if not ensemble.rounds:
        raise UserError("there are no thinkers to ask")
    if (best := min(round_.error for round_ in ensemble.rounds)) > WEAK_ERROR:
        raise UserError(
            f"budget={budget} is too small: no weak learner turned up among "
            f"{len(ensemble.chains_per_thinker)} thinkers (lowest error {best:.2f}, "
            f"needed {WEAK_ERROR})"
        )
    return ensemble


def _once_each(thinkers: Iterable[Thinker]) -> Iterator[Thinker]:
    met: dict[int, Thinker] = {}  # holding each thinker keeps its id from being reused
    for thinker in thinkers:
        if id(thinker) in met:
            raise UserError("the same thinker was offered twice; each may be asked only once")
        met[id(thinker)] = thinker
        yield thinker
