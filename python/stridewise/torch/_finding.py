"""Choosing the steps of a graph."""

from dataclasses import dataclass

from torch import fx

from .._settings import read_activation
from ._aliasing import arguments_of, is_written, name_of, writes_in_private, written_by
from ._constants import Constants
from ._epilogues import absorb, absorb_all, activation_of
from ._glue import Glue, begin_glue
from ._layers import begin_layer, gated_inputs, identity_layer, is_dense_on_cpu, take_over_inputs
from ._steps import Operand, Step, as_images, value_of, with_channels_at

# With fewer channels than a vector holds, PyTorch is the faster on each element.
_FEWEST_CHANNELS = 16


@dataclass
class Concatenation(Step):
    """Its inputs are the parts, in order along the channels. A run makes them where they belong."""

    # The parts whose own steps would have their channels along the same axis. The rest are copied.
    made_in_place: frozenset[fx.Node] = frozenset()


class _Finder:
    def __init__(self, graph: fx.Graph, constants: Constants) -> None:
        self.constants = constants
        self.taken: set[fx.Node] = set()
        self.ending_at: dict[fx.Node, Step] = {}
        self.returned = set(next(iter(reversed(graph.nodes))).all_input_nodes)

    def add(self, step: Step) -> None:
        self.taken.update(step.nodes)
        self.ending_at[step.y.node] = step

    def contiguous_axis(self, node: fx.Node) -> int | None:
        """The axis of a value along which an earlier step will have put its channels."""
        if not is_dense_on_cpu(value_of(node)) or not 2 <= value_of(node).dim() <= 5:
            return None
        operand = as_images(node).look_through_views(self.ending_at)
        step = self.ending_at.get(operand.source)
        if not step or step.is_planar or operand.source in self.returned:
            return None
        value = operand.within(step.new_result())
        axes = range(value_of(node).dim())
        return next((a for a in axes if value.stride(a) == 1 and value.shape[a] > 1), None)

    def glue(self, node: fx.Node) -> Step | None:
        step = begin_glue(node, self.constants)
        if not step or node in self.returned:
            return None
        x = step.inputs["x"]
        if self.contiguous_axis(x.node) != x.axes[1]:
            return None
        if step.function == "group_norm" and len(node.users) == 1:
            self.activate(step, *node.users)
        return step

    def activate(self, norm: Glue, user: fx.Node) -> None:
        activation = activation_of(user)
        if not activation or user in self.returned or "out" in user.kwargs:
            return
        if written_by(user) and not writes_in_private(user):
            return
        if not is_written(norm.inputs["x"].node, norm.y.node, user):
            norm.activation, norm.y = read_activation(activation), Operand(user, norm.y.axes)
            norm.nodes.append(user)

    def concatenation(self, node: fx.Node) -> Step | None:
        if name_of(node) not in ("cat", "concat", "concatenate") or "out" in node.kwargs:
            return None
        given, result = arguments_of(node), value_of(node)
        parts, axis = given["tensors"], given["dim"] % result.dim()
        values = [value_of(part) for part in parts]
        if not all(is_dense_on_cpu(value) and value.dtype == result.dtype for value in values):
            return None
        if axis not in map(self.contiguous_axis, parts) or node in self.returned:
            return None
        inputs = {str(at): with_channels_at(part, axis) for at, part in enumerate(parts)}
        alike = frozenset(part for part in parts if self.contiguous_axis(part) == axis)
        return Concatenation(inputs, with_channels_at(node, axis), [node], made_in_place=alike)

    def elementwise(self, node: fx.Node) -> Step | None:
        gated = gated_inputs(node)
        for x in [gated["x"]] if gated else node.all_input_nodes:
            axis = self.contiguous_axis(x)
            if axis is None or value_of(x).shape[axis] < _FEWEST_CHANNELS:
                continue
            layer = identity_layer(with_channels_at(x, axis))
            if gated and axis == 1:
                layer.inputs["gate"], layer.y = as_images(gated["gate"]), as_images(node)
                layer.nodes.append(node)
            elif not absorb(layer, node, self.constants):
                continue
            absorb_all(layer, self.constants, self.taken)
            return layer
        return None


def find_layers(graph: fx.Graph, constants: Constants, policy: int) -> list[Step]:
    """The convolutions and linear layers that the library can run. The graph is left as it is."""
    layers: list[Step] = []
    taken: set[fx.Node] = set()
    for node in graph.nodes:
        if layer := begin_layer(node, constants, policy):
            take_over_inputs(layer, constants, taken)
            absorb_all(layer, constants, taken)
            taken.update(layer.nodes)
            layers.append(layer)
    return layers


def add_steps_between(graph: fx.Graph, constants: Constants, layers: list[Step]) -> list[Step]:
    """The layers, and steps for the operators that read their results with the channels last."""
    finder = _Finder(graph, constants)
    for layer in layers:
        finder.add(layer)
    for node in graph.nodes:
        if node in finder.taken or node in constants or not name_of(node):
            continue
        if step := finder.glue(node) or finder.concatenation(node) or finder.elementwise(node):
            finder.add(step)
    return list(finder.ending_at.values())
