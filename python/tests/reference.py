"""Inputs, and float64 results to compare with, that owe nothing to the package's arithmetic."""

import torch

from gemmrt.torch._operators import native_fp8

FP8 = torch.float8_e4m3fn


def fp8_of(device):
    return native_fp8(torch.empty(0, device=device).device)


def integers(*shape, dtype, device="cpu"):
    """Small enough that every product and sum is exact, so results can be compared bit for bit."""
    return torch.randint(-2, 3, shape).to(dtype).to(device)


def scaled(*shape, block, device="cpu", dtype=None):
    """fp8 values and power-of-two scales."""
    *batch, rows, cols = shape
    counts = [
        -(-extent // side) if side else 1 for extent, side in zip((rows, cols), block, strict=True)
    ]
    scale = 2.0 ** torch.randint(-2, 2, (*batch, *counts))
    return integers(*shape, dtype=dtype or fp8_of(device), device=device), scale.to(device)


def operands(m, n, k, device="cpu"):
    """The arguments of scaled_matmul for a DeepSeek layer."""
    a, a_scale = scaled(m, k, block=(1, 128), device=device)
    weight, weight_scale = scaled(n, k, block=(128, 128), device=device)
    return a, weight, a_scale, weight_scale


def dequantize(values, scale, block):
    rows, cols = values.shape[-2:]
    row_blocks = torch.arange(rows) // (block[0] or rows)
    col_blocks = torch.arange(cols) // (block[1] or cols)
    return values.cpu().double() * scale.cpu().double()[..., row_blocks, :][..., col_blocks]


def product(a, weight, a_scale, weight_scale, a_block=(1, 128), weight_block=(128, 128)):
    return dequantize(a, a_scale, a_block) @ dequantize(weight, weight_scale, weight_block).mT


def shuffle(weight):
    rows, cols = weight.shape
    tiles = weight.view(torch.uint8).view(rows // 16, 16, cols // 16, 16).permute(0, 2, 1, 3)
    return tiles.reshape(rows, cols).view(weight.dtype)


def assert_rounds_to(actual, exact):
    torch.testing.assert_close(actual.cpu(), exact.cpu().to(actual.dtype), rtol=0, atol=0)


def same_bytes(left, right):
    return torch.equal(*(each.cpu().contiguous().view(torch.uint8) for each in (left, right)))
