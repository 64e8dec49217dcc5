"""The problems to time, and the suites that they form."""

import re
from typing import NamedTuple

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


_DEEPSEEK_M = (16, 32, 64, 128, 256, 512, 1024, 1536, 2048, 4096, 8192, 16384, 20480)
_DEEPSEEK_NK = (
    (1536, 7168), (3072, 1536), (576, 7168), (7168, 256), (7168, 2048),
    (4608, 7168), (7168, 2304), (512, 7168), (4096, 512),
)  # fmt: skip
_MOE_NK = ((4096, 7168), (7168, 2048), (512, 7168), (7168, 256))
_MOE_GROUPS = (
    ("masked", 32, 4), ("masked", 32, 32), ("masked", 8, 128),
    ("contiguous", 32, 128), ("contiguous", 8, 2048),
)  # fmt: skip
_DENSE = (
    (4096, 8192, 4096), (1024, 1024, 1024), (2048, 2048, 2048), (4096, 4096, 4096),
    (8192, 8192, 8192), (16, 4096, 4096), (16, 14336, 4096), (64, 8192, 8192),
    (128, 4096, 14336), (512, 6144, 4096), (2048, 28672, 4096), (8192, 4096, 14336),
    (3000, 5000, 1000), (256, 256, 16384), (16384, 16384, 256), (4097, 4104, 4104),
)  # fmt: skip

# A side of 0 is the whole axis.
QUANTIZE_BLOCKS = {
    "1x128": (1, 128),
    "silu-1x128": (1, 128),
    "128x128": (128, 128),
    "per-row": (1, 0),
    "per-tensor": (0, 0),
}

SUITES = {
    "deepseek": [
        Case("deepseek", "fp8", "nk", 1, m, n, k) for m in _DEEPSEEK_M for n, k in _DEEPSEEK_NK
    ],
    "moe": [Case("moe", "fp8", *groups, n, k) for n, k in _MOE_NK for groups in _MOE_GROUPS],
    "dense": [
        Case("dense", dtype, layout, 1, *shape)
        for dtype in ("f16", "bf16")
        for layout in ("kn", "nk")
        for shape in _DENSE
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
