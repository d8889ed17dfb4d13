"""Gates, slopes, scaled residuals and quantization, against PyTorch in f64."""

import random

import pytest
import stridewise as sw
import torch
from references import assert_near, convolve, random_convolution, random_view
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional


def by_channel(values, rank):
    return values[(..., *[None] * (rank - 2))]


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("seed", range(24))
def test_a_gate_prelu_and_a_scaled_residual(seed, tracked):
    rng, transposed, last = random.Random(seed), seed % 2, seed % 3 == 0
    x_shape, w_shape, options = random_convolution(rng, transposed)
    x, w, gate = (random_view(rng, shape) for shape in (x_shape, w_shape, x_shape[:2]))
    y_shape = convolve(x, w, None, **options).shape
    operands = [x, w, gate, random_view(rng, y_shape), random_view(rng, y_shape[1:2])]
    exact = x, w, gate, residual, slope = [t.double().requires_grad_() for t in operands]
    v = convolve(x * by_channel(gate, x.dim()), w, None, **options) - 0.3 * residual * (not last)
    expected = torch.where(v < 0, by_channel(slope, x.dim()) * v, v) - 0.3 * residual * last

    x, w, gate, residual, slope = (t.requires_grad_(tracked) for t in operands)
    options |= {"gate": gate, "residual": residual, "residual_scale": -0.3, "residual_last": last}
    op = sw.conv_transpose if transposed else sw.conv
    y = op(x, w, activation=("prelu", slope), **options)
    assert_near(y, expected)
    if tracked:
        gradients = torch.autograd.grad(y.square().sum(), operands)
        for got, wanted in zip(gradients, torch.autograd.grad(expected.square().sum(), exact)):
            assert_near(got, wanted)


def random_bytes(rng, shape):
    dtype = rng.choice([torch.uint8, torch.int8])
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    values = torch.randint(low, high + 1, tuple(shape), dtype=dtype, generator=generator)
    return values, rng.randint(low, high)


@pytest.mark.parametrize("seed", range(24))
def test_a_quantized_convolution_is_exact(seed):
    rng = random.Random(seed)
    x_shape, w_shape, options = random_convolution(rng, False)
    (x, x_zero), (w, w_zero) = random_bytes(rng, x_shape), random_bytes(rng, w_shape)
    sums = convolve(x.double() - x_zero, w.double() - w_zero, None, **options)
    points = sw.Quantization(x_zero_point=x_zero, w_zero_point=w_zero)
    assert torch.equal(sw.conv(x, w, **options, quantization=points), sums.int())

    # With powers of two for scales, f32 computes every step of the epilogue exactly.
    scale = torch.tensor([2.0 ** -rng.randint(7, 9) for _ in w])
    (residual, residual_zero), (out, y_zero) = (random_bytes(rng, sums.shape) for _ in range(2))
    real = (sums * by_channel(scale, x.dim()) + (residual.double() - residual_zero) / 4).relu()
    limits = torch.iinfo(out.dtype)
    quantization = sw.Quantization(scale, 2.0, x_zero, w_zero, residual_zero, y_zero)
    options |= {"residual": residual, "residual_scale": 0.25, "activation": "relu", "out": out}
    sw.conv(x, w, **options, quantization=quantization)
    assert torch.equal(out.double(), (real / 2 + y_zero).round().clamp(limits.min, limits.max))


def test_wrong_factors_are_named():
    x, w = torch.ones(1, 4, 5, 5), torch.ones(6, 4, 3, 3)
    for words, options in (
        ("gate", {"gate": torch.ones(1, 6)}),
        ("slope", {"activation": ("prelu", torch.ones(4))}),
        ("need a residual", {"residual_last": True}),
        ("must not be 0", {"residual_scale": 0}),
        ("8-bit", {"quantization": sw.Quantization(torch.ones(6))}),
        ("x_zero_point", {"quantization": sw.Quantization(x_zero_point=300)}),
    ):
        with pytest.raises(ValueError, match=words):
            sw.conv(x, w, **options)


