"""The ops, with the arguments of torch.nn.functional."""

import sys
from typing import Any

import numpy as np

from . import _library
from ._arrays import is_tensor, view
from ._compute import compute
from ._settings import (
    Activation,
    Geometry,
    Padding,
    PerAxis,
    Policy,
    Quantization,
    Settings,
    read_activation,
    read_geometry,
    read_policy,
    read_scale,
    read_threads,
    with_quantization,
)


def _shape_of(w: Any) -> tuple[int, ...]:
    if hasattr(w, "tensor_type"):
        return tuple(w.data.shape)
    if hasattr(w, "shape"):
        return tuple(w.shape)
    layout = view("w", w)[1]
    assert layout
    return layout[1]


def _settings(
    op: int,
    geometry: Geometry,
    activation: Activation,
    policy: Policy,
    residual_scale: float,
    residual_last: bool,
) -> Settings:
    name, parameters = read_activation(activation)
    scale = read_scale("residual_scale", residual_scale)
    return Settings(op, geometry, name, parameters, read_policy(policy), scale, bool(residual_last))


def _for_each_channel(value: Any, x: Any, channels: int) -> Any:
    """Repeats a lone number, and leaves any other value for the library to check."""
    if is_tensor(value):
        return value.expand(channels) if tuple(value.shape) in ((), (1,)) else value
    if isinstance(value, int | float | np.floating):
        if is_tensor(x):
            return x.new_full((channels,), float(value), dtype=sys.modules["torch"].float32)
        return np.full(channels, value, np.float32)
    is_lone = isinstance(value, np.ndarray) and value.shape in ((), (1,))
    return np.broadcast_to(value, channels) if is_lone else value


def _factors(
    settings: Settings, activation: Any, x: Any, w: Any, gate: Any = None
) -> dict[str, Any]:
    factors = {}
    if settings.activation == "prelu":
        shape = (1, 1, *_shape_of(w[0] if isinstance(w, tuple) else w))
        channels = shape[-2] if settings.op == _library.MATMUL else shape[2]
        if settings.op == _library.CONV_TRANSPOSE:
            channels = shape[3] * settings.geometry.groups
        factors["slope"] = _for_each_channel(activation[1], x, channels)
    if gate is not None:
        # A squeeze-and-excitation block leaves its gate with x's rank.
        axes, shape = len(settings.geometry.stride), tuple(getattr(gate, "shape", ()))
        is_pooled = len(shape) == getattr(x, "ndim", None) and shape[-axes:] == (1,) * axes
        factors["gate"] = gate[(..., *[0] * axes)] if is_pooled else gate
    return factors


def _run(settings: Settings, factors: dict[str, Any], threads: int | None, *arrays: Any) -> Any:
    for array in (*arrays, *factors.values()):
        if array is not None and is_tensor(array):
            from ._operators import dispatch

            return dispatch(settings, read_threads(threads), factors, *arrays)
    x, w, bias, residual, out = arrays
    return compute(settings, x, w, bias, residual, out, read_threads(threads), factors)


def conv(
    x: Any,
    w: Any,
    bias: Any = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    *,
    gate: Any = None,
    quantization: Quantization | None = None,
    residual: Any = None,
    residual_scale: float = 1.0,
    residual_last: bool = False,
    activation: Activation = None,
    out: Any = None,
    policy: Policy = None,
    threads: int | None = None,
) -> Any:
    """Computes activation(convolution + bias + residual) over one to three spatial axes.

    The arrays are NumPy's, PyTorch's or any with DLPack. They may have any strides, and none is
    copied. Tensors of PyTorch's get gradients.

    Args:
        x: [N, C, *spatial], or [C, *spatial] for one image.
        w: [K, C / groups, *kernel].
        bias: [K].
        stride: One number, or one for each spatial axis.
        padding: "same", "valid", one number, or for each axis a number or (before, after).
            A negative number crops.
        dilation: As `stride`.
        groups: How many groups the channels are divided into.
        gate: [N, C] or [N, C, 1, ...], by which each channel of each image of x is multiplied.
        quantization: The scales and zero points, where x and w have 8 bits.
        residual: An array of the result's shape. It may be `out` itself.
        residual_scale: What the residual is multiplied by.
        residual_last: Whether it is added after the activation.
        activation: "relu", "relu6", "silu", "gelu", "gelu_tanh", "sigmoid", "tanh", "hardsigmoid",
            "hardswish", "leaky_relu", ("leaky_relu", slope), ("prelu", one slope or K of them) or
            ("clamp", min, max).
        out: Where to put the result, in any type and layout.
        policy: What the arithmetic may do: any of "f16", "bf16", "tf32", "int8" and
            "no-transform". By default no operand is rounded, and Winograd and FFT are allowed.
        threads: The most to use. By default PyTorch's number for a tensor, and otherwise OpenMP's.

    Returns:
        `out`, or a new array of x's kind and type, with its channels last if x has. If x and w
        have 8 bits and there is no scale, the type is int32.

    Raises:
        TypeError, ValueError: An argument is wrong. The message names it.
        Unsupported: The problem is valid, but the device or the library does not take it.
    """
    geometry = read_geometry(_shape_of(w), stride, padding, dilation, groups)
    settings = _settings(_library.CONV, geometry, activation, policy, residual_scale, residual_last)
    factors = _factors(settings, activation, x, w, gate)
    if quantization is not None:
        settings = with_quantization(settings, quantization)
        if quantization.scale is not None:
            factors["scale"] = _for_each_channel(quantization.scale, x, _shape_of(w)[0])
    return _run(settings, factors, threads, x, w, bias, residual, out)


def conv_transpose(
    x: Any,
    w: Any,
    bias: Any = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
    *,
    gate: Any = None,
    residual: Any = None,
    residual_scale: float = 1.0,
    residual_last: bool = False,
    activation: Activation = None,
    out: Any = None,
    policy: Policy = None,
    threads: int | None = None,
) -> Any:
    """Computes activation(transposed convolution + bias + residual).

    w is [C, K / groups, *kernel]. `padding` is taken off the result, and `output_padding`, which
    must be below the stride or the dilation, is added to its far side. The rest is as in `conv`.
    """
    geometry = read_geometry(_shape_of(w), stride, padding, dilation, groups, output_padding)
    op = _library.CONV_TRANSPOSE
    settings = _settings(op, geometry, activation, policy, residual_scale, residual_last)
    factors = _factors(settings, activation, x, w, gate)
    return _run(settings, factors, threads, x, w, bias, residual, out)


def matmul(
    x: Any,
    w: Any,
    bias: Any = None,
    *,
    residual: Any = None,
    residual_scale: float = 1.0,
    residual_last: bool = False,
    activation: Activation = None,
    out: Any = None,
    policy: Policy = None,
    threads: int | None = None,
) -> Any:
    """Computes activation(x @ w.T + bias + residual). As in a linear layer, w is transposed.

    Args:
        x: [..., k], with up to four axes.
        w: [m, k], or a stack of such matrices whose leading extents divide x's, so that
            neighbouring slices of x share one. It may be quantized: either a tensor from
            `gguf.GGUFReader`, or a pair of uint8 rows and their type, such as (data, "q4_K").
        bias: [m].

    The rest is as in `conv`. The policy "int8" lets x be rounded to 8 bits beside a quantized w.
    """
    op = _library.MATMUL
    settings = _settings(op, Geometry(), activation, policy, residual_scale, residual_last)
    factors = _factors(settings, activation, x, w)
    return _run(settings, factors, threads, x, w, bias, residual, out)
