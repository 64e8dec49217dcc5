"""vLLM's own layers and weight loaders, from its CUDA wheel, with the plugin switched on.

The ranks of a parallel layer are built one after another, and their results are summed here.
"""

import contextlib
import importlib.metadata
import logging
import os
from types import SimpleNamespace

import pytest
import torch
import transformers
from checkpoints import compressed, error, fp8_method, to_fp8
from vllm import envs
from vllm.config import ModelConfig, VllmConfig, set_current_vllm_config
from vllm.distributed import parallel_state
from vllm.forward_context import set_forward_context
from vllm.model_executor.layers import fused_moe, linear
from vllm.platforms import current_platform
from vllm.plugins import load_general_plugins
from vllm.utils.torch_utils import set_default_torch_dtype

import gemmrt.vllm

BF16, BLOCKS = torch.bfloat16, (128, 128)
HIDDEN, EXPERTS = 256, 4
PER_TOKEN = {"strategy": "token", "dynamic": True}


@pytest.fixture(autouse=True, scope="module")
def _plugin():
    os.environ["GEMMRT_VLLM"] = "1"
    load_general_plugins()


@pytest.fixture
def messages(caplog):
    caplog.set_level(logging.INFO, "vllm")  # as an engine does when it starts
    gemmrt.vllm.report.cache_clear()
    seen, handler = [], logging.Handler()
    handler.emit = lambda record: seen.append(record.getMessage())
    logging.getLogger("vllm.gemmrt").addHandler(handler)
    yield seen
    logging.getLogger("vllm.gemmrt").removeHandler(handler)


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Gives a context in which one rank's layers can be built and run."""
    # Both need the compiled kernels of vLLM's CPU build. The second joins scales when loading.
    monkeypatch.setattr(
        "vllm._custom_ops.scaled_fp8_quant",
        lambda x, scale: ((x / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale),
    )
    monkeypatch.setattr(type(current_platform), "check_and_update_config", lambda *_: None)

    @contextlib.contextmanager
    def context(quantization, rank=0, ranks=1, expert_parallel=False):
        transformers.Qwen3MoeConfig(
            architectures=["Qwen3MoeForCausalLM"], quantization_config=quantization
        ).save_pretrained(tmp_path)
        model = ModelConfig(
            str(tmp_path), skip_tokenizer_init=True, dtype="bfloat16", enforce_eager=True
        )
        config = VllmConfig(model_config=model)
        config.parallel_config.enable_expert_parallel = expert_parallel
        for name in ("_TP", "_EP", "_DP", "_PCP", "_PP"):
            split = name in ("_TP", "_EP")
            group = SimpleNamespace(
                world_size=ranks if split else 1,
                rank_in_group=rank if split else 0,
                all_reduce=lambda x: x,
            )
            monkeypatch.setattr(parallel_state, name, group)
        with set_current_vllm_config(config), set_default_torch_dtype(BF16), torch.no_grad():
            yield config

    return context


def quantized(shape, block, scale_name, static=False):
    """A projection's tensors by name, and its values."""
    values, scale, exact = to_fp8(torch.randn(shape) / 16, block)
    tensors = {"weight": values, scale_name: scale.view(()) if block == (0, 0) else scale}
    return tensors | ({"input_scale": torch.tensor(0.02)} if static else {}), exact


def load(layer, tensors, *shard):
    for name, tensor in tensors.items():
        parameter = getattr(layer, name)
        parameter.weight_loader(parameter, tensor, *shard)


SCHEMES = {
    "blocks": (fp8_method(BLOCKS), BLOCKS, "weight_scale_inv"),
    "static": (fp8_method(None, activation_scheme="static"), (0, 0), "weight_scale", True),
    "compressed-channels": (compressed("channel", PER_TOKEN), (1, 0), "weight_scale"),
    "compressed-blocks": (
        compressed(
            "block",
            {"strategy": "group", "group_size": 128, "dynamic": True},
            block_structure=BLOCKS,
        ),
        BLOCKS,
        "weight_scale",
    ),
}


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_linear_layers(engine, messages, scheme, ranks):
    quantization, *form = SCHEMES[scheme]
    (first, first_values), (second, second_values) = (
        quantized((512, HIDDEN), *form),
        quantized((HIDDEN, 512), *form),
    )
    first["bias"] = torch.randn(512, dtype=BF16)
    x, total = torch.randn(5, HIDDEN, dtype=BF16), 0
    for rank in range(ranks):
        with engine(quantization, rank, ranks) as config:
            shared = {"quant_config": config.quant_config, "return_bias": False}
            column = linear.ColumnParallelLinear(HIDDEN, 512, prefix="up_proj", **shared)
            row = linear.RowParallelLinear(512, HIDDEN, bias=False, prefix="down_proj", **shared)
            for layer, tensors in ((column, first), (row, second)):
                load(layer, tensors)
                layer.quant_method.process_weights_after_loading(layer)
            with torch.profiler.profile() as profile, torch.enable_grad():
                total = total + row(column(x.requires_grad_())).float()
            assert [event.name for event in profile.events()].count("gemmrt::linear") == 2
    assert error(total, (x.float() @ first_values.T + first["bias"]) @ second_values.T) < 0.06
    assert len(messages) == 1
    assert "runs the linear layers" in messages[0]


@pytest.fixture(params=[False, True], ids=["plain", "shuffled"])
def prefers_shuffled(request, monkeypatch):
    device = SimpleNamespace(prefers_shuffled=request.param)
    monkeypatch.setattr("gemmrt.vllm._kernels.device_of", lambda _: device)
    return request.param


def test_merged_projections_compile(engine, prefers_shuffled):
    parts = [quantized((rows, HIDDEN), BLOCKS, "weight_scale_inv") for rows in (256, 128)]
    x = torch.randn(2, 3, HIDDEN, dtype=BF16)
    with engine(fp8_method(BLOCKS)) as config:
        layer = linear.MergedColumnParallelLinear(
            HIDDEN,
            [256, 128],
            bias=False,
            quant_config=config.quant_config,
            prefix="mlp.gate_up_proj",
        )
        for shard, (tensors, _) in enumerate(parts):
            load(layer, tensors, shard)
        layer.quant_method.process_weights_after_loading(layer)
        assert layer.weight.dim() == (4 if prefers_shuffled else 2)
        y, _ = torch.compile(layer, fullgraph=True, backend="aot_eager")(x)
        assert torch.equal(y, layer(x)[0])
    assert error(y, x.float() @ torch.cat([values for _, values in parts]).T) < 0.04


def route(hidden_states, gating_output, topk, renormalize, **_):
    shares, ids = gating_output.float().softmax(-1).topk(topk)
    return shares, ids.int()


def make_experts(config, intermediate, top_k=2, **keywords):
    return fused_moe.FusedMoEFactory(
        num_experts=EXPERTS,
        top_k=top_k,
        hidden_size=HIDDEN,
        intermediate_size=intermediate,
        quant_config=config.quant_config,
        custom_routing_function=route,
        prefix="mlp.experts",
        **keywords,
    )


def silu(gate, up):
    return torch.nn.functional.silu(gate) * up


@pytest.mark.parametrize(
    ("scheme", "ranks", "expert_parallel", "intermediate", "keywords", "activate"),
    [
        ("blocks", 1, False, 256, {}, silu),
        ("blocks", 2, False, 256, {}, silu),
        ("blocks", 2, False, 384, {}, silu),  # shards that cut a block
        ("blocks", 2, True, 256, {}, silu),
        ("compressed-channels", 2, False, 256, {}, silu),
        ("compressed-blocks", 2, True, 256, {}, silu),
        (
            "blocks",
            1,
            False,
            128,
            {"swiglu_limit": 0.5},
            lambda g, u: silu(g.clamp(max=0.5), u.clamp(-0.5, 0.5)),
        ),
        (
            "blocks",
            1,
            False,
            128,
            {"activation": "gelu"},
            lambda g, u: torch.nn.functional.gelu(g) * u,
        ),
    ],
)
@pytest.mark.usefixtures("prefers_shuffled")
def test_moe_layers(
    engine, messages, scheme, ranks, expert_parallel, intermediate, keywords, activate
):
    quantization, *form = SCHEMES[scheme]
    shapes = {
        "gate": (intermediate, HIDDEN),
        "up": (intermediate, HIDDEN),
        "down": (HIDDEN, intermediate),
    }
    checkpoint, values = [], {name: [] for name in shapes}
    for expert in range(EXPERTS):
        for name, shape in shapes.items():
            tensors, exact = quantized(shape, *form)
            checkpoint += [(f"{expert}.{name}_proj.{part}", each) for part, each in tensors.items()]
            values[name].append(exact)
    x, logits, total = torch.randn(7, HIDDEN, dtype=BF16), torch.randn(7, EXPERTS, dtype=BF16), 0
    for rank in range(ranks):
        with engine(quantization, rank, ranks, expert_parallel) as config:
            runner = make_experts(config, intermediate, **keywords)
            layer = runner.routed_experts
            assert list(layer.load_weights(checkpoint))
            layer.quant_method.process_weights_after_loading(layer)
            assert len(layer.w13_weight) == (EXPERTS // ranks if expert_parallel else EXPERTS)
            with set_forward_context(None, config, num_tokens=len(x)):
                total = total + runner(x, logits).float()

    gate, up, down = (torch.stack(values[name]) for name in shapes)
    every_expert = activate(x.float() @ gate.mT, x.float() @ up.mT) @ down.mT
    shares, ids = route(x, logits, 2, False)
    expected = (every_expert[ids, torch.arange(len(x))[:, None]] * shares[..., None]).sum(1)
    assert error(total, expected) < 0.08
    assert len(messages) == 1
    assert "runs the MoE layers" in messages[0]


@pytest.mark.parametrize(
    ("scheme", "keywords", "reason"),
    [
        ("static", {}, "quantization scheme"),
        ("blocks", {"activation": "situ", "activation_situ_beta": 4.0}, "SiTU"),
    ],
)
def test_experts_that_it_does_not_know_are_left_to_vllm(engine, messages, scheme, keywords, reason):
    with engine(SCHEMES[scheme][0]) as config:
        method = make_experts(config, 128, **keywords).routed_experts.quant_method
    assert not getattr(method.experts_cls, "__module__", "").startswith("gemmrt")
    assert len(messages) == 1
    assert "leaves MoE layers to vLLM" in messages[0]
    assert reason in messages[0]


@pytest.mark.parametrize(
    ("switch", "version", "said"),
    [(None, None, []), ("0", None, []), ("yes", None, ["is off"]), ("1", "0.99.0", ["not 0.99.0"])],
)
def test_it_stays_out(monkeypatch, messages, switch, version, said):
    monkeypatch.setattr("gemmrt.vllm._kernels.install", lambda: pytest.fail("it was installed"))
    monkeypatch.delenv("GEMMRT_VLLM")
    if switch:
        monkeypatch.setenv("GEMMRT_VLLM", switch)
    if version:
        monkeypatch.setattr(importlib.metadata, "version", lambda _: version)
    gemmrt.vllm.register()
    assert len(messages) == len(said)
    assert all(words in message for words, message in zip(said, messages, strict=True))


def test_compiled_graphs_are_cached_apart():
    assert envs.compile_factors()["GEMMRT_VLLM"] == gemmrt.__version__
