"""The gradients that adapters on frozen weights need. Quantising counts as the identity."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, functional

from .._errors import UnsupportedError
from .._frameworks import framework_of
from .._linear import LINEAR
from .._moe import MOE
from .._operation import Operation
from ._formats import widen


def _describe(operation: Operation, tensors: Any, settings: Any, grad: Tensor) -> Any:
    framework = framework_of(Tensor)
    metadata = framework.inspect(tensors._replace(out=grad))[1]
    return operation.describe(operation.layouts(framework, metadata, settings), settings, [])


def _linear(tensors: Any, settings: Any, grad: Tensor, wanted: Sequence[str]) -> dict[str, Tensor]:
    x = tensors.x.contiguous()
    desc = _describe(LINEAR, tensors._replace(x=x), settings, grad)
    rows, found = grad.view(desc.m, desc.n), {}
    if "x" in wanted:
        weight = widen(
            tensors.weight, tensors.weight_scale, desc.weight, desc.weight_scale, (desc.n, desc.k)
        )
        found["x"] = rows.to(x.dtype) @ weight.to(x.dtype)
    if "bias" in wanted:
        found["bias"] = rows.sum(0, dtype=torch.float32)
    if "weight" in wanted and tensors.weight.dtype == x.dtype:
        found["weight"] = rows.to(x.dtype).t() @ x.view(desc.m, desc.k)
    return found


def activate(both: Tensor, settings: Any) -> Tensor:
    gate, up = (both[:, ::2], both[:, 1::2]) if settings.interleaved else both.chunk(2, -1)
    alpha, beta, limit = settings.alpha or 1.0, settings.beta, settings.limit or float("inf")
    activated: Tensor
    if settings.activation == "silu":
        gate = gate.clamp(max=limit)
        activated = gate * torch.sigmoid(alpha * gate) * (up.clamp(-limit, limit) + beta)
    elif settings.activation == "silu_then_limit":
        activated = functional.silu(gate).clamp(max=limit) * up.clamp(-limit, limit)
    elif settings.activation == "situ":
        activated = alpha * (gate / alpha).tanh() * gate.sigmoid() * beta * (up / beta).tanh()
    else:
        approximate = "tanh" if settings.activation == "gelu_tanh" else "none"
        activated = functional.gelu(gate, approximate=approximate) * up
    return activated


def _moe(tensors: Any, settings: Any, grad: Tensor, wanted: Sequence[str]) -> dict[str, Tensor]:
    """Recomputes one expert at a time, so that only one is ever held widened."""
    if tensors.x_scale is not None:
        return {}
    x, ids, shares = (
        each.reshape(-1, each.shape[-1]).contiguous()
        for each in (tensors.x, tensors.topk_ids, tensors.topk_weights)
    )
    grad = grad.view(x.shape)
    desc = _describe(MOE, tensors._replace(x=x, topk_ids=ids, topk_weights=shares), settings, grad)
    if (mapping := tensors.expert_map) is not None:
        known = (ids >= 0) & (ids < len(mapping))
        ids = torch.where(known, mapping[ids.clamp(0, len(mapping) - 1)], -1)

    def project(rows: Tensor, name: str, extents: tuple[int, int], expert: int) -> Tensor:
        data, scales, bias = (getattr(tensors, name + part) for part in ("", "_scale", "_bias"))
        weight = widen(
            data, scales, getattr(desc, name), getattr(desc, f"{name}_scale"), extents, expert
        )
        y = (rows.to(x.dtype) @ weight.to(x.dtype).t()).float()
        return y if bias is None else y + bias.expand(desc.experts, -1)[expert]

    x_grad, share_grad = (torch.zeros_like(each, dtype=torch.float32) for each in (x, shares))
    for expert in ids[(ids >= 0) & (ids < desc.experts)].unique().tolist():
        tokens, slots = torch.where(ids == expert)
        rows = x[tokens].requires_grad_()
        with torch.enable_grad():
            both = project(rows, "w13", (2 * desc.intermediate, desc.hidden), expert)
            y = project(activate(both, settings), "w2", (desc.hidden, desc.intermediate), expert)
        arriving = grad[tokens].float()
        share_grad[tokens, slots] = (arriving * y.detach()).sum(-1)
        (row_grad,) = torch.autograd.grad(y, rows, arriving * shares[tokens, slots, None])
        x_grad.index_add_(0, tokens, row_grad.float())
    return {"x": x_grad, "topk_weights": share_grad}


_GRADIENTS: dict[Operation, Callable[..., dict[str, Tensor]]] = {LINEAR: _linear, MOE: _moe}


# The nodes of autograd's graph that only cast, move or rearrange one tensor.
_REARRANGING = re.compile(
    "(Alias|Clone|Expand|Permute|ReshapeAlias|Select|Slice|Split|SplitWithSizes|Squeeze|T|ToCopy|Transpose"
    r"|Unbind|UnsafeView|Unsqueeze|View)Backward\d"
)


def _is_parameter(tensor: Tensor) -> bool:
    """Or a view of one, or, where autograd's graph can be read, a copy."""
    if isinstance(tensor if tensor._base is None else tensor._base, Parameter):
        return True
    if torch.compiler.is_dynamo_compiling() or type(tensor) is not Tensor:
        return False
    node: Any = tensor.grad_fn
    while node is not None and _REARRANGING.fullmatch(node.name()):
        node = node.next_functions[0][0]
    return isinstance(getattr(node, "variable", None), Parameter)


def asks_for_gradient(operation: Operation, tensor: Any) -> bool:
    """To an operation that has no gradients, a parameter is a frozen weight."""
    if not getattr(tensor, "requires_grad", False):
        return False
    return operation in _GRADIENTS or not _is_parameter(tensor)


def gradients(
    operation: Operation, tensors: Any, settings: Any, grad: Tensor, wanted: Sequence[str]
) -> list[Tensor]:
    tensors = operation.Operands(*(None if each is None else each.detach() for each in tensors))
    found = {}
    if operation in _GRADIENTS:
        found = _GRADIENTS[operation](tensors, settings, grad.detach().contiguous(), wanted)
    results = []
    for name in wanted:
        if name not in found:
            raise UnsupportedError(
                f"gemmrt's {operation.name} has no gradient for {name}; detach it, or use "
                "gemmrt.linear or gemmrt.moe on frozen weights"
            )
        operand = getattr(tensors, name)
        results.append(found[name].to(operand.dtype).reshape(operand.shape).contiguous())
    return results
