"""vLLM's Triton kernels for an MoE layer in block fp8, with its own routing, quantising and sum."""

import functools
import json
import os
from pathlib import Path
from typing import Any

import torch
from cases import Case
from workload import Launch, Tensors, installed

BLOCK = [128, 128]


def _module(name: str = "") -> Any:
    return installed(f"vllm.model_executor.layers.fused_moe{name and '.'}{name}")


def _tilings(case: Case) -> dict[str, dict[str, int] | None]:
    """Its own choice and, as it has few tables for the H100, that of its table for the H200."""
    name = (
        f"E={case.groups},N={case.k},device_name=NVIDIA_H200,"
        "dtype=fp8_w8a8,block_shape=[128,128].json"
    )
    path = Path(_module().__file__).parent / "configs" / name
    if not path.exists():
        return {"own": None}
    table = json.loads(path.read_text())
    nearest = min(filter(str.isdigit, table), key=lambda tokens: abs(int(tokens) - case.m))
    return {"own": None, "h200": table[nearest]}


def _layer_config(case: Case) -> Any:
    package = _module()
    return package.FusedMoEConfig(
        num_experts=case.groups,
        num_local_experts=case.groups,
        num_logical_experts=case.groups,
        experts_per_token=case.top_k,
        hidden_dim=case.n,
        intermediate_size=case.k,
        activation=package.MoEActivation.SILU,
        device="cuda",
        routing_method=package.RoutingMethodType.Renormalize,
        moe_parallel_config=package.FusedMoEParallelConfig.make_no_parallel(),
        in_dtype=torch.bfloat16,
    )


def vllm_launches(case: Case, ids: torch.Tensor, weights: torch.Tensor) -> dict[str, Launch]:
    """Each leaves its result in a tensor of its own, as "returned"."""
    # With DeepGEMM beside it, vLLM rounds its scales to powers of two, which is another result.
    os.environ["VLLM_USE_DEEP_GEMM"] = "0"
    if not (ids.is_cuda and installed("vllm")):  # its kernels cannot be rehearsed on a CPU
        return {}
    layer = _layer_config(case)

    def call_function(t: Tensors, quantization: Any) -> Any:
        return _module("fused_moe").fused_experts(
            t["x"], t["w13"], t["w2"], weights, ids, quant_config=quantization
        )

    def call_as_served(t: Tensors, quantization: Any) -> torch.Tensor:
        experts = _module("experts.triton_moe").TritonExperts(layer, quantization)
        shapes = experts.workspace_shapes(
            case.m, 2 * case.k, case.n, case.top_k, case.groups, case.groups, None, layer.activation
        )
        first, second, result = (t["x"].new_empty(shape) for shape in shapes)
        x, scale = _module("utils").moe_kernel_quantize_input(
            t["x"], None, quantization.quant_dtype, False, BLOCK
        )
        experts.apply(
            *(result, x, t["w13"], t["w2"], weights, ids, layer.activation, case.groups),
            expert_map=None,
            a1q_scale=scale,
            a2_scale=None,
            workspace13=first,
            workspace2=second,
            expert_tokens_meta=None,
            apply_router_weight_on_input=False,
        )
        return result

    def launch(call: Any, tiling: dict[str, int] | None, t: Tensors) -> None:
        quantization = _module("config").fp8_w8a8_moe_quant_config(
            t["w13_scale"], t["w2_scale"], block_shape=BLOCK
        )
        with _module().override_config(tiling):
            t["returned"] = call(t, quantization)

    return {
        f"vllm/{call.__name__}/{name}": functools.partial(launch, call, tiling)
        for call in (call_function, call_as_served)
        for name, tiling in _tilings(case).items()
    }
