"""The block-scaled product on an AMD GPU, beside AITER. Rehearsed only: not yet run with either."""

import torch
from arena import Arena
from cases import Case
from products import block_scaled, blocks, fp8_product, set_counts
from workload import Launch, Tensors, Workload, installed, once, relative_error

import gemmrt

_TILE = 16


def aiter_workload(case: Case, arena: Arena, foreign: bool) -> Workload:
    """Each side runs on plain and on pre-shuffled weights, and its faster time counts."""
    m, n, k = case.m, case.n, case.k
    a_sets, sets = set_counts(case, arena, foreign)
    b = arena.take("fnuz", sets, (n, k))
    tiles = b.view(torch.uint8).reshape(sets, n // _TILE, _TILE, k // _TILE, _TILE)
    a_scale = arena.take("fp8 scale", a_sets, (m, blocks(k)))
    operands = {
        "a": arena.take("fnuz", a_sets, (m, k)),
        "b": b,
        "b_shuffled": tiles.transpose(2, 3).reshape(sets, n, k).view(b.dtype),
        "a_scale": a_scale,
        "a_scale_transposed": a_scale.mT.contiguous(),
        "b_scale": arena.take("fp8 scale", sets, (blocks(n), blocks(k))),
        "out": arena.outputs(torch.bfloat16, a_sets, (m, n)),
    }
    aiter = installed("aiter")
    returned: Tensors = {}  # AITER makes its own output

    def theirs_plain(t: Tensors) -> None:
        returned["aiter/plain"] = aiter.gemm_a8w8_blockscale(
            t["a"], t["b"], t["a_scale"], t["b_scale"], torch.bfloat16
        )

    def theirs_shuffled(t: Tensors) -> None:
        a_scale = t["a_scale_transposed"].view(m, -1)  # column-major bytes in a row-major shape
        returned["aiter/shuffled"] = aiter.gemm_a8w8_blockscale_bpreshuffle(
            t["a"], t["b_shuffled"], a_scale, t["b_scale"], torch.bfloat16
        )

    launches: dict[str, Launch] = {
        "gemmrt/plain": block_scaled(m),
        "gemmrt/shuffled": lambda t: gemmrt.scaled_matmul(
            t["a"],
            gemmrt.Shuffled(t["b_shuffled"], n, k),
            t["a_scale_transposed"].T,
            t["b_scale"],
            a_block=(1, 128),
            weight_block=(128, 128),
            out=t["out"],
        ),
    }
    if aiter:
        launches["aiter/plain"] = theirs_plain
    if hasattr(aiter, "gemm_a8w8_blockscale_bpreshuffle"):
        launches["aiter/shuffled"] = theirs_shuffled
    wanted = once(lambda t: fp8_product(t["a"], t["a_scale"], t["b"], t["b_scale"]))

    def error(contender: str, t: Tensors) -> float:
        return relative_error(returned.get(contender, t["out"]), wanted(t))

    return Workload(operands, launches, error, operands["a"] if foreign else None)
