"""What DLPack leaves to each framework: its current stream and its allocator."""

import functools
import importlib
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any

from . import _abi
from ._dlpack import NEGATED, export
from ._errors import InvalidError, UnavailableError
from ._layouts import HOST, INT32_MAX, Layout, Place, Shape, dtype_name

Tensor = Any
"""A tensor of PyTorch, NumPy, CuPy, JAX or any other producer of DLPack."""

Metadata = tuple[Any, ...] | None
"""A tensor's shape, strides, dtype and device, in whichever hashable form is quickest to get."""


Allocation = tuple[Shape, Shape, Any]
"""A dense tensor's shape, its strides, and the framework's own object for its dtype."""

Inspection = tuple[int, tuple[Metadata, ...], list[int], object]
"""The first tensor's stream, the tensors' metadata and addresses, and what keeps those valid."""


class Framework:
    """Any producer of DLPack. With no stream of its to join, calls wait for their result."""

    allocates = False
    waits = True

    def stream(self, like: Tensor) -> int:
        return 0

    def inspect(self, tensors: Sequence[Tensor | None]) -> Inspection:
        stream = self.stream(tensors[0])
        exports = [None if tensor is None else export(tensor, stream) for tensor in tensors]
        metadata = tuple(each.metadata if each else None for each in exports)
        return stream, metadata, [each.address if each else 0 for each in exports], exports

    def layouts(self, names: Sequence[str], metadata: Sequence[Metadata]) -> list[Layout | None]:
        return [
            self._layout(name, *each) if each else None
            for name, each in zip(names, metadata, strict=True)
        ]

    def _layout(
        self, name: str, shape: Shape, strides: Shape, dtype: Any, device: Any, flag: bool
    ) -> Layout:
        """The flag is "read-only" in an export, and "negated" in PyTorch's own metadata."""
        if isinstance(device, Place):
            return Layout(name, shape, strides, dtype, device, flag)
        if flag:
            raise InvalidError(f"{name} {NEGATED}")
        return Layout(name, tuple(shape), strides, dtype_name(dtype), self.place(name, device))

    def place(self, name: str, device: Any) -> Place:
        """Translates the framework's own object for a device."""
        raise UnavailableError(f"{name} is on {device}, for which gemmrt has no plugin")

    def dtype(self, name: str) -> Any:
        """The framework's own object for a dtype."""
        raise InvalidError("gemmrt cannot allocate tensors of this framework; pass out=")

    def allocation(self, layout: Layout) -> Allocation:
        return layout.shape, layout.strides, self.dtype(layout.dtype)

    def empty(self, like: Tensor, form: Allocation, stream: int) -> tuple[Tensor, int]:
        """Gives a dense tensor on the device of `like`, and its address."""
        tensor = self._allocate(like, form[0], form[2])
        return tensor, export(tensor, stream).address

    def claim(self, out: Tensor, address: int, stream: int) -> None:
        """Comes before the library writes into a tensor of the caller's."""
        # Not every producer says that it exports copies, but two copies have two addresses.
        if export(out, stream).address != address:
            raise InvalidError("out is exported as a copy, so the result would never reach it")

    def dense(self, tensor: Tensor, dtype: str) -> Tensor:
        """The tensor with dense strides and this dtype. An index never wraps into range."""
        raise InvalidError(f"gemmrt cannot copy this framework's tensors; pass dense {dtype} ones")

    def constant(self, like: Tensor, value: Any, dtype: str | None) -> Tensor:
        raise InvalidError(f"gemmrt cannot make a tensor of this framework from {value}")

    def _allocate(self, like: Tensor, shape: Shape, dtype: Any) -> Tensor:
        raise NotImplementedError


class _NumPy(Framework):
    allocates = True
    waits = False

    def claim(self, out: Tensor, address: int, stream: int) -> None:
        pass

    def dense(self, tensor: Tensor, dtype: str) -> Tensor:
        limited = tensor.clip(-INT32_MAX, INT32_MAX) if dtype == "int32" else tensor
        return limited.astype(self.dtype(dtype)).ravel().reshape(tensor.shape)

    def constant(self, like: Tensor, value: Any, dtype: str | None) -> Tensor:
        return sys.modules["numpy"].asarray(value, dtype)

    def dtype(self, name: str) -> Any:
        if hasattr(sys.modules["numpy"], name):
            return name
        try:
            return getattr(importlib.import_module("ml_dtypes"), name)
        except ImportError:
            raise UnavailableError(
                f"a {name} result needs the ml_dtypes package; install it or ask for another dtype"
            ) from None

    def _allocate(self, like: Tensor, shape: Shape, dtype: Any) -> Tensor:
        return sys.modules["numpy"].empty(shape, dtype)


