"""The ops as operators of PyTorch's, with their gradients.

A convolution, its data gradient and its weight gradient are each other's derivatives, so gradients
of any order run on the library.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn import functional

from ._compute import compute
from ._errors import Unsupported
from ._library import CONV, CONV_BACKWARD_WEIGHTS, CONV_TRANSPOSE, MATMUL
from ._plans import is_channels_last
from ._settings import Geometry, Settings

_OPERANDS = "Tensor x, Tensor w, Tensor? bias, Tensor? residual"
_GEOMETRY = "int[] stride, int[] pad_before, int[] pad_after, int[] dilation, int groups"
_ACTIVATION = "str activation, float[] parameters"
_ARITHMETIC = "int policy, int threads"
_FUSED = ("none", "relu", "clamp", "silu", "gelu", "leaky_relu")
_PLAIN = (Tensor, torch.nn.Parameter)

ops = torch.ops.stridewise


def is_observed() -> bool:
    """Whether something is tracing or transforming operators, and would miss a direct call."""
    return bool(
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._get_tracing_state()
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
    )


def is_plain(value: object) -> bool:
    """Whether this is a tensor with no behaviour of its own."""
    return type(value) in _PLAIN


def dispatch(settings: Settings, threads: int, factors: dict[str, Any], *arrays: Any) -> Any:
    """Runs an op whose arrays (x, w, bias, residual and out) include a tensor."""
    x, w, bias, residual, out = arrays
    given = [array for array in (*arrays, *factors.values()) if array is not None]
    tensors = [array for array in given if isinstance(array, Tensor)]
    # A custom operator would drop a tangent in silence.
    if forward_ad._current_level >= 0 and any(
        [forward_ad.unpack_dual(t).tangent is not None for t in tensors]  # type: ignore[no-untyped-call]
    ):
        raise Unsupported("the ops have no derivatives in forward mode")
    needs_gradient = torch.is_grad_enabled() and any([t.requires_grad for t in tensors])
    is_quantized = "scale" in factors or any(settings.zero_points) or settings.y_scale != 1
    has_operator = out is None and len(tensors) == len(given)
    if needs_gradient and (is_quantized or not has_operator):
        raise ValueError(
            "a tensor requires a gradient, which rules out `out`, quantization and arrays "
            "that are not tensors; detach it, or use torch.no_grad()"
        )
    if has_operator:
        # PyTorch's dispatcher takes longer than a small convolution, so it is used only at need.
        if needs_gradient or is_observed() or not all([is_plain(t) for t in tensors]):
            return _observably(settings, threads, factors, x, w, bias, residual)
    elif torch.compiler.is_dynamo_compiling():
        untraced = torch.compiler.disable(dispatch)  # type: ignore[no-untyped-call]
        return untraced(settings, threads, factors, *arrays)
    elif is_observed():
        raise Unsupported("a tracer cannot follow `out`, or arrays that are not tensors")
    y = compute(settings, x, w, bias, residual, out, threads, factors)
    if isinstance(out, Tensor) and not out.is_inference():
        torch.autograd.graph.increment_version(out)
    return y


def _observably(settings: Settings, threads: int, factors: dict[str, Any], *operands: Any) -> Any:
    """Runs an op through the registered operators, which take only whole batches."""
    x, w, bias, residual = operands
    if settings.op != MATMUL and x.dim() == w.dim() - 1:
        factors = {name: f[None] if name == "gate" else f for name, f in factors.items()}
        residual = None if residual is None else residual[None]
        return _observably(settings, threads, factors, x[None], w, bias, residual)[0]
    s, g = settings, settings.geometry
    if s.op == CONV and not x.is_floating_point() and factors.keys() <= {"scale"}:
        geometry = g.stride, g.pad_before, g.pad_after, g.dilation, g.groups
        rescaling = factors.get("scale"), s.residual_scale, s.residual_last, s.y_scale
        rest = s.activation, s.parameters, *rescaling, s.zero_points, s.policy, threads
        return ops.quantized_conv(*operands, *geometry, *rest)
    if "scale" in factors or any(s.zero_points) or s.y_scale != 1:
        raise ValueError("quantization is for an 8-bit convolution with no gate or PReLU")
    if factors or s.activation not in _FUSED or s.residual_scale != 1 or s.residual_last:
        return _compose(settings, threads, factors, *operands)
    return _call_operator(settings, threads, *operands)


def _expect_shape(name: str, tensor: Tensor, shape: Sequence[int]) -> None:
    """PyTorch would broadcast what the library refuses."""
    if tuple(tensor.shape) != tuple(shape):
        raise ValueError(f"{name} has the shape {tuple(tensor.shape)}, but needs {tuple(shape)}")


def _compose(settings: Settings, threads: int, factors: dict[str, Any], *operands: Any) -> Any:
    """Has PyTorch compute what the operators do not fuse. As in the library, that is in f32."""
    x, w, bias, residual = operands
    if not x.is_floating_point():
        raise ValueError("an 8-bit convolution takes no gate or PReLU")
    if residual is None and (settings.residual_scale != 1 or settings.residual_last):
        raise ValueError("residual_scale and residual_last need a residual")
    dtype, x = x.dtype, x.to(torch.promote_types(x.dtype, torch.float32))
    spatial = [None] * (0 if settings.op == MATMUL else w.dim() - 2)
    if "gate" in factors:
        _expect_shape("gate", factors["gate"], x.shape[:2])
        x = x * factors["gate"][(..., *spatial)]
    if settings.residual_scale != 1:
        residual = residual.float() * settings.residual_scale
    first = None if settings.residual_last else residual
    if settings.activation in _FUSED:
        y = _call_operator(settings, threads, x, w, bias, first)
    else:
        plain = Settings(settings.op, settings.geometry, policy=settings.policy)
        y = _call_operator(plain, threads, x, w, bias, first)
        if settings.activation == "prelu":
            _expect_shape("slope", factors["slope"], [y.shape[-1 - len(spatial)]])
            y = torch.where(y < 0, factors["slope"][(..., *spatial)] * y, y)
        elif settings.activation == "gelu_tanh":
            y = functional.gelu(y, approximate="tanh")
        else:
            y = getattr(functional, settings.activation)(y)
    if settings.residual_last:
        _expect_shape("residual", residual, y.shape)
        y = y + residual
    return y.to(dtype)


def _call_operator(settings: Settings, threads: int, *operands: Tensor | None) -> Any:
    g = settings.geometry
    rest = settings.activation, settings.parameters, settings.policy, threads
    if settings.op == MATMUL:
        return ops.matmul(*operands, *rest)
    geometry = g.stride, g.pad_before, g.pad_after, g.dilation, g.groups
    if settings.op == CONV:
        return ops.conv(*operands, *geometry, *rest)
    return ops.conv_transpose(*operands, g.output_padding, *geometry, *rest)


def _geometry(arguments: Sequence[Any], output_padding: Sequence[int] = ()) -> Geometry:
    stride, before, after, dilation = map(tuple, arguments[:4])
    return Geometry(stride, before, after, dilation, tuple(output_padding), arguments[4])


def _empty_images(like: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """A batch of images, with the strides that `compute` gives the result for this x."""
    if not is_channels_last(like.shape, like.stride()):
        return like.new_empty(shape, dtype=dtype)
    return like.new_empty((shape[0], *shape[2:], shape[1]), dtype=dtype).movedim(-1, 1)


def _forward(op: int, geometry: Geometry, operands: Sequence[Any], rest: Sequence[Any]) -> Any:
    activation, parameters, policy, threads = rest
    settings = Settings(op, geometry, activation, tuple(parameters), policy)
    x, w, bias, residual = operands
    return compute(settings, x, w, bias, residual, None, threads)


def _conv(*arguments: Any) -> Any:
    return _forward(CONV, _geometry(arguments[4:9]), arguments[:4], arguments[9:])


def _quantized_conv(x: Tensor, w: Tensor, bias: Any, residual: Any, *rest: Any) -> Any:
    activation, parameters, scale, *rescaling, zero_points, policy, threads = rest[5:]
    fields = activation, tuple(parameters), policy, *rescaling, tuple(zero_points)
    factors = {} if scale is None else {"scale": scale}
    settings = Settings(CONV, _geometry(rest), *fields)
    return compute(settings, x, w, bias, residual, None, threads, factors)


def _conv_transpose(*arguments: Any) -> Any:
    geometry = _geometry(arguments[5:10], arguments[4])
    return _forward(CONV_TRANSPOSE, geometry, arguments[:4], arguments[10:])


def _matmul(*arguments: Any) -> Any:
    return _forward(MATMUL, Geometry(), arguments[:4], arguments[4:])


def _fake_gradient(x: Tensor, w: Tensor, size: Sequence[int], dtype: torch.dtype, *_: Any) -> Any:
    return _empty_images(x, size, dtype)


def _gradient(
    op: int, x: Tensor, w: Tensor, size: list[int], dtype: torch.dtype, *rest: Any
) -> Any:
    settings = Settings(op, _geometry(rest), policy=rest[5])
    return compute(settings, x, w, out=_empty_images(x, size, dtype), threads=rest[6])


def _backward_data(*arguments: Any) -> Any:
    return _gradient(CONV_TRANSPOSE, *arguments)


def _backward_weights(*arguments: Any) -> Any:
    return _gradient(CONV_BACKWARD_WEIGHTS, *arguments)


# Under torch.compile the extents may be symbols, which C cannot take. So the operators' shapes come
# from PyTorch's own convolution, on tensors with no data.


def _fake_images(x: Tensor, w: Tensor, geometry: Geometry, transposed: bool) -> Tensor:
    g, axes = geometry, len(geometry.stride)
    pads = [pad for sides in reversed([*zip(g.pad_before, g.pad_after)]) for pad in sides]
    y, filters = (x.new_empty(item.shape, dtype=torch.float32) for item in (x, w))
    y = y if transposed else functional.pad(y, pads)
    extra = g.output_padding or (0,) * axes
    y = torch.convolution(
        y, filters, None, g.stride, (0,) * axes, g.dilation, transposed, extra, g.groups
    )
    y = functional.pad(y, [-pad for pad in pads]) if transposed else y
    return _empty_images(x, y.shape, x.dtype if x.is_floating_point() else torch.int32)


def _fake_conv(x: Tensor, w: Tensor, *rest: Any) -> Tensor:
    return _fake_images(x, w, _geometry(rest[2:7]), False)


def _fake_quantized_conv(x: Tensor, w: Tensor, *rest: Any) -> Tensor:
    sums, scale = _fake_conv(x, w, *rest), rest[9]
    return sums if scale is None else _empty_images(x, sums.shape, x.dtype)


def _fake_conv_transpose(x: Tensor, w: Tensor, *rest: Any) -> Tensor:
    return _fake_images(x, w, _geometry(rest[3:8], rest[2]), True)


def _fake_matmul(x: Tensor, w: Tensor, *_: Any) -> Tensor:
    return x.new_empty((*x.shape[:-1], w.shape[-2]))


def _is_told_by_result(activation: str, parameters: Sequence[float]) -> bool:
    """Whether an activation's derivative follows from its result."""
    return activation in ("relu", "clamp") or (activation == "leaky_relu" and parameters[0] >= 0)


