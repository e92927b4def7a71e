"""One run of a sweep, in a process of its own. Its settings arrive as JSON on standard input."""

import json
import os
import signal
import sys
import threading

from mtparity.cli import succeeds
from mtparity.config.commands import CONFIGS, RunConfig
from mtparity.config.recover import RecoverConfig
from mtparity.config.schema import parse
from mtparity.config.train import TrainConfig
from mtparity.errors import Busy
from mtparity.recovery.run import recover
from mtparity.training.run import train

BUSY = 75  # the exit status when another process holds the run


def work(run: RunConfig) -> None:
    try:
        if isinstance(run, TrainConfig):
            train(run)
        elif isinstance(run, RecoverConfig):
            recover(run)
        else:
            from mtparity.boosting.experiment import run_experiment

            run_experiment(run)
    except Busy:
        sys.exit(BUSY)


def _stop_with_the_sweep() -> None:
    os.read(0, 1)  # returns when the sweep's end of the pipe closes, even if it was killed
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    command, settings = json.loads(sys.stdin.readline())
    threading.Thread(target=_stop_with_the_sweep, daemon=True).start()
    sys.exit(not succeeds(lambda: work(parse(CONFIGS[command], settings))))
