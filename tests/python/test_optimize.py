"""sw.torch.optimize and the backend of torch.compile, against the model itself in f64."""

import copy
import dataclasses
import inspect
import pickle
import random

import pytest
import stridewise as sw
import torch
from models import assert_same_function, trained
from references import assert_near
from torch import nn
from torch.nn import functional


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Parts(nn.Module):
    """Layers that keep the shape [N, 8, H, W], for a function to use."""

    def __init__(self, function):
        super().__init__()
        self.a, self.b, self.c = (nn.Conv2d(8, 8, size, padding="same") for size in (3, 1, 3))
        self.norm, self.linear = nn.BatchNorm2d(8), nn.Linear(8, 8)
        self.gain = nn.Parameter(torch.randn(8, 1, 1))
        self.function = function
        trained(self)

    def forward(self, *args, **kwargs):
        return self.function(self, *args, **kwargs)


def residual_blocks(m, x):
    for _ in range(3):
        y = m.norm(m.b(m.a(x).relu_()))
        y += x
        x = functional.relu(y, inplace=True)
    return m.b(x) + m.c(x)


def used_twice(m, x):
    y = m.a(x)
    z = m.b(y) + y
    return m.norm(y), y.relu(), z + z, m.c(z) * m.c(z)


def written_through_a_view(m, x):
    y = m.a(x)
    flat = y.flatten(1)
    y.relu_()
    flat[:, ::3] = 1
    return m.b(y), flat


def input_written_before_the_sum(m, x):
    y = m.a(x)
    z = m.b(y)
    y.mul_(2)
    return z + y


def added_into_a_shared_value(m, x):
    y = m.a(x)
    view = y[:, :4]
    y += m.b(x)
    return view, y


def copied_by_contiguous(m, x):
    y = m.a(x)
    return y.permute(0, 2, 3, 1).contiguous().tanh_(), y * 2


def filled_buffer(m, x):
    total = torch.zeros(x.shape, dtype=x.dtype)
    total[:, :4] += m.a(x)[:, 4:]
    return m.b(total)


def squeeze_and_excite(m, x):
    y = m.a(x)
    return m.c(y * m.b(y.mean((2, 3), keepdim=True)).sigmoid()) + m.b(x[..., :1, :1])


def mixed_with_linear(m, x):
    y = m.linear(functional.gelu(m.linear(m.a(x).permute(0, 2, 3, 1))))
    return m.b(y.permute(0, 3, 1, 2)), m.linear(m.a(x[..., :8])), m.linear(x.movedim(1, -1)) + y


