"""Examples of a hidden parity, each with the chain of thought that computes it."""

from typing import NamedTuple

import torch
from torch import Tensor

from mtparity.config.task import TaskConfig
from mtparity.errors import UserError
from mtparity.task.pool import AllOrders, FixedPool, Pool, distinct_orders
from mtparity.task.streams import Stream, generator
from mtparity.task.thinkers import KINDS


class Batch(NamedTuple):
    inputs: Tensor  # [examples, d]
    chains: Tensor  # [examples, k], or [examples, 1] in e2e mode
    identities: Tensor | None  # [examples], if the learner is given them


class Parity:
    """The support and thinkers of one seed. They are the same on every device and in every mode."""

    def __init__(self, config: TaskConfig, device: torch.device | str = "cpu") -> None:
        if config.thinkers.choice not in KINDS:
            raise UserError(
                f"thinkers.choice={config.thinkers.choice}: choose from {', '.join(KINDS)}"
            )
        self.config, self.device = config, device
        rng = generator(config.seed, Stream.SUPPORT)
        order = torch.randperm(config.d, generator=rng)[: config.k]
        self.support = order.sort().values.to(device)
        size = config.thinkers.pool if config.mode == "multi" else 1
        self.pool: Pool = (
            AllOrders(self.support)
            if size == "all"
            else FixedPool(distinct_orders(order, size, rng).to(device))
        )

    def batch(self, step: int, size: int) -> Batch:
        """Training examples: a function of the seed and the step, made on the device."""
        return self.sample(size, generator(self.config.seed, Stream.BATCHES, step, self.device))

    def sample(self, size: int, rng: torch.Generator) -> Batch:
        config = self.config
        # The thinkers are drawn last, so that all modes see the same inputs and the same noise.
        inputs = torch.randint(2, (size, config.d), generator=rng, device=self.device)
        flips: Tensor | int = 0
        if config.noise:
            flips = torch.rand(size, config.k, generator=rng, device=self.device) < config.noise
        orders, identities = KINDS[config.thinkers.choice](inputs, self.pool, rng)
        chains = (inputs.gather(1, orders) + flips).cumsum(dim=1) & 1
        given = identities if config.identities else None
        return Batch(inputs, chains[:, -config.chain_length :], given)

    def ones(self, inputs: Tensor) -> Tensor:
        """How many ones each input has in the support. The clean answer is its parity."""
        return inputs[:, self.support].sum(dim=1)


def increments(chains: Tensor) -> Tensor:
    """z_t xor z_(t-1), with z_0 = 0: the bit that each step claims to have read."""
    return chains ^ torch.nn.functional.pad(chains[..., :-1], (1, 0))
