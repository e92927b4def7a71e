"""From gradients to new weights: the update rule, its warm-up and the weight average."""

import copy
from collections import defaultdict
from typing import Any, cast

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from mtparity.config.train import OptimConfig
from mtparity.model.gpt import GPT
from mtparity.training.soap import soap_update


class Optimiser:
    """Built on torch's functional AdamW: its optimiser classes add two seconds to start-up."""

    def __init__(self, model: GPT, config: OptimConfig) -> None:
        self.config, self.model = config, model
        # What is evaluated, and what `load_model` returns.
        self.predictor = copy.deepcopy(model).requires_grad_(False) if config.average else model

        # Parameters that are updated in one call: AdamW's at a rate, or SOAP's of one shape.
        self._groups: dict[tuple[float, Any], list[Tensor]] = defaultdict(list)
        for name, parameter in model.named_parameters():
            in_blocks = name.startswith("blocks.") and parameter.ndim == 2
            lr = config.lr if in_blocks else config.embedding_lr or config.lr
            by_soap = config.name == "soap" and (in_blocks or name == "positions")
            self._groups[lr, parameter.shape if by_soap else None].append(parameter)
        self.states: list[dict[str, Any]] = [{} for _ in self._groups]

    @torch.no_grad()
    def step(self, step: int) -> None:
        """Take the step with this number, counted from 1."""
        config = self.config
        warm = min(1, step / max(1, config.warmup))
        for ((lr, shape), weights), state in zip(self._groups.items(), self.states, strict=True):
            gradients = [cast(Tensor, weight.grad) for weight in weights]
            if shape is None:
                self._adamw(weights, gradients, state, lr * warm)
            else:
                updates = soap_update(torch.stack(gradients), state, step, config)
                torch._foreach_mul_(weights, 1 - lr * warm * config.weight_decay)
                torch._foreach_sub_(weights, updates.unbind(), alpha=lr * warm)
        if config.average:
            averaged, current = list(self.predictor.parameters()), list(self.model.parameters())
            torch._foreach_lerp_([*averaged], [*current], min(1, 1 / (config.average * step)))

    def _adamw(
        self, weights: list[Tensor], gradients: list[Tensor], state: dict[str, Any], lr: float
    ) -> None:
        if not state:
            state["means"] = [torch.zeros_like(weight) for weight in weights]
            state["squares"] = [torch.zeros_like(weight) for weight in weights]
            state["steps"] = [weight.new_zeros(()) for weight in weights]
        adamw(
            weights,
            gradients,
            state["means"],
            state["squares"],
            [],
            state["steps"],
            fused=True,
            amsgrad=False,
            beta1=self.config.betas[0],
            beta2=self.config.betas[1],
            lr=lr,
            weight_decay=self.config.weight_decay,
            eps=self.config.eps,
            maximize=False,
        )
