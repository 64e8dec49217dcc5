"""Fast matrix products, linear layers and MoE layers on NVIDIA Hopper, AMD CDNA3 and CPUs.

The functions take tensors of PyTorch, NumPy, CuPy and JAX without copying them, and run on the
tensors' device and the framework's current stream. Importing the package starts no driver.
"""

import importlib
import sys
from typing import Any

from . import _weights
from ._conversion import prepare_weights
from ._errors import (
    DeviceFaultError,
    Error,
    InvalidError,
    OutOfMemoryError,
    ScaleWarning,
    UnavailableError,
    UnsupportedError,
)
from ._gemm import grouped_matmul, matmul, scaled_matmul
from ._linear import linear
from ._moe import moe
from ._quantize import quantize
from ._runtime import Device, PlanOptions, devices
from ._weights import Packed, Shuffled

__version__ = "0.2.0"

__all__ = [
    "Device",
    "DeviceFaultError",
    "Error",
    "InvalidError",
    "OutOfMemoryError",
    "Packed",
    "PlanOptions",
    "ScaleWarning",
    "Shuffled",
    "UnavailableError",
    "UnsupportedError",
    "devices",
    "grouped_matmul",
    "linear",
    "matmul",
    "moe",
    "prepare_weights",
    "quantize",
    "scaled_matmul",
]

# Where a pickle of 0.1 looks for the functions that it refers to.
sys.modules[f"{__name__}._operations"] = sys.modules[__name__]
vars(_weights)["prepare_weights"] = prepare_weights


def __getattr__(name: str) -> Any:
    """Imports a submodule that needs a framework or an engine, when it is first used."""
    if name in ("aiter", "deep_gemm", "torch", "transformers", "vllm"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
