#!/usr/bin/env python3
"""Prints the README's headline figures, which it derives from the tables in docs/.

It measures nothing. With --write it replaces them in the README, as the scripts that measure do
whenever they rewrite a table.
"""

import argparse
import sys
import textwrap
from statistics import geometric_mean

from timing import OURS, ROOT, TIMES, markdown, read_section, write_section

MEAN = "Geometric mean"

Table = dict[str, dict[str, str]]  # cells, by their row's first cell and then their column's head


def table_in(page: str, section: str, heading: str = "") -> Table:
    """The section's first table, or the first after a heading."""
    text = read_section(ROOT / "docs" / page, section)
    text = text[text.index(heading) :]
    lines = text[text.index("|") :].split("\n\n")[0].splitlines()
    heads, _rule, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(heads, row, strict=True)) for row in rows}


def number(cell: str) -> float:
    return float(cell.removesuffix(TIMES))


def networks() -> str:
    one, two = (table_in("performance.md", "networks", f"on {n} thread") for n in (1, 2))
    del one[MEAN]
    rows = []
    for name, row in one.items():
        _, *libraries, lead = row
        peer = min((p for p in libraries if p != OURS), key=lambda p: number(row[p]))
        rows.append([name, row[OURS], f"{row[peer]} ({peer})", row[lead], two[name][lead]])
    heads = ["Network", f"{OURS}, ms", "Fastest peer, ms", "Speed-up", "On 2 threads"]
    return markdown(heads, rows)


def convolution() -> str:
    layers = table_in("performance.md", "forward", "### 1 thread")
    means = layers.pop(MEAN)
    onednn, ggml, best = (number(means[f"vs {p}"]) for p in ("oneDNN", "ggml", "fastest peer"))
    pointwise = geometric_mean(number(row["vs oneDNN"]) for n, row in layers.items() if "1x1" in n)
    return (
        f"On {len(layers)} layers of real networks, in f32 and NCHW, convolution is {onednn:.1f} "
        f"times as fast as oneDNN's, {ggml:.1f} times as fast as ggml's, and {best:.1f} times as "
        "fast as the best of oneDNN, ggml and ncnn on each layer. The lead comes from Winograd and "
        f"FFT: on the 1x1 layers it has {pointwise:.1f} times oneDNN's speed."
    )


def transposed() -> str:
    onednn = number(table_in("performance.md", "transposed")[MEAN]["vs oneDNN, 1 thread"])
    return f"Transposed convolution is {onednn:.1f} times as fast as oneDNN's."


def matmul() -> str:
    means = table_in("performance.md", "matmul")[MEAN]
    one, few, many = (number(means[f"n={n}, 1 thread"]) for n in (1, 8, 128))
    return (
        f"Matmul on f16 and quantized weights is {one:.1f} times as fast as ggml's for one token, "
        f"{few:.1f} times for 8 and {many:.1f} times for 128. Beside quantized weights, both "
        "libraries round the activations to 8 bits."
    )


def programs() -> str:
    picture = table_in("ggml.md", "diffusion")
    stock, flash, ours = (
        number(picture[f"{route}, 2 threads"]["Picture, s"])
        for route in ("Stock", "Stock with `--diffusion-fa`", "Plug-in")
    )
    speech = number(table_in("ggml.md", "whisper")["2 threads"]["Whole run, speed-up"])
    models = table_in("ggml.md", "llama")
    prompts, answers = (
        [number(row[f"{part}, speed-up"]) for row in models.values()]
        for part in ("Prompt", "Generation")
    )
    return (
        "As [a ggml plug-in](docs/ggml.md), Stridewise makes a whole picture from "
        f"stable-diffusion.cpp {min(stock, flash) / ours:.1f} times as fast, and a whole run of "
        f"whisper.cpp {speech:.1f} times. llama.cpp reads a prompt {min(prompts):.1f} to "
        f"{max(prompts):.1f} times as fast, and generates {min(answers):.1f} to {max(answers):.1f} "
        "times as fast."
    )


def headline() -> str:
    try:
        table = networks()
        items = [convolution(), transposed(), matmul(), programs()]
    except (KeyError, ValueError) as error:
        sys.exit(f"The tables in docs/ lack a figure that the README quotes: {error}")
    wrapper = textwrap.TextWrapper(100, "- ", "  ", break_on_hyphens=False)
    return table + "\n" + "".join(wrapper.fill(item) + "\n" for item in items)


def write_headline() -> None:
    write_section(ROOT / "README.md", "headline", headline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    print(headline(), end="")
    if options.write:
        write_headline()


if __name__ == "__main__":
    main()
