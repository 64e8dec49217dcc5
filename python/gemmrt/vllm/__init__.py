"""The vLLM plugin, which GEMMRT_VLLM=1 switches on. docs/engines.md describes it."""

import functools
import importlib.metadata
import logging
import os

__all__ = ["register"]

KNOWN_RELEASES = ("0.33", "0.34", "0.35")


@functools.cache
def report(message: str, level: int = logging.INFO) -> None:
    """Once for each process, under vLLM's logger so that its handlers print it."""
    logging.getLogger("vllm.gemmrt").log(level, message)


def register() -> None:
    """vLLM calls this in each of its processes, through the entry point."""
    switch = os.environ.get("GEMMRT_VLLM", "")
    if switch != "1":
        if switch not in ("", "0"):
            report(f"GEMMRT_VLLM is {switch!r} and not 1, so gemmrt is off", logging.WARNING)
        return
    version = importlib.metadata.version("vllm")
    if ".".join(version.split(".")[:2]) not in KNOWN_RELEASES:
        known = ", ".join(KNOWN_RELEASES)
        report(
            f"gemmrt knows vLLM {known}, not {version}; vLLM keeps its own kernels", logging.WARNING
        )
        return
    try:
        from ._kernels import install
    except ImportError as error:
        report(
            f"gemmrt does not know this vLLM, which keeps its own kernels: {error}", logging.WARNING
        )
        return
    install()
