"""Working off runs on this machine, with a process for each."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence

from mtparity.config.commands import RunConfig
from mtparity.config.sweep import SweepConfig
from mtparity.config.train import TrainConfig
from mtparity.display import Bar, say
from mtparity.errors import Stopped, UserError
from mtparity.signals import StopRequest
from mtparity.sweeps.plan import Plan
from mtparity.sweeps.status import latest_evaluation
from mtparity.sweeps.worker import BUSY

POLL_SECONDS = 0.1
VIEW_SECONDS = 2
SHOWN_RUNS = 16


def visible_cards() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def slots(config: SweepConfig, device: str, cards: int, cores: int) -> list[str]:
    """The device of each run that can go at once."""
    devices = [f"cuda:{card}" for card in range(cards)] if device in ("auto", "cuda") else []
    devices = devices or [device]
    if config.workers != "auto":
        count = config.workers
    elif devices[0].startswith("cuda"):
        # A run keeps a core busy launching kernels.
        count = max(len(devices), min(len(devices) * config.runs_per_gpu, cores))
    else:
        count = cores
    return [devices[slot % len(devices)] for slot in range(count)]


@dataclasses.dataclass
class _Worker:
    process: subprocess.Popen[bytes]
    slot: str


class LocalSweep:
    def __init__(self, plan: Plan, names: Sequence[str], config: SweepConfig, cores: int) -> None:
        self.plan, self.names, self.cores = plan, names, cores
        self.waiting = deque(name for name in names if plan.owed(name))
        self.running: dict[str, _Worker] = {}
        self.failed: dict[str, str] = {}
        for name in names:
            self._queue_lagging_seeds(name)
        self.device = getattr(plan.runs[names[0]], "device", "cpu")
        cards = visible_cards() if self.waiting and self.device in ("auto", "cuda") else 0
        self.free = deque(slots(config, self.device, cards, cores))
        self.size = len(self.free)

    def run(self) -> dict[str, str]:
        """Work until nothing is owed. Returns the cause of each run that failed."""
        total = len(self.names)
        say(f"{len(self.waiting)} of {total} runs to do, up to {self.size} at once")
        viewed_at = 0.0
        with StopRequest() as stop, Bar("runs", total) as bar:
            try:
                while (self.waiting or self.running) and not stop.signum:
                    self._start_some()
                    if time.monotonic() - viewed_at > VIEW_SECONDS:
                        viewed_at = time.monotonic()
                        bar.update(
                            max(0, total - len(self.waiting) - len(self.running)), self._view()
                        )
                    time.sleep(POLL_SECONDS)
                    for name, worker in list(self.running.items()):
                        if worker.process.poll() is not None and not stop.signum:
                            self._conclude(name)
            finally:
                for worker in self.running.values():
                    worker.process.terminate()
                for worker in self.running.values():
                    worker.process.wait()
            if stop.signum:
                raise Stopped(stop.signum, "the runs are saved; the same command resumes")
        return self.failed

    def _start_some(self) -> None:
        for _ in range(len(self.waiting)):
            if not self.free:
                return
            name = self.waiting.popleft()
            if self.plan.folder(name).is_live():
                self.waiting.append(name)  # another sweep has it; see how that ends
            elif run := self.plan.owed(name):
                try:
                    self._start(name, run)
                except OSError as error:
                    self._fail(name, str(error))

    def _start(self, name: str, run: RunConfig) -> None:
        slot, log = self.free[0], self.plan.folder(name).log
        if isinstance(run, TrainConfig) and run.device == self.device:
            run = dataclasses.replace(run, device=slot)
        # Results do not depend on the threads, so a small sweep may spread over the spare cores.
        at_once = min(self.size, len(self.running) + len(self.waiting) + 1)
        threads = str(max(1, self.cores // at_once))
        limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), threads)
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "mtparity.sweeps.worker"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | limits,
            )
        assert process.stdin
        process.stdin.write(
            json.dumps([self.plan.command, dataclasses.asdict(run)]).encode() + b"\n"
        )
        self.running[name] = _Worker(process, self.free.popleft())

    def _conclude(self, name: str) -> None:
        worker = self.running.pop(name)
        self.free.append(worker.slot)
        worker.process.communicate()
        status = worker.process.returncode
        if status == BUSY:
            self.waiting.append(name)
            return
        log = self.plan.folder(name).log
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        # wandb may still speak after the run's own last word.
        last = next((line for line in reversed(lines) if not line.startswith("wandb")), "")
        if status == 0:
            say(last)
            self._queue_lagging_seeds(name)
        elif status < 0:
            self._fail(name, f"killed by {signal.Signals(-status).name}")
        else:
            self._fail(name, last.removeprefix("error: ") or f"exit status {status}")

    def _fail(self, name: str, cause: str) -> None:
        self.failed[name] = cause
        say(f"failed: {name}: {cause}")
        with contextlib.suppress(OSError):
            self.plan.folder(name).write_failure(cause)

    def _queue_lagging_seeds(self, name: str) -> None:
        for seed in self.plan.lagging_seeds(name):
            known = seed in self.running or seed in self.failed or seed in self.waiting
            if not known and not self.plan.folder(seed).is_live():
                self.waiting.append(seed)

    def _view(self) -> str:
        lines = [
            f"{len(self.running)} running, {len(self.waiting)} waiting, {len(self.failed)} failed"
        ]
        for name in list(self.running)[:SHOWN_RUNS]:
            with contextlib.suppress(UserError):
                lines.append(f"  {name}  {latest_evaluation(self.plan.folder(name))}")
        return "\n".join(lines)
