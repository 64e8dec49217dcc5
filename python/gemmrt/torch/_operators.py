"""The operators under torch.ops.gemmrt, which stand for gemmrt's calls in a traced graph."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .._errors import InvalidError, UnsupportedError
from .._gemm import GEMM
from .._layouts import Block, dtype_name
from .._linear import LINEAR
from .._moe import MOE
from .._operation import Operation
from .._quantize import QUANTIZE, QUANTIZE_STATIC
from .._runtime import PlanOptions
from . import _conversion
from ._formats import device_of
from ._gradients import asks_for_gradient, gradients

_SCHEMA_TYPES: dict[Any, str] = {
    bool: "bool",
    int: "SymInt",
    float: "float",
    str: "str",
    str | None: "str?",
    Block | None: "SymInt[]?",
    Any: "ScalarType?",
}

_library = torch.library.Library("gemmrt", "DEF")


def _register(
    name: str, schema: str, run: Any, fake: Any, backward: Any = None, save: Any = None
) -> None:
    _library.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
    for key in ("CPU", "CUDA"):
        _library.impl(name, run, key)
    torch.library.register_fake(f"gemmrt::{name}", fake, lib=_library)
    if backward:
        torch.library.register_autograd(
            f"gemmrt::{name}", backward, setup_context=save, lib=_library
        )
    else:
        _library.impl(name, torch.library.fallthrough_kernel, "Autograd")


def _declare(settings: Any) -> list[str]:
    """A named tuple's fields as a schema has them, with the options spread out.

    A setting that joins a released operator comes last, with a default.
    """
    declared = []
    for name, kind in settings.__annotations__.items():
        if kind is PlanOptions:
            declared += [f"{_SCHEMA_TYPES[of]} {each}" for each, of in kind.__annotations__.items()]
        else:
            default = (
                f"={settings._field_defaults[name]}" if name in settings._field_defaults else ""
            )
            declared.append(f"{_SCHEMA_TYPES[kind]} {name}{default}")
    return declared


def _keep(ctx: Any, tensors: Sequence[Tensor | None]) -> None:
    """save_for_backward refuses tensors that were made under inference_mode."""
    ctx.untracked = {i: t for i, t in enumerate(tensors) if t is not None and t.is_inference()}
    ctx.save_for_backward(*(None if i in ctx.untracked else t for i, t in enumerate(tensors)))


def _kept(ctx: Any) -> list[Tensor | None]:
    return [ctx.untracked.get(i, t) for i, t in enumerate(ctx.saved_tensors)]


class _Operators:
    """An operation's operators: NAME gives its results, and NAME_out takes them first.

    NAME_backward is an operator so that a missing gradient is an error only when it is asked for,
    and not when a compiler traces the backward pass.
    """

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
        autograd = {"backward": self._backward, "save": self._save}
        name = operation.name
        _register(name, f"({arguments}) -> ({results})", self._run, self._fake, **autograd)
        _register(f"{name}_out", f"({written}, {arguments}) -> ()", self._write, lambda *_: None)
        schema = f"(Tensor grad, str[] wanted, {arguments}) -> Tensor[]"
        _register(f"{name}_backward", schema, self._gradients, self._fake_gradients)

    def _parse(self, names: Sequence[str], arguments: Sequence[Any]) -> tuple[Any, Any, Any]:
        operation, rest = self.operation, iter(arguments)
        tensors = operation.Operands(**dict(zip(names, rest, strict=False)))
        scalars = [next(rest) for _ in operation.scalars]
        if operation is GEMM and tensors.c is None:
            scalars[1] = 0.0  # programs that 0.1 saved have a beta even so
        values: Any = [tuple(value) if isinstance(value, list) else value for value in rest]
        first = operation.Settings._fields.index("options")
        options = slice(first, first + len(PlanOptions._fields))
        values[options] = [PlanOptions(*values[options])]
        return tensors, operation.Settings(*values), scalars

    def _run(self, *arguments: Any) -> Any:
        return _returned(self.operation.run(*self._parse(self.inputs, arguments)))

    def _write(self, *arguments: Any) -> None:
        self.operation.run(*self._parse([*self.operation.outputs, *self.inputs], arguments))

    def _fake(self, *arguments: Any) -> Any:
        tensors, settings, _ = self._parse(self.inputs, arguments)
        like = tensors[0]
        results = [
            like.new_empty(
                shape, dtype=torch_dtype(dtype) or native_fp8(like.device, settings.device)
            )
            for shape, dtype in self.operation.results(tensors, settings)
        ]
        return _returned(results)

    def _save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        tensors, ctx.rest = list(inputs[: len(self.inputs)]), inputs[len(self.inputs) :]
        if not any(asks_for_gradient(self.operation, each) for each in tensors):
            ctx.mark_non_differentiable(*(output if isinstance(output, tuple) else [output]))
            return
        if self.operation is LINEAR and not tensors[1].requires_grad:
            # Only the weight's gradient reads x, which may thus be freed or overwritten.
            tensors[0] = tensors[0].new_empty(()).expand(tensors[0].shape)
        _keep(ctx, tensors)

    def _backward(self, ctx: Any, *grads: Tensor) -> Any:
        return once_differentiable(self._first_backward)(ctx, *grads)

    def _first_backward(self, ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        needs = ctx.needs_input_grad
        # The result does not depend on the hint.
        wanted = [
            name
            for name, need in zip(self.inputs, needs, strict=False)
            if need and name != "next_weights"
        ]
        backward = getattr(torch.ops.gemmrt, f"{self.operation.name}_backward")
        found = dict(zip(wanted, backward(grad, wanted, *_kept(ctx), *ctx.rest), strict=True))
        return (*map(found.get, self.inputs), *[None] * (len(needs) - len(self.inputs)))

    def _gradients(self, grad: Tensor, wanted: Sequence[str], *arguments: Any) -> list[Tensor]:
        tensors, settings, _ = self._parse(self.inputs, arguments)
        return gradients(self.operation, tensors, settings, grad, wanted)

    def _fake_gradients(self, grad: Tensor, wanted: Sequence[str], *arguments: Any) -> list[Tensor]:
        operands = [arguments[self.inputs.index(name)] for name in wanted]
        return [each.new_empty(each.shape) for each in operands]


def native_fp8(device: torch.device, requested: str | None = None) -> Any:
    """The fp8 dtype that gemmrt runs on a PyTorch device."""
    return getattr(
        torch, "float8_e4m3fn" if device.type == "meta" else device_of(device, requested).fp8
    )


def _returned(results: Sequence[Tensor]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def torch_dtype(dtype: Any) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    if not hasattr(torch, dtype_name(dtype)):
        raise InvalidError(f"{dtype} is not a dtype")
    return getattr(torch, dtype_name(dtype))


def _refuse_gradient(grad: Tensor, source: Tensor) -> Tensor:
    raise UnsupportedError(
        "a gemmrt call with out=, or with another framework's tensor, has no gradient"
    )


def _register_written() -> None:
    """written(out, source) is a copy of `out` that depends on `source`. Its backward raises."""
    schema = "(Tensor out, Tensor source) -> Tensor"
    _register(
        "written",
        schema,
        lambda out, source: out.clone(),
        lambda out, source: torch.empty_like(out),
        save=lambda ctx, inputs, output: ctx.save_for_backward(inputs[1]),
        backward=lambda ctx, grad: (
            grad,
            torch.ops.gemmrt.written_backward(grad, *ctx.saved_tensors),
        ),
    )
    _register(
        "written_backward", schema, _refuse_gradient, lambda grad, source: torch.empty_like(source)
    )


for _operation in (GEMM, QUANTIZE, QUANTIZE_STATIC, LINEAR, MOE):
    _Operators(_operation)
_register("prepare_weights", _conversion.SCHEMA, _conversion.run, _conversion.fake)
_register_written()
