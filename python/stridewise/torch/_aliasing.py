"""Which values of a graph may share memory, and which operators write to them."""

import operator
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils import _pytree as pytree


def arguments_of(node: fx.Node) -> dict[str, Any]:
    """An operator's arguments by name, with the defaults filled in."""
    schema = node.target._schema  # type: ignore[union-attr]
    named = {argument.name: argument.default_value for argument in schema.arguments}
    return named | dict(zip(named, node.args)) | dict(node.kwargs)


def name_of(node: fx.Node) -> str:
    """The name of an ATen operator without its overload, or else the empty string."""
    target = node.target
    if isinstance(target, torch._ops.OpOverload) and target.namespace == "aten":
        return str(target._schema.name).removeprefix("aten::")
    return ""


def written_by(node: fx.Node) -> list[fx.Node]:
    """The values that an operator changes in place."""
    if not isinstance(node.target, torch._ops.OpOverload):
        return []
    named = arguments_of(node)
    written = [
        named[argument.name]
        for argument in node.target._schema.arguments
        if argument.alias_info and argument.alias_info.is_write
    ]
    # The norms update their running statistics, though their schemas do not say so.
    if named.get("training") or named.get("use_input_stats"):
        written += [named.get("running_mean"), named.get("running_var")]
    return [item for item in pytree.tree_leaves(written) if isinstance(item, fx.Node)]


def _storages(node: fx.Node) -> set[int]:
    values = pytree.tree_leaves(node.meta.get("val"))
    dense = [v for v in values if isinstance(v, Tensor) and v.layout is torch.strided]
    return {value.untyped_storage()._cdata for value in dense}


def viewed_by(node: fx.Node) -> list[fx.Node]:
    """The inputs whose memory a result may share, whatever their strides turn out to be."""
    if node.target is operator.getitem:
        return node.all_input_nodes
    if not isinstance(node.target, torch._ops.OpOverload):
        return []
    if any(result.alias_info for result in node.target._schema.returns):
        return written_by(node) or node.all_input_nodes[:1]
    # A composite operator, such as type_as, may return its input without declaring that.
    own = _storages(node)
    return [source for source in node.all_input_nodes if own & _storages(source)]


def roots_of(node: fx.Node) -> set[fx.Node]:
    """The values that own the memory of this one."""
    roots, seen, pending = set(), {node}, [node]
    while pending:
        sources = viewed_by(current := pending.pop())
        if not sources:
            roots.add(current)
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return roots


def writes_in_private(node: fx.Node) -> bool:
    """Whether nothing but an in-place operator's result can show what it wrote, as in x.relu_()."""
    while True:
        written = written_by(node)
        if len(written) != 1 or written[0].op != "call_function":
            return False
        (target,) = written
        # In a trace, whatever reads the tensor afterwards is a user of the in-place operator.
        if any(target in viewed_by(user) for user in target.users if user is not node):
            return False
        if not viewed_by(target):
            return True
        node = target


def is_written(value: fx.Node, first: fx.Node, last: fx.Node) -> bool:
    """Whether an operator between two others may change a value."""
    node = first.next
    while node is not last:
        for target in written_by(node):
            ours, theirs = roots_of(value), roots_of(target)
            # The caller's tensors may be views of each other.
            inputs = all(any(r.op == "placeholder" for r in roots) for roots in (ours, theirs))
            if inputs or ours & theirs:
                return True
        node = node.next
    return False
