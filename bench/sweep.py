"""Looks for cliffs: seeded random problems on which the default solver is far below the machine.

The machine's time for a problem is its useful products at the rate of a large 1x1 layer, plus its
bytes at the rate of a large copy. Both rates are measured in the same run.
"""

import argparse
import math
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from timing import OURS, measure

OPS = ("conv", "conv-transpose", "conv-backward-weights")
CLIFF = 0.2  # of the machine's speed
PRODUCTS = (2e6, 3e8)  # less is mostly the cost of a call, and more takes long to check
MOST_ELEMENTS = 4e6


@dataclass
class Problem:
    case: str
    products: int
    elements: int


def shape(extents: list[int]) -> str:
    return ",".join(map(str, extents))


def draw_axis(rng: random.Random, axes: int) -> tuple[int, ...]:
    """The wide side, the narrow side, and the taps, stride, padding and dilation between them."""
    taps = rng.choice([1, 1, 2, 3, 3, 3, 4, 5, 7, 11] + ([16, 64, 400] if axes == 1 else []))
    stride = rng.choice([1, 1, 1, 2, 2, 3, max(taps // 4, 1), taps])
    dilation = rng.choice([1] * 6 + [2, 6]) if taps > 1 else 1
    window = (taps - 1) * dilation + 1
    pad = rng.choice([0, window // 2 if window % 2 else 0])
    narrow = round(math.exp(rng.uniform(0, math.log((8000, 200, 32)[axes - 1]))))
    return (narrow - 1) * stride + window - 2 * pad, narrow, taps, stride, pad, dilation


def draw(rng: random.Random) -> Problem:
    op, axes = rng.choice(OPS), rng.choice([1, 2, 2, 2, 3])
    wide, narrow, taps, stride, pad, dilation = map(
        list, zip(*(draw_axis(rng, axes) for _ in range(axes)))
    )
    groups = rng.choice([1, 1, 1, 1, 2, 8, 32, 96])
    few, many = [1, 1, 2, 4, 8], [1, 3, 8, 17, 32, 64, 100, 256, 512]
    inputs, outputs = (rng.choice(few if groups > 2 else many) for _ in range(2))
    batch = rng.choice([1, 1, 2, 8, 32])
    layout = rng.choice(["", ":nhwc"])
    x, y = [batch, groups * inputs, *wide], [batch, groups * outputs, *narrow]
    w = [groups * outputs, inputs, *taps]
    operands = {
        "conv": f"x=f32[{shape(x)}]{layout} w=f32[{shape(w)}] y=f32{layout}",
        "conv-transpose": f"x=f32[{shape(y)}]{layout} w=f32[{shape(w)}] y=f32{layout}",
        "conv-backward-weights": f"x=f32[{shape(x)}]{layout} w=f32[{shape(y)}]{layout} "
        f"kernel={shape(taps)}",
    }[op]
    geometry = f"stride={shape(stride)} pad={shape(pad)} dilation={shape(dilation)} groups={groups}"
    products = math.prod(w) * batch * math.prod(narrow)
    return Problem(f"{op} {operands} {geometry}", products, sum(map(math.prod, (x, w, y))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    problems = [
        Problem("conv x=f32[1,256,28,28]:nhwc w=f32[512,256,1,1] y=f32:nhwc", 784 * 256 * 512, 0),
        Problem(
            "conv x=f32[1,64,160,160]:nhwc w=f32[64,1,1,1] y=f32:nhwc groups=64", 0, 128 * 160**2
        ),
    ]
    while len(problems) < arguments.count + 2:
        problem = draw(rng)
        if PRODUCTS[0] < problem.products < PRODUCTS[1] and problem.elements < MOST_ELEMENTS:
            problems.append(problem)
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{problem.case}\n" for problem in problems)
        file.flush()
        run = measure(Path(file.name), ["--solver", "auto"], [], arguments.threads, 0.02)
    results = {layer[OURS]["case_number"] - 1: layer[OURS] for layer in run.values()}
    product_ms = results.pop(0)["best_ms"] / problems[0].products
    element_ms = results.pop(1)["best_ms"] / problems[1].elements
    shares = {
        at: (problems[at].products * product_ms + problems[at].elements * element_ms) / r["best_ms"]
        for at, r in results.items()
    }
    cliffs = sorted((at for at in shares if shares[at] < CLIFF), key=shares.__getitem__)
    for at in cliffs:
        time, solver = results[at]["best_ms"], results[at]["solver"]
        print(f"{shares[at]:5.1%} {time:7.2f} ms {solver:16} {problems[at].case}")
    middle = median(shares.values())
    print(f"{len(cliffs)} of {len(shares)} are under {CLIFF:.0%}. The median is {middle:.0%}.")


if __name__ == "__main__":
    main()
