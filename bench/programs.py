#!/usr/bin/env python3
"""Times stable-diffusion.cpp, whisper.cpp and llama.cpp with and without the plug-in.

It installs the programs and their models under build/peers. With --write, the tables of
docs/ggml.md are replaced, and so are the README's headline figures.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from statistics import median

from headline import write_headline
from models import (
    LLAMA,
    MODELS,
    PEERS,
    VAE,
    WHISPER,
    diffusion_model,
    fetch,
    language_model,
    speech_model,
)
from timing import ROOT, markdown, ratio_cell, write_section

DIFFUSION = PEERS / "sd-source"
PROSE = ("GPL-3", "Apache-2.0", "MPL-2.0")  # every Debian has these
SIDE, STEPS, TIMED_STEPS = 512, 20, 2
LAUNCHER = ROOT / "scripts/stridewise-ggml"


def run(command: list[object], plugged: bool, threads: int) -> tuple[str, str, int]:
    """The program's two outputs, and its peak memory in MiB."""
    words = [*([str(LAUNCHER)] if plugged else []), *map(str, command), "-t", str(threads)]
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(words, env=environment, stdout=out, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        out.seek(0)
        log.seek(0)
        printed, logged = out.read(), log.read()
    if status or (plugged and not re.search(r"Stridewise took [1-9]", logged)):
        sys.exit(f"{' '.join(words)} failed, or ran without the plug-in:\n{logged[-2000:]}")
    return printed, logged, usage.ru_maxrss // 1024


def perplexity(model: Path, plugged: bool, threads: int) -> float:
    text = MODELS / "prose.txt"
    text.write_bytes(b"".join(Path("/usr/share/common-licenses", n).read_bytes() for n in PROSE))
    command: list[object] = [LLAMA / "build/bin/llama-perplexity", "-m", model, "-f", text, "-v"]
    logged = run([*command, "--chunks", 8], plugged, threads)[1]
    return float(re.findall(r"Final estimate: PPL = ([\d.]+)", logged)[0])


def token_rates(model: Path, plugged: bool, threads: int) -> list[float]:
    command: list[object] = [LLAMA / "build/bin/llama-bench", "-m", model, "-o", "json"]
    tests = json.loads(run([*command, "-p", 256, "-n", 64, "-r", 2], plugged, threads)[0])
    return [max(test["samples_ts"]) for test in tests]


def llama(options: argparse.Namespace) -> str:
    sides, threads, rows = (False, True), max(options.threads), []
    for kind in options.kinds:
        model = language_model(kind)
        rounds = [[token_rates(model, s, threads) for s in sides] for _ in range(5)]
        cells = [kind]
        for test in range(2):
            cells.append(f"{median(stock[test] for stock, _ in rounds):.0f}")
            cells.append(ratio_cell(median(ours[test] / stock[test] for stock, ours in rounds)))
        before, after = (perplexity(model, side, threads) for side in sides)
        rows.append([*cells, f"{before:.3f}", f"{after / before - 1:+.2%}"])
    heads = ["Weights", "Prompt, stock tokens/s", "Prompt, speed-up", "Generation, stock tokens/s"]
    heads += ["Generation, speed-up", "Perplexity, stock", "Perplexity, change"]
    return markdown(heads, rows)


def psnr(first: Path, second: Path) -> float:
    """Without the values that are clipped in the first picture, which would agree for nothing."""
    numpy, image = import_module("numpy"), import_module("PIL.Image")
    a, b = (numpy.asarray(image.open(path), "f8") for path in (first, second))
    error = float(numpy.mean((a - b)[(a > 0) & (a < 255)] ** 2))
    return 10 * math.log10(255**2 / error) if error else math.inf


def paint(flags: list[str], plugged: bool, threads: int, picture: Path) -> list[float]:
    """The seconds of a step, of the VAE and of a whole picture, and the peak memory."""
    command: list[object] = [DIFFUSION / "build/bin/sd-cli", "-m", diffusion_model(), "-v", *flags]
    command += ["--vae", fetch(*VAE), "-p", "waves", "-W", SIDE, "-H", SIDE, "-o", picture]
    printed, _, memory = run([*command, "--steps", TIMED_STEPS], plugged, threads)
    text, sampling, decode = (
        float(re.findall(rf"{stage} completed, taking ([\d.]+)s", printed)[0])
        for stage in ("get_learned_condition", "sampling", "decode_first_stage")
    )
    step = sampling / TIMED_STEPS
    return [step, decode, text + STEPS * step + decode, memory]


def diffusion(options: argparse.Namespace) -> str:
    routes = {
        "Stock": ([], False),
        "Stock with `--diffusion-fa`": (["--diffusion-fa"], False),
        "Plug-in": ([], True),
    }
    pictures = [MODELS / f"output-{number}.png" for number in range(len(routes))]
    rows = []
    for threads in options.threads:
        for picture, (name, route) in zip(pictures, routes.items(), strict=True):
            *times, peak = paint(*route, threads, picture)
            if picture == pictures[0]:
                stock = times[-1]
            cells = [
                *(f"{time:.1f}" for time in times),
                ratio_cell(stock / times[-1]),
                f"{peak:.0f}",
            ]
            agreement = f"{psnr(pictures[0], picture):.1f}" if picture != pictures[0] else ""
            rows.append([f"{name}, {count_of_threads(threads)}", *cells, agreement])
    heads = ["Route", "Step, s", "VAE, s", "Picture, s", "Speed-up", "Peak memory, MiB"]
    return markdown([*heads, "PSNR to stock, dB"], rows)


def count_of_threads(threads: int) -> str:
    return f"{threads} thread{'s' if threads > 1 else ''}"


def transcribe(plugged: bool, threads: int) -> tuple[str, list[float]]:
    """The transcript, and the milliseconds of the encoder and of the whole run."""
    command: list[object] = [WHISPER / "build/bin/whisper-cli", "-m", speech_model()]
    printed, logged, _ = run([*command, WHISPER / "whisper.cpp/samples/jfk.wav"], plugged, threads)
    stages = (
        re.findall(rf"{stage} time = *([\d.]+) ms", logged)[0] for stage in ("encode", "total")
    )
    return printed, [*map(float, stages)]


def whisper(options: argparse.Namespace) -> str:
    rows = []
    for threads in options.threads:
        rounds = [[transcribe(plugged, threads) for plugged in (False, True)] for _ in range(5)]
        cells = [count_of_threads(threads)]
        for stage in range(2):
            pairs = [(stock[1][stage], ours[1][stage]) for stock, ours in rounds]
            cells.append(f"{median(stock for stock, _ in pairs):.0f}")
            cells.append(ratio_cell(median(stock / ours for stock, ours in pairs)))
        transcripts = {side[0] for pair in rounds for side in pair}
        rows.append([*cells, "The same" if len(transcripts) == 1 else "Differs"])
    heads = ["Threads", "Encoder, stock ms", "Encoder, speed-up", "Whole run, stock ms"]
    return markdown([*heads, "Whole run, speed-up", "Transcript"], rows)


def main() -> None:
    sections = {section.__name__: section for section in (diffusion, whisper, llama)}
    peers = {"diffusion": ["stable-diffusion"], "whisper": ["whisper"], "llama": ["ggml", "llama"]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, nargs="+", default=[*sections])
    parser.add_argument("--kinds", nargs="+", default=["F16", "Q8_0", "Q4_0", "Q4_K_M", "IQ3_S"])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    subprocess.run([ROOT / "scripts/deps.sh", "library", "peers"], check=True)
    programs = [peer for name in options.only for peer in peers[name]]
    subprocess.run([ROOT / "scripts/peers.sh", PEERS, *programs], check=True)
    sys.path += map(str, PEERS.glob("venv/lib/python*/site-packages"))
    MODELS.mkdir(exist_ok=True)
    for name in options.only:
        table = sections[name](options)
        print(f"## {name}\n\n{table}", flush=True)
        if options.write:
            write_section(ROOT / "docs/ggml.md", name, table)
    if options.write:
        write_headline()


if __name__ == "__main__":
    main()