def _save_layer(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, w, bias, residual, *ctx.geometry, ctx.activation, ctx.parameters, policy, threads = inputs
    ctx.arithmetic = policy, threads
    if _is_told_by_result(ctx.activation, ctx.parameters):
        ctx.save_for_backward(x, w, output)
    elif ctx.activation == "none":
        ctx.save_for_backward(x, w)
    else:
        ctx.save_for_backward(x, w, bias, residual)


def _through_activation(ctx: Any, operator: Any, gradient: Tensor) -> tuple[Any, Any, Any]:
    """x, w, and the gradient of the sum before the activation."""
    x, w, *rest = ctx.saved_tensors
    if ctx.activation == "none":
        return x, w, gradient
    if _is_told_by_result(ctx.activation, ctx.parameters):
        (value,) = rest
    else:
        # The fused kernel never stored the sum, so it is computed again.
        value = operator(x, w, *rest, *ctx.geometry, "none", (), *ctx.arithmetic)
    if ctx.activation == "silu":
        sigmoid = torch.sigmoid(value)
        return x, w, gradient * sigmoid * (1 + value * (1 - sigmoid))
    if ctx.activation == "gelu":
        return x, w, torch.ops.aten.gelu_backward(gradient, value)
    if ctx.activation == "clamp":
        low, high = ctx.parameters
        return x, w, torch.where((value > low) & (value < high), gradient, 0)
    return (
        x,
        w,
        torch.where(value > 0, gradient, gradient * ctx.parameters[0] if ctx.parameters else 0),
    )


def _layer_gradients(ctx: Any, dx: Any, dw: Any, gradient: Tensor, channels: int) -> Any:
    needed = ctx.needs_input_grad
    bias = None
    if needed[2]:
        rows = gradient.movedim(channels, -1).unsqueeze(0)
        bias = rows.sum(list(range(rows.dim() - 1)), dtype=torch.float32)
    return dx, dw, bias, gradient if needed[3] else None, *[None] * (len(needed) - 4)


def _convolve(x: Tensor, w: Tensor, dtype: torch.dtype, rest: Sequence[Any]) -> Any:
    """A plain convolution, not rounded to a narrower type than `dtype` on the way."""
    wide = x.to(torch.promote_types(x.dtype, dtype))
    return ops.conv(wide, w, None, None, *rest[:5], "none", (), *rest[5:])


def _differentiate_conv(ctx: Any, gradient: Tensor) -> Any:
    x, w, g = _through_activation(ctx, ops.conv, gradient)
    rest, needed = (*ctx.geometry, *ctx.arithmetic), ctx.needs_input_grad
    dx = ops.conv_backward_data(g, w, x.shape, x.dtype, *rest) if needed[0] else None
    dw = ops.conv_backward_weights(x, g, w.shape, w.dtype, *rest) if needed[1] else None
    return _layer_gradients(ctx, dx, dw, g, 1)


def _differentiate_conv_transpose(ctx: Any, gradient: Tensor) -> Any:
    x, w, g = _through_activation(ctx, ops.conv_transpose, gradient)
    extra, stride, before, after, dilation, groups = ctx.geometry
    # Output padding gives back some of what the padding on the far side took off.
    after = [pad - more for pad, more in zip(after, extra)]
    rest, needed = (stride, before, after, dilation, groups, *ctx.arithmetic), ctx.needs_input_grad
    dx = _convolve(g, w, x.dtype, rest) if needed[0] else None
    dw = ops.conv_backward_weights(g, x, w.shape, w.dtype, *rest) if needed[1] else None
    return _layer_gradients(ctx, dx, dw, g, 1)


def _by_slice(rows: Tensor, w: Tensor) -> Tensor:
    """Gathers the rows that meet each of w's matrices, as [A, B, rows, columns]."""
    a, b, n, columns = (1, 1, 1, *rows.shape)[-4:]
    outer, inner = (1, 1, *w.shape[:-2])[-2:]
    split = rows.reshape(outer, a // outer, inner, b // inner, n, columns).transpose(1, 2)
    return split.flatten(2, 4)


def _differentiate_matmul(ctx: Any, gradient: Tensor) -> Any:
    x, w, g = _through_activation(ctx, ops.matmul, gradient)
    rest, needed = (None, None, "none", (), *ctx.arithmetic), ctx.needs_input_grad
    dx = ops.matmul(g, w.mT, *rest) if needed[0] else None
    dw = None
    if needed[1]:
        wide = g.to(torch.promote_types(g.dtype, w.dtype))
        dw = ops.matmul(_by_slice(wide, w).mT, _by_slice(x, w).mT, *rest).reshape(w.shape)
    return _layer_gradients(ctx, dx, dw, g, -1)


def _save_gradient(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.rest = inputs[4:]


def _differentiate_backward_data(ctx: Any, gradient: Tensor) -> Any:
    (g, w), needed = ctx.saved_tensors, ctx.needs_input_grad
    dg = _convolve(gradient, w, g.dtype, ctx.rest) if needed[0] else None
    dw = ops.conv_backward_weights(gradient, g, w.shape, w.dtype, *ctx.rest) if needed[1] else None
    return dg, dw, *[None] * (len(needed) - 2)


def _differentiate_backward_weights(ctx: Any, gradient: Tensor) -> Any:
    (x, g), needed = ctx.saved_tensors, ctx.needs_input_grad
    dx = ops.conv_backward_data(g, gradient, x.shape, x.dtype, *ctx.rest) if needed[0] else None
    dg = _convolve(x, gradient, g.dtype, ctx.rest) if needed[1] else None
    return dx, dg, *[None] * (len(needed) - 2)


def _define(
    name: str, parameters: str, kernel: Any, fake: Any, save: Any = None, backward: Any = None
) -> None:
    schema = f"({parameters}, {_ARITHMETIC}) -> Tensor"
    operator = torch.library.custom_op(
        f"stridewise::{name}", kernel, mutates_args=(), schema=schema
    )
    operator.register_fake(fake)
    if backward:
        operator.register_autograd(backward, setup_context=save)


_define(
    "conv",
    f"{_OPERANDS}, {_GEOMETRY}, {_ACTIVATION}",
    _conv,
    _fake_conv,
    _save_layer,
    _differentiate_conv,
)
_define(
    "quantized_conv",
    f"{_OPERANDS}, {_GEOMETRY}, {_ACTIVATION}, Tensor? scale, float residual_scale, "
    "bool residual_last, float y_scale, int[] zero_points",
    _quantized_conv,
    _fake_quantized_conv,
)
_define(
    "conv_transpose",
    f"{_OPERANDS}, int[] output_padding, {_GEOMETRY}, {_ACTIVATION}",
    _conv_transpose,
    _fake_conv_transpose,
    _save_layer,
    _differentiate_conv_transpose,
)
_define(
    "matmul",
    f"{_OPERANDS}, {_ACTIVATION}",
    _matmul,
    _fake_matmul,
    _save_layer,
    _differentiate_matmul,
)
_define(
    "conv_backward_data",
    f"Tensor gradient, Tensor w, SymInt[] size, ScalarType dtype, {_GEOMETRY}",
    _backward_data,
    _fake_gradient,
    _save_gradient,
    _differentiate_backward_data,
)
_define(
    "conv_backward_weights",
    f"Tensor x, Tensor gradient, SymInt[] size, ScalarType dtype, {_GEOMETRY}",
    _backward_weights,
    _fake_gradient,
    _save_gradient,
    _differentiate_backward_weights,
)
