"""Muon for the convolutions, which learns in far fewer steps than Adam, and Adam for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _DECAY = 0.92, 0.02


class Optimiser:
    def __init__(self, network: nn.Module, *extra: Tensor) -> None:
        self._kernels = [p for p in network.parameters() if p.ndim > 2]
        self._momenta = [torch.zeros_like(kernel) for kernel in self._kernels]
        others = [p for p in network.parameters() if p.ndim <= 2]
        self._adam = torch.optim.Adam([*others, *extra], betas=(0.9, 0.98))

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Apply and clear the gradients, at `share` of the full learning rate."""
        for kernel, momentum in zip(self._kernels, self._momenta, strict=True):
            assert kernel.grad is not None
            ahead = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
            update = _orthogonal(ahead.flatten(1)).view(kernel.shape)
            kernel.mul_(1 - 0.02 * share * _DECAY).sub_(update, alpha=0.02 * share)
            kernel.grad = None
        self._adam.param_groups[0]["lr"] = 4e-3 * share
        self._adam.step()
        self._adam.zero_grad()

    def state(self) -> dict[str, Any]:
        return {"momenta": self._momenta, "adam": self._adam.state_dict()}

    def load(self, state: dict[str, Any]) -> None:
        self._momenta = state["momenta"]
        self._adam.load_state_dict(state["adam"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps, which bring every singular value near 1."""
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, 2.0315 * gram @ gram - 4.775 * gram, matrix, beta=3.4445)
    return matrix
