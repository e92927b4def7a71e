"""When to evaluate and when to stop."""

from collections.abc import Sequence

from mtparity.config.train import EvalConfig, TrainConfig
from mtparity.runs.record import Milestones, Row


def next_evaluation(history: Sequence[Row], config: EvalConfig) -> int:
    last = history[-1]["step"] if history else 0
    # Steps of ten, then of 3%: the threshold is as precise, in relative terms, for any run.
    return last + (max(10, last * 3 // 100) if config.every == "auto" else config.every)


def is_over(config: TrainConfig, step: int, milestones: Milestones) -> bool:
    goal = {"settled": milestones.settled, "reached": milestones.reached, "never": None}
    return step >= config.max_steps or (goal[config.stop] is not None and step >= config.min_steps)
