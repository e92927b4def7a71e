"""A progress bar on a terminal, and plain lines anywhere else."""

import contextlib
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

PLAIN_SECONDS = 60  # the longest that a log file stays silent


def say(line: str) -> None:
    # A closed terminal or pipe must not cost the work in progress.
    with contextlib.suppress(OSError):
        print(line, flush=True)


class Bar:
    def __init__(self, unit: str, total: int) -> None:
        self._unit, self._total = unit, total
        console = Console()
        self._live = console.is_terminal and not console.is_dumb_terminal
        self._progress = Progress(
            BarColumn(bar_width=None, table_column=Column(ratio=1)),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            expand=True,
            refresh_per_second=2,
        )
        self._task = self._progress.add_task("starting", total=total)
        self._printed_at = -float("inf")

    def __enter__(self) -> Self:
        if self._live:
            self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            with contextlib.suppress(OSError):
                self._progress.stop()

    def update(self, done: int, text: str, milestone: bool = False) -> None:
        """Without a terminal, milestones are printed, and other updates now and then."""
        line = f"{self._unit} {done}/{self._total}  {text}"
        if self._live:
            self._progress.update(self._task, completed=done, description=line)
        elif milestone or time.monotonic() - self._printed_at >= PLAIN_SECONDS:
            self._printed_at = time.monotonic()
            say(line)
