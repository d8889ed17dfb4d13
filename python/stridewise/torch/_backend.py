"""The backend "stridewise" of torch.compile."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx

from .._settings import read_policy
from ._memory import Memory
from ._rewrite import Rewritten
from ._snapshot import Snapshot
from ._variants import Variants, may_rewrite, needs_gradient, signature, with_tensors


class _Weights(Snapshot):
    """Also compares running statistics, which a batch norm updates without counting a version."""

    def __init__(self, tensors: list[Tensor]) -> None:
        super().__init__(tensors)
        buffers = [tensor for tensor in tensors if not isinstance(tensor, torch.nn.Parameter)]
        self._vectors = [b for b in buffers if b.dim() == 1 and b.is_floating_point() and b.is_cpu]
        self._statistics = self._read()

    def _read(self) -> Tensor:
        return torch.cat(self._vectors or [torch.zeros(1)]).view(torch.uint8)

    def holds(self) -> bool:
        return super().holds() and torch.equal(self._read(), self._statistics)


def _is_weight(value: object) -> bool:
    """Dynamo passes a module's parameters and buffers as inputs, and marks the buffers."""
    return isinstance(value, torch.nn.Parameter) or bool(
        getattr(value, "_dynamo_static_input_type", None)
    )


def backend(
    graph: fx.GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """Does for each of torch.compile's graphs what `optimize` does for a model.

    Use it as `torch.compile(model, backend="stridewise")`, under `torch.no_grad()`. The only option
    is "policy", as in `stridewise.conv`. Weights that change are packed again.
    """
    if unknown := set(options or ()) - {"policy"}:
        raise ValueError(f"options has {sorted(unknown)}, but the only one is 'policy'")
    policy = read_policy((options or {}).get("policy"))
    if needs_gradient([*example_inputs, *graph.parameters()]):
        warnings.warn(
            "The backend 'stridewise' is for inference, and leaves a graph that needs gradients to "
            "PyTorch. Call the model under torch.no_grad().",
            stacklevel=2,
        )
        return graph.forward
    fixed = [index for index, value in enumerate(example_inputs) if _is_weight(value)]
    varying = [index for index, value in enumerate(example_inputs) if not _is_weight(value)]
    own = [*graph.parameters(), *graph.buffers()]
    variants, memory = Variants(), Memory()

    def run(*arguments: Any) -> Any:
        values, weights = [arguments[i] for i in varying], [arguments[i] for i in fixed]
        kind = signature(values)
        if kind is None or not may_rewrite():
            return graph.forward(*arguments)
        tensors = [value for value in values if isinstance(value, Tensor)]

        def call(copies: list[Tensor], *inputs: Tensor) -> Any:
            filled = dict(zip(fixed, copies)) | dict(zip(varying, with_tensors(values, inputs)))
            return graph.forward(*(filled[index] for index in sorted(filled)))

        def rewrite() -> Rewritten:
            return Rewritten(lambda copies: partial(call, copies), weights, tensors, policy, memory)

        # Modules of one class share a graph. A variant holds its weights, so no id is reused.
        key = kind, tuple(map(id, weights))
        found = variants.find(key, lambda: _Weights(weights + own), rewrite)
        return found.graph(*tensors) if found.graph else graph.forward(*arguments)

    return run
