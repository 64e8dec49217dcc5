"""Random operands that are made once for a process, and carved up anew for each case."""

import math
from collections.abc import Callable, Sequence

import torch

FP8 = torch.float8_e4m3fn
E2M1_VALUES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)

ROTATED_BYTES = 1 << 30
MIN_SETS, USUAL_SETS, MAX_SETS = 2, 512, 4096
_ALIGNMENT = 512
# A prime number of pieces, so that nearby rows never coincide.
_PERIOD = 1021 * 1024


def _pack(codes: torch.Tensor) -> torch.Tensor:
    return (codes[0] | codes[1] << 4).to(torch.uint8)


def _e2m1(count: int) -> torch.Tensor:
    normal, values = 2 * torch.randn(2, count), torch.tensor(E2M1_VALUES)
    return _pack(torch.bucketize(normal.abs(), (values[1:] + values[:-1]) / 2) | (normal < 0) * 8)


# Quantised values spread over their range, and their scales bring them back to about 1.
_KINDS: dict[str, Callable[[int], torch.Tensor]] = {
    "f16": lambda count: torch.randn(count).half(),
    "bf16": lambda count: torch.randn(count).bfloat16(),
    "fp8": lambda count: (112 * torch.randn(count)).clamp(-448, 448).to(FP8),
    "fnuz": lambda count: (56 * torch.randn(count)).clamp(-240, 240).to(torch.float8_e4m3fnuz),
    "fp8 scale": lambda count: (0.5 + torch.rand(count)) / 112,
    "mxfp4": _e2m1,
    "mxfp4 scale": lambda count: torch.randint(125, 128, (count,), dtype=torch.uint8),
    "int4": lambda count: _pack((8 + 2.5 * torch.randn(2, count)).round().clamp(0, 15).long()),
    "int4 scale": lambda count: ((0.5 + torch.rand(count)) / 2.5).bfloat16(),
    "output": lambda count: torch.zeros(count, dtype=torch.uint8),
}


class Arena:
    """Tensors go on PyTorch's default device. A `rotated_bytes` of 0 gives the fewest sets."""

    def __init__(self, rotated_bytes: int = 0, cache_bytes: int = 0) -> None:
        self._rotated_bytes, self._cache_bytes = rotated_bytes, cache_bytes
        self._pools: dict[str, torch.Tensor] = {}
        self._used: dict[str, int] = {}

    def reset(self) -> None:
        self._used.clear()

    def set_count(self, set_bytes: int) -> int:
        """How many sets to rotate over, so that each comes from memory and not from the cache."""
        usual = min(math.ceil(self._rotated_bytes / set_bytes), USUAL_SETS)
        return min(max(usual, math.ceil(3 * self._cache_bytes / set_bytes), MIN_SETS), MAX_SETS)

    def take(self, kind: str, sets: int, shape: Sequence[int], shift: int = 0) -> torch.Tensor:
        """Gives [sets, *shape]. With `shift`, sets overlap: each starts that many entries on."""
        size = math.prod(shape)
        step = size // shape[0] * shift if shift else size + -size % _ALIGNMENT
        start = self._used.get(kind, 0)
        end = start + step * (sets - 1) + size
        self._used[kind] = end + -end % _ALIGNMENT
        if kind not in self._pools or len(self._pools[kind]) < end:
            period = _KINDS[kind](_PERIOD)
            repeats = math.ceil(1.5 * end / _PERIOD)
            self._pools[kind] = period.view(torch.uint8).repeat(repeats).view(period.dtype)
        return torch.unflatten(self._pools[kind][start:end].unfold(0, size, step), 1, shape)

    def outputs(self, dtype: torch.dtype, most_sets: int, shape: Sequence[int]) -> torch.Tensor:
        as_bytes = (*shape[:-1], shape[-1] * dtype.itemsize)
        sets = min(most_sets, self.set_count(math.prod(as_bytes)))
        return self.take("output", sets, as_bytes).view(dtype)
