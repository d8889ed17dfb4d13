"""stridewise.h, as ctypes sees it. ctypes releases the GIL during each call."""

import ctypes
import functools
import itertools
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from . import _paths
from ._errors import Unsupported

MAX_RANK = 6
MAX_SPATIAL = 3

CONV, CONV_TRANSPOSE, CONV_BACKWARD_WEIGHTS, MATMUL = 0, 2, 3, 5
ACTIVATIONS = {
    "none": 0,
    "relu": 1,
    "clamp": 2,
    "silu": 3,
    "gelu": 4,
    "leaky_relu": 5,
    "prelu": 6,
    "gelu_tanh": 7,
    "sigmoid": 8,
    "tanh": 9,
    "hardsigmoid": 10,
    "hardswish": 11,
}
POLICIES = {"f16": 1, "bf16": 2, "tf32": 4, "int8": 8, "no-transform": 16}
EXCEPTIONS = {1: ValueError, 2: Unsupported, 3: MemoryError}


class Error(ctypes.Structure):
    """sw_error."""

    _fields_ = [("size", c_size_t), ("message", ctypes.c_char * 256)]


class Layout(ctypes.Structure):
    """sw_layout."""

    _fields_ = [
        ("size", c_size_t),
        ("type", c_int),
        ("rank", c_int),
        ("extent", c_int64 * MAX_RANK),
        ("stride", c_int64 * MAX_RANK),
    ]


class Problem(ctypes.Structure):
    """sw_problem."""

    _fields_ = [
        ("size", c_size_t),
        ("op", c_int),
        ("policy", ctypes.c_uint32),
        ("x", POINTER(Layout)),
        ("w", POINTER(Layout)),
        ("y", POINTER(Layout)),
        ("bias", POINTER(Layout)),
        ("residual", POINTER(Layout)),
        ("groups", c_int64),
        ("stride", c_int64 * MAX_SPATIAL),
        ("dilation", c_int64 * MAX_SPATIAL),
        ("pad_before", c_int64 * MAX_SPATIAL),
        ("pad_after", c_int64 * MAX_SPATIAL),
        ("kernel", c_int64 * MAX_SPATIAL),
        ("activation", c_int),
        ("clamp_min", c_float),
        ("clamp_max", c_float),
        ("bias_gradient", POINTER(Layout)),
        ("ids", POINTER(Layout)),
        ("activation_alpha", c_double),
        ("slope", POINTER(Layout)),
        ("gate", POINTER(Layout)),
        ("residual_scale", c_double),
        ("residual_last", c_int64),
        ("scale", POINTER(Layout)),
        ("y_scale", c_double),
        ("zero_points", ctypes.c_int32 * 4),
    ]


class Buffers(ctypes.Structure):
    """sw_buffers."""

    _fields_ = [
        ("size", c_size_t),
        ("x", c_void_p),
        ("w", c_void_p),
        ("bias", c_void_p),
        ("residual", c_void_p),
        ("y", c_void_p),
        ("packed_weights", c_void_p),
        ("workspace", c_void_p),
        ("workspace_size", c_size_t),
        ("bias_gradient", c_void_p),
        ("ids", c_void_p),
        ("stream", c_void_p),
        ("seconds", c_void_p),
        ("slope", c_void_p),
        ("gate", c_void_p),
        ("scale", c_void_p),
    ]


class ContextOptions(ctypes.Structure):
    """sw_context_options."""

    _fields_ = [
        ("size", c_size_t),
        ("device", c_char_p),
        ("isa", c_char_p),
        ("threads", c_int),
        ("parallel_for", c_void_p),
        ("user", c_void_p),
        ("find_db", c_char_p),
        ("native", c_void_p),
    ]


class PlanOptions(ctypes.Structure):
    """sw_plan_options."""

    _fields_ = [
        ("size", c_size_t),
        ("solver", c_char_p),
        ("prepacked", c_int),
        ("weights_format", ctypes.c_uint64),
        ("workspace_limit", c_size_t),
    ]


BUFFERS_SIZE = ctypes.sizeof(Buffers)

_ERROR, _HANDLE = POINTER(Error), POINTER(c_void_p)
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "sw_type_name": (c_char_p, c_int),
    "sw_layout_packed": (Layout, c_int, c_int, POINTER(c_int64)),
    "sw_layout_channels_last": (Layout, c_int, c_int, POINTER(c_int64)),
    "sw_output_shape": (c_int, POINTER(Problem), POINTER(c_int64), POINTER(c_int64), _ERROR),
    "sw_context_create": (c_int, POINTER(ContextOptions), _HANDLE, _ERROR),
    "sw_plan_create": (c_int, c_void_p, POINTER(Problem), POINTER(PlanOptions), _HANDLE, _ERROR),
    "sw_plan_destroy": (None, c_void_p),
    "sw_plan_solver": (c_char_p, c_void_p),
    "sw_plan_workspace_size": (c_size_t, c_void_p),
    "sw_plan_packed_size": (c_size_t, c_void_p),
    "sw_plan_weights_format": (ctypes.c_uint64, c_void_p),
    "sw_plan_pack": (c_int, c_void_p, c_void_p, c_void_p, c_size_t, _ERROR),
    "sw_plan_run": (c_int, c_void_p, POINTER(Buffers), _ERROR),
}


@functools.cache
def load() -> ctypes.CDLL:
    """The library, which is loaded at its first use."""
    library = ctypes.CDLL(str(_paths.LIBRARY))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def call(function: Callable[..., int], *arguments: object) -> None:
    """Calls a function whose last parameter is an sw_error, and raises what it reports."""
    error = Error()
    status = function(*arguments, error)
    if status:
        raise EXCEPTIONS.get(status, RuntimeError)(error.message.decode(errors="replace"))


@functools.cache
def types() -> dict[str, int]:
    """The values of sw_type, by their names in lower case."""
    names = itertools.takewhile(bool, map(load().sw_type_name, itertools.count()))
    return {name.decode().lower(): value for value, name in enumerate(names)}
