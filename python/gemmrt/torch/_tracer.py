"""Decides which calls become operators, and records them.

Eager calls on ordinary tensors that need no gradient go round them, and save the dispatcher's time.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _is_tracing
from torch._C._autograd import CreationMeta, _get_creation_meta
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.nn import Parameter
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from .. import _tracing
from .._errors import UnsupportedError, warn
from .._gemm import GEMM
from .._operation import Operation
from .._runtime import DEFAULT_OPTIONS
from . import _conversion, _eager_linear
from ._gradients import asks_for_gradient
from ._operators import torch_dtype


def _has_history(out: Any) -> bool:
    """Autograd keeps none for a parameter that is being filled, or for an inference tensor."""
    if not isinstance(out, Tensor):
        return False
    whole = out if out._base is None else out._base
    if whole.is_leaf and whole.requires_grad:
        return False
    if is_dynamo_compiling():
        return True
    if whole is not out and _get_creation_meta(out) != CreationMeta.DEFAULT:
        warn(
            "out is a view to which autograd can add no history, such as a chunk, so a backward "
            "pass leaves this call out. Pass a slice, or use torch.no_grad"
        )
        return False
    return not out.is_inference()


def _mark_written(outputs: Sequence[Any], sources: Sequence[Tensor]) -> None:
    """Makes a backward pass through tensors that a call wrote raise, and not miss the call."""
    for out in outputs:
        if sources and _has_history(out):
            marked = out.detach()
            for source in sources:
                marked = torch.ops.gemmrt.written.default(marked, source)
            out.copy_(marked)


def _refuse_tangents(tensors: Any) -> None:
    if any(
        isinstance(t, Tensor) and forward_ad.unpack_dual(t).tangent is not None for t in tensors
    ):
        raise UnsupportedError("gemmrt has no forward-mode gradient")


def _needs_history(operation: Operation, tensors: Any) -> bool:
    if any(asks_for_gradient(operation, t) for t in tensors):
        return True
    inputs = (t for index, t in enumerate(tensors) if index not in operation.output_indices)
    if operation is GEMM and any(getattr(t, "requires_grad", False) for t in inputs):
        warn(
            "this product gives its Parameter no gradient; gemmrt.linear does. To keep the "
            "parameter frozen without this warning, detach it or use torch.no_grad"
        )
    return False


def _arguments(operation: Operation, tensors: Any, settings: Any, scalars: Any) -> list[Any]:
    """An operator's, but for any outputs."""
    # A compiler's backward pass no longer knows a parameter from an input.
    arguments = [
        t.detach()
        if getattr(t, "requires_grad", False) and not asks_for_gradient(operation, t)
        else t
        for index, t in enumerate(tensors)
        if index not in operation.output_indices
    ]
    arguments.extend(scalars)
    for name, value in zip(operation.Settings._fields, settings, strict=False):
        if name == "options":
            arguments.extend(value or DEFAULT_OPTIONS)
        elif name == "device":
            arguments.append(None if value is None else str(value))
        elif isinstance(value, tuple) and torch._C._get_tracing_state():  # extents are tensors
            arguments.append(tuple(map(int, value)))
        else:
            arguments.append(torch_dtype(value) if name == "dtype" else value)
    return arguments


class _OperatorTracer:
    eager_linear = staticmethod(_eager_linear.run)

    def traces(self, tensor: Any) -> bool:
        return isinstance(tensor, Tensor) and (
            is_dynamo_compiling() or tensor.is_meta or is_in_torch_dispatch_mode() or _is_tracing()
        )

    def record_conversion(self, weight: Any, scale: Any, *settings: Any) -> tuple[Any, Any]:
        block, dtype, shuffle, device = settings
        named = None if device is None else str(device)
        return _conversion.record(weight, scale, block, torch_dtype(dtype), shuffle, named)

    def records(self, operation: Operation, tensors: Any) -> bool:
        """Also whatever needs a gradient. Every eager call passes here, so most call no helper."""
        like = tensors[0]
        if type(like) is not Tensor and type(like) is not Parameter:
            # A subclass, such as a fake tensor, may have no memory of its own.
            return isinstance(like, Tensor)
        if is_dynamo_compiling() or like.is_meta or is_in_torch_dispatch_mode() or _is_tracing():
            return True
        if forward_ad._current_level >= 0:
            _refuse_tangents(tensors)
        if torch.is_grad_enabled():
            for t in tensors:
                if t is not None and getattr(t, "requires_grad", False):
                    return _needs_history(operation, tensors)
        return False

    def record(self, operation: Operation, tensors: Any, settings: Any, scalars: Any) -> Any:
        outputs = [tensors[index] for index in operation.output_indices]
        is_mixed = any(t is not None and not isinstance(t, Tensor) for t in tensors)
        if is_mixed and not self.traces(tensors[0]):  # no operator takes another framework's
            outputs = operation.run(tensors, settings, scalars)
        elif outputs[0] is None:
            operator = getattr(torch.ops.gemmrt, operation.name).default
            results = operator(*_arguments(operation, tensors, settings, scalars))
            return results if len(outputs) > 1 else [results]
        else:
            operator = getattr(torch.ops.gemmrt, f"{operation.name}_out").default
            operator(*outputs, *_arguments(operation, tensors, settings, scalars))
        if torch.is_grad_enabled():
            _mark_written(outputs, [t for t in tensors if asks_for_gradient(operation, t)])
        return outputs


_tracing.tracer = _OperatorTracer()
