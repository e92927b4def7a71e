"""Stopping on request, at a moment when it is safe."""

import signal
import threading
from types import FrameType
from typing import Any, Self

# Ctrl-C, a scheduler's kill or preemption, Slurm's warning of a time limit, a closed terminal.
SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGHUP")
    if hasattr(signal, name)
]


class StopRequest:
    """Inside its `with` block a signal only sets `signum`. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.signum = 0
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for signum in SIGNALS:
                if signum != signal.SIGINT and signal.getsignal(signum) == signal.SIG_IGN:
                    continue  # as under nohup
                self._previous[signum] = signal.signal(signum, self._note)
        return self

    def __exit__(self, *exception: object) -> None:
        for signum, handler in self._previous.items():
            signal.signal(signum, handler)

    def _note(self, signum: int, frame: FrameType | None) -> None:
        if self.signum == signum == signal.SIGINT:
            raise KeyboardInterrupt
        self.signum = self.signum or signum
