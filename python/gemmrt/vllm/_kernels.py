"""gemmrt's linear and moe as kernels that vLLM selects. vLLM loads and shards the weights."""

import functools
import logging
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from vllm import __version_tuple__ as vllm_version
from vllm import envs
from vllm.model_executor.kernels.linear import _POSSIBLE_FP8_BLOCK_KERNELS, _POSSIBLE_FP8_KERNELS
from vllm.model_executor.kernels.linear.scaled_mm.BlockScaledMMLinearKernel import (
    Fp8BlockScaledMMLinearKernel,
)
from vllm.model_executor.kernels.linear.scaled_mm.ScaledMMLinearKernel import (
    FP8ScaledMMLinearKernel,
)
from vllm.model_executor.layers.fused_moe import modular_kernel
from vllm.model_executor.layers.fused_moe.oracle import fp8 as moe_oracle
from vllm.model_executor.layers.fused_moe.topk_weight_and_reduce import TopKWeightAndReduceNoOP
from vllm.model_executor.layers.quantization.utils.quant_utils import (
    get_fp8_min_max,
    kFp8Dynamic128Sym,
)
from vllm.model_executor.utils import replace_parameter
from vllm.platforms import current_platform

from .. import __version__
from .._errors import Error
from .._layouts import FP8_DTYPES, dtype_name
from .._runtime import PlanOptions
from .._weights import Shuffled
from ..torch import linear, moe, scaled_matmul
from ..torch._formats import TILE, as_weight, device_of, to_tiles
from . import report

_MAX_EXPERTS, _MAX_TOP_K, _MAX_TOKENS = 1024, 16, 65536
_SIXTEEN_BIT = (torch.bfloat16, torch.float16)
# Some models read other layers' weights themselves, and expect a matrix.
_SHUFFLED_LAYERS = (".qkv_proj", ".o_proj", ".gate_up_proj", ".down_proj")
_ACTIVATIONS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "silu": lambda given: {"limit": given.clamp_limit},
    "gelu": lambda given: {"activation": "gelu"},
    "gelu_tanh": lambda given: {"activation": "gelu_tanh"},
    "swigluoai": lambda given: {"alpha": 1.702, "beta": 1.0, "limit": 7.0, "interleaved": True},
    "swigluoai_uninterleave": lambda given: {
        "alpha": given.alpha,
        "beta": given.beta,
        "limit": given.clamp_limit,
    },
    "swiglustep": lambda given: {
        "activation": "silu_then_limit",
        "limit": given.clamp_limit or 7.0,
    },
    "situ": lambda given: {
        "activation": "situ",
        "alpha": given.activation_situ_beta,
        "beta": given.activation_situ_linear_beta,
    },
}


@functools.cache
def _device_failure() -> str | None:
    """Tries a call, which also loads the kernels before any graph is captured."""
    x = torch.zeros(1, 128, dtype=torch.bfloat16, device=current_platform.device_type)
    try:
        linear(x, x.to(current_platform.fp8_dtype()))
    except Error as error:
        return str(error)
    return None


def _options() -> PlanOptions:
    return PlanOptions(constant_weights=True, batch_invariant=bool(envs.VLLM_BATCH_INVARIANT))


def _shuffles(*weights: Tensor) -> bool:
    whole_tiles = not any(extent % TILE for each in weights for extent in each.shape[-2:])
    return whole_tiles and device_of(weights[0].device).prefers_shuffled


def _is_plain_fp8(key: Any) -> bool:
    return bool(key and dtype_name(key.dtype) in FP8_DTYPES and key.symmetric and not key.scale2)


def _decline(layers: str, reason: str) -> tuple[bool, str]:
    report(f"gemmrt leaves {layers} to vLLM's own kernel: {reason}", logging.WARNING)
    return False, reason


class _Linear:
    """What the two linear kernels share. vLLM's compiler sees gemmrt's operators."""

    config: Any

    def __init__(self, config: Any, *arguments: Any, **keywords: Any) -> None:
        super().__init__(config, *arguments, **keywords)  # type: ignore[call-arg]
        self.options, self.max_value = _options(), get_fp8_min_max()[1]
        report(
            f"gemmrt {__version__} runs the linear layers with {config.weight_quant_key} weights"
        )

    @classmethod
    def is_supported(cls, compute_capability: int | None = None) -> tuple[bool, str | None]:
        failure = _device_failure()
        return _decline("linear layers", failure) if failure else (True, None)

    @classmethod
    def can_implement(cls, config: Any) -> tuple[bool, str | None]:
        weights, activations = config.weight_quant_key, config.activation_quant_key
        if not (_is_plain_fp8(weights) and _is_plain_fp8(activations)):
            return _decline("linear layers", f"they multiply {activations} by {weights}")
        if activations.scale.static and not activations.scale.group_shape.is_per_tensor():
            return _decline("linear layers", f"their activations are {activations}")
        if config.input_dtype not in (*_SIXTEEN_BIT, torch.float32):
            return _decline("linear layers", f"their input is {config.input_dtype}")
        return True, None

    @classmethod
    def supports_batch_invariance(cls) -> bool:
        return True

    def _linear(self, x: Tensor, weight: Tensor, scale: Tensor, **keywords: Any) -> Tensor:
        shared = {"max_value": self.max_value, "options": self.options}
        y: Tensor = linear(x, weight, scale, out_dtype=self.config.out_dtype, **shared, **keywords)
        return y


