"""The runs of a sweep, and what their folders say is still owed."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mtparity.config.commands import CONFIGS, RunConfig
from mtparity.config.schema import parse
from mtparity.config.train import TrainConfig
from mtparity.errors import UserError
from mtparity.runs.files import read_json, write_json
from mtparity.runs.folder import RunFolder, cell_name, digest
from mtparity.runs.record import Milestones
from mtparity.training.run import finished_result


def records(out: Path) -> Path:
    """Where sweeps keep their plans, submissions and Slurm logs."""
    return out / "sweeps"


class Plan:
    def __init__(self, command: str, runs: Sequence[RunConfig], align: bool = False) -> None:
        self.command, self.align = command, align and command == "train"
        self.runs: dict[str, RunConfig] = {}
        self._cells = defaultdict(list)
        self.out = Path(runs[0].out).expanduser().absolute()
        for run in runs:
            name = RunFolder.of(run).path.name
            if name not in self.runs:
                self._cells[cell_name(run)].append(name)
            elif getattr(self.runs[name], "max_steps", 0) >= getattr(run, "max_steps", 0):
                continue  # the same run twice: the longer one covers both
            self.runs[name] = dataclasses.replace(run, out=str(self.out))

    def folder(self, name: str) -> RunFolder:
        return RunFolder(self.out / name)

    def owed(self, name: str) -> RunConfig | None:
        """The settings to run now, or None if the run is finished."""
        run = self.runs[name]
        try:
            if not isinstance(run, TrainConfig):
                return None if self.folder(name).result() else run
            # A run that was published or copied without its checkpoint stays as it ended.
            if self.folder(name).has_checkpoint() and (end := self._common_end(name)):
                run = dataclasses.replace(run, min_steps=max(run.min_steps, end))
            return None if finished_result(run) else run
        except UserError:
            return run  # a damaged folder fails its own run, not the sweep

    def lagging_seeds(self, name: str) -> list[str]:
        """The seeds of this run's cell that have to catch up with the last one to settle."""
        if not self._common_end(name):
            return []
        return [seed for seed in self._cells[cell_name(self.runs[name])] if self.owed(seed)]

    def _common_end(self, name: str) -> int | None:
        """Known once every seed of the cell has settled or given up."""
        if not self.align:
            return None
        ends = []
        for seed in self._cells[cell_name(self.runs[name])]:
            run = self.runs[seed]
            assert isinstance(run, TrainConfig)
            try:
                if result := finished_result(run):
                    end = result["steps_to_settle"] or result["steps"]
                else:  # a run has no result while it catches up
                    end = Milestones.of(self.folder(seed).history(), run.eval).settled
            except UserError:
                return None
            if end is None:
                return None
            ends.append(end)
        return max(ends)

    def save(self) -> Path:
        content: dict[str, Any] = {"command": self.command, "align": self.align}
        content["runs"] = [dataclasses.asdict(run) for run in self.runs.values()]
        path = records(self.out) / f"plan-{digest(content)}.json"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, content)
        except OSError as error:
            raise UserError(f"cannot write to {self.out}: {error.strerror}") from None
        return path

    @classmethod
    def load(cls, path: Path) -> "Plan":
        if (content := read_json(path)) is None:
            raise UserError(f"the sweep's plan {path} is missing")
        # Relative to the plan, as the folder may have been copied from another machine.
        moved = {"out": str(path.parent.parent)}
        runs = [parse(CONFIGS[content["command"]], run | moved) for run in content["runs"]]
        return cls(content["command"], runs, content["align"])

    @classmethod
    def saved_in(cls, out: Path) -> list["Plan"]:
        """Oldest first."""
        paths = sorted(records(out).glob("plan-*.json"), key=lambda path: path.stat().st_mtime)
        return [cls.load(path) for path in paths]
