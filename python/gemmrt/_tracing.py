"""Lets a graph compiler record a call instead of running it. gemmrt.torch sets `tracer`."""

from typing import Any, Protocol


class Tracer(Protocol):
    def records(self, tensors: Any) -> bool: ...
    def record(self, operation: Any, tensors: Any, settings: Any, scalars: Any) -> Any: ...


tracer: Tracer | None = None
