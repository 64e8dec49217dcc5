"""What DLPack leaves to each framework: its current stream and its allocator."""

import functools
import importlib
import sys
from collections.abc import Sequence
from typing import Any

from . import _abi
from ._dlpack import export
from ._errors import InvalidError, UnavailableError
from ._layouts import HOST, Layout, Place, Shape, dtype_name

Tensor = Any
"""A tensor of PyTorch, NumPy, CuPy, JAX or any other producer of DLPack."""

Metadata = tuple[Any, ...] | None
"""A tensor's shape, strides, dtype and device, in whichever hashable form is quickest to get."""


class Framework:
    """Any producer of DLPack. With no stream of its to join, calls wait for their result."""

    allocates = False
    waits = True

    def stream(self, like: Tensor) -> int:
        return 0

    def inspect(
        self, tensors: Sequence[Tensor | None], stream: int
    ) -> tuple[tuple[Metadata, ...], list[int], object]:
        """Gives the tensors' metadata and addresses, and an object that keeps those valid."""
        exports = [None if tensor is None else export(tensor, stream) for tensor in tensors]
        metadata = tuple(each.metadata if each else None for each in exports)
        return metadata, [each.address if each else 0 for each in exports], exports

    def layouts(self, names: Sequence[str], metadata: Sequence[Metadata]) -> list[Layout | None]:
        return [
            self._layout(name, *each) if each else None
            for name, each in zip(names, metadata, strict=True)
        ]

    def _layout(
        self,
        name: str,
        shape: Shape,
        strides: Shape,
        dtype: Any,
        device: Any,
        read_only: bool = False,
    ) -> Layout:
        place = device if isinstance(device, Place) else self.place(name, device)
        return Layout(name, tuple(shape), strides, dtype_name(dtype), place, read_only)

    def place(self, name: str, device: Any) -> Place:
        """Translates the framework's own object for a device."""
        raise UnavailableError(f"{name} is on {device}, for which gemmrt has no plugin")

    def dtype(self, name: str) -> Any:
        """The framework's own object for a dtype, to pass to `empty`."""
        raise InvalidError("gemmrt cannot allocate tensors of this framework; pass out=")

    def empty(self, like: Tensor, shape: Shape, dtype: Any, stream: int) -> tuple[Tensor, int]:
        """Gives a dense tensor on the device of `like`, and its address."""
        tensor = self._allocate(like, shape, dtype)
        return tensor, export(tensor, stream).address

    def workspace(self, like: Tensor, size: int, stream: int) -> tuple[Tensor | None, int]:
        """One for each call: the allocator reuses it in stream order, or keeps it for a graph."""
        return self.empty(like, (size,), self.dtype("uint8"), stream) if size else (None, 0)

    def _allocate(self, like: Tensor, shape: Shape, dtype: Any) -> Tensor:
        raise NotImplementedError


class _NumPy(Framework):
    allocates = True
    waits = False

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

    def _allocate(self, like: Tensor, shape: Shape, dtype: Any) -> Tensor:
        with like.device:
            return sys.modules["cupy"].empty(shape, dtype)


class _Jax(_NumPy):
    waits = True  # JAX does not reveal its streams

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

    def stream(self, like: Tensor) -> int:
        return self._current_stream(like.get_device()) if like.is_cuda else 0

    def inspect(
        self, tensors: Sequence[Tensor | None], stream: int
    ) -> tuple[tuple[Metadata, ...], list[int], object]:
        try:
            metadata = [
                None if t is None else (t.shape, t.stride(), t.dtype, t.device) for t in tensors
            ]
            return tuple(metadata), [0 if t is None else t.data_ptr() for t in tensors], None
        except AttributeError:  # a tensor of another framework among them
            return super().inspect([self._exportable(tensor) for tensor in tensors], stream)

    def _exportable(self, tensor: Tensor | None) -> Tensor | None:
        return tensor.detach() if isinstance(tensor, self._torch.Tensor) else tensor

    def place(self, name: str, device: Any) -> Place:
        if device.type == "cuda":
            return Place(self._gpu_platform, device.index)
        return HOST if device.type == "cpu" else super().place(name, device)

    def dtype(self, name: str) -> Any:
        return getattr(self._torch, name)

    def empty(self, like: Tensor, shape: Shape, dtype: Any, stream: int) -> tuple[Tensor, int]:
        tensor = like.new_empty(*shape, dtype=dtype)  # parsed more quickly than a tuple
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
