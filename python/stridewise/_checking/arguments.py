"""Turns a problem into a kernel's arguments, or declines it. Nothing is adapted to fit."""

from dataclasses import dataclass
from typing import Any

from .._errors import Unsupported
from . import abi
from .kernel import Kernel
from .layouts import Layout, layout_of, require_class

ARRAY_FEATURES = {"bias": abi.BIAS, "residual": abi.RESIDUAL, "out": abi.Y}


@dataclass
class Call:
    kernel: Kernel
    layouts: dict[int, Layout]  # by operand
    features: dict[str, Any]  # those that are not arrays
    fills_out: bool  # otherwise the kernel returns y

    def arguments(self, arrays: dict[int, Any]) -> tuple[list[Any], dict[str, Any]]:
        signature = self.kernel.signature
        features = {name: arrays.get(operand) for name, operand in ARRAY_FEATURES.items()}
        if not self.fills_out:
            del features["out"]
        taken = {k: v for k, v in (features | self.features).items() if k in signature.takes}
        return signature.bind(arrays[abi.X], arrays[abi.W], taken)


def op_of(problem: abi.Problem) -> str:
    return str(abi.verifier().swp_op_name(problem).decode())


def require_types(kernel: Kernel, problem: abi.Problem) -> None:
    types = [tensor.type_name.decode() if tensor.rank else "" for tensor in problem.operand]
    w_type, quantized = types[abi.W], problem.operand[abi.W].block_length > 1
    if w_type not in kernel.dtypes:
        raise Unsupported("its type is not among the kernel's dtypes")
    others = {name for operand, name in enumerate(types) if name and operand != abi.W}
    if others != {"f32" if quantized else w_type}:
        raise Unsupported("its operands differ in type")


def matmul_layouts(kernel: Kernel, layouts: dict[int, Layout]) -> dict[int, Layout]:
    """Drops the leading axes of extent 1, as far as the kernel's ranks allow."""
    x, w = layouts[abi.X], layouts[abi.W]
    x_batch, w_batch = (((1, 1) + layout.shape)[-4:-2] for layout in (x, w))
    if any(of_w not in (1, of_x) for of_x, of_w in zip(x_batch, w_batch)):
        raise Unsupported("groups of x's slices share a slice of w, which is not broadcasting")
    needed = 4 if x_batch[0] > 1 else 3 if x_batch[1] > 1 else 2
    rank = min((r for r in kernel.ranks if needed <= r <= len(x.shape)), default=None)
    if rank is None:
        raise Unsupported("its rank is not among the kernel's ranks")
    ranks = {abi.W: 2} if w_batch == (1, 1) else {}
    return {
        operand: layout.without_leading(max(len(layout.shape) - ranks.get(operand, rank), 0))
        for operand, layout in layouts.items()
    }


def window_features(kernel: Kernel, problem: abi.Problem, y: Layout) -> dict[str, Any]:
    rank = len(y.shape) - 2
    if rank not in kernel.ranks:
        raise Unsupported("its rank is not among the kernel's ranks")
    stride, dilation = tuple(problem.stride[:rank]), tuple(problem.dilation[:rank])
    padding = tuple(problem.pad_before[:rank])
    # Output padding, and the inputs that a stride leaves unread, show as a smaller pad at the end.
    excess = tuple(before - after for before, after in zip(padding, problem.pad_after))
    limits = {
        "conv-transpose": tuple(map(max, stride, dilation)),
        "conv-backward-data": stride,
    }.get(kernel.op, (1,) * rank)
    if min(padding) < 0 or any(not 0 <= e < limit for e, limit in zip(excess, limits)):
        raise Unsupported("its padding is negative, or differs between the two sides")
    features = {
        "stride": stride,
        "padding": padding,
        "dilation": dilation,
        "groups": problem.groups,
    }
    if kernel.op == "conv-transpose":
        features["output_padding"] = excess
    elif kernel.op == "conv-backward-data":
        features["input_size"] = y.shape
        if any(excess) and "input_size" not in kernel.signature.takes:
            raise Unsupported("the kernel has no parameter input_size")
    elif kernel.op == "conv-backward-weights":
        features["weight_size"] = y.shape
    return features


def activation_of(kernel: Kernel, problem: abi.Problem) -> Any:
    if not problem.activation:
        return None
    name = abi.verifier().swp_activation_name(problem).decode()
    if name not in kernel.activations and "activation" in kernel.signature.takes:
        raise Unsupported("its activation is not among the kernel's activations")
    if name == "clamp":
        return name, problem.clamp_min, problem.clamp_max
    return (
        ("leaky_relu", problem.activation_alpha) if name == "leaky-relu" else name.replace("-", "_")
    )


def is_default(feature: str, value: Any) -> bool:
    """Whether a kernel without this parameter computes the right thing anyway."""
    if feature in ("stride", "dilation"):
        return set(value) == {1}
    if feature in ("padding", "output_padding"):
        return not any(value)
    if feature == "groups":
        return bool(value == 1)
    return value is None or feature in ("input_size", "w_type")


def call_for(kernel: Kernel, problem: abi.Problem) -> Call:
    """Raises Unsupported, with a reason that holds no size, so that the reasons can be counted."""
    if abi.verifier().swp_has_factors(problem):
        raise Unsupported("it has a gate, a scale, a zero point, or a residual that is not plain")
    require_types(kernel, problem)
    layouts = {i: layout_of(tensor) for i, tensor in enumerate(problem.operand) if tensor.rank}
    if any(0 in layout.shape for layout in layouts.values()):
        raise Unsupported("an operand is empty")
    if kernel.op == "matmul":
        layouts, features = matmul_layouts(kernel, layouts), {}
    else:
        features = window_features(kernel, problem, layouts[abi.Y])
    features["activation"] = activation_of(kernel, problem)
    features["w_type"] = problem.operand[abi.W].type_name.decode()
    takes = kernel.signature.takes
    needed = [name for name in ("bias", "residual") if ARRAY_FEATURES[name] in layouts]
    needed += [name for name, value in features.items() if not is_default(name, value)]
    for name in needed:
        if name not in takes:
            raise Unsupported(f"the kernel has no parameter {name}")
    for name in kernel.signature.integers & features.keys():
        if isinstance(features[name], tuple):
            if len(set(features[name])) > 1:
                raise Unsupported(
                    f"its {name} differs between the axes, and the kernel takes an int"
                )
            features[name] = features[name][0]
    # A kernel that can go either way allocates y wherever a new array would have y's layout.
    like_new = (
        layouts[abi.Y].is_contiguous and not layouts[abi.Y].offset and not problem.residual_is_y
    )
    fills_out = "out" in takes and not (like_new and kernel.signature.may_omit("out"))
    for operand, layout in layouts.items():
        # A result that the kernel returns is copied into y, whose layout it never sees.
        unseen = operand == abi.Y and not fills_out
        allowed = ("unaligned",) if unseen else kernel.layouts
        require_class(abi.OPERAND_NAMES[operand], layout, allowed, kernel.arrays)
    if kernel.max_flops and abi.verifier().swp_operation_count(problem) > kernel.max_flops:
        raise Unsupported(f"it takes more than max_flops={kernel.max_flops:g}")
    return Call(kernel, layouts, features, fills_out)
