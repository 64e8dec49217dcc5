"""Finds the kernels of a cubin whose scaling loops have register bank conflicts.

The FFMAs after a wgmma wait add a scaled product to a sum. Even and odd registers lie in two banks,
and an FFMA that reads both of those from one bank costs the tensor cores a cycle. The machine code
is read directly, as the CUDA Toolkit from PyPI has no disassembler.
"""

import itertools
import struct
from collections import Counter
from collections.abc import Iterator

INSTRUCTION_BYTES = 16
OPCODE_MASK = 0xFFF
FFMA = 0x223  # on three registers
WARPGROUP = 0x9C5  # wgmma.fence, or with the next bit wgmma.wait_group
WAIT_BIT = 1 << 47
SOURCE_BITS = (24, 32, 64)

RUN_LENGTH = 140  # instructions after a wait, enough for the widest product
LEAST_FFMAS = 32  # narrower products wait for memory, and not for their scaling
MOST_CONFLICTS = 0.25


def kernels(cubin: bytes) -> Iterator[tuple[str, list[int]]]:
    """The name and the instructions of each."""
    (table,) = struct.unpack_from("<Q", cubin, 0x28)
    entry_bytes, count, names_index = struct.unpack_from("<3H", cubin, 0x3A)
    sections = [struct.unpack_from("<I20xQQ", cubin, table + i * entry_bytes) for i in range(count)]
    for name_offset, start, size in sections:
        name_start = sections[names_index][1] + name_offset
        name = cubin[name_start : cubin.index(0, name_start)].decode()
        if name.startswith(".text."):
            places = range(start, start + size, INSTRUCTION_BYTES)
            words = [int.from_bytes(cubin[at : at + INSTRUCTION_BYTES], "little") for at in places]
            yield name.removeprefix(".text."), words


def conflicts(words: list[int]) -> Iterator[bool]:
    """For each scaling FFMA, whether it has one."""
    for place, word in enumerate(words):
        if word & OPCODE_MASK != WARPGROUP or not word & WAIT_BIT:
            continue
        following = words[place + 1 : place + 1 + RUN_LENGTH]
        run = itertools.takewhile(lambda each: each & OPCODE_MASK != WARPGROUP, following)
        ffmas = [
            [each >> bit & 0xFF for bit in SOURCE_BITS]
            for each in run
            if each & OPCODE_MASK == FFMA
        ]
        # Of the two factors the scale is the one that recurs, and comes from the reuse cache.
        uses = Counter(register for *factors, _ in ffmas for register in factors)
        # An addend that recurs is a bias, and no sum.
        addends = Counter(addend for *_, addend in ffmas)
        scaling = [(factors, addend) for *factors, addend in ffmas if addends[addend] == 1]
        if len(scaling) >= LEAST_FFMAS:
            yield from (min(pair, key=uses.__getitem__) % 2 == sum_ % 2 for pair, sum_ in scaling)


def conflicted_kernels(cubin: bytes) -> Iterator[str]:
    """A line on each kernel that has too many."""
    for name, words in kernels(cubin):
        found = list(conflicts(words))
        if sum(found) > MOST_CONFLICTS * len(found):
            yield f"{name}: {sum(found)} of {len(found)} scaling FFMAs have a bank conflict"
