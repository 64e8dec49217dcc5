"""Lets a graph compiler record a call instead of running it. gemmrt.torch sets `tracer`."""

from typing import Any, Protocol


class Tracer(Protocol):
    def records(self, tensor: Any) -> bool: ...
    def gemm(self, tensors: Any, out: Any, alpha: float, beta: float, settings: Any) -> Any: ...
    def quantize(self, tensors: Any, out: Any, settings: Any) -> tuple[Any, Any]: ...


tracer: Tracer | None = None
