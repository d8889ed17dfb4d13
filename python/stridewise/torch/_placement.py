"""Where the values of a run lie: in tensors that PyTorch sees, or in a scratch that is reused."""

from dataclasses import dataclass

import torch
from torch import Tensor, fx

from ._finding import Concatenation
from ._layers import identity_layer
from ._steps import Operand, Step, value_of

_LINE = 64


@dataclass
class Place:
    """An operand: the value that owns its memory, and a tensor with no data for where in that."""

    owner: fx.Node
    tensor: Tensor

    @property
    def offset(self) -> int:
        """In bytes."""
        return int(self.tensor.storage_offset()) * self.tensor.element_size()


def like_traced(node: fx.Node, strides: tuple[int, ...] | None = None) -> Tensor:
    """A tensor with no data, and by default the strides that PyTorch would have given it."""
    value = value_of(node)
    strides = value.stride() if strides is None else strides
    return torch.empty_strided(value.shape, strides, dtype=value.dtype, device="meta")


class Placement:
    """The calls of a run, each with the places of its operands."""

    def __init__(
        self, steps: list[Step], inputs: dict[fx.Node, Tensor], outputs: dict[fx.Node, Tensor]
    ) -> None:
        self._visible = inputs | outputs
        self._places = {node: Place(node, tensor) for node, tensor in self._visible.items()}
        # A concatenation comes after its parts, and may itself be part of another.
        copies = {step.y.node: self._place_result(step) for step in reversed(steps)}
        self.calls: list[tuple[Step, dict[str, Place]]] = []
        for step in steps:
            for part, destination in copies[step.y.node]:
                self.calls.append((identity_layer(part), {"x": self._at(part), "y": destination}))
            if not isinstance(step, Concatenation):
                operands = step.inputs | {"y": step.y}
                self.calls.append((step, {name: self._at(o) for name, o in operands.items()}))
        self.offsets: dict[fx.Node, int] = {}  # of the values in the scratch
        self.size = self._share_scratch()

    def _at(self, operand: Operand) -> Place:
        place = self._places[operand.source]
        return Place(place.owner, operand.within(place.tensor))

    def _place_result(self, step: Step) -> list[tuple[Operand, Place]]:
        """Returns the parts of a concatenation that lie elsewhere, and where to copy each."""
        node = step.y.node
        whole = self._places.setdefault(node, Place(node, step.new_result()))
        if not isinstance(step, Concatenation):
            return []
        axis, parts = step.y.axes[1], list(step.inputs.values())
        widths = [value_of(part.node).shape[axis] for part in parts]
        copies = []
        for part, piece in zip(parts, torch.split(whole.tensor, widths, axis)):
            if part.views or part.node in self._places or part.node not in step.made_in_place:
                copies.append((part, Place(whole.owner, step.y.within(piece))))
            else:
                self._places[part.node] = Place(whole.owner, piece)
        return copies

    def _share_scratch(self) -> int:
        """Gives each value the lowest place that is free while it lives. Returns the bytes."""
        last_use = {p.owner: at for at, (_, ps) in enumerate(self.calls) for p in ps.values()}
        sizes: dict[fx.Node, int] = {}
        for at, (_, places) in enumerate(self.calls):
            y = places["y"]
            if y.owner in self._visible or y.owner in sizes:
                continue
            live = [node for node in sizes if last_use[node] >= at]
            whole = self._places[y.owner].tensor
            size = sizes[y.owner] = -(-whole.numel() * whole.element_size() // _LINE) * _LINE
            old = places.get("residual")
            if old and old.owner in live and last_use[old.owner] == at and self._covers(places):
                # The library may add to a residual in place, which touches half as much memory.
                self.offsets[y.owner] = self.offsets[old.owner]
                continue
            offset = 0
            for other in sorted(live, key=self.offsets.__getitem__):
                if self.offsets[other] < offset + size:
                    offset = max(offset, self.offsets[other] + sizes[other])
            self.offsets[y.owner] = offset
        return max((self.offsets[node] + size for node, size in sizes.items()), default=0)

    def _covers(self, places: dict[str, Place]) -> bool:
        """Whether y and the residual are whole values that lie alike, with no other input there."""
        y, old = places["y"], places["residual"]
        return (
            (old.tensor.stride(), old.tensor.dtype) == (y.tensor.stride(), y.tensor.dtype)
            and all(p.tensor.numel() == self._places[p.owner].tensor.numel() for p in (y, old))
            and sum(place.owner is old.owner for place in places.values()) == 1
        )
