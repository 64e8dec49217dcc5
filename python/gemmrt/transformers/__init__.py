"""Runs transformers' FP8 and MXFP4 models on gemmrt. docs/engines.md describes it."""

from .._errors import UnavailableError

__all__ = ["enable"]


def enable() -> None:
    """Makes from_pretrained keep such a checkpoint's weights quantised, and run them on gemmrt."""
    try:
        from ._quantizers import install
    except ImportError as error:
        raise UnavailableError(
            f"gemmrt.transformers needs PyTorch and transformers 5.17 or later: {error}"
        ) from error
    install()
