"""Whole linear and MoE layers, as a model runs them: behind a foreign kernel, from bf16."""

import functools
from typing import Any

import torch
from arena import E2M1_VALUES, FP8, Arena
from beside_vllm import vllm_launches
from cases import Case
from products import block_scaled_peers, block_weights, blocks, fp8_product
from reading import Reader
from torch.nn.functional import linear, silu
from workload import CONSTANT_WEIGHTS, Launch, Tensors, Workload, once, product_check, scaled

import gemmrt

# What an H100 sustains, for the floor of an MoE layer.
BYTES_PER_MICROSECOND = 3.0e6
FP8_FLOPS_PER_MICROSECOND, BF16_FLOPS_PER_MICROSECOND = 1.4e9, 0.8e9
# Of a token's result, by its norm. Requantising magnifies small differences in the first product.
MOE_TOLERANCE = 0.06


def _weights(
    arena: Arena, dtype: str, sets: int, shape: tuple[int, ...], shift: int = 0
) -> tuple[torch.Tensor, torch.Tensor]:
    """Values and scales as checkpoints hold them."""
    *experts, n, k = shape
    values, scales = (
        ((n, k), (blocks(n), blocks(k))) if dtype == "fp8" else ((n, k // 2), (n, k // 32))
    )
    return (
        arena.take(dtype, sets, (*experts, *values), shift),
        arena.take(f"{dtype} scale", sets, (*experts, *scales), shift),
    )


def _prepared(dtype: str, values: torch.Tensor) -> Any:
    """What prepare_weights gives where it repacks nothing, without its pass over every set."""
    if dtype == "fp8":
        return values
    return gemmrt.Packed(values.view(torch.int32) if dtype == "int4" else values, dtype)


def _widened(dtype: str, values: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    if dtype == "fp8":
        return scaled(values, scale, (128, 128))
    codes = torch.stack([values & 15, values >> 4], -1).flatten(-2).int()
    if dtype == "int4":
        return scaled(codes - 8, scale.float(), (1, 32))
    table = torch.tensor([*E2M1_VALUES, *(-value for value in E2M1_VALUES)], device=codes.device)
    return scaled(table[codes], (scale.float() - 127).exp2(), (1, 32))


def _quantize_then(product: Launch, t: Tensors) -> None:
    m = len(t["x"])
    gemmrt.quantize(t["x"], out=(t["a"][:m], t["a_scale"][:m]))
    product(t)


def linear_workload(case: Case, arena: Arena) -> Workload:
    m, n, k, fp8 = case.m, case.n, case.k, case.dtype == "fp8"
    weight_bytes = n * k if fp8 else n * k // 2
    sets, padded_m = arena.set_count(weight_bytes), m + -m % 4
    x = arena.take("bf16", 1, (m, k))
    operands = {"x": x, "out": arena.outputs(torch.bfloat16, 1, (padded_m, n))}
    if fp8:
        operands |= block_weights(arena, sets, n, k)
        operands["a"] = torch.zeros(1, padded_m, k, dtype=FP8)
        operands["a_scale"] = torch.ones(1, blocks(k), padded_m).mT
        peers: dict[str, Launch] = {
            name: functools.partial(_quantize_then, product)
            for name, product in block_scaled_peers(m, x).items()
        }
    else:
        operands["b"], operands["b_scale"] = _weights(arena, case.dtype, sets, (n, k))
        operands["wide"] = arena.take("bf16", arena.set_count(2 * n * k), (n, k))
        peers = {"cublas": lambda t: torch.mm(t["x"], t["wide"].T, out=t["out"][:m])}

    def ours(t: Tensors, **settings: Any) -> None:
        weight = _prepared(case.dtype, t["b"])
        gemmrt.linear(t["x"], weight, t["b_scale"], out=t["out"][:m], **settings)

    def reference(t: Tensors) -> torch.Tensor:
        if fp8:
            return fp8_product(*gemmrt.quantize(t["x"]), t["b"], t["b_scale"])
        return t["x"].float() @ _widened(case.dtype, t["b"], t["b_scale"]).T

    reader = Reader("b", weight_bytes)
    checks = {
        "cublas": product_check(lambda t: t["x"].float() @ t["wide"].float().T),
        **dict.fromkeys(reader.launches, reader.error),
    }
    usual_check = product_check(reference)
    launches: dict[str, Launch] = {
        "gemmrt": ours,
        "constant_weights": functools.partial(ours, options=CONSTANT_WEIGHTS),
        "prefetch": lambda t: ours(t, next_weights=t["next"]),
        **peers,
        **reader.launches,
    }
    first, *others = operands["b"].unbind()
    return Workload(
        {**operands, "next": [*others, first]},
        launches,
        lambda name, t: checks.get(name, usual_check)(name, t),
        x,
    )


def _route(case: Case) -> tuple[torch.Tensor, torch.Tensor]:
    """Distinct experts for each token. Skewed, their odds follow Zipf's law."""
    ranks = 1 + torch.randperm(case.groups) if case.layout == "skewed" else torch.ones(case.groups)
    ids = torch.multinomial((1 / ranks).repeat(case.m, 1), case.top_k)
    return ids.int(), (0.5 + torch.rand(case.m, case.top_k)) / case.top_k


def _requantized(values: torch.Tensor) -> torch.Tensor:
    return scaled(*gemmrt.quantize(values), (1, 128))


def moe_workload(case: Case, arena: Arena) -> Workload:
    hidden, inner, fp8 = case.n, case.k, case.dtype == "fp8"
    ids, weights = _route(case)
    touched: list[int] = ids.unique().tolist()
    touched_bytes = len(touched) * 3 * hidden * inner // (1 if fp8 else 2)
    # Whole copies of the weights would not fit, so each set shifts the experts by those touched.
    sets, shift = arena.set_count(touched_bytes), len(touched)
    operands = {
        "x": arena.take("bf16", 1, (case.m, hidden)) / hidden**0.5,
        "out": arena.outputs(torch.bfloat16, 1, (case.m, hidden)),
    }
    for name, shape in (("w13", (2 * inner, hidden)), ("w2", (hidden, inner))):
        pair = _weights(arena, case.dtype, sets, (case.groups, *shape), shift)
        operands[name], operands[f"{name}_scale"] = pair

    def ours(t: Tensors, **settings: Any) -> None:
        w13, w2 = (_prepared(case.dtype, t[name]) for name in ("w13", "w2"))
        settings |= {name: t[name] for name in ("w13_scale", "w2_scale")}
        gemmrt.moe(t["x"], w13, w2, ids, weights, out=t["out"], **settings)

    @once
    def reference(t: Tensors) -> torch.Tensor:
        x = _requantized(t["x"]) if fp8 else t["x"].float()
        y = torch.zeros_like(x)
        for e in touched:
            w13, w2 = (_widened(case.dtype, t[w][e], t[f"{w}_scale"][e]) for w in ("w13", "w2"))
            tokens, slots = torch.where(ids == e)
            gate, up = linear(x[tokens], w13).chunk(2, 1)
            activated = _requantized(silu(gate) * up) if fp8 else silu(gate) * up
            y[tokens] += weights[tokens, slots, None] * linear(activated, w2)
        return y

    def error(contender: str, t: Tensors) -> float:
        found = t["returned" if contender.startswith("vllm") else "out"].float()
        errors = (found - reference(t)).norm(dim=1) / reference(t).norm(dim=1)
        return float(errors.nan_to_num(float("inf")).max()) / MOE_TOLERANCE

    launches: dict[str, Launch] = {
        "gemmrt": ours,
        "constant_weights": functools.partial(ours, options=CONSTANT_WEIGHTS),
        **(vllm_launches(case, ids, weights) if fp8 else {}),
    }
    rate = FP8_FLOPS_PER_MICROSECOND if fp8 else BF16_FLOPS_PER_MICROSECOND
    floor = max(touched_bytes / BYTES_PER_MICROSECOND, 6 * ids.numel() * hidden * inner / rate)
    return Workload(operands, launches, error, operands["x"], floor)
