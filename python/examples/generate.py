"""Generates text with a transformers model on gemmrt, and prints the rate.

    python generate.py Qwen/Qwen3-8B-FP8 --prompt "Why is the sky blue?"

A checkpoint that is not quantised is quantised to block FP8 as it loads.
"""

import argparse
import time
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, FineGrainedFP8Config

import gemmrt.transformers


def load(name: str, device: str) -> Any:
    gemmrt.transformers.enable()
    quantized = hasattr(AutoConfig.from_pretrained(name), "quantization_config")
    keywords = {} if quantized else {"quantization_config": FineGrainedFP8Config()}
    return AutoModelForCausalLM.from_pretrained(name, device_map=device, **keywords)


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate text with a model on gemmrt.")
    parser.add_argument("model", help="a name on the Hugging Face Hub, or a folder")
    parser.add_argument("--prompt", default="Explain matrix multiplication in two sentences.")
    parser.add_argument("--tokens", type=int, default=64, help="the most to generate")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument(
        "--compile",
        action="store_true",
        help="on a GPU, decode with a static cache in a compiled graph",
    )
    arguments = parser.parse_args()
    if arguments.tokens < 1:
        parser.error("--tokens needs to be 1 or more")
    try:
        model = load(arguments.model, arguments.device)
        tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    except (OSError, ValueError, gemmrt.Error) as error:
        parser.exit(2, f"cannot load {arguments.model}: {error}\n")

    if tokenizer.chat_template:
        chat = [{"role": "user", "content": arguments.prompt}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
    else:
        inputs = tokenizer(arguments.prompt, return_tensors="pt")
    settings = {**inputs.to(model.device), "max_new_tokens": arguments.tokens, "do_sample": False}
    if arguments.compile:
        settings["cache_implementation"] = "static"
    if model.device.type != "cpu":
        model.generate(**settings)  # loads the kernels, and compiles

    start = time.perf_counter()
    tokens = model.generate(**settings)[0, inputs["input_ids"].shape[1] :].tolist()
    seconds = time.perf_counter() - start
    print(tokenizer.decode(tokens, skip_special_tokens=True))
    rate = len(tokens) / seconds
    print(f"\n{len(tokens)} tokens in {seconds:.2f} s, prompt included: {rate:.1f} tokens a second")


if __name__ == "__main__":
    main()
