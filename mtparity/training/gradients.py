"""The loss of a batch and its gradients, accumulated over micro-batches."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mtparity.config.train import TrainConfig
from mtparity.display import say
from mtparity.errors import one_line
from mtparity.model.gpt import GPT
from mtparity.task.parity import Batch
from mtparity.training.executor import Executor
from mtparity.training.hardware import Hardware

# Activations in a micro-batch: what stays in a CPU's cache, or takes a few GB of a card.
MICRO_BATCH_ACTIVATIONS = {"cpu": 24_000_000, "cuda": 1_000_000_000}


def rows_that_fit(budget: int, per_row: int) -> int:
    """A power of two, so that it divides the usual batch sizes."""
    return 1 << max(0, (budget // per_row).bit_length() - 1)


class Gradients:
    """Calling it on a batch fills in each parameter's `.grad` and returns the mean loss."""

    def __init__(self, model: GPT, config: TrainConfig, hardware: Hardware) -> None:
        self.model, self.hardware = model, hardware
        self.parameters = list(model.parameters())
        self.tokens = config.batch_size * config.chain_length
        self.rows = rows_that_fit(
            MICRO_BATCH_ACTIVATIONS[hardware.device.type], config.model.activations(config.length)
        )
        if hardware.device.type == "cpu":
            self.rows = min(self.rows, -(-config.batch_size // 2))  # work for a second core
        self.compiled = False
        self._executor = self._differentiate(self._loss)

    def __call__(self, batch: Batch) -> Tensor:
        pieces = self._executor(*batch)
        total = [tensor.contiguous() for tensor in next(pieces)]
        if len(batch.inputs) > self.rows:
            total = [tensor.clone() for tensor in total]  # a CUDA graph reuses its outputs
            for piece in pieces:
                torch._foreach_add_(total, piece)
        loss, *gradients = total
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        return loss

    def compile(self, batch: Batch) -> None:
        """Switch to compiled code. If that fails, say why and go on as before."""
        options: dict[str, Any] = {
            # The C++ wrapper releases the interpreter lock, which lets the cores run side by side.
            "cpp_wrapper": self.hardware.device.type == "cpu",
            # With padded strides, torch 2.11 gets the gradient of the model's tables wrong on CUDA.
            "comprehensive_padding": False,
        }
        try:
            loss = torch.compile(self._loss, dynamic=False, fullgraph=True, options=options)
            executor = self._differentiate(loss)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module=r"torch\._inductor")  # its tuning advice
                for piece in {len(piece[0]): piece for piece in executor.pieces(*batch)}.values():
                    executor.function(*piece)
        except Exception as error:
            say(f"compile: failed, going on without ({one_line(error)})")
        else:
            self._executor, self.compiled = executor, True

    def _loss(self, inputs: Tensor, chains: Tensor, identities: Tensor | None = None) -> Tensor:
        """These rows' share of the batch's mean loss on the chain tokens."""
        bits = torch.cat([inputs, chains[:, :-1]], dim=1)
        with self.hardware.autocast():
            logits = self.model(bits, identities, keep=chains.size(1))
        loss = F.cross_entropy(logits.flatten(0, 1), chains.flatten(), reduction="sum")
        return loss / self.tokens

    def _differentiate(self, loss_of: Callable[..., Tensor]) -> Executor[list[Tensor]]:
        def loss_and_gradients(*piece: Tensor) -> list[Tensor]:
            loss = loss_of(*piece)
            return [loss.detach(), *torch.autograd.grad(loss, self.parameters)]

        return Executor(loss_and_gradients, self.rows, self.hardware)
