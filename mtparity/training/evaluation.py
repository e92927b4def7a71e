"""Accuracy of greedy decoding on the test set."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from mtparity.config.train import TrainConfig
from mtparity.model.decode import greedy_chains
from mtparity.model.gpt import GPT
from mtparity.task.parity import Parity, increments
from mtparity.task.streams import Stream, generator
from mtparity.training.executor import Executor
from mtparity.training.gradients import rows_that_fit
from mtparity.training.hardware import Hardware

# Inputs decoded between two chances to exit early, and the activations of those decoded at once.
STAGE = {"cpu": 128, "cuda": 512}
DECODER_ACTIVATIONS = {"cpu": 300_000_000, "cuda": 4_000_000_000}
FEWEST_ACTIVATIONS = 64_000_000  # below this, Python's overhead outweighs the arithmetic


def ruled_out(errors: int, tested: int, size: int, threshold: float) -> bool:
    """Would a test set above the threshold begin like this less than once in a billion times?"""
    if (size - errors) / size <= threshold:
        return True
    rate, allowed = errors / tested, 1 - threshold
    # Chernoff's bound, which also holds for draws without replacement.
    divergence = sum(p * math.log(p / q) for p, q in ((rate, allowed), (1 - rate, threshold)) if p)
    return rate > allowed and tested * divergence > math.log(1e9)


def _rows_at_once(config: TrainConfig, hardware: Hardware) -> int:
    kind, per_row = hardware.device.type, config.model.activations(config.length)
    rows = STAGE[kind]
    if kind == "cpu":
        # Half a stage leaves work for a second core; a small model needs more to be efficient.
        rows = min(max(rows // 2, rows_that_fit(FEWEST_ACTIVATIONS, per_row)), 2 * rows)
    return min(rows, rows_that_fit(DECODER_ACTIVATIONS[kind], per_row))


class Evaluator:
    def __init__(self, model: GPT, config: TrainConfig, hardware: Hardware) -> None:
        self.model, self.config, self.hardware = model, config, hardware
        task = Parity(config)  # on the CPU, so that every device has the same test set
        inputs, _, identities = task.sample(config.eval.size, generator(config.seed, Stream.TEST))
        self.inputs, self.ones = inputs.to(hardware.device), task.ones(inputs)
        self.identities = None if identities is None else identities.to(hardware.device)
        self._executor = Executor(self._decode, _rows_at_once(config, hardware), hardware)

    def __call__(self, early_exit: bool = False) -> dict[str, float]:
        """Score the model on the test set, or on as much as it takes to rule out the threshold."""
        size, stage = len(self.inputs), STAGE[self.hardware.device.type]
        pieces, tested, errors = [], 0, 0
        for piece in self._miscounts():
            pieces.append(piece)
            # A chain's last bit is the parity of the ones that it counted.
            tested, errors = tested + len(piece), errors + int((piece & 1).sum())
            at_stage = early_exit and tested % stage == 0
            if at_stage and ruled_out(errors, tested, size, self.config.eval.threshold):
                break
        miscounts = torch.cat(pieces)
        scores = {"accuracy": (tested - errors) / tested, "tested": tested}
        if self.config.mode != "e2e":
            scores["miscount_rate"] = int(miscounts.count_nonzero()) / tested
            scores["miscount_mean"] = int(miscounts.sum()) / tested
            scores["miscount_size"] = int(miscounts.abs().sum()) / tested
        return scores

    def _miscounts(self) -> Iterator[Tensor]:
        """Ones counted less ones present, decoded on demand with a piece for each core."""
        wave = self._executor.rows * self.hardware.threads
        ones = iter(self.ones.split(self._executor.rows))
        for start in range(0, len(self.inputs), wave):
            rows = slice(start, start + wave)
            identities = None if self.identities is None else self.identities[rows]
            for counted in self._executor(self.inputs[rows], identities):
                yield counted.cpu() - next(ones)

    def _decode(self, inputs: Tensor, identities: Tensor | None = None) -> Tensor:
        """How many ones each decoded chain counts."""
        with self.hardware.autocast():
            chains = greedy_chains(self.model, inputs, self.config.chain_length, identities)
        return increments(chains).sum(dim=1)
