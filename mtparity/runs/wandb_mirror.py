"""Mirroring runs and reports to wandb.

The run folder is the record. All wandb calls happen on a thread of their own, so a slow or
broken server costs a line of output and never a run.
"""

import dataclasses
import netrc
import os
import queue
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from mtparity.config.train import TrainConfig, WandbConfig
from mtparity.display import say
from mtparity.errors import one_line
from mtparity.runs.folder import RunFolder, cell_name, digest
from mtparity.runs.record import Milestones, Result, Row

STOP_PATIENCE_SECONDS = 3  # when the run was told to stop, or has failed
SUMMARY = (
    "reached",
    "steps_to_threshold",
    "samples_to_threshold",
    "steps_to_settle",
    "samples_to_settle",
    "accuracy",
)


def choose_mode(asked: str) -> tuple[str, str]:
    """The mode and the reason for it. Never online without a key, where wandb would prompt."""
    reason = "as asked"
    if asked == "auto" and (variable := os.environ.get("WANDB_MODE", "").lower()):
        asked = variable if variable in ("online", "disabled") else "offline"
        reason = "WANDB_MODE is set"
    if asked in ("offline", "disabled"):
        return asked, reason
    if _has_key():
        return "online", "a key is configured"
    return "offline", "no key is configured; `wandb login` sets one"


def _has_key() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    try:
        return host in netrc.netrc(os.environ.get("NETRC")).hosts
    except (OSError, netrc.NetrcParseError):
        return False


class Mirror:
    """One wandb run, kept in `folder`/wandb. Calls are queued and return at once."""

    patience = 60  # seconds for wandb to start, and for it to finish

    def __init__(self, config: WandbConfig, folder: Path, /, **init: Any) -> None:
        self._config, self._folder, self._init = config, folder, init
        self._mode, reason = choose_mode(config.mode)
        say(f"wandb: {self._mode} ({reason})")
        self._calls: queue.SimpleQueue[Callable[[Any], object] | int] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        if self._mode != "disabled":
            self._thread.start()
        return self

    def __exit__(self, failure: type | None, *exception: object) -> None:
        if self._mode == "disabled":
            return
        self._calls.put(int(failure is not None))
        self._thread.join(STOP_PATIENCE_SECONDS if failure else self.patience)
        if self._thread.is_alive() and not failure:
            say("wandb: gave up waiting for it; the results on disk are complete")

    def call(self, action: Callable[[Any], object]) -> None:
        if self._thread.is_alive():
            self._calls.put(action)

    def _serve(self) -> None:
        try:
            run = self._start()
            while not isinstance(action := self._calls.get(), int):
                action(run)
            run.finish(exit_code=action)
        except Exception as error:
            say(f"wandb: failed, going on without it ({one_line(error)})")

    def _start(self) -> Any:
        import wandb

        # Offline segments of one run would overwrite each other when synced. The new segment
        # is rebuilt from the record, so it takes the place of the old ones.
        for segment in (self._folder / "wandb").glob(f"offline-run-*-{self._init['id']}"):
            shutil.rmtree(segment)
        settings = wandb.Settings(
            mode="online" if self._mode == "online" else "offline",
            silent=True,
            console="off",
            disable_git=True,
            init_timeout=self.patience,
        )
        return wandb.init(
            project=self._config.project,
            entity=self._config.entity,
            group=self._config.group,
            dir=self._folder,
            resume="allow" if self._mode == "online" else None,
            reinit="create_new",
            settings=settings,
            **self._init,
        )


class RunMirror(Mirror):
    """A training run. It keeps one wandb id across resumes."""

    def __init__(self, config: TrainConfig, folder: RunFolder) -> None:
        super().__init__(
            config.wandb,
            folder.path,
            id=folder.unique_id(),
            name=config.label,
            job_type="train",
            config={**dataclasses.asdict(config), "cell": cell_name(config)},
            allow_val_change=True,  # a continued run has another max_steps
        )
        self._train, self._milestones = config, Milestones()
        self._logged = 0

    def _start(self) -> Any:
        run = super()._start()
        # Our own axis: wandb drops rows whose built-in step it has seen before.
        run.define_metric("step")
        run.define_metric("*", step_metric="step")
        self._logged = run.summary.get("step", 0) if run.resumed else 0
        return run

    def log(self, row: Row) -> None:
        # A dashboard panel cannot filter runs, so each mode's panel has a key of its own.
        logged = {**row, f"{self._train.mode}/accuracy": row["accuracy"]}
        self.call(lambda run: row["step"] > self._logged and run.log(logged))
        self._milestones.add(row, self._train.eval)
        if self._milestones.reached == row["step"]:
            self.call(lambda run: run.summary.update({"samples_to_threshold": row["samples"]}))

    def conclude(self, result: Result) -> None:
        self.call(lambda run: run.summary.update({key: result[key] for key in SUMMARY}))


class ReportMirror(Mirror):
    """The report of a folder. Drawing it again updates the same wandb run."""

    patience = 20

    def __init__(self, config: WandbConfig, out: Path) -> None:
        report_id = digest(str(out.absolute()))
        super().__init__(config, out, id=report_id, name=f"report-{out.name}", job_type="report")

    def log(self, tables: Mapping[str, Sequence[Row]], figures: Sequence[Path]) -> None:
        def send(run: Any) -> None:
            import wandb

            content: dict[str, Any] = {path.stem: wandb.Image(str(path)) for path in figures}
            for name, rows in tables.items():
                cells = [list(row.values()) for row in rows]
                content[name] = wandb.Table(list(rows[0]), cells, allow_mixed_types=True)
            run.log(content)

        self.call(send)
