#!/usr/bin/env python3
"""Times gemmrt against cuBLAS, PyTorch and, where installed, DeepGEMM and vLLM, in one process.

It needs PyTorch, the gemmrt package and an NVIDIA GPU; `--suite aiter`, which has not been run,
needs an MI300 instead. Every result is checked before its time is accepted.
Exit status: 0 done; 1 a contender failed or was wrong; 2 bad usage.
"""

import argparse
import ctypes
import multiprocessing
import os
import sys
from collections.abc import Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from arena import ROTATED_BYTES, Arena
from beside_aiter import aiter_workload
from cases import SUITES, SUITES_FOLDER, Case, case_of, parse_shape
from products import gemm_workload, quantize_workload
from results import (
    CONTENDERS,
    FOREIGN,
    FOREIGN_CONTENDERS,
    Result,
    read_csv,
    shape_table,
    summary_table,
    write_csv,
)
from timing import DeviceLostError, measure
from workload import Workload, installed

import gemmrt

MOST_CACHED_BYTES = 32 << 30
# A fault ends the GPU's context, so the run goes on in a new process, which has this variable set.
RESTARTED = "GEMMRT_COMPARE_RESTARTED"
DTYPES = {
    "gemm": ("fp8", "f16", "bf16"),
    "linear": ("fp8", "mxfp4", "int4"),
    "moe": ("fp8", "mxfp4", "int4"),
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite", nargs="+", action="extend", default=[], choices=SUITES)
    add("--shape", nargs="+", action="extend", default=[], metavar="MxNxK")
    add("--op", choices=DTYPES, default="gemm", help="of --shape")
    add(
        "--dtype",
        choices=("f16", "bf16", "fp8", "mxfp4", "int4"),
        help="keep only this; for --shape, fp8 if unset",
    )
    add("--b-layout", choices=("nk", "kn"), help="keep only this; for --shape, nk if unset")
    add("--m", nargs="+", type=int, help="keep only the cases with these rows or tokens")
    add("--only", nargs="+", default=CONTENDERS, choices=CONTENDERS, help="contenders to time")
    add("--without", nargs="+", action="extend", default=[], metavar="SUITE:CONTENDER")
    add(
        "--foreign-up-to",
        type=int,
        default=512,
        metavar="M",
        help="also time plain GEMMs of up to M rows (512) behind a foreign kernel",
    )
    add("-o", "--output", type=Path, metavar="FILE.csv", help="rewritten after each case")
    add("--resume", action="store_true", help="keep the cases that the output file has")
    add("--rehearse", action="store_true", help="run one small case of each kind on the CPU")
    add(
        "--warm-deepgemm",
        type=int,
        metavar="PROCESSES",
        help="time nothing: fill DeepGEMM's cache of compiled kernels for the cases",
    )
    return parser


def select_cases(arguments: argparse.Namespace) -> list[Case]:
    cases = [
        case
        for suite in arguments.suite
        for case in SUITES[suite]
        if arguments.dtype in (None, case.dtype)
        and arguments.b_layout in (None, case.layout)
        and case.m in (arguments.m or [case.m])
    ]
    operation, dtype, layout = arguments.op, arguments.dtype or "fp8", arguments.b_layout or "nk"
    if arguments.shape and dtype not in DTYPES[operation]:
        raise ValueError(f"--op {operation} takes --dtype {', '.join(DTYPES[operation])}")
    if arguments.shape and layout == "kn" and dtype not in ("f16", "bf16"):
        raise ValueError(f"the peers take {dtype} weights only as nk")
    suite = "shapes" if operation == "gemm" else f"{operation}-shapes"
    layout = "uniform" if operation == "moe" else layout
    cases += [
        case_of(suite, dtype, layout, parse_shape(text, operation)) for text in arguments.shape
    ]
    if not cases:
        raise ValueError("nothing to time: give --shape, or a --suite that has such cases")
    if arguments.rehearse:
        return [shrunk(case) for case in {case[:3]: case for case in cases}.values()]
    return cases


def shrunk(case: Case) -> Case:
    n, k = (min(extent, 256 + extent % 64) for extent in (case.n, case.k))
    return case._replace(groups=min(case.groups, max(case.top_k + 1, 2)), m=5, n=n, k=k)


def parse_arguments() -> tuple[argparse.Namespace, list[Case], list[Result]]:
    """Gives the cases that are left to time, and the results that are kept."""
    parser = make_parser()
    arguments = parser.parse_args()
    output = arguments.output
    if output and (output.is_dir() or not output.parent.is_dir()):
        parser.error(f"{output} cannot be written: it needs to be a file in a folder")
    if output and output.resolve().parent == SUITES_FOLDER:
        parser.error(f"{output} is among the suites, which are inputs")
    try:
        cases = select_cases(arguments)
        kept = read_csv(output) if arguments.resume and output and output.exists() else []
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not arguments.rehearse and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")
    if arguments.warm_deepgemm is not None and (
        arguments.warm_deepgemm < 1 or not installed("deep_gemm")
    ):
        parser.error("--warm-deepgemm needs DeepGEMM, and one process or more")
    finished = {result.case for result in kept}
    return arguments, [case for case in cases if case not in finished], kept


def make_workload(case: Case, arena: Arena, device: str, foreign: bool = False) -> Workload:
    arena.reset()
    torch.manual_seed(0)
    with torch.device(device):
        if case.suite == "aiter":
            return aiter_workload(case, arena, foreign)
        if case.operation == "gemm":
            return gemm_workload(case, arena, foreign)
        if case.operation == "quantize":
            return quantize_workload(case, arena)
        import layers  # late, because Triton reads TRITON_INTERPRET as it is imported

        return (layers.moe_workload if case.top_k else layers.linear_workload)(case, arena)


def compile_with_deepgemm(case: Case) -> None:
    workload = make_workload(case, Arena(), "cuda")
    for name, launch in workload.launches.items():
        if name.startswith("deepgemm"):
            launch({operand: sets[0] for operand, sets in workload.sets.items()})
    torch.cuda.synchronize()


def warm_deepgemm(cases: Sequence[Case], processes: int) -> None:
    # A linear layer runs the kernel of the plain product.
    products = {
        case._replace(suite="")
        for case in cases
        if case.dtype == "fp8" and case.layout in ("nk", "masked", "contiguous")
    }
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(compile_with_deepgemm, products))


