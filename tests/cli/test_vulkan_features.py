"""The Vulkan solvers that need optional features, on a lavapipe that has them all."""

import subprocess
import unittest

from suite_sample import SampledTest, quantized_matmuls
from tool import BUILD, FULL, PEERS, ROOT, ToolTest, files, needs_corpus, needs_peer, sample

LAVAPIPE = PEERS / "lavapipe"
VALIDATED = {
    "VK_ICD_FILENAMES": ":".join(map(str, LAVAPIPE.glob("share/vulkan/icd.d/lvp*.json"))),
    "VK_LAYER_PATH": str(LAVAPIPE / "share/vulkan/explicit_layer.d"),
    "LD_LIBRARY_PATH": str(LAVAPIPE / "lib"),
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_SETTINGS_PATH": str(ROOT / "tests/vulkan/newer"),
}
# This driver flushes subnormals of f32 to zero, as Vulkan allows, and cannot be told not to.
SUBNORMAL = "x-scale=-130"
# The subgroup, a matrix's M, N and K, and the bytes of shared memory.
CARDS = {
    "NVIDIA": (32, 16, 16, 16, 49152),
    "AMD": (64, 16, 16, 16, 65536),
    "Intel": (32, 8, 16, 16, 32768),
}
only_in_full = unittest.skipUnless(FULL, "it takes minutes")
needs_module = unittest.skipUnless((BUILD / "libstridewise-vulkan.so").exists(), "no Vulkan module")


@needs_module
@needs_peer("glslc")
@needs_peer("lavapipe")
class Features(SampledTest):
    def setUp(self):
        super().setUp()
        self.environment |= VALIDATED

    def shuffled_suite(self):
        return [r for r in super().shuffled_suite() if SUBNORMAL not in r["case"]]

    def test_what_the_driver_does_to_subnormals_is_named(self):
        case = f"matmul x=f32[1,32] w=f32[1,32] {SUBNORMAL} w-scale=30"
        (result,) = self.results("test", "-b", "vulkan", "--solver=naive", case, status=1)
        self.assertEqual(result["fault"], "subnormal-flush")

    def test_none_is_missing(self):
        self.assertRegex(self.tool("backends").stdout, "vulkan .*, a software device\n")

    def test_each_can_be_disabled(self):
        for names, words in (
            ("coopmat", r"device, no cooperative matrices \(disabled\)"),
            ("coopmat, int8", r"products \(disabled\), no cooperative matrices \(disabled\)"),
            ("dot", "not available: STRIDEWISE_VULKAN_DISABLE is 'dot', not a list"),
        ):
            self.assertRegex(self.tool("backends", STRIDEWISE_VULKAN_DISABLE=names).stdout, words)

    def test_the_suite(self):
        self.assertEqual(self.assert_a_sample_passes("vulkan", 307, 13), set())

    @only_in_full
    def test_each_quantized_type(self):
        cases = quantized_matmuls(3)
        self.assert_each_case_passes(
            "vulkan", "--solver=coopmat-gemm-64x64", *self.case_file(cases)
        )
        cases = [case for case in cases if "_1s" not in case]
        self.assert_each_case_passes("vulkan", "--solver=int8", *self.case_file(cases))

    def test_large_problems_get_pipelines_with_wide_loads(self):
        layer = "conv x=f16[1,32,16,16]:nhwc w=f16[40,32,3,3]:nhwc y=f16:nhwc pad=1 bias=f32"
        for solver in ("coopmat-halo-64x128", "coopmat-gemm-64x64", "halo-fma-64x128")[
            : 3 if FULL else 1
        ]:
            self.assert_each_case_passes("vulkan", "--solver", solver, layer)
        cases = [c for c in quantized_matmuls(3, rows=700, k=1024) if "_1s" not in c]
        cases = cases if FULL else [case for case in cases if "q4_K" in case]
        for solver in ("int8-dot", "block-dot", "int8-gemm-64x16")[: 3 if FULL else 1]:
            self.assert_each_case_passes("vulkan", "--solver", solver, *self.case_file(cases))

    @needs_corpus
    @only_in_full
    def test_the_logs_and_shapes_that_broke_other_kernels(self):
        cases = (*files("logs/*"), "-f", ROOT / "tests/field.txt", *sample(1, 3))
        self.assert_each_case_passes("vulkan", "--policy=f16", *cases)


@needs_module
@needs_peer("glslc")
class RealCards(ToolTest):
    def test_spirv_val_accepts_each_shader_at_their_sizes(self):
        tools = PEERS / "glslc/bin"
        for card, sizes in CARDS.items():
            command = [BUILD / "dump-shaders", *map(str, sizes)]
            environment = {**self.environment, "STRIDEWISE_VULKAN_CACHE": "off"}
            lines = subprocess.check_output(command, cwd=self.folder, env=environment, text=True)
            pipelines = [line.split(" ", 2) for line in lines.splitlines()]
            offered = self.results("support", "-b", "vulkan", "matmul x=f32[1,1] w=f32[1,1]")
            offered += self.results("support", "-b", "vulkan", "conv x=f32[1,1,1] w=f32[1,1,1]")
            self.assertEqual({p[1] for p in pipelines}, {r["solver"] for r in offered}, card)
            for name, solver, constants in pipelines:
                with self.subTest(card=card, solver=solver, constants=constants):
                    self.check(tools, self.folder / name, constants)

    def check(self, tools, shader, constants):
        passes = ["--set-spec-const-default-value", constants, "--freeze-spec-const"]
        passes += ["--fold-spec-const-op-composite", "--skip-validation"]
        subprocess.run([tools / "spirv-opt", *passes, shader, "-o", shader], check=True)
        command = [tools / "spirv-val", "--target-env", "vulkan1.3", shader]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))
