"""Runs a scaled fp8 product with the standard library alone, by speaking DLPack itself."""

import ctypes
import struct

import gemmrt

FLOAT, FLOAT8_E4M3FN = 2, 10
HOST = (1, 0)
CAPSULE_NAME = b"dltensor"
new_capsule = ctypes.pythonapi.PyCapsule_New
new_capsule.restype = ctypes.py_object


class Matrix:
    def __init__(self, rows, cols, code, element):
        self.data = ctypes.create_string_buffer(element * (rows * cols))
        self.shape = (ctypes.c_int64 * 2)(rows, cols)
        data, shape = ctypes.addressof(self.data), ctypes.addressof(self.shape)
        # A DLManagedTensor with no strides, offset or deleter.
        self.header = struct.pack("PiiiBBHP32x", data, *HOST, 2, code, 8 * len(element), 1, shape)

    def __dlpack__(self, stream=None):
        return new_capsule(self.header, CAPSULE_NAME, None)

    def __dlpack_device__(self):
        return HOST


ones = Matrix(1, 256, FLOAT8_E4M3FN, b"\x38")
twos = Matrix(2, 256, FLOAT8_E4M3FN, b"\x40")
a_scale, weight_scale = (Matrix(1, 2, FLOAT, struct.pack("f", value)) for value in (3, 0.25))
out = Matrix(1, 2, FLOAT, bytes(4))
gemmrt.scaled_matmul(ones, twos, a_scale, weight_scale, out=out)
print(list(struct.unpack_from("2f", out.data)))
