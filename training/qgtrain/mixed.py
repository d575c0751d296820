"""Training in BF16 where the hardware multiplies it natively."""

import torch


def mixed_precision(device: str) -> torch.autocast:
    """Without native BF16 it would be emulated, and slower than FP32, so it stays off."""
    is_native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=is_native)
