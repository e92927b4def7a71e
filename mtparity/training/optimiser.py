"""From gradients to new weights: the optimiser, its warm-up and the weight average."""

import copy
from typing import Any

import torch

from mtparity.config.train import OptimConfig
from mtparity.model.gpt import GPT
from mtparity.training.soap import Soap


class Optimiser:
    def __init__(self, model: GPT, config: OptimConfig) -> None:
        self.config, self.model = config, model
        # What is evaluated and what `load_model` returns.
        self.predictor = copy.deepcopy(model).requires_grad_(False) if config.average else model

        matrices = [p for p in model.blocks.parameters() if p.ndim == 2]
        rest = [p for p in model.parameters() if not any(p is matrix for matrix in matrices)]
        rest_lr = config.embedding_lr or config.lr
        shared = config.lr, config.betas, config.eps, config.weight_decay
        self._parts: list[torch.optim.Optimizer]
        if config.name == "adamw":
            groups = [{"params": matrices}, {"params": rest, "lr": rest_lr}]
            self._parts = [torch.optim.AdamW(groups, *shared, fused=True)]
        else:
            rest = [p for p in rest if p is not model.positions]
            self._parts = [
                Soap([{"params": matrices}, {"params": [model.positions], "lr": rest_lr}], *shared),
                torch.optim.AdamW([{"params": rest, "lr": rest_lr}], *shared, fused=True),
            ]
        for part in self._parts:
            for group in part.param_groups:
                group["peak_lr"] = group["lr"]

    def step(self, step: int) -> None:
        """Take the step with this number, counted from 1."""
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = group["peak_lr"] * min(1, step / max(1, self.config.warmup))
            part.step()
        if self.config.average:
            with torch.no_grad():
                weight = min(1, 1 / (self.config.average * step))
                averaged, current = self.predictor.parameters(), self.model.parameters()
                torch._foreach_lerp_(list(averaged), list(current), weight)

    def state_dict(self) -> dict[str, Any]:
        return {"parts": [part.state_dict() for part in self._parts]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for part, saved in zip(self._parts, state["parts"], strict=True):
            part.load_state_dict(saved)
