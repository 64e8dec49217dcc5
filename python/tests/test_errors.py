import numpy as np
import pytest
import torch
from reference import operands

import gemmrt

A = torch.zeros(4, 8, dtype=torch.bfloat16)
B = torch.zeros(8, 8, dtype=torch.bfloat16)
ROWS = torch.tensor([1, 3], dtype=torch.int32)
FP8_A, FP8_WEIGHT, A_SCALE, WEIGHT_SCALE = operands(5, 256, 384)

INVALID_CALLS = {
    "their K differs": lambda: gemmrt.matmul(A.t(), B),
    "a has shape .8.; it needs 2 axes": lambda: gemmrt.matmul(A[0], B),
    "a is float64": lambda: gemmrt.matmul(A.double(), B.double()),
    "the result is double": lambda: gemmrt.matmul(A, B, out_dtype="double"),
    r"out has shape \[8, 8\]; it needs \[4, 8\]": lambda: gemmrt.matmul(A, B, out=B.clone()),
    "out is bfloat16; it needs to be float32": lambda: gemmrt.matmul(
        A, B, out=A.clone(), out_dtype="f32"
    ),
    "bias has shape": lambda: gemmrt.matmul(A, B, bias=A[:, 0]),
    r"bias has shape \[4, 8\]; it needs \[8\]": lambda: gemmrt.linear(A, B, bias=A),
    "group_starts needs group_rows": lambda: gemmrt.quantize(A, group_starts=[0]),
    "c has shape": lambda: gemmrt.matmul(A, B, c=B),
    "the batch is 2": lambda: gemmrt.matmul(A.expand(2, 4, 8), B.expand(3, 8, 8)),
    "a_scale has shape .3, 5.": lambda: gemmrt.scaled_matmul(
        FP8_A, FP8_WEIGHT, A_SCALE.t(), WEIGHT_SCALE
    ),
    r"need \[4, 6\]": lambda: gemmrt.scaled_matmul(
        FP8_A, FP8_WEIGHT, A_SCALE, WEIGHT_SCALE, weight_block=(64, 64)
    ),
    "group_rows is float32": lambda: gemmrt.grouped_matmul(
        A, B.expand(2, 8, 8), group_rows=[1.5, 2]
    ),
    "group_rows has 2 groups": lambda: gemmrt.grouped_matmul(A, B.expand(3, 8, 8), group_rows=ROWS),
    r"group_of_row has shape \[2\]; it needs \[4\]": lambda: gemmrt.grouped_matmul(
        A, B.expand(2, 8, 8), group_of_row=ROWS
    ),
    "a block is": lambda: gemmrt.quantize(A, block=(1, -128)),
    "a block is .* not 128": lambda: gemmrt.quantize(A, block=128),
    r"a block is .* not \(1, 0.5\)": lambda: gemmrt.quantize(A, block=(1, 0.5)),
    r"x has shape \[1, 1, 4, 8\]; it needs 2 axes": lambda: gemmrt.quantize(A[None, None]),
    "on the host, not on cuda": lambda: gemmrt.matmul(A, B, device=torch.device("cuda")),
    "only plain strided tensors": lambda: gemmrt.matmul(A, B.to_sparse()),
    "b is a negated view": lambda: gemmrt.matmul(A, torch._neg_view(B)),
    "out is a negated view": lambda: gemmrt.matmul(A, B, out=torch._neg_view(A.clone())),
    "a tensor is a negated view": lambda: gemmrt.matmul(
        A.half().numpy(), torch._neg_view(B.half())
    ),
    "x is a negated view": lambda: gemmrt.quantize(
        torch.ones(4, 8, dtype=torch.cfloat).conj().imag
    ),
    "a_scale is int32": lambda: gemmrt.scaled_matmul(
        FP8_A, FP8_WEIGHT, A_SCALE.int(), WEIGHT_SCALE
    ),
    "two equal halves": lambda: gemmrt.quantize(A[:, :7], silu_mul=True),
    # The rest are the library's own messages.
    "overlap": lambda: gemmrt.matmul(A, B, out=A),
    "f16": lambda: gemmrt.matmul(A, B.half()),
    "max": lambda: gemmrt.quantize(A, max_value=1000),
    "bf16": lambda: gemmrt.prepare_weights(B, torch.ones(())),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_calls_name_their_cause(message):
    with pytest.raises(gemmrt.InvalidError, match=message):
        INVALID_CALLS[message]()


def test_arguments_in_pytorchs_own_terms(device):
    x = torch.randn(4, 256, device=device)
    values, scale = gemmrt.quantize(x, block=None, device=x.device, options=None)
    assert scale.shape == (4, 2)
    assert gemmrt.quantize(x, block=np.array([1, 64]))[1].shape == (4, 4)
    assert gemmrt.quantize(x, scale=np.float32(2))[1].item() == 2
    assert gemmrt.torch.FP8Linear(8, 8, block=None).block == (128, 128)
    assert gemmrt.prepare_weights(values, scale, device=x.device, shuffle=False)[0] is values


def test_unknown_device_and_kernel():
    with pytest.raises(gemmrt.UnavailableError, match="nonesuch"):
        gemmrt.matmul(A, B, device="nonesuch:0")
    with pytest.raises(gemmrt.Error, match="nonesuch"):
        gemmrt.matmul(A, B, options=gemmrt.PlanOptions(kernel="nonesuch"))


@pytest.mark.parametrize("operand", [[[1.0]], None])
def test_not_a_tensor(operand):
    with pytest.raises(TypeError, match="tensor"):
        gemmrt.matmul(A, operand)


WRONG_TYPES = {
    "weight_scale needs to be a tensor .* not float": lambda: gemmrt.linear(A, B, 0.5),
    "x needs to be a tensor .* not list": lambda: gemmrt.quantize([[1.0]]),
    "alpha needs to be a number, not None": lambda: gemmrt.matmul(A, B, alpha=None),
    "max_value needs to be a number": lambda: gemmrt.quantize(A, max_value="224"),
    "x_block_k needs to be an integer": lambda: gemmrt.linear(A, B, x_block_k=(1, 128)),
    "options needs to be a gemmrt.PlanOptions": lambda: gemmrt.linear(A, B, options={"kernel": 1}),
    "compute_units needs to be an integer": lambda: gemmrt.linear(
        A, B, options=gemmrt.PlanOptions(compute_units=None)
    ),
    r"dtype cannot be \[": lambda: gemmrt.linear(A, B, out_dtype=["f32"]),
}


@pytest.mark.parametrize("message", WRONG_TYPES)
def test_an_argument_of_a_wrong_type_is_named(message):
    with pytest.raises(TypeError, match=message):
        WRONG_TYPES[message]()


def test_tensors_out_of_the_devices_reach(cuda):
    with pytest.raises(gemmrt.InvalidError, match="but b on the host"):
        gemmrt.matmul(A.to(cuda), B)
    with pytest.raises(gemmrt.InvalidError, match="cpu:0 cannot reach"):
        gemmrt.matmul(A.to(cuda), B.to(cuda), device="cpu:0")
