"""transformers' quantised layers, with their own parameters and gemmrt's arithmetic."""

import inspect
import math
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.integrations.finegrained_fp8 import FP8Experts, FP8GroupedLinear, FP8Linear

from .._errors import InvalidError
from .._layouts import FP8_DTYPES, Block, block_counts, dtype_name
from .._runtime import PlanOptions
from .._scales import same_but_for_ones
from .._weights import Packed, Shuffled
from ..torch import linear, moe, prepare_weights
from ..torch._formats import TILE, apply_uncast, device_of, scale_values
from ..torch._gradients import activate

_CHECKPOINT_FP8 = torch.float8_e4m3fn
_OPTIONS = PlanOptions(constant_weights=True)


class Projection(NamedTuple):
    """The names of a weight and its scales."""

    weight: str
    scale: str
    pieces: int = 1
    """Gate and up are quantised apart, and then joined."""


def _sixteen_bit(x: Tensor) -> Tensor:
    return x.bfloat16() if x.dtype == torch.float32 else x


class QuantizedLayer(nn.Module):
    """Keeps a checkpoint's weights frozen, uncast, and in the form that their device runs best."""

    projections: tuple[Projection, ...]
    block_size: Any = None
    controls: dict[str, Any]
    """How activations are quantised, as keywords of linear and moe."""
    block: Block | None = None
    """That of the scales that were loaded; None for 4-bit weights."""
    shuffled = False

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def quantized(self) -> Iterator[tuple[Projection, Tensor, Tensor]]:
        for each in self.projections:
            yield each, getattr(self, each.weight), getattr(self, each.scale)

    def finish_loading(self, name: str) -> None:
        for each, weight, scale in self.quantized():
            weight.requires_grad_(False)
            scale.requires_grad_(False)
            if weight.is_floating_point():
                if dtype_name(weight.dtype) not in FP8_DTYPES:
                    raise InvalidError(
                        f"{name}.{each.weight} is {weight.dtype}; with scales it needs to be e4m3"
                    )
                self.block = self._block_of(f"{name}.{each.scale}", each, weight, scale)
                if not scale.is_meta:
                    scale.data = scale_values(scale.data)
        self._convert_for_the_device()

    def _block_of(self, name: str, each: Projection, weight: Tensor, scale: Tensor) -> Block:
        *experts, rows, cols = weight.shape
        blocks = [self.block] if self.block else [self.block_size, (0, 0), (1, 0)]
        shapes = {}
        for block in map(tuple, filter(None, blocks)):
            down, across = block_counts(rows // each.pieces, cols, block)
            shapes[block] = [*experts, down * each.pieces, across]
            if same_but_for_ones(scale.shape, shapes[block]):
                return block
        raise InvalidError(
            f"{name} has shape {list(scale.shape)}; weights of {list(weight.shape)} need "
            + " or ".join(map(str, shapes.values()))
        )

    def _as_weight(self, stored: Tensor) -> Any:
        return Shuffled(stored, *stored.shape[-2:]) if self.shuffled else stored

    def _converted(
        self, each: Projection, dtype: torch.dtype, shuffle: bool
    ) -> tuple[Tensor, Tensor]:
        weight, scale = (getattr(self, name).detach() for name in each[:2])
        if self.block is None or (weight.dtype, self.shuffled) == (dtype, shuffle):
            return weight, scale
        rows, cols = weight.shape[-2] // each.pieces, weight.shape[-1]
        pieces = weight.view(-1, rows, cols)
        scales = scale.reshape(len(pieces), *block_counts(rows, cols, self.block))
        converted: Any
        converted, scales = prepare_weights(
            self._as_weight(pieces), scales, block=self.block, dtype=dtype, shuffle=shuffle
        )
        return (converted.data if shuffle else converted).view(weight.shape), scales.view(
            scale.shape
        )

    def _convert(self, dtype: torch.dtype, shuffle: bool) -> None:
        for each, weight, scale in self.quantized():
            weight.data, scale.data = self._converted(each, dtype, shuffle)
        self.shuffled = shuffle

    def _convert_for_the_device(self) -> None:
        weights = [(each, weight) for each, weight, _ in self.quantized()]
        if self.block is None or weights[0][1].is_meta:
            return
        device, groups = device_of(weights[0][1].device), getattr(self, "n_groups", 1)
        # Only whole tiles, so that the parameters keep their shapes.
        whole = not any(
            w.shape[-2] % (TILE * each.pieces * groups) or w.shape[-1] % TILE for each, w in weights
        )
        self._convert(getattr(torch, device.fp8), device.prefers_shuffled and whole)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        kept = {id(tensor) for _, *tensors in self.quantized() for tensor in tensors}
        super()._apply(  # type: ignore[no-untyped-call]
            lambda tensor: apply_uncast(fn, tensor) if id(tensor) in kept else fn(tensor), recurse
        )
        self._convert_for_the_device()
        return self

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for each, weight, _ in self.quantized():
            if self.shuffled or weight.dtype == torch.float8_e4m3fnuz:
                saved = self._converted(each, _CHECKPOINT_FP8, False)
                destination[prefix + each.weight], destination[prefix + each.scale] = saved

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        # Loading casts, which would round values and take e8m0 bytes for numbers.
        for each, weight, scale in self.quantized():
            needed = _CHECKPOINT_FP8 if self.block else weight.dtype
            given = state_dict.get(prefix + each.weight)
            if given is not None and given.dtype != needed:
                raise InvalidError(f"{prefix}{each.weight} is {given.dtype}; it needs {needed}")
            given = state_dict.get(prefix + each.scale)
            if given is not None and given.element_size() == 1:
                state_dict[prefix + each.scale] = (
                    scale_values(given) if self.block else given.view(scale.dtype)
                )
        if any(prefix + name in state_dict for each in self.projections for name in each[:2]):
            self._convert(_CHECKPOINT_FP8, False)
        super()._load_from_state_dict(state_dict, prefix, *rest)
        self._convert_for_the_device()

    def _project(
        self,
        x: Tensor,
        weight: Tensor,
        scale: Tensor,
        static: Tensor | None,
        **keywords: Any,
    ) -> Tensor:
        keywords |= {"options": _OPTIONS, "out_dtype": x.dtype}
        if self.block is None:
            x, stored = _sixteen_bit(x), Packed(weight, "mxfp4")
        else:
            stored = self._as_weight(weight)
            keywords["weight_block"] = self.block
            # A static scale was calibrated for the range of the checkpoint's encoding.
            if static is not None and weight.dtype == _CHECKPOINT_FP8:
                keywords["x_scale"] = static.detach()
            else:
                x = x if self.controls["quantize"] else _sixteen_bit(x)
                keywords |= self.controls
        y: Tensor = linear(x, stored, scale, **keywords)
        return y


class Linear(QuantizedLayer, FP8Linear):  # type: ignore[misc]
    projections = (Projection("weight", "weight_scale_inv"),)
    next_parameters: dict[str, Any] | None = None
    """Those of the layer that probably runs next: its own table, which follows replacements."""

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight
        hint = self.next_parameters.get("weight") if self.next_parameters else None
        # That layer may be sharded, offloaded or on another device.
        is_at_hand = type(hint) is nn.Parameter and hint.device == weight.device
        return self._project(
            input,
            weight,
            self.weight_scale_inv,
            self.activation_scale,
            bias=self.bias,
            next_weights=hint if is_at_hand else None,
        )


class GroupedLinear(QuantizedLayer, FP8GroupedLinear):  # type: ignore[misc]
    """Each group of rows takes its own slice of x [..., groups, K]."""

    projections = Linear.projections

    def forward(self, x: Tensor) -> Tensor:
        groups, scale = self.n_groups, self.weight_scale_inv
        scales = [scale] * groups if scale.numel() == 1 else scale.chunk(groups)
        parts = zip(x.unbind(-2), self.weight.chunk(groups), scales, strict=True)
        y = torch.stack([self._project(*part, self.activation_scale) for part in parts], -2)
        return y if self.bias is None else y + self.bias.view(groups, -1)


def _activation_of(experts: Any) -> dict[str, Any] | None:
    """The keywords under which moe computes what the module's own gate does, if there are any."""
    limit, alpha = (getattr(experts, name, None) or 0.0 for name in ("limit", "swiglu_alpha"))
    caps = [getattr(experts, f"{name}_softcap", None) or 1.0 for name in ("gate", "up")]
    candidates = [
        ("silu", 0.0, 0.0, limit),
        ("silu", alpha, 1.0, limit),
        ("silu_then_limit", 0.0, 0.0, limit),
        ("gelu", 0.0, 0.0, 0.0),
        ("gelu_tanh", 0.0, 0.0, 0.0),
        ("situ", *caps, 0.0),
    ]
    values = torch.linspace(-8, 8, 33, dtype=torch.float32, device="cpu").sinh()
    probe = torch.cartesian_prod(values, values)
    expected = experts._apply_gate(probe)
    for candidate in candidates:
        keywords = dict(zip(("activation", "alpha", "beta", "limit"), candidate, strict=True))
        found = activate(probe, SimpleNamespace(interleaved=False, **keywords))
        if torch.allclose(found, expected, rtol=1e-4, atol=1e-3):
            return keywords
    return None


class Experts(QuantizedLayer, FP8Experts):  # type: ignore[misc]
    activation: dict[str, Any] | None = None
    """None for experts that moe cannot compute, which run one by one."""

    @property
    def projections(self) -> tuple[Projection, ...]:  # type: ignore[override]
        first = ("gate_up_proj", 2) if self.has_gate else ("up_proj", 1)
        return tuple(
            Projection(name, f"{name}_scale_inv", pieces)
            for name, pieces in (first, ("down_proj", 1))
        )

    def finish_loading(self, name: str) -> None:
        super().finish_loading(name)
        self.activation = _activation_of(self) if self.has_gate else None

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        if self.activation is None:
            loop: Callable[..., Tensor] = inspect.unwrap(FP8Experts.forward)
            return loop(self, hidden_states, top_k_index, top_k_weights)
        w13, w2 = self.gate_up_proj, self.down_proj
        keywords: Any = {
            "w13_scale": self.gate_up_proj_scale_inv,
            "w2_scale": self.down_proj_scale_inv,
        }
        if self.block:
            w13, w2 = self._as_weight(w13), self._as_weight(w2)
            keywords["w13_scale"], keywords["w13_block"] = self._joined_scale(self.block)
            keywords |= {"w2_block": self.block, **self.controls}
        else:
            w13, w2 = Packed(w13, "mxfp4"), Packed(w2, "mxfp4")
        y: Tensor = moe(
            _sixteen_bit(hidden_states),
            w13,
            w2,
            top_k_index,
            top_k_weights,
            options=_OPTIONS,
            out_dtype=hidden_states.dtype,
            **keywords,
            **self.activation,
        )
        return y

    def _joined_scale(self, block: Block) -> tuple[Tensor, Block]:
        """The scales of gate and up, for blocks that run through both."""
        scale, half = self.gate_up_proj_scale_inv, self.gate_up_proj.shape[1] // 2
        side = math.gcd(block[0], half)
        if block[0] not in (0, side):  # the gate ends inside a block
            pieces = scale.unflatten(1, (2, -1)).repeat_interleave(block[0] // side, 2)
            scale = pieces[:, :, : half // side].flatten(1, 2)
        return scale, (side, block[1])

    def linear(
        self,
        input: Tensor,
        weight: Tensor,
        weight_scale_inv: Tensor,
        activation_scale: Tensor | None = None,
    ) -> Tensor:
        """What transformers' loop over the experts calls. As in moe, the scales are dynamic."""
        if self.has_gate and self.block and weight.shape == self.gate_up_proj.shape[1:]:
            halves = zip(weight.chunk(2), weight_scale_inv.chunk(2), strict=True)
            return torch.cat([self._project(input, *half, None) for half in halves], -1)
        return self._project(input, weight, weight_scale_inv, None)


class GptOssExperts(QuantizedLayer):
    """Has the tensors of gpt-oss's MXFP4 checkpoints, under their own names."""

    projections = tuple(
        Projection(f"{name}_blocks", f"{name}_scales") for name in ("gate_up_proj", "down_proj")
    )

    def __init__(self, dense: Any) -> None:
        super().__init__()
        self.num_experts, self.alpha, self.limit = dense.num_experts, dense.alpha, dense.limit
        for name in ("gate_up_proj", "down_proj"):
            experts, cols, rows = getattr(dense, name).shape
            for part, axes in (("blocks", (cols // 32, 16)), ("scales", (cols // 32,))):
                stored = torch.empty(experts, rows, *axes, dtype=torch.uint8, device="meta")
                setattr(self, f"{name}_{part}", nn.Parameter(stored, requires_grad=False))
            setattr(self, f"{name}_bias", getattr(dense, f"{name}_bias"))

    def finish_loading(self, name: str) -> None:
        self.requires_grad_(False)

    def forward(
        self, hidden_states: Tensor, router_indices: Tensor, routing_weights: Tensor
    ) -> Tensor:
        (_, w13, w13_scale), (_, w2, w2_scale) = self.quantized()
        y: Tensor = moe(
            _sixteen_bit(hidden_states),
            Packed(w13.flatten(-2), "mxfp4"),
            Packed(w2.flatten(-2), "mxfp4"),
            router_indices,
            routing_weights,
            w13_scale=w13_scale,
            w2_scale=w2_scale,
            w13_bias=self.gate_up_proj_bias,
            w2_bias=self.down_proj_bias,
            interleaved=True,
            alpha=self.alpha,
            beta=1.0,
            limit=self.limit,
            options=_OPTIONS,
            out_dtype=hidden_states.dtype,
        )
        return y


REPLACEMENTS: dict[type, type] = {
    FP8Linear: Linear,
    FP8GroupedLinear: GroupedLinear,
    FP8Experts: Experts,
}
