"""The training loop: step, evaluate, save."""

import time
from collections.abc import Callable

import torch

from mtparity.config.train import TrainConfig
from mtparity.display import say
from mtparity.errors import Stopped, UserError, one_line
from mtparity.runs.folder import RunFolder, recorded
from mtparity.runs.provenance import provenance
from mtparity.runs.record import Milestones, Result, Row
from mtparity.signals import StopRequest
from mtparity.task.parity import Parity
from mtparity.training.evaluation import Evaluator
from mtparity.training.gradients import Gradients
from mtparity.training.hardware import Hardware
from mtparity.training.progress import Progress
from mtparity.training.schedule import is_over, next_evaluation
from mtparity.training.state import State


class Trainer:
    def __init__(
        self, config: TrainConfig, task: Parity, hardware: Hardware, progress: Progress
    ) -> None:
        self.config, self.hardware, self.progress = config, hardware, progress
        self.folder = RunFolder.of(config)
        self.task = task
        self.state = State(config, hardware.device)
        if checkpoint := self.folder.checkpoint(str(hardware.device)):
            self.state.restore(checkpoint, self.folder.path)
            say(f"resuming from step {self.state.step:,}")
        elif result := self.folder.result():
            raise UserError(
                f"cannot continue {self.folder.path} past step {result['steps']:,} without its "
                "checkpoint; restore it, or move the folder away to start again"
            )
        self.milestones = Milestones.of(self.state.history, config.eval)
        self.gradients = Gradients(self.state.model, config, hardware)
        self.evaluator = Evaluator(self.state.predictor, config, hardware)
        self._where = {
            "device": hardware.device.type,
            "device_name": hardware.name,
            "precision": hardware.precision,
            **provenance(),
        }
        self._compile_from = hardware.compile_from
        self._saved_at = time.monotonic()
        self._began = self._saved_at - self.state.seconds

    def run(self, stop: StopRequest, on_evaluation: Callable[[Row], None]) -> Result:
        config, state = self.config, self.state
        self.folder.reopen(state.history)
        self.folder.begin_attempt(state.step, self._where)
        try:
            while not is_over(config, state.step, self.milestones):
                if stop.signum:
                    self.save()
                    detail = f"saved at step {state.step:,}; the same command resumes"
                    raise Stopped(stop.signum, detail)
                if self._compile_from is not None and state.step >= self._compile_from:
                    self.compile()
                    continue  # Ctrl-C reaches the compiler too, so look for it before stepping
                self.step()
                if state.step == next_evaluation(state.history, config.eval):
                    on_evaluation(self.evaluate())
                if time.monotonic() - self._saved_at >= config.save_seconds:
                    self.save()
            self.save()
            return self.result()
        except torch.OutOfMemoryError as error:
            raise UserError(f"out of memory on {self.hardware.device}: {one_line(error)}") from None

    def step(self) -> None:
        state = self.state
        loss = self.gradients(self.task.batch(state.step, self.config.batch_size))
        state.step += 1
        state.optimiser.step(state.step)
        state.loss_sum += loss
        self.progress.stepped(state.step, loss)

    def evaluate(self) -> Row:
        state = self.state
        self._check_finite()
        scores = self.evaluator(self.config.eval.early_exit)
        since = state.step - (state.history[-1]["step"] if state.history else 0)
        row = {
            "step": state.step,
            "samples": state.step * self.config.batch_size,
            "loss": float(state.loss_sum) / since,
            **scores,
            "seconds": self._seconds(),
        }
        state.loss_sum.zero_()
        state.history.append(row)
        self.milestones.add(row, self.config.eval)
        self.folder.append(row)
        self.progress.evaluated(row)
        return row

    def save(self) -> None:
        self._check_finite()
        self.state.seconds = self._seconds()
        self.folder.write_checkpoint(self.state.checkpoint())
        self._saved_at = time.monotonic()

    def compile(self) -> None:
        self.save()
        say("compiling, which can take a minute or two the first time")
        self.gradients.compile(self.task.batch(self.state.step, self.config.batch_size))
        self._compile_from = None

    def result(self) -> Result:
        config, state = self.config, self.state
        last = state.history[-1] if state.history else {}
        if (last.get("step"), last.get("tested")) != (state.step, config.eval.size):
            # This stays out of the record, which must not depend on where the run was cut.
            last = self.evaluator()
        reached, settled = self.milestones.reached, self.milestones.settled
        return {
            "reached": reached is not None,
            "steps": state.step,
            "steps_to_threshold": reached,
            "samples_to_threshold": reached and reached * config.batch_size,
            "steps_to_settle": settled,
            "samples_to_settle": settled and settled * config.batch_size,
            "accuracy": last["accuracy"],
            "seconds": self._seconds(),
            "support": self.task.support.tolist(),
            "compiled": self.gradients.compiled,
            **self._where,
            "config": recorded(config),
        }

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 3)

    def _check_finite(self) -> None:
        if not self.state.is_finite():
            raise UserError(
                f"the loss turned NaN or infinite by step {self.state.step:,}; "
                "what was saved before is intact; try a lower optim.lr"
            )
