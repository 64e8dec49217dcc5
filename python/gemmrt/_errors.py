"""One exception for each of the library's status codes, and the package's warnings."""

import inspect
import warnings
from collections.abc import Sequence


class Error(RuntimeError):
    """The base of gemmrt's exceptions."""


class InvalidError(Error, ValueError):
    """The call is wrong on any device."""


class UnsupportedError(Error):
    """The call is valid, but not on this device or under these options."""


class UnavailableError(Error):
    """There is no such library, plugin, driver, device or file."""


class OutOfMemoryError(Error, MemoryError):
    """The library ran out of host or device memory."""


class DeviceFaultError(Error):
    """The driver reported a failure."""


ERROR_OF_STATUS: dict[int, type[Error]] = {
    1: InvalidError,
    2: UnsupportedError,
    3: UnavailableError,
    4: OutOfMemoryError,
    5: DeviceFaultError,
}


class ScaleWarning(UserWarning):
    """A scale's shape was read in a way that may not be the one meant."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Blames the first caller outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "gemmrt":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_scales(doubts: Sequence[str]) -> None:
    for doubt in doubts:
        warn(doubt, ScaleWarning)
