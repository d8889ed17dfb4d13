"""Layouts, problems, contexts and plans of the C library."""

import ctypes
import functools
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from . import _library
from ._library import MAX_RANK, call, load
from ._settings import Settings

# The name of a type, the extents, and the strides in bytes. It is a plain tuple because each call
# makes several, as keys of the cache of plans.
Layout = tuple[str, tuple[int, ...], tuple[int, ...]]


class Operands(NamedTuple):
    """The layouts of a problem."""

    x: Layout
    w: Layout
    bias: Layout | None = None
    residual: Layout | None = None
    y: Layout | None = None
    slope: Layout | None = None
    gate: Layout | None = None
    scale: Layout | None = None


def dense(dtype: str, shape: Sequence[int], channels_last: bool = False) -> Layout:
    """A layout without gaps."""
    make = load().sw_layout_channels_last if channels_last else load().sw_layout_packed
    layout = make(_library.types()[dtype], len(shape), (ctypes.c_int64 * len(shape))(*shape))
    return dtype, tuple(shape), tuple(layout.stride[: len(shape)])


def is_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether the channels of a batch of images lie closer together than its pixels."""
    steps = [abs(step) for extent, step in zip(shape[2:], strides[2:]) if extent > 1]
    return bool(shape[1] > 1 and steps and 0 < abs(strides[1]) < steps[-1])


def _problem(settings: Settings, operands: Operands) -> _library.Problem:
    problem = _library.Problem(ctypes.sizeof(_library.Problem), settings.op, settings.policy)
    for name, layout in zip(operands._fields, operands):
        if layout:
            dtype, shape, strides = layout
            size, number = ctypes.sizeof(_library.Layout), _library.types()[dtype]
            # The library refuses a rank that is too high, in words that name the operand.
            made = _library.Layout(size, number, len(shape), shape[:MAX_RANK], strides[:MAX_RANK])
            setattr(problem, name, ctypes.pointer(made))
    for name in ("groups", "stride", "dilation", "pad_before", "pad_after"):
        setattr(problem, name, getattr(settings.geometry, name))
    problem.activation = _library.ACTIVATIONS[settings.activation]
    if settings.activation == "clamp":
        problem.clamp_min, problem.clamp_max = settings.parameters
    elif settings.parameters:
        (problem.activation_alpha,) = settings.parameters
    problem.residual_scale, problem.residual_last = settings.residual_scale, settings.residual_last
    problem.y_scale, problem.zero_points = settings.y_scale, settings.zero_points
    return problem


def output_shape(settings: Settings, operands: Operands) -> tuple[int, ...]:
    """y's extents, by sw_output_shape."""
    padding = (ctypes.c_int64 * _library.MAX_SPATIAL)(*settings.geometry.output_padding)
    extent = (ctypes.c_int64 * MAX_RANK)()
    call(load().sw_output_shape, _problem(settings, operands), padding, extent)
    return tuple(extent[: len(operands.x[1])])


def _is_forked_worker() -> bool:
    """Whether multiprocessing forked this process, before this module could watch for that."""
    module = sys.modules.get("multiprocessing")
    return bool(module and module.parent_process() and module.get_start_method(True) == "fork")


_forked = _is_forked_worker()


def _note_fork() -> None:
    global _forked
    _forked = True


os.register_at_fork(after_in_child=_note_fork)


def usable_threads(wanted: int) -> int:
    """OpenMP would wait for ever for threads that fork() did not copy, so a child uses just one."""
    return 1 if _forked else wanted


@functools.cache
def _context(device: str, threads: int) -> ctypes.c_void_p:
    size, handle = ctypes.sizeof(_library.ContextOptions), ctypes.c_void_p()
    call(
        load().sw_context_create,
        _library.ContextOptions(size, device.encode(), None, threads),
        handle,
    )
    return handle


class Plan:
    """An sw_plan. Threads may share it."""

    handle: int | None = None

    def __init__(
        self,
        settings: Settings,
        operands: Operands,
        device: str,
        threads: int,
        *,
        prepacked: bool = False,
        weights_format: int = 0,
    ) -> None:
        library, handle = load(), ctypes.c_void_p()
        size = ctypes.sizeof(_library.PlanOptions)
        options = _library.PlanOptions(size, None, prepacked, weights_format)
        problem = _problem(settings, operands)
        call(library.sw_plan_create, _context(device, threads), problem, options, handle)
        # This module's names may be gone by the time that the interpreter drops the last plans.
        self._destroy = library.sw_plan_destroy
        self.handle = handle.value
        self.solver: str = library.sw_plan_solver(handle).decode()
        self.workspace_size: int = library.sw_plan_workspace_size(handle)
        self.packed_size: int = library.sw_plan_packed_size(handle)
        self.weights_format: int = library.sw_plan_weights_format(handle)

    def __del__(self) -> None:
        if self.handle:
            self._destroy(self.handle)
