"""The quantisation operation."""

from typing import Any, NamedTuple

from . import _abi
from ._errors import InvalidError
from ._layouts import (
    Block,
    block_counts,
    check_matrix_rank,
    count_groups,
    describe_matrix,
    describe_scale,
    dtype_name,
)
from ._operation import Operation, Result
from ._runtime import PlanOptions


class QuantizeOperands(NamedTuple):
    x: Any
    values: Any = None
    scale: Any = None
    group_starts: Any = None
    group_rows: Any = None


class QuantizeSettings(NamedTuple):
    block: Block
    max_value: float
    silu_mul: bool
    dtype: Any
    device: str | None
    options: PlanOptions


class _Quantize(Operation):
    name = "quantize"
    Operands, Settings = QuantizeOperands, QuantizeSettings
    required, outputs, matrices = ("x",), ("values", "scale"), ("x", "values")

    def labels(self, settings: QuantizeSettings) -> dict[str, str]:
        return {"values": "out[0]", "scale": "out[1]"}

    def results(self, operands: QuantizeOperands, settings: QuantizeSettings) -> list[Result]:
        check_matrix_rank("x", operands.x.shape)
        if (operands.values is None) != (operands.scale is None):
            raise TypeError("out needs to be a pair of tensors: the values and the scales")
        *batch, rows, cols = operands.x.shape
        if settings.silu_mul:
            if cols % 2 != 0:
                raise InvalidError(f"x has {cols} columns; silu_mul needs two equal halves")
            cols //= 2
        dtype = None if settings.dtype is None else dtype_name(settings.dtype)
        counts = block_counts(rows, cols, settings.block)
        return [((*batch, rows, cols), dtype), ((*batch, *counts), "float32")]

    def describe(self, operands: QuantizeOperands, settings: QuantizeSettings) -> _abi.Sized:
        x, values = operands.x, operands.values
        rows, cols = values.shape[-2:]
        batch = x.shape[0] if len(x.shape) == 3 else 1
        if operands.group_rows:
            batch = count_groups(operands.group_starts, operands.group_rows)
            if x.shape[:-2] not in ((), (batch,)):
                raise InvalidError(f"group_rows has {batch} groups, but {x}")
        elif operands.group_starts:
            raise InvalidError("group_starts needs group_rows")
        return _abi.QuantizeDesc(
            flags=(_abi.GROUPED if operands.group_rows else 0)
            | (_abi.QUANTIZE_SILU_MUL if settings.silu_mul else 0),
            rows=rows if batch else 0,  # to the library a batch of 0 is one matrix
            cols=cols,
            batch=batch,
            in_=describe_matrix(x, rows, x.shape[-1], batch),
            out=describe_matrix(values, rows, cols, batch),
            scale=describe_scale(operands.scale, rows, cols, batch, settings.block),
            max=settings.max_value,
        )


QUANTIZE = _Quantize()
