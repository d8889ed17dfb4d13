#!/usr/bin/env python3
"""Times Stridewise, oneDNN, ggml and ncnn in turn, and prints the tables of docs/performance.md.

Run `make peers` first. With --write, the tables and the chart in docs/ are replaced, and so are the
README's headline figures.
"""

import argparse
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean
from xml.sax.saxutils import escape

from headline import write_headline
from timing import (
    OURS,
    PEERS,
    ROOT,
    Run,
    lead,
    markdown,
    mean_cell,
    measure,
    ratio_cell,
    write_section,
)

COLOURS = {"Stridewise": "#d9480f", "oneDNN": "#1c7ed6", "ggml": "#868e96", "ncnn": "#37b24d"}


def forward_table(planar: Run, channels_last: Run) -> str:
    columns = [(planar, peer) for peer in (*PEERS, None)] + [(channels_last, "oneDNN")]
    heads = ["Layer", "Solver", "GFLOP/s", "RMS error"]
    heads += [f"vs {peer}" for peer in (*PEERS, "fastest peer", "oneDNN, NHWC")]
    rows = []
    for name, layer in planar.items():
        ours = layer[OURS]
        cells = [name, ours["solver"], f"{ours['gflops']:.0f}", f"{ours.get('error', 0):.1e}"]
        rows.append(cells + [ratio_cell(lead(run[name], peer)) for run, peer in columns])
    speed = geometric_mean(layer[OURS]["gflops"] for layer in planar.values())
    rows.append(["**Geometric mean**", "", f"{speed:.0f}", "", *(mean_cell(*c) for c in columns)])
    return markdown(heads, rows, text_columns=2)


def ratio_table(columns: dict[str, tuple[Run, str]]) -> str:
    rows = [
        [name, *(ratio_cell(lead(run[name], peer)) for run, peer in columns.values())]
        for name in next(iter(columns.values()))[0]
    ]
    means = ["**Geometric mean**", *(mean_cell(*column) for column in columns.values())]
    return markdown(["Layer", *columns], [*rows, means])


def chart(run: Run) -> str:
    left, width, bar, top = 150, 560, 7, 34
    pitch = bar * (len(COLOURS) + 1)
    most = max(r["gflops"] for layer in run.values() for r in layer.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 50}" '
        f'height="{top + pitch * len(run)}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="8" y="18">GFLOP/s, one thread</text>',
    ]
    for i, (library, colour) in enumerate(COLOURS.items()):
        parts.append(f'<text x="{left + 100 * i}" y="18" fill="{colour}">\u25a0 {library}</text>')
    for row, (name, layer) in enumerate(run.items()):
        y = top + row * pitch
        parts.append(f'<text x="{left - 8}" y="{y + 18}" text-anchor="end">{escape(name)}</text>')
        for i, (library, colour) in enumerate(COLOURS.items()):
            speed = layer.get(library, {}).get("gflops", 0)
            end = speed / most * width
            place = f'x="{left}" y="{y + i * bar}" width="{end:.0f}" height="{bar - 1}"'
            parts.append(f'<rect {place} fill="{colour}"/>')
            if library == OURS:
                parts.append(f'<text x="{left + end + 4:.0f}" y="{y + bar}">{speed:.0f}</text>')
    return "\n".join(parts) + "\n</svg>\n"


