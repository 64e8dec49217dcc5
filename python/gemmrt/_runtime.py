"""The process's runtime, its devices and their plans."""

import contextlib
import ctypes
import dataclasses
import functools
import importlib.util
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from . import _abi
from ._abi import check, library
from ._errors import InvalidError, UnavailableError, UnsupportedError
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
    native_fp8: str | None
    prefers_shuffled: bool
    simulated: bool
    peak_f16_tflops: float
    peak_fp8_tflops: float
    peak_gb_per_second: float
    last_cache_bytes: int = 0

    @property
    def fp8(self) -> str:
        """The encoding to use where the caller states none."""
        return self.native_fp8 or "float8_e4m3fn"


_runtime_lock = threading.Lock()
_runtime_handle = ctypes.c_void_p()


def _runtime() -> ctypes.c_void_p:
    with _runtime_lock:
        if not _runtime_handle:
            check(library().gemmrt_runtime_create(None, ctypes.byref(_runtime_handle)))
    return _runtime_handle


@functools.cache
def _load_the_frameworks_hip() -> None:
    """PyTorch for ROCm brings its own HIP runtime, whose streams no other copy would know.

    The AMD plugin joins whichever copy is loaded, so that one is loaded before the plugin starts,
    even if PyTorch is imported only later.
    """
    if b"libamdhip64" in Path("/proc/self/maps").read_bytes():
        return
    for package in ("torch", "_rocm_sdk_core"):
        spec = None if package in sys.modules else importlib.util.find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            for path in sorted(Path(folder).glob("lib/libamdhip64.so*")):
                with contextlib.suppress(OSError):  # the plugin then looks for the system's
                    ctypes.CDLL(str(path))
                    return


def _plugins() -> Iterator[_abi.PluginInfo]:
    """In order of preference. Each one's driver starts as it is reached."""
    _load_the_frameworks_hip()
    for index in range(library().gemmrt_plugin_count(_runtime())):
        plugin = _abi.PluginInfo()
        check(library().gemmrt_describe_plugin(_runtime(), index, ctypes.byref(plugin)))
        yield plugin


@functools.cache
def describe_device(device_id: str) -> Device:
    if device_id.partition(":")[0] != "cpu":
        _load_the_frameworks_hip()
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
        native_fp8=_abi.DTYPE_NAMES.get(info.native_fp8),
        prefers_shuffled=info.preferred_packing == _abi.SHUFFLED,
        simulated=bool(info.flags & _abi.DEVICE_SIMULATED),
        peak_f16_tflops=info.peak_f16_tflops,
        peak_fp8_tflops=info.peak_fp8_tflops,
        peak_gb_per_second=info.peak_gb_per_second,
        last_cache_bytes=info.last_cache_bytes,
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


def _gpu_of_pytorch(device: Any) -> re.Match[str] | None:
    """PyTorch calls the GPUs of both vendors "cuda"."""
    return re.fullmatch(r"cuda(?::(\d+))?", str(device))


def named_device(device: Any) -> Device:
    """The device of a plugin's name or id, or of PyTorch's."""
    gpu = _gpu_of_pytorch(device)
    if gpu is None:
        return describe_device(str(device))
    for each in _all_devices():
        if each.platform != HOST.platform_name and each.ordinal == int(gpu[1] or 0):
            return each
    raise UnavailableError(f"no plugin has a device for {device}")


@functools.cache
def select_device(place: Place, device: Any) -> Device:
    """The device that runs a call on memory at `place`."""
    requested = None if device is None else str(device)
    if gpu := _gpu_of_pytorch(requested):
        if place == HOST or int(gpu[1] or place.ordinal) != place.ordinal:
            raise InvalidError(f"the tensors are on {place}, not on {requested}")
        requested = None
    wanted = requested or os.environ.get("GEMMRT_DEVICE")
    if wanted:
        named = describe_device(wanted)
        if _reaches(named, place):
            return named
        if named.platform == place.platform_name and not (requested and ":" in requested):
            plugin = named.id.rpartition(":")[0]
            for each in _all_devices():
                if each.id.startswith(f"{plugin}:") and _reaches(each, place):
                    return each
        if requested:
            raise InvalidError(f"the tensors are on {place}, which {named.id} cannot reach")
    if place == HOST:
        # By name, since a search would start the GPU drivers.
        return describe_device("cpu:0")
    for each in _all_devices():
        if _reaches(each, place):
            return each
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


def gemm_features(device: Device, dtype: str) -> int:
    """The features that the device promises for a GEMM; none for a dtype that it does not take."""
    supported, code = ctypes.c_uint64(), _abi.DTYPES.get(dtype, 0)
    query = (open_device(device), _abi.OP_GEMM, code, ctypes.byref(supported), None)
    with contextlib.suppress(UnsupportedError):
        check(library().gemmrt_device_features(*query))
    return supported.value


class Plan:
    """Owns a gemmrt_plan."""

    __slots__ = ("_destroy", "device", "execute", "handle", "workspace_bytes")

    def __init__(
        self,
        operation: str,
        device: Device,
        desc: _abi.Sized,
        options: PlanOptions | None,
        alignment: int,
        allow_workspace: bool,
    ) -> None:
        self.handle = ctypes.c_void_p()
        self._destroy = library().gemmrt_plan_destroy
        self.execute: Callable[[ctypes.c_void_p, bytes], int]
        # A function of its own has no argtypes, whose conversions take time.
        self.execute = library()[f"gemmrt_execute_{operation}"]
        self.device = open_device(device)
        options = options or DEFAULT_OPTIONS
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