FUNCTIONS = [
    residual_blocks,
    used_twice,
    written_through_a_view,
    input_written_before_the_sum,
    added_into_a_shared_value,
    copied_by_contiguous,
    filled_buffer,
    squeeze_and_excite,
    mixed_with_linear,
    lambda m, x: m.a(x).contiguous().view(x.shape[0], -1),
    lambda m, x: m.a(x).as_strided((5, 5), (7, 2)),
    lambda m, x: m.norm(m.a(x).relu()).relu(),
    lambda m, x: m.norm(m.a(x) + x),
    lambda m, x: ((m.a(x) * m.gain - 1) / 3 + m.gain).clamp(max=0.5),
    lambda m, x: (2 - m.a(x), 1 / (m.b(x) + 9), torch.add(m.c(x), x, alpha=2), m.a(x) - x),
    lambda m, x: m.a(x[..., :8]) * m.gain.flatten(),
    lambda m, x: functional.gelu(m.a(x), approximate="tanh"),
    lambda m, x: m.a(functional.pad(x, (0, 1, 2, 3)))
    + m.c(functional.pad(x, (1, 0, 4, 1), value=1)),
    lambda m, x: functional.conv2d(x, m.a.weight - m.a.weight.mean(), stride=2),
    lambda m, x: functional.conv2d(m.a(x), x[:, :, :3, :3]),
    lambda m, x: {"y": [m.a(x), None], "x": x, "rank": x.dim(), "gain": m.gain * 2},
    lambda m, x: m.b(torch.cat([m.a(x)[:, :3], m.c(x).chunk(2, 1)[1], x[:, :1]], 1)),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_result_is_the_models(function):
    model = Parts(function)
    fast = sw.torch.optimize(model, torch.randn(2, 8, 9, 10))
    assert "one call into C" in sw.torch.explain(fast)
    assert "not traced" not in sw.torch.explain(fast)
    for _ in range(2):
        assert_same_function(fast, model, torch.randn(2, 8, 9, 10))
    assert_same_function(fast, model, torch.randn(1, 12, 9, 8).movedim(-1, 1))


STEPS = [
    *[lambda m, u, v: m.a(u), lambda m, u, v: m.b(u), lambda m, u, v: m.c(u) + v] * 3,
    lambda m, u, v: m.linear(u),
    lambda m, u, v: m.linear(u.movedim(1, -1)).movedim(-1, 1),
    lambda m, u, v: m.norm(u),
    lambda m, u, v: m.a(m.gain.expand(u.shape)),
    lambda m, u, v: u + m.gain.expand(u.shape),
    lambda m, u, v: u + v,
    lambda m, u, v: u * m.gain,
    lambda m, u, v: functional.silu(u),
    lambda m, u, v: u.relu_(),
    lambda m, u, v: u.mul_(0.5),
    lambda m, u, v: u.add_(m.b(v)),
    lambda m, u, v: m.b(u).add_(v),
    lambda m, u, v: u.transpose(1, 3),
    lambda m, u, v: u.contiguous(),
    lambda m, u, v: u.type_as(v),
    lambda m, u, v: u.flatten(1).view(u.shape),
    lambda m, u, v: functional.dropout(u, training=False),
    lambda m, u, v: m.a(functional.pad(u[..., 1:], (1, 0))),
]


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_with_views_and_writes(seed):
    def function(m, x):
        rng, values = random.Random(seed), [m.a(x)]
        for _ in range(12):
            values.append(rng.choice(STEPS)(m, rng.choice(values[-2:]), rng.choice(values)))
        return values[-1] + 0.5, rng.choice(values) + 0.5

    model, x = Parts(function), torch.randn(2, 8, 8, 8)
    fast = sw.torch.optimize(model, x)
    assert "not traced" not in sw.torch.explain(fast)
    assert_same_function(fast, model, x + 1)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("mode", ["zeros", "reflect", "circular"])
def test_every_kind_of_layer(axes, mode):
    conv, up, norm = (getattr(nn, f"{n}{axes}d") for n in ("Conv", "ConvTranspose", "BatchNorm"))
    model = nn.Sequential(
        *(conv(4, 6, 3, 2, 1, groups=2, padding_mode=mode), norm(6), nn.LeakyReLU(0.2, True)),
        *(up(6, 4, 3, 2, 1, 1, groups=2), norm(4), nn.Dropout(), nn.ReLU6()),
        *(conv(4, 4, 2, dilation=2, groups=4, bias=False), nn.Flatten()),
        *(nn.Linear(4 * 6**axes, 5), nn.BatchNorm1d(5), nn.SiLU()),
    )
    x = torch.randn(3, 4, *[7] * axes)
    fast = sw.torch.optimize(trained(model), x)
    assert_same_function(fast, model, x)
    left = sw.torch.explain(fast).splitlines()[-1]
    assert not any(name in left for name in ("conv", "linear", "norm", "relu", "silu"))


def test_a_run_of_layers_is_one_call_and_results_are_not_reused():
    fast = sw.torch.optimize(Parts(residual_blocks), x := torch.randn(1, 8, 9, 9))
    report = sw.torch.explain(fast)
    assert report.count("one call into C") == 1
    assert report.count("conv2d + batch_norm + add + relu") == 3
    assert "left to PyTorch: nothing" in report
    first = fast(x)
    kept = first.clone()
    fast(x + 1)
    assert torch.equal(first, kept)


def test_weights_are_packed_once_for_all_sizes(monkeypatch):
    library, packs = sw._library.load(), []
    pack = library.sw_plan_pack
    monkeypatch.setattr(library, "sw_plan_pack", lambda *a: packs.append(a) or pack(*a))
    model = Parts(residual_blocks)
    fast = sw.torch.optimize(model, torch.randn(1, 8, 20, 20))
    assert len(packs) == 4
    assert_same_function(fast, model, torch.randn(3, 8, 31, 17))
    assert len(packs) == 4


def test_sizes_that_never_repeat_are_not_traced_for_ever():
    model = Parts(lambda m, x: m.a(x))
    fast = sw.torch.optimize(model)
    for width in range(1, 41):
        assert_same_function(fast, model, torch.randn(1, 8, 4, width))
    assert "[1, 8, 4, 40]\n  not traced" in sw.torch.explain(fast)
    assert_same_function(fast, model, torch.randn(1, 8, 4, 40))
    assert "[1, 8, 4, 40]\n  one call into C" in sw.torch.explain(fast)


def test_the_model_is_left_as_it_was():
    model, x = Parts(residual_blocks), torch.randn(1, 8, 6, 6)
    state, y = copy.deepcopy(model.state_dict()), model(x)
    fast = sw.torch.optimize(model, x)
    assert all(torch.equal(value, state[name]) for name, value in model.state_dict().items())
    assert all(p.requires_grad for p in model.parameters())
    assert torch.equal(model(x), y)
    nn.init.zeros_(model.a.weight)
    assert_near(fast(x), y.double())


def test_keyword_and_nested_arguments():
    def function(m, x, extra=None, *, scale=1.0):
        return m.a(x) * scale + (x if extra is None else extra["skip"])

    model, x, skip = Parts(function), torch.randn(1, 8, 5, 5), torch.randn(1, 8, 5, 5)
    fast = sw.torch.optimize(model, {"x": x, "extra": {"skip": x}})
    assert_same_function(fast, model, x=x, extra={"skip": skip})
    for scale in (2.0, 3.0):
        assert_same_function(fast, model, x, scale=scale)
    assert inspect.signature(fast.a.forward) == inspect.signature(model.a.forward)


def test_a_write_to_an_input_reaches_the_caller():
    model, x = Parts(lambda m, x: x.add_(m.a(x))), torch.randn(1, 8, 5, 5)
    expected = model(x.clone()).double()
    assert sw.torch.optimize(model, x)(x) is x
    assert_near(x, expected)


def test_random_numbers_are_drawn_on_each_call():
    model, x = Parts(lambda m, x: m.a(x) + torch.randn(x.shape)), torch.randn(1, 8, 5, 5)
    fast = sw.torch.optimize(model, x)
    for seed in (1, 2):
        torch.manual_seed(seed)
        expected = model(x).double()
        torch.manual_seed(seed)
        assert_near(fast(x), expected)


@dataclasses.dataclass
class Result:
    y: torch.Tensor


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: m.a(x) if x.sum() > 0 else m.c(x),
        lambda m, x: m.a(x)[x > 0],
        lambda m, x: m.a(x) * float(x.numpy().max()),
        lambda m, x: m.a(x) * x.max().item(),
    ],
)
def test_a_model_that_looks_at_its_data_has_its_submodules_optimized(function):
    model, x = Parts(function), torch.randn(1, 8, 5, 5)
    with pytest.warns(UserWarning, match="cannot be traced whole"):
        fast = sw.torch.optimize(model, x)
    assert_same_function(fast, model, x)
    assert_same_function(fast, model, -x)
    assert "a on [1, 8, 5, 5]\n  one call into C" in sw.torch.explain(fast)


