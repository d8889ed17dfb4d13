"""Our Vulkan backend, under the validation layers."""

import re
import unittest

from suite_sample import SampledTest
from tool import BUILD, FULL, ROOT, ToolTest, sample

VALIDATED = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_SETTINGS_PATH": str(ROOT / "tests/vulkan"),
}
# test_vulkan_features.py has the solvers that need these.
OPTIONAL = ("int8", "coopmat")
SOLVERS = () if FULL else ("--solver=auto",)
# More workgroups than one axis of a dispatch has, and an operand larger than one binding.
PAST_THE_LIMITS = (
    "matmul x=f32[1,1,1,1] w=f16[1,1,270000,1]",
    "conv x=f32[1,3,4]:[0,70000000,4] w=f16[2,3,2] bias=f32 residual=f32",
)


class Missing(ToolTest):
    def test_backends_says_why(self):
        self.assertRegex(
            self.tool("backends", STRIDEWISE_MODULES=str(self.folder)).stdout,
            "vulkan +not available: there is no .*glslc",
        )


@unittest.skipUnless((BUILD / "libstridewise-vulkan.so").exists(), "no Vulkan module (make deps)")
class Vulkan(SampledTest):
    def setUp(self):
        super().setUp()
        self.environment |= VALIDATED | {"STRIDEWISE_VULKAN_DISABLE": ",".join(OPTIONAL)}

    def test_the_suite(self):
        idle_solvers = self.assert_a_sample_passes("vulkan", 151, 13, absent=OPTIONAL)
        self.assertEqual(idle_solvers, set())

    def test_the_suite_at_the_minimum_limits_and_cut_small(self):
        limits = {"STRIDEWISE_VULKAN_LIMITS": "minimum", "STRIDEWISE_GPU_SPAN": "4096"}
        # In so small a span, the largest kernels of the suite are declined.
        limits["excuse"] = "it would take over"
        if FULL:
            self.assert_a_sample_passes("vulkan", 307, 17, absent=OPTIONAL, **limits)
            return
        # Lavapipe takes seconds to compile each shader, so this keeps to one tile of each kernel.
        cases = self.case_file(r["case"] for r in self.shuffled_suite()[:24])
        self.assert_each_case_passes("vulkan", "--solver=auto", *cases, **limits)
        for solver in ("implicit-gemm-16x64", "halo-fma-128x64"):
            case = "conv x=f16[2,9,7,8] w=f16[5,9,3,2] bias=f32 residual=f16 pad=1"
            self.assert_each_case_passes(
                "vulkan", "--solver", solver, case, STRIDEWISE_VULKAN_LIMITS="minimum"
            )

    def test_problems_past_the_minimum_limits(self):
        self.assert_each_case_passes(
            "vulkan", *PAST_THE_LIMITS, "--solver", "dot", STRIDEWISE_VULKAN_LIMITS="minimum"
        )

    def test_a_block_of_x_that_is_wider_than_a_binding(self):
        cases = [f"matmul x=f32[8,512]:[4,256] w={w}[4,512]" for w in ("q4_K", "tq4_1s")]
        self.assert_each_case_passes("vulkan", *SOLVERS, *cases, STRIDEWISE_GPU_SPAN="1024")
        done = self.tool(
            "test", "-b", "vulkan", "-v", *SOLVERS, cases[0], status=3, STRIDEWISE_GPU_SPAN="512"
        )
        self.assertIn("four neighbouring terms of x", done.stdout)

    def test_shapes_that_broke_other_kernels(self):
        self.assert_each_case_passes(
            "vulkan", "-f", ROOT / "tests/field.txt", *SOLVERS, *sample(29)
        )

    def test_more_experts_than_the_ids_can_name(self):
        cases = ("-f", ROOT / "tests/experts.txt")
        self.assert_each_case_passes("vulkan", *cases)
        self.assert_each_case_passes(
            "vulkan", *cases, *SOLVERS, "-p", "q4_0", STRIDEWISE_GPU_SPAN="4096"
        )

    def test_tiles_decline_many_tiny_groups(self):
        tall = {"32x64", "64x128", "128x128"}
        for each, tiles in ((2, tall), (1, tall | {"16x64"})):
            x = f"f32[1,{65537 * each},1,1]"
            case = f"conv-backward-weights x={x} w=f32[1,65537,1,1] kernel=1 groups=65537"
            results = self.results("support", "-b", "vulkan", case)
            declined = {r["solver"] for r in results if r["verdict"] == "unsupported"}
            declined = {solver for solver in declined if not solver.startswith("coopmat")}
            self.assertEqual(declined, {f"implicit-gemm-{tile}" for tile in tiles})

    def test_a_find_db_record_without_the_driver_still_counts(self):
        case, path = "im2col x=f32[1,64,40,40] kernel=3", self.folder / "find-db"
        self.tool("find", "-b", "vulkan", "--seconds=0.01", case)
        # No estimate picks `naive`, so only the record can explain that choice.
        record = re.sub("solver=.*;", "solver=naive;", path.read_text())
        released, count = re.subn(r"(device=vulkan-\w+-\w+)-\d+ ", r"\1 ", record)
        self.assertEqual(count, 1)
        other_driver = record.replace(" prepacked", "9 prepacked")
        for text, is_used in ((released, True), (other_driver, False)):
            path.write_text(text)
            (result,) = self.results("support", "-b", "vulkan", "--solver", "auto", case)
            self.assertEqual(result["solver"] == "naive", is_used)

    def test_no_driver_is_a_message(self):
        done = self.tool("backends", VK_ICD_FILENAMES=str(self.folder / "none.json"))
        self.assertRegex(done.stdout, "vulkan +not available: no Vulkan driver")
