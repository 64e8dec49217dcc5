import copy
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import transformers
from checkpoints import compressed, error, fp8_method, random_mxfp4, rewrite, to_fp8
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

import gemmrt
from gemmrt.transformers import _layers

CHECKOUT = Path(__file__).parents[2]
TRAINED = "HuggingFaceTB/SmolLM2-135M-Instruct"
BF16, E8M0 = torch.bfloat16, torch.float8_e8m0fnu
BEST_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TOKENS = torch.arange(24).view(2, 12) * 5
SIZES = {
    "vocab_size": 128,
    "hidden_size": 256,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 48,
    "initializer_range": 0.05,
}


@pytest.fixture(autouse=True, scope="module")
def _enable():
    gemmrt.transformers.enable()


def dense():
    return transformers.Qwen3Config(**SIZES, intermediate_size=320, attention_bias=True)


def experts(width=128, **keywords):
    return transformers.Qwen3MoeConfig(
        **SIZES, moe_intermediate_size=width, num_experts=4, num_experts_per_tok=2, **keywords
    )


def as_fp8(
    block, scale_name="weight_scale_inv", scale_dtype=torch.float32, shape=None, static=None
):
    def convert(name, tensor):
        if not name.endswith("_proj.weight"):
            return None
        values, scale, exact = to_fp8(tensor, block, scale_dtype)
        layer = name.removesuffix("weight")
        stored = {name: values, layer + scale_name: scale if shape is None else scale.view(shape)}
        return stored | (
            {layer + static: torch.tensor([0.05]).view(shape)} if static else {}
        ), exact

    return convert


def as_mxfp4(name, tensor):
    if not re.search(r"experts\.(gate_up|down)_proj$", name):
        return None
    packed, scales, exact = random_mxfp4(*tensor.mT.shape)
    return {f"{name}_blocks": packed.unflatten(-1, (-1, 16)), f"{name}_scales": scales}, exact.mT


def retyped(convert, part, change):
    """As `convert`, with a change to the tensors whose names end in `part`."""

    def changed(name, tensor):
        found = convert(name, tensor)
        return found and (
            {key: change(each) if key.endswith(part) else each for key, each in found[0].items()},
            found[1],
        )

    return changed


def as_bytes(tensor):
    return tensor.view(torch.uint8)


def as_deepseek_v4(name, tensor):
    if ".experts." not in name:
        return as_fp8(BLOCKS, "scale", E8M0)(name, tensor)
    packed, scales, exact = random_mxfp4(*tensor.shape)
    scale_name = name.removesuffix("weight") + "scale"
    return {name: packed.view(torch.int8), scale_name: scales.view(E8M0)}, exact


