"""Seeded views, and PyTorch's results on them in f64."""

import torch
from torch.nn import functional

ACTIVATIONS = {
    None: lambda v: v,
    "relu": functional.relu,
    "relu6": functional.relu6,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda v: functional.gelu(v, approximate="tanh"),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "hardsigmoid": functional.hardsigmoid,
    "hardswish": functional.hardswish,
    "leaky_relu": functional.leaky_relu,
    ("leaky_relu", -0.5): lambda v: functional.leaky_relu(v, -0.5),
    ("clamp", -0.25, None): lambda v: v.clamp(min=-0.25),
}
# Shares of the largest value: f32's sums with a transform's rounding, and one rounding to 16 bits.
TOLERANCES = {torch.float32: 2e-5, torch.float16: 2**-10, torch.bfloat16: 2**-7}


def random_view(rng, shape, dtype=torch.float32):
    """A view with its axes in any order, gaps between its elements, and NaN in the gaps."""
    order = rng.sample(range(len(shape)), len(shape))
    steps = [rng.choice([1, 1, 2]) for _ in shape]
    starts = [rng.choice([0, 1]) for _ in shape]
    whole = torch.full([shape[a] * steps[a] + starts[a] for a in order], torch.nan, dtype=dtype)
    whole = whole.permute([order.index(axis) for axis in range(len(shape))])
    view = whole[tuple(slice(start, None, step) for start, step in zip(starts, steps))]
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    return view.copy_(torch.randn(tuple(shape), generator=generator))


def random_convolution(rng, transposed):
    """The shapes of x and w, and the keyword arguments."""
    axes, groups = rng.randint(1, 3), rng.choice([1, 1, 2, 5])
    inputs, outputs = rng.randint(1, 6), rng.randint(1, 6)
    kernel, stride, dilation = ([rng.randint(1, 3) for _ in range(axes)] for _ in range(3))
    padding = [(rng.randint(-1, 2), rng.randint(0, 2)) for _ in range(axes)]
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    x = [rng.randint(1, 2), inputs * groups, *(rng.randint(8, 11) for _ in range(axes))]
    if not transposed:
        return x, [outputs * groups, inputs, *kernel], options
    options["output_padding"] = [rng.randrange(max(pair)) for pair in zip(stride, dilation)]
    return x, [inputs * groups, outputs, *kernel], options


def convolve(x, w, bias, stride, padding, dilation, groups, output_padding=None):
    """A convolution, or with `output_padding` a transposed one."""
    axes = len(stride)
    pads = [pad for pair in reversed(padding) for pad in pair]
    if output_padding is None:
        conv = getattr(functional, f"conv{axes}d")
        y = conv(functional.pad(x, pads), w, None, stride, 0, dilation, groups)
    else:
        conv = getattr(functional, f"conv_transpose{axes}d")
        y = conv(x, w, None, stride, 0, 0, groups, dilation)
        sides = reversed([*zip(padding, output_padding)])
        y = functional.pad(y, [n for (near, far), more in sides for n in (-near, more - far)])
    return y if bias is None else y + bias.view(-1, *[1] * axes)


def assert_near(got, expected, tolerance=None):
    tolerance = tolerance or TOLERANCES[got.dtype]
    assert got.shape == expected.shape
    largest = expected.abs().max().item()
    assert largest > 0
    assert (got.double() - expected).abs().max().item() <= tolerance * largest
