"""Plans and runs a quantisation."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._abi import QUANTIZE_ARGS, check, library
from ._errors import InvalidError
from ._frameworks import Framework, Metadata, Tensor, framework_of
from ._layouts import (
    Block,
    Shape,
    alignment_of,
    block_counts,
    check_matrix_rank,
    check_output,
    common_place,
    count_groups,
    dense_layout,
    describe_matrix,
    describe_scale,
    dtype_name,
)
from ._runtime import CACHED_PROBLEMS, Plan, PlanOptions, select_device


class QuantizeSettings(NamedTuple):
    block: Block
    max_value: float
    silu_mul: bool
    dtype: Any
    device: str | None
    options: PlanOptions


def result_shapes(x_shape: Sequence[int], settings: QuantizeSettings) -> tuple[Shape, Shape]:
    """Those of the values and of the scales."""
    check_matrix_rank("x", x_shape)
    *batch, rows, cols = x_shape
    if settings.silu_mul:
        if cols % 2 != 0:
            raise InvalidError(f"x has {cols} columns; silu_mul needs two equal halves")
        cols //= 2
    return (*batch, rows, cols), (*batch, *block_counts(rows, cols, settings.block))


@functools.lru_cache(maxsize=CACHED_PROBLEMS)
def _prepare(
    framework: Framework,
    metadata: tuple[Metadata, ...],
    address_bits: int,
    settings: QuantizeSettings,
) -> tuple[Plan, tuple[tuple[Shape, Any], ...]]:
    """Gives the plan, and the shape and dtype of each result that has to be allocated."""
    layouts = framework.layouts(("x", "group_starts", "group_rows", "out[0]", "out[1]"), metadata)
    x, group_starts, group_rows, values, scale = layouts
    if x is None:
        raise TypeError("x needs to be a tensor, not None")
    place = common_place(layouts)
    device = select_device(place, settings.device)
    shape, scale_shape = result_shapes(x.shape, settings)
    rows, cols = shape[-2:]
    batch = shape[0] if len(shape) == 3 else 1
    if group_rows:
        batch = count_groups(group_starts, group_rows)
        if x.shape[:-2] not in ((), (batch,)):
            raise InvalidError(f"group_rows has {batch} groups, but {x}")
    elif group_starts:
        raise InvalidError("group_starts needs group_rows")
    allocated = []
    if values and scale:
        check_output(values, shape, settings.dtype)
        check_output(scale, scale_shape, "float32")
    elif values or scale:
        raise TypeError("out needs to be a pair of tensors: the values and the scales")
    else:
        dtype = device.native_fp8 if settings.dtype is None else dtype_name(settings.dtype)
        values = dense_layout("the result", shape, dtype, place)
        scale = dense_layout("the scale", scale_shape, "float32", place)
        allocated = [values, scale]

    desc = _abi.QuantizeDesc(
        flags=(_abi.GROUPED if group_rows else 0)
        | (_abi.QUANTIZE_SILU_MUL if settings.silu_mul else 0),
        rows=rows if batch else 0,  # to the library a batch of 0 is one matrix
        cols=cols,
        batch=batch,
        in_=describe_matrix(x, rows, x.shape[-1], batch),
        out=describe_matrix(values, rows, cols, batch),
        scale=describe_scale(scale, rows, cols, batch, settings.block),
        max=settings.max_value,
    )
    alignment = alignment_of(address_bits)
    plan = Plan("quantize", device, desc, settings.options, alignment, framework.allocates)
    return plan, tuple((result.shape, framework.dtype(result.dtype)) for result in allocated)


def run_quantize(
    tensors: Sequence[Tensor | None], out: Sequence[Tensor] | None, settings: QuantizeSettings
) -> tuple[Tensor, Tensor]:
    """`tensors` is x, group_starts and group_rows."""
    like: Tensor = tensors[0]
    values, scale = (None, None) if out is None else out
    framework = framework_of(like.__class__)
    stream = framework.stream(like)
    metadata, addresses, _owner = framework.inspect((*tensors, values, scale), stream)
    x, group_starts, group_rows, values_address, scale_address = addresses
    plan, results = _prepare(framework, metadata, (x | values_address) & 15, settings)
    if results:
        values, values_address = framework.empty(like, *results[0], stream)
        scale, scale_address = framework.empty(like, *results[1], stream)
    _buffer, workspace = framework.workspace(like, plan.workspace_bytes, stream)
    args = QUANTIZE_ARGS.pack(
        QUANTIZE_ARGS.size, x, values_address, scale_address, group_starts, group_rows,
        workspace, plan.workspace_bytes, stream,
    )  # fmt: skip
    check(plan.execute(plan.handle, args))
    if framework.waits:
        check(library().gemmrt_stream_wait(plan.device, stream))
    return values, scale
