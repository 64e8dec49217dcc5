"""The extents of groups, which GEMM and quantisation share."""

from collections.abc import Sequence
from typing import Any

from ._errors import InvalidError
from ._frameworks import Tensor, framework_of
from ._layouts import INT32_MAX, Layout
from ._operation import Detour, Operation


def check_indices(indices: Layout, count: int | None = None) -> None:
    if indices.dtype not in ("int32", "int64"):
        raise InvalidError(f"{indices.name} is {indices.dtype}; it needs to be int32 or int64")
    if count is not None and indices.shape != (count,):
        raise InvalidError(f"{indices}; it needs [{count}]")


def count_groups(starts: Layout | None, rows: Layout) -> int:
    for extents in filter(None, (rows, starts)):
        check_indices(extents)
        if len(extents.shape) != 1 or extents.shape != rows.shape or extents.shape == (0,):
            raise InvalidError(f"{extents}; it needs one value for each of one or more groups")
    return rows.shape[0]


def is_int32_array(layout: Layout) -> bool:
    return layout.dtype == "int32" and (layout.shape[0] <= 1 or layout.strides == (1,))


def as_int32(tensor: Tensor) -> Tensor:
    return framework_of(tensor.__class__).dense(tensor, "int32")


def _one_after_another(counts: Tensor, matrix_rows: int) -> Tensor:
    """The groups' starts. No count, however wild, makes two groups overlap."""
    counts = counts.clip(0, matrix_rows)
    if len(counts) * matrix_rows <= INT32_MAX:
        return counts.cumsum(0, dtype=counts.dtype) - counts
    return as_int32(counts.cumsum(0) - counts)


def group_detour(operation: Operation, operands: Any, by_row: bool = False) -> Detour | None:
    """Makes int32 arrays of the extents, and sums the starts of groups that share one matrix."""
    matrix, starts, rows = operands[0], operands.group_starts, operands.group_rows
    if rows is None:
        if starts:
            raise InvalidError("group_starts needs group_rows")
        return None
    if by_row:
        check_indices(rows, matrix.shape[-2])
    else:
        count_groups(starts, rows)
    converts_rows, converts_starts = (each and not is_int32_array(each) for each in (rows, starts))
    sums = not by_row and starts is None and len(matrix.shape) == 2

    def run(tensors: Any, settings: Any, scalars: Sequence[float]) -> list[Tensor]:
        counts = as_int32(tensors.group_rows) if converts_rows else tensors.group_rows
        firsts = as_int32(tensors.group_starts) if converts_starts else tensors.group_starts
        if sums:
            if not hasattr(counts, "cumsum"):
                raise InvalidError("gemmrt cannot sum this framework's tensors; pass group_starts=")
            firsts = _one_after_another(counts, matrix.shape[0])
        extents = tensors._replace(group_starts=firsts, group_rows=counts)
        return operation.run(extents, settings, scalars)

    return run if converts_rows or converts_starts or sums else None
