"""A convolution or a linear layer of a graph, and the operators before it that it can take over."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, fx
from torch.nn import functional

from .._library import CONV, CONV_TRANSPOSE, MAX_SPATIAL
from .._settings import Settings, read_geometry
from ._aliasing import arguments_of, is_written, name_of
from ._constants import Constants
from ._steps import Operand, Step, as_images, value_of, with_channels_at

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_OPS = {f"conv{axes}d": CONV for axes in (1, 2, 3)}
_OPS |= {f"conv_transpose{axes}d": CONV_TRANSPOSE for axes in (1, 2, 3)}


@dataclass(kw_only=True)
class Layer(Step):
    """y = activation(convolution(x * gate, w) * scale + bias + residual).

    A linear layer is a pointwise convolution, because a convolution packs its weights and a matmul
    does not. An operator on each element by itself is a depthwise one whose weights are 1.
    """

    settings: Settings
    w: Tensor
    scale: Tensor  # for each output channel, in f64 as the bias is
    bias: Tensor
    slope: Tensor | None = None

    def folded_weights(self) -> Tensor:
        """w times the scale, in f32 so that folding adds no 16-bit rounding."""
        w, scale = self.w.detach().float(), self.scale.float()
        if self.settings.op == CONV:
            return (w.flatten(1) * scale[:, None]).reshape(w.shape).contiguous()
        groups = self.settings.geometry.groups
        by_group = w.reshape(groups, w.shape[0] // groups, w.shape[1], -1)
        return (by_group * scale.reshape(groups, 1, -1, 1)).reshape(w.shape).contiguous()

    def may_read_at(self, node: fx.Node) -> bool:
        """Whether its inputs are still unchanged when a later node's turn comes."""
        read = [operand.node for operand in self.inputs.values()]
        return not self.nodes or not any(is_written(value, self.y.node, node) for value in read)


def is_dense_on_cpu(value: object) -> bool:
    """Whether this is a tensor of floats that the library can read."""
    return (
        isinstance(value, Tensor)
        and value.device.type == "cpu"
        and value.layout is torch.strided
        and value.dtype in _FLOATS
        and value.numel() > 0
    )


def _pointwise(w: Tensor, x: Operand) -> Tensor:
    return w[(..., *[None] * max(len(x.axes) - 2, 1))]


def _layer(x: Operand, y: Operand, settings: Settings, w: Tensor, bias: Tensor | None) -> Layer:
    ones = w.new_ones(value_of(y.node).shape[y.axes[1]], dtype=torch.float64)
    # Adding minus zero changes nothing, not even the sign of a zero.
    shift = ones * (-0.0 if bias is None else bias.detach())
    return Layer({"x": x}, y, [], settings=settings, w=w, scale=ones, bias=shift)


def identity_layer(x: Operand) -> Layer:
    """A layer that copies x, for operators on each element to be fused into."""
    channels = value_of(x.node).shape[x.axes[1]]
    w = _pointwise(torch.ones(channels, 1, device="cpu"), x)
    settings = Settings(CONV, read_geometry(w.shape, 1, 0, 1, channels))
    return _layer(x, Operand(x.node, x.axes), settings, w, None)


def begin_layer(node: fx.Node, constants: Constants, policy: int) -> Layer | None:
    """The layer for a convolution or a linear layer whose weights are constant."""
    name = name_of(node)
    if node in constants or (name not in _OPS and name != "linear"):
        return None
    given = arguments_of(node)
    x, w, bias = given["input"], constants.get(given["weight"]), constants.get(given["bias"])
    if w is None or not all(map(is_dense_on_cpu, (value_of(x), w, value_of(node)))):
        return None
    if given["bias"] is not None and (bias is None or bias.dim() != 1):
        return None
    rank = value_of(x).dim()
    if w.dim() != (2 if name == "linear" else rank) or w.dtype != value_of(x).dtype:
        return None
    if not 2 <= rank <= MAX_SPATIAL + 2:
        return None
    if name == "linear":
        operands = with_channels_at(x, -1), with_channels_at(node, -1)
        w = _pointwise(w, operands[0])
        geometry = read_geometry(w.shape, 1, 0, 1, 1)
    else:
        operands = as_images(x), as_images(node)
        names = ("stride", "padding", "dilation", "groups")
        extra = given.get("output_padding", 0)
        geometry = read_geometry(w.shape, *(given[key] for key in names), extra)  # type: ignore[call-arg]
    layer = _layer(*operands, Settings(_OPS.get(name, CONV), geometry, policy=policy), w, bias)
    layer.nodes.append(node)
    # Signals stay planar, as PyTorch's operators expect them.
    layer.is_planar = name != "linear" and rank == 3
    return layer


def _take_over(layer: Layer, node: fx.Node, inputs: dict[str, fx.Node]) -> bool:
    """Lets the layer read the inputs of the operator before it."""
    if any(is_written(value, node, layer.y.node) for value in inputs.values()):
        return False
    if not all(is_dense_on_cpu(value_of(value)) for value in inputs.values()):
        return False
    layer.inputs |= {name: as_images(value) for name, value in inputs.items()}
    layer.nodes.insert(0, node)
    return True


