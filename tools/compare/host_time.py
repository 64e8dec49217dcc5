#!/usr/bin/env python3
"""Times how long eager calls keep the host, beside torch._scaled_mm and an earlier release."""

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import gemmrt.torch

BURSTS = 11
BURST_CALLS = 100  # too few to fill the launch queue


def import_beside(package: Path) -> Any:
    """Another gemmrt under a name of its own. It loads the library that GEMMRT_LIBRARY names."""
    spec: Any = importlib.util.spec_from_file_location("earlier_gemmrt", package / "__init__.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def contenders(m: int, n: int, k: int, device: str, earlier: Any) -> dict[str, Callable[[], Any]]:
    x = torch.randn(m, k, dtype=torch.bfloat16, device=device)
    weight, weight_scale = gemmrt.quantize(torch.randn(n, k, device=device), block=(128, 128))
    a, a_scale = gemmrt.quantize(x)
    weight_kn, one = weight.t(), torch.ones((), device=device)
    layer = gemmrt.torch.FP8Linear(k, n, device=device)
    calls: dict[str, Callable[[], Any]] = {
        "linear": lambda: gemmrt.linear(x, weight, weight_scale),
        "scaled_matmul": lambda: gemmrt.scaled_matmul(a, weight, a_scale, weight_scale),
        "quantize": lambda: gemmrt.quantize(x),
        "FP8Linear": lambda: layer(x),
        "torch._scaled_mm": lambda: torch._scaled_mm(a, weight_kn, one, one, out_dtype=x.dtype),
    }
    if earlier:
        name = f"{earlier.__version__} scaled_matmul"
        calls[name] = lambda: earlier.scaled_matmul(a, weight, a_scale, weight_scale)
    return calls


def microseconds(calls: dict[str, Callable[[], Any]], on_gpu: bool) -> dict[str, float]:
    """Each call's median time to enqueue, from bursts that take turns."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(BURSTS):
        for name, call in calls.items():
            if on_gpu:
                torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(BURST_CALLS):
                call()
            samples[name].append((time.perf_counter() - start) * 1e6 / BURST_CALLS)
    return {name: statistics.median(times) for name, times in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the host's part of eager calls.")
    parser.add_argument("--beside", type=Path, help="an earlier release's python/gemmrt folder")
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 16, 128, 512])
    parser.add_argument("--rehearse", action="store_true", help="on the cpu, at a tiny size")
    arguments = parser.parse_args()
    earlier = arguments.beside and import_beside(arguments.beside)
    n, k, device = (16, 16, "cpu") if arguments.rehearse else (4096, 4096, "cuda")
    for m in arguments.rows:
        times = microseconds(contenders(m, n, k, device, earlier), not arguments.rehearse)
        print(f"{m}x{n}x{k}:", ", ".join(f"{name} {each:.1f} us" for name, each in times.items()))


if __name__ == "__main__":
    main()