class GemmrtBlockLinearKernel(_Linear, Fp8BlockScaledMMLinearKernel):  # type: ignore[misc]
    def process_weights_after_loading(self, layer: Any) -> None:
        super().process_weights_after_loading(layer)
        if getattr(layer, "prefix", "").endswith(_SHUFFLED_LAYERS) and _shuffles(layer.weight):
            replace_parameter(layer, "weight", to_tiles(layer.weight))

    def apply_weights(self, layer: Any, x: Tensor, bias: Tensor | None = None, **_: Any) -> Tensor:
        scale = getattr(layer, "weight_scale_inv", None)
        scale = layer.weight_scale if scale is None else scale
        return self._linear(
            x, as_weight(layer.weight), scale, bias=bias, weight_block=self._block()
        )

    def apply_block_scaled_mm(self, A: Tensor, B: Tensor, As: Tensor, Bs: Tensor) -> Tensor:
        """For a model that quantises the input itself."""
        keywords = {"weight_block": self._block(), "out_dtype": self.config.out_dtype}
        y: Tensor = scaled_matmul(A, as_weight(B), As, Bs, options=self.options, **keywords)
        return y

    def _block(self) -> tuple[int, int]:
        return self.weight_group_shape.row, self.weight_group_shape.col


class GemmrtLinearKernel(_Linear, FP8ScaledMMLinearKernel):  # type: ignore[misc]
    """For scales per tensor or per channel. vLLM holds these weights as [K, N]."""

    def apply_weights(self, layer: Any, x: Tensor, bias: Tensor | None = None) -> Any:
        weight, scale, x_scale, upper_bound = self._get_layer_params(layer)
        per_tensor = self.config.activation_quant_key.scale.group_shape.is_per_tensor()
        if upper_bound is not None or (per_tensor and x_scale is None):
            return super().apply_weights(layer, x, bias)  # vLLM's quantiser, then apply_scaled_mm
        return self._linear(x, weight.t(), scale.reshape(-1), bias=bias, x_scale=x_scale)

    def apply_scaled_mm(
        self,
        *,
        A: Tensor,
        B: Tensor,
        out_dtype: Any,
        As: Tensor,
        Bs: Tensor,
        bias: Tensor | None,
        output_shape: list[int],
    ) -> Any:
        keywords = {"bias": bias, "out_dtype": out_dtype, "options": self.options}
        return scaled_matmul(A, B.t(), As.reshape(-1), Bs.reshape(-1), **keywords).view(
            output_shape
        )


