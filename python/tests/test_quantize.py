import pytest
import torch
from reference import (
    FP8,
    assert_rounds_to,
    dequantize,
    fp8_of,
    operands,
    product,
    same_bytes,
    scaled,
    shuffle,
)

import gemmrt

FNUZ = torch.float8_e4m3fnuz


def assert_near(values, scale, block, x):
    """Within half a unit of fp8's three fraction bits, or of its subnormal spacing."""
    torch.testing.assert_close(
        dequantize(values, scale, block),
        x.cpu().double(),
        rtol=2**-4,
        atol=float(scale.max()) * 2**-10,
    )


@pytest.mark.parametrize(
    ("block", "counts"),
    [((1, 128), (130, 3)), ((128, 128), (2, 3)), ((1, 0), (130, 1)), ((0, 0), (1, 1))],
)
def test_blocks(device, block, counts):
    x = torch.randn(130, 300, dtype=torch.bfloat16, device=device)
    values, scale = gemmrt.quantize(x, block=block)
    assert (values.dtype, scale.dtype, scale.shape) == (fp8_of(device), torch.float32, counts)
    assert_near(values, scale, block, x)
    on_host = gemmrt.quantize(x.cpu(), block=block, dtype=values.dtype)
    assert same_bytes(values, on_host[0])
    assert same_bytes(scale, on_host[1])


def test_encoding_and_maximum():
    values, scale = gemmrt.quantize(torch.tensor([[1.0, -7.0]]), dtype=FNUZ, max_value=224)
    assert values.dtype == FNUZ
    assert (values.float().tolist(), scale.tolist()) == ([[32, -224]], [[1 / 32]])


def test_power_of_two_scales(device):
    x = torch.randn(9, 256, device=device)
    values, scale = gemmrt.quantize(x, pow2_scale=True)
    assert torch.equal(scale, gemmrt.quantize(x)[1].log2().ceil().exp2())
    assert_near(values, scale, (1, 128), x)
    exponents = torch.empty(9, 2, dtype=torch.uint8, device=device)
    gemmrt.quantize(x, pow2_scale=True, out=(values, exponents))
    assert torch.equal(exponents - 127.0, scale.log2())


@pytest.mark.parametrize("shape", [None, (), (4,), (4, 2)])
def test_a_given_scale(device, shape):
    x = 100 * torch.randn(4, 256, device=device)
    given = 0.25 if shape is None else 2.0 ** torch.randint(-2, 2, shape, device=device)
    values, scale = gemmrt.quantize(x, scale=given, max_value=224)
    assert shape is None or scale is given
    spread = scale.expand(4) if scale.dim() == 0 else scale
    spread = spread.reshape(4, -1).repeat_interleave(256 // (spread.numel() // 4), 1)
    assert same_bytes(values, (x / spread).clamp(-224, 224).to(values.dtype))


def test_silu_mul_into_transposed_scales(device):
    x = torch.randn(6, 512, device=device)
    out = (
        torch.empty(6, 256, dtype=fp8_of(device), device=device),
        torch.empty(2, 8, device=device).t()[:6],
    )
    gemmrt.quantize(x, silu_mul=True, out=out)
    assert_near(*out, (1, 128), torch.nn.functional.silu(x[:, :256]) * x[:, 256:])


def test_masked_rows_stay_as_they_were(device):
    x = torch.randn(2, 4, 128, device=device)
    values = torch.zeros(2, 4, 128, dtype=fp8_of(device), device=device)
    scale = torch.zeros(2, 4, 1, device=device)
    rows = torch.tensor([3, 0], dtype=torch.int32, device=device)
    gemmrt.quantize(x, group_rows=rows, out=(values, scale))
    x[0, 3:] = x[1] = 0
    assert_near(values, scale, (1, 128), x)
    assert (scale != 0).sum() == 3


def test_every_byte_converts_exactly_to_fnuz(device):
    weight = torch.arange(256, dtype=torch.uint8, device=device).view(16, 16).view(FP8)
    scale = torch.full((1, 1), 0.5, dtype=torch.bfloat16, device=device)
    converted = gemmrt.prepare_weights(weight, scale, dtype=FNUZ, shuffle=False)
    assert (converted[0].dtype, converted[1].dtype) == (FNUZ, torch.float32)
    assert converted[0].device == weight.device
    torch.testing.assert_close(
        dequantize(*converted, (0, 0)),
        dequantize(weight, scale, (0, 0)),
        rtol=0,
        atol=0,
        equal_nan=True,
    )


def test_a_loss_is_reported():
    weight = torch.tensor([[0x7F, 0x01]], dtype=torch.uint8).view(FNUZ)
    with pytest.warns(UserWarning, match="1 weights were rounded"):
        gemmrt.prepare_weights(weight, torch.ones(()), dtype=FP8)


def test_native_weights_are_not_copied():
    weight, scale = scaled(200, 256, block=(128, 128))
    prepared = gemmrt.prepare_weights(weight, scale)
    assert prepared[0] is weight
    assert prepared[1] is scale


def test_shuffle_is_aiters_and_has_an_inverse(device):
    weight, scale = scaled(3, 48, 64, block=(128, 128), device=device)
    shuffled, _ = gemmrt.prepare_weights(weight, scale, shuffle=True)
    assert same_bytes(shuffled.data[2], shuffle(weight[2]))
    assert same_bytes(gemmrt.prepare_weights(shuffled, scale, shuffle=False)[0], weight)


def test_ragged_shuffled_weights_multiply(device):
    a, weight, a_scale, weight_scale = operands(5, 130, 200, device)
    shuffled, scale = gemmrt.prepare_weights(weight, weight_scale, shuffle=True)
    d = gemmrt.scaled_matmul(a, shuffled, a_scale, scale)
    assert_rounds_to(d, product(a, weight, a_scale, weight_scale))
