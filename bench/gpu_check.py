#!/usr/bin/env python3
"""Checks the GPU backends on this machine, times them beside their peers, and writes one report.

There are three parts: `cuda` checks that backend, `speed` times it, and `vulkan` does both for
Vulkan. Each step has a share of its part's time.
Exit status: 0 passed, 1 a failure, 3 there is no GPU or a step was incomplete.
"""

import argparse
import os
import re
import shutil
import site
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from gpu_speed import Speed
from gpu_steps import (
    FAILED,
    INCOMPLETE,
    NOT_RUN,
    OUT_OF_TIME,
    Part,
    Record,
    Step,
    block,
    outcome,
    run,
    whole_lines,
)
from timing import ROOT

PARTS = ("cuda", "speed", "vulkan")
SANITIZER_ERROR = 9
SHARDS = 12
EACH_KERNEL = ["-f", str(ROOT / "tests/cuda/kernels.txt")]


def test_command(part: Part, backend: str, *words: str) -> list[str]:
    return part.program("stridewise", "test", "-b", backend, *part.ggml_options, *words)


def instructions(part: Part) -> Step:
    _, twin, twin_notes = run(part.program("instructions-cuda-host"), 20)
    status, real, notes = run(part.program(f"instructions-{part.device}"), 20)
    pairs = list(zip(real.splitlines(), twin.splitlines(), strict=False))
    wrong = [f"{got}; the twin has {due.split(': ')[1]}" for got, due in pairs if got != due]
    text = f"{len(wrong)} of {len(pairs)} lanes differ from their twins."
    text += block(wrong + (twin_notes + notes).splitlines())
    return Step("Instructions", outcome(status != 0 or real != twin), text)


def graph(part: Part) -> Step:
    status, output, notes = run(part.program(f"stream-{part.device}", part.device), 20)
    return Step("Stream and graph", outcome(status != 0), output + notes)


def is_flush_that_vulkan_allows(result: Record) -> bool:
    """Vulkan lets a device flush the subnormals of f32, and some cannot be told not to."""
    flushed = result.get("fault") == "subnormal-flush" and " x=f32" in result["case"]
    return flushed and result["backend"] == "vulkan"


def suite(
    part: Part, name: str, pieces: list[list[str]], seconds: float, backend: str = ""
) -> Step:
    end = time.monotonic() + seconds
    options = [f"--jobs={min(os.cpu_count() or 1, 4)}", "--output=jsonl"]
    results, trouble, finished = [], [], 0
    for words in pieces:
        command = test_command(part, backend or part.device, *options, *words)
        status, output, notes = run(command, end - time.monotonic())
        results += whole_lines(output)
        if status == OUT_OF_TIME:
            break
        finished += 1
        # A status of 1 means failures, which the results have.
        trouble += [f"exit status {status}", *notes.splitlines()] if status not in (0, 1) else []
    for r in results:
        if is_flush_that_vulkan_allows(r):
            r["verdict"] = "flushed by the device"
        elif r["verdict"] not in ("pass", "unsupported", "skipped"):
            trouble.append(f"{r['verdict']}: {r['solver']} on {r['case']}")
    counts = dict(Counter(r["verdict"] for r in results))
    text = f"{finished} of {len(pieces)} pieces in the time. Results: {counts}." + block(trouble)
    return Step(name, outcome(bool(trouble), finished == len(pieces)), text)


def shards() -> list[list[str]]:
    return [[f"--shard={i + 1}/{SHARDS}"] for i in range(SHARDS)]


def sanitizer(part: Part, kind: str) -> Step:
    name = f"compute-sanitizer, {kind}"
    program = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    prefix = [program, f"--tool={kind}", "--target-processes=all"]
    prefix.append(f"--error-exitcode={SANITIZER_ERROR}")
    status, output, notes = run([*prefix, *part.program("instructions-cuda")], 10)
    if status == 0:
        command = [*prefix, *test_command(part, part.device, "--timeout=60", *EACH_KERNEL)]
        status, output, notes = run(command, part.allowance(0.08))
    elif status != SANITIZER_ERROR or "not supported" in output.lower():
        return Step(name, NOT_RUN, "It does not work here." + block(notes.splitlines()))
    found = re.findall(r"^=+ ((?:Invalid|Error|Warning|Program hit).*)", output + notes, re.M)
    failed = bool(found) or status not in (0, OUT_OF_TIME)
    return Step(name, outcome(failed, status == 0), f"Exit status {status}." + block(found))


