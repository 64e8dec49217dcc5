import pytest
import torch
from reference import assert_within, dequantize, four_bit, fp8_of, moe_layer, scaled, silu_mul
from torch.nn.functional import gelu, silu

import gemmrt

BF16 = torch.bfloat16
TOKENS, EXPERTS, HIDDEN, INTERMEDIATE = 9, 4, 256, 96
SHAPES = (EXPERTS, 2 * INTERMEDIATE, HIDDEN), (EXPERTS, HIDDEN, INTERMEDIATE)
ROUNDED, QUANTIZED = 2**-7, 2**-4


def routed(device, id_dtype=torch.int64, experts=EXPERTS):
    x = (torch.randn(TOKENS, HIDDEN) / 8).to(device, BF16)
    ids = torch.randint(-1, experts + 1, (TOKENS, 3), dtype=id_dtype, device=device)
    return x, ids, torch.rand(TOKENS, 3, device=device)


def dense(device):
    return [torch.randn(shape, dtype=BF16, device=device) for shape in SHAPES]


def halves(function):
    return lambda both: function(*both.chunk(2, -1))


def gpt_oss(both):
    gate, up = both[..., ::2].clamp(max=2), both[..., 1::2].clamp(-2, 2)
    return gate * (1.702 * gate).sigmoid() * (up + 1)


ACTIVATIONS = [
    ({}, silu_mul),
    ({"alpha": 1.702, "beta": 1, "limit": 2, "interleaved": True}, gpt_oss),
    (
        {"activation": "silu_then_limit", "limit": 2},
        halves(lambda g, u: silu(g).clamp(max=2) * u.clamp(-2, 2)),
    ),
    ({"activation": "gelu"}, halves(lambda g, u: gelu(g) * u)),
    ({"activation": "gelu_tanh"}, halves(lambda g, u: gelu(g, approximate="tanh") * u)),
    (
        {"activation": "situ", "alpha": 2, "beta": 3},
        halves(lambda g, u: 2 * (g / 2).tanh() * g.sigmoid() * 3 * (u / 3).tanh()),
    ),
]


@pytest.mark.parametrize(("keywords", "activate"), ACTIVATIONS)
def test_activations_biases_and_their_gradients(device, keywords, activate):
    (x, ids, shares), weights = routed(device, torch.int32), dense(device)
    biases = [torch.randn(shape[:2], device=device) for shape in SHAPES]
    inputs = x.requires_grad_(), shares.requires_grad_()
    y = gemmrt.moe(x, *weights, ids, shares, w13_bias=biases[0], w2_bias=biases[1], **keywords)
    expected = moe_layer(x, *weights, ids, shares, activate, biases)
    assert y.dtype == BF16
    assert_within(y, expected, ROUNDED)
    arriving = torch.randn_like(y)
    wanted = torch.autograd.grad(expected, inputs, arriving.cpu().double())
    for found, exact in zip(torch.autograd.grad(y, inputs, arriving), wanted, strict=True):
        assert_within(found, exact, 2**-4)  # a rounding can move a value across a limit


@pytest.mark.parametrize(
    ("blocks", "squeezed"),
    [
        (((128, 128), (128, 128)), False),
        (((32, 32), (32, 32)), False),
        (((1, 0), (1, 0)), False),
        (((1, 0), (1, 0)), True),
        (((0, 0), (0, 0)), True),
        (((INTERMEDIATE, 0), (0, 0)), False),
        (((INTERMEDIATE, 0), (0, 0)), True),
    ],
)
@pytest.mark.parametrize("quantize", [True, False])
def test_fp8_scales(device, blocks, squeezed, quantize):
    x, ids, shares = routed(device)
    pairs = [
        scaled(*shape, block=block, device=device)
        for shape, block in zip(SHAPES, blocks, strict=True)
    ]
    (w13, w13_scale), (w2, w2_scale) = ((w, s.squeeze() if squeezed else s) for w, s in pairs)
    y = gemmrt.moe(
        x, w13, w2, ids, shares, w13_scale=w13_scale, w2_scale=w2_scale, quantize=quantize
    )
    weights = [dequantize(*pair, block) for pair, block in zip(pairs, blocks, strict=True)]
    assert_within(y, moe_layer(x, *weights, ids, shares), QUANTIZED if quantize else ROUNDED)


def test_prepared_weights_and_quantised_input_keep_the_bits(device):
    x, ids, shares = routed(device)
    pairs = [scaled(*shape, block=(128, 128), device=device) for shape in SHAPES]

    def run(x, pairs, **keywords):
        (w13, w13_scale), (w2, w2_scale) = pairs
        options = gemmrt.PlanOptions(batch_invariant=True)
        return gemmrt.moe(
            x,
            w13,
            w2,
            ids,
            shares,
            w13_scale=w13_scale,
            w2_scale=w2_scale,
            options=options,
            **keywords,
        )

    values, x_scale = gemmrt.quantize(x, dtype=fp8_of(device))
    assert torch.equal(run(values, pairs, x_scale=x_scale), run(x, pairs))
    shuffled = [gemmrt.prepare_weights(*pair, shuffle=True) for pair in pairs]
    assert_within(run(x, shuffled), run(x, pairs), ROUNDED)


