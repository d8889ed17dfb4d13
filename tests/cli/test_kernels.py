"""Our kernels against the oracle, and the oracle against oneDNN."""

import random

from tool import (
    CORPUS,
    FULL,
    INSTRUCTION_SETS,
    SANITIZED,
    ToolTest,
    files,
    heavy,
    needs_corpus,
    needs_onednn,
    sample,
)

TYPES = ("f32", "f32", "f32", "f32", "f16", "bf16")


def wide_case(draw, op):
    """Larger than the suite's cases, so that blocks, bands and chunks have tails."""
    rank, groups = draw.choice((1, 2, 2, 3)), draw.choice((1, 1, 2))
    longest, widest = {1: (40, 900), 2: (7, 50), 3: (3, 12)}[rank]
    kernel = [draw.randint(1, longest) for _ in range(rank)]
    stride = [draw.choice((1, 1, 1, 2, 2, 3, 8 if rank == 1 else 4)) for _ in kernel]
    dilation = [draw.choice((1, 1, 1, 2, 3, 17 if rank < 3 else 1)) for _ in kernel]
    spare = [draw.randint(0, widest) for _ in kernel]
    pads = [(draw.randint(0, k), draw.randint(0, k)) for k in kernel]
    inputs, outputs = (draw.choice((3, 17, 32, 70, 150)) for _ in range(2))
    if draw.random() < 0.15:
        groups, inputs, outputs = inputs, 1, draw.choice((1, 1, 2))
    images = draw.randint(1, 2)
    x = [
        images,
        inputs * groups,
        *((k - 1) * d + 1 + e for k, d, e in zip(kernel, dilation, spare)),
    ]
    w = [outputs * groups, inputs, *kernel]
    y = [images, w[0], *((e + sum(p)) // s + 1 for e, p, s in zip(spare, pads, stride))]
    shapes = {"conv-transpose": (y, w, x), "conv-backward-weights": (x, y, w)}.get(op, (x, w, y))
    types = ("u8", "i8", "i32") if op == "int8" else [draw.choice(TYPES) for _ in shapes]
    words = [op.replace("int8", "conv"), f"groups={groups} threads={draw.randint(1, 5)}"]
    for name, kind, shape in zip("xwy", types, shapes):
        words.append(f"{name}={kind}{shape}:{draw.choice(('nchw', 'nhwc'))}")
    words.append("pad=" + ",".join(f"{before}:{after}" for before, after in pads))
    words.append(f"stride={','.join(map(str, stride))} dilation={','.join(map(str, dilation))}")
    return " ".join([*words, draw.choice(("", "bias=f32", "bias=f32 residual=y"))])


class Kernels(ToolTest):
    def test_the_suite_on_each_instruction_set(self):
        for isa in INSTRUCTION_SETS:
            with self.subTest(isa):
                results = self.assert_all_pass("test", "-b", f"cpu:{isa}", *sample(11))
                self.assertEqual({r["verdict"] for r in results}, {"pass"})

    def test_random_cases(self):
        for seed, isa in enumerate(INSTRUCTION_SETS * (2 if FULL else 1), 1):
            with self.subTest(seed=seed):
                count = 20000 if FULL else 200 if SANITIZED else 600
                self.assert_all_pass("test", "-b", f"cpu:{isa}", "--random", count, "--seed", seed)

    def test_many_tiles_and_channels(self):
        draw = random.Random(1)
        ops = ("conv", "conv", "conv-transpose", "conv-transpose", "conv-backward-weights", "int8")
        cases = "\n".join(wide_case(draw, op) for op in ops * (150 if FULL else 4))
        for isa in ("avx2",) if SANITIZED else INSTRUCTION_SETS:
            words = ("test", "-b", f"cpu:{isa}", "-f", "-")
            results = self.assert_all_pass(*words, stdin=cases)
            self.assertLessEqual({"winograd-8", "fft-32", "fft-64"}, {r["solver"] for r in results})

    def test_spans_past_32_bits(self):
        self.assert_all_pass("test", "--suite", "full", "-p", r":\[([0-9]+,)*[0-9]{10}")

    def test_a_stride_far_longer_than_the_image(self):
        for geometry in ("stride=1000000000000", "stride=2 dilation=1000000001 pad=499999999"):
            self.assert_all_pass("test", f"conv-transpose x=f32[2,3,1] w=f32[3,2,2] {geometry}")

    def test_8_bit_sums_past_what_f32_holds(self):
        cases = [f"conv x=u8[1,{c},{k}] w=u8[3,{c},{k}] pad=1" for c, k in ((4001, 1), (3, 1001))]
        self.assert_all_pass("test", *cases)

    @needs_onednn
    def test_the_oracle_agrees_with_onednn_on_8_bits(self):
        words = ("--dt=u8:s8:s32,u8:s8:u8,u8:s8:f32", "--stag=axb", "--dtag=axb", "mb2ic1ih9oc7kh1")
        self.assertEqual(
            len(self.assert_all_pass("test", "-b", "onednn", "--solver", "nhwc", *words)), 3
        )

    @needs_onednn
    def test_the_oracle_agrees_with_onednn(self):
        words = ("--random", 2000, "--layout", "nchw", "--solver", "plain", "-p", " x=b?f")
        results = self.assert_all_pass("test", "-b", "onednn", *words)
        checked = {r["op"] for r in results if r["verdict"] == "pass"}
        backward = {"conv-backward-data", "conv-backward-weights"}
        self.assertEqual(checked, {"conv", "conv-transpose", "matmul", *backward})

    @needs_corpus
    @heavy
    def test_bug_reports_as_they_are(self):
        for name, count in (("conv2d-cuda", 20), ("im2col3d-ctest", 9), ("miopen-fft", 1)):
            results = self.assert_all_pass("test", "-f", CORPUS / f"logs/{name}.log")
            self.assertEqual(len({r["given"] for r in results}), count)

    @needs_corpus
    def test_the_cases_of_ggml(self):
        results = self.assert_all_pass("test", *files("ggml/CO*", "ggml/IM2COL*"), *sample(23))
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
