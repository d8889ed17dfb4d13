#!/usr/bin/env python3
"""Times whole networks through sw.torch.optimize, PyTorch, ONNX Runtime and OpenVINO in turn.

It needs the packages of `scripts/peers.sh build/peers networks`, and PYTHONPATH=build/python. With
--write, the tables in docs/performance.md and the README are replaced.
"""

import argparse
import copy
import importlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import image_models
import numpy as np
import stridewise.torch
import torch
from headline import write_headline
from timing import OURS, ROOT, markdown, ratio_cell, write_section
from torch import Tensor, nn

ROUNDS = 10
SPARE_ROUNDS = 20  # to repeat those in which other programs were busy
QUIET = 0.1  # the share of one core that they may use in a round
PAUSE = 0.03  # seconds between turns, in which the last library's threads stop spinning
TOLERANCE = 1e-3  # of the largest output

Run = Callable[[], Any]
Times = dict[str, float]  # milliseconds, by library


def channels_last(model: nn.Module, x: Tensor) -> tuple[Callable[[Tensor], Any], Tensor]:
    moved: Any = copy.deepcopy(model)
    return moved.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)


def ours(model: nn.Module, x: Tensor, onnx: Path, threads: int) -> list[Run]:
    fast = stridewise.torch.optimize(model, x)
    return [lambda: fast(x)]


def eager(model: nn.Module, x: Tensor, onnx: Path, threads: int) -> list[Run]:
    moved, moved_x = channels_last(model, x)
    return [lambda: model(x), lambda: moved(moved_x)]


def compiled(model: nn.Module, x: Tensor, onnx: Path, threads: int) -> list[Run]:
    # Freezing lets Inductor fold the batch norms and pack the weights for oneDNN.
    torch.compiler.reset()
    moved, moved_x = channels_last(model, x)
    fast = torch.compile(moved, dynamic=False)
    with importlib.import_module("torch._inductor.config").patch(freezing=True):
        fast(moved_x)
    return [lambda: fast(moved_x)]


def onnx_runtime(model: nn.Module, x: Tensor, onnx: Path, threads: int) -> list[Run]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads spin during a run, but would otherwise go on into the next library's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: x.numpy()}
    return [lambda: session.run(None, feed)[0]]


def open_vino(model: nn.Module, x: Tensor, onnx: Path, threads: int) -> list[Run]:
    # Importing its converter, which is not needed here, would send usage statistics.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    openvino = importlib.import_module("openvino")
    options = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    options["INFERENCE_NUM_THREADS"] = str(threads)
    request = openvino.Core().compile_model(onnx, "CPU", options).create_infer_request()
    feed = [x.numpy()]
    return [lambda: request.infer(feed, share_inputs=True, share_outputs=True)[0]]


LIBRARIES = {
    OURS: ours,
    "PyTorch": eager,
    "torch.compile": compiled,
    "ONNX Runtime": onnx_runtime,
    "OpenVINO": open_vino,
}


def time_of_others() -> float:
    """The seconds of CPU time that other processes have had, where the system tells."""
    if not Path("/proc/stat").exists():
        return 0
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - time.process_time()


def take_turn(run: Run, seconds: float) -> list[float]:
    time.sleep(PAUSE)
    run()  # wakes the threads and fills the caches
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return times


def race(runs: list[tuple[str, Run]], seconds: float) -> Times:
    """The median time of each library's fastest way to run."""
    samples: list[list[float]] = [[] for _ in runs]
    rounds, spare = ROUNDS, SPARE_ROUNDS
    while rounds:
        start, others = time.perf_counter(), time_of_others()
        turns = [take_turn(run, seconds / ROUNDS) for _, run in runs]
        if time_of_others() - others > QUIET * (time.perf_counter() - start):
            if spare:
                spare -= 1
                continue
            print("Another program is busy, and has disturbed a round", file=sys.stderr)
        rounds -= 1
        for times, turn in zip(samples, turns):
            times += turn
    medians = [(name, 1000 * median(times)) for (name, _), times in zip(runs, samples)]
    return {name: min(ms for other, ms in medians if other == name) for name, _ in runs}


def measure(network: str, libraries: list[str], options: argparse.Namespace) -> dict[int, Times]:
    model, x = image_models.create(network)
    expected = copy.deepcopy(model).double()(x.double()).numpy()
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        onnx = Path(folder) / "model.onnx"
        if {"ONNX Runtime", "OpenVINO"} & set(libraries):
            torch.onnx.export(model, (x,), onnx, verbose=False)
        for threads in options.threads:
            torch.set_num_threads(threads)
            runs = [(n, run) for n in libraries for run in LIBRARIES[n](model, x, onnx, threads)]
            worst = dict.fromkeys(libraries, 0.0)
            for name, run in runs:
                error = np.abs(np.asarray(run()) - expected).max() / np.abs(expected).max()
                if not error <= TOLERANCE:
                    sys.exit(f"{name} is off by {error:.1e} of the largest output on {network}")
                worst[name] = max(worst[name], error)
            results[threads] = times = race(runs, options.seconds)
            words = (f"{name} {times[name]:.1f} ms (error {worst[name]:.0e})" for name in times)
            print(f"{network}, threads={threads}: {', '.join(words)}", file=sys.stderr, flush=True)
    return results


def table(networks: dict[str, Times]) -> str:
    leads, rows = [], []
    for network, times in networks.items():
        leads.append(min(ms for name, ms in times.items() if name != OURS) / times[OURS])
        rows.append([network, *(f"{ms:.1f}" for ms in times.values()), ratio_cell(leads[-1])])
    mean = ["**Geometric mean**", *[""] * len(times), f"**{ratio_cell(geometric_mean(leads))}**"]
    return markdown(["Network", *times, "vs fastest peer"], [*rows, mean])


def main() -> None:
    peers = [name for name in LIBRARIES if name != OURS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=image_models.NAMES, help="or timm's names")
    parser.add_argument("--peers", choices=peers, nargs="+", default=peers)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=1, help="for each network and library")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    with torch.no_grad():
        results = {n: measure(n, [OURS, *options.peers], options) for n in options.networks}
    tables = "\n".join(
        f"### Networks on {threads} thread{'s' * (threads > 1)}\n\n"
        + table({network: by_threads[threads] for network, by_threads in results.items()})
        for threads in options.threads
    )
    print(tables)
    if options.write:
        write_section(ROOT / "docs/performance.md", "networks", tables)
        write_headline()


if __name__ == "__main__":
    main()
