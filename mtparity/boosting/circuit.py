"""Depth-2 threshold circuits, and Lemma 6.2, which compiles them into thinkers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtparity.bits import Bits
from mtparity.boosting.threshold import LinearThreshold
from mtparity.errors import UserError

Whole = NDArray[np.int64]

BALANCE = 0.35  # the least share that either answer of a random circuit has


@dataclass(frozen=True)
class Circuit:
    """Gate i is [weights[i] · x + biases[i] >= 0]; the output is such a gate over the gates.

    Weights are whole numbers, which loses no circuit and keeps ties exact.
    """

    weights: Whole  # [gates, inputs]
    biases: Whole  # [gates]
    output_weights: Whole  # [gates]
    output_bias: int

    def __post_init__(self) -> None:
        parts = (self.weights, self.biases, self.output_weights, self.output_bias)
        if any(np.any(np.mod(part, 1)) for part in parts):
            raise UserError("a circuit's weights and biases must be whole numbers: scale them up")

    def hidden(self, x: Bits) -> Bits:
        return (x @ self.weights.T + self.biases >= 0).astype(np.uint8)

    def __call__(self, x: Bits) -> Bits:
        return (self.hidden(x) @ self.output_weights + self.output_bias >= 0).astype(np.uint8)

    def variant(self, order: Sequence[int], negated: Sequence[bool]) -> "Circuit":
        """The same function, with gate `order[i]` in place i, negated if `negated[i]`."""
        places, flip = list(order), np.array(negated, dtype=np.int64)
        sign, output = 1 - 2 * flip, self.output_weights[places]
        # Among whole numbers, not (a >= 0) is -a - 1 >= 0; and the output reads y as 1 - (not y).
        return Circuit(
            self.weights[places] * sign[:, None],
            self.biases[places] * sign - flip,
            output * sign,
            self.output_bias + int(output @ flip),
        )

    def thinker(self) -> LinearThreshold:
        """On `embed(x)` it writes the gates' values, as many zeros, then the circuit's output."""
        gates = len(self.biases)
        # Large enough to force the zeros, whatever else lines up with a one at those steps.
        veto = 1 + np.abs(self.weights).sum() + np.abs(self.output_weights).sum()
        # One slice for each input bit, last bit first: gates + 1 zeros, then its weights.
        slices = np.pad(self.weights[::-1, ::-1].T, ((0, 0), (gates + 1, 0)))
        weights = np.concatenate(
            [
                [self.output_bias],
                np.full(gates, -veto),
                self.biases[::-1],
                slices.ravel(),
                self.output_weights,
                np.zeros(gates),
            ]
        )
        return LinearThreshold(weights, steps=2 * gates + 1)


def embed(x: Bits, gates: int) -> Bits:
    """The lemma's feature map: a one, then x backwards, with 2 * gates zeros around each bit."""
    stride = 2 * gates + 1
    # Column-major: a threshold reads only the few columns that are not all zero.
    spread = np.zeros((len(x), (x.shape[1] + 2) * stride - 1), dtype=np.uint8, order="F")
    spread[:, stride - 1] = 1
    spread[:, 2 * stride - 1 :: stride] = x[:, ::-1]
    return spread


def thinker_count(gates: int) -> int:
    return math.factorial(gates) * 2**gates


def thinkers(circuit: Circuit, rng: np.random.Generator) -> Iterator[LinearThreshold]:
    """Every reordering and negation of the gates, once each, in random order."""
    gates = len(circuit.biases)
    met: set[object] = set()
    while len(met) < thinker_count(gates):
        variant = tuple(rng.permutation(gates)), tuple(rng.random(gates) < 0.5)
        if variant not in met:
            met.add(variant)
            yield circuit.variant(*variant).thinker()


def random_circuit(inputs: int, gates: int, max_weight: int, rng: np.random.Generator) -> Circuit:
    """Each gate splits the inputs about evenly, and so does the output."""
    sample = rng.integers(2, size=(4096, inputs), dtype=np.uint8)
    for _ in range(1000):
        size = (gates, inputs)
        weights = rng.integers(1, max_weight + 1, size) * rng.choice([-1, 1], size)
        # Output weights within a factor of two, so that from three gates on none decides alone.
        output = rng.integers(max_weight // 2 + 1, max_weight + 1, gates)
        output *= rng.choice([-1, 1], gates)
        circuit = Circuit(
            weights, -(weights.sum(axis=1) + 1) // 2, output, -(output.sum() + 1) // 2
        )
        if BALANCE <= circuit(sample).mean() <= 1 - BALANCE:
            return circuit
    raise UserError("every circuit of this size is nearly constant; raise inputs or max_weight")
