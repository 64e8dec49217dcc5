"""The gemmctl command, which hands over to the program in the wheel."""

import os
import signal
import sys

from ._abi import bundled_file
from ._errors import UnavailableError


def main() -> None:
    try:
        program = bundled_file("gemmctl")
    except UnavailableError as error:
        sys.exit(f"gemmctl: {error}; install jansson's headers and build the package again")
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["gemmctl", *sys.argv[1:]])
