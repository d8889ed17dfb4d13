#!/usr/bin/env python3
"""Times our fastest solver beside PyTorch's convolution, which on a GPU is cuDNN with autotuning.

Usage: gpu_torch.py LIBSTRIDEWISE cuda|cpu CASE...

The cases are convolutions as `stridewise support` prints them, and the output is as gpu-layers's.
Both sides are replayed from a CUDA graph, so no launch cost counts. Our filters are packed
beforehand. A solver whose result is far from PyTorch's is reported, and fails the run. The
device cpu is for testing this program.
"""

import ctypes
import gc
import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from statistics import median
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
try:
    import torch
    from stridewise import Unsupported, _arrays, _library, _paths, _plans, _settings
except ImportError as error:
    print(f"There is no PyTorch for {sys.executable}: {error}", file=sys.stderr)
    sys.exit(3)

ROUNDS, MOST_REPEATS, SECONDS_FOR_A_ROUND = 5, 20, 2e-3
MOST_WORKSPACE = 2 << 30
# Of the norm of the difference over that of y. This finds a broken kernel; the oracle judges.
FAR = 1e-2

Work = Callable[[], Any]


class PackingOptions(_library.PlanOptions):
    """sw_plan_options, as far as the field that the package does not use."""

    _fields_ = [("prepacked_on_any_device", ctypes.c_int64)]


class Layer:
    def __init__(self, case: str, device: str) -> None:
        words = dict(word.split("=") for word in case.split()[1:])
        self.x, self.w = (self.operand(words[name], device) for name in "xw")
        self.w *= self.w[0].numel() ** -0.5

        def each(key: str, default: int) -> list[int]:
            numbers = [int(n) for n in words.get(key, str(default)).split(",")]
            return numbers * (self.x.dim() - 2) if len(numbers) == 1 else numbers

        self.padding = each("pad", 0)
        self.stride, self.dilation = each("stride", 1), each("dilation", 1)
        self.groups = int(words.get("groups", 1))
        self.expected = self.by_torch()
        self.y = torch.empty_like(self.expected)

    @staticmethod
    def operand(text: str, device: str) -> torch.Tensor:
        kind, shape, layout = re.split(r"[][]", text, maxsplit=2)
        dtype = {"f32": torch.float32, "f16": torch.float16}[kind]
        t = torch.randn([int(n) for n in shape.split(",")], dtype=dtype, device=device)
        return t.movedim(1, -1).contiguous().movedim(-1, 1) if layout.endswith("c") else t

    def by_torch(self) -> torch.Tensor:
        x, w, pad = self.x, self.w, self.padding
        if x.dim() > 3:
            conv = torch.conv2d if x.dim() == 4 else torch.conv3d
            return conv(x, w, None, self.stride, pad, self.dilation, self.groups)
        # conv1d would first copy an input whose channels are last.
        geometry = [1, *self.stride], [0, *pad], [1, *self.dilation]
        return torch.conv2d(x[:, :, None], w[:, :, None], None, *geometry, self.groups)[:, :, 0]

    def our_solvers(self, device: str) -> Iterator[tuple[str, Work]]:
        """The plans last until the process ends."""
        library, context = _library.load(), _plans._context(device, 0)
        library.sw_solver_name.restype = ctypes.c_char_p
        geometry = _settings.read_geometry(
            self.w.shape, self.stride, self.padding, self.dilation, self.groups
        )
        x, w, y = (_arrays.tensor_layout("an operand", t) for t in (self.x, self.w, self.y))
        problem = _plans._problem(
            _settings.Settings(_library.CONV, geometry), _plans.Operands(x, w, y=y)
        )
        # The first solver is the naive one.
        for name in takewhile(
            bool, (library.sw_solver_name(context, _library.CONV, i) for i in count(1))
        ):
            options = PackingOptions(ctypes.sizeof(PackingOptions), name, 0, 0, MOST_WORKSPACE, 1)
            plan = ctypes.c_void_p()
            try:
                _library.call(library.sw_plan_create, context, problem, options, plan)
            except Unsupported:
                continue
            sizes = library.sw_plan_packed_size(plan), library.sw_plan_workspace_size(plan)
            packed, workspace = (self.x.new_empty(size + 1, dtype=torch.uint8) for size in sizes)
            synchronize(self.x)
            _library.call(
                library.sw_plan_pack, plan, self.w.data_ptr(), packed.data_ptr(), sizes[0]
            )
            yield name.decode(), partial(self.by_us, plan, packed, workspace)

    def by_us(self, plan: ctypes.c_void_p, packed: torch.Tensor, workspace: torch.Tensor) -> None:
        buffers = _library.Buffers(_library.BUFFERS_SIZE, self.x.data_ptr(), y=self.y.data_ptr())
        buffers.packed_weights, buffers.stream = packed.data_ptr(), _arrays.stream_of(self.x)
        buffers.workspace, buffers.workspace_size = workspace.data_ptr(), workspace.numel()
        _library.call(_library.load().sw_plan_run, plan, buffers)

    def is_right(self, work: Work) -> bool:
        self.y.fill_(math.nan)
        work()
        expected = self.expected.float()
        return bool((self.y - expected).norm() <= FAR * expected.norm())


def synchronize(tensor: torch.Tensor) -> None:
    if tensor.is_cuda:
        torch.cuda.synchronize()


def seconds_of(work: Work, on_gpu: bool) -> float:
    if not on_gpu:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(1e-3 * start.elapsed_time(end))


def make_timer(work: Work, on_gpu: bool) -> Callable[[], float]:
    """Gives a function that returns the time of one run, from a graph of several."""
    if not on_gpu:
        return partial(seconds_of, work, False)
    repeats = min(math.ceil(SECONDS_FOR_A_ROUND / seconds_of(work, True)), MOST_REPEATS)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            work()
    return lambda: seconds_of(graph.replay, True) / repeats


def time_layer(number: int, layer: Layer, device: str) -> bool:
    on_gpu, all_right = layer.x.is_cuda, True
    best: tuple[float, str, Work] = (math.inf, "", layer.by_torch)
    for name, work in layer.our_solvers(device):
        if layer.is_right(work):
            timer = make_timer(work, on_gpu)
            best = min(best, (min(timer(), timer()), name, work))
        else:
            print(f"{name} differs from PyTorch on case {number + 1}", file=sys.stderr)
            all_right = False
    if not best[1]:
        return all_right
    sides = {"ours": best[1:], "peer": ("autotuned", layer.by_torch)}
    timers = [make_timer(work, on_gpu) for _, work in sides.values()]
    rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
    operations = 2 * layer.y.numel() * layer.w[0].numel()
    for (side, (solver, _)), seconds in zip(sides.items(), map(median, zip(*rounds))):
        record = {"number": number, "backend": side, "solver": solver, "ms": 1e3 * seconds}
        print(json.dumps(record | {"gflops": 1e-9 * operations / seconds}), flush=True)
    return all_right


def main() -> int:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    library, device, *cases = sys.argv[1:]
    if device == "cuda" and not torch.cuda.is_available():
        print("This PyTorch has no CUDA device.", file=sys.stderr)
        return 3
    # Each capture of a graph may start a collection, which would go through all of PyTorch.
    gc.freeze()
    _paths.LIBRARY = Path(library)
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    results = [time_layer(n, Layer(case, device), device) for n, case in enumerate(cases)]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
