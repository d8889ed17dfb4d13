#!/usr/bin/env python3
"""Compares the library, and the types of the other two headers, with the baselines in tests/abi."""

import argparse
import subprocess
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
BASELINES = ROOT / "tests/abi"
DESCRIBE = (
    "abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-show-locs "
    "--no-corpus-path --no-comp-dir-path --no-architecture --no-elf-needed --short-locs "
    "--type-id-style hash"
)
RETURNED_BY_VALUE = ("sw_layout",)


def growable_sizes(baseline: Path) -> dict[str, int]:
    return {
        struct.attrib["name"]: int(struct.attrib["size-in-bits"])
        for struct in ElementTree.parse(baseline).iter("class-decl")
        if struct.find("data-member[1]/var-decl[@name='size']") is not None
        and struct.attrib["name"] not in RETURNED_BY_VALUE
    }


def without_new_fields(description: bytes, sizes: dict[str, int]) -> bytes:
    """abidiff's own rule for appended fields would also hide a change to an old one."""
    corpus = ElementTree.fromstring(description)
    for struct in corpus.iter("class-decl"):
        size = sizes.get(struct.attrib["name"], 0)
        for field in struct.findall("data-member") if size else ():
            if int(field.attrib["layout-offset-in-bits"]) >= size:
                struct.remove(field)
                struct.set("size-in-bits", str(size))
    return bytes(ElementTree.tostring(corpus))


def field_names(description: Path) -> set[tuple[str, str]]:
    """abidiff passes a renamed field, which breaks source."""
    return {
        (struct.attrib["name"], field.attrib["name"])
        for struct in ElementTree.parse(description).iter("class-decl")
        if struct.attrib["name"].startswith("sw")
        for field in struct.iter("var-decl")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a clang build with debug information")
    parser.add_argument("--update", action="store_true", help="if it passes, record what is new")
    options = parser.parse_args()
    build = options.build.resolve()
    probe = ["clang", "-gdwarf-4", "-shared", "-fPIC", "-Iinclude", "tests/abi/headers.c", "-o"]
    subprocess.run([*probe, build / "headers.so"], cwd=ROOT, check=True)
    for name in ("libstridewise", "headers"):
        baseline, current = BASELINES / f"{name}.abi", build / f"{name}.abi"
        description = subprocess.check_output([*DESCRIBE.split(), build / f"{name}.so"], cwd=ROOT)
        current.write_bytes(without_new_fields(description, growable_sizes(baseline)))
        if subprocess.call(["abidiff", "--no-added-syms", baseline, current]):
            raise SystemExit(f"This breaks programs that were built against {baseline.name}")
        if lost := field_names(baseline) - field_names(current):
            raise SystemExit(f"These fields of {baseline.name} are gone: {sorted(lost)}")
        if options.update:
            baseline.write_bytes(description)


if __name__ == "__main__":
    main()
