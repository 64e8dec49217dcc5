"""The GEMM operation, behind matmul, scaled_matmul and grouped_matmul."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._errors import InvalidError
from ._frameworks import Tensor, constant
from ._groups import count_groups, group_detour
from ._layouts import (
    Block,
    Layout,
    as_block,
    check_matrix_rank,
    describe_bias,
    describe_matrix,
    describe_shuffled,
    product_dtype,
)
from ._operation import Detour, Operation, Result
from ._runtime import DEFAULT_OPTIONS, PlanOptions
from ._scales import describe_scale
from ._weights import Shuffled, unpack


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
    group_of_row: bool = False
    """group_rows is each row's group, and not each group's count of rows."""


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


class _Gemm(Operation):
    name = "gemm"
    Operands, Settings = GemmOperands, GemmSettings
    scalars = ("alpha", "beta")
    required, outputs, matrices = ("a", "b"), ("out",), ("a", "b", "c", "out")

    def labels(self, settings: GemmSettings) -> dict[str, str]:
        labels = {"b": "b" if settings.b_is_kn else "weight", "b_scale": "weight_scale"}
        return labels | ({"group_rows": "group_of_row"} if settings.group_of_row else {})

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
        dtype = product_dtype(operands.a.dtype, settings.dtype)
        if operands.group_rows is not None or len(b) == 2 or (len(a) == 3 and a[0] != 1):
            return [((*a[:-1], n), dtype)]
        return [((b[0], a[-2], n), dtype)]

    def detour(self, operands: GemmOperands, settings: GemmSettings) -> Detour | None:
        return group_detour(self, operands, settings.group_of_row)

    def describe(
        self, operands: GemmOperands, settings: GemmSettings, doubts: list[str]
    ) -> _abi.Sized:
        a, b, out = operands.a, operands.b, operands.out
        (m, n), k = out.shape[-2:], a.shape[-1]
        batch = out.shape[0] if len(out.shape) == 3 else 1
        if settings.group_of_row:
            if len(a.shape) != 2 or len(b.shape) != 3:
                raise InvalidError(f"{a} and {b}; they need [M, K] and [G, N, K]")
            batch = b.shape[0]
        elif operands.group_rows:
            batch = count_groups(operands.group_starts, operands.group_rows)
            if b.shape[:-2] != (batch,) or a.shape[:-2] not in ((), (batch,)):
                raise InvalidError(f"group_rows has {batch} groups, but {a} and {b}")
        return _abi.GemmDesc(
            flags=(_abi.GROUPED if operands.group_rows else 0)
            | (_abi.GROUP_OF_ROW if settings.group_of_row else 0),
            m=m if batch else 0,  # to the library a batch of 0 is one product
            n=n,
            k=k,
            batch=batch,
            a=describe_matrix(a, m, k, batch),
            b=_describe_b(b, batch, settings),
            c=describe_matrix(operands.c, m, n, batch),
            d=describe_matrix(out, m, n, batch),
            bias=describe_bias(operands.bias, n, batch),
            a_scale=describe_scale(operands.a_scale, a.shape, batch, settings.a_block, doubts),
            b_scale=describe_scale(
                operands.b_scale, (*b.shape[:-2], n, k), batch, settings.b_block, doubts
            ),
            expected_group_rows=min(settings.expected_rows, m),
        )


GEMM = _Gemm()


def _unpack(weight: Tensor | Shuffled) -> tuple[Tensor, Block | None]:
    data, form = unpack(weight)
    if form and form[0]:
        raise InvalidError("weight has 4 bits, which gemmrt.linear and gemmrt.moe take")
    return data, form and form[2:]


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
    device: Any = None,
    options: PlanOptions = DEFAULT_OPTIONS,
) -> Tensor:
    """Computes alpha * a @ b + beta * c + bias, for a [M, K] and b [K, N], or batches of them.

    For a linear layer's weight [N, K], pass its transpose, which costs nothing.
    """
    settings = (True, None, None, None, 0, out_dtype, device, options)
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
    device: Any = None,
    options: PlanOptions = DEFAULT_OPTIONS,
) -> Tensor:
    """Computes alpha * (a * a_scale) @ (weight * weight_scale).T + beta * c + bias.

    `a` is [M, K] and `weight` is [N, K], or batches of them. A scale is [row blocks, K blocks],
    whose blocks follow from its shape as docs/python.md says, unless `a_block` or `weight_block`
    states them. The result of fp8 defaults to bfloat16.
    """
    b, shuffled = _unpack(weight) if isinstance(weight, tuple) else (weight, None)
    if a_block is not None or weight_block is not None:
        a_block, weight_block = as_block(a_block), as_block(weight_block)
    settings = (False, shuffled, a_block, weight_block, 0, out_dtype, device, options)
    tensors = (a, b, c, out, bias, a_scale, weight_scale, None, None)
    return GEMM.call(tensors, settings, (alpha, 0.0 if c is None else beta))[0]


def grouped_matmul(
    a: Tensor,
    weight: Tensor | Shuffled,
    a_scale: Tensor | None = None,
    weight_scale: Tensor | None = None,
    *,
    group_rows: Tensor | None = None,
    group_starts: Tensor | None = None,
    group_of_row: Tensor | None = None,
    expected_rows: int = 0,
    a_block: Sequence[int] | None = None,
    weight_block: Sequence[int] | None = None,
    bias: Tensor | None = None,
    alpha: float = 1.0,
    out: Tensor | None = None,
    out_dtype: Any = None,
    device: Any = None,
    options: PlanOptions = DEFAULT_OPTIONS,
) -> Tensor:
    """Multiplies each group's rows of `a` by its own weight [G, N, K], as scaled_matmul does.

    `group_rows` and `group_starts` are int32 [G], on the device. In the contiguous layout `a` is
    [M, K], and without `group_starts` the groups follow one another. In the masked layout `a` is
    [G, M, K]. In place of those two, `group_of_row` is int32 [M]: each row's group, or -1. Rows of
    the result outside every group are not written. `expected_rows`, a typical group's count, guides
    the choice of kernel.
    """
    by_row = group_of_row is not None
    if by_row == (group_rows is not None) or (by_row and group_starts is not None):
        raise TypeError("pass a tensor as group_rows, with any group_starts, or as group_of_row")
    b, shuffled = _unpack(weight)
    blocks = (as_block(a_block), as_block(weight_block))
    settings = (False, shuffled, *blocks, expected_rows, out_dtype, device, options, by_row)
    tensors = GemmOperands(
        a,
        b,
        out=out,
        bias=bias,
        a_scale=a_scale,
        b_scale=weight_scale,
        group_starts=constant(a, group_starts),
        group_rows=constant(a, group_of_row if by_row else group_rows),
    )
    return GEMM.call(tensors, settings, (alpha, 0.0))[0]
