"""The public operations. docs/python.md has the rules that they share."""

from collections.abc import Sequence
from typing import Any

from . import _tracing
from ._frameworks import Tensor
from ._gemm import GemmSettings, run_gemm
from ._quantize import QuantizeSettings, run_quantize
from ._runtime import DEFAULT_OPTIONS, PlanOptions
from ._weights import Shuffled


def _gemm(
    tensors: Sequence[Tensor | None],
    out: Tensor | None,
    alpha: float,
    beta: float,
    settings: GemmSettings,
) -> Tensor:
    tracer = _tracing.tracer
    if tracer is not None and tracer.records(tensors[0]):
        return tracer.gemm(tensors, out, alpha, beta, settings)
    return run_gemm(tensors, out, alpha, beta, settings)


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
    return _gemm((a, b, c, bias, None, None, None, None), out, alpha, beta, settings)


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
    return _gemm((a, b, c, bias, a_scale, weight_scale, None, None), out, alpha, beta, settings)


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
    tensors = (a, b, None, bias, a_scale, weight_scale, starts, group_rows)
    return _gemm(tensors, out, alpha, 0.0, settings)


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
    tensors = (x, _group_starts(x, group_starts, group_rows), group_rows)
    tracer = _tracing.tracer
    if tracer is not None and tracer.records(x):
        return tracer.quantize(tensors, out, settings)
    return run_quantize(tensors, out, settings)
