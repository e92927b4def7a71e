"""What a run shows while it trains: a bar on a terminal, plain lines anywhere else."""

import time
from typing import Self

from torch import Tensor

from mtparity.config.train import TrainConfig
from mtparity.display import Bar
from mtparity.runs.record import Row
from mtparity.task.floor import loss_floor

REFRESH_SECONDS = 0.5


class Progress:
    def __init__(self, config: TrainConfig) -> None:
        self._bar = Bar("step", config.max_steps)
        self._batch_size = config.batch_size
        floor = loss_floor(config)
        self._floor = "" if floor is None else f" (floor {floor:.4f})"
        self._accuracy = self._speed = "-"
        self._mark: tuple[int, float] | None = None

    def __enter__(self) -> Self:
        self._bar.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.__exit__()

    def stepped(self, step: int, loss: Tensor) -> None:
        now = time.monotonic()
        if self._mark:
            steps, seconds = step - self._mark[0], now - self._mark[1]
            if seconds < REFRESH_SECONDS and self._speed != "-":
                return  # reading the loss waits for the device, so do it seldom
            self._speed = f"{steps * self._batch_size / max(seconds, 1e-9):,.0f}"
        self._mark = step, now
        self._bar.update(step, self._describe(float(loss)))

    def evaluated(self, row: Row) -> None:
        self._accuracy = f"{row['accuracy']:.1%}"
        self._bar.update(row["step"], self._describe(row["loss"]), milestone=True)

    def _describe(self, loss: float) -> str:
        return f"loss {loss:.4f}{self._floor}  acc {self._accuracy}  {self._speed} samples/s"
