"""Brings a checkpoint's weights into the encoding and packing that a device runs best."""

import ctypes
import math
import warnings
from collections.abc import Sequence
from typing import Any

from . import _abi, _tracing
from ._abi import check, library
from ._errors import InvalidError, warn_of_scales
from ._frameworks import Tensor, framework_of
from ._layouts import (
    FP8_DTYPES,
    HOST,
    Block,
    Layout,
    Place,
    as_block,
    block_counts,
    check_matrix_rank,
    common_place,
    dense_layout,
    dtype_name,
    shuffled_extents,
)
from ._runtime import named_device, open_device, select_device
from ._scales import describe_scale
from ._weights import (
    Packed,
    Shuffled,
    Weight,
    check_not_packed,
    describe_weight,
    describe_weight_scale,
    unpack,
    weight_shape,
)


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


def _as_packed(weight: Weight, scale: Tensor, format_name: str) -> Packed:
    if isinstance(weight, Packed) and weight.format == format_name:
        return weight
    if isinstance(weight, (Packed, Shuffled)):
        raise InvalidError(f"weight is already prepared, and not as {format_name}")
    data: Tensor = weight
    # gpt-oss has an axis for the 16 bytes of each group.
    if format_name == "mxfp4" and tuple(getattr(data, "shape", ())) == (
        *getattr(scale, "shape", ()),
        16,
    ):
        data = data.reshape(*data.shape[:-2], data.shape[-2] * 16)
    return Packed(data, format_name)


def prepare_weights(
    weight: Weight,
    scale: Tensor,
    *,
    format: str | None = None,
    block: Sequence[int] | None = None,
    dtype: Any = None,
    shuffle: bool | None = None,
    device: Any = None,
) -> tuple[Weight, Tensor]:
    """Converts weights [N, K] or [G, N, K] and their scales to what `device` runs best.

    fp8 weights get the device's encoding and packing, unless `dtype` or `shuffle` says otherwise,
    and float32 scales. With `format`, the weights are "mxfp4" (uint8 [..., N, K/2], with e8m0
    scales [..., N, K/32]) or "int4" (int32 [..., N, K/8]), and are given as a Packed.

    `device` defaults to that of the tensors. It may be another: weights can be prepared on the host
    for a GPU. The results lie where the arguments do, and share their memory if nothing has to
    change. The call blocks, and warns if the new encoding cannot hold a value exactly.
    """
    if format is not None:
        weight = _as_packed(weight, scale, format)
    data = unpack(weight)[0]
    if _tracing.tracer is None:
        framework_of(data.__class__)  # the first tensor of PyTorch's brings the tracer
    if _tracing.tracer is not None and _tracing.tracer.traces(data):
        return _tracing.tracer.record_conversion(
            weight, scale, as_block(block), dtype, shuffle, device
        )
    return convert(weight, scale, as_block(block), dtype, shuffle, device, copies=False)


def convert(
    weight: Weight,
    scale: Tensor,
    block: Block | None,
    dtype: Any,
    shuffle: bool | None,
    device: Any,
    copies: bool,
) -> tuple[Weight, Tensor]:
    """With `copies`, the results are new and dense even if nothing has to change."""
    data, form = unpack(weight)
    framework = framework_of(data.__class__)
    stream, metadata, addresses, _owner = framework.inspect((data, scale))
    source, source_scale = framework.layouts(("weight", "scale"), metadata)
    if source is None or source_scale is None:
        raise TypeError("weight and scale need to be tensors, not None")
    place = common_place((source, source_scale))
    check_not_packed("weight", source.dtype, form)
    check_matrix_rank("weight", source.shape)
    if source.shape[:-2] == (0,):
        raise InvalidError(f"{source}, so it holds no group")
    *groups, rows, cols = weight_shape(source.shape, form)
    batch = math.prod(groups)
    target = named_device(device) if device else select_device(place, None)
    doubts: list[str] = []
    desc = _abi.ConvertDesc(
        rows=rows,
        cols=cols,
        batch=batch,
        in_=describe_weight(source, form, batch),
        in_scale=describe_weight_scale(source_scale, source, form, batch, block, doubts),
    )
    warn_of_scales(doubts)

    result: Layout
    if isinstance(weight, Packed):
        if dtype is not None or shuffle:
            raise InvalidError(f"dtype and shuffle are for fp8 weights, not {weight.format}")
        check(library().gemmrt_describe_conversion(open_device(target), ctypes.byref(desc)))
        prepared: Any = weight._replace(packing=desc.out.packing)
        result = dense_layout("the result", source.shape, source.dtype, place)
        scale_dtype = source_scale.dtype
    else:
        shuffle = target.prefers_shuffled if shuffle is None else shuffle
        prepared = Shuffled(data, rows, cols) if shuffle else data
        extents = shuffled_extents(rows, cols) if shuffle else (rows, cols)
        dtype = target.fp8 if dtype is None else dtype_name(dtype)
        result = dense_layout("the result", (*groups, *extents), dtype, place)
        scale_dtype = "float32"
    desc.out = describe_weight(result, unpack(prepared)[1], batch)
    unchanged = bytes(desc.in_) == bytes(desc.out) and source_scale.dtype == scale_dtype
    if unchanged and not copies and (isinstance(weight, Packed) or result.dtype in FP8_DTYPES):
        return weight, scale

    # Each matrix gets scales of its own, since converting may double some and not others.
    sides = (desc.in_scale.block_mn, desc.in_scale.block_k)
    counts = block_counts(rows, cols, sides)
    result_scale = dense_layout("the scale", (*groups, *counts), scale_dtype, place)
    desc.out_scale = describe_scale(result_scale, (*groups, rows, cols), batch, sides, doubts)
    (converted, address), (converted_scale, scale_address) = (
        framework.empty(data, framework.allocation(each), stream) for each in (result, result_scale)
    )
    inexact = _convert_on_host(desc, (*addresses, address, scale_address), place, stream)
    if inexact:
        warnings.warn(f"{inexact} weights were rounded to fit {dtype}", stacklevel=3)
    if isinstance(prepared, (Packed, Shuffled)):
        converted = prepared._replace(data=converted)
    return converted, converted_scale
