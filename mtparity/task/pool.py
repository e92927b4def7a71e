"""The thinkers on offer: every order of the support, or a fixed pool of orders."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor


class Choice(NamedTuple):
    """One thinker for each example."""

    orders: Tensor  # [examples, k] positions of the input, in the order they are visited
    identities: Tensor | None  # [examples] places in a fixed pool


class Pool(Protocol):
    support: Tensor

    def draw(self, examples: int, rng: torch.Generator) -> Choice:
        """A uniform thinker for each example."""

    def best(self, by_position: Tensor, by_step: Tensor) -> Choice:
        """For each example, the order π with the largest Σ_t by_position[π(t)] · by_step[t].

        The weights are floats, [examples, d] and [examples, k].
        """


def _permutations(count: int, k: int, rng: torch.Generator) -> Tensor:
    # Keys of 62 bits: float32 keys would tie often enough to bias the order.
    return torch.randint(2**62, (count, k), generator=rng, device=rng.device).argsort(dim=1)


class AllOrders:
    def __init__(self, support: Tensor) -> None:
        self.support = support

    def draw(self, examples: int, rng: torch.Generator) -> Choice:
        return Choice(self.support[_permutations(examples, len(self.support), rng)], None)

    def best(self, by_position: Tensor, by_step: Tensor) -> Choice:
        # The rearrangement inequality: pair the weights off in sorted order.
        positions = self.support[by_position[:, self.support].argsort(dim=1, stable=True)]
        steps = by_step.argsort(dim=1, stable=True)
        return Choice(torch.empty_like(positions).scatter_(1, steps, positions), None)


class FixedPool:
    def __init__(self, orders: Tensor) -> None:
        self.orders = orders
        self.support = orders[0].sort().values

    def draw(self, examples: int, rng: torch.Generator) -> Choice:
        chosen = torch.randint(len(self.orders), (examples,), generator=rng, device=rng.device)
        return Choice(self.orders[chosen], chosen)

    def best(self, by_position: Tensor, by_step: Tensor) -> Choice:
        rows = max(1, 2**22 // self.orders.numel())  # bounds the [rows, pool, k] gather
        parts = zip(by_position.split(rows), by_step.split(rows), strict=True)
        chosen = torch.cat([(a[:, self.orders] @ b[..., None]).argmax(1)[:, 0] for a, b in parts])
        return Choice(self.orders[chosen], chosen)


def distinct_orders(first: Tensor, count: int, rng: torch.Generator) -> Tensor:
    """`first`, then other orders of it: [count, k]. A smaller pool is a prefix of a larger one."""
    found = {tuple(first.tolist()): None}
    while len(found) < count:
        drawn = first[_permutations(1024, len(first), rng)]
        found.update(dict.fromkeys(map(tuple, drawn.tolist())))
    return torch.tensor(list(found)[:count])
