import copy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from reference import FP8, assert_rounds_to, dequantize, fp8_of, integers, same_bytes, scaled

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


@pytest.mark.parametrize("dtype", [BF16, torch.float16, torch.float32])
def test_has_the_bits_of_its_two_steps(device, dtype):
    options = gemmrt.PlanOptions(batch_invariant=True)
    layer, state = FP8Linear(384, 192, device=device, options=options), checkpoint()
    layer.load_state_dict(state)
    x, held = torch.randn(5, 384, dtype=dtype, device=device), layer.state_dict()
    values, scale = gemmrt.quantize(x)
    y = gemmrt.scaled_matmul(
        values, held["weight"], scale, held["weight_scale_inv"], out_dtype=dtype, options=options
    )
    assert torch.equal(layer(x), y)


@pytest.mark.parametrize("dtype", [BF16, torch.float32])
def test_stays_within_its_compute_units(plans, dtype):
    FP8Linear(384, 176, options=gemmrt.PlanOptions(compute_units=1))(
        torch.ones(3, 384, dtype=dtype)
    )
    assert {options.compute_units for _, options in plans} == {1}


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float8_e8m0fnu])
@pytest.mark.parametrize("assign", [False, True])
def test_bytes_are_e8m0_scales(dtype, assign):
    layer = FP8Linear(64, 16, block=(1, 32))
    scale = torch.full((16, 2), 120, dtype=torch.uint8).view(dtype)
    layer.load_state_dict(
        {"weight": torch.ones(16, 64).to(FP8), "weight_scale_inv": scale}, assign=assign
    )
    assert layer(torch.ones(1, 64, dtype=BF16)).tolist() == [[0.5] * 16]


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.float64])
def test_wider_integers_are_numbers(dtype):
    layer = FP8Linear(64, 16)
    layer.load_state_dict({"weight_scale_inv": torch.tensor([[3]], dtype=dtype)}, strict=False)
    assert layer.weight_scale_inv.tolist() == [[3.0]]


def test_every_e8m0_scale_loads_exactly():
    layer, scale = FP8Linear(32, 256, block=(1, 32)), torch.arange(256, dtype=torch.uint8)
    layer.load_state_dict({"weight_scale_inv": scale}, strict=False)
    expected = torch.tensor([2.0 ** (byte - 127) for byte in range(255)] + [float("nan")])
    torch.testing.assert_close(
        layer.weight_scale_inv[:, 0], expected, rtol=0, atol=0, equal_nan=True
    )


@pytest.mark.parametrize(
    ("name", "own_block", "block", "shape"),
    [
        ("weight_scale", (128, 128), (128, 128), (2, 1, 3, 1)),
        ("scale", (128, 128), (128, 128), (1, 2, 3)),
        ("weight_scale", (128, 128), (0, 0), ()),
        ("weight_scale_inv", (64, 64), (128, 128), (2, 3)),
        ("weight_scale", (1, 0), (1, 0), (192,)),
        ("weight_scale", (1, 128), (1, 0), (1, 192)),
    ],
)
def test_scales_as_checkpoints_store_them(name, own_block, block, shape):
    layer, (weight, scale) = FP8Linear(384, 192, block=own_block), scaled(192, 384, block=block)
    layer.load_state_dict({"weight": weight, name: scale.view(shape)})
    loaded = dequantize(layer.weight, layer.weight_scale_inv, own_block)
    assert torch.equal(loaded, dequantize(weight, scale, block))


@pytest.mark.parametrize("shape", [(192, 1), (3, 2), (1, 3)])
def test_refuses_scales_of_other_blocks(shape):
    with pytest.raises(gemmrt.InvalidError, match=r"weight_scale_inv has shape .* need \[2, 3\]"):
        FP8Linear(384, 192).load_state_dict(checkpoint() | {"weight_scale_inv": torch.ones(shape)})


@pytest.mark.parametrize("cast", ["type", "to"])
def test_a_cast_leaves_the_weight(cast):
    layer, state = FP8Linear(384, 192, bias=True), checkpoint()
    layer.load_state_dict(state, strict=False)
    getattr(layer, cast)(torch.float16)
    assert (layer.weight_scale_inv.dtype, layer.bias.dtype) == (torch.float32, torch.float16)
    assert same_bytes(layer.weight, state["weight"])
    assert_computes(layer, state, "cpu")


@pytest.fixture
def _as_on_cdna3(monkeypatch):
    monkeypatch.setattr(FP8Linear, "_best_form", lambda layer: (torch.float8_e4m3fnuz, True))


@pytest.mark.usefixtures("_as_on_cdna3")
def test_converted_weights_keep_their_addresses_and_save_as_a_checkpoint():
    layer = FP8Linear(384, 192).to("cpu")
    addresses = [buffer.data_ptr() for buffer in layer.buffers()]
    for state in (checkpoint(), checkpoint()):
        layer.load_state_dict(state)
        assert [buffer.data_ptr() for buffer in layer.buffers()] == addresses
        assert (layer.weight.dtype, layer.weight.shape) == (torch.float8_e4m3fnuz, (12, 24, 16, 16))
        assert_computes(layer.to(memory_format=torch.channels_last), state, "cpu")
        addresses = [buffer.data_ptr() for buffer in layer.buffers()]
    saved, given = (dequantize(*each.values(), (128, 128)) for each in (layer.state_dict(), state))
    assert torch.equal(saved, given)


@pytest.mark.usefixtures("_as_on_cdna3")
def test_buffers_filled_by_hand_are_shuffled_once_prepared():
    layer, state = FP8Linear(384, 192), checkpoint()
    layer.weight.copy_(state["weight"])
    layer.weight_scale_inv.copy_(state["weight_scale_inv"])
    layer.prepare()
    assert layer.weight.shape == (12, 24, 16, 16)
    assert_computes(layer, state, "cpu")


@pytest.mark.usefixtures("_as_on_cdna3")
def test_the_weight_stays_a_matrix_if_asked():
    layer, state = FP8Linear(384, 192, shuffle=False), checkpoint()
    layer.load_state_dict(state)
    assert layer.weight.dtype == torch.float8_e4m3fnuz
    held = dequantize(layer.weight, layer.weight_scale_inv, (128, 128))
    assert torch.equal(held, dequantize(*state.values(), (128, 128)))


@pytest.mark.usefixtures("_as_on_cdna3")
def test_assigning_leaves_the_checkpoint_as_it_was():
    state = checkpoint()
    state["weight_scale_inv"] = state["weight_scale_inv"].float()
    layer, before = FP8Linear(384, 192, device="meta"), copy.deepcopy(state)
    layer.load_state_dict(state, assign=True)
    assert all(same_bytes(state[name], before[name]) for name in state)
    assert_computes(layer, state, "cpu")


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
    layer.load_state_dict(checkpoint(dtype=torch.float8_e4m3fnuz if fp8_of(cuda) == FP8 else FP8))
    graph.replay()
    assert y.any()
    assert_rounds_to(y, layer(x))


def test_tensor_parallel_example_on_two_processes():
    example = Path(__file__).parent.parent / "examples/tensor_parallel.py"
    command = [sys.executable, example, "--device", "cpu", "--processes", "2"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    assert "2 processes agree with one" in result.stdout
