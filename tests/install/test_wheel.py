import json
import shutil
import sys
import zipfile
from pathlib import Path

from commands import CHECKOUT, HERE, run


def install_in_an_empty_environment(*pip_arguments):
    """Gives the environment's folder of programs."""
    run(sys.executable, "-m", "venv", "--without-pip", "environment")
    programs = Path("environment/bin").absolute()
    run(sys.executable, "-m", "pip", "--python", programs / "python", "install", *pip_arguments)
    return programs


def assert_works(programs):
    script = shutil.copy(HERE / "fp8_without_a_framework.py", ".")
    assert run(programs / "python", script).strip() == "[384.0, 384.0]"
    info = json.loads(run(programs / "gemmctl", "info", "--json"))
    assert "cpu:0" in [device["id"] for device in info["devices"]]


def test_one_typed_wheel_serves_every_python(wheel):
    assert "-py3-none-linux_" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        assert any(name.endswith("gemmrt/py.typed") for name in archive.namelist())
        assert not any(name.endswith((".pyc", ".h")) for name in archive.namelist())


def test_the_wheel_needs_nothing_else(wheel):
    assert_works(install_in_an_empty_environment("--no-index", wheel))


def test_pip_installs_from_a_git_url():
    # A repository of its own holds the files as they are now, committed or not.
    repository = Path("repository").absolute()
    repository.mkdir()
    git = ("git", f"--git-dir={repository}/.git", "-c", "user.name=test", "-c", "user.email=test")
    run("git", "init", "-q", repository)
    run(*git, f"--work-tree={CHECKOUT}", "-C", CHECKOUT, "add", "--all")
    run(*git, "-c", "commit.gpgsign=false", "-C", repository, "commit", "-qm", "Snapshot")
    without_kernels = [
        f"--config-settings=setup-args=-D{name}=disabled" for name in ("hopper", "cdna3")
    ]
    assert_works(install_in_an_empty_environment(*without_kernels, f"git+{repository.as_uri()}"))
