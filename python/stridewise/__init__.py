"""Convolution and quantized matmul on any strides, and a checker that names a kernel's faults."""

import importlib
from types import ModuleType

from ._checking.check import check
from ._checking.judge import judge
from ._checking.kernel import kernel
from ._checking.report import Finding, Report
from ._errors import Unsupported
from ._functional import conv, conv_transpose, matmul
from ._settings import Quantization

__all__ = [
    "Finding",
    "Quantization",
    "Report",
    "Unsupported",
    "check",
    "conv",
    "conv_transpose",
    "judge",
    "kernel",
    "matmul",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `stridewise.torch` at its first use, since PyTorch is optional and slow to load."""
    if name == "torch":
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
