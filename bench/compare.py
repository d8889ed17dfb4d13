#!/usr/bin/env python3
"""Times Stridewise, oneDNN, ggml and ncnn in turn, and prints the tables of docs/performance.md.

Run `make peers` first. With --write, the tables and the chart in docs/ are replaced.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from xml.sax.saxutils import escape

ROOT = Path(__file__).resolve().parents[1]
PEERS = {"oneDNN": "onednn", "ggml": "ggml:CPU", "ncnn": "plugin:build/ncnn.so"}
COLOURS = {"Stridewise": "#d9480f", "oneDNN": "#1c7ed6", "ggml": "#868e96", "ncnn": "#37b24d"}
OURS = "Stridewise"

Layer = dict[str, Any]  # a result of --output jsonl, by library
Run = dict[str, Layer]  # by the layer's name


def measure(cases: Path, layout: str, threads: int, seconds: float) -> Run:
    peers = PEERS if layout == "nchw" else {"oneDNN": PEERS["oneDNN"]}
    command = [str(ROOT / "build/stridewise"), "bench", "-f", str(cases), "--layout", layout]
    command += ["--threads", str(threads), "--seconds", str(seconds), "--output", "jsonl"]
    command += ["--ggml", "build/peers/ggml", *(f"--vs={name}" for name in peers.values())]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    if not results or any(r["backend"] == "cpu" and "ms" not in r for r in results):
        sys.exit("compare.py: Stridewise was not timed on every layer")
    libraries = {"cpu": OURS} | {backend: name for name, backend in peers.items()}
    run: Run = {}
    for result in results:
        if "ms" in result:
            layer = run.setdefault(result["name"] or result["case"], {})
            layer[libraries[result["backend"]]] = result
    return run


def lead(layer: Layer, peer: str | None) -> float | None:
    """How many times as fast as the peer we are. With None, as the fastest peer."""
    times = [r["ms"] for name, r in layer.items() if name == peer or (not peer and name != OURS)]
    return min(times) / layer[OURS]["ms"] if times else None


def table(planar: Run, channels_last: Run) -> str:
    columns = [(planar, peer) for peer in (*PEERS, None)] + [(channels_last, "oneDNN")]
    heads = ["Layer", "Solver", "GFLOP/s", "RMS error", *PEERS, "Fastest peer", "oneDNN, NHWC"]
    rows = [heads, ["---"] * 2 + ["--:"] * (len(heads) - 2)]
    for name, layer in planar.items():
        ours = layer[OURS]
        ratios = [lead(run[name], peer) for run, peer in columns]
        cells = [name, ours["solver"], f"{ours['gflops']:.0f}", f"{ours.get('error', 0):.1e}"]
        rows.append(cells + [f"{ratio:.2f}" if ratio else "-" for ratio in ratios])
    speed = geometric_mean(layer[OURS]["gflops"] for layer in planar.values())
    means = [[r for layer in run.values() if (r := lead(layer, peer))] for run, peer in columns]
    rows.append(["**Geometric mean**", "", f"{speed:.0f}", ""])
    rows[-1] += [f"**{geometric_mean(ratios):.2f}**" if ratios else "-" for ratios in means]
    return "".join("| " + " | ".join(row) + " |\n" for row in rows)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=ROOT / "bench/layers.txt")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=0.3, help="for each layer and library")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    tables, first = "", None
    for threads in options.threads:
        planar, channels_last = (
            measure(options.cases.resolve(), layout, threads, options.seconds)
            for layout in ("nchw", "nhwc")
        )
        first = first or planar
        tables += f"\n### {threads} thread{'s' * (threads > 1)}\n\n{table(planar, channels_last)}"
    print(tables)
    if options.write and first:
        page = ROOT / "docs/performance.md"
        marked = re.compile(r"(?<=<!-- tables -->\n).*(?=\n<!-- end -->)", re.DOTALL)
        page.write_text(marked.sub(lambda _: tables, page.read_text("utf-8")), "utf-8")
        (ROOT / "docs/performance.svg").write_text(chart(first), "utf-8")


if __name__ == "__main__":
    main()
