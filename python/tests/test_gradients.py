"""A backward pass gives the gradient or raises. test_moe.py has moe's."""

import pytest
import torch
from reference import assert_rounds_to, dequantize, four_bit, integers, scaled
from torch.autograd import forward_ad

import gemmrt
from gemmrt.torch import FP8Linear

BF16 = torch.bfloat16


def maybe_compiled(function, compiled):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager") if compiled else function


@pytest.mark.parametrize(
    ("dtype", "compiled"), [(BF16, False), (BF16, True), (torch.float32, False)]
)
def test_a_layer_adds_its_share(device, dtype, compiled):
    layer, (weight, scale) = FP8Linear(192, 192, device=device), scaled(192, 192, block=(128, 128))
    layer.load_state_dict({"weight": weight, "weight_scale_inv": scale})
    x = torch.randn(2, 3, 192, dtype=dtype, device=device, requires_grad=True)
    maybe_compiled(lambda x: x + layer(x), compiled)(x).sum().backward()
    assert_rounds_to(x.grad, 1 + dequantize(weight, scale, (128, 128)).sum(0).expand(2, 3, -1))


@pytest.mark.parametrize("form", ["mxfp4", "int4", "shuffled", "per channel"])
def test_every_form_of_weight(device, form):
    if form in ("mxfp4", "int4"):
        *stored, values = four_bit(40, 96, format=form, device=device)
        prepared = gemmrt.prepare_weights(*stored, format=form)
    else:
        weight, scale = scaled(40, 96, block=(1, 0), device=device)
        values = dequantize(weight, scale, (1, 0))
        prepared = gemmrt.prepare_weights(weight, scale.t(), shuffle=form == "shuffled")
    x = integers(5, 96, dtype=BF16, device=device).requires_grad_()
    arriving = integers(5, 40, dtype=BF16, device=device)
    gemmrt.linear(x, *prepared).backward(arriving)
    assert_rounds_to(x.grad, arriving.cpu().double() @ values)


def test_a_plain_weight_and_a_bias(device):
    shapes = ((5, 32), (16, 32), (16,))
    x, weight, bias = (
        integers(*each, dtype=BF16, device=device).requires_grad_() for each in shapes
    )
    ours = gemmrt.linear(x, weight, bias=bias, next_weights=weight)
    results = (ours, torch.nn.functional.linear(x, weight, bias))
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), (x, weight, bias)) for y in results))


def into_out(x):
    out = torch.empty_like(x)
    gemmrt.matmul(x, x.detach(), out=out)
    return out


def in_two_steps(x):
    values, scale = gemmrt.quantize(x)
    return gemmrt.scaled_matmul(values, values, scale, scale)


WITHOUT_GRADIENT = {
    "matmul": lambda x: gemmrt.matmul(x.detach(), x),
    "out": into_out,
    "cast": lambda x: gemmrt.matmul(x.half(), x.detach().half()),
    "quantize": in_two_steps,
    "scale": lambda x: gemmrt.linear(x.detach(), x.detach().to(torch.float8_e4m3fn), x[:, 0]),
}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", WITHOUT_GRADIENT)
def test_where_there_is_none_only_backward_raises(name, compiled):
    x = integers(16, 16, dtype=BF16).requires_grad_()
    y = maybe_compiled(lambda x: x + WITHOUT_GRADIENT[name](x), compiled)(x)
    assert torch.equal(y, x + WITHOUT_GRADIENT[name](x.detach()))
    with pytest.raises(gemmrt.UnsupportedError, match="no gradient"):
        y.sum().backward()


def test_a_tangent_is_refused():
    x = integers(16, 16, dtype=BF16)
    with forward_ad.dual_level(), pytest.raises(gemmrt.UnsupportedError, match="forward-mode"):
        gemmrt.linear(forward_ad.make_dual(x, x), x)


def test_writing_into_a_saved_tensor_is_noticed(device):
    a = integers(16, 16, dtype=BF16, device=device)
    saved, x = a.clone(), a.clone().requires_grad_()
    loss = (x * saved).sum()
    gemmrt.matmul(a, a, out=saved[:])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_parameters_in_inference(device):
    weight = torch.nn.Parameter(integers(16, 16, dtype=BF16, device=device))
    with torch.inference_mode():
        d = gemmrt.matmul(weight, weight, out=torch.empty_like(weight))
    assert not d.requires_grad
    assert_rounds_to(d, weight.detach().double() @ weight.detach().double())


