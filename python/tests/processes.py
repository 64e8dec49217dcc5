"""For tests that need a process, and so a runtime, of their own."""

import os
import subprocess
import sys


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def compile_library(path, *arguments, source=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", *arguments, "-o", path], input=source, check=True)
    path.chmod(0o755)
