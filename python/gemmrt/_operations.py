"""The public operations. docs/python.md has the rules that they share."""

from collections.abc import Sequence
from typing import Any

from ._frameworks import Tensor
from ._gemm import GEMM, GemmOperands, GemmSettings
from ._quantize import QUANTIZE, QuantizeOperands, QuantizeSettings
from ._runtime import DEFAULT_OPTIONS, PlanOptions
from ._weights import Shuffled


def _unpack(weight: Tensor | Shuffled) -> tuple[Tensor, tuple[int, int] | None]:
    if isinstance(weight, Shuffled):
        return weight.data, (weight.rows, weight.cols)
    return weight, None


def _block(block: Sequence[int] | None) -> tuple[int, ...] | None:
    return None if block is None else tuple(block)


def _group_starts(matrix: Tensor, starts: Tensor | None, rows: Tensor | None) -> Tensor | None:
    """Groups that share one matrix follow one another, unless the caller says where they start."""
    if starts is not None or rows is None or matrix.ndim == 3:
        return starts
    return rows.cumsum(0, dtype=rows.dtype) - rows


def matmul(
    a: Tensor,
    b: Tensor,
    *,
    bias: Tensor | None = None,
    c: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    out: Tensor | None = None,
    out_dtype: Any = None,
    device: str | None = None,
    options: PlanOptions = DEFAULT_OPTIONS,
) -> Tensor:
    """Computes alpha * a @ b + beta * c + bias, for a [M, K] and b [K, N], or batches of them.

    For a linear layer's weight [N, K], pass its transpose, which costs nothing.
    """
    settings = GemmSettings(True, None, None, None, 0, out_dtype, device, options)
    tensors = GemmOperands(a, b, c=c, out=out, bias=bias)
    return GEMM.call(tensors, settings, (alpha, 0.0 if c is None else beta))[0]


def scaled_matmul(
    a: Tensor,
    weight: Tensor | Shuffled,
    a_scale: Tensor | None,
    weight_scale: Tensor | None,
    *,
    a_block: Sequence[int] | None = None,
    weight_block: Sequence[int] | None = None,
    bias: Tensor | None = None,
    c: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    out: Tensor | None = None,
    out_dtype: Any = None,
    device: str | None = None,
    options: PlanOptions = DEFAULT_OPTIONS,
) -> Tensor:
    """Computes alpha * (a * a_scale) @ (weight * weight_scale).T + beta * c + bias.

    `a` is [M, K] and `weight` is [N, K], or batches of them. A scale is [row blocks, K blocks].
    Each side of a block is the power of two that gives that count, or the whole axis for a count
    of one, unless `a_block` or `weight_block` states it. The result of fp8 defaults to bfloat16.
    """
    b, shuffled = _unpack(weight)
    settings = GemmSettings(
        False, shuffled, _block(a_block), _block(weight_block), 0, out_dtype, device, options
    )
    tensors = GemmOperands(a, b, c=c, out=out, bias=bias, a_scale=a_scale, b_scale=weight_scale)
    return GEMM.call(tensors, settings, (alpha, 0.0 if c is None else beta))[0]


def grouped_matmul(
    a: Tensor,
    weight: Tensor | Shuffled,
    a_scale: Tensor | None = None,
    weight_scale: Tensor | None = None,
    *,
    group_rows: Tensor,
    group_starts: Tensor | None = None,
    expected_rows: int = 0,
    a_block: Sequence[int] | None = None,
    weight_block: Sequence[int] | None = None,
    bias: Tensor | None = None,
    alpha: float = 1.0,
    out: Tensor | None = None,
    out_dtype: Any = None,
    device: str | None = None,
    options: PlanOptions = DEFAULT_OPTIONS,
) -> Tensor:
    """Multiplies each group's rows of `a` by its own weight [G, N, K], as scaled_matmul does.

    `group_rows` and `group_starts` are int32 [G], on the device. In the contiguous layout `a` is
    [M, K], and without `group_starts` the groups follow one another. In the masked layout `a` is
    [G, M, K]. Rows of the result outside every group are not written. `expected_rows`, a typical
    group's count, guides the choice of kernel.
    """
    if group_rows is None:
        raise TypeError("group_rows needs to be a tensor, not None")
    b, shuffled = _unpack(weight)
    blocks = (_block(a_block), _block(weight_block))
    settings = GemmSettings(False, shuffled, *blocks, expected_rows, out_dtype, device, options)
    starts = _group_starts(a, group_starts, group_rows)
    tensors = GemmOperands(
        a,
        b,
        out=out,
        bias=bias,
        a_scale=a_scale,
        b_scale=weight_scale,
        group_starts=starts,
        group_rows=group_rows,
    )
    return GEMM.call(tensors, settings, (alpha, 0.0))[0]


def quantize(
    x: Tensor,
    *,
    block: Sequence[int] = (1, 128),
    dtype: Any = None,
    max_value: float | None = None,
    silu_mul: bool = False,
    group_rows: Tensor | None = None,
    group_starts: Tensor | None = None,
    out: tuple[Tensor, Tensor] | None = None,
    device: str | None = None,
    options: PlanOptions = DEFAULT_OPTIONS,
) -> tuple[Tensor, Tensor]:
    """Gives fp8 values and float32 scales [row blocks, K blocks] for a matrix or a batch.

    A side of `block` that is 0 is the whole axis. `dtype` defaults to the device's native fp8,
    and `max_value` to the largest that it holds. With `silu_mul`, what is quantised is SiLU of the
    left half of `x` times its right half. Groups are as for grouped_matmul.
    """
    settings = QuantizeSettings(tuple(block), max_value or 0.0, silu_mul, dtype, device, options)
    values, scale = (None, None) if out is None else out
    starts = _group_starts(x, group_starts, group_rows)
    tensors = QuantizeOperands(x, values, scale, group_starts=starts, group_rows=group_rows)
    values, scale = QUANTIZE.call(tensors, settings)
    return values, scale
