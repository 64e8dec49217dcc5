"""The operators under torch.ops.gemmrt, which stand for gemmrt's calls in a traced graph.

Eager calls on ordinary tensors go round them, and save the dispatcher's time.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._errors import InvalidError
from .._frameworks import framework_of
from .._gemm import GEMM
from .._layouts import Block, dtype_name
from .._operation import Operation
from .._quantize import QUANTIZE
from .._runtime import PlanOptions, select_device

_SCHEMA_TYPES: dict[Any, str] = {
    bool: "bool",
    int: "SymInt",
    float: "float",
    str | None: "str?",
    Block: "SymInt[]",
    Block | None: "SymInt[]?",
    Any: "ScalarType?",
}

_library = torch.library.Library("gemmrt", "DEF")


def _declare(settings: Any) -> list[str]:
    """A named tuple's fields as a schema has them, with the options spread out."""
    return [
        ", ".join(_declare(kind)) if kind is PlanOptions else f"{_SCHEMA_TYPES[kind]} {name}"
        for name, kind in settings.__annotations__.items()
    ]


class _Operators:
    """An operation's two operators: NAME gives its results, and NAME_out takes them first."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.inputs = [name for name in operation.Operands._fields if name not in operation.outputs]
        arguments = ", ".join(
            [f"Tensor{'' if name in operation.required else '?'} {name}" for name in self.inputs]
            + [f"float {name}" for name in operation.scalars]
            + _declare(operation.Settings)
        )
        results = ", ".join("Tensor" for _ in operation.outputs)
        written = ", ".join(
            f"Tensor({alias}!) {name}" for alias, name in zip("ab", operation.outputs, strict=False)
        )
        _register(operation.name, f"({arguments}) -> ({results})", self._run, self._fake)
        _register(f"{operation.name}_out", f"({written}, {arguments}) -> ()", self._write, _nothing)

    def _parse(self, names: Sequence[str], arguments: Sequence[Any]) -> tuple[Any, Any, Any]:
        operation, rest = self.operation, iter(arguments)
        tensors = operation.Operands(**dict(zip(names, rest, strict=False)))
        scalars = [next(rest) for _ in operation.scalars]
        values: Any = [tuple(value) if isinstance(value, list) else value for value in rest]
        options = operation.Settings._fields.index("options")
        return (
            tensors,
            operation.Settings(*values[:options], PlanOptions(*values[options:])),
            scalars,
        )

    def _run(self, *arguments: Any) -> Any:
        return _returned(self.operation.run(*self._parse(self.inputs, arguments)))

    def _write(self, *arguments: Any) -> None:
        self.operation.run(*self._parse([*self.operation.outputs, *self.inputs], arguments))

    def _fake(self, *arguments: Any) -> Any:
        tensors, settings, _ = self._parse(self.inputs, arguments)
        like = tensors[0]
        results = [
            like.new_empty(
                shape, dtype=_torch_dtype(dtype) or native_fp8(like.device, settings.device)
            )
            for shape, dtype in self.operation.results(tensors, settings)
        ]
        return _returned(results)


def _returned(results: Sequence[Tensor]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _nothing(*arguments: Any) -> None:
    """An operator that writes into its arguments has no result to describe."""


def _register(name: str, schema: str, run: Callable[..., Any], fake: Callable[..., Any]) -> None:
    _library.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
    for key in ("CPU", "CUDA"):
        _library.impl(name, run, key)
    # For inference: as in an eager call, no result asks for a gradient.
    _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
    torch.library.register_fake(f"gemmrt::{name}", fake, lib=_library)


_Operators(GEMM)
_Operators(QUANTIZE)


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

    def record(self, operation: Operation, tensors: Any, settings: Any, scalars: Any) -> Any:
        outputs = [tensors[index] for index in operation.output_indices]
        inputs = [t for index, t in enumerate(tensors) if index not in operation.output_indices]
        *values, dtype, device, options = settings
        arguments = (*inputs, *scalars, *values, _torch_dtype(dtype), device, *options)
        if outputs[0] is None:
            results = getattr(torch.ops.gemmrt, operation.name).default(*arguments)
            return results if len(outputs) > 1 else [results]
        getattr(torch.ops.gemmrt, f"{operation.name}_out").default(*outputs, *arguments)
        return outputs
