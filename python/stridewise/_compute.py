"""Running one op on arrays, with a cached plan."""

import functools
import re
import sys
import threading
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _arrays, _library
from ._arrays import ITEM_SIZES, View, view
from ._plans import Layout, Operands, Plan, dense, is_channels_last, output_shape, usable_threads
from ._settings import Settings

_CACHED_PLANS = 1024
_KEPT_WORKSPACE = 64 << 20  # bytes for each thread; a larger workspace lasts for one call
_OVERLAP_WORK = 100_000  # candidates that the search for a shared element may try
_FACTORS = Operands._fields[5:]
_ABSENT: View = (0, None, "", None)

_local = threading.local()


def _with_rank(layout: Layout, rank: int) -> Layout:
    dtype, shape, strides = layout
    added = max(rank - len(shape), 0)
    return dtype, (1,) * added + shape, (0,) * added + strides


def _with_one_rank(settings: Settings, operands: Operands) -> tuple[Operands, int]:
    """Gives a lone image or row a batch axis, and a matrix of weights x's leading axes."""
    x, w, _, residual, y, _, gate, _ = operands
    rank = len(x[1])
    if settings.op == _library.MATMUL:
        added = int(rank == 1)
        w = _with_rank(w, rank + added) if len(w[1]) >= 2 else w
    else:
        added = int(rank == len(w[1]) - 1)
    residual, y, gate = (a and _with_rank(a, len(a[1]) + added) for a in (residual, y, gate))
    x = _with_rank(x, rank + added)
    return operands._replace(x=x, w=w, residual=residual, y=y, gate=gate), added


@functools.lru_cache(_CACHED_PLANS)
def _result_layout(settings: Settings, *layouts: Any) -> Layout:
    operands, added = _with_one_rank(settings, Operands(*layouts))
    shape = output_shape(settings, operands)
    dtype, x_shape, x_strides = operands.x
    last = settings.op != _library.MATMUL and is_channels_last(x_shape, x_strides)
    if dtype in ("i8", "u8") and not operands.scale:
        dtype = "i32"
    dtype, shape, strides = dense(dtype, shape, last)
    return dtype, shape[added:], strides[added:]


@functools.lru_cache(_CACHED_PLANS)
def _plan(settings: Settings, device: str, threads: int, *layouts: Any) -> Plan:
    try:
        return Plan(settings, _with_one_rank(settings, Operands(*layouts))[0], device, threads)
    except ValueError as error:
        raise ValueError(re.sub("^y:", "out:", str(error))) from None


def _workspace(size: int) -> tuple[int, object]:
    """Host memory and its owner. Each thread keeps its own, since fresh pages are slow to touch."""
    kept, address, owner = getattr(_local, "workspace", (0, 0, None))
    if kept < size:
        owner = np.empty(size, np.uint8)
        address = owner.ctypes.data
        if size <= _KEPT_WORKSPACE:
            _local.workspace = size, address, owner
    return address, owner


def _outline(address: int, layout: Layout) -> Any:
    """An array over an operand's bytes. It is never read, so the address may be a GPU's."""
    dtype, shape, strides = layout
    interface = {"data": (address, True), "shape": shape, "strides": strides, "version": 3}
    interface["typestr"] = f"|V{ITEM_SIZES[dtype]}"
    return np.asarray(SimpleNamespace(__array_interface__=interface))


@functools.lru_cache(_CACHED_PLANS)
def _overlap(first: Layout, second: Layout, distance: int) -> bool:
    """Whether two operands are known to share a byte. Interleaved slices of one buffer do not."""
    if first[0] not in ITEM_SIZES or not all(first[1]) or not all(second[1]):
        return False
    base = sys.maxsize // 2
    try:
        outlines = _outline(base, first), _outline(base + distance, second)
        return bool(np.shares_memory(*outlines, _OVERLAP_WORK))
    except RuntimeError:  # NumPy's TooHardError
        return False


def _check_apart(inputs: dict[str, View], address: int, layout: Layout) -> None:
    for name, (start, given, _, _) in inputs.items():
        if name == "residual" and (start, given) == (address, layout):
            continue
        if given and _overlap(given, layout, address - start):
            raise ValueError(f"out overlaps {name}; only residual may, by being out itself")


def compute(
    settings: Settings,
    x: Any,
    w: Any,
    bias: Any = None,
    residual: Any = None,
    out: Any = None,
    threads: int = 0,
    factors: dict[str, Any] | None = None,
) -> Any:
    """Computes y into `out`, or else into a new array of x's kind, and returns it.

    `factors` has any of the slope, the gate and the scale.
    """
    stream = _arrays.stream_of(x)
    inputs = {
        "x": view("x", x, stream),
        "w": _arrays.weights_view(w, stream),
        "bias": _ABSENT if bias is None else view("bias", bias, stream),
        "residual": _ABSENT if residual is None else view("residual", residual, stream),
    }
    if factors:
        inputs["y"] = _ABSENT
        for name in _FACTORS:
            inputs[name] = view(name, factors[name], stream) if name in factors else _ABSENT
    addresses, layouts, devices, _ = zip(*inputs.values())
    device = devices[0]
    for name, other in zip(inputs, devices):
        if other and other != device:
            raise ValueError(f"{name} is on {other}, but x is on {device}")

    if out is None:
        out = _arrays.empty(x, _result_layout(settings, *layouts))
        y = view("out", out, stream)
    else:
        y = view("out", out, stream, writes=True)
        assert y[1]
        if y[2] != device:
            raise ValueError(f"out is on {y[2]}, but x is on {device}")
        # A gradient's shape is the caller's to state, since a stride leaves it in doubt.
        if settings.geometry.output_padding:
            shape = _result_layout(settings, *layouts)[1]
            if y[1][1] != shape:
                raise ValueError(f"out has the shape {y[1][1]}, but the result has {shape}")
        _check_apart(inputs, y[0], y[1])

    if not threads and _arrays.is_tensor(x):
        threads = sys.modules["torch"].get_num_threads()
    plan = _plan(settings, device, usable_threads(threads), *layouts[:4], y[1], *layouts[5:])
    size = plan.workspace_size
    if stream is None:
        workspace, _owner = _workspace(size)
    else:
        # x's allocator reuses this memory only for later work on the same stream.
        _owner = _arrays.empty(x, ("u8", (size,), (1,)))
        workspace = view("workspace", _owner, stream)[0]
    buffers = _library.Buffers(_library.BUFFERS_SIZE, *addresses[:4], y[0], None, workspace, size)
    if factors:
        buffers.slope, buffers.gate, buffers.scale = addresses[5:]
    buffers.stream = stream
    _library.call(_library.load().sw_plan_run, plan.handle, buffers)
    return out
