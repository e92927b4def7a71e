"""Accuracy of greedy decoding on the test set."""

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
STAGE = {"cpu": 256, "cuda": 2048}
DECODER_ACTIVATIONS = {"cpu": 100_000_000, "cuda": 4_000_000_000}


class Evaluator:
    def __init__(self, model: GPT, config: TrainConfig, hardware: Hardware) -> None:
        self.model, self.config, self.hardware = model, config, hardware
        task = Parity(config)  # on the CPU, so that every device has the same test set
        inputs, _, identities = task.sample(config.eval.size, generator(config.seed, Stream.TEST))
        self.inputs, self.ones = inputs.to(hardware.device), task.ones(inputs)
        self.identities = None if identities is None else identities.to(hardware.device)
        kind = hardware.device.type
        rows = rows_that_fit(DECODER_ACTIVATIONS[kind], config.model.activations(config.length))
        if kind == "cpu":
            rows = min(rows, STAGE[kind] // 2)  # work for a second core
        self._executor = Executor(self._decode, rows, hardware)

    def __call__(self, early_exit: bool = False) -> dict[str, float]:
        """Score the model. An early exit is exact: it waits until the threshold is out of reach."""
        size = len(self.inputs)
        stage = STAGE[self.hardware.device.type] if early_exit else size
        miscounts = torch.empty(0, dtype=torch.int64)
        for start in range(0, size, stage):
            rows = slice(start, start + stage)
            identities = None if self.identities is None else self.identities[rows]
            counted = torch.cat(
                [ones.cpu() for ones in self._executor(self.inputs[rows], identities)]
            )
            miscounts = torch.cat([miscounts, counted - self.ones[rows]])
            # A chain's last bit is the parity of the ones it counted.
            errors = int((miscounts & 1).sum())
            if (size - errors) / size <= self.config.eval.threshold:
                break
        tested = len(miscounts)
        scores = {"accuracy": (tested - errors) / tested, "tested": tested}
        if self.config.mode != "e2e":
            scores["miscount_rate"] = int(miscounts.count_nonzero()) / tested
            scores["miscount_mean"] = int(miscounts.sum()) / tested
            scores["miscount_size"] = int(miscounts.abs().sum()) / tested
        return scores

    def _decode(self, inputs: Tensor, identities: Tensor | None = None) -> Tensor:
        """How many ones each decoded chain counts."""
        with self.hardware.autocast():
            chains = greedy_chains(self.model, inputs, self.config.chain_length, identities)
        return increments(chains).sum(dim=1)
