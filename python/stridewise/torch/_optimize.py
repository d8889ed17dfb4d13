"""Making a copy of a model whose layers run on the library."""

import copy
import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm
from torch.utils import _pytree as pytree

from .._settings import Policy, read_policy
from ._memory import Memory
from ._rewrite import Rewritten
from ._snapshot import Snapshot
from ._tracing import Untraceable
from ._variants import (
    Variants,
    left_to_pytorch,
    may_rewrite,
    needs_gradient,
    signature,
    with_tensors,
)

Model = TypeVar("Model", bound=nn.Module)


class _Shared:
    """What the modules of one optimized model have in common. A copy starts with no memory."""

    def __init__(self, policy: int) -> None:
        self.policy, self.memory = policy, Memory()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (self.policy,)


class _Forward:
    """Stands in for a module's `forward`.

    Every module with weights gets one. Where a module cannot be traced, its own code runs, and so
    reaches those of its children.
    """

    def __init__(self, module: nn.Module, own: Callable[..., Any] | None, shared: _Shared) -> None:
        self.module, self.own, self.shared = module, own, shared
        self.variants = Variants()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"variants": Variants()}

    @property
    def __wrapped__(self) -> Any:
        """The module's own `forward`, under the name that inspect.signature follows."""
        return self.own or type(self.module).forward.__get__(self.module)

    @property
    def __code__(self) -> Any:
        """torch.export reads this of a module's `forward`."""
        return self.__wrapped__.__code__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.module.training or not may_rewrite():
            return self.__wrapped__(*args, **kwargs)
        structure, values = None, list(args)
        if kwargs or not all(isinstance(value, Tensor) for value in args):
            values, structure = pytree.tree_flatten((args, kwargs))
        kind = signature(values)
        if kind is None or needs_gradient(values):
            return self.__wrapped__(*args, **kwargs)
        key = kind, structure and str(structure)
        variant = self.variants.find(
            key, lambda: Snapshot([self.module]), lambda: self._rewrite(values, structure)
        )
        if variant.graph:
            return variant.graph(*[value for value in values if isinstance(value, Tensor)])
        if variant.is_new:
            with left_to_pytorch():
                return self.__wrapped__(*args, **kwargs)
        return self.__wrapped__(*args, **kwargs)

    def _rewrite(self, values: list[Any], structure: Any) -> Rewritten:
        for name, child in self.module.named_modules():
            if child.training:
                raise Untraceable(f"{name} is in training mode")
            if name and (child._forward_hooks or child._forward_pre_hooks):
                raise Untraceable(f"{name} has a hook")
        state = Snapshot([self.module]).tensors
        if any(tensor.requires_grad for tensor in state):
            raise Untraceable("one of its tensors requires a gradient")

        def call(spare: nn.Module, *inputs: Tensor) -> Any:
            filled = with_tensors(values, inputs)
            args, kwargs = pytree.tree_unflatten(filled, structure) if structure else (filled, {})
            before = Snapshot([spare, args, kwargs])
            result = spare.forward(*args, **kwargs)
            if not before.has_same_objects():
                raise Untraceable(
                    "it changes its own attributes, or a list or dict that it is given"
                )
            return result

        def bind(copies: list[Tensor]) -> Callable[..., Any]:
            # The trace runs on a copy of the module, so that it can leave no fake tensor behind.
            spare = copy.deepcopy(self.module, dict(zip(map(id, state), copies)))
            return functools.partial(call, spare)

        inputs = [value for value in values if isinstance(value, Tensor)]
        return Rewritten(bind, state, inputs, self.shared.policy, self.shared.memory)


def _frozen_copy(model: Model) -> Model:
    # deepcopy refuses a tensor that was computed with autograd, as weight_norm's weights are.
    computed = [tensor for tensor in Snapshot([model]).tensors if not tensor.is_leaf]
    frozen = copy.deepcopy(model, {id(tensor): tensor.detach().clone() for tensor in computed})
    for module in frozen.modules():
        # These hooks compute the same weights on each call. Removing one leaves its result.
        for key, hook in list(module._forward_pre_hooks.items()):
            if isinstance(hook, WeightNorm | SpectralNorm | BasePruningMethod):
                hook.remove(module)
                del module._forward_pre_hooks[key]
    for tensor in Snapshot([frozen]).tensors:
        if tensor.requires_grad and tensor.is_leaf:
            tensor.requires_grad_(False)
    return frozen


