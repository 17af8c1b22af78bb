"""The fastest way to run a network on this machine."""

import copy
from functools import cache
from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ad_viewer.models.backbones import Features
from ad_viewer.runtime.precision import fast_dtype


@cache
def best_device() -> torch.device:
    if torch.cuda.is_available():
        torch.backends.cudnn.deterministic = True  # so that a seeded run repeats
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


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
