import os
import subprocess
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).absolute().parent
CHECKOUT = HERE.parent.parent
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


def run(*command, **environment):
    """Gives the output of a command that has to succeed."""
    words = [str(word) for word in command]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    result = subprocess.run(
        words, env=variables, capture_output=True, text=True, timeout=1800, check=False
    )
    assert result.returncode == 0, f"{' '.join(words)}\n{result.stdout}{result.stderr}"
    return result.stdout


class Install(NamedTuple):
    prefix: Path
    libdir: Path

    def pkg_config(self, *options):
        return run(
            "pkg-config", *options, "gemmrt", PKG_CONFIG_PATH=self.libdir / "pkgconfig"
        ).split()

    def build_and_run(self, *compile_command):
        flags = self.pkg_config("--cflags", "--libs")
        run(*compile_command, *flags, "-lm", f"-Wl,-rpath,{self.libdir}", "-o", "program")
        return run("./program")