BLOCKS, PER_TOKEN = (128, 128), {"strategy": "token", "dynamic": True}
CASES = {
    "blocks": (dense, fp8_method(BLOCKS), as_fp8(BLOCKS)),
    "e8m0": (experts, fp8_method(BLOCKS, scale_fmt="ue8m0"), as_fp8(BLOCKS, "scale", E8M0)),
    "mxfp8": (
        experts,
        fp8_method((1, 32), quant_method="mxfp8"),
        retyped(as_fp8((1, 32), scale_dtype=E8M0), "scale_inv", as_bytes),
    ),
    "fp4-experts": (
        experts,
        fp8_method(BLOCKS, scale_fmt="ue8m0", expert_dtype="fp4"),
        as_deepseek_v4,
    ),
    "static": (
        dense,
        fp8_method(None, activation_scheme="static"),
        as_fp8((0, 0), shape=(), static="activation_scale"),
    ),
    "moe": (experts, fp8_method(BLOCKS), as_fp8(BLOCKS, scale_dtype=BF16)),
    "moe-ragged": (lambda: experts(192), fp8_method(BLOCKS), as_fp8(BLOCKS)),
    "moe-per-tensor": (experts, fp8_method(None), as_fp8((0, 0), "weight_scale", shape=())),
    "moe-per-channel": (experts, fp8_method(None), as_fp8((1, 0), shape=(-1,))),
    "moe-gelu": (lambda: experts(hidden_act="gelu"), fp8_method(BLOCKS), as_fp8(BLOCKS)),
    "moe-one-by-one": (lambda: experts(96, hidden_act="relu"), fp8_method(BLOCKS), as_fp8(BLOCKS)),
    "compressed-channels": (
        experts,
        compressed("channel", PER_TOKEN),
        as_fp8((1, 0), "weight_scale", BF16),
    ),
    "compressed-static": (
        dense,
        compressed("tensor", {"strategy": "tensor"}),
        as_fp8((0, 0), "weight_scale", shape=(1,), static="input_scale"),
    ),
    "compressed-weights-only": (
        dense,
        compressed("block", None, block_structure=BLOCKS),
        as_fp8(BLOCKS, "weight_scale"),
    ),
    "gpt-oss": (
        lambda: transformers.GptOssConfig(
            **SIZES, intermediate_size=96, num_local_experts=4, num_experts_per_tok=2
        ),
        {
            "quant_method": "mxfp4",
            "modules_to_not_convert": ["model.layers.*.self_attn", "lm_head"],
        },
        as_mxfp4,
    ),
}


OTHER_FORMS = {
    "scales that are no powers of two": (
        experts,
        fp8_method(BLOCKS, scale_fmt="ue8m0"),
        as_fp8(BLOCKS),
    ),
    "a row of channels": (experts, fp8_method(None), as_fp8((1, 0), shape=(1, -1))),
    "typed exponents": (
        *CASES["gpt-oss"][:2],
        retyped(as_mxfp4, "_scales", lambda each: each.view(E8M0)),
    ),
}


def write_case(name, folder):
    config, quantization, convert = (CASES | OTHER_FORMS)[name]
    model = AutoModelForCausalLM.from_config(config(), dtype=BF16)
    for key, parameter in model.named_parameters():
        if key.endswith("bias"):
            parameter.data.normal_(std=0.3)
    return rewrite(model, folder, quantization, convert)


def load(folder, dtype=BF16, **keywords):
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, output_loading_info=True, **keywords
    )
    assert not any(report.values()), report
    return model


def logits_and_gradient(model):
    embedded = model.get_input_embeddings()(TOKENS.to(model.device)).detach().requires_grad_()
    logits = model(inputs_embeds=embedded).logits
    logits.float().logsumexp(-1).sum().backward()
    return logits.detach().cpu(), embedded.grad.cpu()


def operators_of(model):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        logits_and_gradient(model)
    return {event.key for event in profile.key_averages() if event.key.startswith("gemmrt::")}


@pytest.mark.parametrize("name", CASES)
def test_a_checkpoint_runs_as_it_ships(name, tmp_path):
    quantized, plain = write_case(name, tmp_path)
    model = load(quantized, device_map=BEST_DEVICE)
    reference = load(plain, torch.float32, experts_implementation="eager")
    assert model.num_parameters() == reference.num_parameters()
    layers = [each for each in model.modules() if isinstance(each, _layers.QuantizedLayer)]
    assert {weight.element_size() for layer in layers for _, weight, _ in layer.quantized()} == {1}
    uses_moe = hasattr(model.model.layers[0].mlp, "experts") and name != "moe-one-by-one"
    assert ("gemmrt::moe" if uses_moe else "gemmrt::linear") in operators_of(model)

    results = logits_and_gradient(model)
    for found, exact in zip(results, logits_and_gradient(reference), strict=True):
        assert error(found, exact) < (
            0.03 if name in ("gpt-oss", "compressed-weights-only") else 0.1
        )

    model.save_pretrained(tmp_path / "saved")
    saved, shipped = (
        load_file(each / "model.safetensors") for each in (tmp_path / "saved", quantized)
    )
    assert len(saved) == len(shipped)
    assert all(
        torch.equal(saved[key].float(), shipped[key].float())
        for key in shipped
        if key.endswith(("weight", "blocks"))
    )
    reloaded = load(tmp_path / "saved", device_map=BEST_DEVICE)
    assert torch.equal(reloaded(TOKENS.to(BEST_DEVICE)).logits.cpu(), results[0])