@pytest.mark.parametrize("tracked", [False, True])
def test_a_gradient_changes_nothing_that_is_refused(tracked):
    x, w = torch.ones(1, 4, 5, 5), torch.ones(6, 4, 3, 3, requires_grad=tracked)
    for words, options in (
        ("gate", {"gate": torch.ones(4)}),
        ("gate", {"gate": torch.ones(2, 4)}),
        ("slope", {"activation": ("prelu", torch.ones(3, 1))}),
        ("residual", {"residual": torch.ones(1, 6, 1, 1), "residual_last": True}),
        ("finite", {"residual": torch.ones(1, 6, 3, 3), "residual_scale": float("inf")}),
        ("scale|quantization", {"quantization": sw.Quantization(y_scale=2)}),
    ):
        with pytest.raises(ValueError, match=words):
            sw.conv(x, w, **options)


@pytest.mark.parametrize("tracked", [False, True])
def test_factors_do_not_overflow_in_f16(tracked):
    large, w = torch.full((1, 1, 2), 1024.0).half(), torch.full((1, 1, 1), 2.0**-10)
    y = sw.conv(large, w.requires_grad_(tracked), gate=torch.tensor([[128.0]]))
    assert y.dtype == torch.float16 and y.tolist() == [[[128, 128]]]
    y = sw.conv(large.float(), w, residual=large, residual_scale=128)
    assert y.tolist() == [[[131073, 131073]]]


@pytest.mark.parametrize("kind", [torch.Tensor.clone, torch.Tensor.numpy])
def test_factors_in_the_shapes_that_models_have_them(kind):
    x, w, gate = torch.randn(2, 4, 5, 5), torch.randn(4, 3, 1, 1), torch.randn(2, 4, 1, 1)
    expected = functional.leaky_relu(functional.conv_transpose2d(x * gate, w, groups=2), 0.25)
    for slope in (0.25, kind(torch.tensor([0.25]))):
        options = {"groups": 2, "gate": kind(gate), "activation": ("prelu", slope)}
        assert_near(torch.as_tensor(sw.conv_transpose(kind(x), kind(w), **options)), expected)
    x, w = torch.full((1, 4, 1), 100, dtype=torch.uint8), torch.ones(3, 4, 1, dtype=torch.int8)
    for scale in (0.25, kind(torch.tensor(0.25))):
        quantization = sw.Quantization(scale, y_zero_point=7)
        assert sw.conv(kind(x), kind(w), quantization=quantization).tolist() == [[[107]] * 3]


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


TRACERS = {
    "make_fx": lambda f, x: make_fx(f)(x),
    "export": lambda f, x: torch.export.export(Calling(f), (x,)).module(),
    "compile": lambda f, x: torch.compile(f, fullgraph=True, backend="aot_eager"),
}


@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("scale", [None, 0.25, torch.tensor([0.25, 0.5, 0.125])])
def test_tracers_follow_a_quantized_convolution(tracer, scale):
    w = torch.randint(-3, 4, (3, 4, 3, 3), dtype=torch.int8)
    quantization = sw.Quantization(scale, x_zero_point=9)

    def layer(x):
        return sw.conv(x, w, padding=1, quantization=quantization, activation="relu")

    example, x = torch.randint(0, 20, (2, 1, 4, 6, 5), dtype=torch.uint8)
    y = TRACERS[tracer](layer, example)(x)
    assert y.dtype == layer(x).dtype and torch.equal(y, layer(x))


@pytest.mark.parametrize("tracer", ["make_fx", "export"])
def test_a_tracer_that_would_miss_out_is_refused(tracer):
    with pytest.raises(sw.Unsupported, match="tracer"):
        TRACERS[tracer](lambda x: sw.conv(x, x, out=torch.empty(1, 1, 1)), torch.ones(1, 1, 3))
