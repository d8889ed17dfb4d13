"""Running consecutive steps in one call into C."""

import ctypes
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx

from .._library import BUFFERS_SIZE, Buffers, call
from .._plans import usable_threads
from . import _glue
from ._layers import Layer
from ._memory import Memory, Packed
from ._placement import Place, Placement, like_traced
from ._steps import Step

_PROGRAMS = 16  # kept by each run, for different strides and numbers of threads


@dataclass
class _Call:
    """A step, ready for operands with certain strides."""

    function: int | None  # as swg_run takes them
    argument: int | None
    name: str
    workspace_size: int
    constants: dict[str, Tensor]  # named as in sw_buffers
    kept: object  # whatever `argument` points to
    packed: Packed | None = None


@dataclass
class _Program:
    placement: Placement
    calls: list[_Call]
    scratch_size: int
    bound: threading.local  # each thread's sw_buffers


class Run(torch.nn.Module):
    """Steps with nothing of PyTorch's between them."""

    def __init__(
        self,
        steps: list[Step],
        inputs: list[fx.Node],
        outputs: dict[fx.Node, Tensor],
        memory: Memory,
    ) -> None:
        """Each output comes with a tensor that has no data, and the strides that it should get."""
        super().__init__()
        self.steps, self.inputs, self.outputs, self.memory = steps, inputs, outputs, memory
        self.expected = [(t.shape, t.dtype) for t in map(like_traced, inputs)]
        self.results = [(t.shape, t.stride(), t.dtype) for t in outputs.values()]
        self.programs: dict[object, _Program] = {}

    def _prepare(
        self, step: Step, places: dict[str, Place], threads: int, earlier: _Call | None
    ) -> _Call:
        tensors = {name: place.tensor for name, place in places.items()}
        if isinstance(step, _glue.Glue):
            arguments, applied = step.prepare(tensors["x"], tensors["y"], threads)
            glue = _glue.library()
            function = ctypes.cast(getattr(glue, f"swg_{step.function}"), ctypes.c_void_p).value
            address, size = ctypes.addressof(arguments), glue.swg_workspace_size(arguments)
            return _Call(function, address, "glue", size, step.constants, (arguments, applied))
        assert isinstance(step, Layer)
        plan, packed = self.memory.plan(step, tensors, threads, earlier.packed if earlier else None)
        constants = {"bias": step.bias.float(), "packed_weights": packed.data}
        if step.slope is not None:
            constants["slope"] = step.slope
        return _Call(None, plan.handle, plan.solver, plan.workspace_size, constants, plan, packed)

    def _plan(self, inputs: Sequence[Tensor], threads: int) -> _Program:
        given = {node: like_traced(node, t.stride()) for node, t in zip(self.inputs, inputs)}
        placement = Placement(self.steps, given, self.outputs)
        earlier = next(iter(self.programs.copy().values()), None)
        calls = [
            self._prepare(step, places, threads, earlier.calls[at] if earlier else None)
            for at, (step, places) in enumerate(placement.calls)
        ]
        size = placement.size + max(item.workspace_size for item in calls)
        return _Program(placement, calls, size, threading.local())

    def _bind(self, program: _Program, scratch: int) -> tuple[Any, ...]:
        """The arguments of swg_run, and the fields that each call must fill in."""
        placement, count = program.placement, len(program.calls)
        visible = {node: index for index, node in enumerate([*self.inputs, *self.outputs])}
        all_buffers, blanks = [], []
        for item, (_, places) in zip(program.calls, placement.calls):
            addresses = {name: tensor.data_ptr() for name, tensor in item.constants.items()}
            buffers = Buffers(BUFFERS_SIZE, workspace=scratch + placement.size, **addresses)
            buffers.workspace_size = program.scratch_size - placement.size
            for name, place in places.items():
                if place.owner in visible:
                    blanks.append((buffers, name, visible[place.owner], place.offset))
                else:
                    setattr(buffers, name, scratch + placement.offsets[place.owner] + place.offset)
            all_buffers.append(ctypes.pointer(buffers))
        functions = (ctypes.c_void_p * count)(*(item.function for item in program.calls))
        steps = (ctypes.c_void_p * count)(*(item.argument for item in program.calls))
        arguments = count, functions, steps, (ctypes.POINTER(Buffers) * count)(*all_buffers)
        return scratch, arguments, blanks

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        """Runs the steps, and returns new tensors."""
        threads = usable_threads(torch.get_num_threads())
        key = threads, *[(tensor.stride(), tensor.shape, tensor.dtype) for tensor in inputs]
        program = self.programs.get(key)
        if not program:
            # The plans read by address, so they must never trust a trace that an operator belies.
            if [(tensor.shape, tensor.dtype) for tensor in inputs] != self.expected:
                raise RuntimeError("an operator gave another shape or type than when it was traced")
            program = self._plan(inputs, threads)
            self.programs = dict(list(self.programs.items())[1 - _PROGRAMS :]) | {key: program}

        results = [
            torch.empty_strided(shape, strides, dtype=dtype, device="cpu")
            for shape, strides, dtype in self.results
        ]
        addresses = [tensor.data_ptr() for tensor in (*inputs, *results)]
        scratch = self.memory.scratch(program.scratch_size)
        bound = getattr(program.bound, "arrays", None)
        if not bound or bound[0] != scratch.data_ptr():
            bound = program.bound.arrays = self._bind(program, scratch.data_ptr())
        _, arguments, blanks = bound
        for struct, name, index, offset in blanks:
            setattr(struct, name, addresses[index] + offset)
        call(_glue.library().swg_run, *arguments)
        return results

    def describe(self) -> list[str]:
        """A line for each call: what it fuses, its solver and its result."""
        program = next(iter(self.programs.values()), None)
        if not program:
            return [f"{step.names()}: not yet planned" for step in self.steps]
        return [
            f"{step.names() or 'copy'}: {item.name}, {list(places['y'].tensor.shape)}"
            for item, (step, places) in zip(program.calls, program.placement.calls)
        ]
