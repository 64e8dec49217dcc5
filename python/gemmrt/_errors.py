"""One exception for each of the library's status codes."""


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
