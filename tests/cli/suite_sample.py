"""A sample of the quick suite, for devices that are too slow to run all of it in every test run.

It reaches every op with every type of weights, and every solver of every op. Which cases it takes
follows from a seed, which is the commit's unless SW_SEED gives one.
"""

import os
import random
import re
import subprocess
import sys
from collections import defaultdict
from datetime import datetime, timezone

from tool import ROOT, ToolTest, shard_count


def find_seed():
    """Outside a git checkout, the day stands in for the commit."""
    if os.environ.get("SW_SEED"):
        return os.environ["SW_SEED"]
    command = ["git", "-C", ROOT, "rev-parse", "--short=8", "HEAD"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout.strip() or datetime.now(timezone.utc).date().isoformat()


SEED = find_seed()


def quantized_matmuls(*columns, rows=70, k=512):
    """One for each quantized type and number of columns, on which x may be rounded."""
    table = (ROOT / "src/core/type_table.h").read_text()
    types = re.findall(r"X\(\w+, (\w+), .*SW_QUANTIZED", table)
    assert len(types) > 20
    cases = (f"matmul x=f32[{n},{k}] w={w}[{rows},{k}]" for w in types for n in columns)
    return [f"{case} policy=int8,f16" for case in cases]


def kind_of(result):
    """The op and the type of w, in the call that is judged."""
    weights = re.search(r" w=(\w+)", result["case"].split(" then ")[-1])
    return result["op"], weights and weights[1]


def is_empty(case):
    return " then " not in case and re.search(r" x=\w+\[(\d+,)*0[],]", case)


def grouped(results, key):
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result["case"])
    return groups


class SampledTest(ToolTest):
    def shuffled_suite(self):
        """One result for each case. The CPU's reference solver lists them quickest."""
        suite = self.results("support", "--solver", "naive")
        random.Random(f"{SEED} {self.id()}").shuffle(suite)
        print(f"{self.id()} takes the sample of SW_SEED={SEED}", file=sys.stderr)
        return suite

    def case_file(self, cases):
        return ("-f", self.file("sample.txt", "\n".join(cases) + "\n"))

    def first_taken_by(self, solver, cases, words, variables):
        """Planning can compile a kernel, so this asks about few cases before it asks about many."""
        start = 0
        while start < len(cases):
            some = self.case_file(cases[start : 4 * start + 8])
            start = 4 * start + 8
            asked = ("support", *words, "--solver", solver, *some)
            for result in self.results(*asked, status=None, **variables):
                if result["solver"] == solver and result["verdict"] == "pass":
                    return result["case"]
        return None

    def assert_a_sample_passes(
        self, backend, parts, full_parts, excuse=None, absent=(), **variables
    ):
        """Runs one case in so many, and returns the solvers that take no case of the suite.

        Those whose names begin with one of `absent` are known to lack a feature of the device.
        """
        suite = self.shuffled_suite()
        by_kind = grouped(suite, kind_of)
        count = max(len(suite) // shard_count(parts, full_parts), len(by_kind))
        cases = [each[0] for each in by_kind.values()] + [result["case"] for result in suite]
        chosen = list(dict.fromkeys(cases))[:count]
        results = self.assert_each_case_passes(
            backend, *self.case_file(chosen), excuse=excuse, **variables
        )
        self.assertEqual({kind_of(result) for result in results}, set(by_kind))
        passed = [result for result in results if result["verdict"] == "pass"]

        words = ("-b", backend)
        by_op = grouped(suite, lambda result: result["op"])
        # A solver bears its name on an empty problem too, and then needs no kernel of its own.
        one_of_each = self.case_file(
            next(filter(is_empty, each), each[0]) for each in by_op.values()
        )
        offered = self.results("support", *words, *one_of_each, **variables)
        missed = {(r["op"], r["solver"]) for r in offered} - {
            (r["op"], r["solver"]) for r in passed
        }
        idle = set()
        for op, solver in sorted(each for each in missed if not each[1].startswith(absent)):
            case = self.first_taken_by(solver, by_op[op], words, variables)
            if case:
                self.assert_all_pass("test", *words, "--solver", solver, case, **variables)
            else:
                idle.add((op, solver))
        return idle
