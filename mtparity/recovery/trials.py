"""How often a learner recovers the support, as its examples grow."""

import dataclasses
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from mtparity.config.recover import RecoverConfig
from mtparity.recovery.learners import LEARNERS
from mtparity.runs.record import Row
from mtparity.task.parity import Parity
from mtparity.task.streams import Stream, stream_seed

# A trial's examples are drawn in batches that double up to this size.
FIRST_BATCH, LARGEST_BATCH = 64, 1024
BITS_HELD = 2**27


class Trials:
    """Independent trials, each with its own support, thinkers and stream of examples."""

    def __init__(self, config: RecoverConfig) -> None:
        self.config = config
        seeds = (stream_seed(config.seed, Stream.TRIALS, trial) for trial in range(config.trials))
        self.tasks = [Parity(dataclasses.replace(config, seed=seed)) for seed in seeds]
        self.supports = torch.stack([task.support for task in self.tasks])
        self.learner = LEARNERS[config.learner](config.trials, config.d, config.k, config.noise)
        self._batches = 0
        self._unread = [torch.empty(0, 0)]

    def successes(self, examples: int) -> int:
        """How many trials are exactly right once each has seen this many examples in all."""
        while missing := examples - self.learner.examples:
            if not self._unread[0].size(1):
                self._unread = self._draw()
            self.learner.add(*(part[:, :missing] for part in self._unread))
            self._unread = [part[:, missing:] for part in self._unread]
        return int((self.learner.supports() == self.supports).all(dim=1).sum())

    def _draw(self) -> list[Tensor]:
        config, step = self.config, self._batches
        self._batches += 1
        fits = max(1, BITS_HELD // (config.trials * (config.d + config.k)))
        size = min(FIRST_BATCH << min(step, 16), LARGEST_BATCH, fits)

        def draw(task: Parity) -> list[Tensor]:
            inputs, chains, identities = task.batch(step, size)
            parts = [inputs, chains]
            if config.learner == "stepwise" and identities is not None:
                parts.append(identities == 0)  # it follows one thinker and ignores the rest
            return [part.to(torch.uint8) for part in parts]

        # Random numbers come one at a time, so the cores share out whole trials.
        threads = torch.get_num_threads()
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            drawn = list(pool.map(draw, self.tasks))
        torch.set_num_threads(threads)
        return [torch.stack(parts) for parts in zip(*drawn, strict=True)]


def wilson_interval(successes: int, trials: int, z: float = 1.96) -> tuple[float, float]:
    centre = successes + z**2 / 2
    spread = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    return (centre - spread) / (trials + z**2), (centre + spread) / (trials + z**2)


def success_curve(config: RecoverConfig) -> Iterator[Row]:
    """The success rate at growing sample sizes, until it is surely above the threshold."""
    trials, samples = Trials(config), 1
    while True:
        successes = trials.successes(samples)
        rate = successes / config.trials
        low, high = wilson_interval(successes, config.trials)
        yield {"samples": samples, "success": rate, "success_low": low, "success_high": high}
        if low >= config.threshold or rate == 1 or samples == config.max_samples:
            return
        # Long strides while the threshold is far off; steps of 3% near it.
        progress = rate / config.threshold
        growth = 1.2 if progress < 0.1 else 1.08 if progress < 0.7 else 1.03
        samples = min(config.max_samples, max(samples + 1, int(samples * growth)))
