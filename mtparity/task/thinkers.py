"""Ways of choosing who writes each chain (Definition 5.1 of the paper).

A kind of thinker is one function under `@kind`; `thinkers.choice` is its name.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from mtparity.task.pool import Choice, Pool

Kind = Callable[[Tensor, Pool, torch.Generator], Choice]
KINDS: dict[str, Kind] = {}

ADVERSARY_ROUNDS = 32


def kind(choose: Kind) -> Kind:
    KINDS[choose.__name__] = choose
    return choose


@kind
def uniform(inputs: Tensor, pool: Pool, rng: torch.Generator) -> Choice:
    """Uniform sampling: the thinker has nothing to do with the input."""
    return pool.draw(len(inputs), rng)


@kind
def zeros_first(inputs: Tensor, pool: Pool, rng: torch.Generator) -> Choice:
    """Instance-dependent selection: the thinker that leaves the input's ones until latest."""
    steps = torch.arange(len(pool.support), device=inputs.device, dtype=torch.float32)
    return pool.best(inputs.float(), steps.expand(len(inputs), -1))


@kind
def adversary(inputs: Tensor, pool: Pool, rng: torch.Generator) -> Choice:
    """Adversarial selection: hide which step reads which bit, across the whole batch.

    It goes through the batch in rounds, and picks the thinkers that best cancel the
    correlations between steps and input bits that its earlier picks have left.
    """
    correlation = torch.zeros(inputs.size(1), len(pool.support), device=inputs.device)
    choices = []
    for signs in (1.0 - 2.0 * inputs).chunk(ADVERSARY_ROUNDS):
        choices.append(pool.best(signs, -(signs @ correlation)))
        correlation += signs.T @ signs.gather(1, choices[-1].orders)
    identities = [choice.identities for choice in choices if choice.identities is not None]
    orders = torch.cat([choice.orders for choice in choices])
    return Choice(orders, torch.cat(identities) if identities else None)
