"""The kinds of array that the ops take, and the arguments that they refuse."""

import subprocess
import sys

import numpy as np
import pytest
import stridewise as sw
import torch
from numpy.lib.stride_tricks import sliding_window_view


def integers(*shape, dtype=np.float32):
    """Small whole numbers, on which every direct sum is exact."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def correlate(x, w):
    windows = sliding_window_view(x.astype(np.float64), w.shape[2:], (2, 3))
    return np.einsum("nchwij,kcij->nkhw", windows, w)


def exact(*operands, **options):
    return sw.conv(*operands, policy="no-transform", **options)


X, W = integers(2, 4, 7, 8), integers(4, 4, 3, 2)
Y = correlate(X, W)


def test_numpy_does_not_bring_in_pytorch():
    program = """if True:
        import sys, numpy, stridewise as sw
        assert sw._library.load.cache_info().currsize == 0
        assert sw.matmul(numpy.ones(3, "f"), numpy.ones((1, 3), "f")).tolist() == [3]
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_reversed_broadcast_and_unaligned_views():
    unaligned = np.ndarray(X.shape, X.dtype, bytearray(X.nbytes + 1), offset=1)
    unaligned[...] = X
    for x in (X[::-1, :, ::-1], np.broadcast_to(X[:1, :1], X.shape), unaligned, X[:0]):
        y = exact(x, W[:, ::-1])
        assert type(y) is np.ndarray and y.dtype == np.float32
        assert np.array_equal(y, correlate(x, W[:, ::-1]))


def test_eight_bits_give_exact_sums():
    y = sw.conv((X + 200).astype(np.uint8), W.astype(np.int8))
    assert y.dtype == np.int32
    assert np.array_equal(y, correlate(X + 200, W))


def test_the_result_is_of_the_kind_of_x():
    assert np.array_equal(exact(X, torch.from_numpy(W).bfloat16()), Y)
    assert torch.equal(exact(torch.from_numpy(X), W), torch.from_numpy(Y).float())


def test_out_may_be_a_slice_beside_x_and_its_own_residual():
    whole = integers(2, 7, 8, 9).transpose(0, 3, 1, 2)
    before, w = whole.copy(), W[:, :, :1, :1]
    out = whole[:, 4:8]
    assert exact(whole[:, :4], w, residual=out, out=out) is out
    before[:, 4:8] += correlate(before[:, :4], w)
    assert np.array_equal(whole, before)
    with pytest.raises(ValueError, match="out overlaps x"):
        sw.conv(whole[:, 1:5], w, out=out)
    with pytest.raises(ValueError, match="out overlaps residual"):
        sw.conv(whole[:, :4], w, residual=whole[:, 5:], out=out)


class Foreign:
    """An array that offers DLPack and the array API's way to make another."""

    device = "host"

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        class Namespace:
            float32, bfloat16 = torch.float32, torch.bfloat16

            def empty(shape, *, dtype, device):
                return Foreign(torch.empty(shape, dtype=dtype))

        return Namespace


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("kind", [Foreign, OldForeign])
def test_dlpack(kind):
    w = kind(torch.from_numpy(W).bfloat16())
    x = X[:, :, ::-1, 1:]
    references = sys.getrefcount(x)
    y = exact(kind(x), w)
    assert sys.getrefcount(x) == references
    assert type(y) is Foreign
    assert np.array_equal(y.array, correlate(x, W))
    out = np.empty(Y.shape, np.float16)
    exact(X, w, out=kind(out))
    assert np.array_equal(out, Y)


