"""`judge`: the verifier's bounds and diagnosis on arrays that are already in memory."""

import ctypes
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .._settings import (
    Activation,
    Geometry,
    Padding,
    PerAxis,
    Quantization,
    read_activation,
    read_geometry,
    read_scale,
)
from .kernel import Names, chosen_op, policy_words, spelled
from .report import Report
from .tool import run_tool

# A view's gaps are evidence, if a kernel read them, but are left out where they dwarf its elements.
LONGEST_SPAN_FACTOR, SHORT_SPAN = 8, 1 << 24
TYPES = {"float64": "f32", "int8": "i8", "uint8": "u8", "int32": "i32"}


def as_numpy(name: str, array: Any) -> tuple[Any, str]:
    """The array on the host with its strides and gaps, and its type. bf16 comes as its bits."""
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        dtype, tensor = str(array.dtype).removeprefix("torch."), array.detach()
        if tensor.device.type != "cpu" and tensor.numel():
            span = 1 + sum((n - 1) * stride for n, stride in zip(tensor.shape, tensor.stride()))
            tensor = tensor.as_strided((span,), (1,)).cpu().as_strided(array.shape, array.stride())
        array = (tensor.view(torch.int16) if dtype == "bfloat16" else tensor).cpu().numpy()
    else:
        try:
            array = np.asarray(array)
        except TypeError:
            # An array on a GPU converts only when it is asked for a copy.
            array = np.from_dlpack(array, device="cpu")
        dtype = array.dtype.name
    if (known := TYPES.get(dtype, spelled(dtype))) == dtype:
        raise TypeError(f"{name} is {dtype}; it must be a float array, or of 8-bit integers")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("=")), known


def save(array: Any, path: Path, with_gaps: bool) -> tuple[Path, str]:
    """Writes an operand, and returns its file and its layout in the form of a case."""
    if array.dtype == np.float64:
        np.save(path.with_suffix(".npy"), array)
        return path.with_suffix(".npy"), ""
    reaches = [(extent - 1) * stride for extent, stride in zip(array.shape, array.strides)]
    span = sum(map(abs, reaches)) + array.itemsize
    too_long = span > max(LONGEST_SPAN_FACTOR * array.nbytes, SHORT_SPAN)
    if not with_gaps or too_long or array.flags.c_contiguous:
        path.write_bytes(array.tobytes())
        return path, ""
    lowest = array.ctypes.data + sum(reach for reach in reaches if reach < 0)
    path.write_bytes((ctypes.c_char * span).from_address(lowest))
    return path, f":[{numbers(array.strides)}]"


def numbers(values: Iterable[Any]) -> str:
    return ",".join(map(str, values))


def add_implied_axes(op: str, operands: dict[str, tuple[Any, str]]) -> None:
    """PyTorch lets a caller leave out the batch, and a linear layer's w has no leading axes."""
    x_rank, w_rank = operands["x"][0].ndim, operands["w"][0].ndim
    rank = max(x_rank, w_rank)
    if op != "matmul" and x_rank != w_rank - 1:
        return
    for name in operands.keys() - {"bias", "scale"}:
        array, dtype = operands[name]
        operands[name] = array[(None,) * ((2 if name == "gate" else rank) - array.ndim)], dtype


def geometry_words(geometry: Geometry) -> list[str]:
    sides = zip(geometry.pad_before, geometry.pad_after, geometry.output_padding)
    pads = (f"{before}:{after - extra}" for before, after, extra in sides)
    return [
        f"stride={numbers(geometry.stride)}",
        f"pad={numbers(pads)}",
        f"dilation={numbers(geometry.dilation)}",
        f"groups={geometry.groups}",
    ]


def factor_words(
    quantization: Quantization, residual_scale: float, residual_last: bool
) -> list[str]:
    values = quantization._asdict() | {"residual_scale": residual_scale}
    del values["scale"]
    values["residual_last"] = bool(residual_last)
    return [
        f"{name.replace('_', '-')}={read_scale(name, value) if 'scale' in name else int(value)}"
        for name, value in values.items()
    ]


def judge(
    op: str,
    *,
    x: Any,
    w: Any,
    y: Any,
    bias: Any = None,
    gate: Any = None,
    quantization: Quantization | None = None,
    residual: Any = None,
    residual_scale: float = 1.0,
    residual_last: bool = False,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    activation: Activation = None,
    policy: Names | None = None,
) -> Report:
    """Judges an output that was computed elsewhere, by bounds derived from the data at hand.

    The arrays may be NumPy's or PyTorch's, on any device and with any strides. Shapes and types
    come from them, and f64 is held to the bounds of f32. `op` and `policy` are as in `check`, and
    the other arguments as in `conv`. `output_padding` may be left to y's shape.

    Quantized weights are a tensor of the gguf package, or a pair of their bytes and their type.
    """
    op = chosen_op(op)
    if hasattr(w, "tensor_type"):
        w = w.data, w.tensor_type
    w, w_type = w if isinstance(w, tuple) else (w, None)
    quantization = quantization or Quantization()
    function, parameters = read_activation(activation)
    scale = activation[1] if activation and function == "prelu" else quantization.scale
    arrays = dict(x=x, w=w, y=y, bias=bias, residual=residual, scale=scale, gate=gate)
    operands = {name: as_numpy(name, a) for name, a in arrays.items() if a is not None}
    add_implied_axes(op, operands)
    case, files = [op], []
    with tempfile.TemporaryDirectory(prefix="stridewise-") as folder:
        for name, (array, dtype) in operands.items():
            shape, in_blocks = array.shape, name == "w" and w_type is not None and dtype == "u8"
            if in_blocks:
                dtype = str(getattr(w_type, "name", w_type)).lower()
                shape = (*shape[:-1], operands["x"][0].shape[-1])
            # A broadcast y is no valid output, so y goes in packed.
            path, layout = save(array, Path(folder, name), name != "y" and not in_blocks)
            case.append(f"{name}={dtype}[{numbers(shape)}]{layout}")
            files += [f"--{name}", str(path)]
        if op != "matmul":
            filters = operands["y" if op == "conv-backward-weights" else "w"][0].shape
            window = (stride, padding, dilation, groups, output_padding)
            case += geometry_words(read_geometry(filters, *window))
            case += [f"kernel={numbers(filters[2:])}"] if op == "conv-backward-weights" else []
        if activation:
            case.append(":".join([f"act={function.replace('_', '-')}", *map(str, parameters)]))
        case += factor_words(quantization, residual_scale, residual_last)
        if policy:
            case.append(f"policy={policy_words(policy)}")
        return Report(run_tool(["judge", " ".join(case), *files]))
