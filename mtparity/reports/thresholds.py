"""Samples needed against a setting: Figure 5, and the same for the learners and other keys."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter

from mtparity.config.task import TaskConfig
from mtparity.recovery.bounds import fano_bound
from mtparity.reports.collect import Cell, describe, group, method, varying
from mtparity.reports.style import GREY, colour, figure, legend_below, panels
from mtparity.reports.tables import Fit
from mtparity.task.ceiling import bayes_accuracy

LOWER_BOUND = {"marker": "^", "markerfacecolor": "none", "markersize": 6, "linestyle": "none"}


def draw_medians(
    axes: Axes, xs: Sequence[float], cells: Sequence[Cell], label: str, shade: str
) -> None:
    """Medians with their intervals. What is only a lower bound is a hollow arrow, off the line."""
    medians = [math.nan if cell.median.value is None else cell.median.value for cell in cells]
    axes.plot(xs, medians, "o-", color=shade, label=label)
    spans = [
        (x, cell.median.low, cell.median.high or max(run.threshold.samples for run in cell.runs))
        for x, cell in zip(xs, cells, strict=True)
        if cell.median.value is not None
    ]
    if spans:
        at, lows, highs = zip(*spans, strict=True)
        axes.vlines(at, lows, highs, color=shade, linewidth=1)
        axes.plot(at + at, lows + highs, "_", color=shade, markersize=6)  # bars can overlap
    for x, cell in zip(xs, cells, strict=True):
        if cell.median.value is None:  # no median stands for the runs that did reach it
            reached = [run.threshold.samples for run in cell.runs if run.threshold.reached]
            axes.plot([x] * len(reached), reached, ".", color=shade)
    bounds = [
        (x, run.threshold.samples)
        for x, cell in zip(xs, cells, strict=True)
        for run in cell.runs
        if not run.threshold.reached and run.threshold.samples
    ]
    if bounds:
        axes.plot(*zip(*bounds, strict=True), color=shade, **LOWER_BOUND)  # type: ignore[arg-type]
        axes.add_line(Line2D([], [], color=GREY, label="not reached: a lower bound", **LOWER_BOUND))  # type: ignore[arg-type]


def _goal(cells: Sequence[Cell]) -> str:
    levels = {cell.settings.get("eval.threshold") for cell in cells}
    if len(levels) > 1 or None in levels:
        return "samples needed"
    return f"samples to {cells[0].settings['eval.threshold'] * 100:g}% accuracy"


def _label(line: Sequence[Cell], keys: Sequence[str]) -> str:
    return f"{method(line[0])}, {describe(line, ['mode', *keys])}"


def draw_figure5(path: Path, fits: Sequence[Fit]) -> None:
    cells = [cell for line, _ in fits for cell in line]
    keys = varying(cells, ignore=("k", "mode"))
    with figure(path) as drawn:
        (axes,) = panels(drawn, 1)
        for place, (line, law) in enumerate(fits):
            ks, label = [cell.config.k for cell in line], _label(line, keys)
            if law:
                label += f": $\\propto k^{{{law.exponent:.2f}}}$ ({law.low:.2f} to {law.high:.2f})"
                span = np.linspace(min(ks), max(ks))
                axes.plot(span, law.scale * span**law.exponent, ":", color=colour(place), lw=1)
            draw_medians(axes, ks, line, label, colour(place))
        title = "" if "d" in keys else f"d={cells[0].config.d}"
        axes.set(xlabel="support size k", ylabel=_goal(cells), ylim=(0, None), title=title)
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        legend_below(drawn)


def draw_limits(path: Path, fits: Sequence[Fit]) -> None:
    """Every learner against k on one log axis, above Theorem 9's bound."""
    cells = [cell for line, _ in fits for cell in line]
    keys = varying(cells, ignore=("k", "mode"))
    with figure(path) as drawn:
        (axes,) = panels(drawn, 1, width=5.5)
        for place, (line, _) in enumerate(fits):
            goal = "accuracy" if "recipe" in line[0].settings else "exact support"
            label = f"{_label(line, keys)} (goal: {goal})"
            draw_medians(axes, [cell.config.k for cell in line], line, label, colour(place))
        bound = [cell for cell in cells if "learner" in cell.settings and cell.config.uniform_multi]
        for d, level in sorted({(cell.config.d, cell.settings["threshold"]) for cell in bound}):
            ks = range(
                min(cell.config.k for cell in bound), min(d, max(c.config.k for c in bound)) + 1
            )
            least = [max(1, fano_bound(d, k, 1 - level)) for k in ks]
            axes.plot(ks, least, "--", color=GREY, label=f"Theorem 9: bound for multi, d={d}")
        axes.set(xlabel="support size k", ylabel="samples needed", yscale="log")
        legend_below(drawn)


