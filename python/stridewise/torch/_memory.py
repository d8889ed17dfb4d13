"""The memory that all the graphs of one model share: packed weights, and scratch."""

import hashlib
import threading
import weakref
from dataclasses import dataclass

import torch
from torch import Tensor

from .._arrays import tensor_layout
from .._errors import Unsupported
from .._library import call, load
from .._plans import Operands, Plan
from ._layers import Layer


@dataclass
class Packed:
    """Weights in the order that a plan reads."""

    data: Tensor
    weights_format: int


def _bytes(size: int) -> Tensor:
    """PyTorch aligns its memory to a cache line."""
    return torch.empty(size, dtype=torch.uint8, device="cpu")


class Memory:
    """What the runs of a model have in common."""

    def __init__(self) -> None:
        self._packed: weakref.WeakValueDictionary[object, Packed] = weakref.WeakValueDictionary()
        self._local = threading.local()

    def scratch(self, size: int) -> Tensor:
        """This thread's buffer. Every run uses the same one, so that it stays in cache."""
        buffer: Tensor | None = getattr(self._local, "buffer", None)
        if buffer is None or buffer.numel() < size:
            buffer = self._local.buffer = _bytes(size)
        return buffer

    def plan(
        self, layer: Layer, tensors: dict[str, Tensor], threads: int, packed: Packed | None
    ) -> tuple[Plan, Packed]:
        """Plans a layer on weights that are packed already, and packs them only if none fit."""
        w = tensor_layout("w", torch.empty(layer.w.shape, dtype=torch.float32, device="meta"))
        layouts = {
            name: tensor_layout(name, tensor.flatten(1) if name == "gate" else tensor)
            for name, tensor in tensors.items()
        }
        layouts["bias"] = "f32", tuple(layer.bias.shape), (4,)
        if layer.slope is not None:
            layouts["slope"] = layouts["bias"]
        operands = Operands(w=w, **layouts)

        def plan_for(weights_format: int) -> Plan:
            settings = layer.settings
            return Plan(
                settings, operands, "cpu", threads, prepacked=True, weights_format=weights_format
            )

        def reuse(candidate: Packed | None) -> tuple[Plan, Packed] | None:
            try:
                return (plan_for(candidate.weights_format), candidate) if candidate else None
            except Unsupported:
                return None

        if found := reuse(packed):
            return found
        # Each trace computes its weights anew, so only their contents show that they are the same.
        weights = layer.folded_weights()
        digest = hashlib.sha256(weights.numpy().data).digest()
        key = digest, w, layer.settings.op, layer.settings.geometry
        if found := reuse(self._packed.get(key)):
            return found
        plan = plan_for(0)
        packed = Packed(_bytes(plan.packed_size), plan.weights_format)
        addresses = weights.data_ptr(), packed.data.data_ptr()
        call(load().sw_plan_pack, plan.handle, *addresses, plan.packed_size)
        self._packed.setdefault(key, packed)
        return plan, packed
