"""Running the built tool, and finding what the tests may use."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SW_BUILD", ROOT / "build"))
PEERS = Path(os.environ.get("SW_PEERS", ROOT / "build/peers"))
CORPUS = Path(os.environ.get("SW_CORPUS", ROOT.parent / "shared/corpus"))
PROGRAM = str(BUILD / "stridewise")
FAULTY = f"plugin:{BUILD / 'faulty.so'}"
FULL = bool(os.environ.get("SW_FULL"))
SANITIZED = bool(os.environ.get("SW_SANITIZE"))
SMALL = "conv x=f32[1,2,5,6] w=f32[3,2,2,3]"
INSTRUCTION_SETS = ("generic", "avx2", "avx512")
NOT_FAILURES = ("pass", "unsupported", "skipped")

needs_corpus = unittest.skipUnless(CORPUS.is_dir(), "no corpus (set SW_CORPUS)")
heavy = unittest.skipIf(SANITIZED, "takes minutes under the sanitizers")
needs_onednn = unittest.skipUnless(
    (BUILD / "stridewise-onednn.so").exists(), "no oneDNN (make peers)"
)


def needs_peer(name):
    installed = (PEERS / f"{name}.installed").exists()
    return unittest.skipUnless(installed, f"no {name} (scripts/peers.sh build/peers {name})")


def shard_count(parts, full_parts):
    return full_parts if FULL else parts * (7 if SANITIZED else 1)


def sample(parts, full_parts=1):
    """One part of a slow check. `make test-full` takes a larger one, by default the whole."""
    return ("--shard", f"1/{shard_count(parts, full_parts)}")


def only(part):
    """The part of the suite in which a test finds its faults: one case in so many, or a pattern."""
    if FULL:
        return ()
    return ("-p", part) if isinstance(part, str) else ("--shard", f"1/{part}")


def files(*patterns):
    return [word for p in patterns for path in sorted(CORPUS.glob(p)) for word in ("-f", path)]


def failures(results):
    return [r for r in results if r["verdict"] not in NOT_FAILURES]


def npy(shape, values, descr="<f4", fortran=False):
    header = f"{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {tuple(shape)}, }}\n"
    code = {"f": ".efd", "i": "bhiq", "u": "BHIQ"}[descr[1]]["1248".index(descr[2])]
    data = struct.pack(f"{descr[0]}{len(values)}{code}", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


class ToolTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {**os.environ, "STRIDEWISE_FIND_DB": str(self.folder / "find-db")}

    def file(self, name, contents):
        path = self.folder / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def tool(self, *words, status=0, stdin=None, **variables):
        done = subprocess.run(
            [PROGRAM, *map(str, words)],
            input=stdin,
            capture_output=True,
            text=True,
            env={**self.environment, **variables},
            check=False,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout[-3000:] + done.stderr[-3000:])
        return done

    def results(self, *words, **options):
        done = self.tool(*words, "--output", "jsonl", **options)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def assert_all_pass(self, *words, **options):
        results = self.results(*words, status=None, **options)
        self.assertEqual(failures(results)[:3], [])
        self.assertIn("pass", [r["verdict"] for r in results])
        return results

    def assert_each_case_passes(self, backend, *words, excuse=None, **variables):
        """A case that no solver passes must have been left out with `excuse` in its message."""
        results = self.assert_all_pass("test", "-b", backend, *words, **variables)
        settled = {
            r["case"]
            for r in results
            if r["verdict"] == "pass" or (excuse and excuse in r.get("message", ""))
        }
        unchecked = {r["case"]: r.get("message") for r in results if r["case"] not in settled}
        self.assertEqual(unchecked, {})
        return results

    def assert_refused(self, words, cause):
        done = self.tool(*words, status=2)
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        self.assertIn(cause, done.stderr)