def _fold_padding(layer: Layer, node: fx.Node) -> None:
    """Takes over a padding with zeros, as models ported from TensorFlow have before a stride."""
    given, geometry = arguments_of(node), layer.settings.geometry
    axes, amounts = len(geometry.stride), list(given["pad"])
    if layer.settings.op != CONV or given.get("mode", "constant") != "constant" or given["value"]:
        return
    if len(amounts) > 2 * axes or min(amounts, default=-1) < 0:
        return
    if not _take_over(layer, node, {"x": given["self"]}):
        return
    amounts = (amounts + [0] * 2 * axes)[: 2 * axes]
    before = tuple(map(sum, zip(geometry.pad_before, amounts[0::2][::-1])))
    after = tuple(map(sum, zip(geometry.pad_after, amounts[1::2][::-1])))
    geometry = geometry._replace(pad_before=before, pad_after=after)
    layer.settings = layer.settings._replace(geometry=geometry)


def upsampling_factors(node: fx.Node) -> tuple[int, ...] | None:
    """How often each pixel is repeated along each axis, if that is all that the node does."""
    if not name_of(node).startswith("upsample_nearest") or len(node.all_input_nodes) != 1:
        return None
    inputs, outputs = value_of(node.all_input_nodes[0]).shape[2:], value_of(node).shape[2:]
    factors = tuple(out // max(extent, 1) for extent, out in zip(inputs, outputs))
    # A stated factor decides which pixel is read, even where the sizes suggest another.
    stated = arguments_of(node).get("scale_factors", ())
    stated = factors if stated is None else stated
    exact = tuple(map(math.prod, zip(inputs, factors))) == outputs and tuple(stated) == factors
    return factors if exact else None


def _fold_upsampling(layer: Layer, node: fx.Node) -> None:
    """Makes nearest upsampling by s and a filter of k taps one transposed convolution.

    Input i is repeated at s i + r for r below s, and so reaches output s i + r - t + pad through
    tap t. That is a stride of s, and the reversed filter added to itself at s shifts. For 2x and
    3x3, each output then has 4 products instead of 9.
    """
    factors, geometry, w = upsampling_factors(node), layer.settings.geometry, layer.w
    if not factors or layer.settings.op != CONV or max(geometry.stride + geometry.dilation) > 1:
        return
    before, after = (
        tuple(taps - 1 - pad for taps, pad in zip(w.shape[2:], pads))
        for pads in (geometry.pad_before, geometry.pad_after)
    )
    if min(before + after) < 0 or not w.isfinite().all():
        return
    if not _take_over(layer, node, {"x": node.all_input_nodes[0]}):
        return
    w = w.detach().double().flip(list(range(2, w.dim())))
    for axis, factor in enumerate(factors, 2):
        last = w.movedim(axis, -1)
        shifts = [functional.pad(last, (r, factor - 1 - r)) for r in range(factor)]
        w = torch.stack(shifts).sum(0).movedim(-1, axis)
    layer.w = torch.unflatten(w, 0, (geometry.groups, -1)).transpose(1, 2).flatten(0, 1).float()
    geometry = geometry._replace(stride=factors, pad_before=before, pad_after=after)
    layer.settings = layer.settings._replace(op=CONV_TRANSPOSE, geometry=geometry)


def gated_inputs(node: fx.Node) -> dict[str, fx.Node] | None:
    """x and the gate, if the node multiplies each channel of each image by a number of its own."""
    if name_of(node) != "mul" or len(node.all_input_nodes) != 2:
        return None
    result = value_of(node)
    for x, gate in (node.all_input_nodes, node.all_input_nodes[::-1]):
        if name_of(gate) in ("expand", "expand_as"):
            gate = gate.all_input_nodes[0]
        if not all(is_dense_on_cpu(value_of(item)) for item in (x, gate)) or result.dim() < 3:
            return None
        gate_shape = (*result.shape[:2], *[1] * (result.dim() - 2))
        if (value_of(x).shape, value_of(gate).shape) == (result.shape, gate_shape):
            return {"x": x, "gate": gate}
    return None


def take_over_inputs(layer: Layer, constants: Constants, taken: set[fx.Node]) -> None:
    """Fuses what only a convolution reads: a padding, an upsampling and a gate, in that order."""
    for kind in ("pad", "upsample", "gate"):
        node = layer.inputs["x"].node
        if node in taken or node in constants or len(node.users) != 1:
            return
        if name_of(layer.y.node) == "linear":
            return
        if kind == "pad" and name_of(node) in ("pad", "constant_pad_nd"):
            _fold_padding(layer, node)
        elif kind == "upsample":
            _fold_upsampling(layer, node)
        elif kind == "gate" and (inputs := gated_inputs(node)):
            _take_over(layer, node, inputs)
