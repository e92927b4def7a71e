"""The look of every figure, and how one is saved."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from mtparity.runs.files import write_atomically

# Okabe and Ito's palette, which stays distinct for colour-blind readers, with wine for its yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
LONGEST_LEGEND = 16
ROW_INCHES, LETTER_INCHES = 0.17, 0.065
GREY = "#666666"
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "savefig.dpi": 170,
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def panels(drawn: Figure, count: int, columns: int = 3, width: float = 3.5) -> list[Axes]:
    """Size the figure for `count` panels, in rows of at most `columns`."""
    columns = min(count, columns)
    rows = -(-count // columns)
    drawn.set_size_inches(max(width * columns, 4.5), 2.8 * rows + 0.3)
    return [drawn.add_subplot(rows, columns, place + 1) for place in range(count)]


def plain_log_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(EngFormatter(sep=""))
    axis.set_minor_formatter(NullFormatter())


def legend_below(drawn: Figure) -> None:
    """One legend for all panels, each label once, in room added under them."""
    entries: dict[str, Artist] = {}
    for axes in drawn.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if 0 < len(entries) <= LONGEST_LEGEND:
        drawn.set_figheight(drawn.get_figheight() + ROW_INCHES * len(entries))
        drawn.set_figwidth(max(drawn.get_figwidth(), LETTER_INCHES * max(map(len, entries))))
        drawn.legend(entries.values(), entries, loc="outside lower center")


def panel_legends(drawn: Figure) -> None:
    """A legend for each panel in a row, in room added under it: curves can go anywhere inside."""
    every = {axes: axes.get_legend_handles_labels()[1] for axes in drawn.axes}
    legends = {axes: labels for axes, labels in every.items() if len(labels) <= LONGEST_LEGEND}
    rows = max(map(len, legends.values()), default=0)
    letters = max((len(label) for labels in legends.values() for label in labels), default=0)
    width = len(every) * (LETTER_INCHES * letters + 1.2)  # with the y axis and the handles
    drawn.set_figwidth(max(drawn.get_figwidth(), width))
    drawn.set_figheight(drawn.get_figheight() + ROW_INCHES * rows)
    for axes in legends:
        under_x_label = axes.transAxes + ScaledTranslation(0, -0.4, drawn.dpi_scale_trans)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=under_x_label)


@contextlib.contextmanager
def figure(path: Path, formats: Sequence[str] = ("png", "pdf")) -> Iterator[Figure]:
    """A figure that is saved as `path` in each format when the block ends."""
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        drawn = Figure(layout="constrained")
        yield drawn
        for kind in formats:
            # Without a date, the same data gives the same bytes.
            metadata = {"CreationDate": None} if kind == "pdf" else None
            drawn.savefig(content := io.BytesIO(), format=kind, metadata=metadata)
            write_atomically(path.with_name(f"{path.name}.{kind}"), content.getvalue())
            drawn.set_layout_engine("none")  # laying out is half the cost; once is enough
