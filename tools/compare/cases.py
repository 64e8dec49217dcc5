"""The problems to time, and the suites that they form."""

import re
from csv import reader
from pathlib import Path
from typing import Any, NamedTuple

MASKED_CAPACITY = 256


class Case(NamedTuple):
    suite: str
    dtype: str
    """Of the inputs: f16, bf16 or fp8."""
    layout: str
    """Of B: nk or kn. Of groups: masked or contiguous. Of a quantisation: its form."""
    groups: int
    m: int
    """Rows in each group."""
    n: int
    """0 for a quantisation, which has M rows and K columns."""
    k: int

    @property
    def shape(self) -> str:
        extents = "x".join(str(extent) for extent in (self.m, self.n, self.k) if extent)
        return f"{self.groups} of {extents}" if self.groups > 1 else extents

    def __str__(self) -> str:
        return f"{self.dtype} {self.layout} {self.shape}"


def _rows(suite: str) -> list[list[Any]]:
    lines = (Path(__file__).parents[1] / "suites" / f"{suite}.csv").read_text().split()
    return [[int(cell) if cell.isdigit() else cell for cell in row] for row in reader(lines[1:])]


# A side of 0 is the whole axis.
QUANTIZE_BLOCKS = {
    "1x128": (1, 128),
    "silu-1x128": (1, 128),
    "128x128": (128, 128),
    "per-row": (1, 0),
    "per-tensor": (0, 0),
}

SUITES = {
    "deepseek": [Case("deepseek", "fp8", "nk", 1, *row) for row in _rows("deepseek")],
    "moe": [Case("moe", "fp8", *row) for row in _rows("moe")],
    "dense": [
        Case("dense", dtype, layout, 1, *shape)
        for dtype in ("f16", "bf16")
        for layout in ("kn", "nk")
        for shape in _rows("dense")
    ],
    "quantize": [
        Case("quantize", "bf16", form, 1, rows, 0, 7168)
        for form in QUANTIZE_BLOCKS
        for rows in (16, 16384)
    ],
}


def parse_shape(text: str) -> tuple[int, int, int]:
    match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)x([1-9]\d*)", text)
    if match is None:
        raise ValueError(f"a shape is MxNxK, with each at least 1; not {text!r}")
    m, n, k = map(int, match.groups())
    return m, n, k


def band_of(case: Case) -> str:
    """The heading under which a case is averaged."""
    if case.suite == "quantize":
        return f"quantize, {case.m} rows"
    if case.suite == "moe":
        return "moe"
    if case.dtype != "fp8":
        return f"{case.suite}, {case.dtype}, B as {case.layout}"
    rows = "M ≤ 128" if case.m <= 128 else "128 < M < 2048" if case.m < 2048 else "M ≥ 2048"
    return f"{case.suite}, {rows}"
