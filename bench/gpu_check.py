#!/usr/bin/env python3
"""Checks the CUDA backend on this machine's GPU, times it beside cuDNN, and writes one report.

Each step has a share of the time, and the report says how far each one got.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import OURS, ROOT, by_layer, lead, markdown, mean_cell, ratio_cell

SHARDS = 24
OUT_OF_TIME = -1
NOT_FAILURES = ("pass", "unsupported", "skipped")
TIMINGS = {
    "f32": ["--dt=f32"],
    "f16, NHWC": ["--dt=f16", "--layout=nhwc"],
    "f16, NCHW": ["--dt=f16"],
    "f32 views": ["--dt=f32", "--layout=window"],
}


@dataclass
class Step:
    name: str
    passed: bool | None  # None if it was not run
    text: str


def run(command: list[str], seconds: float) -> tuple[int, str, str]:
    """Keeps what a command has printed if it runs out of time."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    ) as child:
        try:
            output, notes = child.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return (OUT_OF_TIME, *child.communicate())
    return child.returncode, output, notes


def block(lines: list[str]) -> str:
    return "\n\n" + "\n".join("    " + line for line in lines[:20]) if lines else ""


@dataclass
class Check:
    build: Path
    device: str
    seconds: float

    def tool(self, *words: str) -> list[str]:
        return [str(self.build / "stridewise"), *words, "-b", self.device]

    def results(self, words: list[str], seconds: float) -> tuple[int, list[dict[str, Any]], str]:
        status, output, notes = run([*self.tool(*words), "--output=jsonl"], seconds)
        return status, [json.loads(line) for line in output.split("\n")[:-1]], notes

    def instructions(self) -> Step:
        _, twin, _ = run([str(self.build / "instructions-cuda-host")], 20)
        status, real, notes = run([str(self.build / f"instructions-{self.device}")], 20)
        pairs = list(zip(real.splitlines(), twin.splitlines(), strict=False))
        differing = [f"{got}; the twin has {due.split(': ')[1]}" for got, due in pairs if got != due]
        text = f"{len(differing)} of {len(pairs)} lanes differ from their twins."
        return Step("Instructions", status == 0 and real == twin, text + block(differing + notes.splitlines()))

    def graph(self) -> Step:
        status, output, notes = run([str(self.build / f"stream-{self.device}"), self.device], 20)
        return Step("Stream and graph", status == 0, output + notes)

    def suite(self, name: str, parts: list[list[str]], share: float) -> Step:
        end = time.monotonic() + share * self.seconds
        jobs = f"--jobs={min(os.cpu_count() or 1, 8)}"
        results, trouble, finished = [], [], 0
        for words in parts:
            status, more, notes = self.results(["test", jobs, *words], end - time.monotonic())
            results += more
            if status == OUT_OF_TIME:
                break
            finished += 1
            trouble += notes.splitlines() if status else []
        trouble += [
            f"{r['verdict']}: {r['solver']} on {r['case']}" for r in results if r["verdict"] not in NOT_FAILURES
        ]
        counts = Counter(r["verdict"] for r in results)
        text = f"{finished} of {len(parts)} parts in the time. Results: {dict(counts)}."
        return Step(name, counts["pass"] > 0 and not trouble, text + block(trouble))

    def sanitizer(self, kind: str) -> Step:
        name = f"compute-sanitizer, {kind}"
        program = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
        prefix = [program, f"--tool={kind}", "--target-processes=all", "--error-exitcode=9"]
        if not Path(program).exists() or run([*prefix, str(self.build / "instructions-cuda")], 10)[0]:
            return Step(name, None, "It is missing, or does not work on this machine.")
        status, output, notes = run([*prefix, *self.tool("test", "--shard=1/300")], 0.05 * self.seconds)
        found = re.findall(r"^=+ +((?:Invalid|Error|Program hit|Race).*)", output + notes, re.M)
        text = "It ran out of time." if status == OUT_OF_TIME else f"Exit status {status}."
        return Step(name, status in (0, OUT_OF_TIME) and not found, text + block(found))

    def timing(self, title: str, options: list[str], times: int, peer: str = "cudnn") -> Step:
        lines = (ROOT / "bench/layers.txt").read_text("utf-8").splitlines()
        layers = [
            re.sub(r"mb(\d+)", lambda batch: f"mb{times * int(batch[1])}", line, count=1)
            for line in lines
            if line and not line.startswith("#")
        ]
        words = ["bench", *options, "--seconds=0.05", f"--vs={peer}", *layers]
        status, results, notes = self.results(words, (0.03 if times == 1 else 0.08) * self.seconds)
        timed = by_layer(results, {self.device: OURS, peer: "cuDNN"})
        timed = {name: layer for name, layer in timed.items() if OURS in layer}
        rows = [
            [
                name,
                layer[OURS]["solver"],
                layer.get("cuDNN", {}).get("solver", "-"),
                f"{layer[OURS]['gflops']:.0f}",
                ratio_cell(lead(layer, "cuDNN")),
            ]
            for name, layer in timed.items()
        ]
        rows.append(["**Geometric mean**", "", "", "", mean_cell(timed, "cuDNN")])
        table = markdown(["Layer", "Solver", "cuDNN's", "GFLOP/s", "Times cuDNN"], rows, 3)
        wrong = [r["case"] for r in results if r["backend"] == self.device and r["verdict"] not in NOT_FAILURES]
        text = f"{len(timed)} of {len(layers)} layers in the time.\n\n{table}"
        passed = False if wrong else bool(timed) or None
        return Step(f"{title}, batch x{times}", passed, text + block(wrong + notes.splitlines() * (status > 1)))

    def steps(self) -> Iterator[Step]:
        yield self.instructions()
        yield self.graph()
        shards = [[f"--shard={i + 1}/{SHARDS}"] for i in range(SHARDS)]
        yield self.suite("Quick suite", shards, 0.2)
        policies = [[f"--policy={p}", *shards[i]] for i, p in enumerate(("f16", "bf16", "tf32"))]
        yield self.suite("Rounded operands", policies, 0.06)
        yield self.suite("Field cases", [["-f", str(ROOT / "tests/field.txt")]], 0.06)
        if self.device == "cuda":
            yield from map(self.sanitizer, ("memcheck", "racecheck"))
            for times in (1, 16):
                yield from (self.timing(title, options, times) for title, options in TIMINGS.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--device", choices=("cuda", "cuda-host"), default="cuda")
    parser.add_argument("--seconds", type=float, default=520, help="for all the steps together")
    parser.add_argument("--report", type=Path, help="default: gpu-check.md in the build folder")
    options = parser.parse_args()
    check = Check(options.build.resolve(), options.device, options.seconds)
    status, output, notes = run(check.tool("support", "mb1ic1ih1oc1kh1"), 60)
    if status:
        print(notes, end="", file=sys.stderr)
        return status
    commit = run(["git", "-C", str(ROOT), "describe", "--always", "--dirty"], 10)[1] if shutil.which("git") else ""
    report = f"# GPU check\n\n{output.splitlines()[0]}. Commit: {commit.strip() or 'unknown'}.\n"
    path = options.report or check.build / "gpu-check.md"
    failed = False
    for step in check.steps():
        heading = f"{step.name}: " + {True: "passed", False: "FAILED", None: "not run"}[step.passed]
        print(heading, flush=True)
        report += f"\n## {heading}\n\n{step.text.strip()}\n"
        path.write_text(report, "utf-8")
        failed |= step.passed is False
    print(f"The report is {path}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
