"""Plans and runs any operation. What follows from the tensors' metadata is worked out once."""

import dataclasses
import functools
import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from . import _abi, _tracing
from ._abi import check, library
from ._arguments import check_setting, check_settings, check_tensor
from ._errors import warn_of_scales
from ._frameworks import Allocation, Framework, Metadata, Tensor, framework_of
from ._layouts import Layout, Shape, check_output, common_place, dense_layout
from ._runtime import Device, Plan, select_device

# Distinct problems remembered for each operation. M varies freely in an inference server.
CACHED_PROBLEMS = 16384

Result = tuple[Shape, str | None]
"""A result's shape and dtype. None is the device's own fp8."""

Detour = Callable[[Any, Any, Sequence[float]], list[Tensor]]
"""Takes the place of Operation.run, for tensors that the library cannot take as they are."""


@dataclasses.dataclass(frozen=True, slots=True)
class Call:
    """All that a call needs but addresses."""

    plan: Plan
    outputs: list[tuple[int, Any]]
    """Each one's place among the operands, and its Allocation unless it is given."""
    workspace: Allocation | None
    sizes: tuple[int, ...]
    doubts: list[str]


class Operation:
    """One of the library's operations. Its arguments and its PyTorch operators follow from this."""

    name: str
    library_name = ""
    """Where the C API has another."""
    Operands: Any
    """A named tuple in the order of the C arguments, of tensors or of their layouts."""
    Settings: Any
    """A named tuple of whatever else decides the plan, with `dtype`, `device` and `options`."""
    scalars: tuple[str, ...] = ()
    """The floats that precede the pointers."""
    sizes: tuple[str, ...] = ()
    """The operands whose sizes in bytes follow the pointers."""
    required: tuple[str, ...]
    outputs: tuple[str, ...]
    matrices: tuple[str, ...]
    """The operands whose alignment a plan depends on."""

    def __init__(self) -> None:
        names = self.Operands._fields
        self.library_name = self.library_name or self.name
        self.output_indices = tuple(map(names.index, self.outputs))
        self._matrices = operator.itemgetter(*map(names.index, self.matrices))
        # Packing is several times quicker than filling a Structure.
        self.arguments = struct.Struct(
            f"@I4x{len(self.scalars)}f{len(names)}P{len(self.sizes)}QPQP"
        )
        self.pack = functools.partial(self.arguments.pack, self.arguments.size)
        self.prepared = functools.lru_cache(CACHED_PROBLEMS)(self._prepare)

    def labels(self, settings: Any) -> dict[str, str]:
        """The operands that the caller knows by another name."""
        return {}

    def results(self, operands: Any, settings: Any) -> list[Result]:
        """Reads only shapes and dtypes, so it serves a compiler's fake tensors too."""
        raise NotImplementedError

    def detour(self, operands: Any, settings: Any) -> Detour | None:
        return None

    def describe(self, operands: Any, settings: Any, doubts: list[str]) -> _abi.Sized:
        """Adds to `doubts` whatever each call has to warn of."""
        raise NotImplementedError

    def plan(self, device: Device, desc: Any, settings: Any, *conditions: Any) -> Plan | Detour:
        return Plan(self.library_name, device, desc, settings.options, *conditions)

    def through_copies(self, dtypes: dict[str, str]) -> Detour | None:
        """A detour that replaces the named operands, if any, with dense ones of these dtypes."""

        def run(tensors: Any, settings: Any, scalars: Sequence[float]) -> list[Tensor]:
            for name, dtype in dtypes.items():
                tensor = getattr(tensors, name)
                tensors = tensors._replace(
                    **{name: framework_of(tensor.__class__).dense(tensor, dtype)}
                )
            return self.run(tensors, settings, scalars)

        return run if dtypes else None

    def call(self, tensors: Any, settings: Any, scalars: Sequence[float] = ()) -> Any:
        """Gives the list of outputs. Plain tuples, which are quicker to make, will do for both."""
        tracer = _tracing.tracer
        if tracer is None:
            framework_of(tensors[0].__class__)  # the first tensor of PyTorch's brings the tracer
            tracer = _tracing.tracer
        if tracer is not None and tracer.records(self, tensors):
            return tracer.record(self, tensors, settings, scalars)
        return self.run(tensors, settings, scalars)

    def run(self, tensors: Any, settings: Any, scalars: Sequence[float] = ()) -> list[Tensor]:
        like = tensors[0]
        framework = framework_of(like.__class__)
        try:
            stream, metadata, addresses, _owner = framework.inspect(tensors)
            alignment = math.gcd(16, *self._matrices(addresses))
            call = self.prepared(framework, metadata, alignment, settings)
        except (TypeError, AttributeError):
            self._blame_a_type(tensors, settings, scalars)
            raise
        if type(call) is not Call:
            return call(self.Operands(*tensors), self.Settings(*settings), scalars)  # type: ignore[operator]
        if call.doubts:
            warn_of_scales(call.doubts)
        outputs = []
        for index, allocation in call.outputs:
            output = tensors[index]
            if output is None:
                output, addresses[index] = framework.empty(like, allocation, stream)
            else:
                framework_of(output.__class__).claim(output, addresses[index], stream)
            outputs.append(output)
        plan, workspace = call.plan, 0
        if call.workspace:
            # One for each call: the allocator reuses it in stream order, or keeps it for a graph.
            _buffer, workspace = framework.empty(like, call.workspace, stream)
        try:
            packed = self.pack(
                *scalars, *addresses, *call.sizes, workspace, plan.workspace_bytes, stream
            )
        except struct.error:
            self._blame_a_type(tensors, settings, scalars)
            raise
        if status := plan.execute(plan.handle, packed):
            check(status)
        if framework.waits:
            check(library().gemmrt_stream_wait(plan.device, stream))
        return outputs

    def _blame_a_type(self, tensors: Any, settings: Any, scalars: Sequence[float]) -> None:
        """Types are checked only once a call has failed, to spare the others the time."""
        settings = self.Settings(*settings)
        labels = self.labels(settings)
        for name, tensor in zip(self.Operands._fields, tensors, strict=True):
            if tensor is not None:
                check_tensor(labels.get(name, name), tensor)
        for name, value in zip(self.scalars, scalars, strict=True):
            check_setting(name, value, float)
        check_settings(settings)

    def layouts(self, framework: Framework, metadata: Sequence[Metadata], settings: Any) -> Any:
        labels = self.labels(settings)
        names = [labels.get(name, name) for name in self.Operands._fields]
        operands = self.Operands(*framework.layouts(names, metadata))
        for name in self.required:
            if getattr(operands, name) is None:
                raise TypeError(f"{labels.get(name, name)} needs to be a tensor, not None")
        return operands

    def _prepare(
        self, framework: Framework, metadata: tuple[Metadata, ...], alignment: int, settings: Any
    ) -> Call | Detour:
        settings = self.Settings(*settings)
        operands = self.layouts(framework, metadata, settings)
        place = common_place(operands)
        device = select_device(place, settings.device)
        layouts: list[Layout] = list(operands)
        results = zip(self.output_indices, self.results(operands, settings), strict=True)
        for order, (index, (shape, dtype)) in enumerate(results):
            if operands[index]:
                check_output(operands[index], shape, None if order else settings.dtype)
            else:
                layouts[index] = dense_layout("the result", shape, dtype or device.fp8, place)
        if detour := self.detour(operands, settings):
            return detour

        doubts: list[str] = []
        desc = self.describe(self.Operands(*layouts), settings, doubts)
        plan = self.plan(device, desc, settings, alignment, framework.allocates)
        if not isinstance(plan, Plan):
            return plan
        outputs = [
            (i, None if operands[i] else framework.allocation(layouts[i]))
            for i in self.output_indices
        ]
        buffer = dense_layout("the workspace", (plan.workspace_bytes,), "uint8", place)
        workspace = framework.allocation(buffer) if plan.workspace_bytes else None
        sized = [getattr(operands, name) for name in self.sizes]
        sizes = tuple(each.span_bytes if each else 0 for each in sized)
        return Call(plan, outputs, workspace, sizes, doubts)
