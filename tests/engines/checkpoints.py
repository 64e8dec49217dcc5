"""Quantises as checkpoints' makers do, in PyTorch alone, and gives the values that result."""

import json
import shutil

import torch
from safetensors.torch import load_file, save_file

E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def spread(scale, block, shape):
    rows, cols = (
        torch.arange(extent) // (side or extent) for extent, side in zip(shape, block, strict=True)
    )
    return scale[rows][:, cols]


def to_fp8(weight, block, scale_dtype=torch.float32):
    """Gives values, scales and their product. A side of 0 is the whole axis."""
    sides = [side or extent for side, extent in zip(block, weight.shape, strict=True)]
    scale = (
        torch.nn.functional.max_pool2d(weight.float().abs()[None], sides, ceil_mode=True)[0] / 448
    )
    # Neighbouring scales differ, so that a block with the wrong one shows.
    scale = scale * 2.0 ** torch.randint(3, scale.shape)
    if scale_dtype == torch.float8_e8m0fnu:
        scale = scale.log2().ceil().exp2()
    scale = scale.to(scale_dtype)
    factors = spread(scale.float(), block, weight.shape)
    values = (weight / factors).clamp(-448, 448).to(torch.float8_e4m3fn)
    return values, scale, values.float() * factors


def random_mxfp4(*shape):
    codes = torch.randint(16, shape)
    exponents = torch.randint(119, 122, (*shape[:-1], shape[-1] // 32))
    values = E2M1[codes] * (2.0 ** (exponents - 127)).repeat_interleave(32, -1)
    return (
        (codes[..., ::2] + 16 * codes[..., 1::2]).to(torch.uint8),
        exponents.to(torch.uint8),
        values,
    )


def fp8_method(block, **keywords):
    return {
        "quant_method": "fp8",
        "activation_scheme": "dynamic",
        "weight_block_size": block,
    } | keywords


def compressed(strategy, inputs, **keywords):
    fp8 = {"num_bits": 8, "type": "float", "symmetric": True}
    scheme = {
        "targets": ["Linear"],
        "weights": fp8 | {"strategy": strategy, **keywords},
        "input_activations": inputs and fp8 | inputs,
    }
    return {
        "quant_method": "compressed-tensors",
        "format": "float-quantized",
        "quantization_status": "compressed",
        "config_groups": {"group_0": scheme},
        "ignore": ["lm_head", "re:.*mlp.gate$"],
    }


def rewrite(model, folder, quantization_config, convert):
    """Saves `model` as folder/quantized and, with the same values in 16 bits or more, folder/plain.

    convert(name, tensor) gives the tensors that replace one, and the values that they stand for.
    """
    plain, quantized = folder / "plain", folder / "quantized"
    model.save_pretrained(plain)
    shutil.copytree(plain, quantized)
    values, stored = load_file(quantized / "model.safetensors"), {}
    for name, tensor in values.items():
        replacements, values[name] = convert(name, tensor) or (
            {name: tensor.clone()},
            tensor.clone(),
        )
        stored |= replacements
    for path, tensors in ((plain, values), (quantized, stored)):
        save_file(
            {name: each.contiguous() for name, each in tensors.items()},
            path / "model.safetensors",
            {"format": "pt"},
        )
    config = json.loads((plain / "config.json").read_text())
    (quantized / "config.json").write_text(
        json.dumps(config | {"quantization_config": quantization_config})
    )
    return quantized, plain


def error(actual, exact):
    """The median over tokens, since a rounding may send a few of them to other experts."""
    return ((actual.float() - exact).norm(dim=-1) / exact.float().norm(dim=-1)).median()
