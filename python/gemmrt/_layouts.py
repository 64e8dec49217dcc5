"""From a tensor's shape and strides to the library's descriptions of matrices and scales."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._errors import InvalidError

Block = tuple[int, ...]
Shape = tuple[int, ...]

INT32_MAX = 2**31 - 1
FP8_DTYPES = ("float8_e4m3fn", "float8_e4m3fnuz")
_SHORT_DTYPE_NAMES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3fn": "float8_e4m3fn",
    "e4m3fnuz": "float8_e4m3fnuz",
}
_BLOCK_RULE = "a block is (rows, columns), with 0 for a whole axis"
_PLATFORM_NAMES = {
    _abi.PLATFORM_HOST: "host",
    _abi.PLATFORM_CUDA: "cuda",
    _abi.PLATFORM_ROCM: "rocm",
}


class Place(NamedTuple):
    """Where memory lies: DLPack's device type and number."""

    platform: int
    ordinal: int

    @property
    def platform_name(self) -> str:
        return _PLATFORM_NAMES.get(self.platform, f"DLPack device type {self.platform}")

    def __str__(self) -> str:
        return "the host" if self == HOST else f"{self.platform_name}:{self.ordinal}"


HOST = Place(_abi.PLATFORM_HOST, 0)


class Layout(NamedTuple):
    """All of a tensor but its address. `name` is the argument's, for messages."""

    name: str
    shape: Shape
    strides: Shape
    dtype: str
    place: Place
    read_only: bool = False

    def __str__(self) -> str:
        return f"{self.name} has shape {list(self.shape)}"

    @property
    def span_bytes(self) -> int:
        """From the first element to the end of the last; 0 unless the strides go forwards."""
        bits = re.search(r"\d+", self.dtype)
        if bits is None or 0 in self.shape or min(self.strides, default=0) < 0:
            return 0
        last = sum(
            (extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True)
        )
        return (last + 1) * ceil_div(int(bits[0]), 8)


def dtype_name(dtype: Any) -> str:
    """The frameworks' common name for a dtype of any of them, or for one of the library's."""
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    return _SHORT_DTYPE_NAMES.get(name, name)


def dtype_code(layout: Layout, codes: dict[str, int] = _abi.DTYPES) -> int:
    if layout.dtype not in codes:
        raise InvalidError(f"{layout.name} is {layout.dtype}; gemmrt has {', '.join(codes)}")
    return codes[layout.dtype]


def product_dtype(operand_dtype: Any, stated: Any) -> str:
    if stated is not None:
        return dtype_name(stated)
    return "bfloat16" if dtype_name(operand_dtype) in FP8_DTYPES else dtype_name(operand_dtype)


def ceil_div(value: int, divisor: int) -> int:
    return (value + divisor - 1) // divisor


def dense_strides(shape: Shape) -> Shape:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * max(shape[axis], 1)
    return tuple(strides)


def dense_layout(name: str, shape: Shape, dtype: str, place: Place) -> Layout:
    return Layout(name, shape, dense_strides(shape), dtype, place)


def common_place(layouts: Sequence[Layout | None]) -> Place:
    first, *others = (layout for layout in layouts if layout)
    for other in others:
        if other.place != first.place:
            raise InvalidError(
                f"{first.name} is on {first.place} but {other.name} on {other.place}"
            )
    return first.place


def check_matrix_rank(name: str, shape: Sequence[int]) -> None:
    if len(shape) not in (2, 3):
        raise InvalidError(f"{name} has shape {list(shape)}; it needs 2 axes, or 3 for a batch")


def check_output(out: Layout, shape: Shape, dtype: Any) -> None:
    if out.shape != shape:
        raise InvalidError(f"{out}; it needs {list(shape)}")
    if dtype is not None and dtype_name(dtype) != out.dtype:
        raise InvalidError(f"{out.name} is {out.dtype}; it needs to be {dtype_name(dtype)}")
    if out.read_only:
        raise InvalidError(f"{out.name} is read-only, or is exported as a copy")


