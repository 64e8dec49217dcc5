#!/usr/bin/env python3
"""Compiles a cubin, and writes the C file that embeds it under the name of that file.

Usage: compile_cubin.py (warn|fail) NAME.c CUBIN NVCC ARGUMENTS...

ptxas mentions only in passing what ruins a kernel's speed: spills, serialised wgmma, an ignored
setmaxnreg. Register bank conflicts it does not mention at all. The first argument says what to do
about those.
"""

import re
import subprocess
import sys
from pathlib import Path

from register_banks import conflicted_kernels

SLOW = re.compile(r"C75\d\d|\b[1-9]\d* bytes (spill|stack frame)")
STATISTICS = re.compile(r"ptxas info|\s+\d+ bytes stack frame")

EMBEDDING = r"""__asm__(".pushsection .rodata\n"
        ".balign 64\n"
        ".global {symbol}\n"
        ".hidden {symbol}\n"
        "{symbol}: .incbin \"{cubin}\"\n"
        ".popsection\n");
"""


def report(messages: str) -> bool:
    """Prints all but the routine statistics, and says whether a kernel came out slow."""
    slow = False
    previous = ""
    for line in messages.splitlines():
        if SLOW.search(line):
            slow = True
            print(previous, line, sep="\n", file=sys.stderr)
        elif not STATISTICS.match(line):
            print(line, file=sys.stderr)
        previous = line
    return slow


def main() -> int:
    on_slow, source, cubin, *nvcc = sys.argv[1:]
    result = subprocess.run(
        [*nvcc, "-Xptxas", "-v", "-o", cubin], stderr=subprocess.PIPE, text=True, check=False
    )
    slow = report(result.stderr)
    if result.returncode != 0:
        return 1
    for line in conflicted_kernels(Path(cubin).read_bytes()):
        slow = True
        print(line, file=sys.stderr)
    if slow and on_slow == "fail":
        return 1
    Path(source).write_text(EMBEDDING.format(symbol=Path(source).stem, cubin=cubin))
    return 0


if __name__ == "__main__":
    sys.exit(main())
