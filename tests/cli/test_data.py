"""`run` and `judge`, on arrays as people save them."""

import itertools
import math
import random
import struct

from tool import ToolTest, npy

CHANNELS, OUTPUTS, LENGTH, TAPS = 24, 4, 21, 3
WIDTH = LENGTH - TAPS + 1
CASE = f"conv x=f32[1,{CHANNELS},{LENGTH}] w=f32[{OUTPUTS},{CHANNELS},{TAPS}]"
Y_SHAPE = (1, OUTPUTS, WIDTH)


def narrowed(values, code):
    return struct.unpack(f"{len(values)}{code}", struct.pack(f"{len(values)}{code}", *values))


def convolve(x, w, channels=CHANNELS):
    return [
        sum(
            x[c * LENGTH + i + t] * w[(k * CHANNELS + c) * TAPS + t]
            for c, t in itertools.product(range(channels), range(TAPS))
        )
        for k, i in itertools.product(range(OUTPUTS), range(WIDTH))
    ]


class Data(ToolTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(1).uniform
        self.x = narrowed([draw(-1, 1) for _ in range(CHANNELS * LENGTH)], "f")
        self.w = narrowed([draw(-1, 1) for _ in range(OUTPUTS * CHANNELS * TAPS)], "f")
        self.y = convolve(self.x, self.w)
        self.inputs = [
            *("--x", self.file("x.npy", npy((1, CHANNELS, LENGTH), self.x))),
            *("--w", self.file("w.npy", npy((OUTPUTS, CHANNELS, TAPS), self.w))),
        ]

    def judge(self, contents, *words, name="y.npy", case=CASE):
        path = self.file(name, contents)
        (result,) = self.results("judge", case, *self.inputs, "--y", path, *words, status=None)
        return result["verdict"], result["fault"]

    def test_run_writes_y_in_logical_order(self):
        path = self.folder / "y.npy"
        self.tool("run", CASE + " y=f32:nhwc", *self.inputs, "--y", path)
        got = struct.unpack(f"<{len(self.y)}f", path.read_bytes()[-4 * len(self.y) :])
        for value, expected in zip(got, self.y):
            self.assertAlmostEqual(value, expected, delta=1e-4)

    def test_every_way_to_save_a_right_output(self):
        by_column = [self.y[k * WIDTH + i] for i in range(WIDTH) for k in range(OUTPUTS)]
        for descr in ("<f4", ">f4", "<f8", ">f8"):
            self.assertEqual(self.judge(npy(Y_SHAPE, self.y, descr)), ("pass", None))
            self.assertEqual(self.judge(npy(Y_SHAPE, by_column, descr, True)), ("pass", None))
        halves = npy(Y_SHAPE, self.y, "<f2")
        self.assertEqual(self.judge(halves, case=CASE + " y=f16"), ("pass", None))
        raw = struct.pack(f"<{len(self.y)}f", *by_column)
        self.assertEqual(self.judge(raw, name="y.bin", case=CASE + " y=f32:nhwc"), ("pass", None))

    def test_judge_names_the_fault(self):
        flipped = [self.w[i // TAPS * TAPS + TAPS - 1 - i % TAPS] for i in range(len(self.w))]
        outputs = {
            "kernel-flipped": convolve(self.x, flipped),
            "reduction-tail": convolve(self.x, self.w, 16),
            "output-tail": [v if i % WIDTH < 16 else 0 for i, v in enumerate(self.y)],
            "output-permuted": [self.y[k * WIDTH + i] for i in range(WIDTH) for k in range(4)],
            "unexplained": [v + (i == 30) for i, v in enumerate(self.y)],
        }
        for fault, y in outputs.items():
            self.assertEqual(self.judge(npy(Y_SHAPE, y)), ("wrong", fault))

    def test_judge_holds_an_output_to_the_policy(self):
        saved = npy(Y_SHAPE, convolve(narrowed(self.x, "e"), narrowed(self.w, "e")))
        self.assertEqual(self.judge(saved), ("imprecise", "low-precision"))
        self.assertEqual(self.judge(saved, "--policy", "f16"), ("pass", None))

    def test_one_wild_input_excuses_only_its_neighbours(self):
        for wild in (math.nan, math.inf, 1e9):
            x = narrowed([wild, *self.x[1:]], "f")
            self.file("x.npy", npy((1, CHANNELS, LENGTH), x))
            y = convolve(x, self.w)
            self.assertEqual(self.judge(npy(Y_SHAPE, y)), ("pass", None))
            for spoilt in (0, math.nan):
                self.assertEqual(self.judge(npy(Y_SHAPE, [*y[:-1], spoilt]))[0], "wrong")
            for solver in ("winograd", "fft-16"):
                self.tool("run", CASE, *self.inputs, "--y", self.folder / "y", "--solver", solver)

    def test_no_policy_excuses_an_output_of_zeros(self):
        zeros = npy(Y_SHAPE, [0] * len(self.y))
        self.assertEqual(self.judge(zeros, "--policy", "bf16")[0], "wrong")

    def test_a_broken_array_is_named_and_nothing_is_lost(self):
        good = npy((1, CHANNELS, LENGTH), self.x)
        output = self.file("y.npy", "precious")
        for contents in (b"", good[:20], good[:-5], b"PK\x03\x04", npy((2, 2), [1] * 4)):
            self.file("x.npy", contents)
            self.assert_refused(["run", CASE, *self.inputs, "--y", output], "x.npy")
        self.assertEqual(output.read_text(), "precious")
