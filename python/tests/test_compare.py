"""tools/compare, rehearsed on the cpu plugin."""

import csv
import subprocess
import sys
from pathlib import Path

COMPARE = Path(__file__).resolve().parents[2] / "tools/compare/compare.py"
CONTENDERS = {
    "deepseek": "gemmrt row_major_scales cublaslt deepgemm foreign_gemmrt foreign_deepgemm",
    "aiter": "gemmrt aiter foreign_aiter",
    "moe": "gemmrt deepgemm",
    "dense": "gemmrt cublaslt torch foreign_cublaslt",
    "unaligned": "gemmrt cublas",
    "per-channel": "gemmrt",
    "linear": "gemmrt prefetch cublaslt deepgemm floor",
    "linear-4bit": "gemmrt cublas floor",
    "moe-layer": "gemmrt floor",
    "moe-4bit": "gemmrt floor",
    "quantize": "gemmrt copy",
}


def test_every_contender_of_every_suite_is_right_and_timed(tmp_path):
    output = tmp_path / "times.csv"
    command = [sys.executable, "-B", COMPARE, "--rehearse", "-o", output, "--suite", *CONTENDERS]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    rows = list(csv.DictReader(output.read_text().splitlines()))
    assert {row["suite"] for row in rows} == set(CONTENDERS)
    for row in rows:
        assert all(row[f"{name}_us"] for name in CONTENDERS[row["suite"]].split()), row
