"""The report's tables. A null is an empty cell."""

import csv
import io
import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mtparity.reports.collect import Cell, Run, series_over_k, varying
from mtparity.reports.statistics import PowerLaw, median, power_law
from mtparity.runs.files import write_atomically
from mtparity.task.ceiling import bayes_accuracy

Table = list[dict[str, Any]]

FROM_RESULT = ("steps", "accuracy", "seconds")
FROM_ATTEMPTS = ("device", "device_name", "precision", "commit")


def _columns(cells: Sequence[Cell]) -> list[str]:
    methods = [key for key in ("recipe", "learner") if any(key in cell.settings for cell in cells)]
    return list(dict.fromkeys([*methods, "d", "k", "mode", *varying(cells)]))


def _settings(cell: Cell, columns: Sequence[str]) -> dict[str, Any]:
    # `precision` is also a column of its own: what `auto` turned out to be.
    return {key.replace("precision", "precision_asked"): cell.settings.get(key) for key in columns}


def _largest_fall(run: Run) -> float | None:
    """The size of the swings: the most accuracy lost from one evaluation to the next."""
    falls = [max(0, a["accuracy"] - b["accuracy"]) for a, b in itertools.pairwise(run.history)]
    return max(falls, default=None)


def _ran_with(run: Run, key: str) -> str:
    """Every value that the run has had, in order: it may have been resumed elsewhere."""
    values = (record.get(key) for record in (*run.attempts, run.result))
    return " + ".join(dict.fromkeys(filter(None, values)))


def runs_table(cells: Sequence[Cell]) -> Table:
    def outcome(run: Run) -> dict[str, Any]:
        samples, reached = run.threshold
        return {
            "seed": run.config.seed,
            "status": run.status,
            "reached": reached,
            "samples_to_threshold": samples if reached else None,
            "samples_at_least": None if reached else samples,
            "samples_to_settle": run.settled.samples
            if run.history and run.settled.reached
            else None,
            "largest_fall": _largest_fall(run),
            **{key: run.result.get(key) for key in FROM_RESULT},
            **{key: _ran_with(run, key) for key in FROM_ATTEMPTS},
            "folder": run.name,
        }

    columns = _columns(cells)
    return [_settings(cell, columns) | outcome(run) for cell in cells for run in cell.runs]


def thresholds_table(cells: Sequence[Cell]) -> Table:
    def outcome(cell: Cell) -> dict[str, Any]:
        found, trained = cell.median, "recipe" in cell.settings
        return {
            "runs": len(cell.runs),
            "reached": sum(run.threshold.reached for run in cell.runs),
            "median_samples": found.value,
            "median_at_least": found.at_least if found.value is None else None,
            "low": found.low,
            "high": found.high,
            "confidence": found.confidence,
            "median_to_settle": median([r.settled for r in cell.runs]).value if trained else None,
            "bayes_accuracy": bayes_accuracy(cell.config) if trained else None,
        }

    columns = _columns(cells)
    return [_settings(cell, columns) | outcome(cell) for cell in cells]


Fit = tuple[list[Cell], PowerLaw | None]


def fit_series(cells: Sequence[Cell]) -> list[Fit]:
    fits = []
    for line in series_over_k(cells):
        runs = [run for cell in line for run in cell.runs]
        fits.append((line, power_law([r.config.k for r in runs], [r.threshold for r in runs])))
    return fits


def fits_table(fits: Sequence[Fit]) -> Table:
    columns = [key for key in _columns([cell for line, _ in fits for cell in line]) if key != "k"]
    table = []
    for line, law in fits:
        if law:
            runs = [run for cell in line for run in cell.runs]
            row = _settings(line[0], columns)
            row["d"] = row["d"] if line[0].config.d == line[-1].config.d else "k"
            row |= {"runs": len(runs), "reached": sum(run.threshold.reached for run in runs)}
            table.append(row | {key: float(f"{v:.4g}") for key, v in law._asdict().items()})
    return table


def write_csv(path: Path, table: Table) -> None:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(table[0])
    writer.writerows([_field(value) for value in row.values()] for row in table)
    write_atomically(path, text.getvalue())


def _field(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.10g}" if math.isfinite(value) else None
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # or a spreadsheet would run a folder's name as a formula
    return value
