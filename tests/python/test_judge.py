"""sw.judge on arrays in memory."""

import numpy as np
import pytest
import stridewise as sw
from kernels import numpy_conv

WINDOW = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2), "groups": 2}


def operands(dtype=np.float32):
    normal = np.random.default_rng(1).standard_normal
    x = normal((2, 4, 9, 20)).astype(dtype)[:, :, :, 2:14]
    return {"x": x, "w": normal((6, 2, 3, 3)).astype(dtype), "bias": normal(6).astype(dtype)}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ">f4"])
def test_a_right_output_passes(dtype):
    arrays = operands(dtype)
    arrays["x"] = arrays["x"][:, ::-1]
    y = np.maximum(numpy_conv()(**arrays, **WINDOW), 0).astype(dtype)
    sw.judge("conv", **arrays, y=np.asfortranarray(y), **WINDOW, activation="relu").assert_ok()


@pytest.mark.parametrize(
    ("mistake", "fault"),
    [
        ("assumes packed x", "stride-ignored"),
        ("flips", "kernel-flipped"),
        ("rounds to f16", "low-precision"),
    ],
)
def test_a_wrong_output_is_named(mistake, fault):
    arrays = operands()
    report = sw.judge("conv", **arrays, y=numpy_conv(mistake)(**arrays, **WINDOW), **WINDOW)
    assert [finding.fault for finding in report.findings] == [fault]


@pytest.mark.filterwarnings("ignore:Using padding")
def test_torch_tensors_in_bf16():
    torch = pytest.importorskip("torch")
    torch.manual_seed(1)
    x, w = (
        torch.randn(2, 8, 9, 9).bfloat16().mT,
        torch.randn(4, 8, 2, 3).bfloat16().requires_grad_(),
    )
    y = torch.conv2d(x.float(), w.float(), padding="same").bfloat16()
    assert sw.judge("conv", x=x, w=w, y=y, padding="same")
    assert not sw.judge("conv", x=x, w=w, y=y * 1.05, padding="same")
    x, w, window = x.float(), w.float().transpose(0, 1), {"stride": 2, "output_padding": 1}
    assert sw.judge("conv_transpose", x=x, w=w, y=torch.conv_transpose2d(x, w, **window), **window)


def test_quantized_weights():
    gguf = pytest.importorskip("gguf")
    x, w = np.random.default_rng(1).standard_normal((2, 9, 64), np.float32)
    blocks = gguf.quantize(w, gguf.GGMLQuantizationType.Q4_0)
    y = x @ gguf.dequantize(blocks, gguf.GGMLQuantizationType.Q4_0).T
    assert sw.judge("matmul", x=x, w=(blocks, gguf.GGMLQuantizationType.Q4_0), y=y)
    assert not sw.judge("matmul", x=x, w=(blocks, "q4_0"), y=x @ w.T)


def test_axes_that_pytorch_lets_a_caller_leave_out():
    x, w = np.random.default_rng(1).standard_normal((2, 3, 5, 16), np.float32)
    assert sw.judge("matmul", x=x, w=w[0], y=x @ w[0].T)
    assert sw.judge("matmul", x=x[0, 0], w=w[0], y=w[0] @ x[0, 0])
    assert sw.judge("conv", x=x[0], w=w[:, :, :1], y=w[:, :, 0] @ x[0])


def test_bad_arguments_are_named():
    arrays = operands()
    y = numpy_conv()(**arrays, **WINDOW)
    with pytest.raises(ValueError, match="y"):
        sw.judge("conv", **arrays, y=y[:, :, 1:], **WINDOW)
    with pytest.raises(TypeError, match="y is complex64"):
        sw.judge("conv", **arrays, y=y.astype(np.complex64), **WINDOW)


def test_every_part_of_an_epilogue():
    arrays, normal = operands(), np.random.default_rng(2).standard_normal
    residual = normal(sw.conv(**arrays, **WINDOW).shape, np.float32)
    options = {**WINDOW, "residual": residual, "residual_scale": 0.5, "residual_last": True}
    options |= {"gate": normal((2, 4), np.float32), "activation": ("prelu", normal(6, np.float32))}
    sw.judge("conv", **arrays, y=sw.conv(**arrays, **options), **options).assert_ok()
    for change in ({"gate": None}, {"residual_last": False}, {"activation": "hardswish"}):
        assert not sw.judge("conv", **arrays, y=sw.conv(**arrays, **options | change), **options).ok


def test_a_quantized_convolution():
    rng = np.random.default_rng(3)
    x, w = rng.integers(0, 256, (1, 8, 9, 9), np.uint8), rng.integers(-9, 9, (4, 8, 3, 3), np.int8)
    quantization = sw.Quantization(np.full(4, 0.01, np.float32), 0.5, 128, y_zero_point=100)
    y = sw.conv(x, w, padding=1, quantization=quantization, out=np.empty((1, 4, 9, 9), np.uint8))
    sw.judge("conv", x=x, w=w, y=y, padding=1, quantization=quantization).assert_ok()
    other = quantization._replace(x_zero_point=127)
    assert not sw.judge("conv", x=x, w=w, y=y, padding=1, quantization=other).ok
