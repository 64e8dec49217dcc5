"""Brings a checkpoint's fp8 weights into the encoding and packing that a device runs best."""

import ctypes
import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._abi import check, library
from ._errors import InvalidError
from ._frameworks import Tensor, framework_of
from ._layouts import (
    FP8_DTYPES,
    HOST,
    Place,
    check_matrix_rank,
    common_place,
    dense_layout,
    describe_matrix,
    describe_scale,
    describe_shuffled,
    dtype_name,
    shuffled_extents,
)
from ._runtime import describe_device, open_device, select_device


class Shuffled(NamedTuple):
    """fp8 weights of `rows` by `cols` in 16x16 tiles: the bytes of AITER's shuffle_weight."""

    data: Tensor
    """Contiguous, with its last two axes rounded up to multiples of 16."""
    rows: int
    cols: int


def _convert_on_host(
    desc: _abi.ConvertDesc, addresses: Sequence[int], place: Place, stream: int
) -> int:
    """Takes gemmrt_convert's four operands at `place`, and counts the values that changed."""
    inexact = ctypes.c_int64()

    def convert(operands: Sequence[Any]) -> None:
        check(library().gemmrt_convert(ctypes.byref(desc), *operands, ctypes.byref(inexact)))

    if place == HOST:
        convert(addresses)
        return inexact.value

    extents = (desc.rows, desc.cols, desc.batch)
    sizes = (
        library().gemmrt_matrix_bytes(ctypes.byref(desc.in_), *extents),
        library().gemmrt_scale_bytes(ctypes.byref(desc.in_scale), *extents),
        library().gemmrt_matrix_bytes(ctypes.byref(desc.out), *extents),
        library().gemmrt_scale_bytes(ctypes.byref(desc.out_scale), *extents),
    )
    # An invalid layout has size -1, and gemmrt_convert then says what is wrong with it.
    staged = [ctypes.create_string_buffer(max(size, 0)) for size in sizes]
    device = open_device(select_device(place, None))
    for host, address in zip(staged[:2], addresses[:2], strict=True):
        check(library().gemmrt_copy(device, host, address, len(host), _abi.DEVICE_TO_HOST, stream))
    convert(staged)
    for host, address in zip(staged[2:], addresses[2:], strict=True):
        check(library().gemmrt_copy(device, address, host, len(host), _abi.HOST_TO_DEVICE, stream))
    return inexact.value


def prepare_weights(
    weight: Tensor | Shuffled,
    scale: Tensor,
    *,
    block: Sequence[int] | None = None,
    dtype: Any = None,
    shuffle: bool | None = None,
    device: str | None = None,
) -> tuple[Tensor | Shuffled, Tensor]:
    """Converts fp8 weights [N, K] or [G, N, K], and gives them with float32 scales.

    `dtype` and `shuffle` default to what `device` runs best, and `device` to that of the tensors.
    It may be another: weights can be prepared on the host for a GPU. The results lie where the
    arguments do, and are the arguments themselves if nothing has to change. The call blocks, and
    warns if the new encoding cannot hold a value exactly.
    """
    data = weight.data if isinstance(weight, Shuffled) else weight
    framework = framework_of(data.__class__)
    stream = framework.stream(data)
    metadata, addresses, _owner = framework.inspect((data, scale), stream)
    source, source_scale = framework.layouts(("weight", "scale"), metadata)
    if source is None or source_scale is None:
        raise TypeError("weight and scale need to be tensors, not None")
    place = common_place((source, source_scale))
    check_matrix_rank("weight", source.shape)
    if source.shape[:-2] == (0,):
        raise InvalidError(f"{source}, so it holds no group")
    batch = math.prod(source.shape[:-2])
    rows, cols = weight[1:] if isinstance(weight, Shuffled) else source.shape[-2:]
    target = describe_device(device) if device else select_device(place, None)
    dtype = target.native_fp8 if dtype is None else dtype_name(dtype)
    shuffle = target.prefers_shuffled if shuffle is None else shuffle

    extents = shuffled_extents(rows, cols) if shuffle else (rows, cols)
    result = dense_layout("the result", (*source.shape[:-2], *extents), dtype, place)
    # Each matrix gets scales of its own, since converting may double some and not others.
    counts = (
        (*source_scale.shape, 1, 1)[:2] if len(source_scale.shape) < 3 else source_scale.shape[1:]
    )
    result_scale = dense_layout("the scale", (*source.shape[:-2], *counts), "float32", place)
    describe_source = describe_shuffled if isinstance(weight, Shuffled) else describe_matrix
    describe_result = describe_shuffled if shuffle else describe_matrix
    sides = None if block is None else tuple(block)
    desc = _abi.ConvertDesc(
        rows=rows,
        cols=cols,
        batch=batch,
        in_=describe_source(source, rows, cols, batch),
        out=describe_result(result, rows, cols, batch),
        in_scale=describe_scale(source_scale, rows, cols, batch, sides),
        out_scale=describe_scale(result_scale, rows, cols, batch, sides),
    )
    unchanged = bytes(desc.in_) == bytes(desc.out) and source_scale.dtype == "float32"
    if unchanged and dtype in FP8_DTYPES:
        return weight, scale

    converted, address = framework.empty(data, result.shape, framework.dtype(dtype), stream)
    converted_scale, scale_address = framework.empty(
        data, result_scale.shape, framework.dtype("float32"), stream
    )
    inexact = _convert_on_host(desc, (*addresses, address, scale_address), place, stream)
    if inexact:
        warnings.warn(f"{inexact} weights were rounded to fit {dtype}", stacklevel=2)
    return Shuffled(converted, rows, cols) if shuffle else converted, converted_scale
