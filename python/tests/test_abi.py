"""The package's copy of gemmrt.h, held against the header by the C compiler."""

import ctypes
import re
import struct
import subprocess
from pathlib import Path

import pytest

from gemmrt import _abi
from gemmrt._gemm import GEMM
from gemmrt._linear import LINEAR
from gemmrt._moe import MOE
from gemmrt._quantize import QUANTIZE

INCLUDE = Path(__file__).parents[2] / "include"
STRUCTS = [_abi.Matrix, _abi.Scale, *_abi.Sized.__subclasses__()]
C_NAMES_OF_OPERANDS = {
    GEMM: {"out": "d"},
    QUANTIZE: {"x": "in", "values": "out"},
    LINEAR: {"out": "y"},
    MOE: {"out": "y"},
}


def assert_in_c(*conditions):
    lines = [f'_Static_assert({condition}, "{condition}");' for condition in conditions]
    source = "\n".join(["#include <gemmrt/gemmrt.h>", *lines])
    command = ["cc", f"-I{INCLUDE}", "-fsyntax-only", "-xc", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def assert_layout(name, size, fields):
    assert_in_c(
        f"sizeof({name}) == {size}",
        *(
            f"offsetof({name}, {field}) == {offset} && sizeof((({name} *)0)->{field}) == {width}"
            for field, offset, width in fields
        ),
    )


@pytest.mark.parametrize("kind", STRUCTS)
def test_structs(kind):
    name = "gemmrt" + re.sub("[A-Z]", r"_\g<0>", kind.__name__).lower()
    fields = [
        (field.rstrip("_"), getattr(kind, field).offset, getattr(kind, field).size)
        for field, _ in kind._fields_
    ]
    assert_layout(name, ctypes.sizeof(kind), fields)


@pytest.mark.parametrize("operation", C_NAMES_OF_OPERANDS, ids=lambda each: each.name)
def test_arguments(operation):
    operands = [
        C_NAMES_OF_OPERANDS[operation].get(each, each) for each in operation.Operands._fields
    ]
    names = ["size", "reserved", *operation.scalars, *operands]
    names += [f"{name.removesuffix('s')}_bytes" for name in operation.sizes]
    names += ["workspace", "workspace_bytes", "stream"]
    spelled = operation.arguments.format.replace("@I4x", "II")
    codes = "".join(code * int(count or 1) for count, code in re.findall(r"(\d*)(\D)", spelled))
    fields = [
        (name, struct.calcsize(codes[: index + 1]) - struct.calcsize(code), struct.calcsize(code))
        for index, (name, code) in enumerate(zip(names, codes, strict=True))
    ]
    assert_layout(f"gemmrt_{operation.name}_args", operation.arguments.size, fields)


def test_constants():
    names = [name for name, value in vars(_abi).items() if name.isupper() and type(value) is int]
    values = {name: getattr(_abi, name) for name in names}
    values |= {name.upper(): code for name, code in _abi.ACTIVATIONS.items()}
    assert_in_c(*(f"GEMMRT_{name} == {value}" for name, value in values.items()))
