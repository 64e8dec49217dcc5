"""A linear layer with the block-scaled weights of an FP8 checkpoint."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._errors import InvalidError
from .._layouts import FP8_DTYPES, block_counts, dtype_name
from .._operations import quantize, scaled_matmul
from .._runtime import DEFAULT_OPTIONS, PlanOptions
from .._weights import prepare_weights
from ._operators import native_fp8

# Module.to casts every floating-point buffer, so these pass through it as integers.
_CARRIER_OF_BUFFER = {"weight": torch.uint8, "weight_scale_inv": torch.int32}


class FP8Linear(torch.nn.Module):
    """Computes x @ (weight * weight_scale_inv).T + bias, quantising x on each call.

    Its state dict is a checkpoint's: `weight` in fp8, `weight_scale_inv` with one scale for each
    `block`, and `bias` in `dtype`. Loading it, or moving the layer, converts the weight where the
    GPU has the other fp8 encoding. The result has the dtype of x, and no gradient.
    """

    weight: Tensor
    weight_scale_inv: Tensor
    bias: Tensor | None

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = False,
        device: torch.device | str | int | None = None,
        dtype: torch.dtype | None = None,
        *,
        block: Sequence[int] = (128, 128),
        options: PlanOptions = DEFAULT_OPTIONS,
    ) -> None:
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        self.block = tuple(block)
        self.options = options
        self._awaited: set[str] = set()
        shape = (out_features, in_features)
        scale = torch.ones(block_counts(*shape, block), dtype=torch.float32, device=device)
        zeros = torch.zeros(shape, dtype=torch.uint8, device=device)
        self.register_buffer("weight", zeros.view(torch.float8_e4m3fn))
        self.register_buffer("weight_scale_inv", scale)
        self.register_buffer(
            "bias", torch.zeros(out_features, dtype=dtype, device=device) if bias else None
        )

    def forward(self, x: Tensor) -> Tensor:
        rows = x if x.dim() == 2 else x.reshape(-1, x.shape[-1])
        weight, block = self.weight, (1, self.block[1])
        values, scale = quantize(rows, block=block, dtype=weight.dtype)
        y: Tensor = scaled_matmul(
            values,
            weight,
            scale,
            self.weight_scale_inv,
            a_block=block,
            weight_block=self.block,
            bias=self.bias,
            out_dtype=x.dtype,
            options=self.options,
        )
        return y if x.dim() == 2 else y.view(*x.shape[:-1], self.out_features)

    def prepare(self) -> None:
        """Converts the weight to the GPU's encoding. Call it after filling the buffers by hand."""
        if not self.weight.is_cuda or self.weight.dtype == native_fp8(self.weight.device):
            return
        weight: Any
        weight, self.weight_scale_inv = prepare_weights(
            self.weight, self.weight_scale_inv, block=self.block, shuffle=False
        )
        self.weight = weight

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, block={self.block}"
        )

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "FP8Linear":
        dtypes = {name: getattr(self, name).dtype for name in _CARRIER_OF_BUFFER}
        for name, carrier in _CARRIER_OF_BUFFER.items():
            setattr(self, name, getattr(self, name).view(carrier))
        try:
            super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        finally:
            for name, dtype in dtypes.items():
                setattr(self, name, getattr(self, name).view(dtype))
        if not self._awaited:
            self.prepare()
        return self

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        arriving = {name for name in _CARRIER_OF_BUFFER if prefix + name in state_dict}
        if "weight" in arriving:
            dtype = state_dict[prefix + "weight"].dtype
            # Copying would cast, and so drop the scale that the values need.
            if dtype_name(dtype) not in FP8_DTYPES:
                raise InvalidError(f"{prefix}weight is {dtype}; quantise it with gemmrt.quantize")
            self.weight = self.weight.view(dtype)
        super()._load_from_state_dict(state_dict, prefix, *rest)
        self.weight_scale_inv = self.weight_scale_inv.float()  # assign=True keeps a 16-bit dtype
        if arriving:
            # A sharded checkpoint may bring the two apart, and they have to be converted together.
            self._awaited = (self._awaited or set(_CARRIER_OF_BUFFER)) - arriving
            if not self._awaited:
                self.prepare()
