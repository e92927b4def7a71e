"""Least squares over weights in [0, 1] with a fixed sum, for many problems at once."""

import torch
from torch import Tensor

PENALTY = 0.5  # ADMM's, for a Gram matrix with a unit diagonal
RELAXATION = 1.6
TOLERANCE = 1e-4
CHECK_EVERY = 20
MAX_CHECKS = 100


def least_squares_in_box(gram: Tensor, moment: Tensor, total: int) -> Tensor:
    """Minimise wᵀ gram w - 2 momentᵀ w for each of [problems, d, d] and [problems, d].

    ADMM alternates between the quadratic with its sum fixed, which is one product with a
    matrix inverted beforehand, and the box, which is a clamp.
    """
    problems, d = moment.shape
    inverse = torch.linalg.inv(gram.float() + PENALTY * torch.eye(d))
    along = inverse.sum(dim=1, keepdim=True)  # the cheapest direction in which to mend the sum
    mend = along / along.sum(dim=2, keepdim=True)
    inverse = inverse - along.mT * mend
    offset = moment.float()[:, None] @ inverse + total * mend

    solution = torch.empty(problems, d)
    active = torch.arange(problems)
    boxed, dual = torch.full_like(offset, total / d), torch.zeros_like(offset)
    for _ in range(MAX_CHECKS):
        for _ in range(CHECK_EVERY):
            before = boxed
            free = torch.baddbmm(offset, boxed - dual, inverse, alpha=PENALTY)
            dual = dual + boxed.lerp(free, RELAXATION)
            boxed = dual.clamp(0, 1)
            dual = dual - boxed
        solution[active] = boxed[:, 0]
        going = ((free - boxed).abs() + (boxed - before).abs()).amax(dim=(1, 2)) > TOLERANCE
        if not going.any():
            break
        if not going.all():
            active, inverse, offset, boxed, dual = (
                x[going] for x in (active, inverse, offset, boxed, dual)
            )
    return solution
