import csv
import subprocess
import sys
import time
from pathlib import Path

import torch

from mtparity.config.train import train_config
from mtparity.model.gpt import GPT
from mtparity.runs.folder import RunFolder

ROOT = Path(__file__).parent.parent
TINY = {
    "d": 6,
    "k": 3,
    "batch_size": 16,
    "model.depth": 2,
    "model.width": 16,
    "model.heads": 2,
    "eval.size": 64,
    "eval.every": 5,
    "max_steps": 20,
    "device": "cpu",
    "wandb.mode": "disabled",
}


def tiny(out="unused", **changes):
    return train_config(**{**TINY, "out": str(out), **changes})


def arguments(out, without=(), **changes):
    settings = {**TINY, "out": out, **changes}
    return [f"{key}={value}" for key, value in settings.items() if key not in without]


def start(name, *args, **options):
    command = [sys.executable, "-m", f"mtparity.{name}", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(command, text=True, **pipes, **options)


def command(name, *args, status=0, **options):
    """Run a command to its end, check its exit status, and return (stdout, stderr)."""
    process = start(name, *args, **options)
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, out + err
    assert "Traceback" not in out + err
    return out, err


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def curve(config):
    history = RunFolder.of(config).history()
    return [{key: value for key, value in row.items() if key != "seconds"} for row in history]


def assert_same_run(first, second):
    assert curve(first) and curve(first) == curve(second)
    one, other = (RunFolder.of(config).checkpoint() for config in (first, second))
    for part in ("model", "predictor"):
        torch.testing.assert_close(one[part], other[part], rtol=0, atol=0)


def scrambled(config):
    """A model whose biases and norms are random too, so that every weight matters."""
    model, rng = GPT(config), torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.3 * torch.randn(parameter.shape, generator=rng)
    return model


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
