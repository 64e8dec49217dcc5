"""From a tensor's shape and strides to the library's descriptions of matrices and scales."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._errors import InvalidError

Block = tuple[int, ...]
Shape = tuple[int, ...]

FP8_DTYPES = ("float8_e4m3fn", "float8_e4m3fnuz")
_SHORT_DTYPE_NAMES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3fn": "float8_e4m3fn",
    "e4m3fnuz": "float8_e4m3fnuz",
}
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


def dtype_name(dtype: Any) -> str:
    """The frameworks' common name for a dtype of any of them, or for one of the library's."""
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    return _SHORT_DTYPE_NAMES.get(name, name)


def dtype_code(layout: Layout) -> int:
    if layout.dtype not in _abi.DTYPES:
        raise InvalidError(f"{layout.name} is {layout.dtype}; gemmrt has {', '.join(_abi.DTYPES)}")
    return _abi.DTYPES[layout.dtype]


def ceil_div(value: int, divisor: int) -> int:
    return (value + divisor - 1) // divisor


def dense_strides(shape: Shape) -> Shape:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * max(shape[axis], 1)
    return tuple(strides)


def dense_layout(name: str, shape: Shape, dtype: str, place: Place) -> Layout:
    return Layout(name, shape, dense_strides(shape), dtype, place)


def alignment_of(address_bits: int) -> int:
    """The alignment of pointers whose low four bits, or-ed together, are these."""
    return address_bits & -address_bits or 16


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
        raise InvalidError(f"{out.name} is read-only")


def count_groups(starts: Layout | None, rows: Layout) -> int:
    for extents in filter(None, (rows, starts)):
        if extents.dtype != "int32":
            raise InvalidError(f"{extents.name} is {extents.dtype}; it needs to be int32")
        if len(extents.shape) != 1 or extents.shape != rows.shape or extents.shape == (0,):
            raise InvalidError(f"{extents}; it needs one value for each of one or more groups")
        if extents.shape[0] > 1 and extents.strides != (1,):
            raise InvalidError(f"{extents.name} is not contiguous")
    return rows.shape[0]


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


def shuffled_extents(rows: int, cols: int) -> tuple[int, int]:
    """Shuffled weights are stored in whole tiles."""
    return ceil_div(rows, 16) * 16, ceil_div(cols, 16) * 16


def describe_shuffled(layout: Layout, rows: int, cols: int, batch: int) -> _abi.Matrix:
    matrix = describe_matrix(layout, *shuffled_extents(rows, cols), batch)
    if layout.strides[-2:] != dense_strides(layout.shape)[-2:] and 0 not in layout.shape:
        raise InvalidError(f"{layout.name} is shuffled, so it needs to be contiguous")
    matrix.packing = _abi.SHUFFLED
    return matrix


def block_counts(rows: int, cols: int, block: Sequence[int]) -> tuple[int, int]:
    if len(block) != 2 or not all(0 <= side < 2**31 for side in block):
        raise InvalidError(f"a block is (rows, columns), with 0 for a whole axis; not {block}")
    return ceil_div(rows, block[0]) if block[0] else 1, ceil_div(cols, block[1]) if block[1] else 1


def _implied_block(extent: int, count: int) -> int:
    """The smallest power of two that gives no more blocks than `count`; 0 for the whole axis."""
    if count == extent:
        return 1
    return 1 << max(ceil_div(extent, count) - 1, 0).bit_length() if count > 1 else 0


def describe_scale(
    layout: Layout | None, rows: int, cols: int, batch: int, block: Block | None
) -> _abi.Scale:
    if layout is None:
        return _abi.Scale()
    if len(layout.shape) > 3:
        raise InvalidError(f"{layout}; it needs 3 axes at most")
    missing = max(2 - len(layout.shape), 0)
    counts = (layout.shape + (1,) * missing)[-2:]
    strides = (layout.strides + (0,) * missing)[-2:]
    sides = block or (_implied_block(rows, counts[0]), _implied_block(cols, counts[1]))
    needed = block_counts(rows, cols, sides)
    if counts != needed and block:
        raise InvalidError(f"{layout}; {block} blocks of [{rows}, {cols}] need {list(needed)}")
    if counts != needed:
        raise InvalidError(
            f"{layout}, and no power-of-two blocks cut [{rows}, {cols}] into that many; "
            "a scale is [row blocks, K blocks]"
        )
    stride_batch = 0 if missing else _batch_stride(layout, batch)
    return _abi.Scale(dtype_code(layout), 0, *sides, *strides, stride_batch)
