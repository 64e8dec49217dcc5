"""gemmrt for PyTorch: importing this makes gemmrt's functions work under torch.compile."""

from .. import grouped_matmul, linear, matmul, moe, prepare_weights, quantize, scaled_matmul
from . import _tracer  # noqa: F401 (registers the operators)
from ._linear import FP8Linear

__all__ = [
    "FP8Linear",
    "grouped_matmul",
    "linear",
    "matmul",
    "moe",
    "prepare_weights",
    "quantize",
    "scaled_matmul",
]
