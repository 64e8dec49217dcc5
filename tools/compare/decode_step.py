#!/usr/bin/env python3
"""Times a decode step of transformers' models in bf16, on gemmrt and on transformers' own FP8.

docs/engines.md has the method. Each model and batch has a process of its own, so that they load
and compile side by side; they then take turns on the GPU.
"""

import argparse
import contextlib
import functools
import itertools
import multiprocessing
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers
from timing import Replay, replay_in_turn
from torch import Tensor

import gemmrt.transformers

VOCABULARY = 151936
_ATTENTION = {"num_attention_heads": 32, "head_dim": 128}
MODELS: dict[str, dict[str, Any]] = {
    "Qwen3-8B": {
        "model_type": "qwen3",
        "num_hidden_layers": 36,
        "hidden_size": 4096,
        "intermediate_size": 12288,
        "num_key_value_heads": 8,
    },
    "Qwen3-30B-A3B": {
        "model_type": "qwen3_moe",
        "num_hidden_layers": 48,
        "hidden_size": 2048,
        "moe_intermediate_size": 768,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "norm_topk_prob": True,
        "num_key_value_heads": 4,
    },
}
_REHEARSAL = {
    "hidden_size": 128,
    "intermediate_size": 128,
    "moe_intermediate_size": 128,
    "num_experts": 8,
    "head_dim": 16,
}
PEERS = ("bf16", "transformers-fp8")
STEPS_PER_GRAPH = 4
# Two roundings to fp8 in each product, through a few layers; a wrong result is off by 1 or more.
ALLOWED_ERROR = 0.5


def make_config(name: str, arguments: argparse.Namespace) -> Any:
    sizes = MODELS[name] | _ATTENTION | (_REHEARSAL if arguments.rehearse else {})
    # The output head is cut as the layers are, so that it keeps its share of the step.
    vocabulary = VOCABULARY * arguments.layers // sizes["num_hidden_layers"] // 128 * 128
    return transformers.AutoConfig.for_model(
        **sizes | {"num_hidden_layers": arguments.layers, "vocab_size": vocabulary}
    )


def quantized(model: Any) -> Any:
    return type(model).from_pretrained(
        None,
        config=type(model.config).from_dict(model.config.to_dict()),
        state_dict=model.state_dict(),
        dtype=torch.bfloat16,
        device_map=model.device,
        quantization_config=transformers.FineGrainedFP8Config(),
    )


def decode_step(model: Any, tokens: Tensor, context: int, compiled: bool) -> Callable[[], Tensor]:
    """Attention reads the whole static cache wherever the step stands, so each costs the same."""
    cache = transformers.StaticCache(config=model.config, max_cache_len=context)
    positions = torch.zeros_like(tokens)
    mask = (torch.arange(context, device=tokens.device) == 0).expand(len(tokens), 1, 1, -1)

    def forward() -> Any:
        return model(
            tokens, position_ids=positions, attention_mask=mask, past_key_values=cache
        ).logits

    forward()  # allocates the cache
    cache.reset()
    return torch.compile(forward, dynamic=False) if compiled else forward


def capture(step: Callable[[], Tensor]) -> tuple[Replay, Tensor]:
    """Gives the replay and the first step's logits."""
    logits = step().float()
    step()  # in case the compiler has more to do
    if not logits.is_cuda:
        return lambda: [step() for _ in range(STEPS_PER_GRAPH)], logits
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(STEPS_PER_GRAPH):
            step()
    return functools.partial(lambda graph, _owner: graph.replay(), graph, step), logits


def leave_out_gemmrts_calls(model: Any) -> None:
    """From now on, each of gemmrt's layers gives its next result again, and launches nothing."""

    def once(layer: Any, *inputs: Any) -> Any:
        result = type(layer).forward(layer, *inputs)
        layer.forward = lambda *_: result
        return result

    for layer in model.modules():
        if type(layer).__module__.startswith("gemmrt."):
            layer.forward = functools.partial(once, layer)


