"""Reading the arguments of an op that are not arrays.

torch.compile traces these functions, so they keep to plain Python.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._library import ACTIVATIONS, MAX_SPATIAL, POLICIES

PerAxis = int | Sequence[int]
Padding = str | int | Sequence[int | Sequence[int]]
Activation = str | tuple[str, Any] | tuple[str, float | None, float | None] | None
Policy = str | Sequence[str] | None

_LARGEST = 2**63 - 1
_LARGEST_F32 = 2.0**128 - 2.0**104
_MOST_THREADS = 1024


class Geometry(NamedTuple):
    """A convolution's geometry, with a value for each spatial axis. A matmul's is empty."""

    stride: tuple[int, ...] = ()
    pad_before: tuple[int, ...] = ()
    pad_after: tuple[int, ...] = ()
    dilation: tuple[int, ...] = ()
    output_padding: tuple[int, ...] = ()
    groups: int = 1


class Settings(NamedTuple):
    """All of a problem but its operands."""

    op: int
    geometry: Geometry
    activation: str = "none"
    parameters: tuple[float, ...] = ()  # the limits of a clamp, or the slope of a leaky ReLU
    policy: int = 0
    residual_scale: float = 1.0
    residual_last: bool = False
    y_scale: float = 1.0
    zero_points: tuple[int, ...] = (0, 0, 0, 0)  # of x, w, the residual and y


class Quantization(NamedTuple):
    """The scales and zero points of an 8-bit convolution.

    Its sums are of (x - x_zero_point) * (w - w_zero_point). With a `scale`, the result is
    activation(sum * scale + bias + r) / y_scale + y_zero_point, where
    r = (residual - residual_zero_point) * residual_scale.
    """

    scale: Any = None  # x's scale times w's: one number, or [K] with one for each filter
    y_scale: float = 1.0
    x_zero_point: int = 0
    w_zero_point: int = 0
    residual_zero_point: int = 0
    y_zero_point: int = 0


def _integer(name: str, value: Any, least: int, most: int = _LARGEST) -> int:
    if type(value) is not int:
        if not hasattr(value, "__index__"):
            raise TypeError(f"{name} takes integers, not {value!r}")
        value = operator.index(value)
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    if value > most:
        raise ValueError(f"{name} must be at most {most}, not {value}")
    return int(value)


def _spread(name: str, value: Any, axes: int) -> Sequence[Any]:
    if not isinstance(value, tuple | list):
        return (value,) * axes
    if len(value) not in (1, axes):
        raise ValueError(f"{name} has {len(value)} values, but w has {axes} spatial axes")
    return tuple(value) * axes if len(value) == 1 else value


def _per_axis(name: str, value: Any, axes: int, least: int) -> tuple[int, ...]:
    if type(value) is int and least <= value <= _LARGEST:
        return (value,) * axes
    return tuple([_integer(name, item, least) for item in _spread(name, value, axes)])


def _sides(padding: Any, axes: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if not isinstance(padding, tuple | list):
        both = _per_axis("padding", padding, axes, -_LARGEST)
        return both, both
    before, after = [], []
    for item in _spread("padding", padding, axes):
        pair = item if isinstance(item, tuple | list) else (item, item)
        if len(pair) != 2:
            raise ValueError(f"padding takes a number or (before, after) for each axis, not {item}")
        before.append(_integer("padding", pair[0], -_LARGEST))
        after.append(_integer("padding", pair[1], -_LARGEST))
    return tuple(before), tuple(after)


def read_geometry(
    filters: Sequence[int],
    stride: PerAxis,
    padding: Padding,
    dilation: PerAxis,
    groups: int,
    output_padding: PerAxis = 0,
) -> Geometry:
    """Spells out torch.nn.functional's arguments, for a w whose shape is `filters`."""
    axes = len(filters) - 2
    if not 1 <= axes <= MAX_SPATIAL:
        raise ValueError(f"w: rank is {len(filters)}, but must be from 3 to {MAX_SPATIAL + 2}")
    strides = _per_axis("stride", stride, axes, 1)
    dilations = _per_axis("dilation", dilation, axes, 1)
    if not isinstance(padding, str):
        before, after = _sides(padding, axes)
    elif padding == "valid":
        before = after = (0,) * axes
    elif padding != "same":
        raise ValueError(f"padding is {padding!r}, not 'same', 'valid' or numbers")
    elif strides != (1,) * axes:
        raise ValueError("padding='same' needs a stride of 1; give (before, after) for each axis")
    else:
        reach = [(taps - 1) * step for taps, step in zip(filters[2:], dilations)]
        before = tuple([total // 2 for total in reach])
        after = tuple([total - total // 2 for total in reach])
    extra = _per_axis("output_padding", output_padding, axes, 0)
    return Geometry(strides, before, after, dilations, extra, _integer("groups", groups, 1))


def read_activation(activation: Any) -> tuple[str, tuple[float, ...]]:
    """The name of an activation, and its parameters."""
    if activation is None:
        return "none", ()
    if activation == "relu6":
        return "clamp", (0.0, 6.0)
    if activation == "leaky_relu":
        return "leaky_relu", (0.01,)
    if (
        isinstance(activation, str)
        and activation in ACTIVATIONS
        and activation not in ("clamp", "prelu")
    ):
        return activation, ()
    if isinstance(activation, tuple | list) and not any(
        isinstance(item, str) for item in activation[1:]
    ):
        if len(activation) == 2 and activation[0] == "leaky_relu" and activation[1] is not None:
            return "leaky_relu", (float(activation[1]),)
        if len(activation) == 2 and activation[0] == "prelu" and activation[1] is not None:
            if isinstance(activation[1], int | float):
                return "leaky_relu", (float(activation[1]),)
            return "prelu", ()
        if len(activation) == 3 and activation[0] == "clamp":
            low = -math.inf if activation[1] is None else float(activation[1])
            high = math.inf if activation[2] is None else float(activation[2])
            return "clamp", (low, high)
    raise ValueError(
        f"activation is {activation!r}, not 'relu', 'relu6', 'silu', 'gelu', 'gelu_tanh', "
        "'sigmoid', 'tanh', 'hardsigmoid', 'hardswish', 'leaky_relu', ('leaky_relu', slope), "
        "('prelu', slopes) or ('clamp', min, max)"
    )


def read_scale(name: str, scale: Any) -> float:
    """The library would take 0 for 1."""
    if not isinstance(scale, int | float):
        if not hasattr(scale, "__float__"):
            raise TypeError(f"{name} takes a number, not {scale!r}")
        scale = float(scale)
    if not 0 < abs(scale) <= _LARGEST_F32:
        raise ValueError(f"{name} must not be 0, and must be finite in f32")
    return float(scale)


def with_quantization(settings: Settings, quantization: Quantization) -> Settings:
    """The settings, with all of a quantization but its array of scales."""
    if not isinstance(quantization, Quantization):
        raise TypeError(f"quantization takes a Quantization, not {type(quantization).__name__}")
    names = Quantization._fields[2:]
    points = [_integer(name, point, -128, 255) for name, point in zip(names, quantization[2:])]
    y_scale = read_scale("y_scale", quantization.y_scale)
    return settings._replace(y_scale=y_scale, zero_points=tuple(points))


def read_policy(policy: Policy) -> int:
    """The SW_POLICY_ bits for a list of names, or for a string of them with commas between."""
    if not policy:
        return 0
    if not isinstance(policy, str | tuple | list | set | frozenset):
        raise TypeError(f"policy takes names, not {policy!r}")
    bits = 0
    for name in policy.replace(" ", "").split(",") if isinstance(policy, str) else policy:
        if name not in POLICIES:
            raise ValueError(f"policy has {name!r}, which is none of {', '.join(POLICIES)}")
        bits |= POLICIES[name]
    return bits


def read_threads(threads: int | None) -> int:
    """The number of threads, or 0 for the default."""
    return 0 if threads is None else _integer("threads", threads, 1, _MOST_THREADS)
