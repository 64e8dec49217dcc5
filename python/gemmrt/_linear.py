"""The linear operation: a whole layer, from 16-bit activations."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi, _tracing
from ._errors import InvalidError, UnsupportedError
from ._frameworks import Tensor, constant
from ._gemm import GEMM, GemmOperands, GemmSettings
from ._layouts import (
    FP8_DTYPES,
    INT32_MAX,
    Block,
    as_block,
    as_rows,
    describe_bias,
    describe_rows,
    dtype_name,
    product_dtype,
)
from ._operation import Detour, Operation, Result
from ._quantize import QUANTIZE, QUANTIZE_STATIC, QuantizeOperands, QuantizeSettings
from ._runtime import DEFAULT_OPTIONS, Device, Plan, PlanOptions
from ._weights import (
    Form,
    Weight,
    check_not_packed,
    check_weight_shape,
    describe_weight,
    describe_weight_scale,
    unpack,
    weight_shape,
)


class LinearOperands(NamedTuple):
    x: Any
    weight: Any
    out: Any = None
    bias: Any = None
    weight_scale: Any = None
    x_scale: Any = None
    next_weights: Any = None


class LinearSettings(NamedTuple):
    weight_form: Form
    weight_block: Block | None
    quantize: bool
    x_block_k: int
    max_value: float
    pow2_scale: bool
    dtype: Any
    device: str | None
    options: PlanOptions


def activation_flags(settings: Any) -> int:
    """Those that linear and moe share."""
    return (0 if settings.quantize else _abi.WIDEN_WEIGHTS) | (
        _abi.QUANTIZE_POW2_SCALE if settings.pow2_scale else 0
    )


def _in_two_steps(
    desc: Any, fp8: str, tensors: LinearOperands, settings: LinearSettings, _: Sequence[float]
) -> list[Tensor]:
    x, out, m = tensors.x, tensors.out, desc.m
    follows_weight = desc.weight_scale.block_k if desc.weight_scale.dtype else 128
    block = (1, desc.x_block_k or follows_weight) if tensors.x_scale is None else (0, 0)
    options = settings.options or DEFAULT_OPTIONS
    quantized = (QUANTIZE if tensors.x_scale is None else QUANTIZE_STATIC).run(
        QuantizeOperands(x.reshape(m, desc.k), scale=tensors.x_scale),
        QuantizeSettings(
            block,
            settings.max_value,
            False,
            fp8,
            settings.device,
            options._replace(kernel=None),
            settings.pow2_scale,
        ),
    )
    operands = GemmOperands(
        quantized[0],
        tensors.weight,
        out=None if out is None else out.reshape(m, desc.n),
        bias=tensors.bias,
        a_scale=quantized[1] if tensors.x_scale is None else tensors.x_scale,
        b_scale=tensors.weight_scale,
    )
    shuffled = settings.weight_form and settings.weight_form[2:]
    dtype = _abi.DTYPE_NAMES[desc.y.dtype]
    product = GemmSettings(
        False, shuffled, block, settings.weight_block, 0, dtype, settings.device, options
    )
    (y,) = GEMM.run(operands, product, (1.0, 0.0))
    return [y.reshape((*x.shape[:-1], desc.n)) if out is None else out]


class _Linear(Operation):
    name = "linear"
    Operands, Settings = LinearOperands, LinearSettings
    sizes = ("next_weights",)
    required, outputs, matrices = ("x", "weight"), ("out",), ("x", "weight", "out")

    def results(self, operands: LinearOperands, settings: LinearSettings) -> list[Result]:
        x, stored, form = operands.x.shape, operands.weight.shape, settings.weight_form
        check_not_packed("weight", dtype_name(operands.weight.dtype), form)
        if len(x) == 0 or len(stored) != 2:
            raise InvalidError(
                f"x has shape {list(x)} and weight {list(stored)}; they need [..., K] and [N, K]"
            )
        n, k = weight_shape(stored, form)
        if k != x[-1]:
            check_weight_shape("weight", stored, form, (n, x[-1]), f"for x of {list(x)}")
        return [((*x[:-1], n), product_dtype(operands.x.dtype, settings.dtype))]

    def detour(self, operands: LinearOperands, settings: LinearSettings) -> Detour | None:
        copies = {} if as_rows(operands.x) else {"x": operands.x.dtype}
        if operands.x_scale:
            if set(operands.x_scale.shape) - {1}:
                raise InvalidError(f"{operands.x_scale}; a static scale is one value")
            if "float" not in operands.x_scale.dtype:
                raise InvalidError(f"x_scale is {operands.x_scale.dtype}; it needs to be float32")
            if operands.x_scale.dtype != "float32":
                copies["x_scale"] = "float32"
        return self.through_copies(copies)

    def describe(
        self, operands: LinearOperands, settings: LinearSettings, doubts: list[str]
    ) -> _abi.Sized:
        x, weight, form = operands.x, operands.weight, settings.weight_form
        quantizes = settings.quantize and weight.dtype in FP8_DTYPES
        if x.dtype not in ("float16", "bfloat16", "float32" if quantizes else None):
            raise InvalidError(f"x is {x.dtype}; it needs to be float16 or bfloat16")
        m, x_matrix = describe_rows(x)
        n, k = weight_shape(weight.shape, form)
        return _abi.LinearDesc(
            flags=activation_flags(settings)
            | (_abi.QUANTIZE_GIVEN_SCALE if operands.x_scale else 0),
            m=m,
            n=n,
            k=k,
            x=x_matrix,
            weight=describe_weight(weight, form, 1),
            y=describe_rows(operands.out)[1],
            bias=describe_bias(operands.bias, n, 1),
            weight_scale=describe_weight_scale(
                operands.weight_scale, weight, form, 1, settings.weight_block, doubts
            ),
            x_block_k=max(-1, min(settings.x_block_k, INT32_MAX)),
            max=settings.max_value,
        )

    def plan(self, device: Device, desc: Any, settings: Any, *conditions: Any) -> Plan | Detour:
        """A quantisation and a GEMM stand in for float32 x, a GEMM's kernel, or a plugin of 0.1."""
        fp8 = _abi.DTYPE_NAMES.get(desc.weight.dtype)
        if not settings.quantize or fp8 not in FP8_DTYPES:
            return super().plan(device, desc, settings, *conditions)
        if desc.x.dtype != _abi.DTYPES["float32"]:
            with contextlib.suppress(UnsupportedError):
                return super().plan(device, desc, settings, *conditions)
        return functools.partial(_in_two_steps, desc, fp8)


