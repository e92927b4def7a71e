"""The picture of one run: its loss against the floor, and its accuracy."""

from collections.abc import Sequence
from pathlib import Path

from mtparity.config.train import TrainConfig
from mtparity.reports.style import GREY, colour, figure, panels
from mtparity.runs.record import Row
from mtparity.task.floor import loss_floor


def draw_run(path: Path, config: TrainConfig, history: Sequence[Row]) -> None:
    steps = [row["step"] for row in history]
    with figure(path.with_suffix(""), formats=["png"]) as drawn:
        drawn.suptitle(config.label)
        curves = (
            ("loss", "training loss (nats a token)", "floor", loss_floor(config)),
            ("accuracy", "test accuracy", "threshold", config.eval.threshold),
        )
        for axes, (metric, title, line, level) in zip(panels(drawn, 2), curves, strict=True):
            axes.plot(steps, [row[metric] for row in history], ".-", color=colour(0), markersize=2)
            axes.set(xlabel="training steps", ylabel=title, xlim=(0, None))
            if level is not None:
                axes.axhline(level, color=GREY, linestyle=":", label=line)
                axes.legend()
