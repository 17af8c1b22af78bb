"""The fastest way to run a network on this machine."""

import copy
import os
from functools import cache
from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ad_viewer.models.backbones import Features

PRECISION_VARIABLE = "AD_VIEWER_PRECISION"  # "fp32" turns the reduced precision off


@cache
def best_device() -> torch.device:
    if torch.cuda.is_available():
        torch.backends.cudnn.deterministic = True  # so that a seeded run repeats
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware has it; emulated, it is far slower than float32."""
    if os.environ.get(PRECISION_VARIABLE) == "fp32":
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device) -> torch.autocast:
    fast = fast_dtype(device) == torch.bfloat16
    return torch.autocast(device.type if fast else "cpu", torch.bfloat16, enabled=fast)


@torch.no_grad()
def for_inference(features: Features, device: torch.device) -> Features:
    """A copy that cannot be trained: batch norms folded in, channels last, the fast dtype."""
    folded = copy.deepcopy(features)
    _fold_batch_norms(folded)
    # Folding assumes that a norm declared after a convolution is its only reader.
    probe = torch.linspace(0, 1, 80 * 80).view(1, 1, 80, 80).to(next(features.buffers()).device)
    expected = features(probe)
    if (folded(probe) - expected).norm() > 1e-3 * expected.norm():
        folded = copy.deepcopy(features)
    for backbone in folded.to(device).each():
        backbone.blocks.to(fast_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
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
