"""A kernel that only reads a tensor: the floor of a layer that must read its weights."""

import functools

import torch
import triton
import triton.language as tl
from torch.nn.functional import pad
from workload import Launch, Tensors

_BLOCK_WORDS = (2048, 8192)


@triton.jit  # type: ignore[untyped-decorator]
def _find_maxima(
    words: tl.tensor, maxima: tl.tensor, count: tl.tensor, block: tl.constexpr
) -> None:
    index = tl.program_id(0) * block + tl.arange(0, block)
    read = tl.load(words + index, index < count, 0, eviction_policy="evict_first")
    tl.store(maxima + tl.program_id(0), tl.max(read))


class Reader:
    """Contenders that read the operand `name`, of at most `size` bytes, and their check."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._maxima = {
            f"floor/{block}": torch.zeros(triton.cdiv(size // 4, block), dtype=torch.int32)
            for block in _BLOCK_WORDS
        }
        self.launches: dict[str, Launch] = {
            contender: functools.partial(self._read, maxima, block)
            for (contender, maxima), block in zip(self._maxima.items(), _BLOCK_WORDS, strict=True)
        }

    def _words(self, tensors: Tensors) -> torch.Tensor:
        as_bytes = tensors[self._name].view(torch.uint8).flatten()
        return as_bytes[: len(as_bytes) // 4 * 4].view(torch.int32)

    def _read(self, maxima: torch.Tensor, block: int, tensors: Tensors) -> None:
        words = self._words(tensors)
        _find_maxima[(len(maxima),)](words, maxima, len(words), block, num_warps=8)

    def error(self, contender: str, tensors: Tensors) -> float:
        found, words = self._maxima[contender], self._words(tensors)
        block = int(contender.partition("/")[2])
        wanted = pad(words, (0, -len(words) % block)).view(-1, block).amax(1)
        return 0.0 if torch.equal(found, wanted) else float("inf")
