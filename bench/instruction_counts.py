#!/usr/bin/env python3
"""Counts the instructions in the CUDA kernels' main loops, from the module's disassembly.

These are counts, not timings. Both sides of a branch inside a loop are counted, so they are upper
bounds. It needs cuobjdump and nvdisasm on the PATH (scripts/peers.sh FOLDER cuobjdump).
"""

import argparse
import json
import math
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from timing import ROOT

GROUP = 32
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(@\S+ )?(\w+)([^;]*);")
# The halo kernels are counted on ResNet-50's 3x3 layer of 56 by 56 outputs.
TAPS, HALO = 9, 2 * 57 + 2
BY_CHUNKS = 2

Count = dict[str, str | float]


@dataclass
class Instruction:
    address: int
    conditional: bool
    name: str
    rest: str

    @property
    def number(self) -> int:
        """The last operand, which is a branch's target and a mark's value."""
        return int(self.rest.split()[-1], 16)


@dataclass(frozen=True)
class Loop:
    first: int
    last: int

    def holds(self, other: "Loop") -> bool:
        return self != other and self.first <= other.first and other.last <= self.last


class Kernel:
    def __init__(self, text: str) -> None:
        name = subprocess.check_output(["c++filt", text.split()[0]], text=True)
        found = re.search(r"sw_kernel<(\w+)<sized<([^>]*)>", name)
        self.name = found[1] if found else ""
        self.config = [int(word) for word in re.findall(r"\d+", found[2])] if found else []
        self.code = [
            Instruction(int(at, 16), bool(guard), op, rest)
            for at, guard, op, rest in INSTRUCTION.findall(text)
        ]
        self.index = {i.address: n for n, i in enumerate(self.code)}
        ends: dict[int, int] = {}
        for n, i in enumerate(self.code):
            if i.name == "BRA" and i.number < i.address:
                ends[self.index[i.number]] = n
        self.loops = [Loop(first, last) for first, last in ends.items()]

    def count(self, loop: Loop, *names: str) -> int:
        return sum(not names or i.name in names for i in self.code[loop.first : loop.last + 1])

    def loop_after(self, start: int, products: tuple[str, ...]) -> Loop:
        """The outermost loop with products that control reaches first. Only epilogues store."""
        loops = [e for e in self.loops if self.count(e, *products) and not self.count(e, "STG")]
        waiting, seen = [start], set()
        for n in waiting:
            if n in seen:
                continue
            seen.add(n)
            inside = [loop for loop in loops if loop.first <= n <= loop.last]
            if inside := [loop for loop in inside if not loop.first <= start <= loop.last]:
                return max(inside, key=self.count)
            i = self.code[n]
            if i.name == "BRA":
                waiting.append(self.index[i.number])
            if i.name not in ("BRA", "EXIT") or i.conditional or "," in i.rest:
                waiting.append(n + 1)
        raise SystemExit(f"{self.name}: no main loop follows a mark")

    def marked_loops(self, *products: str) -> Iterator[tuple[int, Loop]]:
        for n, i in enumerate(self.code):
            if i.name == "PMTRIG":
                yield i.number - 1, self.loop_after(n, products)

    def count_turn(self, loop: Loop, products: tuple[str, ...], sums: int, loads: int) -> float:
        """One turn of a loop whose inner loops run `sums` times if they multiply, else `loads`."""
        inner = [each for each in self.loops if loop.holds(each)]
        inner = [each for each in inner if not any(other.holds(each) for other in inner)]
        repeats = [(sums if self.count(each, *products) else loads) - 1 for each in inner]
        return self.count(loop) + sum(r * self.count(e) for r, e in zip(repeats, inner))


def type_names() -> dict[int, str]:
    table = (ROOT / "src/core/type_table.h").read_text("utf-8")
    names = {int(number): name for name, number in re.findall(r"X\(\w+, (\w+), (\d+),", table)}
    return names | {253: "bf16x3", 254: "tf32"}


def count_gemv(k: Kernel, types: dict[int, str]) -> Iterator[Count]:
    _, rows, columns, form = k.config[:4]
    solver = "int8-dot" if types[form % 256] == "i8" else "block-dot"
    for mark, loop in k.marked_loops("IDP", "FFMA"):
        each = k.count(loop) / (rows * GROUP)
        yield {"solver": solver, "case": f"{types[mark]}, n={columns}", "weight": each}


def count_halo(k: Kernel, types: dict[int, str]) -> Iterator[Count]:
    threads, m, n, element = k.config[:4]
    multiplied = types[element % 256]
    unit = {"f32": "fma", "bf16x3": "bf16x3"}.get(multiplied, "mma")
    product = "FFMA" if unit == "fma" else "HMMA"
    for mark, loop in k.marked_loops(product):
        x, chunks = types[mark % 256], mark // 256 == BY_CHUNKS
        sharers = 2 if chunks and multiplied != "tf32" else 1
        turn = k.count_turn(loop, (product,), TAPS, math.ceil((n + HALO) * sharers / threads))
        yield {
            "solver": f"halo-{unit}-{m}x{n}",
            "case": f"{x} {'NHWC' if chunks else 'NCHW'} as {multiplied}",
            "fma" if unit == "fma" else "mma": turn / (TAPS * k.count(loop, product)),
        }


COUNTERS = {
    "block_gemv": count_gemv,
    "halo_mma": count_halo,
    "halo_fma": count_halo,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "module", type=Path, nargs="?", default=ROOT / "build/libstridewise-cuda.so"
    )
    parser.add_argument("--arch", default="sm_80", help="sm_80, sm_90 or sm_120")
    parser.add_argument("--jsonl", action="store_true")
    options = parser.parse_args()
    command = ["cuobjdump", "-sass", "-arch", options.arch, str(options.module)]
    try:
        listing = subprocess.check_output(command, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"cannot disassemble the module: {error}") from None
    types = type_names()
    kernels = [Kernel(text) for text in listing.split("Function : ")[1:]]
    counts = [c for k in kernels if k.name in COUNTERS for c in COUNTERS[k.name](k, types)]
    if not counts:
        raise SystemExit(f"the module has no main loops for {options.arch}")
    for count in sorted(counts, key=lambda c: (c["solver"], c["case"])):
        unit, each = list(count.items())[-1]
        line = f"{count['solver']:20} {count['case']:22} {each:5.2f} instructions for each {unit}"
        print(json.dumps(count) if options.jsonl else line)


if __name__ == "__main__":
    main()
