"""The ways to launch a plan: list it, run it here, submit it, or be one task of its array."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NoReturn, TypeVar

from filelock import FileLock

from mtparity.config.sweep import ReportConfig, SweepConfig
from mtparity.config.train import WandbConfig
from mtparity.display import say
from mtparity.errors import Stopped, UserError
from mtparity.resources import usable_cores
from mtparity.sweeps import slurm
from mtparity.sweeps.local import LocalSweep, visible_cards
from mtparity.sweeps.plan import Plan, records
from mtparity.sweeps.status import show, states

T = TypeVar("T")


def launch(plan: Plan, config: SweepConfig) -> None:
    tasks = _groups(list(plan.runs), config.slurm.runs_per_task)
    if config.dry_run:
        show(states(plan, slurm.queued_runs(plan.out)))
        last = len(tasks) - 1
        say(f"would start those that are new, paused or failed; with sbatch, --array=0-{last}")
    elif config.launcher == "local":
        _run_here(plan, config)
    elif config.launcher == "slurm":
        _submit(plan, config)
    else:
        if (index := slurm.task_index() + config.slurm.offset) >= len(tasks):
            raise UserError(f"there is no task {index}: the grid has {len(tasks)}, from 0")
        plan.save()
        run_task(plan, tasks[index], config)


def _groups(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _wandb(plan: Plan) -> WandbConfig:
    untracked = WandbConfig(mode="disabled", project="mtparity", entity=None, group=None)
    return getattr(next(iter(plan.runs.values())), "wandb", untracked)


def _report(plan: Plan) -> None:
    from mtparity.reports.build import build_report

    build_report(ReportConfig(out=str(plan.out), wandb=_wandb(plan)))


def _raise_failures(failed: Mapping[str, str]) -> None:
    if failed:
        for name, cause in failed.items():
            say(f"failed   {name}  {cause}")
        raise UserError(f"{len(failed)} of the runs failed; the same command tries them again")


def _run_here(plan: Plan, config: SweepConfig) -> None:
    plan.save()
    failed = LocalSweep(plan, list(plan.runs), config, usable_cores()).run()
    try:
        if len(failed) < len(plan.runs):
            _report(plan)
    finally:
        _raise_failures(failed)


def _submit(plan: Plan, config: SweepConfig) -> None:
    limit = slurm.max_array_size()
    plan_file = plan.save()
    # Two submissions at once would each miss the other's jobs.
    with FileLock(records(plan.out) / ".lock"):
        queued = slurm.queued_runs(plan.out)
        runs = states(plan, queued)
        todo = [name for name, (state, _) in runs.items() if state in ("new", "paused", "failed")]
        todo = [name for name in todo if name not in queued]
        done = sum(state == "done" for state, _ in runs.values())
        busy = len(runs) - done - len(todo)
        say(f"{done} runs done, {busy} queued or running, {len(todo)} to submit")
        arrays: list[str] = []
        for tasks in _groups(_groups(todo, config.slurm.runs_per_task), limit):
            # A limit on running tasks holds for one array, so such arrays take turns.
            after = arrays[-1:] if config.slurm.concurrency else []
            arrays.append(slurm.submit_array(plan_file, tasks, config, after))
            say(f"submitted job array {arrays[-1]} ({len(tasks)} tasks)")
    if arrays:
        wandb = dataclasses.asdict(_wandb(plan))
        settings = [f"wandb.{key}={value}" for key, value in wandb.items() if value]
        everything = [*sorted(set(queued.values())), *arrays]
        report = slurm.submit_report(plan.out, settings, config.slurm, everything)
        say(f"submitted job {report} to draw the report; logs are in {records(plan.out)}")
        say(f"to cancel: scancel {report} {' '.join(reversed(arrays))}")
    elif done == len(runs):
        _report(plan)


def run_task(plan: Plan, names: Sequence[str], config: SweepConfig) -> None:
    """Work off some runs inside a job array, and ask for more time if Slurm ends it early."""

    def give_up(cause: str) -> NoReturn:
        for name in filter(plan.owed, names):
            plan.folder(name).write_failure(cause)
        raise UserError(cause)

    exhausted = (
        f"gave up after slurm.max_requeues={config.slurm.max_requeues}; submit again to go on"
    )
    if slurm.restarts() > config.slurm.max_requeues:
        give_up(exhausted)
    if config.slurm.gpus and not visible_cards():
        give_up("this task asked for a GPU but torch sees none; use slurm.gpus=0 for CPU nodes")
    try:
        _raise_failures(LocalSweep(plan, names, config, slurm.task_cores()).run())
    except Stopped:
        if slurm.wants_requeue():
            if slurm.restarts() >= config.slurm.max_requeues:
                give_up(exhausted)
            say("saved; requeueing")
            slurm.requeue()
        raise
