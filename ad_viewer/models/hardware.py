"""The fastest way to run a network on this machine that can be trusted."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ad_viewer.models.backbones import Features
from ad_viewer.runtime.devices import cpu_forced
from ad_viewer.runtime.precision import fast_dtype, layout

Outcome = TypeVar("Outcome")

# What torch raises for a missing kernel, a full card, a driver's fault or a type that MPS lacks.
_DEVICE_ERRORS = (RuntimeError, TypeError, MemoryError)
_TRIAL_TOLERANCE = 0.05  # bf16 keeps within 0.01, and a wrong kernel is off by far more


@dataclass
class _Choice:
    device: torch.device
    note: str | None = None  # why a graphics card is not used, although there is one


def best_device() -> torch.device:
    """A graphics card that has passed its trial and not failed since, or else the processor."""
    return _choice().device


def device_note() -> str | None:
    return _choice().note


def with_cpu_fallback(work: Callable[[], Outcome]) -> Outcome:
    """If the graphics card fails, repeat the work on the processor, and stay there.

    `work` must take its device from `best_device`. A fault of the work's own fails again.
    """
    choice = _choice()
    if choice.device.type == "cpu":
        return work()
    try:
        return work()
    except _DEVICE_ERRORS as error:
        full = "out of memory" in str(error)
        choice.note = _note("ran out of memory" if full else f"failed ({_first_line(error)})")
        choice.device = torch.device("cpu")
    return work()  # outside the handler, whose traceback keeps the card's tensors alive


@cache
def _choice() -> _Choice:
    if cpu_forced() or (card := _graphics_card()) is None:
        return _Choice(torch.device("cpu"))
    expected = _trial(torch.device("cpu"), torch.float32)
    try:
        pairs = zip(_trial(card, fast_dtype(card)), expected, strict=True)
        if all((found - true).norm() < _TRIAL_TOLERANCE * true.norm() for found, true in pairs):
            return _Choice(card)
        fault = "gave wrong results in a trial"
    except Exception as error:  # starting CUDA has error types of its own
        fault = f"failed a trial ({_first_line(error)})"
    return _Choice(torch.device("cpu"), _note(fault))


def _graphics_card() -> torch.device | None:
    if torch.cuda.is_available():
        torch.backends.cudnn.deterministic = True  # so that a seeded run repeats
        torch.backends.cudnn.allow_tf32 = False  # or its "single precision" keeps only ten bits
        return torch.device("cuda")
    return torch.device("mps") if torch.backends.mps.is_available() else None


@torch.inference_mode(False)
@torch.enable_grad()
def _trial(device: torch.device, dtype: torch.dtype) -> list[Tensor]:
    """The output and gradients of a convolution, a batch norm and a matrix product."""
    random = torch.Generator().manual_seed(0)  # its own: the trial must not move a run's seed
    images, kernels, weights = (
        torch.randn(shape, generator=random).to(device, dtype).requires_grad_()
        for shape in ((4, 8, 16, 16), (16, 8, 3, 3), (14, 3))
    )
    maps = functional.conv2d(images.contiguous(memory_format=layout(device)), kernels)
    output = functional.silu(functional.batch_norm(maps, None, None, training=True)) @ weights
    gradients = torch.autograd.grad(output.square().sum(), (images, kernels, weights))
    return [each.detach().float().cpu() for each in (output, *gradients)]


def _note(fault: str) -> str:
    return f"The graphics card {fault}, so the processor is used instead. That is slower."


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


@torch.no_grad()
def for_inference(features: Features, device: torch.device) -> Features:
    """A copy that cannot be trained, with batch norms folded in.

    It stays in single precision: bf16 moves a probability by hundredths, and so would make an
    answer depend on the machine, and a model's measured accuracy another model's.
    """
    folded = copy.deepcopy(features)
    _fold_batch_norms(folded)
    # Folding assumes that a norm declared after a convolution is its only reader.
    probe = torch.linspace(0, 1, 80 * 80).view(1, 1, 80, 80).to(next(features.buffers()).device)
    expected = features(probe)
    if (folded(probe) - expected).norm() > 1e-3 * expected.norm():
        folded = copy.deepcopy(features)
    for backbone in folded.to(device).each():
        backbone.blocks.to(memory_format=layout(device))
    return folded.requires_grad_(False)


def _fold_batch_norms(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for (_, conv), (name, norm) in list(pairwise(parent.named_children())):
            if not (isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)):
                continue
            mean, variance = norm.running_mean, norm.running_var
            if mean is not None and variance is not None and len(mean) == conv.out_channels:
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, mean, variance, norm.eps, norm.weight, norm.bias
                )
                # timm keeps the activation inside its norm layers.
                setattr(parent, name, getattr(norm, "act", nn.Identity()))
