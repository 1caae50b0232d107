"""Choosing a device, and its mixed precision."""

import torch


def best_device() -> torch.device:
    """CUDA or MPS if there is one, or else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def mixed_precision(device: torch.device, *, wanted: bool = True) -> torch.autocast:
    """Compute in bf16 where the hardware does: emulated, it is many times slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and bool(native))
