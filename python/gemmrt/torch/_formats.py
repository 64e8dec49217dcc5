"""The library's weight formats in PyTorch's own operations, for loading and for gradients."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from .. import _abi
from .._frameworks import framework_of
from .._layouts import Block, block_counts, ceil_div
from .._runtime import Device, select_device
from .._weights import Shuffled

TILE = 16
_INTEGER_OF_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
_T = TypeVar("_T")


def device_of(device: torch.device, requested: str | None = None) -> Device:
    """The one of gemmrt's that runs calls on a PyTorch device."""
    return select_device(framework_of(Tensor).place("the tensor", device), requested)


def constant_when_compiled(function: Callable[..., _T]) -> Callable[..., _T]:
    """As torch.compiler.assume_constant_result, but cached, and without importing the compiler."""
    cached = functools.cache(function)

    def ask(*arguments: Any) -> _T:
        return cached(*arguments)

    ask._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return ask


def scale_values(scale: Tensor) -> Tensor:
    """float32, exactly. Bytes are e8m0."""
    if scale.dtype != torch.uint8:
        return scale.float()
    exponent = scale.int()
    bits = torch.where(exponent % 255 == 0, exponent << 23 | 1 << 22, exponent << 23)
    return bits.view(torch.float32)  # 2^-127 is subnormal, and 255 is NaN


def apply_uncast(fn: Callable[[Tensor], Tensor], tensor: Tensor) -> Tensor:
    """Lets Module.to and its kin move quantised values or their scales, but never cast them."""
    carrier = tensor.detach().view(_INTEGER_OF_SIZE[tensor.element_size()])
    moved = fn(carrier)
    if moved.dtype != carrier.dtype:  # Module.type casts integers too
        moved = carrier.to(moved.device)
    return moved.contiguous().view(tensor.dtype)


def to_tiles(matrices: Tensor) -> Tensor:
    """fp8 matrices of whole tiles, shuffled, and shaped [..., N/16, K/16, 16, 16]."""
    rows: Tensor = (
        matrices.detach().view(torch.uint8).unflatten(-1, (-1, TILE)).unflatten(-3, (-1, TILE))
    )
    return rows.transpose(-3, -2).contiguous().view(matrices.dtype)


def as_weight(stored: Tensor) -> Any:
    """A matrix as it is, or the Shuffled that its tiles stand for."""
    if stored.dim() != 4:
        return stored
    shape = (stored.shape[0] * TILE, stored.shape[1] * TILE)
    return Shuffled(stored.view(shape), *shape)


def from_tiles(tiles: Tensor) -> Tensor:
    """The inverse of to_tiles."""
    *batch, down, across, _, _ = tiles.shape
    rows = tiles.view(torch.uint8).transpose(-3, -2).reshape(*batch, down * TILE, across * TILE)
    return rows.view(tiles.dtype)


def _values(data: Tensor, matrix: Any, rows: int, cols: int) -> Tensor:
    if matrix.packing == _abi.SHUFFLED:
        tiles = data.view(ceil_div(rows, TILE), ceil_div(cols, TILE), TILE, TILE)
        return from_tiles(tiles)[:rows, :cols].float()
    if matrix.dtype not in (_abi.F4_E2M1, _abi.INT4):
        return data.float()
    pairs = data.view(torch.uint8)
    codes = torch.stack((pairs & 15, pairs >> 4), -1).view(rows, cols).int()
    if matrix.dtype == _abi.INT4:
        return (codes - 8).float()
    table = [*_E2M1, *(-value for value in _E2M1)]
    return torch.tensor(table, dtype=torch.float32, device=data.device)[codes]


def spread_scales(
    scales: Tensor, scale: Any, extents: tuple[int, int], block: Block, index: int = 0
) -> Tensor:
    """In float32, one for each `block`, which divides the blocks that `scale` describes."""
    sides = (scale.block_mn, scale.block_k)
    counts, finer = block_counts(*extents, sides), block_counts(*extents, block)
    offset = scales.storage_offset() + index * scale.stride_batch
    values = scale_values(scales.as_strided(counts, (scale.stride_mn, scale.stride_k), offset))
    for axis in (0, 1):
        if counts[axis] > 1:
            values = values.repeat_interleave(sides[axis] // block[axis], axis).narrow(
                axis, 0, finer[axis]
            )
    return values.expand(finer)


def widen(
    data: Tensor,
    scales: Tensor | None,
    matrix: Any,
    scale: Any,
    extents: tuple[int, int],
    index: int = 0,
) -> Tensor:
    """Matrix `index` of a weight that `matrix` and `scale` describe, in float32."""
    rows, cols = extents
    values = _values(data[index] if data.dim() == 3 else data, matrix, rows, cols)
    if scales is None:
        return values
    return values * spread_scales(scales, scale, extents, (1, 1), index)