class GemmrtExperts(modular_kernel.FusedMoEExpertsModular):  # type: ignore[misc]
    @staticmethod
    def activation_format() -> Any:
        return modular_kernel.FusedMoEActivationFormat.Standard

    @staticmethod
    def _supports_current_device() -> bool:
        return _device_failure() is None

    @staticmethod
    def _supports_no_act_and_mul() -> bool:
        return False

    @staticmethod
    def _supports_quant_scheme(weight_key: Any, activation_key: Any) -> bool:
        both_fp8 = _is_plain_fp8(weight_key) and _is_plain_fp8(activation_key)
        return both_fp8 and not activation_key.scale.static

    @staticmethod
    def executed_activation_key(weight_key: Any, activation_key: Any) -> Any:
        """A checkpoint that asks for one dynamic scale per token or tensor gets finer ones."""
        dynamic = _is_plain_fp8(activation_key) and not activation_key.scale.static
        return kFp8Dynamic128Sym if dynamic else activation_key

    @staticmethod
    def _supports_activation(activation: Any) -> bool:
        return activation.value in _ACTIVATIONS

    @staticmethod
    def _supports_parallel_config(moe_parallel_config: Any) -> bool:
        return True

    @staticmethod
    def _supports_batch_invariance() -> bool:
        return True

    @staticmethod
    def prepare_fp8_weights(
        layer: Any, w13: Tensor, w2: Tensor, *scales: Tensor
    ) -> tuple[Tensor, ...]:
        """vLLM calls this from 0.35 on."""
        if _shuffles(w13, w2):
            w13, w2 = to_tiles(w13).view(w13.shape), to_tiles(w2).view(w2.shape)
        return w13, w2, *scales[:2]

    @property
    def expects_unquantized_inputs(self) -> bool:
        """Tokens that cross between ranks are quantised first, by vLLM."""
        return not self.moe_config.moe_parallel_config.use_all2all_kernels

    def finalize_weight_and_reduce_impl(self) -> Any:
        return TopKWeightAndReduceNoOP()

    def workspace_shapes(
        self, M: int, N: int, K: int, *_: Any, **__: Any
    ) -> tuple[tuple[int, ...], ...]:
        """moe takes its workspace from PyTorch's allocator."""
        return (0,), (0,), (M, K)

    def apply(
        self,
        output: Tensor,
        hidden_states: Tensor,
        w1: Tensor,
        w2: Tensor,
        topk_weights: Tensor,
        topk_ids: Tensor,
        activation: Any,
        expert_map: Tensor | None,
        a1q_scale: Tensor | None,
        apply_router_weight_on_input: bool,
        **_: Any,
    ) -> None:
        weights: list[Any] = [w1, w2]
        if vllm_version >= (0, 35) and _shuffles(w1, w2):
            weights = [Shuffled(each, *each.shape[1:]) for each in weights]
        shares = torch.ones_like(topk_weights) if apply_router_weight_on_input else topk_weights
        per_token = a1q_scale is not None and a1q_scale.numel() > 1
        for first in range(0, len(output), _MAX_TOKENS):
            tokens = slice(first, first + _MAX_TOKENS)
            moe(
                hidden_states[tokens],
                weights[0],
                weights[1],
                topk_ids[tokens],
                shares[tokens],
                out=output[tokens],
                x_scale=a1q_scale[tokens] if a1q_scale is not None and per_token else a1q_scale,
                w13_scale=self.w1_scale,
                w2_scale=self.w2_scale,
                w13_block=self.block_shape,
                w2_block=self.block_shape,
                w13_bias=self.w1_bias,
                w2_bias=self.w2_bias,
                expert_map=expert_map,
                max_value=get_fp8_min_max()[1],
                options=_options(),
                **_ACTIVATIONS[activation.value](self.activation_config),
            )


def _activation_format(config: Any) -> Any:
    if hasattr(config, "activation_format"):
        return config.activation_format
    formats = modular_kernel.FusedMoEActivationFormat
    batched = config.moe_parallel_config.use_batched_activation_format
    return formats.BatchedExperts if batched else formats.Standard


def _moe_refusal(config: Any, weight_key: Any, activation_key: Any) -> str | None:
    if config.moe_backend != "auto":
        return f"the MoE backend is set to {config.moe_backend}"
    if config.in_dtype not in _SIXTEEN_BIT:
        return f"their input is {config.in_dtype}"
    if config.num_local_experts > _MAX_EXPERTS or config.experts_per_token > _MAX_TOP_K:
        return f"moe takes at most {_MAX_EXPERTS} experts and a top-k of {_MAX_TOP_K}"
    if config.activation.value == "situ" and not config.activation_situ_linear_beta:
        return "their SiTU leaves the up projection unbounded"
    reason: str | None = GemmrtExperts.is_supported_config(
        GemmrtExperts, config, weight_key, activation_key, _activation_format(config)
    )[1]
    return _device_failure() or reason


def _select_moe_backend(
    theirs: Callable[..., Any], config: Any, weight_key: Any, activation_key: Any, **keywords: Any
) -> Any:
    if reason := _moe_refusal(config, weight_key, activation_key):
        _decline("MoE layers", reason)
        return theirs(config, weight_key, activation_key, **keywords)
    report(f"gemmrt {__version__} runs the MoE layers with {weight_key} weights")
    return moe_oracle.Fp8MoeBackend.TRITON, GemmrtExperts  # for which vLLM converts nothing


@functools.cache
def install() -> None:
    # vLLM's own registration puts a kernel behind fallbacks that always accept.
    platform = current_platform._enum
    _POSSIBLE_FP8_BLOCK_KERNELS.setdefault(platform, []).insert(0, GemmrtBlockLinearKernel)
    _POSSIBLE_FP8_KERNELS.setdefault(platform, []).insert(0, GemmrtLinearKernel)

    # Only a whole platform can register experts, and the quantisation methods import this by name.
    theirs = moe_oracle.select_fp8_moe_backend
    ours = functools.partial(_select_moe_backend, theirs)
    for name, module in list(sys.modules.items()):
        if name.startswith("vllm.") and vars(module).get("select_fp8_moe_backend") is theirs:
            vars(module)["select_fp8_moe_backend"] = ours

    # Part of the key of vLLM's cache of compiled graphs, which hold the kernels' calls.
    envs.environment_variables["GEMMRT_VLLM"] = lambda: __version__