LINEAR = _Linear()


def linear(
    x: Tensor,
    weight: Weight,
    weight_scale: Tensor | None = None,
    *,
    bias: Tensor | None = None,
    out: Tensor | None = None,
    quantize: bool = True,
    options: PlanOptions = DEFAULT_OPTIONS,
    weight_block: Sequence[int] | None = None,
    x_block_k: int = 0,
    x_scale: Tensor | float | None = None,
    max_value: float | None = None,
    pow2_scale: bool = False,
    next_weights: Weight | None = None,
    out_dtype: Any = None,
    device: Any = None,
) -> Tensor:
    """Computes x @ (weight * weight_scale).T + bias, for x [..., K] and weight [N, K].

    Under fp8 weights x is quantised as `quantize` does it, with `max_value` and `pow2_scale`. Its
    blocks are as wide as those of the weight's scales, or `x_block_k`; `x_scale` is one static
    scale in their place. With `quantize=False` the weights are widened instead, as 4-bit weights
    always are. `next_weights` is what the next layer reads first, for the device to prefetch.
    """
    form = None
    if isinstance(weight, tuple):
        weight, form = unpack(weight)
    if next_weights is not None:
        next_weights = unpack(next_weights)[0]
    if x_scale is not None:
        x_scale = constant(x, x_scale)
    tensors = (x, weight, out, bias, weight_scale, x_scale, next_weights)
    block = None if weight_block is None else as_block(weight_block)
    settings = (
        form,
        block,
        quantize,
        x_block_k,
        max_value or 0.0,
        pow2_scale,
        out_dtype,
        device,
        options,
    )
    tracer = _tracing.tracer
    if tracer is not None and (y := tracer.eager_linear(tensors, settings)) is not None:
        return y
    return LINEAR.call(tensors, settings)[0]
