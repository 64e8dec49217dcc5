"""Plans and runs any operation. What follows from the tensors' metadata is worked out once."""

import functools
import struct
from collections.abc import Sequence
from typing import Any

from . import _abi, _tracing
from ._abi import check, library
from ._frameworks import Framework, Metadata, Tensor, framework_of
from ._layouts import Shape, alignment_of, check_output, common_place, dense_layout
from ._runtime import Plan, select_device

# Distinct problems remembered for each operation. M varies freely in an inference server.
_CACHED_PROBLEMS = 16384

Result = tuple[Shape, str | None]
"""A result's shape and dtype. None is the device's own fp8."""


class Operation:
    """One of the library's operations. Its arguments and its PyTorch operators follow from this."""

    name: str
    Operands: Any
    """A named tuple in the order of the C arguments, of tensors or of their layouts."""
    Settings: Any
    """A named tuple of whatever else decides the plan, with `dtype`, `device` and `options`."""
    scalars: tuple[str, ...] = ()
    """The floats that precede the pointers."""
    required: tuple[str, ...]
    outputs: tuple[str, ...]
    matrices: tuple[str, ...]
    """The operands whose alignment a plan depends on."""

    def __init__(self) -> None:
        names = self.Operands._fields
        self.output_indices = tuple(map(names.index, self.outputs))
        self._matrix_indices = tuple(map(names.index, self.matrices))
        # Packing is several times quicker than filling a Structure.
        self.arguments = struct.Struct(f"@I4x{len(self.scalars)}f{len(names)}PPQP")
        self._prepared = functools.lru_cache(_CACHED_PROBLEMS)(self._prepare)

    def labels(self, settings: Any) -> dict[str, str]:
        """The operands that the caller knows by another name."""
        return {}

    def results(self, operands: Any, settings: Any) -> list[Result]:
        """Reads only shapes and dtypes, so it serves a compiler's fake tensors too."""
        raise NotImplementedError

    def describe(self, operands: Any, settings: Any) -> _abi.Sized:
        raise NotImplementedError

    def call(self, tensors: Any, settings: Any, scalars: Sequence[float] = ()) -> Any:
        """Gives the list of outputs."""
        tracer = _tracing.tracer
        if tracer is not None and tracer.records(tensors[0]):
            return tracer.record(self, tensors, settings, scalars)
        return self.run(tensors, settings, scalars)

    def run(self, tensors: Any, settings: Any, scalars: Sequence[float] = ()) -> list[Tensor]:
        like = tensors[0]
        framework = framework_of(like.__class__)
        stream = framework.stream(like)
        metadata, addresses, _owner = framework.inspect(tensors, stream)
        address_bits = 0
        for index in self._matrix_indices:
            address_bits |= addresses[index]
        plan, results = self._prepared(framework, metadata, address_bits & 15, settings)
        outputs = []
        for index, shape, dtype in results:
            output = tensors[index]
            if output is None:
                output, addresses[index] = framework.empty(like, shape, dtype, stream)
            outputs.append(output)
        _buffer, workspace = framework.workspace(like, plan.workspace_bytes, stream)
        arguments = self.arguments.pack(
            self.arguments.size, *scalars, *addresses, workspace, plan.workspace_bytes, stream
        )
        check(plan.execute(plan.handle, arguments))
        if framework.waits:
            check(library().gemmrt_stream_wait(plan.device, stream))
        return outputs

    def _prepare(
        self, framework: Framework, metadata: tuple[Metadata, ...], address_bits: int, settings: Any
    ) -> tuple[Plan, list[tuple[int, Shape, Any]]]:
        """Gives the plan, and each output's index, shape and the dtype to allocate it in."""
        labels = self.labels(settings)
        names = [labels.get(name, name) for name in self.Operands._fields]
        layouts = framework.layouts(names, metadata)
        for index in map(self.Operands._fields.index, self.required):
            if layouts[index] is None:
                raise TypeError(f"{names[index]} needs to be a tensor, not None")
        place = common_place(layouts)
        device = select_device(place, settings.device)
        expected = self.results(self.Operands(*layouts), settings)
        results: list[tuple[int, Shape, str | None]] = []
        for index, (shape, dtype) in zip(self.output_indices, expected, strict=True):
            if out := layouts[index]:
                check_output(out, shape, "float32" if results else settings.dtype)
            else:
                layouts[index] = dense_layout(
                    "the result", shape, dtype or device.native_fp8, place
                )
            results.append((index, shape, None if out else dtype or device.native_fp8))
        desc = self.describe(self.Operands(*layouts), settings)
        alignment = alignment_of(address_bits)
        plan = Plan(self.name, device, desc, settings.options, alignment, framework.allocates)
        return plan, [(i, shape, dtype and framework.dtype(dtype)) for i, shape, dtype in results]
