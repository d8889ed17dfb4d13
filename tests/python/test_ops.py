"""sw.conv, sw.conv_transpose and sw.matmul, against PyTorch in f64."""

import random

import pytest
import stridewise as sw
import torch
from references import ACTIVATIONS, assert_near, convolve, random_convolution, random_view
from torch.nn import functional


def wide(tensors):
    return [t.detach().double().requires_grad_() for t in tensors]


def check_with_gradients(rng, ours, theirs, shapes):
    activation = rng.choice([*ACTIVATIONS])
    operands = [random_view(rng, shape) for shape in shapes]
    operands.append(random_view(rng, theirs(*operands).shape))
    exact = wide(operands)
    expected = ACTIVATIONS[activation](theirs(*exact[:3]) + exact[3])
    untracked = ours(*operands[:3], residual=operands[3], activation=activation)
    assert_near(untracked, expected)

    operands = [t.detach().requires_grad_() for t in operands]
    y = ours(*operands[:3], residual=operands[3], activation=activation)
    assert_near(y, expected)
    # Under autograd, PyTorch computes these activations, with roundings of its own.
    if activation not in ("gelu_tanh", "sigmoid", "tanh", "hardsigmoid", "hardswish"):
        assert torch.equal(y, untracked)
    seed = random_view(rng, y.shape)
    gradients = torch.autograd.grad(y, operands, seed)
    for got, wanted in zip(gradients, torch.autograd.grad(expected, exact, seed.double())):
        assert_near(got, wanted)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_convolutions_and_their_gradients_on_views(seed, transposed):
    rng = random.Random(seed)
    x, w, options = random_convolution(rng, transposed)
    op = sw.conv_transpose if transposed else sw.conv
    check_with_gradients(
        rng,
        lambda *operands, **epilogue: op(*operands, **options, **epilogue),
        lambda *operands: convolve(*operands, **options),
        [x, w, [w[1] * options["groups"] if transposed else w[0]]],
    )