@pytest.mark.parametrize("name", OTHER_FORMS)
def test_scales_are_not_cast_to_what_transformers_expects(name, tmp_path):
    quantized, plain = write_case(name, tmp_path)
    reference = load(plain, torch.float32, experts_implementation="eager")
    assert error(load(quantized)(TOKENS).logits, reference(TOKENS).logits) < 0.08


def test_a_layer_hints_at_the_next_ones_weight(tmp_path, monkeypatch):
    model, calls = copy.deepcopy(load(write_case("blocks", tmp_path)[0])), []

    def note(x, weight, scale, **keywords):
        calls.append((weight, keywords["next_weights"]))
        return gemmrt.linear(x, weight, scale, **keywords)

    monkeypatch.setattr(_layers, "linear", note)
    model(TOKENS)
    weights, hints = (list(map(id, each)) for each in zip(*calls, strict=True))
    assert hints == [*weights[1:], id(None)]

    attention = model.model.layers[0].self_attn
    attention.k_proj.to("meta")
    attention.q_proj(torch.ones(1, 256, dtype=BF16))
    assert calls[-1][1] is None


def test_a_state_dict_is_not_cast(tmp_path):
    model = load(write_case("e8m0", tmp_path)[0])
    expected, state = model(TOKENS).logits, model.state_dict()
    scales = {key: as_bytes(each.to(E8M0)) for key, each in state.items() if "scale" in key}
    model.load_state_dict(state | scales)
    with pytest.raises(gemmrt.InvalidError, match=r"q_proj.weight is torch.bfloat16"):
        model.load_state_dict({key: each.to(BF16) for key, each in state.items()})
    assert torch.equal(model(TOKENS).logits, expected)


@pytest.mark.parametrize("name", ["moe", "gpt-oss"])
def test_compiled_generation(name, tmp_path):
    model = load(write_case(name, tmp_path)[0])
    settings = {"max_new_tokens": 3, "do_sample": False, "cache_implementation": "static"}
    settings |= {"output_logits": True, "return_dict_in_generate": True}
    eager = model.generate(TOKENS, **settings)
    with torch.no_grad():
        compiled = torch.compile(model, fullgraph=True, backend="aot_eager")(
            eager.sequences[:, :-1], use_cache=False
        )
    assert error(compiled.logits[:, -3:], torch.stack(eager.logits, 1)) < 0.1


@pytest.mark.parametrize("name", ["moe", "gpt-oss"])
def test_float32_casts_and_copies(name, tmp_path):
    quantized, _ = write_case(name, tmp_path)
    expected = load(quantized)(TOKENS).logits
    model = copy.deepcopy(load(quantized, torch.float32))
    assert error(model(TOKENS).logits, expected) < 0.1
    assert error(model.to(BF16)(TOKENS).logits, expected) < 0.1


@pytest.mark.parametrize("name", ["moe-ragged", "moe-per-tensor", "moe-one-by-one", "static"])
def test_on_a_device_of_the_other_encoding_and_packing(name, tmp_path, monkeypatch):
    quantized, _ = write_case(name, tmp_path)
    native = load(quantized)
    cdna3 = SimpleNamespace(fp8="float8_e4m3fnuz", prefers_shuffled=True)
    monkeypatch.setattr(_layers, "device_of", lambda _: cdna3)
    model = load(quantized)
    model.load_state_dict(native.state_dict())
    projection = model.model.layers[0].self_attn.q_proj
    assert (projection.weight.dtype, projection.shuffled) == (torch.float8_e4m3fnuz, True)
    assert error(model(TOKENS).logits, native(TOKENS).logits) < 0.12
    for saved, shipped in zip(
        model.state_dict().values(), native.state_dict().values(), strict=True
    ):
        assert saved.dtype == shipped.dtype
        assert torch.equal(saved.float(), shipped.float())


