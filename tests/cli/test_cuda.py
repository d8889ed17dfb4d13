"""The CUDA backend's kernels and launch code, on the CPU."""

import unittest

from suite_sample import SampledTest, quantized_matmuls
from tool import (
    BUILD,
    FULL,
    ROOT,
    SANITIZED,
    SMALL,
    ToolTest,
    files,
    heavy,
    needs_corpus,
    sample,
)


class NoGpu(ToolTest):
    def test_it_says_so_and_nothing_is_checked(self):
        for command in ("test", "bench"):
            done = self.tool(command, "-b", "cuda", SMALL, status=3, CUDA_VISIBLE_DEVICES="")
            self.assertRegex(done.stderr, "no CUDA GPU|driver is for CUDA|where CMake finds nvcc")


@unittest.skipUnless((BUILD / "libstridewise-cuda-host.so").exists(), "no C++ compiler")
class CudaHost(SampledTest):
    def test_the_suite(self):
        idle_solvers = self.assert_a_sample_passes("cuda-host", 101, 3)
        self.assertEqual(idle_solvers, set())

    def test_the_suite_with_rounded_operands(self):
        for policy in ("f16", "bf16", "tf32"):
            self.assert_each_case_passes("cuda-host", "--policy", policy, *sample(601, 23))

    def test_the_suite_cut_small(self):
        self.assert_each_case_passes("cuda-host", *sample(401, 211), STRIDEWISE_GPU_SPAN="4096")

    def test_the_solver_that_the_planner_chooses(self):
        self.assert_each_case_passes("cuda-host", "--solver", "auto", *sample(307, 11))

    @heavy
    def test_each_compiled_kernel(self):
        self.assert_each_case_passes("cuda-host", "-f", ROOT / "tests/cuda/kernels.txt")

    def test_each_quantized_type_on_each_kernel_that_is_compiled_by_type(self):
        for family, columns in (("block-dot", (1, 3)), ("int8", (1, 3, 40))):
            cases = [case for case in quantized_matmuls(*columns) if "_1s" not in case]
            cases = cases[:: 7 if SANITIZED else 1]
            self.assert_each_case_passes("cuda-host", "--solver", family, *self.case_file(cases))

    def test_three_parts_of_bf16_keep_the_accuracy_of_f32(self):
        case = "conv x=f32[1,96,9,9] w=f32[64,96,3,3] pad=1"
        results = self.assert_each_case_passes("cuda-host", "--solver", "halo", case)
        errors = {r["solver"]: r["error"] for r in results if r["verdict"] == "pass"}
        self.assertLess(errors["halo-bf16x3-64x128"], errors["halo-fma-64x128"])

    def test_more_experts_than_the_ids_can_name(self):
        self.assert_each_case_passes("cuda-host", "-f", ROOT / "tests/experts.txt")

    def test_only_tensor_cores_round_the_operands(self):
        for policy, least in (("f16", 1e-4), ("bf16", 1e-3), ("tf32", 1e-4)):
            case = f"matmul x=f32[64,64] w=f32[64,64] policy={policy}"
            errors = {
                r["solver"]: r["error"] for r in self.assert_each_case_passes("cuda-host", case)
            }
            rounding = {solver for solver, error in errors.items() if error > least}
            self.assertEqual(rounding, {f"gemm-mma-{s}" for s in ("32x128", "64x64", "128x128")})

    def test_shapes_that_broke_other_kernels(self):
        limit = "8G" if FULL else "4M"
        self.assert_each_case_passes(
            "cuda-host",
            "-f",
            ROOT / "tests/field.txt",
            "--max-memory",
            limit,
            excuse="--max-memory",
        )

    @needs_corpus
    @heavy
    def test_the_logs(self):
        self.assert_each_case_passes("cuda-host", *files("logs/*"), *sample(3))

    def test_it_is_never_timed(self):
        self.assert_refused(("bench", "-b", "cuda-host", SMALL), "never timed")
