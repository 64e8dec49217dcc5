"""A linear layer with the block-scaled weights of an FP8 checkpoint."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._conversion import prepare_weights
from .._errors import InvalidError
from .._layouts import FP8_DTYPES, HOST, Layout, as_block, block_counts, dtype_name
from .._linear import linear
from .._runtime import DEFAULT_OPTIONS, PlanOptions
from .._scales import describe_scale, same_but_for_ones
from ._formats import (
    TILE,
    apply_uncast,
    as_weight,
    device_of,
    from_tiles,
    scale_values,
    spread_scales,
)

_QUANTIZED = ("weight", "weight_scale_inv")
_SCALE_NAMES = ("weight_scale_inv", "weight_scale", "scale")


class FP8Linear(torch.nn.Module):
    """Computes x @ (weight * weight_scale_inv).T + bias, quantising x on each call.

    Its state dict is a checkpoint's: `weight` in fp8, `weight_scale_inv` with one scale for each
    `block` (by default 128x128), and `bias` in `dtype`. Loading it, or moving the layer, converts
    the weight to the GPU's encoding. A GPU that prefers shuffled weights gets them unless `shuffle`
    is off, and `weight` then has four axes. The result has x's dtype, and passes a gradient to x.
    """

    weight: Tensor
    weight_scale_inv: Tensor
    bias: Tensor | None
    shuffle = False  # for a layer that 0.1 pickled

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = False,
        device: torch.device | str | int | None = None,
        dtype: torch.dtype | None = None,
        *,
        block: Sequence[int] | None = None,
        options: PlanOptions = DEFAULT_OPTIONS,
        shuffle: bool = True,
    ) -> None:
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        self.block = as_block(block) or (128, 128)
        self.options = options
        self.shuffle = shuffle
        self._awaited: set[str] = set()
        shape = (out_features, in_features)
        scale = torch.ones(block_counts(*shape, self.block), dtype=torch.float32, device=device)
        zeros = torch.zeros(shape, dtype=torch.uint8, device=device)
        self.register_buffer("weight", zeros.view(torch.float8_e4m3fn))
        self.register_buffer("weight_scale_inv", scale)
        self.register_buffer(
            "bias", torch.zeros(out_features, dtype=dtype, device=device) if bias else None
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = linear(
            x,
            as_weight(self.weight),
            self.weight_scale_inv,
            bias=self.bias,
            weight_block=self.block,
            options=self.options,
        )
        return y

    def prepare(self) -> None:
        """Converts the weight for the GPU. Call it after filling the buffers by hand."""
        self.weight, self.weight_scale_inv = self._converted()

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, block={self.block}"
        )

    def _best_form(self) -> tuple[torch.dtype, bool]:
        weight = self.weight
        if not weight.is_cuda:  # the host runs either encoding
            return weight.dtype, weight.dim() == 4
        device = device_of(weight.device)
        return getattr(torch, device.fp8), device.prefers_shuffled

    def _converted(self) -> tuple[Tensor, Tensor]:
        dtype, shuffle = self._best_form()
        # Only whole tiles, so that the weight keeps its size.
        shuffle &= self.shuffle and self.out_features % TILE == self.in_features % TILE == 0
        if (dtype, shuffle) == (self.weight.dtype, self.weight.dim() == 4):
            return self.weight, self.weight_scale_inv
        weight: Any
        weight, scale = prepare_weights(
            as_weight(self.weight),
            self.weight_scale_inv,
            block=self.block,
            dtype=dtype,
            shuffle=shuffle,
        )
        tiles = (self.out_features // TILE, self.in_features // TILE, TILE, TILE)
        return weight.data.view(tiles) if shuffle else weight, scale

    def _fitted_scale(self, key: str, scale: Tensor) -> Tensor:
        """A checkpoint's scales, in the buffer's shape. Coarser ones are repeated."""
        extents = (self.out_features, self.in_features)
        needed = block_counts(*extents, self.block)
        scale = scale if scale.dtype == torch.int8 else scale_values(scale)
        layout = Layout(key, tuple(scale.shape), scale.stride(), dtype_name(scale.dtype), HOST)
        doubts: list[str] = []
        fits = same_but_for_ones(scale.shape, needed)
        found = describe_scale(layout, extents, 1, self.block if fits else None, doubts)
        block = (found.block_mn, found.block_k)
        sides = zip(block_counts(*extents, block), block, self.block, strict=True)
        if doubts or not all(count == 1 or (own and side % own == 0) for count, side, own in sides):
            raise InvalidError(
                f"{layout}, and the layer's {self.block} blocks of {list(extents)} need "
                f"{list(needed)}; if {block} blocks are meant, make it with block={block}"
            )
        return spread_scales(scale, found, extents, self.block).contiguous()

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "FP8Linear":
        kept = {id(getattr(self, name)) for name in _QUANTIZED}
        super()._apply(  # type: ignore[no-untyped-call]
            lambda tensor: apply_uncast(fn, tensor) if id(tensor) in kept else fn(tensor), recurse
        )
        if not self._awaited:
            self.prepare()
        return self

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if self.weight.dim() == 4:
            destination[prefix + "weight"] = from_tiles(self.weight)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, metadata: dict[str, Any], *rest: Any
    ) -> None:
        if key := next((prefix + name for name in _SCALE_NAMES if prefix + name in state_dict), ""):
            scale = self._fitted_scale(key, state_dict.pop(key).detach())
            state_dict[prefix + "weight_scale_inv"] = scale
        if (weight := state_dict.get(prefix + "weight")) is not None:
            # Copying would cast, and so drop the scale that the values need.
            if dtype_name(weight.dtype) not in FP8_DTYPES:
                raise InvalidError(
                    f"{prefix}weight is {weight.dtype}; quantise it with gemmrt.quantize"
                )
            if weight.shape != (self.out_features, self.in_features):
                needed = [self.out_features, self.in_features]
                raise InvalidError(
                    f"{prefix}weight has shape {list(weight.shape)}; it needs {needed}"
                )
            state_dict[prefix + "weight"] = weight.detach()
            self.weight = self.weight.view(weight.dtype).view(weight.shape)
        super()._load_from_state_dict(state_dict, prefix, metadata, *rest)
        if arrived := {name for name in _QUANTIZED if prefix + name in state_dict}:
            # A sharded checkpoint may bring the two apart, and they have to be converted together.
            self._awaited = (self._awaited or set(_QUANTIZED)) - arrived
            if self._awaited:
                return
            if metadata.get("assign_to_params_buffers"):  # the memory is the caller's
                self.prepare()
            else:
                self._prepare_in_place()

    def _prepare_in_place(self) -> None:
        """The buffers keep their addresses, which a captured graph holds."""
        weight, scale = self._converted()
        if weight is not self.weight:
            self.weight = self.weight.view(weight.dtype).view(weight.shape).copy_(weight)
            self.weight_scale_inv.copy_(scale)
