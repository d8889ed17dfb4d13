"""The Windows build, under Wine."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["SW_BUILD"])
SMALL = "conv x=f32[1,2,5,6] w=f32[3,2,2,3]"
WINE = {**os.environ, "WINEPREFIX": str(BUILD / "wine"), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}


def setUpModule():
    # A server that a test started would hold that test's pipes open.
    (BUILD / "wine").mkdir(exist_ok=True)
    quiet = {"env": WINE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "-p"], check=False, **quiet)
    unittest.addModuleCleanup(subprocess.run, ["wineserver", "-k"], check=False, **quiet)
    subprocess.run(["wineboot"], check=True, **quiet)


class Windows(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, program, *words, status=0, **variables):
        done = subprocess.run(
            ["wine", BUILD / program, *words],
            capture_output=True,
            text=True,
            cwd=self.folder,
            env={**WINE, "STRIDEWISE_FIND_DB": "cache\\find-db", **variables},
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout[-3000:] + done.stderr[-3000:])
        return done.stdout

    def results(self, *words, **options):
        lines = self.run_program("stridewise.exe", *words, "--output", "jsonl", **options)
        return [json.loads(line) for line in lines.splitlines()]

    def test_a_sample_of_the_suite(self):
        results = self.results("test", "--shard", "1/19", "-j", "2")
        self.assertGreater(sum(r["verdict"] == "pass" for r in results), 3000)

    def test_the_examples_use_the_dll(self):
        output = self.run_program("examples/convolution.exe", WINEPATH=str(BUILD))
        self.assertEqual(output, "10 18 24 18\n")
        plugin = f"plugin:{BUILD / 'examples/adapter.dll'}"
        self.assertEqual(self.results("test", "-b", plugin, SMALL)[0]["verdict"], "pass")

    def test_a_worker_that_fails_costs_one_case(self):
        plugin = f"plugin:{BUILD / 'faulty.dll'}"
        for mistake, verdict in (("aborts", "crash"), ("hangs", "timeout")):
            words = ("test", "-b", plugin, "--timeout", "2", f"{SMALL} stride=2", SMALL)
            results = self.results(*words, status=1, MISTAKE=mistake)
            self.assertEqual([r["verdict"] for r in results], [verdict, "pass"])

    def test_a_read_past_a_fence_is_named(self):
        case = "conv x=f32[1,2,4,8] w=f32[3,2,2,3] fence=end"
        words = ("test", "-b", f"plugin:{BUILD / 'faulty.dll'}", case)
        (result,) = self.results(*words, status=1, MISTAKE="reads-past-x")
        self.assertEqual(result["fault"], "out-of-bounds-read")

    def test_files_with_any_name_are_read_and_replaced(self):
        (self.folder / "журнал 1.log").write_bytes(f"{SMALL}\r\n".encode("utf-16"))
        (self.folder / "报告.html").write_text("old")
        self.results("test", "-f", "журнал 1.log", "-p", r"x=f\d+", "--html", "报告.html")
        self.assertIn("</html>", (self.folder / "报告.html").read_text())

    def test_ggml_is_checked_and_its_faults_are_named(self):
        cases = (
            "matmul x=f32[3,256] w=iq2_xs[8,256]",
            "im2col x=f32[1,4,8,10]:[2048,512,64,4] kernel=3",
            "im2col x=f32[1,1,2,2]:[32,32,16,8] kernel=1",
        )
        words = ("test", "--ggml", BUILD / "ggml", "--solver", "direct", *cases)
        passed, wrong, asserted = self.results(*words, "--asserts", "declined", status=1)
        self.assertEqual((passed["verdict"], wrong["fault"]), ("pass", "stride-ignored"))
        self.assertIn("it asserts: GGML_ASSERT(nb10", asserted["message"])

    def test_an_output_does_not_overwrite_an_input(self):
        (self.folder / "log.html").write_bytes(f"\ufeff{SMALL}".encode("utf-16-be"))
        self.results("test", "-f", "log.html")
        self.results("test", "-f", "log.html", "--html", "LOG.HTML", status=2)

    def test_the_vulkan_module_runs_on_the_hosts_lavapipe(self):
        cases = (
            "conv x=f16[1,5,9,9] w=f16[8,5,3,3] pad=1",
            "matmul x=f32[2,64] w=q4_0[8,64] policy=int8",
        )
        cache = {"STRIDEWISE_VULKAN_CACHE": "cache\\vulkan"}
        results = self.results("test", "-b", "vulkan", *cases, **cache)
        passed = {r["solver"] for r in results if r["verdict"] == "pass"}
        self.assertLessEqual({"naive", "halo-fma-32x256", "block-dot"}, passed)
        self.assertTrue((self.folder / "cache/vulkan").exists())

    def test_find_is_remembered(self):
        self.results("find", SMALL, "--seconds", "0.01")
        self.assertRegex((self.folder / "cache/find-db").read_bytes(), b"^\nversion=1 .*;$")
