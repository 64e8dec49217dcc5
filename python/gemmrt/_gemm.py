"""The GEMM operation, behind matmul, scaled_matmul and grouped_matmul."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._errors import InvalidError
from ._layouts import (
    FP8_DTYPES,
    Block,
    Layout,
    check_matrix_rank,
    count_groups,
    describe_matrix,
    describe_scale,
    describe_shuffled,
    dtype_name,
)
from ._operation import Operation, Result
from ._runtime import PlanOptions


class GemmOperands(NamedTuple):
    a: Any
    b: Any
    c: Any = None
    out: Any = None
    bias: Any = None
    a_scale: Any = None
    b_scale: Any = None
    group_starts: Any = None
    group_rows: Any = None


class GemmSettings(NamedTuple):
    b_is_kn: bool
    shuffled_shape: Block | None
    a_block: Block | None
    b_block: Block | None
    expected_rows: int
    dtype: Any
    device: str | None
    options: PlanOptions


def _b_extents(b_shape: Sequence[int], settings: GemmSettings) -> tuple[int, int]:
    """N and K."""
    if settings.b_is_kn:
        return b_shape[-1], b_shape[-2]
    n, k = settings.shuffled_shape or b_shape[-2:]
    return n, k


def _describe_b(b: Layout, batch: int, settings: GemmSettings) -> _abi.Matrix:
    n, k = _b_extents(b.shape, settings)
    if settings.shuffled_shape:
        return describe_shuffled(b, n, k, batch)
    if not settings.b_is_kn:
        return describe_matrix(b, n, k, batch)
    matrix = describe_matrix(b, k, n, batch)
    matrix.stride_row, matrix.stride_col = matrix.stride_col, matrix.stride_row
    return matrix


def _describe_bias(bias: Layout | None, n: int, batch: int) -> _abi.Matrix:
    if bias is None:
        return _abi.Matrix()
    if len(bias.shape) not in (1, 2) or bias.shape[-1] != n:
        raise InvalidError(f"{bias}; it needs [{n}], or [batch, {n}]")
    shape = (*bias.shape[:-1], 1, n)
    strides = (*bias.strides[:-1], 0, bias.strides[-1])
    return describe_matrix(bias._replace(shape=shape, strides=strides), 1, n, batch)


class _Gemm(Operation):
    name = "gemm"
    Operands, Settings = GemmOperands, GemmSettings
    scalars = ("alpha", "beta")
    required, outputs, matrices = ("a", "b"), ("out",), ("a", "b", "c", "out")

    def labels(self, settings: GemmSettings) -> dict[str, str]:
        return {"b": "b" if settings.b_is_kn else "weight", "b_scale": "weight_scale"}

    def results(self, operands: GemmOperands, settings: GemmSettings) -> list[Result]:
        a, b, b_name = operands.a.shape, operands.b.shape, self.labels(settings)["b"]
        check_matrix_rank("a", a)
        check_matrix_rank(b_name, b)
        n, k = _b_extents(b, settings)
        if a[-1] != k:
            raise InvalidError(
                f"a is [M, K] = {list(a)} and {b_name} is "
                f"{'[K, N]' if settings.b_is_kn else '[N, K]'} = {list(b)}, so their K differs"
            )
        dtype = dtype_name(operands.a.dtype if settings.dtype is None else settings.dtype)
        if settings.dtype is None and dtype in FP8_DTYPES:
            dtype = "bfloat16"
        if operands.group_rows is not None or len(b) == 2 or (len(a) == 3 and a[0] != 1):
            return [((*a[:-1], n), dtype)]
        return [((b[0], a[-2], n), dtype)]

    def describe(self, operands: GemmOperands, settings: GemmSettings) -> _abi.Sized:
        a, b, out = operands.a, operands.b, operands.out
        (m, n), k = out.shape[-2:], a.shape[-1]
        batch = out.shape[0] if len(out.shape) == 3 else 1
        if operands.group_rows:
            batch = count_groups(operands.group_starts, operands.group_rows)
            if b.shape[:-2] != (batch,) or a.shape[:-2] not in ((), (batch,)):
                raise InvalidError(f"group_rows has {batch} groups, but {a} and {b}")
        return _abi.GemmDesc(
            flags=_abi.GROUPED if operands.group_rows else 0,
            m=m if batch else 0,  # to the library a batch of 0 is one product
            n=n,
            k=k,
            batch=batch,
            a=describe_matrix(a, m, k, batch),
            b=_describe_b(b, batch, settings),
            c=describe_matrix(operands.c, m, n, batch),
            d=describe_matrix(out, m, n, batch),
            bias=_describe_bias(operands.bias, n, batch),
            a_scale=describe_scale(operands.a_scale, m, k, batch, settings.a_block),
            b_scale=describe_scale(operands.b_scale, n, k, batch, settings.b_block),
            expected_group_rows=min(settings.expected_rows, m),
        )


GEMM = _Gemm()