def test_a_result_of_another_class():
    model, x = Parts(lambda m, x: Result(m.a(x))), torch.randn(1, 8, 5, 5)
    with pytest.warns(UserWarning, match="it returns a Result"):
        assert_near(sw.torch.optimize(model, x)(x).y, model(x).y.double())


def remembering(m, x):
    m.last = m.a(x + getattr(m, "last", 0))
    return m.last


def counting(m, x):
    return m.a(x) + m.norm.running_mean.add_(1)[0]


@pytest.mark.parametrize("function", [remembering, counting])
def test_a_model_with_state(function):
    model, x = Parts(function), torch.randn(1, 8, 5, 5)
    with pytest.warns(UserWarning, match="changes"):
        fast = sw.torch.optimize(model, x)
    for _ in range(12):
        assert_near(fast(x), model(x).double())


def test_hooks_see_every_call():
    model, x, seen = Parts(lambda m, x: m.b(m.a(x).relu())), torch.randn(1, 8, 5, 5), []
    fast = sw.torch.optimize(model, x)
    fast.a.register_forward_hook(lambda module, args, y: seen.append(y))
    for index in range(2):
        assert_same_function(fast, model, x + index)
        assert_near(seen[index], model.a(x + index).double())


def test_changes_to_the_copy_take_effect():
    model, x = Parts(residual_blocks), torch.randn(1, 8, 5, 5)
    fast = sw.torch.optimize(Parts(residual_blocks), x)
    fast.load_state_dict(model.state_dict())
    assert_same_function(fast, model, x)
    fast.norm = model.norm = nn.Identity().eval()
    assert_same_function(fast, model, x)
    for clone in (copy.deepcopy(fast), pickle.loads(pickle.dumps(fast))):
        assert torch.equal(clone(x), fast(x))
        assert "one call into C" in sw.torch.explain(clone)


