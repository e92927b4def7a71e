"""The report of a folder: every table and figure that its runs allow."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from mtparity.config.sweep import ReportConfig
from mtparity.display import say
from mtparity.errors import UserError
from mtparity.reports.boosting import draw_boosting
from mtparity.reports.collect import Cell, Collected, collect, describe, method, varying
from mtparity.reports.curves import draw_curves
from mtparity.reports.tables import (
    Fit,
    Table,
    fit_series,
    fits_table,
    runs_table,
    thresholds_table,
    write_csv,
)
from mtparity.reports.theorem8 import correlation_cells, draw_theorem8
from mtparity.reports.thresholds import draw_against, draw_figure5, draw_limits, lines_over
from mtparity.runs.wandb_mirror import ReportMirror

PAPER_KS = (50, 75, 90)


def build_report(config: ReportConfig) -> None:
    out = Path(config.out).expanduser()
    found = collect(out)
    cells = found.training + found.recovery
    if not cells and not found.boosting:
        raise UserError(found.problems[0] if found.problems else f"no runs under {out}")

    fits = fit_series(cells)
    tables: dict[str, Table] = {}
    if cells:
        tables = {"runs": runs_table(cells), "thresholds": thresholds_table(cells)}
    if fitted := fits_table(fits):
        tables["fits"] = fitted
    for name, table in tables.items():
        write_csv(out / f"{name}.csv", table)
    _summarise(cells, fits)

    with ReportMirror(config.wandb, out) as mirror:
        figures = dict(_figures(found, fits, config))
        for name, draw in figures.items():
            draw(out / name)
        mirror.log(tables, [out / f"{name}.png" for name in figures])
    written = [*(f"{name}.csv" for name in tables), *(f"{name}.png" for name in figures)]
    say(f"wrote {', '.join(written)} in {out}")
    if found.problems:
        count = len(found.problems)
        raise UserError(
            f"the report leaves out {count} unreadable runs: {'; '.join(found.problems)}"
        )


def _figures(
    found: Collected, fits: Sequence[Fit], config: ReportConfig
) -> Iterator[tuple[str, Callable[[Path], None]]]:
    started = [cell for cell in found.training if any(run.history for run in cell.runs)]
    chained = [cell for cell in started if cell.config.mode != "e2e"] or started
    ks = {cell.config.k for cell in chained}
    if config.figure4_k != "auto":
        if missing := set(config.figure4_k) - ks:
            raise UserError(f"figure4_k: no run has k={min(missing)}")
        ks = set(config.figure4_k)
    elif ks.issuperset(PAPER_KS):
        ks = set(PAPER_KS)
    if started:
        shown = [cell for cell in chained if cell.config.k in ks]
        yield "figure4", partial(draw_curves, cells=shown, metric="accuracy")
        yield "loss", partial(draw_curves, cells=started, metric="loss")
        if counted := [c for c in shown if c.config.mode == "multi" and _has_miscounts(c)]:
            yield "miscounts", partial(draw_curves, cells=counted, metric="miscount_size")
    if found.training:
        trained = [fit for fit in fits if "recipe" in fit[0][0].settings]
        yield "figure5", partial(draw_figure5, fits=trained)
        for key in varying(found.training, ignore=["k"]):
            if lines := lines_over(found.training, key):
                yield f"against_{key}", partial(draw_against, lines=lines, key=key)
    if found.recovery:
        yield "limits", partial(draw_limits, fits=fits)
    if correlations := correlation_cells(found.recovery):
        yield "theorem8", partial(draw_theorem8, cells=correlations)
    if found.boosting:
        yield "boosting", partial(draw_boosting, results=found.boosting)


def _has_miscounts(cell: Cell) -> bool:
    return all("miscount_size" in row for run in cell.runs for row in run.history)


def _summarise(cells: Sequence[Cell], fits: Sequence[Fit]) -> None:
    keys = list(dict.fromkeys(["mode", "k", *varying(cells)]))
    for line, law in fits:
        for cell in line:
            found, reached = cell.median, sum(run.threshold.reached for run in cell.runs)
            samples = f"{'at least ' * (found.value is None)}{found.at_least:,.0f} samples"
            name = f"{method(cell)}, {describe([cell], keys)}"
            say(f"{name}: {samples} ({reached} of {len(cell.runs)} reached)")
        if law:
            say(f"  samples grow as k^{law.exponent:.2f} (95%: {law.low:.2f} to {law.high:.2f})")
