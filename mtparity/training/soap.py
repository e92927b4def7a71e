"""SOAP (Vyas et al., arXiv 2409.11321): Adam in the eigenbasis of each matrix's gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

REFRESH_STEPS = 20  # between eigendecompositions
LARGEST_UPDATE = 3.0  # guards the steps after a change of basis, when Adam's scales are stale


class Soap(torch.optim.Optimizer):
    """For matrices only."""

    def __init__(
        self,
        groups: Iterable[dict[str, Any]],
        lr: float,
        betas: tuple[float, float],
        eps: float,
        weight_decay: float,
    ) -> None:
        super().__init__(groups, dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay))  # noqa: C408

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                update = _update(self.state[matrix], matrix.grad, *group["betas"], group["eps"])
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _update(state: dict[str, Any], grad: Tensor, beta1: float, beta2: float, eps: float) -> Tensor:
    if not state:
        rows, columns = grad.shape
        state.update(count=0, mean=torch.zeros_like(grad), square=torch.zeros_like(grad))
        state.update(rows=grad.new_zeros(rows, rows), columns=grad.new_zeros(columns, columns))
    count = state["count"] = state["count"] + 1
    state["mean"].lerp_(grad, 1 - beta1)
    state["rows"].addmm_(grad, grad.T, beta=beta2)
    state["columns"].addmm_(grad.T, grad, beta=beta2)
    if count < REFRESH_STEPS // 2 or count % REFRESH_STEPS == 0:
        state.update(left=_eigenvectors(state["rows"]), right=_eigenvectors(state["columns"]))
    if count == 1:
        return torch.zeros_like(grad)  # one gradient is diagonal in its own basis

    left, right = state["left"], state["right"]
    state["square"].lerp_((left.T @ grad @ right).square_(), 1 - beta2)
    update = (left.T @ state["mean"] @ right).div_(state["square"].sqrt().add_(eps))
    update.clamp_(-LARGEST_UPDATE, LARGEST_UPDATE)
    unbias = (1 - beta2 ** (count - 1)) ** 0.5 / (1 - beta1**count)
    return (left @ update @ right.T).mul_(unbias)


def _eigenvectors(moment: Tensor) -> Tensor:
    # A diverged run must reach the trainer's own check instead of failing in the solver.
    scaled = (moment / moment.amax()).nan_to_num(0.0).double()
    ridge = 1e-6 * torch.eye(len(moment), device=moment.device)
    # Contiguous, as after a checkpoint, so that a resumed run rounds in the same way.
    return torch.linalg.eigh(scaled + ridge).eigenvectors.float().contiguous()
