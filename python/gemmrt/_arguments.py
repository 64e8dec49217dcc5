"""Names the argument whose type is wrong."""

from collections.abc import Hashable
from typing import Any

from ._runtime import PlanOptions

_NUMBERS = {int: ("an integer", "__index__"), float: ("a number", "__float__")}


def check_tensor(name: str, tensor: Any) -> None:
    if not hasattr(tensor, "__dlpack_device__"):
        kind = type(tensor).__name__
        raise TypeError(f"{name} needs to be a tensor that supports DLPack, not {kind}") from None


def check_setting(name: str, value: Any, kind: Any) -> None:
    if kind is PlanOptions and value is not None:
        if not isinstance(value, PlanOptions):
            raise TypeError(f"{name} needs to be a gemmrt.PlanOptions, not {value!r}") from None
        check_settings(value)
    elif kind in _NUMBERS and not hasattr(value, _NUMBERS[kind][1]):
        raise TypeError(f"{name} needs to be {_NUMBERS[kind][0]}, not {value!r}") from None
    elif not isinstance(value, Hashable):
        raise TypeError(f"{name} cannot be {value!r}") from None


def check_settings(settings: Any) -> None:
    """Holds a named tuple's fields to their annotations."""
    for name, kind in type(settings).__annotations__.items():
        check_setting(name, getattr(settings, name), kind)
