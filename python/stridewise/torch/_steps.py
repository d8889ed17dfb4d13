"""What a run is made of: steps, which read and write their operands through views."""

import operator
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx

from ._aliasing import name_of

# These give a view whatever their input's strides are. So do the reshapes, if they only add or
# remove axes of extent 1.
_VIEWS = ("permute", "transpose", "mT", "t", "slice", "narrow", "select", "squeeze", "unsqueeze")
_SPLITS = ("chunk", "split", "split_with_sizes")
_RESHAPES = ("view", "reshape", "flatten", "_unsafe_view")


def value_of(node: fx.Node) -> Any:
    """The fake tensor of the trace."""
    return node.meta.get("val")


def _long_axes(node: fx.Node) -> list[int]:
    return [extent for extent in value_of(node).shape if extent != 1]


def is_view(node: fx.Node) -> bool:
    """Whether a step can read the node's only input in its stead."""
    if len(node.all_input_nodes) != 1:
        return False
    (source,) = node.all_input_nodes
    if node.target is operator.getitem:
        return name_of(source) in _SPLITS and is_view(source)
    if name_of(node) in _RESHAPES and node.target is not torch.ops.aten.view.dtype:
        return _long_axes(node) == _long_axes(source)
    return name_of(node) in _VIEWS + _SPLITS


def _view_function(node: fx.Node) -> Callable[[Any], Any]:
    """It holds the node's arguments, which erasing the node from its graph would clear."""
    target: Any = node.target
    arguments, keywords = node.args[1:], node.kwargs
    if name_of(node) in _RESHAPES:
        target, arguments, keywords = torch.reshape, (value_of(node).shape,), {}
    return lambda value: target(value, *arguments, **keywords)


class Operand:
    """A node's value, with its axes in the library's order: images, channels, and then space."""

    def __init__(self, node: fx.Node, axes: tuple[int, ...]) -> None:
        self.node, self.axes = node, axes
        self.source = node  # the value whose memory is read
        self.views: list[Callable[[Any], Any]] = []  # from the source to the node

    def look_through_views(self, ends: Container[fx.Node]) -> "Operand":
        """Follows the views back, but not past one of `ends`."""
        while self.source not in ends and is_view(self.source):
            self.views.insert(0, _view_function(self.source))
            (self.source,) = self.source.all_input_nodes
        return self

    def within(self, value: Tensor) -> Tensor:
        """The operand, given a tensor with the source's strides. It has three axes or more."""
        for view in self.views:
            value = view(value)
        ordered = value.permute(self.axes)
        return ordered if ordered.dim() > 2 else ordered[..., None]


def as_images(node: fx.Node) -> Operand:
    """For a value whose channels are its second axis."""
    return Operand(node, tuple(range(value_of(node).dim())))


def with_channels_at(node: fx.Node, axis: int) -> Operand:
    """For a value of two axes or more. Rows of a matrix count as images."""
    others = [a for a in range(value_of(node).dim()) if a != axis % value_of(node).dim()]
    return Operand(node, (others[0], axis % value_of(node).dim(), *others[1:]))


@dataclass
class Step:
    """Some nodes of the graph, as one call. Operands are named as in sw_buffers."""

    inputs: dict[str, Operand]
    y: Operand
    nodes: list[fx.Node]  # those that it replaces, of which y's is the last
    is_planar: bool = False  # otherwise it would have y's channels last

    def new_result(self) -> Tensor:
        """A tensor with no data, and the strides that suit y best."""
        value = value_of(self.y.node)
        images, channels, *space = self.y.axes
        order = (images, channels, *space) if self.is_planar else (images, *space, channels)
        return torch.empty_permuted(value.shape, order, dtype=value.dtype, device="meta")

    def names(self) -> str:
        """The operators that it stands for."""
        return " + ".join(name_of(node).rstrip("_") for node in self.nodes)
