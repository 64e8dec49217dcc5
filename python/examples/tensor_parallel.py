"""An FP8 feed-forward block split over several devices with torch.distributed.

    python tensor_parallel.py --device cuda --processes 8

The first layer is column-parallel: each rank computes a slice of the hidden features. The second
is row-parallel: each rank multiplies its slice, and an all-reduce sums the parts.
"""

import argparse
import os
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor
from torch.multiprocessing.spawn import start_processes

import gemmrt
from gemmrt.torch import FP8Linear

BLOCK = 128
FEATURES = 512
HIDDEN_PER_RANK = 2 * BLOCK  # shards begin on a block, so each takes whole scales with it


def load_linear(weight: Tensor, scale: Tensor, device: torch.device) -> FP8Linear:
    layer = FP8Linear(weight.shape[1], weight.shape[0], device=device)
    layer.load_state_dict({"weight": weight, "weight_scale_inv": scale})
    return layer


def load_shard(weight: Tensor, scale: Tensor, axis: int, device: torch.device) -> FP8Linear:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    if weight.shape[axis] % (ranks * BLOCK) != 0:
        raise ValueError(
            f"{weight.shape[axis]} features do not make {ranks} shards of whole blocks"
        )
    return load_linear(weight.chunk(ranks, axis)[rank], scale.chunk(ranks, axis)[rank], device)


class ColumnParallelLinear(torch.nn.Module):
    """Takes the whole input, and gives this rank's slice of the output."""

    def __init__(self, weight: Tensor, scale: Tensor, device: torch.device) -> None:
        super().__init__()
        self.shard = load_shard(weight, scale, 0, device)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.shard(x)
        return y


class RowParallelLinear(torch.nn.Module):
    """Takes this rank's slice of the input, and gives the whole output."""

    def __init__(self, weight: Tensor, scale: Tensor, device: torch.device) -> None:
        super().__init__()
        self.shard = load_shard(weight, scale, 1, device)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.shard(x)
        dist.all_reduce(y)
        return y


def random_weight(out_features: int, in_features: int) -> tuple[Tensor, Tensor]:
    weight = torch.randn(out_features, in_features) / in_features**0.5
    return gemmrt.quantize(weight, block=(BLOCK, BLOCK))


def run_rank(rank: int, ranks: int, device_type: str, meeting_file: Path) -> None:
    on_gpu = device_type == "cuda"
    device = torch.device("cuda", rank) if on_gpu else torch.device("cpu")
    dist.init_process_group(
        "nccl" if on_gpu else "gloo", meeting_file.as_uri(), rank=rank, world_size=ranks
    )
    torch.manual_seed(0)  # every rank makes the same checkpoint and input
    up = random_weight(ranks * HIDDEN_PER_RANK, FEATURES)
    down = random_weight(FEATURES, ranks * HIDDEN_PER_RANK)
    x = torch.randn(16, FEATURES, dtype=torch.bfloat16).to(device)

    relu = torch.nn.ReLU()
    split = torch.nn.Sequential(
        ColumnParallelLinear(*up, device), relu, RowParallelLinear(*down, device)
    )
    whole = torch.nn.Sequential(load_linear(*up, device), relu, load_linear(*down, device))
    # Each rank rounds its part to bf16 before the sum.
    torch.testing.assert_close(split(x), whole(x), rtol=2**-6, atol=2**-6)
    dist.barrier()
    if rank == 0:
        print(f"{ranks} processes agree with one")
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description="Run an FP8 block on several devices.")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # all the ranks are on this machine
    with tempfile.TemporaryDirectory() as folder:
        settings = (arguments.processes, arguments.device, Path(folder, "meeting"))
        # No driver has started yet, so forking is safe, and it saves importing PyTorch again.
        start_processes(run_rank, settings, arguments.processes, start_method="fork")


if __name__ == "__main__":
    main()
