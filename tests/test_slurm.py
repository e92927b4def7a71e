"""Against a real one-node Slurm, started by scripts/local-slurm."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import ROOT, arguments, assert_same_run, command, read_csv, tiny, wait_until

from mtparity.runs.folder import RunFolder
from mtparity.training.run import train

ENDLESS = {"max_steps": 10**6, "stop": "never"}


def run(*args, **options):
    return subprocess.run(args, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module", autouse=True)
def cluster():
    usable = shutil.which("slurmctld", path="/usr/sbin") and os.geteuid() == 0
    if not usable and not os.environ.get("MTPARITY_REQUIRE_SLURM"):
        pytest.skip("needs root and Slurm's daemons: see scripts/local-slurm")
    script = ROOT / "scripts/local-slurm"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as patch:
        run(script, "up", folder, env=os.environ | {"MAX_ARRAY_SIZE": "2"})
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        try:
            yield
        finally:
            run(script, "down", folder)


def submit(out, *args, status=0, **changes):
    settings = {"launcher": "slurm", "slurm.gpus": 0} | changes
    printed, err = command("sweep", *arguments(out, **settings), *args, status=status)
    return re.findall(r"job array (\d+)", printed), printed + err


def drain():
    wait_until(lambda: not run("squeue", "-h"), seconds=240)


def skip_report(printed):
    run("scancel", re.search(r"job (\d+) to draw", printed)[1])


def test_a_split_array_with_a_failing_task_goes_through_to_the_report(tmp_path):
    out = tmp_path / 'it\'s 100%a "$(touch x)" ${HOME}'
    args = ["grid.optim.lr=[1e-4,1e30,2e-4]", f"slurm.setup=echo 'set up' >> {tmp_path}/mark"]
    arrays, _ = submit(out, *args)
    assert len(arrays) == 2  # MaxArraySize is 2
    again, printed = submit(out, "grid.optim.lr=[2e-4]")
    assert not again and "0 to submit" in printed
    drain()
    assert [row["status"] for row in read_csv(out / "runs.csv")] == ["done", "done", "failed"]
    assert (out / "figure5.pdf").exists() and len(list(out.glob("sweeps/*.log"))) == 4
    assert (tmp_path / "mark").read_text() == "set up\n" * 4

    arrays, printed = submit(out, *args, "slurm.options=--hold")
    assert "2 runs done, 0 queued or running, 1 to submit" in printed
    assert "1 queued" in command("status", f"out={out}")[0]
    run(*printed.splitlines()[-1].removeprefix("to cancel: ").split())
    drain()


def test_a_requeued_run_has_an_unbroken_curve_and_retries_are_bounded(tmp_path):
    folder = RunFolder.of(tiny(tmp_path / "slurm"))
    (job,), printed = submit(tmp_path / "slurm", "grid.seed=[0]", "slurm.max_requeues=2", **ENDLESS)
    skip_report(printed)
    # A time limit's warning, Slurm's own requeue as in a preemption, and one warning too many.
    warning = ["scancel", "--batch", "--signal=USR1"]
    for interruption in (warning, ["scontrol", "requeue"], warning):
        rows = len(folder.history())
        wait_until(lambda rows=rows: len(folder.history()) > rows + 1)
        run(*interruption, f"{job}_0")
        wait_until(lambda: not folder.is_live())
    drain()
    assert "max_requeues" in folder.failure() and folder.log.read_text().count("resuming") == 2

    steps = folder.checkpoint()["step"] + 5
    runs = [tiny(tmp_path / name, max_steps=steps, stop="never") for name in ("slurm", "whole")]
    for config in runs:
        train(config)
    assert_same_run(*runs)


def test_plain_sbatch_runs_its_share_and_scancel_really_cancels(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    sweep = [*arguments(tmp_path, **ENDLESS), "grid.seed=[4,5]", "slurm.gpus=0"]
    options = ["--parsable", "--array=1", "--gres=none", f"--output={tmp_path}/log"]
    job = run(
        "sbatch", *options, ROOT / "slurm/sweep.sbatch", *sweep, env=os.environ | {"PATH": path}
    )
    folder = RunFolder.of(tiny(tmp_path, seed=5))
    wait_until(folder.history)
    run("scancel", job.strip())
    drain()
    assert RunFolder.under(tmp_path) == [folder] and folder.checkpoint()["step"] >= 5
    assert "Restarts=0" in run("scontrol", "show", "job", job.strip())


def test_a_task_without_its_gpu_fails_loudly(tmp_path):
    settings = {"slurm.gpus": 1, "slurm.setup": "export CUDA_VISIBLE_DEVICES="}
    (job,), printed = submit(tmp_path, "grid.seed=[0]", **settings)
    skip_report(printed)
    drain()
    assert "asked for a GPU" in RunFolder.of(tiny(tmp_path)).failure()
    assert "JobState=FAILED" in run("scontrol", "show", "job", job)


def test_a_refused_submission_names_slurms_reason(tmp_path):
    _, printed = submit(tmp_path, "grid.seed=[0]", "slurm.partition=nowhere", status=1)
    assert "invalid partition" in printed.splitlines()[-1].lower()
    assert not list(tmp_path.glob("sweeps/array-*")) and not run("squeue", "-h")
