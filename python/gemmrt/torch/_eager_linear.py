"""A short way for the call that models make most, which pays for a linear layer's second launch.

It repeats an earlier call on x, a weight, its scales, and any bias and hint. PyTorch's compiler has
a guard that compares tensors with earlier ones in a fraction of the time that reading them takes.
There are no rules here: every other call, and every error, is left to Operation.run.
"""

from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch._C import _is_tracing
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from .._abi import check
from .._frameworks import framework_of
from .._linear import LINEAR
from .._operation import CACHED_PROBLEMS, Call

_C: Any = torch._C
_HAS_GUARD = hasattr(_C._dynamo.guards, "TensorGuards")
_pack = LINEAR.pack
_earlier: dict[Any, tuple[Any, ...]] = {}


def _remember(key: Any, tensors: Any, given: Any) -> tuple[Any, ...]:
    """Gives the guard, the call if it is a plain one, and what follows from the tensors."""
    settings, address_bits = key[:2]
    framework = framework_of(Tensor)
    alignment = address_bits & -address_bits or 16
    call = LINEAR.prepared(framework, framework.inspect(tensors)[1], alignment, settings)
    gpu, guards = given[0].device.index, _C._dynamo.guards
    if len(_earlier) >= CACHED_PROBLEMS:
        _earlier.clear()
    entry = _earlier[key] = (
        guards.TensorGuards(*given, dynamic_dims_sizes=None, dynamic_dims_strides=None).check,
        call if type(call) is Call and not call.doubts else None,
        any(each.requires_grad for each in given),
        gpu,
        guards._empty_strided_cpu if gpu is None else guards._empty_strided_cuda,
    )
    return entry


def run(tensors: Any, settings: Any) -> Tensor | None:
    """Gives None for a call that it does not take."""
    x, weight, out, bias, scale, x_scale, hint = tensors
    if (
        is_dynamo_compiling()
        or type(x) is not Tensor
        or scale is None
        or out is not None
        or x_scale is not None
        or is_in_torch_dispatch_mode()
        or _is_tracing()
        or forward_ad._current_level >= 0
        or not _HAS_GUARD
    ):
        return None
    try:
        x_at, weight_at, scale_at = x.data_ptr(), weight.data_ptr(), scale.data_ptr()
        given: Any = (x, weight, scale)
        key: Any = (settings, (x_at | weight_at) & 15, x.shape, weight.shape, scale.shape)
        bias_at = hint_at = 0
        if bias is not None:
            given, key, bias_at = (*given, bias), (*key, bias.shape), bias.data_ptr()
        if hint is not None:
            given, key, hint_at = (*given, hint), (*key, "hint", hint.shape), hint.data_ptr()
        entry = _earlier.get(key)
        if entry is None or not entry[0](*given):
            entry = _remember(key, tensors, given)
    except (AttributeError, RuntimeError, TypeError):
        return None
    _, call, requires_grad, gpu, empty = entry
    if call is None or (requires_grad and is_grad_enabled()):
        return None
    stream = workspace_at = 0
    if gpu is not None:
        if gpu != _C._cuda_getDevice():
            return None
        stream = _C._cuda_getCurrentRawStream(gpu)
    y: Tensor = empty(*call.outputs[0][1])
    plan = call.plan
    if call.workspace:
        workspace = empty(*call.workspace)
        workspace_at = workspace.data_ptr()
    packed = _pack(
        x_at, weight_at, y.data_ptr(), bias_at, scale_at, 0, hint_at, call.sizes[0],
        workspace_at, plan.workspace_bytes, stream,
    )  # fmt: skip
    if status := plan.execute(plan.handle, packed):
        check(status)
    return y
