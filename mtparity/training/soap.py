"""SOAP (Vyas et al., arXiv 2409.11321): Adam in the eigenbasis of each matrix's gradients."""

import torch
from torch import Tensor

from mtparity.config.train import OptimConfig

REFRESH_STEPS = 20  # between eigendecompositions
LARGEST_UPDATE = 3.0  # guards the steps after a change of basis, when Adam's scales are stale


def soap_update(grad: Tensor, state: dict[str, Tensor], step: int, config: OptimConfig) -> Tensor:
    """The direction to move against, for a stack of matrices: [matrices, rows, columns]."""
    beta1, beta2 = config.betas
    if not state:
        state.update(mean=torch.zeros_like(grad), square=torch.zeros_like(grad))
        state.update(
            rows=torch.zeros_like(grad @ grad.mT), columns=torch.zeros_like(grad.mT @ grad)
        )
    state["mean"].lerp_(grad, 1 - beta1)
    state["rows"].baddbmm_(grad, grad.mT, beta=beta2)
    state["columns"].baddbmm_(grad.mT, grad, beta=beta2)
    if step < REFRESH_STEPS // 2 or step % REFRESH_STEPS == 0:
        state.update(left=_eigenvectors(state["rows"]), right=_eigenvectors(state["columns"]))
    if step == 1:
        return torch.zeros_like(grad)  # one gradient is diagonal in its own basis

    left, right = state["left"], state["right"]
    state["square"].lerp_((left.mT @ grad @ right).square_(), 1 - beta2)
    update = (left.mT @ state["mean"] @ right).div_(state["square"].sqrt().add_(config.eps))
    update.clamp_(-LARGEST_UPDATE, LARGEST_UPDATE)
    unbias = (1 - beta2 ** (step - 1)) ** 0.5 / (1 - beta1**step)
    return (left @ update @ right.mT).mul_(unbias)


def _eigenvectors(moments: Tensor) -> Tensor:
    # A diverged run must reach the trainer's own check instead of failing in the solver.
    scaled = (moments / moments.amax(dim=(1, 2), keepdim=True)).nan_to_num(0.0).double()
    ridge = 1e-6 * torch.eye(moments.size(1), device=moments.device)
    return torch.linalg.eigh(scaled + ridge).eigenvectors.float().contiguous()
