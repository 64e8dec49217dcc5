import importlib.metadata
from pathlib import Path

from processes import compile_library, run_python

import gemmrt

HOST_PRODUCT = """
import sys, numpy, gemmrt
assert not {"torch", "transformers", "vllm"} & set(sys.modules)
assert "libgemmrt" not in open("/proc/self/maps").read()
gemmrt.matmul(numpy.ones((2, 2), "float16"), numpy.ones((2, 2), "float16"))
maps = open("/proc/self/maps").read()
assert "libgemmrt" in maps and "libcuda.so" not in maps and "libamdhip64" not in maps
"""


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


def test_a_device_without_fp8_is_listed(tmp_path):
    checkout, plugin = Path(__file__).parents[2], tmp_path / "minimal.so"
    compile_library(plugin, f"-I{checkout}/include", checkout / "examples/plugin/minimal.c")
    code = "import gemmrt; print([(each.id, each.native_fp8) for each in gemmrt.devices()])"
    result = run_python(code, GEMMRT_PLUGIN_PATH=str(plugin))
    assert result.stdout.strip() == "[('minimal:0', None)]", result.stderr


def test_pytorchs_hip_runtime_is_loaded_before_any_other(tmp_path):
    bundled = tmp_path / "torch/lib/libamdhip64.so"
    compile_library(bundled, "-xc", "-", source=b"int not_a_runtime;")
    (tmp_path / "torch/__init__.py").write_text("raise AssertionError('imported')")
    code = f"""
import sys, gemmrt
sys.path.insert(0, {str(tmp_path)!r})
gemmrt.devices()
print({{line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64" in line}})
"""
    result = run_python(code)
    assert result.stdout.strip() == str({str(bundled)}), result.stderr


def test_a_trace_needs_no_import_of_gemmrt_torch():
    code = """
import gemmrt, torch
a = torch.ones(2, 8, dtype=torch.half)
traced = torch.jit.trace(lambda a: gemmrt.matmul(a, a.t()), a)
assert traced(2 * a).tolist() == [[32, 32]] * 2
"""
    result = run_python(code)
    assert result.returncode == 0, result.stderr


def test_eager_calls_need_nothing_of_pytorch_2_4():
    code = """
import gemmrt, torch
del torch.library.register_fake, torch._C._dynamo.guards._empty_strided_cpu
a = torch.ones(2, 8, dtype=torch.half)
assert gemmrt.matmul(a, a.t()).tolist() == [[8, 8]] * 2
"""
    result = run_python(code)
    assert result.returncode == 0, result.stderr


def test_functions_that_0_1_pickled():
    code = r"""
import pickle
print(pickle.loads(b"cgemmrt._operations\nmatmul\n."))
print(pickle.loads(b"cgemmrt._weights\nprepare_weights\n."))
"""
    result = run_python(code)
    assert "function matmul" in result.stdout, result.stderr
    assert "function prepare_weights" in result.stdout, result.stderr


def test_version_is_the_projects():
    assert gemmrt.__version__ == importlib.metadata.version("gemmrt")
