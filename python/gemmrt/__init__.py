"""Fast f16, bf16 and fp8 matrix products on NVIDIA Hopper, AMD CDNA3 and CPUs.

The functions take tensors of PyTorch, NumPy, CuPy and JAX without copying them, and run on the
tensors' device and the framework's current stream. Importing the package starts no driver.
"""

from ._errors import (
    DeviceFaultError,
    Error,
    InvalidError,
    OutOfMemoryError,
    UnavailableError,
    UnsupportedError,
)
from ._operations import grouped_matmul, matmul, quantize, scaled_matmul
from ._runtime import Device, PlanOptions, devices
from ._weights import Shuffled, prepare_weights

__version__ = "0.2.0"

__all__ = [
    "Device",
    "DeviceFaultError",
    "Error",
    "InvalidError",
    "OutOfMemoryError",
    "PlanOptions",
    "Shuffled",
    "UnavailableError",
    "UnsupportedError",
    "devices",
    "grouped_matmul",
    "matmul",
    "prepare_weights",
    "quantize",
    "scaled_matmul",
]
