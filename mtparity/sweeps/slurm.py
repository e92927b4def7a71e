"""Job arrays on Slurm. This is the only module that knows its commands and variables.

Each array has a file that lists the runs of its tasks, and the array's job name points to that
file. So the queue itself says which runs are spoken for, and no setting passes through a shell.
"""

import dataclasses
import os
import re
import secrets
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from mtparity.config.schema import parse
from mtparity.config.sweep import SlurmConfig, SweepConfig
from mtparity.errors import UserError, one_line
from mtparity.resources import shipped, usable_cores
from mtparity.runs.files import read_json, write_json
from mtparity.sweeps.plan import Plan, records

ARRAY_FILE = "MTPARITY_ARRAY"  # the variable that tells a task its array's file


def _call(*command: str, environment: Mapping[str, str] | None = None) -> str:
    if not shutil.which(command[0]):
        raise UserError(f"{command[0]} not found: this needs a machine with Slurm")
    # Personal defaults for squeue could hide jobs from us.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SQUEUE_")}
    done = subprocess.run(
        command, capture_output=True, text=True, env={**inherited, **(environment or {})}
    )
    if done.returncode:
        raise UserError(f"{command[0]} refused: {one_line(Exception(done.stderr))}")
    return done.stdout


def queued_runs(out: Path) -> dict[str, str]:
    """The id of the array that holds each pending or running run under `out`."""
    files = {f"mtparity-{path.stem}": path for path in records(out).glob("array-*.json")}
    if not files or not shutil.which("squeue"):
        return {}
    tasks: dict[str, list[list[str]]] = {}
    queued = {}
    for line in _call("squeue", "--noheader", "--array", "--all", "--format=%F %K %j").splitlines():
        job, index, name = line.split(" ", 2)
        if name in files:
            if name not in tasks:
                tasks[name] = (read_json(files[name]) or {})["tasks"]
            queued.update(dict.fromkeys(tasks[name][int(index)], job))
    return queued


def max_array_size() -> int:
    """MaxArraySize bounds the index; a site may bound the count further."""
    settings = _call("scontrol", "show", "config")
    limits = re.findall(r"(?:^MaxArraySize\s*= |max_array_tasks=)(\d+)", settings, re.MULTILINE)
    if not (limit := min(map(int, limits), default=1000)):
        raise UserError("job arrays are switched off on this cluster (MaxArraySize=0)")
    return limit


def submit_array(
    plan_file: Path, tasks: Sequence[Sequence[str]], sweep: SweepConfig, after: Sequence[str]
) -> str:
    config = sweep.slurm
    file = plan_file.with_name(f"array-{secrets.token_hex(4)}.json")
    write_json(file, {"plan": plan_file.name, "tasks": tasks, "sweep": dataclasses.asdict(sweep)})
    cpus = max(map(len, tasks)) if config.cpus == "auto" else config.cpus
    options = [
        f"--array=0-{len(tasks) - 1}" + (f"%{config.concurrency}" if config.concurrency else ""),
        f"--job-name=mtparity-{file.stem}",
        f"--gres=gpu:{config.gpus}" if config.gpus else "--gres=none",
        f"--cpus-per-task={cpus}",
        f"--time={config.time}",
        f"--mem={config.memory}",
        _output(plan_file.parent, "%A_%a.log"),
    ]
    try:
        return _sbatch("sweep.sbatch", options, [], config, after, {ARRAY_FILE: str(file)})
    except UserError:
        file.unlink()
        raise


def submit_report(
    out: Path, settings: Sequence[str], config: SlurmConfig, after: Sequence[str]
) -> str:
    options = [_output(records(out), "report-%j.log")]
    return _sbatch("report.sbatch", options, [f"out={out}", *settings], config, after, {})


def _output(folder: Path, pattern: str) -> str:
    if "\\" in str(folder):
        raise UserError(f"Slurm cannot write logs to a path with a backslash: {folder}")
    return f"--output={str(folder).replace('%', '%%')}/{pattern}"


def _sbatch(
    script: str,
    options: Sequence[str],
    arguments: Sequence[str],
    config: SlurmConfig,
    after: Sequence[str],
    environment: Mapping[str, str],
) -> str:
    shared = {
        "partition": config.partition,
        "account": config.account,
        # afterany: an afterok job would wait forever after one failure.
        "dependency": after and f"afterany:{':'.join(after)}",
    }
    printed = _call(
        "sbatch",
        "--parsable",
        "--export=ALL",
        *(f"--{option}={value}" for option, value in shared.items() if value),
        *config.options,
        *options,
        str(shipped("slurm") / script),
        *arguments,
        environment={
            "MTPARITY_SETUP": "\n".join(config.setup),
            "MTPARITY_PYTHON": config.python or sys.executable,
            **environment,
        },
    )
    return printed.split()[-1].partition(";")[0]


def task_index() -> int:
    if "SLURM_ARRAY_TASK_ID" not in os.environ:
        raise UserError("launcher=task runs inside a job array: see slurm/sweep.sbatch")
    return int(os.environ["SLURM_ARRAY_TASK_ID"])


def submitted_task() -> tuple[Plan, list[str], SweepConfig] | None:
    """This task's plan, runs and settings, if `submit_array` started it."""
    if ARRAY_FILE not in os.environ:
        return None
    file = Path(os.environ[ARRAY_FILE])
    if (array := read_json(file)) is None:
        raise UserError(f"the array's file {file} is missing: is `out` shared with the nodes?")
    plan = Plan.load(file.with_name(array["plan"]))
    return plan, array["tasks"][task_index()], parse(SweepConfig, array["sweep"])


def task_cores() -> int:
    """Not every cluster pins a task to the cores that it was given."""
    return min(usable_cores(), int(os.environ.get("SLURM_CPUS_ON_NODE", usable_cores())))


def restarts() -> int:
    return int(os.environ.get("SLURM_RESTART_COUNT", 0))


def _this_task() -> str:
    # SLURM_JOB_ID can be the id of the whole array, and would then hit the sibling tasks.
    return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task_index()}"


def wants_requeue() -> bool:
    """Was the signal a warning or a time limit, and not scancel or Slurm's own requeue?"""
    state = _call("squeue", "--noheader", f"--jobs={_this_task()}", "--format=%T %r").split()
    return "RUNNING" in state or "TimeLimit" in state


def requeue() -> None:
    _call("scontrol", "requeue", _this_task())
