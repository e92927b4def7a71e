"""What is done, running and failed, as told by the run folders and the queue."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from mtparity.display import say
from mtparity.errors import UserError
from mtparity.runs.folder import RunFolder
from mtparity.sweeps.plan import Plan
from mtparity.sweeps.slurm import queued_runs


def latest_evaluation(folder: RunFolder) -> str:
    if not (history := folder.history()):
        return ""
    return "step {step:,}  loss {loss:.4f}  acc {accuracy:.1%}".format(**history[-1])


def state_of(folder: RunFolder, finished: bool, job: str | None) -> tuple[str, str]:
    """A run's state in a word, and its details."""
    try:
        if folder.is_live():
            return "running", latest_evaluation(folder)
        if finished:
            return "done", latest_evaluation(folder)
        if job:
            return "queued", f"job {job}"
        if cause := folder.failure():
            return "failed", cause
        progress = latest_evaluation(folder)
        return "paused" if progress else "new", progress
    except UserError as error:
        return "failed", str(error)


def states(plan: Plan, queued: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    return {
        name: state_of(plan.folder(name), not plan.owed(name), queued.get(name))
        for name in plan.runs
    }


def show(runs: Mapping[str, tuple[str, str]]) -> None:
    for name, (state, details) in runs.items():
        say(f"{state:8} {name}  {details}".rstrip())
    counts = Counter(state for state, _ in runs.values())
    say(f"{len(runs)} runs: " + ", ".join(f"{count} {state}" for state, count in counts.items()))


def show_status(out: Path) -> None:
    """Every run under `out`: those that a sweep has planned, and those started by hand."""
    queued = queued_runs(out)
    runs = {}
    for plan in Plan.saved_in(out):
        runs.update(states(plan, queued))
    for folder in RunFolder.under(out):
        if (name := str(folder.path.relative_to(out))) not in runs:
            runs[name] = state_of(folder, folder.has_result(), None)
    if not runs:
        raise UserError(f"no runs under {out}")
    show(runs)
