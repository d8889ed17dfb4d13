"""Fits the factors of a GPU module's cost table to a sweep of timings.

The model is log(time / estimate) = a[case] + b[solver]. The first term takes up all that a case
costs every solver alike, so only b matters to a choice. Alternating means find the least squares.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from statistics import fmean, geometric_mean

from gpu_steps import Record

ROUNDS = 100
# A solver this many times slower than a case's best is in no danger of being chosen.
HOPELESS = 8


def grouped(sweep: list[Record], key: str) -> dict[Hashable, list[Record]]:
    groups = defaultdict(list)
    for timing in sweep:
        groups[timing[key]].append(timing)
    return groups


def fit(sweep: list[Record]) -> dict[str, float]:
    """A factor for each solver. Their geometric mean is 1, which is what one without a row gets."""
    best = {case: min(t["ms"] for t in rivals) for case, rivals in grouped(sweep, "case").items()}
    sweep = [t for t in sweep if t["ms"] <= HOPELESS * best[t["case"]]]
    cases, solvers = grouped(sweep, "case"), grouped(sweep, "solver")

    def means(
        groups: dict[Hashable, list[Record]], key: str, other: dict[Hashable, float]
    ) -> dict[Hashable, float]:
        return {
            name: fmean(math.log(t["ms"] / t["estimate"]) - other[t[key]] for t in timings)
            for name, timings in groups.items()
        }

    b = dict.fromkeys(solvers, 0.0)
    for _ in range(ROUNDS):
        b = means(solvers, "case", means(cases, "solver", b))
    middle = fmean(b.values())
    return {str(solver): math.exp(value - middle) for solver, value in b.items()}


def regret(sweep: list[Record], factor_of: Callable[[Record], float]) -> float:
    """The time of the planner's choices over that of the fastest solvers."""
    return geometric_mean(
        min(rivals, key=lambda t: t["estimate"] * factor_of(t))["ms"] / min(t["ms"] for t in rivals)
        for rivals in grouped(sweep, "case").values()
    )
