"""The operators under torch.ops.gemmrt, which stand for gemmrt's calls in a traced graph.

Eager calls on ordinary tensors go round them, and save the dispatcher's time.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._errors import InvalidError
from .._frameworks import framework_of
from .._gemm import GemmSettings, result_dtype, result_shape, run_gemm
from .._layouts import dtype_name
from .._quantize import QuantizeSettings, result_shapes, run_quantize
from .._runtime import PlanOptions, select_device

_PLAN_SCHEMA = (
    "ScalarType? dtype, str? device, bool constant_weights, bool batch_invariant, "
    "int compute_units, str? kernel"
)
_GEMM_SCHEMA = (
    "Tensor a, Tensor b, Tensor? c, Tensor? bias, Tensor? a_scale, Tensor? b_scale, "
    "Tensor? group_starts, Tensor? group_rows, float alpha, float beta, bool b_is_kn, "
    "SymInt[]? shuffled_shape, int[]? a_block, int[]? b_block, SymInt expected_rows, "
    + _PLAN_SCHEMA
)
_QUANTIZE_SCHEMA = (
    "Tensor x, Tensor? group_starts, Tensor? group_rows, int[] block, float max_value, "
    "bool silu_mul, " + _PLAN_SCHEMA
)

_library = torch.library.Library("gemmrt", "DEF")


def _tuple(values: Sequence[int] | None) -> Any:
    return None if values is None else tuple(values)


def _gemm_settings(arguments: Sequence[Any]) -> GemmSettings:
    b_is_kn, shuffled, a_block, b_block, expected_rows, dtype, device, *options = arguments[10:]
    extents = (_tuple(shuffled), _tuple(a_block), _tuple(b_block))
    return GemmSettings(b_is_kn, *extents, expected_rows, dtype, device, PlanOptions(*options))


def _quantize_settings(arguments: Sequence[Any]) -> QuantizeSettings:
    block, max_value, silu_mul, dtype, device, *options = arguments[3:]
    return QuantizeSettings(tuple(block), max_value, silu_mul, dtype, device, PlanOptions(*options))


def _gemm(*arguments: Any, out: Tensor | None = None) -> Any:
    return run_gemm(arguments[:8], out, arguments[8], arguments[9], _gemm_settings(arguments))


def _gemm_out(out: Tensor, *arguments: Any) -> None:
    _gemm(*arguments, out=out)


def _gemm_fake(*arguments: Any) -> Any:
    a, b, group_rows, settings = arguments[0], arguments[1], arguments[7], _gemm_settings(arguments)
    shape = result_shape(a.shape, b.shape, group_rows is not None, settings)
    return a.new_empty(shape, dtype=getattr(torch, result_dtype(a.dtype, settings)))


def _quantize(*arguments: Any) -> tuple[Tensor, Tensor]:
    return run_quantize(arguments[:3], None, _quantize_settings(arguments))


def _quantize_out(values: Tensor, scale: Tensor, *arguments: Any) -> None:
    run_quantize(arguments[:3], (values, scale), _quantize_settings(arguments))


def _quantize_fake(*arguments: Any) -> tuple[Tensor, Tensor]:
    x, settings = arguments[0], _quantize_settings(arguments)
    shape, scale_shape = result_shapes(x.shape, settings)
    dtype = settings.dtype or native_fp8(x.device, settings.device)
    return x.new_empty(shape, dtype=dtype), x.new_empty(scale_shape, dtype=torch.float32)


def _nothing(*arguments: Any) -> None:
    """An operator that writes into its arguments has no result to describe."""


def _register(name: str, schema: str, run: Callable[..., Any], fake: Callable[..., Any]) -> None:
    _library.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
    for key in ("CPU", "CUDA"):
        _library.impl(name, run, key)
    # For inference: as in an eager call, no result asks for a gradient.
    _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
    torch.library.register_fake(f"gemmrt::{name}", fake, lib=_library)


_register("gemm", f"({_GEMM_SCHEMA}) -> Tensor", _gemm, _gemm_fake)
_register("gemm_out", f"(Tensor(a!) out, {_GEMM_SCHEMA}) -> ()", _gemm_out, _nothing)
_register("quantize", f"({_QUANTIZE_SCHEMA}) -> (Tensor, Tensor)", _quantize, _quantize_fake)
_register(
    "quantize_out",
    f"(Tensor(a!) values, Tensor(b!) scale, {_QUANTIZE_SCHEMA}) -> ()",
    _quantize_out,
    _nothing,
)


def native_fp8(device: torch.device, requested: str | None = None) -> Any:
    """The fp8 dtype that gemmrt runs on a PyTorch device."""
    if device.type == "meta":
        return torch.float8_e4m3fn
    place = framework_of(Tensor).place("the tensor", device)
    return getattr(torch, select_device(place, requested).native_fp8)


def _torch_dtype(dtype: Any) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    if not hasattr(torch, dtype_name(dtype)):
        raise InvalidError(f"{dtype} is not a dtype")
    return getattr(torch, dtype_name(dtype))


class OperatorTracer:
    def records(self, tensor: Any) -> bool:
        if type(tensor) is Tensor:
            return torch.compiler.is_compiling() or tensor.is_meta
        # A subclass, such as a fake tensor, may have no memory of its own.
        return isinstance(tensor, Tensor)

    def gemm(
        self,
        tensors: Sequence[Tensor | None],
        out: Tensor | None,
        alpha: float,
        beta: float,
        settings: GemmSettings,
    ) -> Any:
        plan = (_torch_dtype(settings.out_dtype), settings.device, *settings.options)
        arguments = (*tensors, alpha, beta, *settings[:5], *plan)
        if out is None:
            return torch.ops.gemmrt.gemm.default(*arguments)
        torch.ops.gemmrt.gemm_out.default(out, *arguments)
        return out

    def quantize(
        self,
        tensors: Sequence[Tensor | None],
        out: tuple[Tensor, Tensor] | None,
        settings: QuantizeSettings,
    ) -> tuple[Tensor, Tensor]:
        plan = (_torch_dtype(settings.dtype), settings.device, *settings.options)
        arguments = (*tensors, *settings[:3], *plan)
        if out is None:
            values, scale = torch.ops.gemmrt.quantize.default(*arguments)
            return values, scale
        torch.ops.gemmrt.quantize_out.default(*out, *arguments)
        return out
