"""Fusing the operators after a layer into it."""

import math
from collections.abc import Container
from typing import Any

import torch
from torch import Tensor, fx

from .._settings import read_activation
from ._aliasing import arguments_of, name_of, writes_in_private, written_by
from ._constants import Constants
from ._layers import Layer, is_dense_on_cpu
from ._steps import Operand, value_of

_BY_NAME = ("relu", "relu6", "silu", "sigmoid", "tanh", "hardsigmoid", "hardswish")


def _per_channel(layer: Layer, operand: Any, constants: Constants) -> Tensor | None:
    """The operand as a vector, if it is a constant that varies only from channel to channel."""
    if isinstance(operand, int | float):
        return layer.scale.new_tensor(float(operand))
    value = constants.get(operand)
    if not isinstance(value, Tensor):
        return None
    axis = layer.y.axes[1] - len(layer.y.axes)
    if value.numel() not in (1, value.shape[axis] if value.dim() >= -axis else 1):
        return None
    return value.detach().double().flatten()


def _affine(layer: Layer, node: fx.Node, constants: Constants) -> tuple[Any, Any] | None:
    """The scale and the shift of each channel, if that is all that the node does to y."""
    name, given = name_of(node).removesuffix("_"), arguments_of(node)
    if name == "batch_norm":
        if given["training"] or layer.y.axes[1] != 1:
            return None
        nodes = [given[key] for key in ("weight", "bias", "running_mean", "running_var")]
        if any(item is not None and item not in constants for item in nodes):
            return None
        weight, bias, mean, variance = (
            default if item is None else constants[item].detach().double()
            for item, default in zip(nodes, (1, 0, 0, 1))
        )
        scale = weight / (variance + given["eps"]) ** 0.5
        return scale, bias - mean * scale
    if name not in ("add", "sub", "mul", "div") or given.get("rounding_mode"):
        return None
    is_first = given["self"] is layer.y.node
    value = _per_channel(layer, given["other" if is_first else "self"], constants)
    if value is None or given.get("alpha", 1) != 1 or not (is_first or name in ("add", "mul")):
        return None
    return {"add": (1, value), "sub": (1, -value), "mul": (value, 0), "div": (1 / value, 0)}[name]


def _is_usable_scale(scale: float) -> bool:
    return 1e-30 < abs(scale) < 1e30


def _take_affine(layer: Layer, node: fx.Node, constants: Constants) -> bool:
    affine = _affine(layer, node, constants)
    if not affine or layer.settings.activation != "none":
        return False
    scale, bias = layer.scale * affine[0], layer.bias * affine[0] + affine[1]
    # An infinite scale would turn a sum that is merely infinite into NaN.
    if not scale.float().isfinite().all():
        return False
    if "residual" in layer.inputs:
        factor = torch.as_tensor(affine[0], dtype=torch.float64)
        if factor.numel() > 1 or not _is_usable_scale(
            factor.item() * layer.settings.residual_scale
        ):
            return False
        rescaled = factor.item() * layer.settings.residual_scale
        layer.settings = layer.settings._replace(residual_scale=rescaled)
    layer.scale, layer.bias = scale, bias
    return True


def _take_residual(layer: Layer, node: fx.Node) -> bool:
    name, given = name_of(node).removesuffix("_"), arguments_of(node)
    if name not in ("add", "sub") or "residual" in layer.inputs:
        return False
    is_first = given["self"] is layer.y.node
    other, scale = given["other" if is_first else "self"], given["alpha"] * (-1) ** (name == "sub")
    if not isinstance(other, fx.Node) or other is layer.y.node or not (is_first or scale == 1):
        return False
    value = value_of(other)
    if not is_dense_on_cpu(value) or value.shape != value_of(node).shape:
        return False
    if not _is_usable_scale(scale):
        return False
    layer.inputs["residual"] = Operand(other, layer.y.axes)
    is_last = layer.settings.activation != "none"
    layer.settings = layer.settings._replace(residual_scale=scale, residual_last=is_last)
    return True


def activation_of(node: fx.Node) -> Any:
    """The node as an argument `activation`, if it is one whose parameters are numbers."""
    name = name_of(node).removesuffix("_")
    if not name or len(node.all_input_nodes) != 1 or node.all_input_nodes[0] in node.args[1:]:
        return None
    given = arguments_of(node)
    if name in _BY_NAME:
        return name
    if name == "gelu":
        return "gelu" if given["approximate"] == "none" else "gelu_tanh"
    if name == "leaky_relu" and math.isfinite(given["negative_slope"]):
        return name, given["negative_slope"]
    if name in ("hardtanh", "clamp", "clip", "clamp_min", "clamp_max"):
        low, high = (given.get(key, given.get(f"{key}_val")) for key in ("min", "max"))
        if (-math.inf if low is None else low) <= (math.inf if high is None else high):
            return "clamp", low, high
    return None


def _take_activation(layer: Layer, node: fx.Node, constants: Constants) -> bool:
    if layer.settings.activation != "none":
        return False
    if activation := activation_of(node):
        name, parameters = read_activation(activation)
        layer.settings = layer.settings._replace(activation=name, parameters=parameters)
        return True
    slope = constants.get(arguments_of(node)["weight"]) if name_of(node) == "prelu" else None
    if slope is None or (slope.numel() > 1 and layer.y.axes[1] != 1):
        return False
    layer.slope = slope.detach().float().flatten().expand(layer.bias.shape).contiguous()
    layer.settings = layer.settings._replace(activation="prelu")
    return True


def absorb(layer: Layer, node: fx.Node, constants: Constants) -> bool:
    """Fuses a user of y into the layer, which then runs in that node's place."""
    result, y, axes = value_of(node), value_of(layer.y.node), layer.y.axes
    if not name_of(node) or not isinstance(result, Tensor) or "out" in node.kwargs:
        return False
    if (written_by(node) and not writes_in_private(node)) or not layer.may_read_at(node):
        return False
    if name_of(node) == "permute" and layer.nodes:
        # What follows may then be fused, as where a ConvNeXt block returns from its linear layers.
        order = [axis % y.dim() for axis in arguments_of(node)["dims"]]
        axes = tuple(map(order.index, axes))
    elif (result.shape, result.dtype) != (y.shape, y.dtype) or not (
        _take_activation(layer, node, constants)
        or _take_affine(layer, node, constants)
        or _take_residual(layer, node)
    ):
        return False
    layer.y = Operand(node, axes)
    layer.nodes.append(node)
    return True


def _absorb_written_out_silu(layer: Layer) -> bool:
    """x * sigmoid(x), as diffusion models write it."""
    users = {name_of(user): user for user in layer.y.node.users}
    if len(layer.y.node.users) != 2 or users.keys() != {"sigmoid", "mul"}:
        return False
    sigmoid, product = users["sigmoid"], users["mul"]
    if list(sigmoid.users) != [product] or layer.settings.activation != "none":
        return False
    if not layer.may_read_at(product):
        return False
    layer.settings = layer.settings._replace(activation="silu")
    layer.y = Operand(product, layer.y.axes)
    layer.nodes += [sigmoid, product]
    return True


def absorb_all(layer: Layer, constants: Constants, taken: Container[fx.Node]) -> None:
    """Fuses one operator after another, for as long as nothing else reads the value between."""
    while not any(user in taken for user in layer.y.node.users):
        users = list(layer.y.node.users)
        if not (
            absorb(layer, users[0], constants)
            if len(users) == 1
            else _absorb_written_out_silu(layer)
        ):
            return
