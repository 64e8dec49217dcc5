"""For each kind of case: the inputs, a reference result, and how each contender is called."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from cases import MASKED_CAPACITY, QUANTIZE_BLOCKS, Case
from torch.nn.functional import pad, silu

import gemmrt

Tensors = dict[str, torch.Tensor]
Launch = Callable[[Tensors], object]

FP8 = torch.float8_e4m3fn
CONSTANT_WEIGHTS = gemmrt.PlanOptions(constant_weights=True)


class Workload(NamedTuple):
    tensors: Tensors
    """One set of operands. Every contender writes "out"."""
    input_bytes: int
    launches: dict[str, Launch]
    """A launch takes `tensors`, or a copy of it."""
    error: Callable[[str], float]
    """Of what the named contender has left in `tensors`; 1 is the most that is right."""


@functools.cache
def deep_gemm() -> Any:
    """The module at its best settings, or None where it is not installed."""
    try:
        module = importlib.import_module("deep_gemm")
    except ModuleNotFoundError as error:
        if error.name != "deep_gemm":
            raise
        return None
    if hasattr(module, "set_pdl"):
        module.set_pdl(True)
    return module


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _scaled(values: torch.Tensor, scale: torch.Tensor, block: tuple[int, int]) -> torch.Tensor:
    rows, cols = values.shape
    for axis, side in enumerate(block):
        scale = scale.repeat_interleave(side or 1, axis)
    return values.float() * scale[:rows, :cols]


def _random_fp8(rows: int, cols: int, block_rows: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Normally distributed values, quantised in blocks of 128 columns."""
    x = torch.randn(_round_up(rows, block_rows), _round_up(cols, 128))
    blocks = x.view(-1, block_rows, x.shape[1] // 128, 128)
    scale = blocks.abs().amax(dim=(1, 3), keepdim=True) / torch.finfo(FP8).max
    return (blocks / scale).view_as(x)[:rows, :cols].to(FP8).contiguous(), scale[:, 0, :, 0]


def _random_fp8_groups(
    groups: int, rows: int, cols: int, block_rows: int
) -> tuple[torch.Tensor, torch.Tensor]:
    values, scales = zip(*(_random_fp8(rows, cols, block_rows) for _ in range(groups)), strict=True)
    as_bytes = torch.stack([each.view(torch.uint8) for each in values])
    return as_bytes.view(FP8), torch.stack(scales)


def _transposed(scale: torch.Tensor) -> torch.Tensor:
    return scale.mT.contiguous().mT


def _relative_error(found: torch.Tensor, wanted: torch.Tensor, tolerance: float) -> float:
    """Relative to each element, or near zero to the typical one. NaN is infinitely wrong."""
    allowed = tolerance * (wanted.abs() + wanted.square().mean().sqrt())
    return float(((found.float() - wanted).abs() / allowed).nan_to_num(float("inf")).max())


def _product_error(
    out: torch.Tensor, reference: Callable[[], torch.Tensor]
) -> Callable[[str], float]:
    wanted = functools.cache(reference)
    return lambda _: _relative_error(out, wanted(), 0.01)


def _fp8_product(
    a: torch.Tensor, a_scale: torch.Tensor, b: torch.Tensor, b_scale: torch.Tensor
) -> torch.Tensor:
    return _scaled(a, a_scale, (1, 128)) @ _scaled(b, b_scale, (128, 128)).T


def _sixteen_bit(case: Case, peer_device: str) -> Workload:
    dtype = torch.float16 if case.dtype == "f16" else torch.bfloat16
    a = torch.randn(case.m, case.k, dtype=dtype)
    b = torch.randn(case.k, case.n, dtype=dtype)
    b = b if case.layout == "kn" else _transposed(b)
    tensors = {"a": a, "b": b, "out": torch.empty(case.m, case.n, dtype=dtype)}

    def ours(**settings: Any) -> Launch:
        return lambda t: gemmrt.matmul(t["a"], t["b"], out=t["out"], **settings)

    launches = {
        "gemmrt": ours(),
        "constant_weights": ours(options=CONSTANT_WEIGHTS),
        "cublaslt": ours(device=peer_device),
        "torch": lambda t: torch.mm(t["a"], t["b"], out=t["out"]),
    }
    error = _product_error(tensors["out"], lambda: a.float() @ b.float())
    return Workload(tensors, a.nbytes + b.nbytes, launches, error)


def _fp8(case: Case, peer_device: str) -> Workload:
    # Both peers want transposed scales for a multiple of 4 rows, and cuBLASLt computes those rows.
    m, padded_m = case.m, _round_up(case.m, 4)
    a, a_scale = _random_fp8(padded_m, case.k, 1)
    b, b_scale = _random_fp8(case.n, case.k, 128)
    k_blocks = b_scale.shape[1]
    tensors = {
        "a": a,
        "b": b,
        "a_scale": _transposed(a_scale),
        "a_scale_row_major": a_scale.contiguous(),
        "b_scale": b_scale.contiguous(),
        "b_scale_padded": pad(b_scale, (0, -k_blocks % 4)).contiguous(),
        "out": torch.empty(padded_m, case.n, dtype=torch.bfloat16),
    }

    def ours(
        rows: int = m, a_scales: str = "a_scale", b_scales: str = "b_scale", **settings: Any
    ) -> Launch:
        return lambda t: gemmrt.scaled_matmul(
            t["a"][:rows],
            t["b"],
            t[a_scales][:rows],
            t[b_scales][:, :k_blocks],
            a_block=(1, 128),
            weight_block=(128, 128),
            out=t["out"][:rows],
            **settings,
        )

    launches = {
        "gemmrt": ours(),
        "row_major_scales": ours(a_scales="a_scale_row_major"),
        "constant_weights": ours(options=CONSTANT_WEIGHTS),
        "cublaslt": ours(padded_m, b_scales="b_scale_padded", device=peer_device),
    }
    if deep_gemm():
        launches["deepgemm"] = lambda t: deep_gemm().fp8_gemm_nt(
            (t["a"][:m], t["a_scale"][:m]), (t["b"], t["b_scale"]), t["out"][:m]
        )
    error = _product_error(tensors["out"][:m], lambda: _fp8_product(a, a_scale, b, b_scale)[:m])
    return Workload(tensors, a.nbytes + b.nbytes, launches, error)


def _grouped(case: Case) -> Workload:
    masked = case.layout == "masked"
    capacity = MASKED_CAPACITY if masked else case.m
    a, a_scale = _random_fp8_groups(case.groups, capacity, case.k, 1)
    b, b_scale = _random_fp8_groups(case.groups, case.n, case.k, 128)
    out = torch.empty(case.groups, capacity, case.n, dtype=torch.bfloat16)
    indices = torch.arange(case.groups, dtype=torch.int32)
    rows = torch.full_like(indices, case.m)
    starts = None if masked else indices * case.m
    group_of_row = indices.repeat_interleave(case.m)

    def arranged(per_group: torch.Tensor) -> torch.Tensor:
        return per_group if masked else per_group.flatten(0, 1)

    tensors = {
        "a": arranged(a),
        "b": b,
        "a_scale": _transposed(arranged(a_scale)),
        "a_scale_row_major": arranged(a_scale),
        "b_scale": b_scale,
        "out": arranged(out),
    }

    def ours(a_scales: str = "a_scale", **settings: Any) -> Launch:
        return lambda t: gemmrt.grouped_matmul(
            t["a"],
            t["b"],
            t[a_scales],
            t["b_scale"],
            group_rows=rows,
            group_starts=starts,
            expected_rows=case.m,
            out=t["out"],
            **settings,
        )

    def theirs(t: Tensors) -> None:
        operands = (t["a"], t["a_scale"]), (t["b"], t["b_scale"]), t["out"]
        if masked:
            deep_gemm().m_grouped_fp8_gemm_nt_masked(*operands, rows, case.m)
        else:
            deep_gemm().m_grouped_fp8_gemm_nt_contiguous(*operands, group_of_row)

    def reference() -> torch.Tensor:
        groups = zip(a[:, : case.m], a_scale[:, : case.m], b, b_scale, strict=True)
        return torch.stack([_fp8_product(*group) for group in groups])

    launches = {
        "gemmrt": ours(),
        "row_major_scales": ours("a_scale_row_major"),
        "constant_weights": ours(options=CONSTANT_WEIGHTS),
        **({"deepgemm": theirs} if deep_gemm() else {}),
    }
    input_bytes = case.groups * case.m * case.k + b.nbytes
    return Workload(tensors, input_bytes, launches, _product_error(out[:, : case.m], reference))


def _quantize(case: Case) -> Workload:
    """The peer is a copy that moves as many bytes, so the speed-up is the share of its rate."""
    block, fused = QUANTIZE_BLOCKS[case.layout], case.layout.startswith("silu")
    x = torch.randn(case.m, case.k * (2 if fused else 1), dtype=torch.bfloat16)
    counts = [
        -(-extent // (side or extent)) for extent, side in zip((case.m, case.k), block, strict=True)
    ]
    out, scale = torch.empty(case.m, case.k, dtype=FP8), torch.empty(counts)
    # An odd size would put the copy on a slower path, and flatter the result.
    source = torch.zeros((x.nbytes + out.nbytes + scale.nbytes) // 1024 * 512, dtype=torch.uint8)
    tensors = {"x": x, "out": out, "scale": scale, "from": source, "to": torch.ones_like(source)}

    def error(contender: str) -> float:
        if contender == "copy":
            return 0.0 if torch.equal(tensors["to"], source) else float("inf")
        wanted = silu(x[:, : case.k].float()) * x[:, case.k :] if fused else x.float()
        return _relative_error(_scaled(out, scale, block), wanted, 2**-4)

    launches: dict[str, Launch] = {
        "gemmrt": lambda t: gemmrt.quantize(
            t["x"], block=block, silu_mul=fused, out=(t["out"], t["scale"])
        ),
        "copy": lambda t: t["to"].copy_(t["from"]),
    }
    return Workload(tensors, x.nbytes, launches, error)


def make_workload(case: Case, peer_device: str) -> Workload:
    """Tensors go on PyTorch's default device."""
    torch.manual_seed(0)
    if case.suite == "quantize":
        return _quantize(case)
    if case.groups > 1:
        return _grouped(case)
    return _fp8(case, peer_device) if case.dtype == "fp8" else _sixteen_bit(case, peer_device)
