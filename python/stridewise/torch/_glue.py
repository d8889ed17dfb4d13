"""The steps that run on python/glue, whose glue.h says what they do."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import POINTER, c_double, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, fx

from .._arrays import tensor_layout
from .._library import CONV, Buffers, Error, load
from .._paths import NATIVE
from .._plans import Operands, Plan
from .._settings import Settings, read_geometry
from ._aliasing import arguments_of, name_of
from ._constants import Constants
from ._layers import upsampling_factors
from ._steps import Operand, Step, as_images, value_of, with_channels_at


class _Images(ctypes.Structure):
    _fields_ = [("extent", c_int64 * 3), ("stride", c_int64 * 3)]


class Arguments(ctypes.Structure):
    """swg_step."""

    _fields_ = [
        ("threads", c_int64),
        ("channels", c_int64),
        ("x", _Images),
        ("y", _Images),
        ("kernel", c_int64 * 2),
        ("stride", c_int64 * 2),
        ("pad", c_int64 * 2),
        ("counts_padding", c_int64),
        ("groups", c_int64),
        ("epsilon", c_double),
        ("apply", c_void_p),
    ]


@functools.cache
def library() -> ctypes.CDLL:
    """The compiled steps, and swg_run."""
    load()
    glue = ctypes.CDLL(str(NATIVE / "stridewise-glue.so"))
    glue.swg_workspace_size.restype, glue.swg_workspace_size.argtypes = (
        c_size_t,
        [POINTER(Arguments)],
    )
    lists = POINTER(c_void_p), POINTER(c_void_p), POINTER(POINTER(Buffers))
    glue.swg_run.restype, glue.swg_run.argtypes = c_int, [c_size_t, *lists, POINTER(Error)]
    return glue


def _images(tensor: Tensor) -> _Images:
    assert tensor.stride(1) == 1 or tensor.shape[1] == 1
    pixels = tensor[:, 0] if tensor.dim() == 4 else tensor[:, 0, None]
    return _Images(tuple(pixels.shape), pixels.stride())


@dataclass(kw_only=True)
class Glue(Step):
    """A pool, a norm or an upsampling."""

    function: str
    fields: dict[str, Any] = field(default_factory=dict)  # of its Arguments
    constants: dict[str, Tensor] = field(default_factory=dict)  # named as in sw_buffers
    activation: tuple[str, tuple[float, ...]] = ("none", ())  # of a group norm

    def prepare(self, x: Tensor, y: Tensor, threads: int) -> tuple[Arguments, Plan | None]:
        """Its arguments for operands with these strides, and a plan that those point to."""
        arguments = Arguments(threads, x.shape[1], _images(x), _images(y), **self.fields)
        if self.function != "group_norm":
            return arguments, None
        w = x.new_empty(x.shape[1], *[1] * (x.dim() - 1))
        settings = Settings(CONV, read_geometry(w.shape, 1, 0, 1, len(w)), *self.activation)
        x_layout, w_layout, bias, y_layout = (
            tensor_layout("x", tensor) for tensor in (x[:1], w, w.flatten(), y[:1])
        )
        plan = Plan(settings, Operands(x_layout, w_layout, bias, None, y_layout), "cpu", threads)
        arguments.apply = plan.handle
        return arguments, plan


def _pair(value: Any) -> tuple[int, int]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    return values[0], values[-1]


def _on_images(node: fx.Node, function: str, **fields: Any) -> Glue:
    x = as_images(node.all_input_nodes[0])
    return Glue({"x": x}, as_images(node), [node], function=function, fields=fields)


def _pool(node: fx.Node, given: dict[str, Any]) -> Glue | None:
    if _pair(given.get("dilation", 1)) != (1, 1) or given.get("divisor_override"):
        return None
    return _on_images(
        node,
        "max_pool" if name_of(node) == "max_pool2d" else "average_pool",
        kernel=_pair(given["kernel_size"]),
        stride=_pair(given["stride"] or given["kernel_size"]),
        pad=_pair(given["padding"]),
        counts_padding=given.get("count_include_pad", False),
    )


def _mean(node: fx.Node, given: dict[str, Any]) -> Glue | None:
    if name_of(node) == "mean":
        is_global = sorted(axis % 4 for axis in given.get("dim") or ()) == [2, 3]
    else:
        is_global = _pair(given["output_size"]) == (1, 1)
    return _on_images(node, "mean") if is_global else None


def _upsample(node: fx.Node, _: dict[str, Any]) -> Glue | None:
    factors = upsampling_factors(node)
    return _on_images(node, "upsample", stride=factors) if factors else None


_ON_IMAGES: dict[str, Callable[[fx.Node, dict[str, Any]], Glue | None]] = {
    "max_pool2d": _pool,
    "avg_pool2d": _pool,
    "mean": _mean,
    "adaptive_avg_pool2d": _mean,
    "upsample_nearest2d": _upsample,
}


def _norm(node: fx.Node, x: Operand, constants: Constants, **fields: Any) -> Glue | None:
    given, channels = arguments_of(node), value_of(x.node).shape[x.axes[1]]
    affine = {}
    for ours, theirs, default in (("w", "weight", 1.0), ("bias", "bias", 0.0)):
        value = constants.get(given[theirs]) if given[theirs] else torch.full((channels,), default)
        if value is None:
            return None
        affine[ours] = value.detach().float().contiguous()
    fields["epsilon"] = given["eps"]
    y = Operand(node, x.axes)
    return Glue({"x": x}, y, [node], function=name_of(node), fields=fields, constants=affine)


def begin_glue(node: fx.Node, constants: Constants) -> Glue | None:
    """The step for a node, provided that its input has its channels contiguous."""
    name = name_of(node)
    if name not in (*_ON_IMAGES, "layer_norm", "group_norm"):
        return None
    x, given = node.all_input_nodes[0], arguments_of(node)
    rank = value_of(x).dim()
    if {value_of(x).dtype, value_of(node).dtype} != {torch.float32} or not 2 <= rank <= 4:
        return None
    if name == "layer_norm":
        is_on_channels = len(given["normalized_shape"]) == 1
        return _norm(node, with_channels_at(x, -1), constants) if is_on_channels else None
    if name == "group_norm":
        return _norm(node, as_images(x), constants, groups=given["num_groups"])
    return _ON_IMAGES[name](node, given) if rank == 4 else None
