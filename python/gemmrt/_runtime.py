"""The process's runtime, its devices and their plans."""

import ctypes
import dataclasses
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from . import _abi
from ._abi import check, library
from ._errors import InvalidError, UnavailableError
from ._layouts import HOST, Place


class PlanOptions(NamedTuple):
    """How a call is planned."""

    constant_weights: bool = False
    """Nothing still running on the stream writes the weights, so they may be fetched early."""
    batch_invariant: bool = False
    """A row of the result has the same bits whatever M is and wherever the row stands."""
    compute_units: int = 0
    """Use no more than these; 0 is all."""
    kernel: str | None = None
    """Force the kernel of this name, as `gemmctl explain` lists it."""


DEFAULT_OPTIONS = PlanOptions()


@dataclasses.dataclass(frozen=True)
class Device:
    """A device's facts. Peak rates are 0 where unknown."""

    id: str
    name: str
    architecture: str
    platform: str
    ordinal: int
    compute_units: int
    memory_bytes: int
    shared_memory_bytes: int
    native_fp8: str
    prefers_shuffled: bool
    simulated: bool
    peak_f16_tflops: float
    peak_fp8_tflops: float
    peak_gb_per_second: float


_runtime_lock = threading.Lock()
_runtime_handle = ctypes.c_void_p()


def _runtime() -> ctypes.c_void_p:
    with _runtime_lock:
        if not _runtime_handle:
            check(library().gemmrt_runtime_create(None, ctypes.byref(_runtime_handle)))
    return _runtime_handle


def _plugins() -> Iterator[_abi.PluginInfo]:
    """In order of preference. Each one's driver starts as it is reached."""
    for index in range(library().gemmrt_plugin_count(_runtime())):
        plugin = _abi.PluginInfo()
        check(library().gemmrt_describe_plugin(_runtime(), index, ctypes.byref(plugin)))
        yield plugin


@functools.cache
def describe_device(device_id: str) -> Device:
    info = _abi.DeviceInfo()
    check(library().gemmrt_describe_device(_runtime(), device_id.encode(), ctypes.byref(info)))
    return Device(
        id=info.id.decode(),
        name=info.name.decode(errors="replace"),
        architecture=info.architecture.decode(errors="replace"),
        platform=Place(info.platform, info.ordinal).platform_name,
        ordinal=info.ordinal,
        compute_units=info.compute_units,
        memory_bytes=info.memory_bytes,
        shared_memory_bytes=info.shared_memory_bytes,
        native_fp8=next(name for name, code in _abi.DTYPES.items() if code == info.native_fp8),
        prefers_shuffled=info.preferred_packing == _abi.SHUFFLED,
        simulated=bool(info.flags & _abi.DEVICE_SIMULATED),
        peak_f16_tflops=info.peak_f16_tflops,
        peak_fp8_tflops=info.peak_fp8_tflops,
        peak_gb_per_second=info.peak_gb_per_second,
    )


def _all_devices() -> Iterator[Device]:
    for plugin in _plugins():
        for index in range(plugin.device_count):
            yield describe_device(f"{plugin.name.decode()}:{index}")


def devices() -> list[Device]:
    """Lists the devices present, best first. This starts the GPU drivers."""
    return list(_all_devices())


def _reaches(device: Device, place: Place) -> bool:
    return device.platform == place.platform_name and (
        place == HOST or device.ordinal == place.ordinal
    )


@functools.cache
def select_device(place: Place, requested: str | None) -> Device:
    """The device that runs a call on memory at `place`."""
    wanted = requested or os.environ.get("GEMMRT_DEVICE")
    if wanted:
        named = describe_device(wanted)
        if _reaches(named, place):
            return named
        if named.platform == place.platform_name and not (requested and ":" in requested):
            plugin = named.id.rpartition(":")[0]
            for device in _all_devices():
                if device.id.startswith(f"{plugin}:") and _reaches(device, place):
                    return device
        if requested:
            raise InvalidError(f"the tensors are on {place}, which {named.id} cannot reach")
    if place == HOST:
        # By name, since a search would start the GPU drivers.
        return describe_device("cpu:0")
    for device in _all_devices():
        if _reaches(device, place):
            return device
    reasons = "".join(
        f"; {os.fsdecode(plugin.name)}: {os.fsdecode(plugin.reason)}"
        for plugin in _plugins()
        if plugin.reason
    )
    raise UnavailableError(f"no plugin has a device for tensors on {place}{reasons}")


def open_device(device: Device) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    check(library().gemmrt_get_device(_runtime(), device.id.encode(), ctypes.byref(handle)))
    return handle


class Plan:
    """Owns a gemmrt_plan for "gemm" or "quantize"."""

    __slots__ = ("_destroy", "device", "execute", "handle", "workspace_bytes")

    def __init__(
        self,
        operation: str,
        device: Device,
        desc: _abi.Sized,
        options: PlanOptions,
        alignment: int,
        allow_workspace: bool,
    ) -> None:
        self.handle = ctypes.c_void_p()
        self._destroy = library().gemmrt_plan_destroy
        self.execute: Callable[[ctypes.c_void_p, bytes], int]
        self.execute = getattr(library(), f"gemmrt_execute_{operation}")
        self.device = open_device(device)
        flags = (
            (_abi.PLAN_CONSTANT_WEIGHTS if options.constant_weights else 0)
            | (_abi.PLAN_BATCH_INVARIANT if options.batch_invariant else 0)
            | (0 if allow_workspace else _abi.PLAN_NO_WORKSPACE)
        )
        plan_options = _abi.PlanOptions(
            flags=flags,
            alignment=alignment,
            compute_units=max(-1, min(options.compute_units, 2**31 - 1)),
            kernel=options.kernel.encode() if options.kernel else None,
        )
        plan = getattr(library(), f"gemmrt_plan_{operation}")
        check(plan(self.device, *map(ctypes.byref, (desc, plan_options, self.handle))))
        self.workspace_bytes: int = library().gemmrt_plan_choice(self.handle)[0].workspace_bytes

    def __del__(self) -> None:
        self._destroy(self.handle)
