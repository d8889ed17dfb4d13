"""The structs of stridewise/backend.h, and the functions of python/verifier.c."""

import ctypes
from ctypes import POINTER, c_char, c_char_p, c_double, c_float, c_int, c_int64, c_size_t, c_void_p
from functools import cache

from .._paths import NATIVE

VERSION = 1
TEXT = 256
X, W, Y, BIAS, RESIDUAL = range(5)
OPERAND_NAMES = ("x", "w", "y", "bias", "residual")
OK, UNSUPPORTED, FAILED = range(3)


class Tensor(ctypes.Structure):
    _fields_ = [
        ("type", c_int),
        ("rank", c_int),
        ("extent", c_int64 * 5),
        ("stride", c_int64 * 5),
        ("offset", c_int64),
        ("block_length", c_int),
        ("block_bytes", c_int),
        ("type_name", c_char * 24),
    ]


class Problem(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("op", c_int),
        ("operand", Tensor * 8),
        ("groups", c_int64),
        ("kernel", c_int64 * 3),
        ("stride", c_int64 * 3),
        ("dilation", c_int64 * 3),
        ("pad_before", c_int64 * 3),
        ("pad_after", c_int64 * 3),
        ("activation", c_int),
        ("clamp_min", c_float),
        ("clamp_max", c_float),
        ("residual_is_y", c_int),
        ("policy", ctypes.c_uint32),
        ("threads", c_int),
        ("workspace_limit", c_size_t),
        ("weight_copies", c_int64),
        ("activation_alpha", c_double),
        ("residual_scale", c_double),
        ("y_scale", c_double),
        ("zero_points", c_int * 4),
        ("residual_last", c_int),
    ]


class Buffers(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("data", c_void_p * 8),
        ("bytes", c_size_t * 8),
        ("guard", c_size_t),
    ]


class Answer(ctypes.Structure):
    """The start of an swb_report."""

    _fields_ = [("size", c_size_t), ("message", c_char * TEXT), ("solver", c_char * 64)]


Open = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, POINTER(Answer))
Plan = ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(Problem), c_char_p, c_void_p, POINTER(Answer))
Step = ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(Buffers), POINTER(Answer))


class Backend(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("open", Open),
        ("solver", c_void_p),
        ("plan", Plan),
        ("upload", Step),
        ("run", Step),
        ("download", Step),
        ("release", c_void_p),
        ("device", c_void_p),
        ("remember", c_void_p),
        ("version", c_int),
    ]


@cache
def verifier() -> ctypes.CDLL:
    library = ctypes.CDLL(str(NATIVE / "stridewise-python.so"))
    library.swp_problem_size.restype = c_size_t
    if library.swp_problem_size() != ctypes.sizeof(Problem):
        raise ImportError(f"The files in {NATIVE} are from another version of Stridewise.")
    for function, result in (
        (library.swp_op_name, c_char_p),
        (library.swp_activation_name, c_char_p),
        (library.swp_has_factors, c_int),
        (library.swp_operation_count, c_double),
    ):
        function.argtypes, function.restype = [POINTER(Problem)], result
    library.swp_declare.argtypes = [POINTER(Problem), ctypes.c_uint32, POINTER(Answer)]
    return library


def read_policy(names: str) -> int:
    policy, message = ctypes.c_uint32(), ctypes.create_string_buffer(TEXT)
    if names and not verifier().swp_read_policy(names.encode(), ctypes.byref(policy), message):
        raise ValueError(message.value.decode(errors="replace"))
    return policy.value


def read_case(case: str) -> Problem:
    problem, message = Problem(), ctypes.create_string_buffer(TEXT)
    if not verifier().swp_read_case(case.encode(), ctypes.byref(problem), message):
        raise ValueError(message.value.decode(errors="replace"))
    return problem
