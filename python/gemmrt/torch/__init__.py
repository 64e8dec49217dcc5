"""gemmrt for PyTorch: importing this makes gemmrt's functions work under torch.compile."""

from .. import _tracing, grouped_matmul, matmul, prepare_weights, quantize, scaled_matmul
from ._linear import FP8Linear
from ._operators import OperatorTracer

_tracing.tracer = OperatorTracer()

__all__ = ["FP8Linear", "grouped_matmul", "matmul", "prepare_weights", "quantize", "scaled_matmul"]
