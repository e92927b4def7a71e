"""Algorithm 1's test error against thinkers consulted."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mtparity.reports.style import colour, figure, legend_below, panels
from mtparity.runs.record import Result


def draw_boosting(path: Path, results: Sequence[Result]) -> None:
    """A panel for each setting, and in it a line for each seed."""
    settings = defaultdict(list)
    for result in results:
        config = {k: v for k, v in result["config"].items() if k not in ("seed", "out")}
        settings[tuple(config.items())].append(result)
    with figure(path) as drawn:
        for axes, setting in zip(panels(drawn, len(settings)), sorted(settings), strict=True):
            _draw_panel(axes, settings[setting])
        legend_below(drawn)


def _draw_panel(axes: Axes, results: Sequence[Result]) -> None:
    config = results[0]["config"]
    for result in results:
        thinkers = [round_["thinkers"] for round_ in result["rounds"]]
        errors = [round_["test_error"] for round_ in result["rounds"]]
        axes.plot(thinkers, errors, ".-", color=colour(0), alpha=0.8, label="Algorithm 1")
        single = result["single_test_error"]
        axes.axhline(single, color=colour(1), ls="--", alpha=0.6, label="one thinker alone")
        pooled = result["pooled_test_errors"]
        axes.plot(range(1, len(pooled) + 1), pooled, color=colour(6))
        if fails := result["pooling_fails_at"]:
            label = "pooled chains: no threshold fits from here on"
            axes.plot(fails, pooled[-1], "x", color=colour(6), markersize=6, label=label)
    # Linear below one error in the test set, so that zero has a place.
    axes.set_yscale("symlog", linthresh=1 / config["test_size"], linscale=0.5)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda error, _: f"{error * 100:g}%"))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel="thinkers consulted", ylabel="test error", ylim=(-0.3 / config["test_size"], 1))
    axes.set_title(
        "{inputs} inputs, {gates} gates, weights to {max_weight}\n"
        "budget {budget:,}, {samples:,} labelled inputs".format(**config)
    )
