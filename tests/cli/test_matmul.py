"""Quantized matmul: our kernels, the two policies, borrowed decoders and faulty harnesses."""

import random
import shutil
import struct
import unittest

from tool import (
    CORPUS,
    FAULTY,
    FULL,
    INSTRUCTION_SETS,
    PEERS,
    ROOT,
    ToolTest,
    heavy,
    needs_corpus,
    npy,
    sample,
)

GGML = PEERS / "ggml"
CODEBOOKS = ("iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s")
BLOCKS = {
    1: ("f32", "f16", "bf16", "f8_e4m3"),
    32: ("q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "iq4_nl", "mxfp4", "tq3_1s", "tq4_1s"),
    128: ("q1_0", "q2_0", "nvfp4"),
    256: ("q2_K", "q3_K", "q4_K", "q5_K", "q6_K", "iq4_xs", "tq1_0", "tq2_0", *CODEBOOKS),
}
# The faulty backend is slow, and what is said of w does not depend on the number of columns.
WIDE_ROWS = [
    line if FULL else line.replace("n=256", "n=3")
    for line in (ROOT / "tests/field.txt").read_text().splitlines()
    if line.startswith("MUL_MAT(")
]
ONE_BLOCK = struct.pack("<e32b", 0.5, *range(32))


def wide_case(draw, kind, block):
    """Larger than the suite's cases, so that batches, ranges and chunks have tails."""
    k = block * draw.randint(1, 4700 // block)
    m, n = draw.choice((7, 50, 300)), draw.choice((1, 3, 8, 21, 70, 140))
    x = draw.choice(("f32", "f32", "f16", "bf16"))
    if draw.random() < 0.4:
        shapes = (
            f"matmul-id x={x}[{n},{draw.choice((1, 2))},{k}] w={kind}[3,{m},{k}] ids=i32[{n},2]"
        )
    else:
        shapes = f"matmul x={x}[{draw.choice((2, 4))},{n},{k}] w={kind}[2,{m},{k}]"
    epilogue = draw.choice(("", "", "bias=f32 residual=y", "bias=f16 act=relu"))
    return f"{shapes} {epilogue} policy=int8 threads={draw.randint(1, 5)}"


class Matmul(ToolTest):
    @heavy
    def test_every_type_on_long_rows_and_many_columns(self):
        draw = random.Random(1)
        kinds = [(kind, block) for block, kinds in BLOCKS.items() for kind in kinds]
        for isa in INSTRUCTION_SETS:
            cases = "\n".join(wide_case(draw, *kind) for kind in kinds * (8 if FULL else 1))
            for solver in ("dot", "gemm", "int8"):
                words = ("test", "-b", f"cpu:{isa}", "--solver", solver, "-f", "-")
                self.assert_all_pass(*words, stdin=cases)

    def test_no_type_reads_past_its_last_block(self):
        cases = "\n".join(
            f"matmul x=f32[{n},{k}] w={kind}[64,{k}] policy=int8 fence={side}"
            for block, kinds in BLOCKS.items()
            for kind in kinds
            for n, k in ((1, 512), (1, 5 * block), (20, 512))
            for side in ("start", "end")
        )
        for isa in INSTRUCTION_SETS:
            self.assert_all_pass("test", "-b", f"cpu:{isa}", "-f", "-", stdin=cases)

    @needs_corpus
    def test_the_cases_of_ggml(self):
        for name in ("MUL_MAT", "MUL_MAT_ID"):
            words = ("-f", CORPUS / f"ggml/{name}.txt", "--policy", "int8", *sample(37))
            verdicts = {r["verdict"] for r in self.assert_all_pass("test", *words)}
            self.assertEqual(verdicts, {"pass"})

    def test_rows_spaced_wider_than_their_length(self):
        results = self.assert_all_pass("test", *WIDE_ROWS)
        self.assertEqual({r["verdict"] for r in results}, {"pass"})
        self.assertEqual(len({r["case"] for r in results}), 2)

    def test_a_packed_upload_is_the_fault_of_the_harness(self):
        for mistake in ("matmul-uploaded-packed", "matmul-copied-packed"):
            four, three = self.results("test", "-b", FAULTY, *WIDE_ROWS, MISTAKE=mistake, status=1)
            for result in (four, three):
                self.assertEqual((result["verdict"], result["operand"]), ("harness-error", "w"))
            self.assertIn("245,760 of 255,960 bytes", four["message"])
            self.assertIn("row 245 ", four["message"])

    @heavy
    def test_a_kernel_that_ignores_the_stride(self):
        words = ("test", "-b", FAULTY, *WIDE_ROWS)
        results = self.results(*words, MISTAKE="matmul-rows-packed", status=1)
        self.assertEqual(
            [(r["fault"], r["operand"]) for r in results], [("stride-ignored", "w")] * 2
        )

    def test_bad_cases_get_one_line(self):
        ggml = "MUL_MAT(type_a=q4_K,type_b=f32,m=4,n=1,k={},bs=[1,1],nr=[1,1],k_v={})"
        for case, cause in [
            ("matmul x=f32[1,40] w=q4_0[2,40]", "not a whole number of q4_0's blocks of 32"),
            (ggml.format(128, 0), "not a whole number of q4_K's blocks"),
            (ggml.format(256, 300), "k_v"),
            ("matmul x=q8_0[1,32] w=q4_0[2,32]", "only the w of a matmul"),
            ("conv x=f32[1,1,32] w=q4_0[1,1,32]", "only the w of a matmul"),
            ("matmul-id x=f32[2,1,32] w=q4_0[3,2,32]", "needs ids"),
            ("matmul x=f32[1,32] w=q9_9[2,32]", "the type must be"),
        ]:
            with self.subTest(cause):
                self.assert_refused(["test", case], cause)

    def test_run_on_blocks_and_ids(self):
        case, y = "matmul-id x=f32[1,1,32] w=q8_0[2,1,32] ids=i32[1,2]", self.folder / "y.npy"
        words = ("--x", self.file("x.npy", npy([1, 32], [2] * 32)), "--y", y)
        ids = ("--ids", self.file("ids.npy", npy([1, 2], [1, 0], "<i8")))
        blocks = bytes(34) + ONE_BLOCK
        for name, contents in (("w.bin", blocks), ("w.npy", npy([2, 1, 34], blocks, "<u1"))):
            w = ("--w", self.file(name, contents))
            self.tool("run", case, *words, *w, *ids)
            self.assertEqual(y.read_bytes()[-8:], struct.pack("<2f", 496, 0))
        self.file("ids.npy", npy([1, 2], [1, 2], "<i4"))
        self.assert_refused(["run", case, *words, *w, *ids], "id [0,1] is 2, but w has 2 experts")
        self.file("w.npy", npy([2, 1, 32], [0.5] * 64))
        self.assert_refused(["run", case, *words, *w, *ids], "each row as its bytes")

    def test_each_policy_has_its_own_bound(self):
        draw = random.Random(1)
        case = "matmul x=f32[20,32] w=q8_0[1,32]"
        x = self.file("x.npy", npy([20, 32], [draw.uniform(-1, 1) for _ in range(640)]))
        words = ("--x", x, "--w", self.file("w", ONE_BLOCK), "--y", self.folder / "y.npy")
        self.tool("run", case, *words, "--policy", "int8", "--solver", "int8")
        self.tool("judge", case, *words, "--policy", "int8")
        (result,) = self.results("judge", case, *words, status=1)
        self.assertEqual((result["verdict"], result["fault"]), ("imprecise", "low-precision"))
        self.assertIn("rounds x to 8 bits in blocks of 32", result["message"])

    @unittest.skipUnless(GGML.is_dir(), "no ggml (make peers)")
    def test_a_decoder_is_borrowed_only_where_the_oracle_has_none(self):
        fork = shutil.copytree(GGML, self.folder / "fork", symlinks=True)
        base = fork / "libggml-base.so"
        base.write_bytes(base.read_bytes().replace(b"\0iq2_xs\0", b"\0fork_2\0"))
        cases = [f"matmul x=f32[3,512] w={kind}[17,512]" for kind in ("iq3_s", "fork_2")]
        results = self.results("test", "-b", "CPU", "--ggml", fork, "--solver", "direct", *cases)
        self.assertEqual([r["verdict"] for r in results], ["pass", "pass"])
        self.assertEqual(["borrowed" in r.get("message", "") for r in results], [False, True])
        self.assertIn("fork_2", self.tool("test", cases[1], status=2).stderr)
