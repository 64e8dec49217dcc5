"""The engines' own packages, on the cpu plugin. One test of transformers prefers a GPU."""

import os

import pytest

os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
os.environ["VLLM_TARGET_DEVICE"] = "cpu"
os.environ["VLLM_NO_USAGE_STATS"] = "1"
os.environ["GLOO_SOCKET_IFNAME"] = "lo"

import torch


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
