"""What sw.torch.optimize does with the operators between a model's layers."""

import pytest
import stridewise as sw
import torch
from models import assert_same_function
from torch import nn
from torch.nn import functional

CHANNELS = 44  # whole vectors, a narrow block and single channels


class Around(nn.Module):
    """Applies a function to the results of two layers, and a third layer to what that gives."""

    def __init__(self, function):
        super().__init__()
        self.a, self.b = (nn.Conv2d(3, CHANNELS, size, padding="same") for size in (3, 1))
        self.c, self.last = nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1), nn.LazyConv2d(5, 1)
        self.norm, self.prelu = nn.GroupNorm(4, CHANNELS), nn.PReLU(CHANNELS)
        self.layer_norm = nn.LayerNorm(CHANNELS)
        for module in (self.norm, self.prelu, self.layer_norm):
            for parameter in module.parameters():
                nn.init.normal_(parameter)
        self.function = function

    def forward(self, x):
        return self.last(self.function(self, self.a(x), self.b(x)))


def optimized(function, x):
    torch.manual_seed(0)
    model = Around(function).eval()
    model(x)
    return model, sw.torch.optimize(model, x)


def joined(*parts):
    return torch.cat(parts, 1)


FUNCTIONS = {
    "max pool": lambda m, u, v: functional.max_pool2d(u + v, 3, 2, 1),
    "ceil mode": lambda m, u, v: functional.max_pool2d(u + v, (2, 3), ceil_mode=True),
    "average": lambda m, u, v: functional.avg_pool2d(u + v, 3, 2, 1, ceil_mode=True),
    "no padding": lambda m, u, v: functional.avg_pool2d(u + v, 3, 1, 1, count_include_pad=False),
    "gate": lambda m, u, v: m.c(u * functional.hardsigmoid(v.mean((2, 3), keepdim=True))),
    "shared gate": lambda m, u, v: u * functional.adaptive_avg_pool2d(v, 1).sigmoid() + v,
    "group norm": lambda m, u, v: functional.silu(m.norm(u + 100)) + v,
    "layer norm": lambda m, u, v: m.layer_norm(u.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) + v,
    "folded upsampling": lambda m, u, v: m.c(functional.interpolate(u + v, scale_factor=(2, 3))),
    "upsampling": lambda m, u, v: functional.interpolate(u + v, scale_factor=2).relu(),
    "cat": lambda m, u, v: joined(u.relu(), m.c(v), v),
    "cat of cats": lambda m, u, v: joined(joined(u, v), u, m.c(v)[:, 3:20]),
    "late residual": lambda m, u, v: torch.add(m.prelu(u), v, alpha=0.2),
    "scaled sum": lambda m, u, v: (m.c(u) - v) * 0.7,
    "written-out silu": lambda m, u, v: u * u.sigmoid() + v.tanh(),
    "shared value": lambda m, u, v: m.c(functional.hardswish(u)) + u + v,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_all_runs_in_one_call(name):
    model, fast = optimized(FUNCTIONS[name], torch.randn(2, 3, 11, 14))
    report = sw.torch.explain(fast)
    assert report.count("one call into C") == 1
    assert "left to PyTorch: nothing" in report
    assert_same_function(fast, model, torch.randn(2, 3, 11, 14))
    assert_same_function(fast, model, torch.randn(1, 40, 37, 3).movedim(-1, 1))


@pytest.mark.parametrize("name", ["max pool", "group norm", "gate"])
def test_threads_change_no_bit(name):
    _, fast = optimized(FUNCTIONS[name], x := torch.randn(1, 3, 60, 70))
    before, results = torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        results.append(fast(x))
    torch.set_num_threads(before)
    assert torch.equal(*results)


def test_a_nan_wins_a_max_pool():
    x = torch.randn(1, 3, 12, 12)
    model, fast = optimized(lambda m, u, v: functional.max_pool2d(v, 2), x)
    x[0, 0, 4, 5] = torch.nan
    assert fast(x)[0, :, 2, 2].isnan().all()


@pytest.mark.parametrize("after", [[], [nn.Conv2d(8, 8, 1)]], ids=["in PyTorch", "in C"])
def test_an_outlier_in_the_corner_costs_a_group_norm_no_accuracy(after):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.GroupNorm(8, 8), *after).eval()
    flat = torch.ones(1, 3, 512, 512)
    y = sw.torch.optimize(model, flat, policy="no-transform")(flat)
    expected = model.double()(flat.double())
    assert (y - expected).abs().max() < 2e-6 * expected.abs().max()


def test_a_concatenation_keeps_the_sign_of_zero():
    x, conv = torch.randn(1, 3, 6, 6), nn.Conv2d(3, 16, 1)
    model = nn.Module()
    model.conv, model.forward = conv, lambda x, other: joined(conv(x), other)
    zeros = torch.full((1, 19, 6, 6), -0.0)
    assert sw.torch.optimize(model.eval(), (x, zeros))(x, zeros)[:, 16:].signbit().all()
