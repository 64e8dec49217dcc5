import importlib.metadata
import os
import subprocess
import sys

import gemmrt

HOST_PRODUCT = """
import sys, numpy, gemmrt
assert "torch" not in sys.modules
assert "libgemmrt" not in open("/proc/self/maps").read()
gemmrt.matmul(numpy.ones((2, 2), "float16"), numpy.ones((2, 2), "float16"))
maps = open("/proc/self/maps").read()
assert "libgemmrt" in maps and "libcuda.so" not in maps and "libamdhip64" not in maps
"""


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def test_neither_importing_nor_a_host_product_starts_a_driver():
    result = run_python(HOST_PRODUCT)
    assert result.returncode == 0, result.stderr


def test_a_missing_library_is_named(tmp_path):
    result = run_python("import gemmrt; gemmrt.devices()", GEMMRT_LIBRARY=str(tmp_path / "lost.so"))
    assert "UnavailableError" in result.stderr
    assert "lost.so" in result.stderr


def test_devices(device):
    best = gemmrt.devices()[0] if device == "cuda" else gemmrt.devices()[-1]
    assert best.platform in (["cuda", "rocm"] if device == "cuda" else ["host"])
    assert best.compute_units > 0
    assert best.native_fp8.startswith("float8_e4m3")


def test_version_is_the_projects():
    assert gemmrt.__version__ == importlib.metadata.version("gemmrt")
