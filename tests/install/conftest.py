"""gemmrt as its users get it: installed, moved, and far from the checkout."""

import json
from pathlib import Path

import pytest
from commands import Install, run


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, help="a finished Meson build")
    parser.addoption("--wheel", type=Path, help="a built wheel")


def required_path(request, option):
    path = request.config.getoption(option)
    if path is None:
        pytest.fail(f"pass {option}, as `./dev test install` does")
    return path.absolute()


@pytest.fixture(scope="session")
def install(request, tmp_path_factory):
    build, folder = required_path(request, "--build-dir"), tmp_path_factory.mktemp("install")
    run("meson", "install", "-C", build, "--no-rebuild", "--destdir", folder / "staged")
    listed = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    options = {option["name"]: option["value"] for option in listed}
    prefix = (folder / "staged" / options["prefix"].lstrip("/")).rename(folder / "moved")
    return Install(prefix, prefix / options["libdir"])


@pytest.fixture(scope="session")
def wheel(request):
    return required_path(request, "--wheel")


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GEMMRT_LIBRARY", "GEMMRT_PLUGIN_PATH", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
