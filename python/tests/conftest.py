import os

import pytest

# JAX would otherwise take most of the GPU's memory from the other frameworks.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# A pool of compiler processes takes longer to start than these small graphs take to compile.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")

import torch

from gemmrt import deep_gemm
from gemmrt._runtime import Plan


@pytest.fixture
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture(params=["by the device", "by PyTorch"])
def finding_runs(request, monkeypatch):
    """Both of deep_gemm's ways. test_old_plugin.py has a device that leaves it no choice."""
    if request.param == "by PyTorch":
        monkeypatch.setattr(deep_gemm, "_finds_runs_itself", lambda device, dtype: False)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def plans(monkeypatch):
    """The operation and options of each plan that is made."""
    made, make = [], Plan.__init__

    def note(plan, operation, device, desc, options, *rest):
        made.append((operation, options))
        make(plan, operation, device, desc, options, *rest)

    monkeypatch.setattr(Plan, "__init__", note)
    return made
