"""The steps of gpu_check.py that time our solvers beside a peer, and fit the cost table."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gpu_costs import fit, regret
from gpu_steps import (
    NOT_RUN,
    OUT_OF_TIME,
    PASSED,
    Part,
    Record,
    Step,
    block,
    outcome,
    run,
    whole_lines,
)
from timing import OURS, ROOT, Run, lead, markdown, mean_cell, ratio_cell

NO_TORCH = 3
BATCHES = (1, 16)  # times the listed batch
LAYOUTS = {
    "f32": ["--dt=f32"],
    "f16, NHWC": ["--dt=f16", "--stag=axb", "--wtag=axb", "--dtag=axb"],
    "f16, NCHW": ["--dt=f16"],
}
VIEWS = {"f32 views": ["--dt=f32", "--layout=window"]}
COLUMNS = (1, 8, 512)


def lines_of(path: Path) -> list[str]:
    return re.findall(r"^[^#\n].*", path.read_text("utf-8"), re.M)


def timing_table(timed: Run, peer: str) -> str:
    rows = []
    for name, layer in timed.items():
        ours, theirs = layer[OURS], layer.get(peer, {"solver": "-"})
        route = theirs["solver"] + (", sums in f16" if theirs.get("sums_in_f16") else "")
        cells = [name, ours["solver"], route, f"{ours['ms']:.4g}", f"{ours['gflops']:.0f}"]
        rows.append([*cells, ratio_cell(lead(layer, peer))])
    rows.append(["**Geometric mean**", "", "", "", "", mean_cell(timed, peer)])
    return markdown(["Case", "Solver", f"{peer}'s", "ms", "GFLOP/s", f"vs {peer}"], rows, 3)


@dataclass
class Speed:
    part: Part
    layers: Path
    matmuls: Path
    sweep_file: Path
    sweep: list[Record] = field(default_factory=list)

    def cases(self, options: list[str], lines: list[str]) -> list[Record]:
        words = ["support", "--solver=naive", "--max-memory=1000G", "--output=jsonl"]
        return whole_lines(run(self.part.program("stridewise", *words, *options, *lines), 20)[1])

    def layers_at(self, times: int, options: list[str]) -> list[Record]:
        lines = lines_of(self.layers)
        return self.cases(
            options, [re.sub(r"mb(\d+)", lambda n: f"mb{times * int(n[1])}", x) for x in lines]
        )

    def matmuls_at(self, columns: int) -> list[Record]:
        """ggml rounds x to 8 bits for quantized weights, and to f16 for f16 ones."""
        lines = dict.fromkeys(
            re.sub(r",n=\d+,", f",n={columns},", x) for x in lines_of(self.matmuls)
        )
        return self.cases(["--policy=int8,f16"], list(lines))

    def timer(self, backend: str, argument: str) -> list[str]:
        """A peer that does not open is left out."""
        opens = self.part.ask(backend)[0]
        return self.part.program("gpu-layers", self.part.device, argument if opens else "none")

    def ggml_timer(self) -> list[str]:
        return self.timer(self.part.ggml_device, f"{self.part.ggml_device}:{self.part.ggml}")

    def timing(
        self, title: str, peer: str, command: list[str], cases: list[Record], share: float
    ) -> Step:
        status, output, notes = run(
            [*command, *(c["case"] for c in cases)], self.part.allowance(share)
        )
        if status == NO_TORCH:
            return Step(title, NOT_RUN, notes)
        timed: Run = {}
        for r in whole_lines(output):
            case = cases[r.pop("number")]
            if r["backend"] == "sweep":
                self.sweep.append(r | {"case": case["case"]})
            else:
                library = OURS if r["backend"] == "ours" else peer
                timed.setdefault(case["name"] or f"`{case['case']}`", {})[library] = r
        self.sweep_file.write_text("".join(json.dumps(r) + "\n" for r in self.sweep), "utf-8")
        timed = {name: layer for name, layer in timed.items() if OURS in layer}
        both = sum(len(layer) == 2 for layer in timed.values())
        text = f"{len(timed)} of {len(cases)} cases timed, and {both} on both sides.\n\n"
        result = outcome(status not in (0, OUT_OF_TIME) or not cases, len(timed) == len(cases))
        return Step(title, result, text + timing_table(timed, peer) + block(notes.splitlines()))

    def matmul_steps(self, share: float) -> Iterator[Step]:
        timer = self.ggml_timer()
        for columns in COLUMNS:
            yield self.timing(
                f"Matmul, {columns} columns", "ggml", timer, self.matmuls_at(columns), share
            )

    def costs(self) -> Step:
        if not self.sweep:
            return Step("Cost table", NOT_RUN, "Nothing was timed.")
        factors = fit(self.sweep)
        before = regret(self.sweep, lambda t: t["factor"])
        after = regret(self.sweep, lambda t: factors.get(t["solver"], 1))
        text = (
            f"The sweep is {self.sweep_file.name}. The planner's choices take {before:.2f} times "
            "as long as the fastest solvers. With these rows in "
            f"src/{self.part.device}/solvers.c, they would take {after:.2f} times as long."
        )
        rows = [f'{{"{solver}", {factor:.3g}}},' for solver, factor in sorted(factors.items())]
        return Step("Cost table", PASSED, text + block(rows, len(rows)))

    def cuda_steps(self) -> Iterator[Step]:
        plugin = str(self.part.build / "stridewise-cudnn.so")
        direct = self.timer(f"plugin:{plugin}", plugin)
        library = str(self.part.build / "libstridewise.so.0")
        torch = [sys.executable, "-B", str(ROOT / "bench/gpu_torch.py"), library, "cuda"]
        # A step may take more than its even share, since most end early.
        for times in BATCHES:
            for name, options in LAYOUTS.items():
                title = f"{name}, batch x{times}, through PyTorch"
                yield self.timing(title, "cuDNN", torch, self.layers_at(times, options), 0.15)
        yield from self.matmul_steps(0.1)
        for times in BATCHES:
            for name, options in (LAYOUTS | VIEWS).items():
                title = f"{name}, batch x{times}"
                yield self.timing(title, "cuDNN", direct, self.layers_at(times, options), 0.1)
        yield self.costs()

    def vulkan_steps(self) -> Iterator[Step]:
        """ggml's Vulkan backend rounds f32 operands to f16 where it has cooperative matrices."""
        timer = self.ggml_timer()
        for name, options in (("f32", []), ("f32 as f16", ["--policy=f16"])):
            yield self.timing(name, "ggml", timer, self.layers_at(1, ["--dt=f32", *options]), 0.12)
        yield from self.matmul_steps(0.07)
        yield self.costs()
