"""Streams, graphs, the compiler and the host's time."""

import statistics
import time

import pytest
import torch
from reference import (
    assert_rounds_to,
    dequantize,
    four_bit,
    integers,
    operands,
    product,
    scaled,
    shuffle,
)
from torch.fx.experimental.proxy_tensor import make_fx

import gemmrt.torch
from gemmrt import aiter, deep_gemm

BF16 = torch.bfloat16


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def compile_whole(function, device, **settings):
    """Inductor is slow to start, so it is tried on the best device alone."""
    best = device == "cuda" or not torch.cuda.is_available()
    return torch.compile(
        function, fullgraph=True, backend="inductor" if best else "aot_eager", **settings
    )


def test_runs_on_the_current_stream(cuda):
    a, *rest = operands(64, 256, 256, cuda)
    late = torch.zeros_like(a, dtype=torch.uint8).view(a.dtype)
    gemmrt.scaled_matmul(a, *rest)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        late.copy_(a)
        d = gemmrt.scaled_matmul(late, *rest)
    torch.cuda.synchronize()
    assert_rounds_to(d, product(a, *rest))


@pytest.mark.parametrize("plugin", [None, "cublaslt"])
def test_a_new_shape_inside_graph_capture(cuda, plugin):
    if plugin and f"{plugin}:0" not in {each.id for each in gemmrt.devices()}:
        pytest.skip(f"needs a {plugin} device")
    a, b = integers(51, 512, dtype=BF16, device=cuda), integers(512, 96, dtype=BF16, device=cuda)
    gemmrt.matmul(a[:8], b, device=plugin)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        d = gemmrt.matmul(a, b, device=plugin)
    for _ in range(2):
        a.copy_(integers(51, 512, dtype=BF16))
        graph.replay()
        assert_rounds_to(d, a.double() @ b.double())


