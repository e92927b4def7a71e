"""A training run from end to end. Importing this module does not import torch."""

from mtparity.config.train import TrainConfig
from mtparity.display import say
from mtparity.runs.folder import RunFolder
from mtparity.runs.record import Milestones, Result
from mtparity.runs.wandb_mirror import RunMirror
from mtparity.signals import StopRequest
from mtparity.training.schedule import is_over


def train(config: TrainConfig) -> Result:
    """Train, resume or look up the run with these settings, and return its result."""
    folder = RunFolder.of(config)
    result = finished_result(config) or _train(config, folder)
    say(f"{summary(config, result)} in {folder.path}")
    return result


def finished_result(config: TrainConfig) -> Result | None:
    """The stored result, unless these settings ask for more steps than it has."""
    result = RunFolder.of(config).result()
    if result is None:
        return None
    milestones = Milestones(result["steps_to_threshold"], result["steps_to_settle"])
    return result if is_over(config, result["steps"], milestones) else None


def summary(config: TrainConfig, result: Result) -> str:
    goal = f"{config.eval.threshold * 100:g}%"
    if result["reached"]:
        settled = result["steps_to_settle"]
        outcome = (
            f"reached {goal} at step {result['steps_to_threshold']:,} "
            f"({result['samples_to_threshold']:,} samples), "
            + (f"settled at step {settled:,}" if settled else "not settled")
        )
    else:
        outcome = f"{goal} not reached"
    return (
        f"{outcome}; accuracy {result['accuracy']:.1%} after {result['steps']:,} steps "
        f"and {result['seconds']:,.0f} s,"
    )


def _train(config: TrainConfig, folder: RunFolder) -> Result:
    from mtparity.task.ceiling import bayes_accuracy
    from mtparity.task.parity import Parity
    from mtparity.training.hardware import choose_hardware
    from mtparity.training.progress import Progress
    from mtparity.training.trainer import Trainer

    hardware = choose_hardware(config)
    task = Parity(config, hardware.device)
    with folder.writing("train", config), hardware.in_use(), StopRequest() as stop:
        for reason in hardware.reasons:
            say(reason)
        if (ceiling := bayes_accuracy(config) or 1) <= config.eval.threshold:
            say(f"noise: even the Bayes-optimal predictor scores only {ceiling:.1%} here")
        trainer = Trainer(config, task, hardware, progress := Progress(config))
        with RunMirror(config, folder) as mirror, progress:
            for row in trainer.state.history:
                mirror.log(row)
            result = trainer.run(stop, mirror.log)
            mirror.conclude(result)

            from mtparity.reports.run_curves import draw_run

            draw_run(folder.curves, config, trainer.state.history)
            folder.write_result(result)
    return result
