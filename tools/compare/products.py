"""For plain products and quantisation: the inputs, a reference, and each contender's call."""

import math
from typing import Any

import torch
from arena import FP8, Arena
from cases import MASKED_CAPACITY, QUANTIZE_BLOCKS, Case
from torch.nn.functional import pad, silu
from workload import (
    CONSTANT_WEIGHTS,
    Launch,
    Tensors,
    Workload,
    deep_gemm_launches,
    peer_device,
    product_check,
    relative_error,
    scaled,
)

import gemmrt


def blocks(extent: int) -> int:
    return math.ceil(extent / 128)


def fp8_product(
    a: torch.Tensor, a_scale: torch.Tensor, b: torch.Tensor, b_scale: torch.Tensor
) -> torch.Tensor:
    return scaled(a, a_scale, (1, 128)) @ scaled(b, b_scale, (128, 128)).T


def block_weights(arena: Arena, sets: int, n: int, k: int) -> Tensors:
    scale = arena.take("fp8 scale", sets, (blocks(n), blocks(k)))
    # cuBLASLt wants rows of scales on 16-byte boundaries.
    padded = pad(scale, (0, -blocks(k) % 4))[..., : blocks(k)]
    return {"b": arena.take("fp8", sets, (n, k)), "b_scale": scale, "b_scale_padded": padded}


def block_scaled(
    rows: int, a_scale: str = "a_scale", b_scale: str = "b_scale", **settings: Any
) -> Launch:
    return lambda t: gemmrt.scaled_matmul(
        t["a"][:rows],
        t["b"],
        t[a_scale][:rows],
        t[b_scale],
        a_block=(1, 128),
        weight_block=(128, 128),
        out=t["out"][:rows],
        **settings,
    )


def block_scaled_peers(m: int, a: torch.Tensor) -> dict[str, Launch]:
    """Both want transposed scales for a multiple of 4 rows, and cuBLASLt computes those rows."""
    return {
        "cublaslt": block_scaled(m + -m % 4, b_scale="b_scale_padded", device=peer_device(a)),
        **deep_gemm_launches(
            lambda module, t: module.fp8_gemm_nt(
                (t["a"][:m], t["a_scale"][:m]), (t["b"], t["b_scale"]), t["out"][:m]
            )
        ),
    }


def set_counts(case: Case, arena: Arena, foreign: bool) -> tuple[int, int]:
    """Of the activations and the output, and of the weights."""
    rows = case.groups * (case.n if foreign else case.m + case.n)
    sets = arena.set_count(rows * case.k * (1 if case.dtype == "fp8" else 2))
    return 1 if foreign else sets, sets


def _sixteen_bit(case: Case, arena: Arena, foreign: bool) -> Workload:
    a_sets, sets = set_counts(case, arena, foreign)
    a = arena.take(case.dtype, a_sets, (case.m, case.k))
    kn = case.layout == "kn"
    b = arena.take(case.dtype, sets, (case.k, case.n) if kn else (case.n, case.k))

    def ours(**settings: Any) -> Launch:
        return lambda t: gemmrt.matmul(t["a"], t["b"], out=t["out"], **settings)

    launches = {
        "gemmrt": ours(),
        "constant_weights": ours(options=CONSTANT_WEIGHTS),
        "cublaslt": ours(device=peer_device(a)),
        # For unaligned rows, cuBLAS may know better than cuBLASLt's first choice.
        "cublas" if case.suite == "unaligned" else "torch": lambda t: torch.mm(
            t["a"], t["b"], out=t["out"]
        ),
    }
    out = arena.outputs(a.dtype, a_sets, (case.m, case.n))
    check = product_check(lambda t: t["a"].float() @ t["b"].float())
    operands = {"a": a, "b": b if kn else b.mT, "out": out}
    return Workload(operands, launches, check, a if foreign else None)


def _fp8(case: Case, arena: Arena, foreign: bool) -> Workload:
    a_sets, sets = set_counts(case, arena, foreign)
    m, padded_m = case.m, case.m + -case.m % 4
    a_scale = arena.take("fp8 scale", a_sets, (blocks(case.k), padded_m)).mT
    operands = {
        "a": arena.take("fp8", a_sets, (padded_m, case.k)),
        "a_scale": a_scale,
        "a_scale_row_major": a_scale.contiguous(),
        **block_weights(arena, sets, case.n, case.k),
        "out": arena.outputs(torch.bfloat16, a_sets, (padded_m, case.n)),
    }
    launches = {
        "gemmrt": block_scaled(m),
        "row_major_scales": block_scaled(m, "a_scale_row_major"),
        "constant_weights": block_scaled(m, options=CONSTANT_WEIGHTS),
        **block_scaled_peers(m, a_scale),
    }
    check = product_check(lambda t: fp8_product(t["a"], t["a_scale"], t["b"], t["b_scale"])[:m])
    return Workload(operands, launches, check, operands["a"] if foreign else None)


