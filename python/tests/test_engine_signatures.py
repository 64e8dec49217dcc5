"""The dense calls; test_grouped.py has DeepGEMM's grouped ones."""

import pytest
import torch
from reference import assert_rounds_to, integers, operands, product, scaled, shuffle

import gemmrt
from gemmrt import aiter, deep_gemm


def test_deep_gemm_with_its_padded_column_major_scales(device):
    a, weight, a_scale, weight_scale = operands(7, 576, 384, device)
    aligned = torch.empty(3, 8, device=device).t()[:7].copy_(a_scale)
    d = torch.empty(7, 576, dtype=torch.bfloat16, device=device)
    deep_gemm.fp8_gemm_nt((a, aligned), (weight, weight_scale), d)
    assert_rounds_to(d, product(a, weight, a_scale, weight_scale))


def test_deep_gemm_accumulates_under_another_recipe(device):
    a, b = (scaled(rows, 256, block=(1, 128), device=device) for rows in (16, 48))
    d = integers(16, 48, dtype=torch.float32, device=device)
    expected = product(a[0], b[0], a[1], b[1], weight_block=(1, 128)) + d.cpu()
    deep_gemm.fp8_gemm_nt(a, b, d, c=d, recipe=(1, 1, 128), disable_ue8m0_cast=True)
    assert_rounds_to(d, expected)


def test_aiter_plain(device):
    arguments = operands(16, 576, 256, device)
    d = aiter.gemm_a8w8_blockscale(*arguments)
    assert d.dtype == torch.bfloat16
    assert_rounds_to(d, product(*arguments))
    with pytest.raises(gemmrt.UnsupportedError, match="flatmm"):
        aiter.gemm_a8w8_blockscale(*arguments, isBpreshuffled=True)


def test_aiter_flat(device):
    a, weight, *scales = operands(16, 256, 384, device)
    transposed = [scale.t().contiguous() for scale in scales]
    d = aiter.flatmm_a8w8_blockscale_ASM(a, shuffle(weight), *transposed)
    assert d.dtype == torch.float16
    assert_rounds_to(d, product(a, weight, *scales))


def test_aiter_under_its_earlier_name(device):
    arguments = operands(3, 144, 256, device)
    assert_rounds_to(aiter.gemm_a8w8_blockscale_CK(*arguments, torch.float16), product(*arguments))


@pytest.mark.parametrize("m", [1, 3, 7])
@pytest.mark.parametrize("viewed", [True, False])
def test_aiter_preshuffled_takes_column_major_scales(device, m, viewed):
    a, weight, a_scale, weight_scale = operands(m, 256, 384, device)
    columns = a_scale.t().contiguous()
    x_scale = columns.view(a_scale.shape) if viewed else columns.t()
    d = aiter.gemm_a8w8_blockscale_bpreshuffle(a, shuffle(weight), x_scale, weight_scale)
    assert_rounds_to(d, product(a, weight, a_scale, weight_scale))
