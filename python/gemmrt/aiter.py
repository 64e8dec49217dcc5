"""AITER's fp8 block-scale entry points on gemmrt: `from gemmrt import aiter`."""

from typing import Any

import torch
from torch import Tensor

from ._errors import UnsupportedError
from ._layouts import ceil_div
from ._weights import Shuffled
from .torch import scaled_matmul

__all__ = [
    "flatmm_a8w8_blockscale_ASM",
    "gemm_a8w8_blockscale",
    "gemm_a8w8_blockscale_CK",
    "gemm_a8w8_blockscale_bpreshuffle",
]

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
            "gemm_a8w8_blockscale_bpreshuffle or flatmm_a8w8_blockscale_ASM"
        )
    y: Tensor = scaled_matmul(XQ, WQ, x_scale, w_scale, out_dtype=dtype, **_BLOCKS)
    return y


def gemm_a8w8_blockscale_CK(
    XQ: Tensor, WQ: Tensor, x_scale: Tensor, w_scale: Tensor, dtype: torch.dtype = torch.bfloat16
) -> Tensor:
    """The earlier name of gemm_a8w8_blockscale."""
    return gemm_a8w8_blockscale(XQ, WQ, x_scale, w_scale, dtype)


def gemm_a8w8_blockscale_bpreshuffle(
    XQ: Tensor,
    WQ: Tensor,
    x_scale: Tensor,
    w_scale: Tensor,
    dtype: torch.dtype = torch.bfloat16,
    out: Tensor | None = None,
) -> Tensor:
    """XQ[M, K] @ WQ[N, K].T for a shuffled WQ, with scales [M, K/128] and [N/128, K/128].

    As in AITER, the memory of x_scale is column-major, even where the tensor says it is contiguous.
    """
    m, k_blocks = XQ.shape[0], ceil_div(XQ.shape[-1], 128)
    if x_scale.is_contiguous() and x_scale.shape in ((m, k_blocks), (k_blocks, m)):
        x_scale = x_scale.view(k_blocks, m).t()
    weight = Shuffled(WQ, WQ.shape[0], XQ.shape[-1])
    y: Tensor = scaled_matmul(XQ, weight, x_scale, w_scale, out=out, out_dtype=dtype, **_BLOCKS)
    return y


def flatmm_a8w8_blockscale_ASM(
    XQ: Tensor, WQ: Tensor, x_scale: Tensor, w_scale: Tensor, dtype: torch.dtype = torch.float16
) -> Tensor:
    """XQ[M, K] @ WQ[N, K].T for a shuffled WQ, with scales [K/128, M] and [K/128, N/128]."""
    weight = Shuffled(WQ, WQ.shape[0], XQ.shape[-1])
    y: Tensor = scaled_matmul(XQ, weight, x_scale.t(), w_scale.t(), out_dtype=dtype, **_BLOCKS)
    return y
