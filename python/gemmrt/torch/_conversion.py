"""prepare_weights as an operator, which always gives new tensors."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _abi
from .._conversion import convert
from .._errors import UnsupportedError
from .._layouts import HOST, Layout, as_block, block_counts, dtype_name, shuffled_extents
from .._runtime import named_device
from .._scales import describe_scale
from .._weights import Form, Packed, Weight, repack, unpack, weight_shape
from ._formats import constant_when_compiled, device_of

SCHEMA = (
    "(Tensor weight, Tensor scale, SymInt[]? form, int[]? block, ScalarType? dtype, bool shuffle, "
    "str? device) -> (Tensor, Tensor)"
)


def run(
    data: Tensor, scale: Tensor, form: Any, block: Sequence[int] | None, *settings: Any
) -> tuple[Tensor, Tensor]:
    dtype, shuffle, device = settings
    weight = repack(data, as_block(form))
    prepared, scale = convert(weight, scale, as_block(block), dtype, shuffle, device, copies=True)
    if isinstance(weight, Packed) and unpack(prepared)[1] != as_block(form):
        raise UnsupportedError("this device repacks 4-bit weights; prepare them before tracing")
    return unpack(prepared)[0], scale


def fake(
    data: Tensor, scale: Tensor, form: Form, block: Any, dtype: Any, shuffle: bool, _: Any
) -> tuple[Tensor, Tensor]:
    if form and form[0]:
        return data.new_empty(data.shape), scale.new_empty(scale.shape)
    *groups, rows, cols = shape = tuple(map(int, weight_shape(data.shape, form)))
    counts = tuple(map(int, scale.shape))
    layout = Layout("scale", counts, (0,) * len(counts), dtype_name(scale.dtype), HOST)
    found = describe_scale(layout, shape, math.prod(groups), as_block(block), [])
    counts = block_counts(rows, cols, (found.block_mn, found.block_k))
    extents = shuffled_extents(rows, cols) if shuffle else (rows, cols)
    return data.new_empty((*groups, *extents), dtype=dtype), scale.new_empty(
        (*groups, *counts), dtype=torch.float32
    )


@constant_when_compiled
def _best_form(place: torch.device, device: str | None) -> tuple[str, bool]:
    on_host = "cpu" if place.type == "meta" else None
    target = named_device(device or on_host) if device or on_host else device_of(place)
    return target.fp8, target.prefers_shuffled


def record(
    weight: Weight, scale: Tensor, block: Any, dtype: Any, shuffle: bool | None, device: str | None
) -> tuple[Weight, Tensor]:
    data, form = unpack(weight)
    result_form = form
    if not isinstance(weight, Packed):
        fp8, prefers_shuffled = _best_form(data.device, device)
        dtype = dtype or getattr(torch, fp8)
        shuffle = prefers_shuffled if shuffle is None else shuffle
        extents = weight_shape(data.shape, form)[-2:]
        result_form = (0, _abi.SHUFFLED, *extents) if shuffle else None
    data, scale = torch.ops.gemmrt.prepare_weights.default(
        data, scale, form, block, dtype, bool(shuffle), device
    )
    return repack(data, result_form), scale
