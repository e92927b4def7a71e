"""Autoregressive linear thresholds (Section 1.3 of the paper)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtparity.bits import Bits

BLOCK = 2**17  # bits turned into floats at a time, to stay in the cache


@dataclass(frozen=True)
class LinearThreshold:
    """Writes 1 if the latest bits, weighted, sum to at least 0, and repeats `steps` times.

    The last weight meets the last bit. Bits before the start of the input count as 0.
    """

    weights: NDArray[np.float64]
    steps: int

    def chains(self, inputs: Bits) -> Bits:
        """[examples, length] -> [examples, steps]"""
        length = inputs.shape[1]
        # Row t holds the weights as they line up with the input and the chain at step t.
        aligned = np.zeros((self.steps, length + self.steps))
        for step in range(self.steps):
            reach = min(len(self.weights), length + step)
            aligned[step, length + step - reach : length + step] = self.weights[-reach:]
        # The input's share of every step is one product; only the feedback is sequential.
        used = np.flatnonzero(inputs.any(axis=0))
        from_input, feedback = aligned[:, used], aligned[:, length:]
        chains = np.empty((self.steps, len(inputs)), dtype=np.uint8)
        rows = 1 + BLOCK // (len(used) + self.steps)
        for start in range(0, len(inputs), rows):
            sums = from_input @ inputs[start : start + rows, used].T.astype(np.float64)
            for step in range(self.steps):  # each row of sums is replaced by the bits it decides
                sums[step] = sums[step] + feedback[step, :step] @ sums[:step] >= 0
            chains[:, start : start + rows] = sums
        return chains.T

    def predict(self, inputs: Bits) -> Bits:
        """The final answers: [examples]"""
        return self.chains(inputs)[:, -1]
