#!/usr/bin/env python3
"""Times gemmrt against cuBLASLt and, where it is installed, DeepGEMM, in one process.

It needs PyTorch, the gemmrt package and an NVIDIA GPU. Every result is checked before its time is
accepted. Exit status: 0 done; 1 a contender failed or was wrong; 2 bad usage.
"""

import argparse
import ctypes
import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from cases import SUITES, Case, parse_shape
from results import CONTENDERS, Result, shape_table, summary_table, write_csv
from timing import measure
from workloads import deep_gemm, make_workload

import gemmrt

PEER_DEVICE = "cublaslt:0"
MOST_CACHED_BYTES = 16 << 30


def parse_arguments() -> tuple[argparse.Namespace, list[Case]]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite", nargs="+", action="extend", default=[], choices=SUITES)
    add("--shape", nargs="+", action="extend", default=[], metavar="MxNxK")
    add("--dtype", choices=("f16", "bf16", "fp8"), help="keep only this; for --shape, fp8 if unset")
    add("--b-layout", choices=("nk", "kn"), help="keep only this; for --shape, nk if unset")
    add("--only", nargs="+", default=CONTENDERS, choices=CONTENDERS, help="contenders to time")
    add("-o", "--output", type=Path, metavar="FILE.csv")
    add(
        "--warm-deepgemm",
        type=int,
        metavar="PROCESSES",
        help="time nothing: fill DeepGEMM's cache of compiled kernels for the cases",
    )
    arguments = parser.parse_args()

    cases = [
        case
        for suite in arguments.suite
        for case in SUITES[suite]
        if arguments.dtype in (None, case.dtype) and arguments.b_layout in (None, case.layout)
    ]
    dtype, layout = arguments.dtype or "fp8", arguments.b_layout or "nk"
    if arguments.shape and (dtype, layout) == ("fp8", "kn"):
        parser.error("the peers take fp8 weights only as nk")
    try:
        cases += [Case("shapes", dtype, layout, 1, *parse_shape(text)) for text in arguments.shape]
    except ValueError as error:
        parser.error(str(error))
    if not cases:
        parser.error("nothing to time: give --shape, or a --suite that has that dtype and layout")
    if arguments.output and (arguments.output.is_dir() or not arguments.output.parent.is_dir()):
        parser.error(f"{arguments.output} cannot be written: it needs to be a file in a folder")
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")
    if arguments.warm_deepgemm is not None and (arguments.warm_deepgemm < 1 or not deep_gemm()):
        parser.error("--warm-deepgemm needs DeepGEMM, and one process or more")
    return arguments, cases


def compile_with_deepgemm(case: Case) -> None:
    with torch.device("cuda"):
        workload = make_workload(case, PEER_DEVICE)
    workload.launches["deepgemm"](workload.tensors)
    torch.cuda.synchronize()


def warm_deepgemm(cases: Sequence[Case], processes: int) -> None:
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(compile_with_deepgemm, [case for case in cases if case.dtype == "fp8"]))


def describe_versions() -> str:
    cuda = str(torch.version.cuda)
    # PyTorch has loaded this copy, so it is the one that the plugin uses.
    cublaslt = ctypes.CDLL(f"libcublasLt.so.{cuda.partition('.')[0]}").cublasLtGetVersion()
    versions = {
        "gemmrt": gemmrt.__version__,
        "CUDA": cuda,
        "cuBLASLt": f"{cublaslt // 10000}.{cublaslt // 100 % 100}.{cublaslt % 100}",
        "PyTorch": torch.__version__,
    }
    if deep_gemm():
        versions["DeepGEMM"] = getattr(deep_gemm(), "__version__", "of unknown version")
    return "; ".join(f"{name} {version}" for name, version in versions.items())


def main() -> int:
    arguments, cases = parse_arguments()
    if arguments.warm_deepgemm:
        warm_deepgemm(cases, arguments.warm_deepgemm)
        return 0
    if not deep_gemm() and any(case.dtype == "fp8" for case in cases):
        print("DeepGEMM is not installed, and is left out", file=sys.stderr)

    card, versions = torch.cuda.get_device_name(), describe_versions()
    torch.cuda.set_stream(torch.cuda.Stream())
    results: list[Result] = []
    failed = False
    try:
        for case in cases:
            if sys.stderr.isatty():
                print(f"\033[K{len(results) + 1}/{len(cases)} {case}", end="\r", file=sys.stderr)
            if torch.cuda.memory_reserved() > MOST_CACHED_BYTES:
                torch.cuda.empty_cache()  # which cannot happen later, under capture
            with torch.device("cuda"):
                workload = make_workload(case, PEER_DEVICE)
            times, faults = measure(workload, arguments.only)
            results.append(Result(case, times, card, versions))
            for fault in faults:
                print(f"{case}: {fault}", file=sys.stderr)
                failed = True
    finally:
        # An interrupt or a device fault keeps what is finished.
        if results:
            print(shape_table(results), summary_table(results), f"{card}; {versions}", sep="\n\n")
            if arguments.output:
                write_csv(arguments.output, results)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
