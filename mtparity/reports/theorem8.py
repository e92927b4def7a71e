"""Algorithm 2's measured thresholds against the rate of Theorem 8."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mtparity.recovery.bounds import correlation_rate
from mtparity.reports.collect import Cell, describe
from mtparity.reports.style import GREY, colour, figure, legend_below, panels, plain_log_ticks

MARKERS = "ox+sD"


def _rate(cell: Cell) -> float:
    return correlation_rate(cell.config.d, cell.config.k, cell.config.noise)


def correlation_cells(cells: Sequence[Cell]) -> list[Cell]:
    """Those to draw: none unless they span several rates."""
    shown = [
        cell
        for cell in cells
        if cell.settings["learner"] == "correlation" and cell.config.k < cell.config.d
    ]
    return shown if len(set(map(_rate, shown))) > 1 else []


def draw_theorem8(path: Path, cells: Sequence[Cell]) -> None:
    keys = ["mode", "thinkers.choice", "thinkers.pool", "threshold"]
    keys = [key for key in keys if len({cell.settings[key] for cell in cells}) > 1] or ["mode"]
    kinds = defaultdict(list)
    for cell in cells:
        kinds[describe([cell], keys)].append(cell)
    with figure(path) as drawn:
        (axes,) = panels(drawn, 1)
        for place, (label, kind) in enumerate(kinds.items()):
            rates = np.array([_rate(cell) for cell in kind])
            samples = np.array([cell.median.at_least for cell in kind])
            known = np.array([cell.median.value is not None for cell in kind])
            style = {"color": colour(place), "markerfacecolor": "none", "linestyle": "none"}
            if known.any():
                constant = np.exp(np.log(samples / np.where(known, rates, 1))[known].mean())
                label += f": C = {constant:.2f}"
                axes.plot(np.sort(rates), constant * np.sort(rates), ":", color=GREY, linewidth=1)
                marker = MARKERS[place % len(MARKERS)]
                axes.plot(rates[known], samples[known], marker=marker, label=label, **style)  # type: ignore[arg-type]
            if not known.all():
                label = "not reached: a lower bound"
                axes.plot(rates[~known], samples[~known], marker="^", label=label, **style)  # type: ignore[arg-type]
        axes.set(xlabel="k ln d / (1 - 2η)²", ylabel="samples for Algorithm 2")
        axes.set(xscale="log", yscale="log", title="dotted: C times the rate")
        for axis in (axes.xaxis, axes.yaxis):
            plain_log_ticks(axis)
        legend_below(drawn)