@pytest.mark.parametrize(
    "x, w",
    [
        ([33], [9, 33]),
        ([7, 33], [9, 33]),
        ([2, 3, 7, 33], [9, 33]),
        ([6, 7, 33], [3, 9, 33]),
        ([4, 6, 7, 33], [2, 3, 9, 33]),
        ([2, 6, 7, 33], [2, 9, 33]),
    ],
)
def test_matmul_and_its_gradients_on_views(x, w):
    def product(x, w, bias):
        for axis in range(-w.dim(), -2):
            w = w.repeat_interleave(x.shape[axis] // w.shape[axis], axis)
        return x @ w.mT + bias

    check_with_gradients(random.Random(str(x)), sw.matmul, product, [x, w, [w[-2]]])


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("activation", [None, "silu", "gelu"])
def test_second_derivatives(transposed, activation):
    rng = random.Random(5)
    *shapes, options = random_convolution(rng, transposed)
    operands = [random_view(rng, shape).requires_grad_() for shape in shapes]

    def penalty_gradients(y, operands):
        first = torch.autograd.grad(y.square().sum(), operands, create_graph=True)
        return torch.autograd.grad(sum(g.square().sum() for g in first), operands)

    y = (sw.conv_transpose if transposed else sw.conv)(*operands, **options, activation=activation)
    exact = wide(operands)
    expected = ACTIVATIONS[activation](convolve(*exact, None, **options))
    for got, wanted in zip(penalty_gradients(y, operands), penalty_gradients(expected, exact)):
        assert_near(got, wanted)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("transposed", [False, True])
def test_sixteen_bits_are_rounded_once(dtype, transposed):
    rng = random.Random(1)
    *shapes, options = random_convolution(rng, transposed)
    operands = [random_view(rng, shape, dtype).requires_grad_() for shape in shapes]
    y = (sw.conv_transpose if transposed else sw.conv)(*operands, **options)
    exact, seed = wide(operands), random_view(rng, y.shape, dtype)
    expected = convolve(*exact, None, **options)
    got = [y, *torch.autograd.grad(y, operands, seed)]
    for one, wanted in zip(got, [expected, *torch.autograd.grad(expected, exact, seed.double())]):
        assert one.dtype == dtype
        assert_near(one, wanted)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("padding", ["same", "valid", 2, (1, 2), [3]])
@pytest.mark.parametrize("batch", [[], [2]])
@pytest.mark.parametrize("tracked", [False, True])
def test_arguments_mean_what_they_do_in_pytorch(padding, batch, tracked):
    rng = random.Random(2)
    x, w = random_view(rng, [*batch, 4, 9, 10]), random_view(rng, [4, 2, 4, 3])
    x.requires_grad_(tracked)
    rest = None, 1, padding, (1, 2), 2
    assert_near(sw.conv(x, w, *rest), functional.conv2d(x.double(), w.double(), *rest))
    if not isinstance(padding, str):
        rest = None, 2, padding, 1, 2, (1, 2)
        expected = functional.conv_transpose2d(x.double(), w.double(), *rest)
        assert_near(sw.conv_transpose(x, w, *rest), expected)


def test_the_result_follows_the_layout_of_x():
    x, w = torch.ones(2, 4, 6, 6), torch.ones(8, 4, 3, 3)
    assert sw.conv(x, w).is_contiguous()
    y = sw.conv(x.contiguous(memory_format=torch.channels_last), w)
    assert y.is_contiguous(memory_format=torch.channels_last)


def test_out_is_seen_by_autograd_and_refuses_gradients():
    x, w, out = torch.ones(1, 1, 4), torch.ones(1, 1, 1, requires_grad=True), torch.ones(1, 1, 4)
    with pytest.raises(ValueError, match="requires a gradient"):
        sw.conv(x, w, out=out)
    loss = (out * w).sum()
    sw.conv(x, w.detach(), out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_forward_mode_is_refused():
    x = torch.ones(1, 1, 4)
    with pytest.raises(sw.Unsupported, match="forward mode"):
        torch.func.jvp(lambda x: sw.conv(x, torch.ones(1, 1, 2)), (x,), (x,))


GEOMETRY = [2, 1], [1, 0], [2, 1], [1, 2], 2
OPERATORS = {
    "conv": ([[2, 4, 7, 8], [6, 2, 3, 2], [6], [2, 6, 4, 7]], [*GEOMETRY, "silu", []]),
    "conv_transpose": (
        [[2, 4, 3, 4], [4, 3, 3, 2], [6], [2, 6, 5, 5]],
        [[1, 0], *GEOMETRY, "clamp", [-1.0, 2.0]],
    ),
    "matmul": ([[2, 5, 8], [6, 8], [6], [2, 5, 6]], ["leaky_relu", [0.25]]),
    "conv_backward_data": ([[2, 6, 4, 7], [6, 2, 3, 2]], [[2, 4, 7, 8], torch.float32, *GEOMETRY]),
    "conv_backward_weights": (
        [[2, 4, 7, 8], [2, 6, 4, 7]],
        [[6, 2, 3, 2], torch.float32, *GEOMETRY],
    ),
}


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("channels_last", [False, True])
def test_opcheck(name, channels_last):
    assert sw.torch
    torch.manual_seed(0)
    shapes, rest = OPERATORS[name]
    tensors = [torch.randn(shape) for shape in shapes]
    if channels_last:
        tensors[0] = tensors[0].movedim(1, -1).contiguous().movedim(-1, 1)
    arguments = *(t.requires_grad_() for t in tensors), *rest, 0, 0
    results = torch.library.opcheck(getattr(torch.ops.stridewise, name).default, arguments)
    assert set(results.values()) == {"SUCCESS"}


def test_one_compiled_graph_serves_every_size():
    def layers(x, w):
        y = sw.conv(x, w, padding="same", activation=("leaky_relu", 0.1), policy="no-transform")
        y = sw.conv_transpose(y, w, stride=2, padding=[(1, 0), 1], output_padding=1)
        return sw.matmul(y.movedim(1, -1), w[:, :, 0, 0], activation="gelu")

    torch.manual_seed(0)
    compiled = torch.compile(layers, backend="aot_eager", fullgraph=True)
    w = torch.randn(6, 4, 3, 3, requires_grad=True)
    for size in (9, 12):
        x = torch.randn(2, 4, size, 7, requires_grad=True)
        torch._dynamo.mark_dynamic(x, 2)
        results = [f(x, w) for f in (compiled, layers)]
        assert torch.equal(*results)
        for got, wanted in zip(*(torch.autograd.grad(y.sum(), (x, w)) for y in results)):
            assert_near(got, wanted.double())


def test_out_under_compile():
    out = torch.zeros(1, 1, 3)
    fill = torch.compile(lambda x: sw.conv(x, torch.ones(1, 1, 2), out=out) + 1, backend="eager")
    assert fill(torch.arange(4.0)[None, None]).tolist() == [[[2, 4, 6]]]
    assert out.tolist() == [[[1, 3, 5]]]
