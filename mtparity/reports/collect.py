"""Run folders, gathered into cells: the runs that differ in their seed alone."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mtparity.config.recover import RecoverConfig
from mtparity.config.schema import flatten, parse
from mtparity.config.train import TrainConfig
from mtparity.errors import UserError
from mtparity.reports.statistics import Median, Threshold, median
from mtparity.runs.folder import RunFolder, cell_name
from mtparity.runs.record import Milestones, Result, Row


@dataclasses.dataclass
class Run:
    name: str
    config: TrainConfig | RecoverConfig
    status: str  # done, unfinished or failed
    result: Result  # empty until the run is done
    history: list[Row]
    threshold: Threshold
    settled: Threshold
    attempts: Sequence[dict[str, Any]] = ()


@dataclasses.dataclass
class Cell:
    runs: list[Run]

    @property
    def config(self) -> TrainConfig | RecoverConfig:
        return self.runs[0].config

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that the runs share, with dotted keys."""
        fields = dataclasses.fields(self.config)
        shared = {f.name for f in fields if not f.metadata and f.name != "seed"}
        return flatten({k: v for k, v in dataclasses.asdict(self.config).items() if k in shared})

    @cached_property
    def median(self) -> Median:
        found = median([run.threshold for run in self.runs])
        if len(self.runs) == 1 and (low := self.runs[0].result.get("samples_low")):
            # A recovery has an interval of its own, over its trials.
            high = self.runs[0].result["samples_high"]
            return found._replace(low=low, high=high, confidence=0.95)
        return found


@dataclasses.dataclass
class Collected:
    training: list[Cell]
    recovery: list[Cell]
    boosting: list[Result]
    problems: list[str]


def collect(root: Path) -> Collected:
    cells: dict[str, dict[int, Run]] = defaultdict(dict)
    boosting, problems = [], []
    for folder in RunFolder.under(root):
        try:
            result = folder.result()
            described = result or folder.description() or {}
            if "gates" in described["config"]:
                boosting += [result] if result else []
                continue
            run = _read(folder, folder.path.relative_to(root), described["config"], result or {})
        except UserError as error:
            problems.append(str(error))
            continue
        except (KeyError, TypeError) as error:
            problems.append(f"{folder.path} is damaged or not a run of mtparity ({error!r})")
            continue
        # Two copies of a run are one seed, not two; the one that got further counts.
        seeds = cells[cell_name(run.config)]
        copies = [run, seeds.get(run.config.seed, run)]
        seeds[run.config.seed] = max(copies, key=lambda run: (len(run.history), bool(run.result)))
    ordered = [Cell([seeds[seed] for seed in sorted(seeds)]) for seeds in cells.values()]
    ordered.sort(key=lambda cell: [_order(v) for v in _leading(cell.settings).values()])
    training = [cell for cell in ordered if isinstance(cell.config, TrainConfig)]
    recovery = [cell for cell in ordered if isinstance(cell.config, RecoverConfig)]
    return Collected(training, recovery, boosting, problems)


def _leading(settings: dict[str, Any]) -> dict[str, Any]:
    mode = ("single", "multi", "e2e").index(settings["mode"])
    first = {"method": settings.get("recipe", settings.get("learner")), "order": mode}
    return first | settings


def _order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (float("inf"), str(value))


def _read(folder: RunFolder, name: Path, settings: dict[str, Any], result: Result) -> Run:
    status = "done" if result else "failed" if folder.failure() else "unfinished"
    if "learner" in settings:
        samples = result.get("samples_to_threshold")
        found = Threshold(samples or result.get("samples", 0), bool(samples))
        return Run(
            name.as_posix(), parse(RecoverConfig, settings), status, result, [], found, found
        )
    config, history = parse(TrainConfig, settings), folder.history()
    milestones = Milestones.of(history, config.eval)
    if result:
        milestones = Milestones(result["steps_to_threshold"], result["steps_to_settle"])
    steps = result.get("steps") or (history[-1]["step"] if history else 0)
    reached, settled = (
        Threshold((step or steps) * config.batch_size, step is not None)
        for step in (milestones.reached, milestones.settled)
    )
    return Run(
        name.as_posix(), config, status, result, history, reached, settled, folder.attempts()
    )


def varying(cells: Sequence[Cell], ignore: Collection[str] = ()) -> list[str]:
    """The keys that it takes to tell these cells apart."""
    by_method = defaultdict(list)
    for cell in cells:
        by_method[method(cell)].append(cell.settings)
    # Within one recipe or learner: what a recipe changes goes without saying.
    keys = [
        key
        for group in by_method.values()
        for key in group[0]
        if any(settings[key] != group[0][key] for settings in group)
    ]
    keys += [
        key for key in ("d", "k", "mode", "noise") if len({c.settings[key] for c in cells}) > 1
    ]
    return [key for key in dict.fromkeys(keys) if key not in ignore]


def method(cell: Cell) -> str:
    config = cell.config
    return f"recipe={config.recipe}" if isinstance(config, TrainConfig) else config.learner


def group(cells: Sequence[Cell], across: Collection[str]) -> list[list[Cell]]:
    """The cells that differ only in the keys `across`."""
    groups = defaultdict(list)
    for cell in cells:
        groups[tuple(item for item in cell.settings.items() if item[0] not in across)].append(cell)
    return list(groups.values())


def series_over_k(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The lines of a plot against k. Cells with d = k and no other k at that d form their own."""
    series = group(cells, ["k"])
    control = [
        line[0] for line in series if len(line) == 1 and line[0].config.d == line[0].config.k
    ]
    rest = [line for line in series if not any(line[0] is cell for cell in control)]
    return rest + group(control, ["d", "k"])


def describe(cells: Sequence[Cell], keys: Sequence[str]) -> str:
    """A label for cells that agree on `keys`, or whose d follows k."""
    settings = cells[0].settings
    if len({cell.config.d for cell in cells}) > 1:
        settings = settings | {"d": "k"}
    return ", ".join(
        settings[key] if key == "mode" else f"{key.removeprefix('thinkers.')}={settings[key]}"
        for key in keys
        if key in settings
    )
