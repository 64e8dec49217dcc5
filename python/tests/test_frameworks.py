"""NumPy, CuPy, JAX and bare DLPack."""

import sys

import numpy as np
import pytest
import torch
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e8m0fnu

import gemmrt


def integers(*shape, dtype=np.float16):
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(dtype)


def assert_is_product(d, a, b):
    np.testing.assert_array_equal(np.asarray(d).astype(float), a.astype(float) @ b.astype(float))


class OldProducer:
    """Has nothing but DLPack, from before its versioned capsules."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, float8_e4m3fn])
def test_numpy_views(dtype):
    a, b = integers(10, 64, dtype=dtype)[1::2, 3:35], integers(24, 32, dtype=dtype).T
    a.flags.writeable = False
    d = gemmrt.matmul(a, b)
    assert type(d) is np.ndarray
    assert d.dtype == (np.float16 if dtype is np.float16 else bfloat16)
    assert_is_product(d, a, b)


def test_numpy_fp8_layer():
    x, weight = integers(6, 256, dtype=np.float32), integers(2, 32, 256, dtype=np.float32)
    values, scale = gemmrt.quantize(x, max_value=256)
    weights = gemmrt.quantize(weight, block=(128, 128), max_value=256)
    shuffled, weight_scale = gemmrt.prepare_weights(*weights, shuffle=True)
    rows = np.array([2, 4], np.int32)
    d = gemmrt.grouped_matmul(
        values, shuffled, scale, weight_scale, group_rows=rows, out_dtype=np.float32
    )
    assert_is_product(d[:2], x[:2], weight[0].T)
    assert_is_product(d[2:], x[2:], weight[1].T)


def test_numpy_refusals():
    a, b, out = integers(4, 8), integers(8, 8), np.zeros((4, 8), np.float16)
    with pytest.raises(gemmrt.InvalidError, match="negative"):
        gemmrt.matmul(a[::-1], b)
    out.flags.writeable = False
    with pytest.raises(gemmrt.InvalidError, match="read-only"):
        gemmrt.matmul(a, b, out=out)


def test_exports_are_released():
    a, b = integers(4, 8), integers(8, 8)
    references = sys.getrefcount(a)
    gemmrt.matmul(a, b)
    assert sys.getrefcount(a) == references


def test_bare_dlpack_needs_an_output():
    a, b, out = integers(4, 8), integers(8, 8), np.zeros((4, 8), np.float32)
    with pytest.raises(gemmrt.InvalidError, match="pass out="):
        gemmrt.matmul(OldProducer(a), OldProducer(b))
    gemmrt.matmul(OldProducer(a), OldProducer(b), out=OldProducer(out))
    assert_is_product(out, a, b)


class CopyingProducer(OldProducer):
    def __dlpack__(self, stream=None):
        return self.array.copy().__dlpack__(stream=stream)


class HonestCopyingArray(np.ndarray):
    def __dlpack__(self, **keywords):
        return np.asarray(self).__dlpack__(copy=True, **keywords)


def test_an_export_that_is_a_copy_serves_as_an_input_only():
    a, b, out = integers(4, 8), integers(8, 8), np.zeros((4, 8), np.float32)
    for copying in (CopyingProducer(out), out.view(HonestCopyingArray)):
        with pytest.raises(gemmrt.InvalidError, match=r"out is .*exported as a copy"):
            gemmrt.matmul(a, b, out=copying)
    assert_is_product(gemmrt.matmul(a, CopyingProducer(b)), a, b)


@pytest.mark.parametrize("framework", ["numpy", "jax.numpy"])
def test_layers(framework):
    arrays = pytest.importorskip(framework)
    x, weight = integers(3, 2, 64), integers(2, 64, 64, dtype=float8_e4m3fn)
    halves = np.full((64, 2), 0.5).astype(float8_e8m0fnu)
    tensors = (
        arrays.asarray(x).transpose(1, 0, 2),
        arrays.asarray(weight[0]),
        arrays.asarray(halves),
    )
    y = gemmrt.linear(*tensors, x_scale=0.25)
    assert_is_product(2 * y, x.transpose(1, 0, 2), weight[0].T)
    rows = arrays.asarray(x[:, 0].astype(float8_e4m3fn))
    y = gemmrt.grouped_matmul(rows, arrays.asarray(weight), group_rows=[0, 3])
    assert_is_product(y, x[:, 0], weight[1].T)


def test_the_first_operand_decides_the_results_framework():
    a, b = integers(4, 8), integers(8, 8)
    from_torch, from_numpy = gemmrt.matmul(torch.tensor(a), b), gemmrt.matmul(a, torch.tensor(b))
    assert (type(from_torch), type(from_numpy)) == (torch.Tensor, np.ndarray)
    assert_is_product(from_torch, a, b)
    assert_is_product(from_numpy, a, b)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, float8_e4m3fn])
def test_jax(device, dtype):
    jax = pytest.importorskip("jax")
    try:
        target = jax.devices(device)[0]
    except RuntimeError:
        pytest.skip(f"this JAX has no {device} backend")
    a, b = integers(5, 32, dtype=dtype), integers(32, 48, dtype=dtype)
    arrays = jax.device_put((a, b), target)
    d, doubled = gemmrt.matmul(*arrays), gemmrt.matmul(*arrays, alpha=2)
    assert d.devices() == {target}
    assert_is_product(d, a, b)
    assert_is_product(doubled / 2, a, b)
    with pytest.raises(gemmrt.InvalidError, match="read-only"):
        gemmrt.matmul(*arrays, out=d)


def test_cupy_on_its_current_stream(cuda):
    cupy = pytest.importorskip("cupy")
    a, b = integers(64, 128), integers(48, 128).T
    source, weight = cupy.asarray(a), cupy.asarray(b.T).T
    late = cupy.zeros(a.shape, a.dtype)
    gemmrt.matmul(source, weight)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(50_000_000)
        late.data.copy_from_device_async(source.data, source.nbytes, stream)
        d = gemmrt.matmul(late, weight)
        stream.synchronize()
    assert type(d) is cupy.ndarray
    assert_is_product(d.get(), a, b)


def test_cupy_with_fp8_tensors_of_pytorch(cuda):
    cupy = pytest.importorskip("cupy")
    x, weight = integers(8, 128), integers(32, 128)
    values, scale = gemmrt.quantize(torch.tensor(x, device=cuda), max_value=128)
    weights = gemmrt.quantize(torch.tensor(weight, device=cuda), block=(128, 128), max_value=128)
    out = cupy.empty((8, 32), np.float32)
    gemmrt.scaled_matmul(values, weights[0], scale, weights[1], out=out)
    assert_is_product(out.get(), x, weight.T)