def _positions(cells: Sequence[Cell], key: str) -> dict[float | str, float]:
    """Where each value goes on the axis. To scale, all k! thinkers would squash the rest."""
    values = dict.fromkeys(cell.settings[key] for cell in cells)
    largest = max(value for value in values if value != "all")
    return {value: 32 * largest if value == "all" else value for value in values}


def lines_over(cells: Sequence[Cell], key: str) -> list[list[Cell]]:
    """The sets of cells that differ only in `key`, if it is a number."""
    numeric = [
        cell for cell in cells if type(cell.settings[key]) in (int, float) or key == "thinkers.pool"
    ]
    return [line for line in group(numeric, [key]) if len(line) > 1]


def draw_against(path: Path, lines: Sequence[Sequence[Cell]], key: str) -> None:
    """Thresholds against any numeric key. Against noise, also accuracy beside its ceiling."""
    cells = [cell for line in lines for cell in line]
    keys = list(dict.fromkeys(["d", "k", *varying(cells)]))
    keys = [other for other in keys if other not in (key, "mode")]
    positions = _positions(cells, key)
    with figure(path) as drawn:
        axes, *extra = panels(drawn, 2 if key == "noise" else 1)
        for place, line in enumerate(lines):
            # Where even the best predictor stays below the threshold, there is none to look for.
            possible = [
                c for c in line if (bayes_accuracy(c.config) or 1) > c.settings["eval.threshold"]
            ]
            xs = [positions[cell.settings[key]] for cell in possible]
            draw_medians(axes, xs, possible, _label(line, keys), colour(place))
            if extra:
                _draw_ceiling(extra[0], line, colour(place))
        axes.set(xlabel=key, ylabel=_goal(cells), ylim=(0, None))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        xs = list(positions.values())
        if min(xs) > 0 and max(xs) / min(xs) > 20:
            axes.set_xscale("log")
            axes.xaxis.set_minor_formatter(NullFormatter())
        if "all" in positions:
            axes.set_xticks(xs, ["k! (off scale)" if v == "all" else str(v) for v in positions])
            axes.minorticks_off()
        legend_below(drawn)


def _draw_ceiling(axes: Axes, line: Sequence[Cell], shade: str) -> None:
    config = line[0].config
    shared = {"d": config.d, "k": config.k, "seed": 0, "thinkers": config.thinkers}
    noises = np.linspace(0, max(cell.config.noise for cell in line), 41)
    best = [bayes_accuracy(TaskConfig(mode=config.mode, noise=n, **shared)) for n in noises]  # type: ignore[arg-type]
    if None not in best:
        label = f"Bayes-optimal greedy, {config.mode}"
        axes.plot(noises, np.array(best), "--", color=shade, label=label)
    ended = [(r.config.noise, r.result["accuracy"]) for cell in line for r in cell.runs if r.result]
    if ended:
        axes.plot(*zip(*ended, strict=True), "o", color=shade, alpha=0.7)
    axes.set(xlabel="noise", ylabel="final accuracy of each run")
