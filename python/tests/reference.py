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


E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]).double()


def four_bit(*shape, format, group=32, device="cpu"):
    """A checkpoint's packed weights and scales, and the values that they stand for."""
    codes = torch.randint(16, shape)
    exponents = torch.randint(-4, -1, (*shape[:-1], -(-shape[-1] // group)))
    if format == "mxfp4":
        values, scale = E2M1[codes], (exponents + 127).to(torch.uint8)
        packed = (codes[..., ::2] + 16 * codes[..., 1::2]).to(torch.uint8)
    else:
        values, scale = codes - 8.0, (2.0**exponents).to(torch.bfloat16)
        packed = sum(codes[..., place::8] << 4 * place for place in range(8)).to(torch.int32)
    return packed.to(device), scale.to(device), dequantize(values, 2.0**exponents, (1, group))


def silu_mul(both):
    gate, up = both.chunk(2, -1)
    return gate * gate.sigmoid() * up


def moe_layer(x, w13, w2, ids, shares, activate=silu_mul, biases=(None, None)):
    """In float64, with no rounding between the two products."""
    known = ((ids >= 0) & (ids < len(w13))).cpu()
    chosen = ids.cpu() * known

    def project(rows, weight, bias):
        y = (weight.cpu().double()[chosen] @ rows[..., None])[..., 0]
        return y if bias is None else y + bias.cpu().double()[chosen]

    both = project(x.cpu().double()[:, None], w13, biases[0])
    y = project(activate(both), w2, biases[1])
    return (y * torch.where(known, shares.cpu().double(), 0)[..., None]).sum(1)


def assert_within(actual, exact, share):
    """The error's norm is at most this share of the exact result's."""
    assert actual.shape == exact.shape
    assert (actual.cpu().double() - exact.cpu().double()).norm() <= share * exact.double().norm()
