"""What is timed for a case, and what the kinds of case have in common."""

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

import gemmrt

Tensors = dict[str, torch.Tensor]
Launch = Callable[[Tensors], object]
Check = Callable[[str, Tensors], float]

CONSTANT_WEIGHTS = gemmrt.PlanOptions(constant_weights=True)


class Workload(NamedTuple):
    sets: Mapping[str, torch.Tensor | Sequence[torch.Tensor]]
    """The sets of each operand, which launches take in turn. Every contender writes "out"."""
    launches: dict[str, Launch]
    """Of contenders named NAME/VARIANT, the fastest counts."""
    error: Check
    """Of what the named contender has made of one set; 1 is the most that is right."""
    activations: torch.Tensor | None = None
    """If given, a foreign kernel negates them before each launch."""
    floor: float | None = None
    """Microseconds, where the floor is computed and not timed."""


@functools.cache
def installed(name: str) -> Any:
    """The module, or None where its package is not installed."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name.partition(".")[0]:
            raise
        return None


def peer_device(operand: torch.Tensor) -> str:
    """In a rehearsal, the cpu plugin stands in for cuBLASLt."""
    return "cublaslt:0" if operand.is_cuda else "cpu"


def deep_gemm_launches(launch: Callable[[Any, Tensors], object]) -> dict[str, Launch]:
    """With dependent launch on, and off."""
    module = installed("deep_gemm")
    if not hasattr(module, "set_pdl"):
        return {"deepgemm": functools.partial(launch, module)} if module else {}

    def launch_with(dependent: bool, tensors: Tensors) -> None:
        module.set_pdl(dependent)
        launch(module, tensors)

    return {f"deepgemm/{on}": functools.partial(launch_with, on) for on in (True, False)}


def scaled(values: torch.Tensor, scale: torch.Tensor, block: tuple[int, int]) -> torch.Tensor:
    """A side of 0 is the whole axis."""
    rows, cols = values.shape
    for axis, side in enumerate(block):
        scale = scale.repeat_interleave(side or 1, axis)
    return values.float() * scale[:rows, :cols]


def relative_error(found: torch.Tensor, wanted: torch.Tensor, tolerance: float = 0.01) -> float:
    """Relative to each element, or near zero to the typical one. NaN is infinitely wrong."""
    allowed = tolerance * (wanted.abs() + wanted.square().mean().sqrt())
    return float(((found.float() - wanted).abs() / allowed).nan_to_num(float("inf")).max())


def once(reference: Callable[[Tensors], torch.Tensor]) -> Callable[[Tensors], torch.Tensor]:
    """All contenders are checked on the same set, so one reference serves them."""
    results: list[torch.Tensor] = []

    def remembered(tensors: Tensors) -> torch.Tensor:
        if not results:
            results.append(reference(tensors))
        return results[0]

    return remembered


def product_check(reference: Callable[[Tensors], torch.Tensor]) -> Check:
    """Rows of "out" past those of the reference are padding."""
    wanted = once(reference)
    return lambda _, t: relative_error(t["out"][..., : wanted(t).shape[-2], :], wanted(t))
