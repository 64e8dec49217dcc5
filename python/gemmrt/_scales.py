"""The rule for reading a scale's shape. docs/python.md states it, under "Scales"."""

from collections.abc import Sequence
from typing import NamedTuple

from . import _abi
from ._errors import InvalidError
from ._layouts import Block, Layout, block_counts, ceil_div

_USUAL_BLOCKS = [(0, 0), (1, 0), *((rows, side) for side in (32, 64, 128) for rows in (1, side))]
_DTYPE_CODES = {
    **{name: _abi.DTYPES[name] for name in ("float32", "float16", "bfloat16")},
    "float8_e8m0fnu": _abi.E8M0,
    "uint8": _abi.E8M0,
}


class _Axis(NamedTuple):
    extent: int
    stride: int


class _Reading(NamedTuple):
    """What a scale's axes may stand for."""

    matrices: _Axis
    row_blocks: _Axis
    k_blocks: _Axis

    @property
    def counts(self) -> tuple[int, int]:
        return self.row_blocks.extent, self.k_blocks.extent


_ONE = _Axis(1, 0)


def _without_surplus_axes(scale: Layout, batch: int) -> list[_Axis]:
    axes = list(map(_Axis, scale.shape, scale.strides))
    if len(axes) > 3 and axes[-1].extent == axes[-3].extent == 1:
        del axes[-3], axes[-1]
    for end in (0, -1):
        while len(axes) > 3 and axes[end].extent == 1:
            del axes[end]
    if len(axes) == 3 and axes[0].extent != 1 and axes[-1].extent == batch == 1:
        del axes[-1]
    if len(axes) > 3:
        raise InvalidError(f"{scale}; it needs [row blocks, K blocks], after any batch")
    if len(axes) == 3 and axes[0].extent not in (1, batch):
        raise InvalidError(f"{scale}, but the batch is {batch}")
    return axes


def _engine_readings(plain: _Reading, rank: int, matrices: int, rows: int) -> list[_Reading]:
    """Scales for each channel or each matrix, in the shapes that inference engines give them."""
    first, second = plain.row_blocks, plain.k_blocks
    if plain.counts == (1, rows) and rows != 1:
        return [_Reading(plain.matrices, second, _ONE)]
    if rank < 3 and first.extent == matrices != 1 and second.extent in (1, rows):
        return [_Reading(first, second, _ONE)]
    return []


def implied_side(extent: int, count: int) -> int:
    """The smallest power of two that gives no more blocks than `count`; 0 for the whole axis."""
    if count == extent:
        return 1
    return 1 << max(ceil_div(extent, count) - 1, 0).bit_length() if count > 1 else 0


def _implied_block(reading: _Reading, rows: int, cols: int) -> Block:
    return implied_side(rows, reading.row_blocks.extent), implied_side(
        cols, reading.k_blocks.extent
    )


def same_but_for_ones(shape: Sequence[int], other: Sequence[int]) -> bool:
    return [extent for extent in shape if extent != 1] == [
        extent for extent in other if extent != 1
    ]


def scale_dtype_code(scale: Layout) -> int:
    if scale.dtype not in _DTYPE_CODES:
        raise InvalidError(f"{scale.name} is {scale.dtype}; a scale is {', '.join(_DTYPE_CODES)}")
    return _DTYPE_CODES[scale.dtype]


def describe_scale(
    scale: Layout | None,
    operand: tuple[int, ...],
    batch: int,
    block: Block | None,
    doubts: list[str],
) -> _abi.Scale:
    """`operand` is the scaled matrix's [rows, K], after its own batch axis if it has one."""
    if scale is None:
        return _abi.Scale()
    rows, cols = operand[-2:]
    axes = _without_surplus_axes(scale, batch)
    plain = _Reading(*(axes if len(axes) == 3 else [_ONE, *axes, _ONE, _ONE][:3]))
    others = _engine_readings(plain, len(axes), operand[0] if len(operand) == 3 else 1, rows)
    if block is not None:
        needed = block_counts(rows, cols, block)
        reading = next((each for each in (plain, *others) if each.counts == needed), None)
        if reading is None:
            raise InvalidError(f"{scale}; {block} blocks of [{rows}, {cols}] need {list(needed)}")
    else:
        usual_blocks = _USUAL_BLOCKS[:2] if len(axes) == 1 else _USUAL_BLOCKS
        usual = any(plain.counts == block_counts(rows, cols, each) for each in usual_blocks)
        reading = others[0] if others and not usual else plain
        block = _implied_block(reading, rows, cols)
        keyword = scale.name.replace("scale", "block")
        taken = f"{scale}, which was read as {block} blocks of [{rows}, {cols}]"
        if usual and others:
            other = _implied_block(others[0], rows, cols)
            doubts.append(f"{taken}, though {other} blocks fit too; state {keyword}=")
        elif not usual and not others:
            if len(axes) == 1 or plain.counts != block_counts(rows, cols, block):
                raise InvalidError(
                    f"{scale}; for [{rows}, {cols}] it needs one value, [{rows}], or [row blocks, "
                    f"K blocks] such as {list(block_counts(rows, cols, (1, 128)))} for (1, 128) "
                    f"or {list(block_counts(rows, cols, (128, 128)))} for (128, 128); "
                    f"{keyword}= states another block"
                )
            doubts.append(f"{taken}; if that unusual block is meant, state {keyword}={block}")
    strides = (reading.row_blocks.stride, reading.k_blocks.stride)
    stride_batch = reading.matrices.stride if reading.matrices.extent != 1 else 0
    return _abi.Scale(scale_dtype_code(scale), 0, *block, *strides, stride_batch)
