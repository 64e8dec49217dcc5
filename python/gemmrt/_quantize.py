"""The quantisation operation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._errors import InvalidError
from ._frameworks import Tensor, constant
from ._groups import count_groups, group_detour
from ._layouts import Block, as_block, block_counts, check_matrix_rank, describe_matrix, dtype_name
from ._operation import Detour, Operation, Result
from ._runtime import DEFAULT_OPTIONS, PlanOptions
from ._scales import describe_scale


class QuantizeOperands(NamedTuple):
    x: Any
    values: Any = None
    scale: Any = None
    group_starts: Any = None
    group_rows: Any = None


class QuantizeSettings(NamedTuple):
    block: Block | None
    max_value: float
    silu_mul: bool
    dtype: Any
    device: str | None
    options: PlanOptions
    pow2_scale: bool = False


class _StaticQuantize(Operation):
    """The scales are an input."""

    name, library_name = "quantize_static", "quantize"
    Operands, Settings = QuantizeOperands, QuantizeSettings
    required: tuple[str, ...] = ("x", "scale")
    outputs: tuple[str, ...] = ("values",)
    matrices = ("x", "values")
    flags = _abi.QUANTIZE_GIVEN_SCALE

    def labels(self, settings: QuantizeSettings) -> dict[str, str]:
        return {"values": "out"}

    def results(self, operands: QuantizeOperands, settings: QuantizeSettings) -> list[Result]:
        check_matrix_rank("x", operands.x.shape)
        *batch, rows, cols = operands.x.shape
        if settings.silu_mul:
            if cols % 2 != 0:
                raise InvalidError(f"x has {cols} columns; silu_mul needs two equal halves")
            cols //= 2
        return [
            ((*batch, rows, cols), None if settings.dtype is None else dtype_name(settings.dtype))
        ]

    def detour(self, operands: QuantizeOperands, settings: QuantizeSettings) -> Detour | None:
        return group_detour(self, operands)

    def describe(
        self, operands: QuantizeOperands, settings: QuantizeSettings, doubts: list[str]
    ) -> _abi.Sized:
        x, values = operands.x, operands.values
        rows, cols = values.shape[-2:]
        batch = x.shape[0] if len(x.shape) == 3 else 1
        if operands.group_rows:
            batch = count_groups(operands.group_starts, operands.group_rows)
            if x.shape[:-2] not in ((), (batch,)):
                raise InvalidError(f"group_rows has {batch} groups, but {x}")
        return _abi.QuantizeDesc(
            flags=self.flags
            | (_abi.GROUPED if operands.group_rows else 0)
            | (_abi.QUANTIZE_SILU_MUL if settings.silu_mul else 0)
            | (_abi.QUANTIZE_POW2_SCALE if settings.pow2_scale else 0),
            rows=rows if batch else 0,  # to the library a batch of 0 is one matrix
            cols=cols,
            batch=batch,
            in_=describe_matrix(x, rows, x.shape[-1], batch),
            out=describe_matrix(values, rows, cols, batch),
            scale=describe_scale(operands.scale, values.shape, batch, settings.block, doubts),
            max=settings.max_value,
        )


class _Quantize(_StaticQuantize):
    name = "quantize"
    required, outputs = ("x",), ("values", "scale")
    flags = 0

    def labels(self, settings: QuantizeSettings) -> dict[str, str]:
        return {"values": "out[0]", "scale": "out[1]"}

    def results(self, operands: QuantizeOperands, settings: QuantizeSettings) -> list[Result]:
        ((shape, dtype),) = super().results(operands, settings)
        counts = block_counts(shape[-2], shape[-1], settings.block or ())
        return [(shape, dtype), ((*shape[:-2], *counts), "float32")]


QUANTIZE, QUANTIZE_STATIC = _Quantize(), _StaticQuantize()


def quantize(
    x: Tensor,
    *,
    block: Sequence[int] | None = None,
    dtype: Any = None,
    max_value: float | None = None,
    pow2_scale: bool = False,
    scale: Tensor | float | None = None,
    silu_mul: bool = False,
    group_rows: Tensor | None = None,
    group_starts: Tensor | None = None,
    out: Any = None,
    device: Any = None,
    options: PlanOptions = DEFAULT_OPTIONS,
) -> tuple[Tensor, Tensor]:
    """Gives fp8 values and float32 scales [row blocks, K blocks] for a matrix or a batch.

    `block` defaults to (1, 128), and a side of 0 is the whole axis. `dtype` defaults to the
    device's native fp8, and `max_value` to the largest that it holds. `pow2_scale` rounds each
    scale up to a power of two. A given `scale` is used and returned as it is, and `out` is then the
    values alone. With `silu_mul`, what is quantised is SiLU of the left half of `x` times its right
    half. Groups are as for grouped_matmul.
    """
    sides = (1, 128) if block is None and scale is None else as_block(block)
    settings = (sides, max_value or 0.0, silu_mul, dtype, device, options, pow2_scale)
    if group_rows is not None or group_starts is not None:
        group_starts, group_rows = constant(x, group_starts), constant(x, group_rows)
    if scale is not None:
        scale = constant(x, scale)
        tensors = QuantizeOperands(x, out, scale, group_starts, group_rows)
        return QUANTIZE_STATIC.call(tensors, settings)[0], scale
    values = None
    if out is not None:
        if (
            not isinstance(out, (tuple, list))
            or len(out) != 2
            or (out[0] is None) != (out[1] is None)
        ):
            raise TypeError("out needs to be a pair of tensors: the values and the scales")
        values, scale = out
    values, scale = QUANTIZE.call(
        QuantizeOperands(x, values, scale, group_starts, group_rows), settings
    )
    return values, scale
