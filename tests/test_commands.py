"""The commands as users type them."""

import os
import signal
import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT, arguments, assert_same_run, command, start, tiny, wait_until

from mtparity.runs.folder import RunFolder
from mtparity.training.run import train

KILL_WHILE_SAVING = """
import os, runpy, signal
saves, fsync = [], os.fsync
def die_on_the_fifth(descriptor):
    saves.append(descriptor)
    if len(saves) == 5:
        os.ftruncate(descriptor, 100)
        os.kill(os.getpid(), signal.SIGKILL)
    fsync(descriptor)
os.fsync = die_on_the_fifth
runpy.run_module("mtparity.train", run_name="__main__", alter_sys=True)
"""


@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("train", "k=101", "larger than d"),
        ("train", "colour=red", "unknown key 'colour'"),
        ("train", "recipe=slow", "choose from fast, paper"),
        ("train", "k=[1", "cannot read"),
        ("train", "device=cuda:99", "no such device"),
        ("train", f"out={os.devnull}/runs", "cannot write"),
        ("sweep", "grid.k=10,50", "[10,50]"),
        ("sweep", "grid.kk=[1]", "unknown key 'kk'"),
        ("sweep", "k=10", "nothing to sweep"),
        ("report", "out=nowhere", "no runs"),
        ("recover", "learner=stepwise", "one thinker"),
        ("boost", "gates=0", "gates=0"),
        ("dashboard", "wandb.entity=someone", "offline"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, name, argument, cause):
    _, err = command(name, argument, status=1, cwd=tmp_path)
    assert err.count("\n") == 1 and err.startswith("error: ") and cause in err
    assert not list(tmp_path.iterdir())


def test_a_run_killed_in_every_way_ends_like_an_unbroken_one(tmp_path):
    folder = RunFolder.of(tiny(tmp_path / "killed"))
    endless = arguments(tmp_path / "killed", max_steps=10**6, stop="never", save_seconds=0)
    for signum in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        rows, process = len(folder.history()), start("train", *endless)
        try:
            wait_until(lambda rows=rows: len(folder.history()) > rows + 1)
        finally:
            process.send_signal(signum)
        _, err = process.communicate(timeout=60)
        if signum != signal.SIGKILL:
            assert process.returncode == 128 + signum and "saved at step" in err
    torn = subprocess.run([sys.executable, "-c", KILL_WHILE_SAVING, *endless], capture_output=True)
    assert torn.returncode == -signal.SIGKILL and list(folder.path.glob("*.partial"))
    with (folder.path / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"step": 9')

    steps = folder.checkpoint()["step"] + 12
    runs = [tiny(tmp_path / name, max_steps=steps, stop="never") for name in ("killed", "whole")]
    for config in runs:
        train(config)
    assert_same_run(*runs)
    assert not list(folder.path.glob("*.partial"))


def test_a_wheel_trains_from_any_directory(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert (tmp_path / "site/mtparity/slurm/sweep.sbatch").exists()
    out = "it's \"a\" ${b} $c, é=1 \\'d\\"
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    command("train", *arguments(out, recipe="FAST", max_steps="1e1"), **options)
    result = RunFolder.of(tiny(tmp_path / out, recipe="fast")).result()
    assert result["steps"] == 10 and result["commit"] is None  # so not the clone's code
