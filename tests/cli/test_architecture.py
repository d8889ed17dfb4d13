"""Dependencies point one way, and the symbol list is the header's."""

import re
import unittest
from itertools import pairwise

from tool import ROOT

# For each folder of the library, the others that it may include from, besides those that they may.
LIBRARY = {
    "core": "",
    "solver": "core",
    "reductions": "solver",
    "plan": "solver",
    "cpu/tuning": "",
    "cpu/kernels": "core cpu/tuning",
    "cpu/blocks": "cpu/kernels",
    "cpu/words": "cpu/kernels",
    "cpu/isa": "cpu/blocks cpu/words",
    "cpu": "cpu/blocks cpu/words reductions",
    "cpu/tiled": "cpu",
    "cpu/matmul": "cpu",
    "cpu/indirect": "cpu",
    "cpu/solvers": "cpu/tiled cpu/matmul cpu/indirect",
    "cpu/device": "cpu/solvers cpu/isa",
    "context": "cpu/device",
    "gpu/prelude": "core",
    "gpu": "gpu/prelude reductions",
    "gpu/kernels": "gpu",
    "vulkan/prelude": "gpu/prelude",
    "vulkan": "gpu vulkan/prelude",
    "vulkan/kernels": "vulkan",
    "cuda": "gpu",
    "cuda/host": "cuda",
    "cuda/prelude": "cuda/host",
    "cuda/kernels": "cuda/prelude",
}
FOLDERS = "oracle base cases forms judge arrays report run diagnose drive"
# Each folder of the verifier may include from those before it.
VERIFIER = {name: before for before, name in pairwise(["", *FOLDERS.split()])}
VERIFIER["cases/ops"] = "cases"


def includes(folder):
    """Pairs of a source file under the folder, and a file that it includes in quotes."""
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".c", ".h", ".cu", ".cuh", ".glsl", ".comp"):
            for name in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT / folder).as_posix(), name


def folder_of(name):
    return name.rpartition("/")[0]


def visible_from(folder, rules):
    return {folder}.union(*(visible_from(other, rules) for other in rules[folder].split()))


class Architecture(unittest.TestCase):
    def test_includes_point_down(self):
        for folder, rules in (("src", LIBRARY), ("verify", VERIFIER)):
            pairs = [(a, b) for a, b in includes(folder) if "/" in b]
            self.assertGreater(len(pairs), 100)
            self.assertEqual(
                [(a, b) for a, b in pairs if folder_of(b) not in visible_from(folder_of(a), rules)],
                [],
            )

    def test_the_rest_sees_only_the_public_headers_of_the_library(self):
        for folder in ("verify", "adapters", "cli", "integrations", "examples"):
            private = [b for _, b in includes(folder) if ".." in b or (ROOT / "src" / b).exists()]
            self.assertEqual(private, [])

    def test_the_symbol_list_is_the_header(self):
        header = (ROOT / "include/stridewise/stridewise.h").read_text()
        listed = re.findall(r"(sw_\w+);", (ROOT / "src/stridewise.map").read_text())
        self.assertCountEqual(re.findall(r"^SW_API [^(]*?(\w+)\(", header, re.MULTILINE), listed)

    def test_the_version_number_is_the_version(self):
        header = (ROOT / "include/stridewise/stridewise.h").read_text()
        major, minor, patch = map(int, re.search(r'SW_VERSION "(.*)"', header)[1].split("."))
        self.assertIn(f"SW_VERSION_NUMBER {major * 10000 + minor * 100 + patch} ", header)
