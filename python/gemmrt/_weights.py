"""Weights that are more than a plain matrix: shuffled fp8, and 4-bit values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from . import _abi
from ._errors import InvalidError
from ._frameworks import Tensor
from ._layouts import Block, Layout, ceil_div, describe_matrix, describe_shuffled
from ._scales import describe_scale, implied_side, same_but_for_ones, scale_dtype_code

_GROUP = 32


class Shuffled(NamedTuple):
    """fp8 weights of `rows` by `cols` in 16x16 tiles: the bytes of AITER's shuffle_weight."""

    data: Tensor
    """Contiguous, with its last two axes rounded up to multiples of 16."""
    rows: int
    cols: int


class Packed(NamedTuple):
    """4-bit weights, as prepare_weights gives them."""

    data: Tensor
    format: str
    """"mxfp4" or "int4"."""
    packing: int = _abi.STRIDED
    """The library's gemmrt_packing; by default, the checkpoint's own order."""


class _Format(NamedTuple):
    name: str
    containers: tuple[str, ...]
    per_container: int


_FORMATS = {
    _abi.F4_E2M1: _Format("mxfp4", ("uint8", "int8", "float4_e2m1fn_x2"), 2),
    _abi.INT4: _Format("int4", ("int32",), 8),
}
_CODE_OF_FORMAT = {each.name: code for code, each in _FORMATS.items()}

Weight = Tensor | Shuffled | Packed

Form = tuple[int, ...] | None
"""What a weight's tensor does not say, as integers that an operator can take: the 4-bit dtype or
0, the packing, and a shuffled weight's rows and columns."""


def unpack(weight: Weight) -> tuple[Tensor, Form]:
    if isinstance(weight, Shuffled):
        return weight.data, (0, _abi.SHUFFLED, weight.rows, weight.cols)
    if isinstance(weight, Packed):
        if weight.format not in _CODE_OF_FORMAT:
            raise InvalidError(f"format is {weight.format!r}; it needs to be 'mxfp4' or 'int4'")
        return weight.data, (_CODE_OF_FORMAT[weight.format], weight.packing)
    return weight, None


def repack(data: Tensor, form: Form) -> Weight:
    """The inverse of unpack."""
    if form is None:
        return data
    return Packed(data, _FORMATS[form[0]].name, form[1]) if form[0] else Shuffled(data, *form[2:])


def weight_shape(stored: Sequence[int], form: Form) -> tuple[int, ...]:
    """The shape of the values, [..., N, K]."""
    if form is None:
        return tuple(stored)
    if form[0]:
        return (*stored[:-1], stored[-1] * _FORMATS[form[0]].per_container)
    return (*stored[:-2], *form[2:])


def check_weight_shape(
    name: str, stored: Sequence[int], form: Form, needed: Sequence[int], why: str
) -> None:
    if weight_shape(stored, form) == tuple(needed):
        return
    stored = weight_shape(stored, form) if form and not form[0] else stored
    message = f"{name} has shape {list(stored)}; {why}, it needs {list(needed)}"
    if form and form[0]:
        kind = _FORMATS[form[0]]
        packed = [*needed[:-1], ceil_div(needed[-1], kind.per_container)]
        message += f", which {kind.name} packs into {packed}"
    raise InvalidError(message)


def check_not_packed(name: str, dtype: str, form: Form) -> None:
    """A plain tensor of integers does not say what it holds."""
    for kind in _FORMATS.values():
        if form is None and dtype in kind.containers:
            raise InvalidError(
                f"{name} is {dtype}; if it holds {kind.name} values, pass what "
                f"gemmrt.prepare_weights({name}, scale, format={kind.name!r}) gives"
            )


def describe_weight(weight: Layout, form: Form, batch: int) -> _abi.Matrix:
    rows, cols = weight_shape(weight.shape, form)[-2:]
    if form is None:
        return describe_matrix(weight, rows, cols, batch)
    if not form[0]:
        return describe_shuffled(weight, rows, cols, batch)
    kind = _FORMATS[form[0]]
    if weight.dtype not in kind.containers or cols % _GROUP != 0:
        raise InvalidError(
            f"{weight} and is {weight.dtype}; {kind.name} needs {kind.containers[0]} "
            f"[..., N, K/{kind.per_container}], for a K that is a multiple of {_GROUP}"
        )
    if weight.strides[-1] != 1 and 0 not in weight.shape:
        raise InvalidError(f"{weight.name} is {kind.name}, so its rows need to be contiguous")
    stride_batch = weight.strides[0] if len(weight.shape) == 3 and batch > 1 else 0
    stride_row, stride_batch = (
        each * kind.per_container for each in (weight.strides[-2], stride_batch)
    )
    return _abi.Matrix(form[0], form[1], stride_row, 1, stride_batch)


def _int4_group(scale: Layout, shape: Sequence[int]) -> int:
    """The group that gives this many scales to a row, or 0 if there is none."""
    count, cols = math.prod(scale.shape) // max(math.prod(shape[:-1]), 1), shape[-1]
    fitting = {
        group
        for group in (cols // max(count, 1), implied_side(cols, count))
        if group and group % _GROUP == 0 and ceil_div(cols, group) == count
    }
    if len(fitting) > 1:
        raise InvalidError(
            f"{scale}, which groups of {min(fitting)} and of {max(fitting)} both give for "
            f"K = {cols}; state {scale.name.replace('scale', 'block')}=(1, group)"
        )
    return fitting.pop() if fitting else 0


def describe_weight_scale(
    scale: Layout | None,
    weight: Layout,
    form: Form,
    batch: int,
    block: Block | None,
    doubts: list[str],
) -> _abi.Scale:
    shape = weight_shape(weight.shape, form)
    if form is None or not form[0]:
        return describe_scale(scale, shape, batch, block, doubts)
    name = _FORMATS[form[0]].name
    needs = f"{name} weights of {list(shape)} need {[*shape[:-1], shape[-1] // _GROUP]}"
    if scale is None:
        raise InvalidError(f"{weight.name} has no scale; {needs}")
    if form[0] == _abi.F4_E2M1:
        group = _GROUP
        if scale_dtype_code(scale) != _abi.E8M0:
            raise InvalidError(f"{scale.name} is {scale.dtype}; {needs} in e8m0 or uint8")
    else:
        group = block[-1] or shape[-1] if block else _int4_group(scale, shape)
        needs += f", or one scale for each group of another multiple of {_GROUP}"
    if block and block not in ((1, group), (1, 0) if group == shape[-1] else None):
        raise InvalidError(f"{scale.name} is stated to have {block} blocks; {needs}")
    whole = group >= shape[-1]
    if (
        not group
        or (group % _GROUP and not whole)
        or not same_but_for_ones(scale.shape, (*shape[:-1], ceil_div(shape[-1], group)))
    ):
        raise InvalidError(f"{scale}; {needs}")
    return describe_scale(scale, shape, batch, (1, group), doubts)
