"""Reads a tensor's address and layout through DLPack."""

import ctypes
import sys
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any, NamedTuple

from . import _abi
from ._errors import InvalidError
from ._layouts import HOST, Place, Shape, dense_strides, dtype_name

NEGATED = "is a negated view, whose memory has the other sign; pass its resolve_neg()"

_VERSION = (1, 1)
_READ_ONLY, _COPIED = 0x1, 0x2
_FAMILY_OF_CODE = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_FP8_OF_CODE = {10: "float8_e4m3fn", 11: "float8_e4m3fnuz", 12: "float8_e5m2", 14: "float8_e8m0fnu"}
_PINNED_HOST_TYPES = (3, 11)
_CUDA_MANAGED_TYPE = 13
# NumPy, and the older releases of the others, export these only when viewed as integers.
_CARRIER_OF_DTYPE = {
    "bfloat16": "uint16",
    "float8_e4m3fn": "uint8",
    "float8_e4m3fnuz": "uint8",
    "float8_e8m0fnu": "uint8",
}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


# Prototypes of our own, since those on ctypes.pythonapi are shared with the whole process.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Export(NamedTuple):
    metadata: tuple[Shape, Shape, str, Place, bool]
    address: int
    capsule: object
    """Keeps the memory alive. It is never consumed, so its own destructor releases the tensor."""


def _place(device_type: int, device_id: int) -> Place:
    if device_type == _abi.PLATFORM_HOST or device_type in _PINNED_HOST_TYPES:
        return HOST
    return Place(
        _abi.PLATFORM_CUDA if device_type == _CUDA_MANAGED_TYPE else device_type, device_id
    )


def _capsule(tensor: Any, stream: int) -> object:
    platform = _place(*tensor.__dlpack_device__()).platform
    # The protocol calls CUDA's default stream 1.
    consumer = {_abi.PLATFORM_CUDA: stream or 1, _abi.PLATFORM_ROCM: stream}.get(platform)
    try:
        return tensor.__dlpack__(stream=consumer, max_version=_VERSION)
    except TypeError:
        return tensor.__dlpack__(stream=consumer)


def _writable_alias(array: Any) -> Any:
    """NumPy before 2.1 exports no read-only array, such as weights mapped from a file."""
    interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return sys.modules["numpy"].asarray(SimpleNamespace(__array_interface__=interface, base=array))


def _dtype(tensor: _Tensor) -> str:
    if tensor.lanes != 1:
        return f"a vector of {tensor.lanes}"
    if tensor.code in _FAMILY_OF_CODE:
        return f"{_FAMILY_OF_CODE[tensor.code]}{tensor.bits}"
    return _FP8_OF_CODE.get(tensor.code, f"DLPack type {tensor.code}")


def export(tensor: Any, stream: int) -> Export:
    """Also orders the producer's pending work before that of `stream`."""
    if not hasattr(tensor, "__dlpack__"):
        raise TypeError(f"expected a tensor that supports DLPack, not {type(tensor).__name__}")
    if hasattr(tensor, "is_neg"):  # PyTorch's
        if tensor.is_neg():
            raise InvalidError(f"a tensor {NEGATED}")
        tensor = tensor.detach()
    # JAX's arrays are immutable, but not every release says so in its exports.
    read_only = type(tensor).__module__.startswith("jax")
    carried = None
    try:
        capsule = _capsule(tensor, stream)
    except (BufferError, RuntimeError, TypeError, ValueError):
        dtype = dtype_name(getattr(tensor, "dtype", None))
        if dtype in _CARRIER_OF_DTYPE:
            carried, tensor = dtype, tensor.view(_CARRIER_OF_DTYPE[dtype])
        if hasattr(tensor, "setflags") and not tensor.flags.writeable:
            read_only, tensor = True, _writable_alias(tensor)
        capsule = _capsule(tensor, stream)

    name = _capsule_name(capsule)
    if name == b"dltensor_versioned":
        versioned = _VersionedTensor.from_address(_capsule_pointer(capsule, name))
        if versioned.major != _VERSION[0]:
            raise InvalidError(f"the tensor uses DLPack {versioned.major}, and gemmrt knows 1")
        view = versioned.tensor
        read_only |= bool(versioned.flags & (_READ_ONLY | _COPIED))
    else:
        view = _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    shape = tuple(view.shape[: view.ndim])
    strides = tuple(view.strides[: view.ndim]) if view.strides else dense_strides(shape)
    place = _place(view.device_type, view.device_id)
    metadata = (shape, strides, carried or _dtype(view), place, read_only)
    return Export(metadata, (view.data or 0) + view.byte_offset, capsule)