def test_quantising_on_loading_can_be_saved(tmp_path):
    _, plain = write_case("moe-ragged", tmp_path)
    model = load(plain, quantization_config=transformers.FineGrainedFP8Config())
    assert error(model(TOKENS).logits, load(plain)(TOKENS).logits) < 0.15
    model.save_pretrained(tmp_path / "saved")
    assert torch.equal(load(tmp_path / "saved")(TOKENS).logits, model(TOKENS).logits)


def test_dequantising_is_left_to_transformers(tmp_path):
    config = transformers.Mxfp4Config(dequantize=True)
    model = load(write_case("gpt-oss", tmp_path)[0], quantization_config=config)
    assert {parameter.dtype for parameter in model.parameters()} <= {BF16, torch.float32}


@pytest.mark.parametrize(
    ("convert", "scheme", "message"),
    [
        (as_fp8((64, 64)), "dynamic", r"q_proj.weight_scale_inv has shape \[3, 4\]; .* \[2, 2\]"),
        (lambda name, tensor: None, "dynamic", "the checkpoint has no .*q_proj.weight_scale_inv"),
        (as_fp8(BLOCKS), "static", "the checkpoint has no .*q_proj.activation_scale"),
        (
            retyped(as_fp8(BLOCKS), "weight", lambda each: each.to(torch.float8_e5m2)),
            "dynamic",
            "q_proj.weight is torch.float8_e5m2",
        ),
    ],
)
def test_a_wrong_tensor_is_named(tmp_path, convert, scheme, message):
    model = AutoModelForCausalLM.from_config(dense(), dtype=BF16)
    with pytest.raises(gemmrt.InvalidError, match=message):
        load(rewrite(model, tmp_path, fp8_method(BLOCKS, activation_scheme=scheme), convert)[0])


def run_program(path, *arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
    monkeypatch.syspath_prepend((CHECKOUT / path).parent)
    runpy.run_path(str(CHECKOUT / path), run_name="__main__")


def test_a_trained_model_saved_as_block_fp8(tmp_path, monkeypatch, capsys):
    original, tokenizer = load(TRAINED), AutoTokenizer.from_pretrained(TRAINED)
    quantized, _ = rewrite(original, tmp_path, fp8_method(BLOCKS), as_fp8(BLOCKS))
    tokenizer.save_pretrained(quantized)
    text = (
        "The sun rises in the east and sets in the west. "
        "Water freezes at zero degrees Celsius, and boils at one hundred."
    )
    tokens = tokenizer(text, return_tensors="pt").input_ids
    with torch.no_grad():
        found, exact = (
            model(tokens, labels=tokens) for model in (load(quantized), original.float())
        )
    assert abs(found.loss - exact.loss) < 0.15
    assert (found.logits.argmax(-1) == exact.logits.argmax(-1)).float().mean() > 0.8

    prompt = ("--prompt", "What is the capital of France?", "--tokens", 8, "--device", "cpu")
    run_program("python/examples/generate.py", quantized, *prompt, monkeypatch=monkeypatch)
    output = capsys.readouterr().out
    assert "Paris" in output
    assert re.search(r"\d tokens a second", output)


def test_the_decode_step_is_timed():
    program = CHECKOUT / "tools/compare/decode_step.py"
    command = [
        sys.executable,
        program,
        "--rehearse",
        "--layers=1",
        "--batch=2",
        "--model=Qwen3-30B-A3B",
    ]
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}  # transformers' own FP8 would fetch kernels
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=600, check=False
    )
    assert result.returncode == 0, result.stderr
    assert re.search(r"plain: gemmrt \d+ us, .* bf16 \d+ us", result.stdout)
