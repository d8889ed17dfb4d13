"""A Python function as a kernel: its op, its parameters, and what it says that it takes."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import CodeType
from typing import Any, TypeVar

from . import abi
from .layouts import LAYOUTS
from .signature import Signature

Function = TypeVar("Function", bound=Callable[..., Any])
Names = str | Iterable[Any]

OPS = ("conv", "conv-transpose", "conv-backward-data", "conv-backward-weights", "matmul")
FLOATS = ("f32", "f16", "bf16")
ACTIVATIONS = (
    "relu",
    "silu",
    "gelu",
    "leaky-relu",
    "clamp",
    "gelu-tanh",
    "sigmoid",
    "tanh",
    "hardsigmoid",
    "hardswish",
)
SPELLINGS = {
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "nchw": "contiguous",
    "nhwc": "channels-last",
    "any": "strided",
    "all": "unaligned",
    "linear": "matmul",
}
STATEMENT = "__stridewise__"
# Triton's interpreter runs each program instance in Python, about a thousand times as slowly.
FLOPS_UNDER_AN_INTERPRETER = 5e4


@dataclass
class Kernel:
    function: Callable[..., Any]
    op: str
    arrays: str
    device: str
    dtypes: tuple[str, ...]
    ranks: tuple[int, ...]
    layouts: tuple[str, ...]
    activations: tuple[str, ...]
    policy: str
    max_flops: float | None
    signature: Signature = field(init=False)

    def __post_init__(self) -> None:
        self.signature = Signature(self.function, self.op)

    def describe(self) -> str:
        library = {"numpy": "NumPy arrays", "torch": f"PyTorch tensors on {self.device}"}
        return (
            f"{name_of(self.function)}, a {self.op} of {library[self.arrays]}, "
            f"{' or '.join(self.layouts)}, in {', '.join(self.dtypes)}"
        )


def kernel(
    op: str,
    *,
    arrays: str | None = None,
    device: Any = None,
    dtypes: Names | None = None,
    ranks: int | Iterable[int] | None = None,
    layouts: Names | None = None,
    activations: Names | None = None,
    policy: Names | None = None,
    max_flops: float | None = None,
) -> Callable[[Function], Function]:
    """A decorator with which a function states what it takes.

    The arguments are those of `check`, which then need not repeat them. It is also how a function
    tells `stridewise test -b python:MODULE:FUNCTION`. The function itself is returned.
    """
    if callable(op):
        raise TypeError('sw.kernel needs the op, as in @sw.kernel("conv")')
    stated = {name: value for name, value in locals().items() if value is not None}

    def mark(function: Function) -> Function:
        setattr(function, STATEMENT, stated)
        return function

    return mark


def name_of(function: Callable[..., Any]) -> str:
    function = getattr(function, "func", function)  # a functools.partial
    return str(getattr(function, "__name__", type(function).__name__))


def spelled(name: Any) -> str:
    """Also takes np.float32 and torch.float32."""
    word = str(getattr(name, "__name__", name)).removeprefix("torch.")
    return SPELLINGS.get(word, word)


def listed(names: Any) -> list[Any]:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(names) if isinstance(names, Iterable) else [names]


def chosen(argument: str, names: Any, known: Sequence[str]) -> tuple[str, ...]:
    words = tuple(spelled(name).lower().replace("_", "-") for name in listed(names))
    for word in words:
        if word not in known:
            raise ValueError(f"{argument} has {word!r}, which is none of {', '.join(known)}")
    return words


def policy_words(policy: Names) -> str:
    return ",".join(spelled(name).replace("_", "-") for name in listed(policy))


def chosen_op(op: str) -> str:
    return chosen("op", [op], OPS)[0]


def chosen_types(names: Any, op: str) -> tuple[str, ...]:
    words = [spelled(name) for name in listed(names)]
    for index, word in enumerate(words):
        if word not in FLOATS:
            try:
                problem = abi.read_case(f"matmul x=f32[1,256] w={word}[1,256]")
            except ValueError:
                problem = None
            if op != "matmul" or not problem or problem.operand[abi.W].block_length == 1:
                raise ValueError(
                    f"dtypes has {word!r}; it takes f32, f16, bf16 and a matmul's quantized types"
                )
            words[index] = problem.operand[abi.W].type_name.decode()
    return tuple(words)


def implied_op(function: Callable[..., Any]) -> str:
    name, signature = name_of(function).lower(), Signature(function, None)
    if signature.names("input_size"):
        return "conv-backward-data"
    if signature.names("weight_size"):
        return "conv-backward-weights"
    if signature.names("output_padding") or re.search("transpose|deconv", name):
        return "conv-transpose"
    windowed = "conv" in name or any(map(signature.names, ("stride", "padding", "dilation")))
    return "matmul" if not windowed and re.search("mm|matmul|linear", name) else "conv"


def names_in(code: CodeType) -> set[str]:
    """With those of its comprehensions and inner functions."""
    inner = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def uses_torch(value: Any, depth: int = 3) -> bool:
    """Whether it is PyTorch's or Triton's, or names such a thing, itself or through helpers."""
    value = getattr(value, "func", value) if isinstance(value, partial) else value
    homes = [getattr(value, "__name__" if inspect.ismodule(value) else "__module__", "")]
    homes += [base.__module__ for base in type(value).__mro__]
    if any(str(home).partition(".")[0] in ("torch", "triton") for home in homes):
        return True
    if not depth or not callable(value) or inspect.isclass(value):
        return False
    function = getattr(value, "__func__", value)
    function = function if inspect.isfunction(function) else type(value).__call__
    if not inspect.isfunction(function) or str(function.__module__).startswith(
        ("numpy", "stridewise")
    ):
        return False
    names = names_in(function.__code__)
    used = [function.__globals__[name] for name in names & function.__globals__.keys()]
    used += inspect.getclosurevars(function).nonlocals.values()
    annotated = any(
        re.search(r"torch\.|Tensor", repr(a)) for a in function.__annotations__.values()
    )
    return "torch" in names or annotated or any(uses_torch(other, depth - 1) for other in used)


def implied_ranks(function: Callable[..., Any], op: str) -> list[int]:
    if op == "matmul":
        return [2]
    named = re.search(r"(?<!\d)([123])d(?![a-z])", name_of(function).lower())
    return [int(named[1])] if named else [1, 2, 3]


def as_kernel(function: Callable[..., Any], **given: Any) -> Kernel:
    """What is `given` comes first, then the function's own statement, and then the defaults."""
    if not callable(function):
        raise TypeError(f"the kernel must be a function, and is {type(function).__name__}")
    own = getattr(function.func if isinstance(function, partial) else function, STATEMENT, {})
    stated = getattr(function, STATEMENT, own) | {k: v for k, v in given.items() if v is not None}
    op = chosen_op(stated.get("op") or implied_op(function))
    device = str(stated.get("device", "cpu"))
    usual = "torch" if device != "cpu" or uses_torch(function) else "numpy"
    (arrays,) = chosen("arrays", [stated.get("arrays", usual)], ("numpy", "torch"))
    if arrays == "numpy" and device != "cpu":
        raise ValueError(f"NumPy has no arrays on {device}; pass arrays='torch'")
    ranks = tuple(listed(stated.get("ranks", implied_ranks(function, op))))
    possible = (2, 3, 4) if op == "matmul" else (1, 2, 3)
    if not ranks or not set(ranks) <= set(possible):
        raise ValueError(f"the ranks of a {op} are among {possible}, and these are {ranks}")
    policy = policy_words(stated.get("policy", ""))
    abi.read_policy(policy)
    interpreted = os.environ.get("TRITON_INTERPRET") == "1" and arrays == "torch"
    return Kernel(
        function,
        op,
        arrays,
        device,
        chosen_types(stated.get("dtypes", "f32,f16,bf16" if arrays == "torch" else "f32,f16"), op),
        ranks,
        chosen("layouts", stated.get("layouts", "strided"), LAYOUTS),
        chosen("activations", stated.get("activations", "relu,silu,gelu"), ACTIVATIONS),
        policy,
        stated.get("max_flops", FLOPS_UNDER_AN_INTERPRETER if interpreted else None),
    )
