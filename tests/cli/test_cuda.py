"""The CUDA backend's kernels and launch code, on the CPU."""

import re
import subprocess
import sys
import unittest

from tool import BUILD, CORPUS, ROOT, SMALL, ToolTest, needs_corpus, sample

# Several tiles each way, on each kind of load: chunks, words, halves, conversions and blocks.
MANY_TILES = [
    f"conv x={x}[2,{channels},13,11]:{layout} w={w}[136,{channels},3,3]:{layout} pad=1 {more}"
    for x, w, more in (
        ("f32", "f32", "policy=tf32"),
        ("f16", "f16", "bias=f32 act=relu"),
        ("f32", "bf16", "policy=bf16"),
    )
    for layout, channels in (("nhwc", 16), ("nchw", 5))
] + ["matmul x=f32[70,512] w=q4_K[70,512] policy=f16"]
LONG_SUMS = "matmul x=f16[9,40000] w=f16[40,40000] y=f32"


class NoGpu(ToolTest):
    def test_it_says_so_and_nothing_is_checked(self):
        for command in ("test", "bench"):
            done = self.tool(command, "-b", "cuda", SMALL, status=3, CUDA_VISIBLE_DEVICES="")
            self.assertRegex(done.stderr, "no CUDA GPU|where CMake finds nvcc")


@unittest.skipUnless((BUILD / "libstridewise-cuda-host.so").exists(), "no C++ compiler")
class CudaHost(ToolTest):
    def assert_each_case_passes(self, *words, **variables):
        return super().assert_each_case_passes("cuda-host", *words, **variables)

    def test_the_suite(self):
        self.assert_each_case_passes(*sample(53, 3))

    def test_the_suite_with_rounded_operands(self):
        for policy in ("f16", "bf16", "tf32"):
            self.assert_each_case_passes("--policy", policy, *sample(307, 23))

    def test_the_suite_cut_small(self):
        self.assert_each_case_passes("--shard", "2/211", STRIDEWISE_GPU_SPAN="4096")

    def test_the_planner_rejects_no_sound_solver(self):
        self.assert_each_case_passes("--solver", "auto", *sample(149, 11))

    def test_many_tiles_and_long_sums_on_tensor_cores(self):
        results = self.assert_each_case_passes(*MANY_TILES, LONG_SUMS)
        cases = {r["case"] for r in results if "-mma-" in r["solver"] and r["verdict"] == "pass"}
        self.assertEqual(len(cases), len(MANY_TILES) + 1)

    def test_shapes_that_broke_other_kernels(self):
        self.assert_each_case_passes("-f", ROOT / "tests/field.txt", *sample(9))

    @needs_corpus
    def test_the_logs(self):
        logs = [word for path in sorted(CORPUS.glob("logs/*")) for word in ("-f", path)]
        self.assert_each_case_passes(*logs, *sample(5))

    def test_it_is_never_timed(self):
        self.assert_refused(("bench", "-b", "cuda-host", SMALL), "never timed")

    def test_the_report_of_gpu_check(self):
        report = self.folder / "report.md"
        command = [sys.executable, "-B", ROOT / "bench/gpu_check.py", "--device=cuda-host"]
        command += ["--build", BUILD, "--seconds=5", "--report", report]
        subprocess.run(command, check=False, capture_output=True)
        text = report.read_text()
        self.assertIn("Instructions: passed\n\n0 of 224 lanes", text)
        self.assertIn("Stream and graph: passed", text)
        self.assertEqual(re.findall("^## (.*):", text, re.M)[2:3], ["Quick suite"])
