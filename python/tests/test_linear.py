import subprocess
import sys
from pathlib import Path

import pytest
import torch
from reference import FP8, assert_rounds_to, dequantize, fp8_of, integers, scaled

import gemmrt
from gemmrt.torch import FP8Linear

BF16 = torch.bfloat16


def checkpoint(block=(128, 128), dtype=FP8):
    weight, scale = scaled(192, 384, block=block, dtype=dtype)
    return {"weight": weight, "weight_scale_inv": scale.to(BF16)}


def assert_computes(layer, state, device):
    # Quantising is exact when each block's largest value is the encoding's own.
    x = integers(2, 3, 384, dtype=BF16)
    x[..., ::64] = torch.finfo(layer.weight.dtype).max
    weight = dequantize(state["weight"], state["weight_scale_inv"], layer.block)
    y = layer(x.to(device))
    assert y.dtype == BF16
    # Hopper sums a block's fp8 products with fewer bits than float32 has.
    torch.testing.assert_close(y.cpu().double(), x.double() @ weight.T, rtol=2**-8, atol=1)


@pytest.mark.parametrize("block", [(128, 128), (64, 64)])
def test_loads_a_checkpoint_file(device, block, tmp_path):
    files = pytest.importorskip("safetensors.torch")
    state = checkpoint(block)
    files.save_file({f"0.{name}": tensor for name, tensor in state.items()}, tmp_path / "shard")
    model = torch.nn.Sequential(FP8Linear(384, 192, device=device, block=block))
    model.load_state_dict(files.load_file(tmp_path / "shard"))
    assert_computes(model[0], state, device)


def test_the_other_encoding_arriving_in_two_shards(device):
    other = torch.float8_e4m3fnuz if fp8_of(device) == FP8 else FP8
    layer, state = FP8Linear(384, 192, device=device), checkpoint(dtype=other)
    for name, tensor in state.items():
        layer.load_state_dict({name: tensor}, strict=False)
    assert layer.weight.dtype == (other if device == "cpu" else fp8_of(device))
    assert_computes(layer, state, device)


def test_assigned_from_meta_then_moved_and_cast(device):
    layer, state = FP8Linear(384, 192, device="meta"), checkpoint()
    assert layer(torch.empty(5, 384, device="meta")).shape == (5, 192)
    layer.load_state_dict(state, assign=True)
    layer.to(device, torch.float16)
    assert (layer.weight.dtype, layer.weight_scale_inv.dtype) == (fp8_of(device), torch.float32)
    assert_computes(layer, state, device)


def test_refuses_weights_that_are_not_fp8():
    with pytest.raises(gemmrt.InvalidError, match=r"weight is torch\.bfloat16"):
        FP8Linear(384, 192).load_state_dict(checkpoint(dtype=BF16))


def test_replays_in_a_graph(cuda):
    layer, x = FP8Linear(384, 192, device=cuda), torch.zeros(17, 384, dtype=BF16, device=cuda)
    layer.load_state_dict(checkpoint())
    layer(x[:1])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = layer(x)
    x.normal_()
    graph.replay()
    assert y.any()
    assert_rounds_to(y, layer(x))


def test_tensor_parallel_example_on_two_processes():
    example = Path(__file__).parent.parent / "examples/tensor_parallel.py"
    command = [sys.executable, example, "--device", "cpu", "--processes", "2"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    assert "2 processes agree with one" in result.stdout
