from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from reference import assert_rounds_to, integers, operands, product, scaled, shuffle

import gemmrt

BF16 = torch.bfloat16


@pytest.mark.parametrize("dtype", [torch.float16, BF16])
@pytest.mark.parametrize("transposed", ["", "a", "b", "ab"])
def test_matmul_follows_strides(device, dtype, transposed):
    a, b = (
        integers(40, 72, dtype=dtype, device=device),
        integers(72, 56, dtype=dtype, device=device),
    )
    a = a.t().contiguous().t() if "a" in transposed else a
    b = b.t().contiguous().t() if "b" in transposed else b
    d = gemmrt.matmul(a, b)
    assert (d.dtype, d.device) == (dtype, a.device)
    assert_rounds_to(d, a.double() @ b.double())


def test_same_layout_at_a_misaligned_address(device):
    rows, b = (
        integers(9, 72, dtype=BF16, device=device),
        integers(64, 32, dtype=BF16, device=device),
    )
    for offset in (0, 1, 4, 8):
        a = rows[:, offset : offset + 64]
        assert_rounds_to(gemmrt.matmul(a, b), a.double() @ b.double())


def test_large_products_of_unaligned_rows(cuda):
    a, b = (integers(2049, 2049, dtype=BF16, device=cuda) for _ in range(2))
    assert_rounds_to(gemmrt.matmul(a, b), a.double() @ b.double())
    assert_rounds_to(gemmrt.linear(a, b), a.double() @ b.double().T)


@pytest.mark.parametrize(
    ("a_batch", "b_batch"), [((3,), (3,)), ((3,), ()), ((), (3,)), ((1,), (3,)), ((3,), (1,))]
)
def test_batches_broadcast(device, a_batch, b_batch):
    a = integers(*a_batch, 5, 32, dtype=BF16, device=device)
    b = integers(*b_batch, 32, 16, dtype=BF16, device=device)
    assert_rounds_to(gemmrt.matmul(a, b), a.double() @ b.double())


def test_epilogue_into_a_padded_output(device):
    a, b = integers(7, 32, dtype=BF16, device=device), integers(32, 24, dtype=BF16, device=device)
    bias = integers(24, dtype=torch.float32, device=device)
    whole = integers(7, 32, dtype=torch.float32, device=device)
    expected = whole.double()
    expected[:, :24] = 2 * a.double() @ b.double() - expected[:, :24] + bias
    out = whole[:, :24]
    assert gemmrt.matmul(a, b, c=out, alpha=2, beta=-1, bias=bias, out=out) is out
    assert_rounds_to(whole, expected)


@pytest.mark.parametrize("shape", [(0, 8, 16), (8, 0, 16), (8, 16, 0), (0, 4, 8, 16)])
def test_empty_extents(device, shape):
    *batch, m, n, k = shape
    a, b = (
        integers(*batch, m, k, dtype=BF16, device=device),
        integers(k, n, dtype=BF16, device=device),
    )
    assert_rounds_to(gemmrt.matmul(a, b), torch.zeros(*batch, m, n))


@pytest.mark.parametrize("shape", [(1, 576, 384), (37, 200, 300), (128, 128, 128), (2, 16, 64)])
def test_block_scales(device, shape):
    arguments = operands(*shape, device)
    d = gemmrt.scaled_matmul(*arguments)
    assert d.dtype == BF16
    assert_rounds_to(d, product(*arguments))


@pytest.mark.parametrize(
    "blocks", [((0, 0), (0, 0)), ((1, 0), (1, 0)), ((1, 64), (64, 64)), ((1, 128), (1, 128))]
)
def test_blocks_follow_from_the_scales_shape(device, blocks):
    a, a_scale = scaled(20, 256, block=blocks[0], device=device)
    weight, weight_scale = scaled(192, 256, block=blocks[1], device=device)
    expected = product(a, weight, a_scale, weight_scale, *blocks)
    assert_rounds_to(gemmrt.scaled_matmul(a, weight, a_scale, weight_scale), expected)
    squeezed = (a_scale.squeeze(), weight_scale.squeeze())
    assert_rounds_to(gemmrt.scaled_matmul(a, weight, *squeezed), expected)


def test_stated_blocks_need_not_be_powers_of_two():
    a, a_scale = scaled(4, 384, block=(1, 192))
    weight, weight_scale = scaled(16, 384, block=(8, 192))
    arguments = (a, weight, a_scale, weight_scale)
    d = gemmrt.scaled_matmul(*arguments, a_block=[1, 192], weight_block=[8, 192])
    assert_rounds_to(d, product(*arguments, (1, 192), (8, 192)))


@pytest.mark.parametrize("out_dtype", ["f32", "float32", torch.float32])
def test_transposed_and_narrow_scales(device, out_dtype):
    a, weight, a_scale, weight_scale = operands(10, 256, 384, device)
    a_scale = a_scale.t().contiguous().t()
    d = gemmrt.scaled_matmul(a, weight, a_scale, weight_scale.to(BF16), out_dtype=out_dtype)
    assert d.dtype == torch.float32
    assert_rounds_to(d, product(a, weight, a_scale, weight_scale))


def test_shuffled_weights(device):
    a, weight, *scales = operands(10, 160, 256, device)
    d = gemmrt.scaled_matmul(a, gemmrt.Shuffled(shuffle(weight), 160, 256), *scales)
    assert_rounds_to(d, product(a, weight, *scales))


def test_batch_invariance(device):
    a, a_scale = gemmrt.quantize(torch.randn(300, 1024, device=device))
    weight, weight_scale = gemmrt.quantize(torch.randn(128, 1024, device=device), block=(128, 128))
    settings = {"options": gemmrt.PlanOptions(batch_invariant=True), "out_dtype": "f32"}
    together = gemmrt.scaled_matmul(a, weight, a_scale, weight_scale, **settings)
    alone = gemmrt.scaled_matmul(a[77:78], weight, a_scale[77:78], weight_scale, **settings)
    assert torch.equal(alone[0], together[77])


def test_options_keep_the_result(device):
    arguments = operands(33, 256, 512, device)
    options = gemmrt.PlanOptions(constant_weights=True, compute_units=2)
    assert_rounds_to(gemmrt.scaled_matmul(*arguments, options=options), product(*arguments))


def test_threads_share_plans(device):
    problems = [operands(m, 64, 128, device) for m in range(1, 9)] * 8
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda arguments: gemmrt.scaled_matmul(*arguments), problems))
    for arguments, d in zip(problems, results, strict=True):
        assert_rounds_to(d, product(*arguments))
