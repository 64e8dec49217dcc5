"""A repeated call takes a short way, which must notice whatever has changed since."""

import pytest
import torch
from reference import scaled

import gemmrt.torch
from gemmrt._linear import LINEAR

BF16 = torch.bfloat16


def layer(device, m=32):
    weight, scale = scaled(256, 256, block=(128, 128), device=device)
    x, bias = torch.randn(m, 256, dtype=BF16, device=device), torch.randn(256, device=device)
    return {"x": x, "weight": weight, "weight_scale": scale, "bias": bias}


def the_general_way(arguments):
    x = arguments["x"]
    return gemmrt.linear(**arguments, out=x.new_empty(len(x), 256))


def misaligned(tensor):
    return tensor.new_empty(tensor.numel() + 1)[1:].view(tensor.shape).copy_(tensor)


@pytest.mark.parametrize("m", [1, 32, 700])
def test_it_is_taken_and_has_the_same_bits(device, m, monkeypatch):
    first, second = layer(device, m), layer(device, m)
    hint = {"next_weights": first["weight"].clone()}
    gemmrt.linear(**first, **hint)
    expected = the_general_way(second)
    monkeypatch.setattr(LINEAR, "prepared", None)
    assert torch.equal(gemmrt.linear(**second, **hint), expected)


@pytest.mark.parametrize("name", ["x", "weight", "weight_scale", "bias"])
@pytest.mark.parametrize(
    "change",
    [
        misaligned,
        lambda t: t.repeat_interleave(2, -1)[..., ::2],
        lambda t: t if t.itemsize == 1 else t.half(),
        lambda t: torch.nn.Parameter(t, requires_grad=False),
    ],
)
def test_another_layout_or_type(device, name, change):
    arguments = layer(device)
    gemmrt.linear(**arguments)
    arguments[name] = change(arguments[name])
    assert torch.equal(gemmrt.linear(**arguments), the_general_way(arguments))


def test_a_tensor_that_changed_in_place(device):
    arguments = layer(device)
    gemmrt.linear(**arguments)
    arguments["weight_scale"].t_()
    assert torch.equal(gemmrt.linear(**arguments), the_general_way(arguments))


@pytest.mark.parametrize("name", ["x", "weight_scale", "bias"])
@pytest.mark.parametrize(
    "change", [torch._neg_view, torch.Tensor.to_sparse, lambda t: t.to("meta")]
)
def test_what_is_refused_still_is(name, change):
    arguments = layer("cpu")
    gemmrt.linear(**arguments)
    arguments[name] = change(arguments[name])
    if not arguments["x"].is_meta:
        with pytest.raises(gemmrt.Error):
            gemmrt.linear(**arguments)


@pytest.mark.parametrize("name", ["x", "bias"])
def test_a_gradient_is_noticed(name):
    arguments = layer("cpu")
    gemmrt.linear(**arguments)
    arguments[name].requires_grad_()
    with torch.no_grad():
        assert not gemmrt.linear(**arguments).requires_grad
    assert gemmrt.linear(**arguments).requires_grad


def test_every_call_warns_of_a_doubtful_scale():
    arguments = layer("cpu") | {"weight_scale": torch.ones(1, 2)}
    for _ in range(2):
        with pytest.warns(gemmrt.ScaleWarning):
            gemmrt.linear(**arguments)


def test_it_runs_on_the_current_stream(cuda):
    arguments = layer(cuda, 700)
    expected, late = gemmrt.linear(**arguments), torch.zeros_like(arguments["x"])
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        y = gemmrt.linear(**arguments | {"x": late.copy_(arguments["x"])})
    torch.cuda.synchronize()
    assert torch.equal(y, expected)
