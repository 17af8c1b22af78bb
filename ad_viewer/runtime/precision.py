"""The fastest number format and memory layout that this machine's hardware has for networks."""

import os

import torch

PRECISION_VARIABLE = "AD_VIEWER_PRECISION"  # "fp32" turns the reduced precision off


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


def layout(device: torch.device) -> torch.memory_format:
    """Channels last is the quickest, but on MPS its batch norm has given wrong gradients."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last
