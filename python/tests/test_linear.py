import pytest
import torch
from reference import E2M1, assert_rounds_to, dequantize, four_bit, integers, product, scaled

import gemmrt

BF16 = torch.bfloat16
INVARIANT = gemmrt.PlanOptions(batch_invariant=True)


@pytest.mark.parametrize(
    ("weight_block", "keywords", "x_block"),
    [
        ((128, 128), {}, (1, 128)),
        ((32, 32), {"pow2_scale": True}, (1, 32)),
        ((1, 0), {"max_value": 224}, (1, 0)),
        ((0, 0), {}, (1, 0)),
        ((0, 0), {"x_block_k": 128}, (1, 128)),
    ],
)
@pytest.mark.parametrize("dtype", [BF16, torch.float32])
def test_has_the_bits_of_quantize_and_scaled_matmul(device, weight_block, keywords, x_block, dtype):
    x, bias = torch.randn(7, 384, dtype=dtype, device=device), torch.randn(200, device=device)
    weight, scale = scaled(200, 384, block=weight_block, device=device)
    controls = {name: value for name, value in keywords.items() if name != "x_block_k"}
    values, x_scale = gemmrt.quantize(x, block=x_block, **controls)
    shared = {"bias": bias, "options": INVARIANT}
    expected = gemmrt.scaled_matmul(values, weight, x_scale, scale, out_dtype=dtype, **shared)
    assert torch.equal(gemmrt.linear(x, weight, scale, **shared, **keywords), expected)


@pytest.mark.parametrize("given", [0.25, torch.tensor([0.25], dtype=BF16)])
@pytest.mark.parametrize("dtype", [BF16, torch.float32])
def test_a_static_scale(device, given, dtype):
    x = integers(5, 256, dtype=dtype, device=device)
    x[0, 0] = 1000
    weight, scale = scaled(48, 256, block=(0, 0), device=device)
    x_scale = given.to(device) if torch.is_tensor(given) else given
    y = gemmrt.linear(x, weight, scale, x_scale=x_scale, max_value=16)
    assert_rounds_to(y, product(x.clamp(max=4), weight, torch.ones(1, 1), scale, (0, 0), (0, 0)))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x[0, 0],
        lambda x: x[:, -1:],
        lambda x: x[:, :2],
        lambda x: x.transpose(0, 1),
        lambda x: x[:1].expand(2, -1, -1),
        lambda x: x[:0],
    ],
)
def test_leading_axes(device, view):
    x, weight = (
        view(integers(2, 3, 64, dtype=BF16, device=device)),
        integers(24, 64, dtype=BF16, device=device),
    )
    expected = x.double() @ weight.double().T
    assert_rounds_to(gemmrt.linear(x, weight), expected)
    out = torch.empty(*x.shape[:-1], 32, device=device)[..., :24]
    assert gemmrt.linear(x, weight, out=out, next_weights=weight) is out
    assert_rounds_to(out, expected)


@pytest.mark.parametrize("shuffle", [False, True])
def test_widened_fp8(device, shuffle):
    x = (integers(3, 200, dtype=BF16) * (1 + 2**-6)).to(device)  # more bits than fp8 has
    weight, scale = scaled(130, 200, block=(128, 128), device=device)
    prepared = gemmrt.prepare_weights(weight, scale, shuffle=shuffle)
    y = gemmrt.linear(x, *prepared, quantize=False, next_weights=prepared[0], out_dtype="f32")
    assert_rounds_to(y, x.cpu().double() @ dequantize(weight, scale, (128, 128)).T)


@pytest.mark.parametrize(
    ("format", "k", "group"),
    [
        ("mxfp4", 288, 32),
        ("int4", 288, 32),
        ("int4", 256, 128),
        ("int4", 576, 96),
        ("int4", 96, 96),
        ("int4", 352, 128),
    ],
)
def test_four_bit_weights(device, format, k, group):
    x = integers(5, k, dtype=torch.float16, device=device)
    packed, scale, values = four_bit(24, k, format=format, group=group, device=device)
    weight, scale = gemmrt.prepare_weights(packed, scale, format=format)
    assert weight.format == format
    for form in (scale, scale[:, None, :, None]):
        assert_rounds_to(gemmrt.linear(x, weight, form), x.cpu().double() @ values.T)


