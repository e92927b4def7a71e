"""What a run's evaluations say: when it first crossed the threshold, and when it settled."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mtparity.config.train import EvalConfig

Row = dict[str, Any]  # a line of metrics.jsonl
Result = dict[str, Any]  # the contents of result.json


@dataclass
class Milestones:
    reached: int | None = None  # step of the first evaluation above the threshold
    settled: int | None = None  # step that completed the first streak of `eval.settle` of them
    streak: int = 0

    def add(self, row: Row, config: EvalConfig) -> None:
        above = row["tested"] == config.size and row["accuracy"] > config.threshold
        self.streak = self.streak + 1 if above else 0
        if above and self.reached is None:
            self.reached = row["step"]
        if self.streak == config.settle and self.settled is None:
            self.settled = row["step"]

    @classmethod
    def of(cls, history: Iterable[Row], config: EvalConfig) -> "Milestones":
        milestones = cls()
        for row in history:
            milestones.add(row, config)
        return milestones