@pytest.mark.parametrize("block", [(1, 128), (1, 0)])
def test_quantised_input_with_leading_axes(device, block):
    x, ids, shares = routed(device)
    (w13, w13_scale), (w2, w2_scale) = (
        scaled(*shape, block=(128, 128), device=device) for shape in SHAPES
    )
    values, x_scale = gemmrt.quantize(x, block=block)

    def run(values, ids, shares, x_scale):
        scales = {"w13_scale": w13_scale, "w2_scale": w2_scale, "x_scale": x_scale.squeeze(-1)}
        return gemmrt.moe(values, w13, w2, ids, shares, **scales)

    *folded, scales = (each.view(3, 3, -1) for each in (values, ids, shares, x_scale))
    for each in (scales, scales.transpose(0, 1).contiguous().transpose(0, 1)):
        assert torch.equal(run(*folded, each).flatten(0, 1), run(values, ids, shares, x_scale))


def test_the_experts_axis_is_never_read_as_row_blocks():
    x, ids, shares = routed("cpu")
    w13, w2 = (scaled(*shape, block=(0, 0))[0] for shape in SHAPES)
    scale = torch.ones(EXPERTS, 2)  # as many as 64x64 blocks of one expert's w2
    with pytest.raises(gemmrt.InvalidError, match=r"w2_scale has shape \[4, 2\]; it needs \[4\]"):
        gemmrt.moe(x, w13, w2, ids, shares, w2_scale=scale)


@pytest.mark.parametrize("format", ["mxfp4", "int4"])
def test_four_bit_weights_and_their_gradient(device, format):
    x, ids, shares = routed(device)
    made = [four_bit(*shape, format=format, device=device) for shape in SHAPES]
    (w13, w13_scale), (w2, w2_scale) = (
        gemmrt.prepare_weights(*each[:2], format=format) for each in made
    )
    y = gemmrt.moe(x.requires_grad_(), w13, w2, ids, shares, w13_scale=w13_scale, w2_scale=w2_scale)
    expected = moe_layer(x, made[0][2], made[1][2], ids, shares)
    assert_within(y, expected, ROUNDED)
    assert_within(*(torch.autograd.grad(each.sum(), x)[0] for each in (y, expected)), 2**-6)


def test_an_expert_map_leading_axes_and_strided_routing(device):
    (x, ids, shares), weights = routed(device, experts=8), dense(device)
    mapping = torch.tensor([-1, 3, 2**32, 2, -1, 1, 0, -1], device=device)
    local = torch.where((ids >= 0) & (ids < 8), mapping[ids.clamp(0, 7)], -1)
    routing = (each.t().contiguous().t().view(3, 3, 3) for each in (ids, shares))
    y = gemmrt.moe(x.requires_grad_().view(3, 3, -1), *weights, *routing, expert_map=mapping)
    expected = moe_layer(x, *weights, local, shares)
    assert_within(y.flatten(0, 1), expected, ROUNDED)
    assert_within(*(torch.autograd.grad(each.sum(), x)[0] for each in (y, expected)), 2**-6)


def test_no_tokens(device):
    x, ids, shares = (each[:0] for each in routed(device))
    assert gemmrt.moe(x, *dense(device), ids, shares).shape == (0, HIDDEN)


def test_graph_replay_follows_new_ids(cuda):
    (x, ids, shares), weights = routed(cuda), dense(cuda)
    gemmrt.moe(x, *weights, ids, shares)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = gemmrt.moe(x, *weights, ids, shares)
    ids.copy_(routed(cuda)[1])
    graph.replay()
    assert_within(y, moe_layer(x, *weights, ids, shares), ROUNDED)


INVALID_CHANGES = {
    r"w13 has shape \[4, 192, 128\]; .* it needs \[4, 192, 256\]": {
        "w13": torch.zeros(4, 192, 128)
    },
    r"w2 has shape \[4, 96, 256\]; .* it needs \[4, 256, 96\]": {"w2": torch.zeros(4, 96, 256)},
    "equal counts of rows": {"w13": torch.zeros(4, 191, 256)},
    "w13 is uint8; .*prepare_weights": {"w13": torch.zeros(4, 192, 128, dtype=torch.uint8)},
    "topk_ids has shape": {"topk_ids": torch.zeros(8, 3, dtype=torch.int32)},
    "topk_ids is float32": {"topk_ids": torch.zeros(9, 3)},
    r"topk_weights has shape \[9, 2\]; it needs \[9, 3\]": {"topk_weights": torch.zeros(9, 2)},
    "w2_bias has shape": {"w2_bias": torch.zeros(4, 96)},
    "expert_map has shape": {"expert_map": torch.zeros(2, 4, dtype=torch.int32)},
    "activation is 'relu'": {"activation": "relu"},
}


@pytest.mark.parametrize("message", INVALID_CHANGES)
def test_invalid_calls_name_their_cause(message):
    names = ("x", "topk_ids", "topk_weights", "w13", "w2")
    arguments = dict(zip(names, (*routed("cpu"), *dense("cpu")), strict=True))
    with pytest.raises(gemmrt.InvalidError, match=message):
        gemmrt.moe(**arguments | INVALID_CHANGES[message])
