"""Run a grid, then report on it: python -m mtparity.sweep experiment=fig5"""

import dataclasses
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from mtparity.cli import plain, run_command
from mtparity.config.commands import CONFIGS, RunConfig
from mtparity.config.schema import parse
from mtparity.config.sweep import SweepConfig
from mtparity.config.train import TrainConfig
from mtparity.sweeps.grid import grid_points
from mtparity.sweeps.launch import launch, run_task
from mtparity.sweeps.plan import Plan
from mtparity.sweeps.slurm import submitted_task

SWEEP_KEYS = {field.name for field in dataclasses.fields(SweepConfig)}


def main(settings: DictConfig) -> None:
    sweep = parse(SweepConfig, {k: v for k, v in plain(settings).items() if k in SWEEP_KEYS})
    if sweep.launcher == "task" and (task := submitted_task()):
        return run_task(*task)
    context = HydraConfig.get()
    typed = list(context.overrides.task)
    name = context.runtime.choices.get("experiment") or "sweep"
    by_recipe = {None: settings}

    def run_at(point: dict[str, Any]) -> RunConfig:
        # A recipe is a set of defaults, so it has to go underneath the command line.
        recipe = point.pop("recipe", None)
        if recipe not in by_recipe:
            by_recipe[recipe] = hydra.compose("sweep", [*typed, f"recipe={recipe}"])
        # Set before resolving, so that d='${k}' follows the grid.
        for key, value in point.items():
            OmegaConf.update(by_recipe[recipe], key, value, merge=False, force_add=True)
        values = {k: v for k, v in plain(by_recipe[recipe]).items() if k not in SWEEP_KEYS}
        run = parse(CONFIGS[sweep.command], values)
        if isinstance(run, TrainConfig) and run.wandb.group is None:
            return dataclasses.replace(run, wandb=dataclasses.replace(run.wandb, group=name))
        return run

    typed_keys = {override.partition("=")[0].lstrip("+") for override in typed}
    runs = [run_at(point) for point in grid_points(sweep.grid, typed_keys)]
    launch(Plan(sweep.command, runs, sweep.align), sweep)


if __name__ == "__main__":
    run_command("sweep", main)
