"""A progress bar on a terminal, and plain lines anywhere else."""

import contextlib
import sys
import time
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

PLAIN_SECONDS = 60  # the longest that a log file stays silent


def say(line: str) -> None:
    # A closed terminal or pipe must not cost the work in progress.
    with contextlib.suppress(OSError):
        sys.stdout.write(line + "\n")
        sys.stdout.flush()


class Bar:
    def __init__(self, unit: str, total: int) -> None:
        self._unit, self._total = unit, total
        console = Console(soft_wrap=True)
        interactive = console.is_terminal and not console.is_dumb_terminal
        self._live = Live(console=console, transient=True) if interactive else None
        self._printed_at = -float("inf")

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            with contextlib.suppress(OSError):
                self._live.stop()

    def update(self, done: int, text: str, milestone: bool = False) -> None:
        """Without a terminal, milestones are printed, and other updates now and then."""
        line = f"{self._unit} {done}/{self._total}  {text}"
        if self._live:
            shown = Text(line + "\n", no_wrap=False, overflow="fold", end="")
            self._live.update(Group(shown, ProgressBar(self._total, done)))
        elif milestone or time.monotonic() - self._printed_at >= PLAIN_SECONDS:
            self._printed_at = time.monotonic()
            say(line)
