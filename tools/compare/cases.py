"""The problems to time, and the suites that they form."""

import itertools
import math
import re
from collections.abc import Sequence
from csv import reader
from pathlib import Path
from typing import Any, NamedTuple

MASKED_CAPACITY = 256
SUITES_FOLDER = Path(__file__).resolve().parents[1] / "suites"


class Case(NamedTuple):
    suite: str
    dtype: str
    """Of the inputs or, for a layer, of the weights: f16, bf16, fp8, mxfp4 or int4."""
    layout: str
    """Of B: nk, kn, per-channel or fnuz. Of groups: masked or contiguous. Of routing: uniform
    or skewed. Of a quantisation: its form."""
    groups: int
    """Or experts."""
    m: int
    """Rows in each group, or tokens."""
    n: int
    """0 for a quantisation, which has M rows and K columns. An MoE layer's hidden size."""
    k: int
    """Or an MoE layer's intermediate size."""
    top_k: int = 0

    @property
    def operation(self) -> str:
        if self.top_k or not self.n:
            return "moe" if self.top_k else "quantize"
        return "linear" if self.suite.startswith("linear") else "gemm"

    @property
    def shape(self) -> str:
        if self.top_k:
            return f"{self.groups}x{self.top_k}x{self.n}x{self.k}x{self.m}"
        extents = "x".join(str(extent) for extent in (self.m, self.n, self.k) if extent)
        return f"{self.groups} of {extents}" if self.groups > 1 else extents

    def __str__(self) -> str:
        return f"{self.dtype} {self.layout} {self.shape}"


def case_of(suite: str, dtype: str, layout: str, extents: Sequence[int]) -> Case:
    """The extents are M, N and K; or experts, top-k, hidden, intermediate and tokens."""
    if len(extents) == 3:
        return Case(suite, dtype, layout, 1, *extents)
    experts, top_k, hidden, intermediate, tokens = extents
    return Case(suite, dtype, layout, experts, tokens, hidden, intermediate, top_k)


def _rows(suite: str) -> list[list[Any]]:
    lines = (SUITES_FOLDER / f"{suite}.csv").read_text().split()
    return [[int(cell) if cell.isdigit() else cell for cell in row] for row in reader(lines[1:])]


def _suite(name: str, dtypes: str, layouts: str, called: str = "") -> list[Case]:
    kinds = itertools.product(dtypes.split(), layouts.split(), _rows(name))
    return [case_of(called or name, *kind) for kind in kinds]


# A side of 0 is the whole axis.
QUANTIZE_BLOCKS = {
    "1x128": (1, 128),
    "silu-1x128": (1, 128),
    "128x128": (128, 128),
    "per-row": (1, 0),
    "per-tensor": (0, 0),
}

SUITES = {
    "deepseek": _suite("deepseek", "fp8", "nk"),
    "aiter": _suite("deepseek", "fp8", "fnuz", called="aiter"),
    "moe": [Case("moe", "fp8", *row) for row in _rows("moe")],
    "dense": _suite("dense", "f16 bf16", "kn nk"),
    "unaligned": _suite("unaligned", "f16", "kn nk"),
    "per-channel": [
        case_of("per-channel", "fp8", "per-channel", row)
        for row in _rows("deepseek")
        if row[0] >= 2048
    ],
    "linear": _suite("linear", "fp8", "nk"),
    "linear-4bit": _suite("linear-4bit", "mxfp4 int4", "nk"),
    "moe-layer": _suite("moe-layer", "fp8", "uniform skewed"),
    "moe-4bit": _suite("moe-4bit", "mxfp4", "uniform"),
    "quantize": [
        Case("quantize", "bf16", form, 1, rows, 0, 7168)
        for form in QUANTIZE_BLOCKS
        for rows in (16, 16384)
    ],
}


def parse_shape(text: str, operation: str) -> list[int]:
    form = "EXPERTSxTOP_KxHIDDENxINTERMEDIATExTOKENS" if operation == "moe" else "MxNxK"
    if re.fullmatch("x".join([r"[1-9]\d*"] * len(form.split("x"))), text) is None:
        raise ValueError(f"a shape is {form}, with each at least 1; not {text!r}")
    return [int(extent) for extent in text.split("x")]


def _row_band(m: int, small: int, large: int) -> str:
    return (
        f"M ≤ {small}" if m <= small else f"{small} < M < {large}" if m < large else f"M ≥ {large}"
    )


def band_of(case: Case) -> str:
    """The heading under which a case is averaged."""
    if case.operation == "quantize":
        return f"quantize, {case.m} rows"
    if case.operation == "moe":
        return f"{case.suite}, {case.dtype}, {case.layout} routing"
    if case.operation == "linear" and case.dtype != "fp8":
        return f"{case.suite}, {case.dtype}, {_row_band(case.m, 16, 2048)}"
    if case.operation == "linear":
        return f"{case.suite}, {_row_band(case.m, 32, 256)}"
    if case.groups > 1:
        return case.suite
    if case.suite == "unaligned":
        return f"unaligned, rows on {2 * math.gcd(case.n, case.k, 8)} bytes"
    if case.dtype != "fp8":
        return f"{case.suite}, {case.dtype}, B as {case.layout}"
    return f"{case.suite}, {_row_band(case.m, 128, 2048)}"