def describe_versions() -> str:
    versions = {"gemmrt": gemmrt.__version__}
    if cuda := torch.version.cuda:
        # PyTorch has loaded this copy, so it is the one that the plugin uses.
        cublaslt = ctypes.CDLL(f"libcublasLt.so.{cuda.partition('.')[0]}").cublasLtGetVersion()
        versions["CUDA"] = cuda
        versions["cuBLASLt"] = f"{cublaslt // 10000}.{cublaslt // 100 % 100}.{cublaslt % 100}"
    else:
        versions["HIP"] = str(torch.version.hip)
    versions["PyTorch"] = torch.__version__
    for title, package in (("DeepGEMM", "deep_gemm"), ("AITER", "aiter"), ("vLLM", "vllm")):
        if package in sys.modules:
            versions[title] = getattr(sys.modules[package], "__version__", "of unknown version")
    return "; ".join(f"{name} {version}" for name, version in versions.items())


def time_case(
    case: Case, arena: Arena, device: str, wanted: Collection[str], foreign_up_to: int
) -> tuple[dict[str, float], list[str]]:
    if device == "cuda" and torch.cuda.memory_reserved() > MOST_CACHED_BYTES:
        torch.cuda.empty_cache()  # which cannot happen later, under capture
    times, faults = measure(make_workload(case, arena, device), wanted)
    if case.operation == "gemm" and case.groups == 1 and case.m <= foreign_up_to:
        workload = make_workload(case, arena, device, foreign=True)
        more_times, more_faults = measure(workload, set(wanted) & set(FOREIGN_CONTENDERS))
        times |= {FOREIGN + name: time for name, time in more_times.items()}
        faults += [f"behind a foreign kernel: {fault}" for fault in more_faults]
    return times, faults


def time_cases(arguments: argparse.Namespace, cases: Sequence[Case], results: list[Result]) -> bool:
    """Appends to `results`. Returns whether every contender ran and was right."""
    device, arena, card = "cpu", Arena(), "a CPU, in rehearsal"
    if not arguments.rehearse:
        facts = torch.cuda.get_device_properties(0)
        cache_bytes = max(facts.L2_cache_size, gemmrt.devices()[0].last_cache_bytes)
        device, arena, card = "cuda", Arena(ROTATED_BYTES, cache_bytes), facts.name
        torch.cuda.set_stream(torch.cuda.Stream())
    right = True
    for case in cases:
        wanted = [
            name for name in arguments.only if f"{case.suite}:{name}" not in arguments.without
        ]
        try:
            times, faults = time_case(case, arena, device, wanted, arguments.foreign_up_to)
        except DeviceLostError as error:
            suspect, cause = error.args
            print(f"{case}: {suspect or 'a replay'} faulted: {cause}", file=sys.stderr, flush=True)
            if suspect and arguments.output:
                write_csv(arguments.output, results)
                more = ["--resume", "--without", f"{case.suite}:{suspect}"]
                os.execve(sys.executable, [*sys.orig_argv, *more], {**os.environ, RESTARTED: "1"})
            return False
        results.append(
            Result(case, times, card, describe_versions() if device == "cuda" else "none")
        )
        if arguments.output:
            write_csv(arguments.output, results)
        figures = ", ".join(f"{name} {time:.2f}" for name, time in times.items())
        print(*(f"{case}: {line}" for line in (figures, *faults)), sep="\n", file=sys.stderr)
        right = right and not faults
    return right and RESTARTED not in os.environ


def main() -> int:
    arguments, cases, results = parse_arguments()
    if arguments.warm_deepgemm:
        warm_deepgemm(cases, arguments.warm_deepgemm)
        return 0
    if arguments.rehearse:
        os.environ["TRITON_INTERPRET"] = "1"
        sys.modules["deep_gemm"] = installed("gemmrt.deep_gemm")
        sys.modules["aiter"] = installed("gemmrt.aiter")
    peers = {"aiter" if c.suite == "aiter" else "deep_gemm" for c in cases if c.dtype == "fp8"}
    for peer in sorted(peer for peer in peers if not installed(peer)):
        print(f"{peer} is not installed, and is left out", file=sys.stderr)
    try:
        return int(not time_cases(arguments, cases, results))
    finally:
        # An interrupt keeps what is finished.
        if results:
            source = f"{results[-1].card}; {results[-1].versions}"
            print(shape_table(results), summary_table(results), source, sep="\n\n")


if __name__ == "__main__":
    sys.exit(main())