def _per_channel(case: Case, arena: Arena, foreign: bool) -> Workload:
    a_sets, sets = set_counts(case, arena, foreign)
    operands = {
        "a": arena.take("fp8", a_sets, (case.m, case.k)),
        "b": arena.take("fp8", sets, (case.n, case.k)),
        "a_scale": arena.take("fp8 scale", a_sets, (case.m, 1)),
        "b_scale": arena.take("fp8 scale", sets, (case.n, 1)),
        "out": arena.outputs(torch.bfloat16, a_sets, (case.m, case.n)),
    }
    launches: dict[str, Launch] = {
        "gemmrt": lambda t: gemmrt.scaled_matmul(
            t["a"], t["b"], t["a_scale"], t["b_scale"], out=t["out"]
        ),
        "scaled_mm": lambda t: torch._scaled_mm(
            t["a"],
            t["b"].T,
            t["a_scale"],
            t["b_scale"].view(1, -1),
            out_dtype=torch.bfloat16,
            use_fast_accum=False,
            out=t["out"],
        ),
    }
    if not operands["a"].is_cuda:
        del launches["scaled_mm"]  # which takes only one scale on a CPU
    check = product_check(
        lambda t: (t["a"].float() * t["a_scale"]) @ (t["b"].float() * t["b_scale"]).T
    )
    return Workload(operands, launches, check, operands["a"] if foreign else None)


def _grouped(case: Case, arena: Arena) -> Workload:
    masked = case.layout == "masked"
    _, sets = set_counts(case, arena, foreign=False)
    *batch, capacity = (case.groups, MASKED_CAPACITY) if masked else (case.groups * case.m,)
    a_scale = arena.take("fp8 scale", sets, (*batch, blocks(case.k), capacity)).mT
    operands = {
        "a": arena.take("fp8", sets, (*batch, capacity, case.k)),
        "b": arena.take("fp8", sets, (case.groups, case.n, case.k)),
        "a_scale": a_scale,
        "a_scale_row_major": a_scale.contiguous(),
        "b_scale": arena.take("fp8 scale", sets, (case.groups, blocks(case.n), blocks(case.k))),
        "out": arena.outputs(torch.bfloat16, sets, (*batch, capacity, case.n)),
    }
    indices = torch.arange(case.groups, dtype=torch.int32)
    rows = torch.full_like(indices, case.m)
    starts = None if masked else indices * case.m
    group_of_row = indices.repeat_interleave(case.m)

    def ours(a_scales: str = "a_scale", **settings: Any) -> Launch:
        return lambda t: gemmrt.grouped_matmul(
            t["a"],
            t["b"],
            t[a_scales],
            t["b_scale"],
            group_rows=rows,
            group_starts=starts,
            expected_rows=case.m,
            a_block=(1, 128),
            weight_block=(128, 128),
            out=t["out"],
            **settings,
        )

    def theirs(module: Any, t: Tensors) -> None:
        arguments = (t["a"], t["a_scale"]), (t["b"], t["b_scale"]), t["out"]
        if masked:
            module.m_grouped_fp8_gemm_nt_masked(*arguments, rows, case.m)
        else:
            module.m_grouped_fp8_gemm_nt_contiguous(*arguments, group_of_row)

    def reference(t: Tensors) -> torch.Tensor:
        a, scale = (t[n][:, : case.m] if masked else t[n].split(case.m) for n in ("a", "a_scale"))
        groups = [fp8_product(*group) for group in zip(a, scale, t["b"], t["b_scale"], strict=True)]
        return torch.stack(groups) if masked else torch.cat(groups)

    launches = {
        "gemmrt": ours(),
        "row_major_scales": ours("a_scale_row_major"),
        "constant_weights": ours(options=CONSTANT_WEIGHTS),
        **deep_gemm_launches(theirs),
    }
    return Workload(operands, launches, product_check(reference))


def quantize_workload(case: Case, arena: Arena) -> Workload:
    """The peer is a copy that moves as many bytes, so the speed-up is the share of its rate."""
    block, fused = QUANTIZE_BLOCKS[case.layout], case.layout.startswith("silu")
    shape, cols = (case.m, case.k), case.k * (2 if fused else 1)
    counts = [
        math.ceil(extent / (side or extent)) for extent, side in zip(shape, block, strict=True)
    ]
    sets = arena.set_count(2 * case.m * cols)
    # An odd size would put the copy on a slower path, and flatter the result.
    copied = (case.m * (2 * cols + case.k) + 4 * math.prod(counts)) // 1024 * 512
    operands = {
        "x": arena.take("bf16", sets, (case.m, cols)),
        "out": arena.outputs(FP8, sets, shape),
        "scale": arena.outputs(torch.float32, sets, counts),
        "from": arena.take("fp8", sets, (copied,)).view(torch.uint8),
        "to": arena.outputs(torch.uint8, sets, (copied,)),
    }

    def error(contender: str, t: Tensors) -> float:
        if contender == "copy":
            return 0.0 if torch.equal(t["to"], t["from"]) else math.inf
        x = t["x"].float()
        wanted = silu(x[:, : case.k]) * x[:, case.k :] if fused else x
        return relative_error(scaled(t["out"], t["scale"], block), wanted, 2**-4)

    launches: dict[str, Launch] = {
        "gemmrt": lambda t: gemmrt.quantize(
            t["x"], block=block, silu_mul=fused, out=(t["out"], t["scale"])
        ),
        "copy": lambda t: t["to"].copy_(t["from"]),
    }
    return Workload(operands, launches, error)


def gemm_workload(case: Case, arena: Arena, foreign: bool) -> Workload:
    if case.groups > 1:
        return _grouped(case, arena)
    if case.layout == "per-channel":
        return _per_channel(case, arena, foreign)
    return (_fp8 if case.dtype == "fp8" else _sixteen_bit)(case, arena, foreign)
