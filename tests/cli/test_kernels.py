"""Our kernels against the oracle, and the oracle against oneDNN."""

import random

from tool import CORPUS, FULL, ToolTest, needs_corpus, needs_onednn, sample

INSTRUCTION_SETS = ("generic", "avx2", "avx512")


def wide_case(draw):
    """Larger than the suite's cases, so that blocks, bands and chunks have tails."""
    rank, groups = draw.choice((1, 2, 2, 3)), draw.choice((1, 1, 2))
    longest, widest = {1: (40, 900), 2: (7, 50), 3: (3, 12)}[rank]
    kernel = [draw.randint(1, longest) for _ in range(rank)]
    stride = [draw.choice((1, 1, 1, 2, 3)) for _ in kernel]
    dilation = [draw.choice((1, 1, 1, 2, 3, 17 if rank < 3 else 1)) for _ in kernel]
    extent = [(k - 1) * d + draw.randint(1, widest) for k, d in zip(kernel, dilation)]
    inputs, outputs = (draw.choice((3, 17, 32, 70, 150)) for _ in range(2))
    pads = ",".join(f"{draw.randint(0, k)}:{draw.randint(0, k)}" for k in kernel)
    layouts = [draw.choice(("nchw", "nhwc")) for _ in range(2)]
    return (
        f"conv x=f32{[draw.randint(1, 2), inputs * groups, *extent]}:{layouts[0]} "
        f"w=f32{[outputs * groups, inputs, *kernel]} y=f32:{layouts[1]} groups={groups} pad={pads} "
        f"stride={','.join(map(str, stride))} dilation={','.join(map(str, dilation))} "
        f"threads={draw.randint(1, 5)} " + draw.choice(("", "bias=f32", "bias=f32 residual=y"))
    )


class Kernels(ToolTest):
    def test_the_suite_on_each_instruction_set(self):
        for isa in INSTRUCTION_SETS:
            with self.subTest(isa):
                results = self.assert_all_pass("test", "-b", f"cpu:{isa}", *sample(2))
                declined = {r["op"] for r in results if r["verdict"] != "pass"}
                self.assertFalse(declined & {"conv", "im2col"})

    def test_random_cases(self):
        for seed, isa in enumerate(INSTRUCTION_SETS * (2 if FULL else 1), 1):
            with self.subTest(seed=seed):
                count = 40000 if FULL else 1500
                self.assert_all_pass("test", "-b", f"cpu:{isa}", "--random", count, "--seed", seed)

    def test_transforms_on_many_tiles_and_channels(self):
        draw = random.Random(1)
        cases = "\n".join(wide_case(draw) for _ in range(600 if FULL else 40))
        for isa in INSTRUCTION_SETS:
            words = ("test", "-b", f"cpu:{isa}", "-f", "-")
            results = self.assert_all_pass(*words, stdin=cases)
            self.assertLessEqual({"winograd-8", "fft-32", "fft-64"}, {r["solver"] for r in results})

    def test_spans_past_32_bits(self):
        self.assert_all_pass("test", "--suite", "full", "-p", r":\[([0-9]+,)*[0-9]{10}")

    @needs_onednn
    def test_the_oracle_agrees_with_onednn(self):
        words = ("--random", 1500, "--layout", "nchw", "--solver", "plain")
        results = self.assert_all_pass("test", "-b", "onednn", *words)
        checked = {r["op"] for r in results if r["verdict"] == "pass"}
        self.assertEqual(checked, {"conv", "conv-transpose", "matmul"})

    @needs_corpus
    def test_bug_reports_as_they_are(self):
        for name, count in (("conv2d-cuda", 20), ("im2col3d-ctest", 9), ("miopen-fft", 1)):
            results = self.assert_all_pass("test", "-f", CORPUS / f"logs/{name}.log")
            self.assertEqual(len({r["given"] for r in results}), count)

    @needs_corpus
    def test_the_cases_of_ggml(self):
        for name in ("CONV_2D", "IM2COL_3D", "IM2COL", "CONV_2D_DW", "CONV_3D"):
            results = self.assert_all_pass("test", "-f", CORPUS / f"ggml/{name}.txt", *sample(7))
            self.assertEqual({r["verdict"] for r in results}, {"pass"})

    @needs_corpus
    def test_implicit_gemm_declines_no_case_of_ggml(self):
        cases = CORPUS / "ggml/CONV_2D.txt"
        results = self.results("support", "-f", cases, "--solver", "implicit-gemm")
        self.assertEqual([r["verdict"] for r in results], ["pass"] * 3140)

    @needs_corpus
    def test_every_file_of_the_corpus_parses(self):
        for path in CORPUS.rglob("*"):
            if path.is_file() and path.suffix != ".md":
                done = self.tool("support", "-f", path, "-p", "no such case", status=None)
                self.assertEqual(done.returncode, 3, done.stderr)