def prepare(name: str, batch: int, arguments: argparse.Namespace) -> dict[str, Replay]:
    """The replays of the contenders that run and are right, named CONTENDER/MODE/VARIANT."""
    torch.manual_seed(0)
    with torch.device("cpu" if arguments.rehearse else "cuda"):
        plain = transformers.AutoModelForCausalLM.from_config(
            make_config(name, arguments), dtype=torch.bfloat16
        ).eval()
        tokens = torch.randperm(plain.config.vocab_size)[:batch, None]
    replays: dict[str, Replay] = {}
    expected = plain(tokens).logits.float()

    def add(contender: str, model: Any, variant: str = "") -> None:
        for mode in ("plain", "compiled") if contender in arguments.compile else ("plain",):
            torch.compiler.reset()
            step = decode_step(model, tokens, arguments.context, mode == "compiled")
            replay, logits = capture(step)
            error = ((logits - expected).norm(dim=-1) / expected.norm(dim=-1)).median()
            if not error < ALLOWED_ERROR:
                raise ValueError(f"its logits are off by {error:.2f}")
            replays[f"{contender}/{mode}/{variant}"] = replay

    @contextlib.contextmanager
    def peer(label: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever a peer raises, the others are still worth timing
            print(f"{name}, batch {batch}: {label} does not run: {str(error).splitlines()[0]}")

    variants = ("grouped_mm", "batched_mm") if "num_experts" in MODELS[name] else ("eager",)
    for variant in variants:
        with peer(f"bf16 with {variant}"):
            plain.set_experts_implementation(variant)
            add("bf16", plain, variant)
    theirs = None
    with peer("transformers' FP8"):
        theirs = quantized(plain)  # before gemmrt takes over from_pretrained
    gemmrt.transformers.enable()
    model = quantized(plain)
    add("gemmrt", model)
    if theirs is not None:
        for variant, linear in itertools.product(variants, ("DeepGEMM", "Triton")):
            with peer(f"transformers' FP8 with {variant} and {linear}"):
                theirs.load_state_dict(model.state_dict(), assign=True)
                os.environ["TRANSFORMERS_DISABLE_DEEPGEMM_LINEAR"] = str(int(linear == "Triton"))
                theirs.set_experts_implementation(variant)
                add("transformers-fp8", theirs, f"{variant} {linear}")
    leave_out_gemmrts_calls(model)
    replays["rest/plain/"] = capture(decode_step(model, tokens, arguments.context, False))[0]
    return replays


def report(name: str, batch: int, totals: dict[str, float]) -> None:
    best: dict[tuple[str, ...], float] = {}
    for key in sorted(totals, key=totals.__getitem__):
        best.setdefault(tuple(key.split("/")[:2]), totals[key] / STEPS_PER_GRAPH)
    in_gemmrt = best["gemmrt", "plain"] - best["rest", "plain"]
    for mode in ("plain", "compiled"):
        if ours := best.get(("gemmrt", mode)):
            peers = [
                f"{peer} {time:.0f} us, {time / ours:.2f}x"
                for peer in PEERS
                if (time := best.get((peer, mode)))
            ]
            own = f"gemmrt {ours:.0f} us, {in_gemmrt / ours:.0%} of it in gemmrt's calls"
            print(f"{name}, batch {batch}, {mode}: {'; '.join([own, *peers])}", flush=True)


def run_case(name: str, batch: int, arguments: argparse.Namespace, ready: Any, turn: Any) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with torch.no_grad():
        try:
            replays = prepare(name, batch, arguments)
        finally:
            ready.wait()
        with turn:
            report(name, batch, replay_in_turn(replays, not arguments.rehearse))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a decode step of transformers' models.")
    parser.add_argument("--model", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--batch", nargs="+", type=int, default=[1, 16])
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--context", type=int, default=256, help="the static cache's length")
    parser.add_argument(
        "--compile",
        nargs="*",
        choices=["gemmrt", *PEERS],
        help="also time these under torch.compile; by default, all",
    )
    parser.add_argument("--rehearse", action="store_true", help="on the cpu, at tiny sizes")
    arguments = parser.parse_args()
    arguments.compile = ["gemmrt", *PEERS] if arguments.compile == [] else arguments.compile or []
    if arguments.context < 16 * STEPS_PER_GRAPH:
        parser.error(f"--context needs room for all the replays: {16 * STEPS_PER_GRAPH} or more")
    sizes = f"{arguments.layers} layers, a cache of {arguments.context}"
    print(f"transformers {transformers.__version__}, {sizes}", flush=True)

    spawner = multiprocessing.get_context("spawn")
    cases = [(name, batch) for name in arguments.model for batch in arguments.batch]
    shared = (arguments, spawner.Barrier(len(cases)), spawner.Lock())
    processes = [spawner.Process(target=run_case, args=(*case, *shared)) for case in cases]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    raise SystemExit(any(process.exitcode for process in processes))


if __name__ == "__main__":
    main()