class _CuPy(_NumPy):
    def stream(self, like: Tensor) -> int:
        return int(sys.modules["cupy"].cuda.get_current_stream(like.device.id).ptr)

    def constant(self, like: Tensor, value: Any, dtype: str | None) -> Tensor:
        with like.device:
            return sys.modules["cupy"].asarray(value, dtype)

    def _allocate(self, like: Tensor, shape: Shape, dtype: Any) -> Tensor:
        with like.device:
            return sys.modules["cupy"].empty(shape, dtype)


class _Jax(_NumPy):
    waits = True  # JAX does not reveal its streams

    def constant(self, like: Tensor, value: Any, dtype: str | None) -> Tensor:
        return sys.modules["jax"].device_put(super().constant(like, value, dtype), *like.devices())

    def _allocate(self, like: Tensor, shape: Shape, dtype: Any) -> Tensor:
        (device,) = like.devices()
        return sys.modules["jax"].numpy.empty(shape, dtype, device=device)


class _Torch(Framework):
    """Reads tensors directly: a DLPack export costs more than all the rest of a call."""

    allocates = True
    waits = False

    def __init__(self) -> None:
        torch = self._torch = sys.modules["torch"]
        self._gpu_platform = _abi.PLATFORM_ROCM if torch.version.hip else _abi.PLATFORM_CUDA
        self._current_stream = getattr(
            torch._C,
            "_cuda_getCurrentRawStream",
            lambda ordinal: torch.cuda.current_stream(ordinal).cuda_stream,
        )
        self._current_gpu = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)
        self._is_recent = hasattr(torch.library, "register_fake")  # before 2.4, only eager calls
        if self._is_recent:
            # Compiled graphs allocate with these, which skip the dispatcher and take half the time.
            self._empty_on_host = torch._C._dynamo.guards._empty_strided_cpu
            self._empty_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda
            importlib.import_module(".torch", __package__)

    def stream(self, like: Tensor) -> int:
        return self._current_stream(like.get_device()) if like.is_cuda else 0

    def inspect(self, tensors: Any) -> Inspection:
        metadata: Any = [*tensors]
        addresses, index = [0] * len(metadata), 0
        try:
            for t in tensors:
                if t is not None:
                    metadata[index] = (t.shape, t.stride(), t.dtype, t.device, t.is_neg())
                    addresses[index] = t.data_ptr()
                index += 1
            return self.stream(tensors[0]), tuple(metadata), addresses, None
        except AttributeError:  # a tensor of another framework among them
            return super().inspect(tensors)
        except RuntimeError as error:  # sparse or nested, say
            raise InvalidError(f"gemmrt takes only plain strided tensors: {error}") from None

    def claim(self, out: Tensor, address: int, stream: int) -> None:
        """Tells autograd, which may have saved the old values for a backward pass."""
        if not out.is_inference():
            self._torch.autograd.graph.increment_version(out)

    def dense(self, tensor: Tensor, dtype: str) -> Tensor:
        limited = tensor.clip(-INT32_MAX, INT32_MAX) if dtype == "int32" else tensor
        return limited.detach().to(self.dtype(dtype)).contiguous()

    def place(self, name: str, device: Any) -> Place:
        if device.type == "cuda":
            return Place(self._gpu_platform, device.index)
        return HOST if device.type == "cpu" else super().place(name, device)

    def dtype(self, name: str) -> Any:
        return getattr(self._torch, name)

    def empty(self, like: Tensor, form: Allocation, stream: int) -> tuple[Tensor, int]:
        if self._is_recent and like.is_cpu:
            tensor = self._empty_on_host(*form)
        elif self._is_recent and like.get_device() == self._current_gpu():
            tensor = self._empty_on_current_gpu(*form)
        else:
            tensor = like.new_empty(form[0], dtype=form[2])
        return tensor, tensor.data_ptr()


_FRAMEWORK_OF_PACKAGE = {
    "torch": _Torch,
    "numpy": _NumPy,
    "cupy": _CuPy,
    "jax": _Jax,
    "jaxlib": _Jax,
}


@functools.cache
def _instance(kind: type[Framework]) -> Framework:
    return kind()


@functools.lru_cache(maxsize=64)
def framework_of(tensor_type: type) -> Framework:
    packages = (base.__module__.partition(".")[0] for base in tensor_type.__mro__)
    return _instance(next(filter(None, map(_FRAMEWORK_OF_PACKAGE.get, packages)), Framework))


def constant(like: Tensor, value: Any) -> Tensor:
    """Makes a tensor beside `like` of a number or a list, and leaves anything else as it is."""
    if not isinstance(value, (Real, list, tuple)):
        return value
    dtype = None if isinstance(value, (list, tuple)) else "float32"
    if hasattr(like, "new_full"):  # PyTorch's, in calls that its compiler can trace
        torch = sys.modules["torch"]
        if dtype:
            return like.new_full((), value, dtype=torch.float32)
        return torch.tensor(value, device=like.device)
    return framework_of(like.__class__).constant(like, value, dtype)
