"""Curves against training steps: Figure 4, the loss and the miscounts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from mtparity.config.train import TrainConfig
from mtparity.reports.collect import Cell, describe, method, varying
from mtparity.reports.style import COLOURS, GREY, colour, figure, panel_legends, panels
from mtparity.task.floor import loss_floor

TITLES = {"single": "Single thinker", "multi": "Multiple thinkers", "e2e": "No chain"}
AXES = {
    "accuracy": "test accuracy",
    "loss": "training loss (nats a token)\ndotted: the floor",
    "miscount_size": "mean size of the miscount",
}


def seed_curves(cell: Cell, metric: str) -> tuple[list[int], NDArray[np.float64]]:
    """The steps that all started seeds share, and [seeds, steps] values.

    Ending with the shortest run keeps the set of seeds the same along the whole curve.
    """
    curves = [{row["step"]: row[metric] for row in run.history} for run in cell.runs if run.history]
    steps = sorted(set(curves[0]).intersection(*curves))
    return steps, np.array([[curve[step] for step in steps] for curve in curves])


def seed_tails(cell: Cell, metric: str, start: int) -> list[tuple[list[int], list[float]]]:
    """The steps and values, from step `start` on, of each seed that goes further."""
    tails = [[row for row in run.history if row["step"] >= start] for run in cell.runs]
    return [
        ([row["step"] for row in rows], [row[metric] for row in rows])
        for rows in tails
        if len(rows) > 1
    ]


def _draw_cell(axes: Axes, cell: Cell, metric: str, name: str, place: int) -> None:
    steps, values = seed_curves(cell, metric)
    mean, seeds = values.mean(axis=0), len(values)
    shade, stroke = colour(place), "-" if place < len(COLOURS) else "--"
    axes.plot(steps, mean, stroke, color=shade, label=f"{name} ({seeds} seed{'s' * (seeds > 1)})")
    if seeds > 1:
        spread = values.std(axis=0, ddof=1)
        axes.fill_between(steps, mean - spread, mean + spread, color=shade, alpha=0.2, lw=0)
    for tail in seed_tails(cell, metric, max(steps, default=0)):
        axes.plot(*tail, stroke, color=shade, linewidth=0.5)
    assert isinstance(cell.config, TrainConfig)
    if metric == "loss" and (floor := loss_floor(cell.config)) is not None:
        axes.axhline(floor, color=shade, linestyle=":")


def draw_curves(path: Path, cells: Sequence[Cell], metric: str) -> None:
    """A panel for each mode, and for each cell the mean and deviation over its seeds.

    Where the mean ends, the seeds that ran longer go on as thin lines.
    """
    methods = list(dict.fromkeys(map(method, cells)))
    keys = ["k", *varying(cells, ignore=("k", "mode"))]
    modes = [mode for mode in TITLES if any(cell.config.mode == mode for cell in cells)]
    places: dict[str, int] = {}
    with figure(path) as drawn:
        shared = [] if "d" in keys else [f"d={cells[0].config.d}"]
        drawn.suptitle(", ".join(methods + shared if len(methods) == 1 else shared))
        for axes, mode in zip(panels(drawn, len(modes)), modes, strict=True):
            shown = [cell for cell in cells if cell.config.mode == mode]
            for cell in shown:
                name = describe([cell], keys) + (f", {method(cell)}" if len(methods) > 1 else "")
                _draw_cell(axes, cell, metric, name, places.setdefault(name, len(places)))
            if metric == "accuracy":
                for level in {cell.settings["eval.threshold"] for cell in shown}:
                    axes.axhline(level, color=GREY, linestyle=":", linewidth=1)
                axes.set_ylim(-0.02, 1.02)
            if metric == "miscount_size":
                axes.set_yscale("symlog", linthresh=0.1)
                axes.set_ylim(bottom=0)
            axes.locator_params("x", nbins=5)  # five-digit steps need the room
            axes.set(
                title=TITLES[mode], xlabel="training steps", ylabel=AXES[metric], xlim=(0, None)
            )
        panel_legends(drawn)
