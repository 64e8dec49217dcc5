"""The build's check for register bank conflicts, on the fp8 GEMM's cubin, whose path is given."""

import sys
import unittest
from pathlib import Path

import register_banks as banks

CUBIN = Path(sys.argv.pop()).read_bytes()
KERNEL = "gemmrt_fp8_tiled_64x128x3"
WORDS = dict(banks.kernels(CUBIN))[KERNEL]


def as_bytes(words):
    return b"".join(word.to_bytes(banks.INSTRUCTION_BYTES, "little") for word in words)


class RegisterBanks(unittest.TestCase):
    def test_it_finds_the_scaling_loop(self):
        assert len(list(banks.conflicts(WORDS))) >= 64
        assert not list(banks.conflicted_kernels(CUBIN))

    def test_sums_in_the_other_bank_are_reported(self):
        other_bank = 1 << banks.SOURCE_BITS[-1]
        moved = [
            word ^ other_bank if word & banks.OPCODE_MASK == banks.FFMA else word for word in WORDS
        ]
        (line,) = banks.conflicted_kernels(CUBIN.replace(as_bytes(WORDS), as_bytes(moved)))
        assert line.startswith(KERNEL)


if __name__ == "__main__":
    unittest.main()
