"""AITER's fp8 block-scale entry points on gemmrt: `from gemmrt import aiter`."""

from typing import Any

import torch
from torch import Tensor

from ._errors import UnsupportedError
from ._weights import Shuffled
from .torch import scaled_matmul

__all__ = ["flatmm_a8w8_blockscale_ASM", "gemm_a8w8_blockscale"]

_BLOCKS: dict[str, Any] = {"a_block": (1, 128), "weight_block": (128, 128)}


def gemm_a8w8_blockscale(
    XQ: Tensor,
    WQ: Tensor,
    x_scale: Tensor,
    w_scale: Tensor,
    dtype: torch.dtype = torch.bfloat16,
    isBpreshuffled: bool = False,
) -> Tensor:
    """XQ[M, K] @ WQ[N, K].T, with scales [M, K/128] and [N/128, K/128]."""
    if isBpreshuffled:
        raise UnsupportedError(
            "isBpreshuffled is AITER's gfx950 form; for shuffled weights call "
            "flatmm_a8w8_blockscale_ASM, or gemmrt.scaled_matmul with gemmrt.Shuffled"
        )
    y: Tensor = scaled_matmul(XQ, WQ, x_scale, w_scale, out_dtype=dtype, **_BLOCKS)
    return y


def flatmm_a8w8_blockscale_ASM(
    XQ: Tensor, WQ: Tensor, x_scale: Tensor, w_scale: Tensor, dtype: torch.dtype = torch.float16
) -> Tensor:
    """XQ[M, K] @ WQ[N, K].T for a shuffled WQ, with scales [K/128, M] and [K/128, N/128]."""
    weight = Shuffled(WQ, WQ.shape[0], XQ.shape[-1])
    y: Tensor = scaled_matmul(XQ, weight, x_scale.t(), w_scale.t(), out_dtype=dtype, **_BLOCKS)
    return y