@pytest.mark.parametrize("container", [torch.uint8, torch.int8, torch.float4_e2m1fn_x2])
def test_preparing_loses_no_code_under_any_exponent(container):
    codes = torch.arange(32) % 16
    packed = (codes[::2] + 16 * codes[1::2]).to(torch.uint8).repeat(256, 1, 1).view(container)
    exponents = torch.arange(256, dtype=torch.uint8)[:, None]
    prepared = gemmrt.prepare_weights(packed, exponents.view(torch.float8_e8m0fnu), format="mxfp4")
    assert torch.equal(prepared[0].data.view(torch.uint8), packed.view(torch.uint8)[:, 0])
    y = gemmrt.linear(torch.eye(32, dtype=BF16), *prepared, out_dtype="f32")
    assert_rounds_to(y[:, :253], E2M1[codes, None] * 2.0 ** (exponents.T[:, :253].double() - 127))
    assert y[:, 255].isnan().all()


X = torch.zeros(2, 64, dtype=BF16)
MX, MX_SCALE, _ = four_bit(8, 64, format="mxfp4")
INT4, INT4_SCALE, _ = four_bit(8, 64, format="int4")
FP8_WEIGHT, _ = scaled(8, 64, block=(0, 0))


def prepare(packed, scale, format="mxfp4", **keywords):
    return gemmrt.prepare_weights(packed, scale, format=format, **keywords)


INVALID_CALLS = {
    r"weight has shape \[8, 32\]; .* it needs \[8, 64\]": lambda: gemmrt.linear(
        X, FP8_WEIGHT[:, :32]
    ),
    r"they need \[..., K\] and \[N, K\]": lambda: gemmrt.linear(X, FP8_WEIGHT[None]),
    "x is float64": lambda: gemmrt.linear(X.double(), FP8_WEIGHT),
    "x is float32": lambda: gemmrt.linear(X.float(), *prepare(MX, MX_SCALE)),
    "bias has shape": lambda: gemmrt.linear(X, FP8_WEIGHT, bias=X[0]),
    "a static scale is one value": lambda: gemmrt.linear(X, FP8_WEIGHT, x_scale=torch.ones(2)),
    "even spacing": lambda: gemmrt.linear(
        X.expand(2, 2, 64), FP8_WEIGHT, out=X.new_empty(2, 2, 8).transpose(0, 1)
    ),
    "weight is uint8; .*format='mxfp4'": lambda: gemmrt.linear(X, MX, MX_SCALE),
    "weight is int32; .*format='int4'": lambda: gemmrt.prepare_weights(INT4, INT4_SCALE),
    r"which mxfp4 packs into \[8, 16\]": lambda: gemmrt.linear(X[:, :32], *prepare(MX, MX_SCALE)),
    r"weight has no scale; .* need \[8, 2\]": lambda: gemmrt.linear(X, prepare(MX, MX_SCALE)[0]),
    r"scale has shape \[8, 4\]; .* need \[8, 2\]": lambda: prepare(MX, MX_SCALE.repeat(1, 2)),
    r"scale has shape \[2, 8\]; .* need \[8, 2\]": lambda: prepare(INT4, INT4_SCALE.t(), "int4"),
    r"scale has shape \[8, 4\]; .* multiple of 32": lambda: prepare(
        INT4, INT4_SCALE.repeat(1, 2), "int4"
    ),
    "scale is bfloat16; .* e8m0": lambda: prepare(MX, INT4_SCALE),
    r"is uint8; int4 needs int32 \[..., N, K/8\]": lambda: prepare(MX, INT4_SCALE, "int4"),
    "multiple of 32": lambda: prepare(MX[:, :8], MX_SCALE[:, :1]),
    "need to be contiguous": lambda: prepare(MX.t().contiguous().t(), MX_SCALE),
    "groups of 96 and of 128": lambda: prepare(
        *four_bit(8, 288, format="int4", group=96)[:2], "int4"
    ),
    "format is 'nvfp4'": lambda: prepare(MX, MX_SCALE, "nvfp4"),
    "already prepared": lambda: prepare(*prepare(MX, MX_SCALE), "int4"),
    "are for fp8 weights": lambda: prepare(MX, MX_SCALE, shuffle=True),
    "gemmrt.linear and gemmrt.moe take": lambda: gemmrt.scaled_matmul(
        X, prepare(MX, MX_SCALE)[0], None, MX_SCALE
    ),
    # The library's own message, for a layout that it does not expect.
    "packing": lambda: gemmrt.linear(X, gemmrt.Packed(MX, "mxfp4", packing=7), MX_SCALE),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_calls_name_their_cause(message):
    with pytest.raises(gemmrt.InvalidError, match=message):
        INVALID_CALLS[message]()