def _batch_stride(layout: Layout, batch: int) -> int:
    if len(layout.shape) == 2 or layout.shape[0] == 1:
        return 0
    if layout.shape[0] != batch:
        raise InvalidError(f"{layout}, but the batch is {batch}")
    return layout.strides[0]


def describe_matrix(layout: Layout | None, rows: int, cols: int, batch: int) -> _abi.Matrix:
    if layout is None:
        return _abi.Matrix()
    check_matrix_rank(layout.name, layout.shape)
    if layout.shape[-2:] != (rows, cols):
        raise InvalidError(f"{layout}; its last two axes need to be [{rows}, {cols}]")
    stride_batch = _batch_stride(layout, batch)
    return _abi.Matrix(dtype_code(layout), _abi.STRIDED, *layout.strides[-2:], stride_batch)


def describe_bias(bias: Layout | None, n: int, batch: int) -> _abi.Matrix:
    if bias is None:
        return _abi.Matrix()
    if bias.shape not in ((n,), (1, n), (batch, n)):
        raise InvalidError(f"{bias}; it needs [{n}], or [{batch}, {n}]")
    shape = (*bias.shape[:-1], 1, n)
    strides = (*bias.strides[:-1], 0, bias.strides[-1])
    return describe_matrix(bias._replace(shape=shape, strides=strides), 1, n, batch)


def as_rows(layout: Layout) -> Layout | None:
    """The matrix whose rows are all the leading axes, if one stride steps through them."""
    *leading, (cols, stride_col) = zip(layout.shape, layout.strides, strict=True)
    rows = math.prod(layout.shape[:-1])
    steps = [(extent, stride) for extent, stride in leading if extent > 1] if rows and cols else []
    for (_, outer), (extent, stride) in itertools.pairwise(steps):
        if outer != extent * stride:
            return None
    return layout._replace(
        shape=(rows, cols), strides=(steps[-1][1] if steps else cols, stride_col)
    )


def describe_rows(layout: Layout, codes: dict[str, int] = _abi.DTYPES) -> tuple[int, _abi.Matrix]:
    """Gives the count of rows too."""
    matrix = as_rows(layout)
    if matrix is None:
        raise InvalidError(
            f"{layout.name} has strides {layout.strides}; its rows need even spacing"
        )
    return matrix.shape[0], _abi.Matrix(dtype_code(layout, codes), _abi.STRIDED, *matrix.strides, 0)


def shuffled_extents(rows: int, cols: int) -> tuple[int, int]:
    """Shuffled weights are stored in whole tiles."""
    return ceil_div(rows, 16) * 16, ceil_div(cols, 16) * 16


def describe_shuffled(layout: Layout, rows: int, cols: int, batch: int) -> _abi.Matrix:
    matrix = describe_matrix(layout, *shuffled_extents(rows, cols), batch)
    if layout.strides[-2:] != dense_strides(layout.shape)[-2:] and 0 not in layout.shape:
        raise InvalidError(f"{layout.name} is shuffled, so it needs to be contiguous")
    matrix.packing = _abi.SHUFFLED
    return matrix


def as_block(block: Any) -> Block | None:
    if block is None or isinstance(block, tuple):
        return block
    if not hasattr(block, "__iter__"):
        raise InvalidError(f"{_BLOCK_RULE}; not {block}")
    return tuple(block)


def block_counts(rows: int, cols: int, block: Sequence[int]) -> tuple[int, int]:
    if len(block) != 2 or not all(
        hasattr(side, "__index__") and 0 <= side <= INT32_MAX for side in block
    ):
        raise InvalidError(f"{_BLOCK_RULE}; not {block}")
    down, across = map(int, block)
    return ceil_div(rows, down) if down else 1, ceil_div(cols, across) if across else 1