def optimize(model: Model, example_inputs: Any = None, *, policy: Policy = None) -> Model:
    """Returns a copy of a model, for inference on the CPU, whose layers run on Stridewise.

    Batch norms are folded into the convolutions and linear layers before them, biases, residuals
    and activations are fused, and weights are packed. Pools, norms and concatenations between the
    layers run in C too. Every other operator is left to PyTorch.
    The copy takes inputs of any size, tracing itself again for each new one. Threads may share it.

    Args:
        model: A module in evaluation mode. It is left as it was.
        example_inputs: A tensor, a tuple of arguments, or a dict of keyword arguments. The copy is
            called once with them, and its weights are packed to suit their size. With None, that
            waits for the first call.
        policy: What the arithmetic may do, as in `stridewise.conv`.

    Warns:
        UserWarning: The model cannot be traced whole, so only its submodules are optimized.
    """
    if not isinstance(model, nn.Module) or isinstance(model, torch.jit.ScriptModule):
        raise TypeError(f"model must be a torch.nn.Module in Python, not {type(model).__name__}")
    for name, module in model.named_modules():
        if module.training:
            raise ValueError(f"{name or 'model'} is in training mode; call model.eval() first")
    shared = _Shared(read_policy(policy))
    with torch.inference_mode(False):
        fast = _frozen_copy(model)
    for module in fast.modules():
        has_weights = any(parameter.dim() > 1 for parameter in module.parameters())
        if (has_weights or module is fast) and not isinstance(module, torch.jit.ScriptModule):
            own = vars(module).get("forward")
            module.forward = _Forward(module, own.own if isinstance(own, _Forward) else own, shared)
    if example_inputs is not None:
        _warm_up(fast, example_inputs)
    return fast


def _warm_up(fast: nn.Module, example_inputs: Any) -> None:
    # A model may write to its inputs or its own state, and an example must not count as a call.
    inputs = pytree.tree_map_only(Tensor, lambda t: t.detach().clone(), example_inputs)
    args = inputs if isinstance(inputs, tuple | list) else (inputs,)
    args, kwargs = ((), inputs) if isinstance(inputs, Mapping) else (args, {})
    before = Snapshot([fast])
    buffers = [tensor for tensor in before.tensors if not isinstance(tensor, nn.Parameter)]
    saved = [(buffer, buffer._version, buffer.clone()) for buffer in buffers]
    with torch.no_grad():
        fast(*args, **kwargs)
        before.restore_objects()
        for buffer, version, contents in saved:
            if buffer._version != version:
                buffer.copy_(contents)
    forward = vars(fast)["forward"]
    reasons = [variant.reason for variant in forward.variants.kept.values()]
    if not reasons:
        message = "is left to PyTorch where an argument is no tensor on the CPU, number or string"
    elif reasons[0]:
        message = f"cannot be traced whole, because {reasons[0]}. Its submodules are optimized"
    else:
        return
    warnings.warn(f"{type(fast).__name__} {message}.", stacklevel=3)


def explain(model: nn.Module) -> str:
    """Says, in words for people, how an optimized model has run each kind of input so far."""
    if not isinstance(vars(model).get("forward"), _Forward):
        raise TypeError("model must be a result of stridewise.torch.optimize")
    lines = []
    for name, module in model.named_modules():
        forward = vars(module).get("forward")
        kept: dict[Any, Any] = forward.variants.kept if isinstance(forward, _Forward) else {}
        for (kind, _), variant in kept.items():
            shapes = ", ".join(str(list(part[0])) for part in kind if len(part) == 3)
            lines.append(f"{name or type(model).__name__} on {shapes}")
            reason = f"not traced, because {variant.reason or 'no two calls were alike'}"
            lines += [
                f"  {line}" for line in (variant.graph.describe() if variant.graph else [reason])
            ]
    return "\n".join(lines)