def on(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


def forward(options: argparse.Namespace) -> str:
    tables: list[str] = []
    for threads in options.threads:
        planar, channels_last = (
            measure(options.cases, ["--layout", layout], peers, threads, options.seconds)
            for layout, peers in (("nchw", [*PEERS]), ("nhwc", ["oneDNN"]))
        )
        if options.write and not tables:
            (ROOT / "docs/performance.svg").write_text(chart(planar), "utf-8")
        tables.append(f"### {on(threads)}\n\n{forward_table(planar, channels_last)}")
    return "\n".join(tables)


def transposed(options: argparse.Namespace) -> str:
    peers = ["oneDNN", "ggml"]
    columns: dict[str, tuple[Run, str]] = {}
    for threads in options.threads:
        run = measure(ROOT / "bench/transposed.txt", [], peers, threads, options.seconds)
        columns |= {f"vs {peer}, {on(threads)}": (run, peer) for peer in peers}
    return ratio_table(columns)


def gradients(options: argparse.Namespace) -> str:
    columns = {}
    for name, direction in (("Data", "BWD_D"), ("Weights", "BWD_W")):
        for threads in options.threads:
            run = measure(options.cases, ["--dir", direction], ["oneDNN"], threads, options.seconds)
            columns[f"{name}, {on(threads)}"] = (run, "oneDNN")
    return ratio_table(columns)


def resnet50_in_8_bits() -> Counter[str]:
    """The cases of ResNet-50's 53 convolutions, with their epilogues, and how often each occurs."""

    def case(inputs: int, outputs: int, side: int, taps: int, stride: int, rest: str) -> str:
        return (
            f"conv x=u8[1,{inputs},{side},{side}]:nhwc w=i8[{outputs},{inputs},{taps},{taps}] "
            f"stride={stride} pad={taps // 2} bias=f32 scale=f32 y-scale=0.05 {rest}"
        )

    relu = "y=u8:nhwc act=relu"
    cases, inputs, side = Counter([case(3, 64, 224, 7, 2, relu)]), 64, 56
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        stride = 1 if width == 64 else 2
        cases[case(inputs, 4 * width, side, 1, stride, "y=i8:nhwc")] += 1
        for _ in range(blocks):
            cases[case(inputs, width, side, 1, 1, relu)] += 1
            cases[case(width, width, side, 3, stride, relu)] += 1
            inputs, side, stride = 4 * width, side // stride, 1
            cases[case(width, inputs, side, 1, 1, f"{relu} residual=y residual-scale=0.04")] += 1
    return cases


def total_ms(run: Run, library: str, counts: Iterable[int]) -> float | None:
    """None if the library failed a check, as oneDNN does where its 8-bit products saturate."""
    if any(library not in layer for layer in run.values()):
        return None
    return float(sum(layer[library]["ms"] * n for layer, n in zip(run.values(), counts)))


def quantized(options: argparse.Namespace) -> str:
    counts, rows = resnet50_in_8_bits(), []
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{case}\n" for case in counts)
        file.flush()
        for threads in options.threads:
            run = measure(Path(file.name), [], ["oneDNN"], threads, options.seconds)
            ours, theirs = (total_ms(run, name, counts.values()) for name in (OURS, "oneDNN"))
            times = [f"{ms:.1f}" if ms else "-" for ms in (ours, theirs)]
            rows.append([str(threads), *times, ratio_cell(ours and theirs and theirs / ours)])
    return markdown(["Threads", f"{OURS}, ms", "oneDNN, ms", "vs oneDNN"], rows)


def matmul(options: argparse.Namespace) -> str:
    words = ["--policy", "int8", "--solver", "auto"]
    columns: dict[str, tuple[Run, str]] = {}
    for threads in options.threads:
        run = measure(ROOT / "bench/matmul.txt", words, ["ggml"], threads, options.seconds)
        for case, layer in run.items():
            ((tokens, weights),) = re.findall(r"x=\w+\[1,1,(\d+),.* w=(\w+)", case)
            columns.setdefault(f"n={tokens}, {on(threads)}", ({}, "ggml"))[0][weights] = layer
    return ratio_table(columns).replace("Layer", "Weights", 1)


def main() -> None:
    sections = {
        section.__name__: section for section in (forward, transposed, gradients, quantized, matmul)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, nargs="+", default=[*sections])
    parser.add_argument(
        "--cases",
        type=lambda name: Path(name).resolve(),
        default=ROOT / "bench/layers.txt",
        help="for forward and gradients",
    )
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=0.3, help="for each layer and library")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    for name in options.only:
        tables = sections[name](options)
        print(f"## {name}\n\n{tables}", flush=True)
        if options.write:
            write_section(ROOT / "docs/performance.md", name, tables)
    if options.write:
        write_headline()


if __name__ == "__main__":
    main()