def check_ggml(part: Part) -> Step:
    """What is found here is ggml's fault, so it is reported and fails nothing."""
    name = f"The peer {part.ggml_device}"
    opens, words = part.ask(part.ggml_device) if part.ggml else (False, "No --ggml was given.")
    if not opens:
        return Step(name, NOT_RUN, words)
    step = suite(part, name, shards(), part.allowance(0.08), part.ggml_device)
    return Step(name, "reported", f"{words}. {step.text}")


def common_checks(part: Part, layers: Path) -> Iterator[Step]:
    yield suite(part, "Each kernel", [EACH_KERNEL], part.allowance(0.1))
    policies = [[f"--policy={p}", "--shard=1/199"] for p in ("tf32", "f16", "bf16", "int8")]
    yield suite(part, "Rounded operands", policies, part.allowance(0.08))
    files = [["-f", str(ROOT / "tests/field.txt")], ["-f", str(layers), "--solver=auto"]]
    yield suite(part, "Field cases and layers", files, part.allowance(0.15))
    yield check_ggml(part)


def steps_of(name: str, speed: Speed) -> Iterator[Step]:
    part = speed.part
    if name == "speed":
        yield from speed.cuda_steps()
        return
    if name == "cuda":
        yield from (instructions(part), graph(part))
    yield from common_checks(part, speed.layers)
    if part.device == "cuda":
        yield from (sanitizer(part, kind) for kind in ("memcheck", "racecheck"))
    if name == "vulkan":
        yield from speed.vulkan_steps()
    yield suite(part, "Quick suite", shards(), part.allowance(1))


def look_for_libraries_in(build: Path) -> None:
    """The build may come from another machine, and cuDNN from NVIDIA's wheel."""
    wheels = [f"{folder}/nvidia/cudnn/lib" for folder in site.getsitepackages()]
    folders = [str(build), os.environ.get("LD_LIBRARY_PATH"), *wheels]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--part", choices=PARTS, action="append", help="default: each that has a GPU"
    )
    parser.add_argument("--seconds", type=float, default=500, help="for each part")
    parser.add_argument("--ggml", type=Path, help="the folder of a ggml built with CUDA or Vulkan")
    parser.add_argument("--layers", type=Path, default=ROOT / "bench/layers.txt")
    parser.add_argument("--matmuls", type=Path, default=ROOT / "bench/matmul.txt")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--device", choices=("cuda", "cuda-host"), default="cuda")
    parser.add_argument("--report", type=Path, help="default: gpu-check.md in the build folder")
    options = parser.parse_args()
    for path in (options.ggml, options.layers, options.matmuls):
        if path and not path.exists():
            parser.error(f"there is no {path}")
    return options


def main() -> int:
    options = read_options()
    build = options.build.resolve()
    look_for_libraries_in(build)
    path = options.report or build / "gpu-check.md"
    commit = run(["git", "-C", str(ROOT), "describe", "--always", "--dirty"], 10)[1].strip()
    report, outcomes = f"# GPU check\n\nCommit: {commit or 'unknown'}.\n", set()
    for name in options.part or PARTS:
        part = Part(
            build, "vulkan" if name == "vulkan" else options.device, options.seconds, options.ggml
        )
        opens, words = part.ask(part.device)
        if opens and name == "speed" and part.device == "cuda-host":
            opens, words = False, "cuda-host is never timed"
        if opens and "a software device" in words and not options.part:
            opens, words = False, "Vulkan has only a software device; --part vulkan takes it"
        print(f"{name}: {words}", flush=True)
        report += f"\n## {name}{'' if opens else ': ' + NOT_RUN}\n\n{words}.\n"
        if not opens:
            outcomes |= {INCOMPLETE} if options.part else set()
            continue
        sweep = path.with_name(f"gpu-sweep-{part.device}.jsonl")
        for step in steps_of(name, Speed(part, options.layers, options.matmuls, sweep)):
            print(f"  {step.name}: {step.outcome}", flush=True)
            report += f"\n### {step.name}: {step.outcome}\n\n{step.text.strip()}\n"
            path.write_text(report, "utf-8")
            outcomes.add(step.outcome)
    path.write_text(report, "utf-8")
    print(f"The report is {path}")
    return 1 if FAILED in outcomes else 3 if INCOMPLETE in outcomes or not outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