def test_compiled_layer_serves_every_m(device):
    layer = gemmrt.torch.FP8Linear(256, 144, bias=True, device=device, dtype=BF16)
    weight, scale = scaled(144, 256, block=(128, 128))
    bias = integers(144, dtype=BF16)
    layer.load_state_dict({"weight": weight, "weight_scale_inv": scale, "bias": bias})
    compiled = compile_whole(layer, device, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for m in (3, 40):
            x = torch.randn(2, m, 256, dtype=BF16, device=device)
            assert torch.equal(compiled(x), layer(x))


def test_compiler_keeps_writes_and_options(device):
    def step(x, weight, weight_scale, values, scale, d):
        gemmrt.quantize(x, max_value=128, out=(values, scale))
        deep_gemm.fp8_gemm_nt((values, scale), (weight, weight_scale), d, c=d)
        options = gemmrt.PlanOptions(batch_invariant=True)
        return gemmrt.scaled_matmul(
            values, weight, scale, weight_scale, out_dtype="f32", options=options
        )

    values, weight, scale, weight_scale = operands(8, 32, 256, device)
    x, d = integers(8, 256, dtype=BF16, device=device), torch.ones(8, 32, device=device)
    result = compile_whole(step, device)(x, weight, weight_scale, values, scale, d)
    expected = x.cpu().double() @ dequantize(weight, weight_scale, (128, 128)).T
    assert_rounds_to(result, expected)
    assert_rounds_to(d, expected + 1)


@pytest.mark.usefixtures("finding_runs")
def test_every_call_traces_into_one_graph(device):
    def calls(a, a_scale, weights, scales, shuffled, x, rows, indices):
        d = x.new_zeros(6, 32)
        deep_gemm.m_grouped_fp8_gemm_nt_contiguous((a, a_scale), (weights, scales), d, indices)
        return (
            d,
            gemmrt.matmul(x, x.t(), alpha=0.5),
            gemmrt.quantize(x, silu_mul=True)[1],
            gemmrt.grouped_matmul(a, weights, a_scale, scales, group_rows=rows),
            aiter.flatmm_a8w8_blockscale_ASM(a, shuffled, a_scale.t(), scales[0].t()),
        )

    weights, scales = scaled(2, 32, 256, block=(128, 128), device=device)
    groups = [
        torch.tensor(each, dtype=torch.int32, device=device)
        for each in ([2, 4], [0, 0, -1, 1, 1, 1])
    ]
    x = integers(6, 256, dtype=BF16, device=device)
    arguments = (
        *scaled(6, 256, block=(1, 128), device=device),
        weights,
        scales,
        shuffle(weights[0]),
        x,
        *groups,
    )
    compiled = torch.compile(calls, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(*arguments), calls(*arguments), rtol=0, atol=0)


def test_export_records_the_operators():
    program = torch.export.export(gemmrt.torch.FP8Linear(128, 32), (torch.randn(4, 128),))
    assert torch.ops.gemmrt.linear.default in {node.target for node in program.graph.nodes}


def test_the_operators_of_0_1_keep_their_arguments():
    x, plan = integers(4, 128, dtype=BF16), (None, None, False, False, 0, None)
    values, scale = torch.ops.gemmrt.quantize(x, None, None, [1, 128], 128.0, False, *plan)
    tensors = (values, values, None, None, scale, scale, None, None)
    # 0.1 recorded a beta without a c.
    d = torch.ops.gemmrt.gemm(*tensors, 2.0, 1.0, False, None, None, None, 0, *plan)
    assert_rounds_to(d, 2 * x.double() @ x.double().T)


def every_operation(x, weight, scale, w13, w2, ids, shares, packed, exponents):
    written = x.new_empty(len(x), len(x))
    gemmrt.matmul(x, x.t(), out=written)
    values, x_scale = gemmrt.quantize(x, pow2_scale=True)
    return (
        written,
        gemmrt.matmul(x, x.t()),
        gemmrt.scaled_matmul(values, weight, x_scale, scale),
        gemmrt.quantize(x, scale=0.5)[0].float(),
        gemmrt.linear(x, weight, scale, next_weights=w13),
        gemmrt.moe(x, w13, w2, ids, shares),
        gemmrt.linear(x, *gemmrt.prepare_weights(weight, scale)),
        gemmrt.linear(x, *gemmrt.prepare_weights(weight, scale, dtype="e4m3fnuz", shuffle=True)),
        gemmrt.linear(x, *gemmrt.prepare_weights(packed, exponents, format="mxfp4")),
    )


def arguments_of_every_operation():
    weights = integers(2, 64, 128, dtype=BF16), integers(2, 128, 32, dtype=BF16)
    routing = torch.randint(2, (4, 2)), torch.rand(4, 2)
    return (
        integers(4, 128, dtype=BF16),
        *scaled(32, 128, block=(128, 128)),
        *weights,
        *routing,
        *four_bit(8, 128, format="mxfp4")[:2],
    )


TRACERS = {
    "jit": lambda arguments: torch.jit.trace(every_operation, arguments),
    "make_fx": lambda arguments: make_fx(every_operation)(*arguments),
    "pre_dispatch": lambda arguments: make_fx(every_operation, pre_dispatch=True)(*arguments),
    "symbolic": lambda arguments: make_fx(every_operation, tracing_mode="symbolic")(*arguments),
    "compile": lambda _: torch.compile(every_operation, fullgraph=True, backend="aot_eager"),
}


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_follows_new_inputs(tracer):
    traced, arguments = (
        TRACERS[tracer](arguments_of_every_operation()),
        arguments_of_every_operation(),
    )
    torch.testing.assert_close(traced(*arguments), every_operation(*arguments), rtol=0, atol=0)


@pytest.mark.usefixtures("finding_runs")
def test_rows_chosen_by_nonzero_compile(device):
    def experts(a, a_scale, weight, scale, indices):
        kept = (indices >= 0).nonzero()[:, 0]
        rows = a.view(torch.uint8)[kept].view(a.dtype), a_scale[kept]
        d = a_scale.new_zeros(kept.shape[0], 32, dtype=BF16)
        deep_gemm.m_grouped_fp8_gemm_nt_contiguous(rows, (weight, scale), d, indices[kept])
        return d, gemmrt.quantize(d)[1], gemmrt.linear(d, weight[0, :, :32])

    indices = torch.tensor([0, -1, 0, 1, -1, 1], dtype=torch.int32, device=device)
    a, weight = (
        scaled(6, 256, block=(1, 128), device=device),
        scaled(2, 32, 256, block=(128, 128), device=device),
    )
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        compiled = torch.compile(experts, fullgraph=True, backend="aot_eager")
        for each in (indices, indices.clamp(min=0).sort().values, indices.clamp(max=-1)):
            torch.testing.assert_close(compiled(*a, *weight, each), experts(*a, *weight, each))


def host_microseconds(calls):
    """Each call's median time to enqueue, in bursts too short to fill the launch queue."""
    samples = {name: [] for name in calls}
    for _ in range(41):
        for name, call in calls.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(100):
                call()
            samples[name].append((time.perf_counter() - start) * 1e6 / 100)
    return {name: statistics.median(times) for name, times in samples.items()}


def test_host_time_against_scaled_mm(cuda, capsys):
    a, weight, a_scale, weight_scale = operands(16, 512, 512, cuda)
    weight_kn, one = weight.t(), torch.ones((), device=cuda)
    layer, x = gemmrt.torch.FP8Linear(512, 512).to(cuda), a.to(BF16)
    times = host_microseconds(
        {
            "torch._scaled_mm": lambda: torch._scaled_mm(a, weight_kn, one, one, out_dtype=BF16),
            "scaled_matmul": lambda: gemmrt.scaled_matmul(a, weight, a_scale, weight_scale),
            "quantize": lambda: gemmrt.quantize(x),
            "linear": lambda: gemmrt.linear(x, weight, weight_scale),
            "FP8Linear": lambda: layer(x),
        }
    )
    with capsys.disabled():
        print("\nhost time:", ", ".join(f"{name} {each:.1f} us" for name, each in times.items()))
    assert times["scaled_matmul"] <= times["torch._scaled_mm"] + 10
    assert times["linear"] <= times["torch._scaled_mm"] + 10
