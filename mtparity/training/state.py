"""Everything that a run needs to go on: weights, optimiser, step and record."""

import dataclasses
from pathlib import Path
from typing import Any

import torch

from mtparity.config.schema import identity, parse
from mtparity.config.train import TrainConfig
from mtparity.errors import UserError
from mtparity.model.gpt import GPT
from mtparity.runs.folder import RunFolder
from mtparity.runs.record import Row
from mtparity.training.optimiser import Optimiser


class State:
    def __init__(self, config: TrainConfig, device: torch.device) -> None:
        self.config = config
        self.model = GPT(config).to(device)
        self.optimiser = Optimiser(self.model, config.optim)
        self.predictor = self.optimiser.predictor
        self.step = 0
        self.seconds = 0.0
        self.history: list[Row] = []
        # Summed on the device since the last evaluation, so that a step never waits for it.
        self.loss_sum = torch.zeros((), dtype=torch.float64, device=device)

    def is_finite(self) -> bool:
        tensors = [self.loss_sum, *self.model.parameters()]
        return bool(torch.stack([tensor.isfinite().all() for tensor in tensors]).all())

    def checkpoint(self) -> dict[str, Any]:
        """Tensors and builtins only, so that it loads with `weights_only`."""
        return {
            "config": dataclasses.asdict(self.config),
            "model": self.model.state_dict(),
            "predictor": self.predictor.state_dict(),  # stored once if it is the model
            "optimiser": self.optimiser.states,
            "step": self.step,
            "seconds": self.seconds,
            "history": self.history,
            "loss_sum": self.loss_sum,
        }

    def restore(self, checkpoint: dict[str, Any], origin: Path) -> None:
        if identity(parse(TrainConfig, checkpoint["config"])) != identity(self.config):
            raise UserError(f"the checkpoint in {origin} belongs to a run with other settings")
        self.model.load_state_dict(checkpoint["model"])
        self.predictor.load_state_dict(checkpoint["predictor"])
        self.optimiser.states = checkpoint["optimiser"]
        self.step, self.seconds = checkpoint["step"], checkpoint["seconds"]
        self.history = checkpoint["history"]
        self.loss_sum.copy_(checkpoint["loss_sum"])


def stored_model(run_folder: Path) -> GPT:
    checkpoint = RunFolder(run_folder).checkpoint()
    if checkpoint is None:
        raise UserError(f"{run_folder} holds no checkpoint")
    model = GPT(parse(TrainConfig, checkpoint["config"]))
    model.load_state_dict(checkpoint["predictor"])
    return model.eval()