@pytest.mark.filterwarnings("ignore:.*weight_norm.* is deprecated")
@pytest.mark.parametrize(
    "norm", [nn.utils.weight_norm, nn.utils.spectral_norm, nn.utils.parametrizations.weight_norm]
)
def test_normalised_weights_are_computed_once(norm):
    model, x = nn.Sequential(norm(nn.Conv1d(4, 4, 3)), nn.ReLU()).eval(), torch.randn(1, 4, 9)
    fast = sw.torch.optimize(model, x)
    assert_near(fast(x), model(x).double())
    assert "left to PyTorch: nothing" in sw.torch.explain(fast)


def test_training_and_gradients_are_left_to_pytorch():
    model, x = Parts(residual_blocks), torch.randn(2, 8, 5, 5, requires_grad=True)
    fast = sw.torch.optimize(model, x)
    got, expected = (torch.autograd.grad(m(x).sum(), x)[0] for m in (fast, model))
    assert torch.equal(got, expected)
    with torch.no_grad():
        assert torch.equal(fast.train()(x), model.train()(x))
    with pytest.raises(ValueError, match="model.eval"):
        sw.torch.optimize(model, x)


def test_other_types_and_modes():
    model, x = Parts(lambda m, x: m.a(x).relu()), torch.randn(2, 8, 5, 5)
    with torch.inference_mode():
        fast = sw.torch.optimize(model, x)
        assert_near(fast(x + 0), model(x).double())
    assert_same_function(fast, model, x)
    assert fast(x[:0]).shape == (0, 8, 5, 5)
    assert_same_function(fast, model, x[0])
    with torch.autocast("cpu"):
        assert torch.equal(fast(x), model(x))
    with pytest.raises(RuntimeError, match="channels"):
        fast(x[:, :3])
    assert_same_function(sw.torch.optimize(model.bfloat16(), x.bfloat16()), model, x.bfloat16())
    assert torch.equal(sw.torch.optimize(model.double(), x.double())(x.double()), model(x.double()))


def test_the_backend_of_torch_compile(monkeypatch):
    def function(m, x):
        y = residual_blocks(m, x)
        return m.norm(m.a(y)) if y.sum() > 0 else m.c(y)

    assert sw.torch
    library, counts = sw.torch._glue.library(), []
    run = library.swg_run
    monkeypatch.setattr(library, "swg_run", lambda *a: counts.append(a[0]) or run(*a))
    torch.compiler.reset()
    for model in (Parts(function), Parts(function)):
        fast = torch.compile(model, backend="stridewise", options={"policy": "no-transform"})
        for size in (6, 7, 9):
            counts.clear()
            assert_same_function(fast, model, torch.randn(1, 8, size, size))
            assert counts == [8, 1]
    x = torch.randn(1, 8, 9, 9)
    nn.init.normal_(model.a.weight)
    assert_same_function(fast, model, x)
    with torch.no_grad():
        model.train()(x)
    assert_same_function(fast, model.eval(), x)
    with pytest.warns(UserWarning, match="is for inference"):
        fast(x).sum().backward()
    assert model.a.weight.grad.abs().sum() > 0


@pytest.mark.parametrize(
    "name",
    ["tf_efficientnet_b0", "convnext_atto", "regnetx_002", "mobilenetv3_small_050", "densenet121"],
)
def test_families_of_timm(name):
    model = trained(pytest.importorskip("timm").create_model(name))
    x = torch.randn(1, 3, 64, 64)
    fast = sw.torch.optimize(model, x)
    assert_same_function(fast, model, x)
    assert "conv" not in sw.torch.explain(fast).splitlines()[-1]


def test_resnet50_with_its_published_weights_gives_the_same_top_five():
    timm = pytest.importorskip("timm")
    try:
        model = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    except Exception as error:
        pytest.skip(f"the weights could not be downloaded: {error}")
    # Noise at several scales gives each image classes of its own, which white noise does not.
    x = sum(
        functional.interpolate(torch.randn(3, 3, side, side), 224, mode="bicubic") / 2
        for side in (3, 7, 28)
    )
    fast = sw.torch.optimize(model, x)
    with torch.no_grad():
        got, expected = fast(x), model(x)
    assert torch.equal(got.topk(5).indices, expected.topk(5).indices)
    assert_near(got, expected.double())
    assert sw.torch.explain(fast).count("conv2d + batch_norm") == 53
