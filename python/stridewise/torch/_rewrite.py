"""Replacing the layers of a traced graph by runs of the library."""

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from ._aliasing import name_of, writes_in_private, written_by
from ._constants import Constants, drop_identities, find_constants, store_constants
from ._finding import add_steps_between, find_layers
from ._memory import Memory
from ._placement import like_traced
from ._runs import Run
from ._steps import Step, is_view
from ._tracing import Bind, trace

aten = torch.ops.aten
# Where memory is never shared with a later write, a copy serves as well as a view.
_ON_ANY_STRIDES: dict[Any, Any] = {
    aten.view.default: aten.reshape.default,
    aten._unsafe_view.default: aten.reshape.default,
    aten.view_as.default: aten.reshape_as.default,
}
_READS_STRIDES = ("as_strided", "_reshape_alias", "view_as_complex", "resize", "set_")


def _depends_on_strides(node: fx.Node) -> bool:
    """Whether an operator might act differently on inputs in another layout."""
    if node.op != "call_function" or node.target is operator.getitem:
        return False
    # A trace does not show contiguous() where it had nothing to do, and a stranger's operator may
    # rely on it. Whether a write reaches another value may rest on whether a reshape copied.
    name = name_of(node)
    if not name or name.startswith(_READS_STRIDES) or node.target is aten.view.dtype:
        return True
    return bool(written_by(node)) and not writes_in_private(node)


def _downstream(graph: fx.Graph, steps: list[Step]) -> set[fx.Node]:
    reached = {step.y.node for step in steps}
    for node in graph.nodes:
        if not reached.isdisjoint(node.all_input_nodes):
            reached.add(node)
    return reached


def _nodes_of(steps: Iterable[Step]) -> set[fx.Node]:
    return {node for step in steps for node in step.nodes}


def _free_the_layout(graph: fx.Graph, steps: list[Step]) -> set[fx.Node]:
    """Readies the graph for steps that choose their strides. Returns the values that may not."""
    reached, results = _downstream(graph, steps), {step.y.node for step in steps}
    for node in reached:
        node.target = _ON_ANY_STRIDES.get(node.target, node.target)
    # The caller may go on to take a view of an output. With the channels last, PyTorch's group norm
    # takes a variance as a difference of means, which can lose every digit.
    output = next(iter(reversed(graph.nodes)))
    norms = [n for n in reached - _nodes_of(steps) if name_of(n).endswith("group_norm")]
    wanted = [(output, node) for node in output.all_input_nodes if node not in results]
    for reader, node in wanted + [(norm, norm.all_input_nodes[0]) for norm in norms]:
        traced = node.meta["val"]
        if node in reached and traced.layout is torch.strided and traced.is_contiguous():
            with graph.inserting_before(reader):
                reader.replace_input_with(node, graph.call_method("contiguous", (node,)))
    return set(output.all_input_nodes)


def _replaced_nodes(graph: fx.Graph, steps: list[Step]) -> set[fx.Node]:
    """The steps' own nodes, and the views that nothing else reads."""
    replaced, sources = _nodes_of(steps), set(_sources_of(steps))
    for node in reversed(graph.nodes):
        is_spare = is_view(node) or name_of(node) in ("expand", "expand_as")
        if is_spare and replaced.issuperset(node.users) and node not in sources:
            replaced.add(node)
    return replaced


def _group(graph: fx.Graph, steps: list[Step], passed_over: set[fx.Node]) -> list[list[Step]]:
    ending_at = {step.y.node: step for step in steps}
    runs: list[list[Step]] = [[]]
    for node in graph.nodes:
        if step := ending_at.get(node):
            runs[-1].append(step)
        elif node not in passed_over:
            runs.append([])
    return [run for run in runs if run]


def _sources_of(steps: Iterable[Step]) -> list[fx.Node]:
    return list(dict.fromkeys(o.source for step in steps for o in step.inputs.values()))


def _insert_runs(
    module: fx.GraphModule,
    steps: list[Step],
    constants: Constants,
    as_traced: set[fx.Node],
    memory: Memory,
) -> None:
    graph, ends = module.graph, {step.y.node for step in steps} | constants.keys()
    for step in steps:
        for operand in step.inputs.values():
            operand.look_through_views(ends)
    replaced = _replaced_nodes(graph, steps)
    runs = _group(graph, steps, replaced | constants.keys())
    made_in = {step.y.node: number for number, run in enumerate(runs) for step in run}
    inputs = [[n for n in _sources_of(run) if made_in.get(n) != i] for i, run in enumerate(runs)]
    passed_on = {node for nodes in inputs for node in nodes}
    replacements: dict[fx.Node, fx.Node] = {}
    for number, run in enumerate(runs):
        outputs = {
            step.y.node: like_traced(step.y.node) if step.y.node in as_traced else step.new_result()
            for step in run
            if step.y.node in passed_on or not replaced.issuperset(step.y.node.users)
        }
        module.add_module(name := f"run{number}", Run(run, inputs[number], outputs, memory))
        with graph.inserting_before(run[-1].y.node):
            returned = graph.call_module(name, tuple(inputs[number]))
            for index, node in enumerate(outputs):
                replacements[node] = graph.call_function(operator.getitem, (returned, index))
    for node, replacement in replacements.items():
        node.replace_all_uses_with(replacement, lambda user: user not in replaced)
    for node in reversed(list(graph.nodes)):
        if node in replaced:
            graph.erase_node(node)


class Rewritten:
    """A function of tensors with certain shapes, whose layers run on the library."""

    def __init__(
        self,
        bind: Bind,
        state: Sequence[Tensor],
        inputs: Sequence[Tensor],
        policy: int,
        memory: Memory,
    ) -> None:
        module, self._rebuild = trace(bind, state, inputs)
        graph = module.graph
        drop_identities(graph)
        constants = find_constants(module)
        steps = find_layers(graph, constants, policy)
        if any(map(_depends_on_strides, _downstream(graph, steps) - _nodes_of(steps))):
            as_traced = {step.y.node for step in steps}
        else:
            steps = add_steps_between(graph, constants, steps)
            as_traced = _free_the_layout(graph, steps)
        _insert_runs(module, steps, constants, as_traced, memory)
        store_constants(module, constants)
        module.recompile()
        self._module, self._forward = module, module.forward

    def __call__(self, *inputs: Tensor) -> Any:
        """Computes the function."""
        return self._rebuild(self._forward(*inputs))

    def describe(self) -> list[str]:
        """A line for each run and step, and one for the operators that are left."""
        lines = []
        for run in self._module.children():
            if isinstance(run, Run):
                lines += ["one call into C:", *(f"  {line}" for line in run.describe())]
        nodes = self._module.graph.nodes
        left = Counter(
            str(n.target).split(".")[1]
            for n in nodes
            if isinstance(n.target, torch._ops.OpOverload)
        )
        counts = ", ".join(f"{count} {name}" for name, count in left.most_common())
        return [*lines, f"left to PyTorch: {counts or 'nothing'}"]
