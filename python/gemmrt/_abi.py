"""The parts of gemmrt.h that the package uses, in ctypes, and the library that provides them."""

import ctypes
import functools
import os
import sysconfig
from ctypes import (
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

from ._errors import ERROR_OF_STATUS, Error, UnavailableError

DTYPES = {"float32": 1, "float16": 2, "bfloat16": 3, "float8_e4m3fn": 4, "float8_e4m3fnuz": 5}
DTYPE_NAMES = {code: name for name, code in DTYPES.items()}
E8M0, F4_E2M1, INT4, I32, I64 = 6, 7, 8, 9, 10
INDEX_DTYPES = {"int32": I32, "int64": I64}
ACTIVATIONS = {"silu": 0, "silu_then_limit": 1, "gelu": 2, "gelu_tanh": 3, "situ": 4}
STRIDED, SHUFFLED = 0, 1
PLATFORM_HOST, PLATFORM_CUDA, PLATFORM_ROCM = 1, 2, 10
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
DEVICE_SIMULATED = 0x1
PLAN_BATCH_INVARIANT, PLAN_CONSTANT_WEIGHTS, PLAN_NO_WORKSPACE = 0x1, 0x2, 0x4
GROUPED, QUANTIZE_SILU_MUL, QUANTIZE_POW2_SCALE, QUANTIZE_GIVEN_SCALE = 0x1, 0x2, 0x4, 0x8
WIDEN_WEIGHTS, MOE_INTERLEAVED, GROUP_OF_ROW = 0x10, 0x20, 0x40
OP_GEMM, FEATURE_GROUP_OF_ROW = 1, 0x800000


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Matrix(ctypes.Structure):
    _fields_ = (
        *_fields(c_int, "dtype packing"),
        *_fields(c_int64, "stride_row stride_col stride_batch"),
    )


class Scale(ctypes.Structure):
    _fields_ = (
        ("dtype", c_int),
        ("reserved", c_uint32),
        *_fields(c_int64, "block_mn block_k stride_mn stride_k stride_batch"),
    )


class Sized(ctypes.Structure):
    """A struct that begins with its own size."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(ctypes.sizeof(self), **fields)


class PluginInfo(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("state", c_int),
        *_fields(c_char_p, "name path reason"),
        *_fields(c_uint32, "abi_major abi_minor"),
        ("device_count", c_int32),
        ("reserved", c_uint32),
    )


class DeviceInfo(Sized):
    _fields_ = (
        *_fields(c_uint32, "size flags"),
        ("id", c_char * 64),
        ("name", c_char * 128),
        ("architecture", c_char * 32),
        *_fields(c_int32, "platform ordinal compute_units native_fp8 preferred_packing"),
        ("shared_memory_bytes", c_uint32),
        ("memory_bytes", c_uint64),
        *_fields(c_double, "peak_f16_tflops peak_fp8_tflops peak_gb_per_second"),
        ("last_cache_bytes", c_uint64),
    )


class PlanOptions(Sized):
    _fields_ = (
        *_fields(c_uint32, "size flags"),
        ("workspace_limit", c_uint64),
        ("alignment", c_uint32),
        ("compute_units", c_int32),
        ("kernel", c_char_p),
    )


class Candidate(Sized):
    _fields_ = (
        *_fields(c_uint32, "size flags"),
        *_fields(c_char_p, "kernel note"),
        ("workspace_bytes", c_uint64),
        ("estimated_microseconds", c_double),
    )


class GemmDesc(Sized):
    _fields_ = (
        *_fields(c_uint32, "size flags"),
        *_fields(c_int64, "m n k batch"),
        *_fields(Matrix, "a b c d bias"),
        *_fields(Scale, "a_scale b_scale"),
        ("expected_group_rows", c_int64),
    )


class QuantizeDesc(Sized):
    _fields_ = (
        *_fields(c_uint32, "size flags"),
        *_fields(c_int64, "rows cols batch"),
        *_fields(Matrix, "in_ out"),
        ("scale", Scale),
        ("max", c_float),
        ("reserved", c_uint32),
    )


class LinearDesc(Sized):
    _fields_ = (
        *_fields(c_uint32, "size flags"),
        *_fields(c_int64, "m n k"),
        *_fields(Matrix, "x weight y bias"),
        ("weight_scale", Scale),
        ("x_block_k", c_int64),
        ("max", c_float),
        ("reserved", c_uint32),
    )


class MoeDesc(Sized):
    _fields_ = (
        *_fields(c_uint32, "size flags"),
        *_fields(c_int64, "tokens hidden intermediate experts top_k mapped_experts"),
        *_fields(Matrix, "x w13 w2 w13_bias w2_bias topk_ids topk_weights y"),
        *_fields(Scale, "x_scale w13_scale w2_scale"),
        ("activation", c_int),
        *_fields(c_float, "alpha beta limit max"),
        ("reserved", c_uint32),
    )


class ConvertDesc(Sized):
    _fields_ = (
        *_fields(c_uint32, "size flags"),
        *_fields(c_int64, "rows cols batch"),
        *_fields(Matrix, "in_ out"),
        *_fields(Scale, "in_scale out_scale"),
    )


_OPERATIONS = ("gemm", "quantize", "linear", "moe")
_POINTER = c_void_p
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "gemmrt_last_error": (c_char_p,),
    "gemmrt_matrix_bytes": (c_int64, _POINTER, c_int64, c_int64, c_int64),
    "gemmrt_scale_bytes": (c_int64, _POINTER, c_int64, c_int64, c_int64),
    "gemmrt_runtime_create": (c_int, _POINTER, _POINTER),
    "gemmrt_plugin_count": (c_int32, _POINTER),
    "gemmrt_describe_plugin": (c_int, _POINTER, c_int32, _POINTER),
    "gemmrt_describe_device": (c_int, _POINTER, c_char_p, _POINTER),
    "gemmrt_get_device": (c_int, _POINTER, c_char_p, _POINTER),
    "gemmrt_device_features": (c_int, _POINTER, c_int, c_int, _POINTER, _POINTER),
    "gemmrt_copy": (c_int, _POINTER, _POINTER, _POINTER, c_size_t, c_int, _POINTER),
    "gemmrt_stream_wait": (c_int, _POINTER, _POINTER),
    "gemmrt_plan_choice": (ctypes.POINTER(Candidate), _POINTER),
    "gemmrt_plan_destroy": (None, _POINTER),
    **{f"gemmrt_plan_{name}": (c_int, *[_POINTER] * 4) for name in _OPERATIONS},
    "gemmrt_describe_conversion": (c_int, _POINTER, _POINTER),
    "gemmrt_convert": (c_int, *[_POINTER] * 6),
}


def bundled_file(name: str) -> Path:
    """Finds a native file of the wheel's."""
    # Some distributions keep native files in lib64, apart from the Python ones.
    roots = (Path(__file__).parent.parent, Path(sysconfig.get_path("platlib")))
    paths = [root / ".gemmrt.mesonpy.libs" / name for root in roots]
    for path in paths:
        if path.is_file():
            return path
    raise UnavailableError(f"this installation of gemmrt has no {paths[0]}")


@functools.cache
def library() -> ctypes.CDLL:
    path = os.environ.get("GEMMRT_LIBRARY") or bundled_file("libgemmrt.so.0")
    try:
        loaded = ctypes.CDLL(str(Path(path).absolute()))
        for name, (result, *arguments) in _PROTOTYPES.items():
            function = getattr(loaded, name)
            function.restype = result
            function.argtypes = arguments
    except (OSError, AttributeError) as error:
        raise UnavailableError(f"cannot load the gemmrt library: {error}") from None
    return loaded


def check(status: int) -> None:
    if status != 0:
        message = library().gemmrt_last_error().decode(errors="replace")
        raise ERROR_OF_STATUS.get(status, Error)(message)