def on_parameters(x, weight, bias):
    out = torch.empty_like(x)
    gemmrt.matmul(x, weight.t(), out=out)
    values, scale = gemmrt.quantize(weight)
    return (
        out,
        gemmrt.matmul(weight, weight[:, :8], bias=bias[:8]),
        gemmrt.scaled_matmul(values, values, scale, scale, bias=bias),
    )


def test_a_product_warns_that_it_leaves_out_a_parameters_gradient(recwarn):
    weight = torch.nn.Parameter(integers(16, 16, dtype=BF16))
    x = weight.detach()
    with pytest.warns(UserWarning, match="gives its Parameter no gradient") as caught:
        gemmrt.matmul(x, weight)
    assert [each.filename for each in caught] == [__file__]
    gemmrt.matmul(x, x, out=torch.nn.Parameter(torch.empty(16, 16)))
    gemmrt.quantize(weight)
    with torch.no_grad():
        gemmrt.matmul(x, weight)
    assert not recwarn


@pytest.mark.filterwarnings("ignore:this product gives its Parameter no gradient")
@pytest.mark.parametrize("way", ["eager", "compiled", "exported"])
def test_to_the_products_a_parameter_is_frozen(way):
    class Model(torch.nn.Linear):
        def forward(self, x):
            return on_parameters(x, self.weight, self.bias)

    model, x = Model(16, 16, dtype=BF16), integers(4, 16, dtype=BF16)
    run = maybe_compiled(model, way == "compiled")
    results = (torch.export.export(model, (x,)).module() if way == "exported" else run)(x)
    assert not any(each.requires_grad for each in results)
    expected = on_parameters(x, model.weight.detach(), model.bias.detach())
    torch.testing.assert_close(results, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    "copy",
    [
        lambda weight: weight.half(),
        lambda weight: weight.half().t(),
        lambda weight: weight.t().contiguous().half().chunk(2, 1)[1],
        lambda weight: weight.t().reshape(1, 16, 16).half()[0],
    ],
)
def test_so_is_a_cast_copy_of_one(copy):
    weight, x = torch.nn.Parameter(integers(16, 16, dtype=BF16)), integers(4, 16, dtype=torch.half)
    with pytest.warns(UserWarning, match="gives its Parameter no gradient"):
        y = gemmrt.matmul(x, copy(weight))
    assert (y.numpy() == gemmrt.matmul(x, copy(weight.detach())).numpy()).all()
    assert not gemmrt.quantize(copy(weight))[1].requires_grad
    assert gemmrt.matmul(x, copy(weight * 2)).requires_grad


def test_an_operator_of_0_1_on_a_parameter():
    x, plan = torch.nn.Parameter(torch.ones(4, 128)), (None, None, False, False, 0, None)
    results = torch.ops.gemmrt.quantize(x, None, None, [1, 128], 0.0, False, *plan)
    assert not any(each.requires_grad for each in results)


def test_a_layer_that_was_loaded_in_inference_mode_and_a_residual_in_place():
    weight, scale = scaled(128, 128, block=(128, 128))
    with torch.inference_mode():
        layer = FP8Linear(128, 128)
        layer.load_state_dict({"weight": weight, "weight_scale_inv": scale})
    x = integers(3, 128, dtype=BF16).requires_grad_()
    hidden = x.clone()
    hidden += layer(hidden)
    hidden.sum().backward()
    assert_rounds_to(x.grad, 1 + dequantize(weight, scale, (128, 128)).sum(0).expand(3, -1))


def test_outputs_that_keep_no_history():
    x = integers(16, 16, dtype=torch.half).requires_grad_()
    with torch.inference_mode():
        made_in_inference = torch.empty(16, 16)
    for out in (made_in_inference, torch.nn.Parameter(torch.empty(32, 16))[16:]):
        gemmrt.matmul(x, x, out=out)
        assert_rounds_to(out.detach(), x.detach().double() @ x.detach().double())


def test_a_chunk_as_out_warns_that_it_keeps_no_history():
    x, whole = integers(16, 16, dtype=torch.half).requires_grad_(), torch.empty(32, 16)
    for chunk in whole.chunk(2):
        with pytest.warns(UserWarning, match="a backward pass leaves this call out"):
            gemmrt.matmul(x, x, out=chunk)
        assert_rounds_to(chunk, x.detach().double() @ x.detach().double())


def test_with_another_frameworks_weight_only_backward_raises():
    x = integers(16, 16, dtype=torch.half).requires_grad_()
    y = gemmrt.matmul(x, x.detach().numpy())
    assert_rounds_to(y.detach(), x.detach().double() @ x.detach().double())
    with pytest.raises(gemmrt.UnsupportedError, match="no gradient"):
        (x + y).sum().backward()
