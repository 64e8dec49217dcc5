"""What ran on a plugin of release 0.1 still does."""

import os
from pathlib import Path

from processes import compile_library, run_python

from gemmrt import _runtime

TESTS = Path(__file__).parent

# The cpu plugin under the headers of 0.1, so the core keeps everything newer from it.
PLUGIN = b"""
#include <dlfcn.h>
#include <gemmrt/plugin.h>

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static gemmrt_plugin table;
    gemmrt_plugin_entry_fn entry = dlsym(dlopen(CPU_PLUGIN, RTLD_NOW), "gemmrt_plugin_v1");
    table = *entry(host);
    table.size = sizeof table;
    table.abi_minor = GEMMRT_ABI_MINOR;
    return &table;
}
"""

PROGRAM = """
import pytest, torch, gemmrt.torch
from gemmrt import deep_gemm
from reference import assert_rounds_to, product, scaled

a, weight = scaled(5, 256, block=(1, 128)), scaled(2, 32, 256, block=(128, 128))
indices, d = torch.tensor([1, 1, -1, 0, 0], dtype=torch.int32), torch.zeros(5, 32)
with pytest.raises(gemmrt.UnsupportedError, match="GEMMRT_GROUP_OF_ROW came with ABI 1.1"):
    gemmrt.grouped_matmul(a[0], weight[0], a[1], weight[1], group_of_row=indices)
deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, weight, d, indices)
every_group = product(a[0], weight[0], a[1], weight[1])
assert_rounds_to(d, every_group[indices, torch.arange(5)] * (indices >= 0)[:, None])

layer, x = gemmrt.torch.FP8Linear(256, 32), torch.randn(3, 256, dtype=torch.bfloat16)
layer.load_state_dict({"weight": weight[0][0], "weight_scale_inv": weight[1][0]})
values, scale = gemmrt.quantize(x)
assert torch.equal(layer(x), gemmrt.scaled_matmul(values, weight[0][0], scale, weight[1][0]))
"""


def test_the_contiguous_layout_and_a_layer(tmp_path):
    cpu = next(os.fsdecode(each.path) for each in _runtime._plugins() if each.name == b"cpu")
    plugin, headers = tmp_path / "old.so", TESTS.parents[1] / "tests/compat/0.1"
    compile_library(plugin, f"-I{headers}", f'-DCPU_PLUGIN="{cpu}"', "-xc", "-", source=PLUGIN)
    code = f"import sys; sys.path.insert(0, {str(TESTS)!r})\n{PROGRAM}"
    result = run_python(code, GEMMRT_PLUGIN_PATH=str(plugin))
    assert result.returncode == 0, result.stderr
