"""Plans and runs a product. What follows from the tensors' metadata is worked out once."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._abi import GEMM_ARGS, check, library
from ._errors import InvalidError
from ._frameworks import Framework, Metadata, Tensor, framework_of
from ._layouts import (
    FP8_DTYPES,
    Block,
    Layout,
    Shape,
    alignment_of,
    check_matrix_rank,
    check_output,
    common_place,
    count_groups,
    dense_layout,
    describe_matrix,
    describe_scale,
    describe_shuffled,
    dtype_name,
)
from ._runtime import CACHED_PROBLEMS, Plan, PlanOptions, select_device


class GemmSettings(NamedTuple):
    b_is_kn: bool
    shuffled_shape: tuple[int, int] | None
    a_block: Block | None
    b_block: Block | None
    expected_rows: int
    out_dtype: Any
    device: str | None
    options: PlanOptions


def _b_name(settings: GemmSettings) -> str:
    return "b" if settings.b_is_kn else "weight"


def _b_extents(b_shape: Sequence[int], settings: GemmSettings) -> tuple[int, int]:
    """N and K."""
    if settings.b_is_kn:
        return b_shape[-1], b_shape[-2]
    return settings.shuffled_shape or (b_shape[-2], b_shape[-1])


def result_shape(
    a_shape: Sequence[int], b_shape: Sequence[int], grouped: bool, settings: GemmSettings
) -> Shape:
    check_matrix_rank("a", a_shape)
    check_matrix_rank(_b_name(settings), b_shape)
    n, k = _b_extents(b_shape, settings)
    if a_shape[-1] != k:
        raise InvalidError(
            f"a is [M, K] = {list(a_shape)} and {_b_name(settings)} is "
            f"{'[K, N]' if settings.b_is_kn else '[N, K]'} = {list(b_shape)}, so their K differs"
        )
    if grouped or len(b_shape) == 2 or (len(a_shape) == 3 and a_shape[0] != 1):
        return (*a_shape[:-1], n)
    return (b_shape[0], a_shape[-2], n)


def result_dtype(a_dtype: Any, settings: GemmSettings) -> str:
    if settings.out_dtype is not None:
        return dtype_name(settings.out_dtype)
    return "bfloat16" if dtype_name(a_dtype) in FP8_DTYPES else dtype_name(a_dtype)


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


@functools.lru_cache(maxsize=CACHED_PROBLEMS)
def _prepare(
    framework: Framework, metadata: tuple[Metadata, ...], address_bits: int, settings: GemmSettings
) -> tuple[Plan, Shape, Any]:
    """Gives the plan, and the shape and dtype of a result that has to be allocated."""
    b_name = _b_name(settings)
    names = (
        "a",
        b_name,
        "c",
        "bias",
        "a_scale",
        "weight_scale",
        "group_starts",
        "group_rows",
        "out",
    )
    layouts = framework.layouts(names, metadata)
    a, b, c, bias, a_scale, b_scale, group_starts, group_rows, out = layouts
    if a is None or b is None:
        raise TypeError(f"a and {b_name} need to be tensors, not None")
    place = common_place(layouts)
    shape = result_shape(a.shape, b.shape, group_rows is not None, settings)
    m, n, k = *shape[-2:], a.shape[-1]
    batch = shape[0] if len(shape) == 3 else 1
    if group_rows:
        batch = count_groups(group_starts, group_rows)
        if b.shape[:-2] != (batch,) or a.shape[:-2] not in ((), (batch,)):
            raise InvalidError(f"group_rows has {batch} groups, but {a} and {b}")
    if out:
        check_output(out, shape, settings.out_dtype)
    d = out or dense_layout("the result", shape, result_dtype(a.dtype, settings), place)

    desc = _abi.GemmDesc(
        flags=_abi.GROUPED if group_rows else 0,
        m=m if batch else 0,  # to the library a batch of 0 is one product
        n=n,
        k=k,
        batch=batch,
        a=describe_matrix(a, m, k, batch),
        b=_describe_b(b, batch, settings),
        c=describe_matrix(c, m, n, batch),
        d=describe_matrix(d, m, n, batch),
        bias=_describe_bias(bias, n, batch),
        a_scale=describe_scale(a_scale, m, k, batch, settings.a_block),
        b_scale=describe_scale(b_scale, n, k, batch, settings.b_block),
        expected_group_rows=min(settings.expected_rows, m),
    )
    device = select_device(place, settings.device)
    alignment = alignment_of(address_bits)
    plan = Plan("gemm", device, desc, settings.options, alignment, framework.allocates)
    return plan, shape, None if out else framework.dtype(d.dtype)


def run_gemm(
    tensors: Sequence[Tensor | None],
    out: Tensor | None,
    alpha: float,
    beta: float,
    settings: GemmSettings,
) -> Tensor:
    """`tensors` is a, b, c, bias, a_scale, b_scale, group_starts and group_rows."""
    like: Tensor = tensors[0]
    framework = framework_of(like.__class__)
    stream = framework.stream(like)
    metadata, addresses, _owner = framework.inspect((*tensors, out), stream)
    a, b, c, bias, a_scale, b_scale, group_starts, group_rows, d = addresses
    plan, shape, dtype = _prepare(framework, metadata, (a | b | c | d) & 15, settings)
    if out is None:
        out, d = framework.empty(like, shape, dtype, stream)
    _buffer, workspace = framework.workspace(like, plan.workspace_bytes, stream)
    args = GEMM_ARGS.pack(
        GEMM_ARGS.size, alpha, 0.0 if tensors[2] is None else beta,
        a, b, c, d, bias, a_scale, b_scale, group_starts, group_rows,
        workspace, plan.workspace_bytes, stream,
    )  # fmt: skip
    check(plan.execute(plan.handle, args))
    if framework.waits:
        check(library().gemmrt_stream_wait(plan.device, stream))
    return out