@pytest.mark.parametrize("name", ["F32", "F16", "BF16", "Q4_0", "Q5_1", "Q8_0", "TQ2_0", "MXFP4"])
def test_weights_from_a_gguf_file(name, tmp_path):
    gguf = pytest.importorskip("gguf")
    kind, rng = gguf.GGMLQuantizationType[name], np.random.default_rng(0)
    data = gguf.quantize(rng.standard_normal((10, 512), np.float32), kind)
    writer = gguf.GGUFWriter(tmp_path / "w.gguf", "test")
    writer.add_tensor("w", data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    (tensor,) = gguf.GGUFReader(tmp_path / "w.gguf").tensors

    x = rng.standard_normal((3, 512), np.float32)
    expected = x.astype(np.float64) @ gguf.dequantize(data, kind).T
    bound = 2e-5 * np.abs(expected).max()
    assert np.abs(sw.matmul(x, tensor) - expected).max() < bound
    assert np.abs(sw.matmul(torch.from_numpy(x), (data, kind)).numpy() - expected).max() < bound
    assert np.abs(sw.matmul(x, (data[::-2], name)) - expected[:, ::-2]).max() < bound


READ_ONLY = np.broadcast_to(np.zeros(Y.shape, np.float32), Y.shape)


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"x": X.tolist()}, TypeError, "x must be an array"),
        ({"x": X.astype(np.float64)}, TypeError, "x has the type float64"),
        ({"x": X.astype(X.dtype.newbyteorder())}, TypeError, "x has the type"),
        ({"x": Foreign(X.astype(np.int16))}, TypeError, "x has none of the types"),
        ({"x": X[0, 0]}, ValueError, "x: rank"),
        ({"x": X[None, None, None]}, ValueError, "x: rank"),
        ({"x": torch.from_numpy(X).to_sparse()}, TypeError, "x is sparse"),
        ({"w": None}, TypeError, "w must be an array"),
        ({"w": W[:, :3]}, ValueError, "w: extent 1 is 3"),
        ({"w": W[0, 0]}, ValueError, "w: rank"),
        ({"w": torch.empty(W.shape, device="meta")}, ValueError, "w is on meta"),
        ({"bias": integers(5)}, ValueError, "bias: extent 0"),
        ({"residual": X}, ValueError, "residual: extent 2"),
        ({"stride": 0}, ValueError, "stride must be at least 1"),
        ({"stride": 1.5}, TypeError, "stride takes integers"),
        ({"stride": 2**64 + 1}, ValueError, "stride must be at most"),
        ({"dilation": (1, 1, 1)}, ValueError, "dilation has 3 values"),
        ({"padding": "full"}, ValueError, "padding is 'full'"),
        ({"padding": "same", "stride": 2}, ValueError, "needs a stride of 1"),
        ({"padding": [(1, 2, 3), 1]}, ValueError, "padding takes"),
        ({"groups": 3}, ValueError, "groups"),
        ({"activation": "mish"}, ValueError, "activation is 'mish'"),
        ({"activation": ("clamp", 2, 1)}, ValueError, "clamp_min"),
        ({"policy": "fast"}, ValueError, "policy has 'fast'"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"out": X.copy()}, ValueError, "out has the shape"),
        ({"out": READ_ONLY}, ValueError, "out is read-only"),
        ({"out": Foreign(READ_ONLY)}, ValueError, "out is read-only"),
        ({"out": torch.zeros(1).expand(Y.shape)}, ValueError, "out: elements may overlap"),
    ],
)
def test_a_bad_argument_is_named(options, error, words):
    with pytest.raises(error, match=words):
        sw.conv(**{"x": X, "w": W} | options)


def test_bad_arguments_of_the_other_ops_are_named():
    with pytest.raises(ValueError, match="output_padding"):
        sw.conv_transpose(X, W, stride=2, output_padding=2)
    with pytest.raises(ValueError, match="out has the shape"):
        sw.conv_transpose(X, W, stride=2, out=np.empty((2, 4, 16, 17), np.float32))
    x, data = integers(2, 32), np.zeros((3, 18), np.uint8)
    with pytest.raises(sw.Unsupported, match="w has the type q8_k"):
        sw.matmul(x, (data, "Q8_K"))
    with pytest.raises(ValueError, match="w has rows of 18 bytes"):
        sw.matmul(x, (data, "q8_0"))
    with pytest.raises(TypeError, match="side by side"):
        sw.matmul(x, (data[:, ::-1], "q4_0"))
