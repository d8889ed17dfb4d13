"""Backward, transposed and 8-bit cases in MIOpenDriver's and benchdnn's words."""

import struct

from tool import ToolTest, npy

LAYER = "mb2ic3iw8oc4kw3sw2"
FLAGS = ("-n", 2, "-c", 4, "-H", 8, "-W", 9, "-k", 6, "-y", 3, "-x", 2, "-u", 2)
COMMAND = " ".join(map(str, FLAGS))
FORWARD = "conv x=f32[2,3,8] w=f32[4,3,3] stride=2"
TRANSPOSED = "conv-transpose x=f32[2,3,8] w=f32[3,4,3] stride=2"
DATA = "conv-backward-data x=f32[2,4,3] w=f32[4,3,3] stride=2 pad=0:-1"
WEIGHTS = "conv-backward-weights x=f32[2,3,8] w=f32[2,4,3] kernel=3 stride=2"


class Directions(ToolTest):
    def forms(self, *words, **options):
        return [r["case"] for r in self.results("test", "--solver", "auto", *words, **options)]

    def test_the_options_of_benchdnn(self):
        for words, expected in [
            (["--dir=FWD_D,BWD_D,BWD_W", LAYER], [FORWARD, DATA, WEIGHTS]),
            ([LAYER, "--dir", "BWD_D"], [DATA]),
            ([LAYER, "--dir=BWD_W", LAYER], [FORWARD, WEIGHTS]),
            ([f"--conv --dir=BWD_WB {LAYER}"], [WEIGHTS.replace(" kernel", " bias=f32 kernel")]),
            (["--mb=5", "--deconv", LAYER], [TRANSPOSED.replace("[2,", "[5,")]),
            (["--dt=u8:s8:s32", LAYER], ["conv x=u8[2,3,8] w=i8[4,3,3] stride=2"]),
            ([f"--cfg=s8s8f32 {LAYER}"], ["conv x=i8[2,3,8] w=i8[4,3,3] y=f32 stride=2"]),
            (["--dir=BWD_D", "--dtag=axb", LAYER], [DATA.replace(" w=", ":nhwc w=")]),
            (["--wtag=xba", LAYER], [FORWARD.replace(" stride", ":[4,16,48] stride")]),
            ([f"--dir bwd_d {LAYER}"], [DATA]),
            ([f"--dir=FWD_D,\\\n   BWD_D \\\n {LAYER[:6]}\\\n  {LAYER[6:]}"], [FORWARD, DATA]),
            (
                ["--deconv", "--wtag=abx", LAYER],
                [TRANSPOSED.replace(" stride", ":[12,36,4] stride")],
            ),
            (["--deconv", "--wtag=iow", LAYER], [TRANSPOSED]),
            (["--mb", 2, FORWARD.replace("[2,", "[64,")], [FORWARD]),
        ]:
            with self.subTest(words):
                self.assertEqual(self.forms(*words), expected)

    def test_our_form_takes_the_extents_of_y(self):
        self.assertEqual(self.forms(DATA.replace("pad=0:-1", "y=f32[2,3,8]")), [DATA])
        self.assertEqual(self.forms(WEIGHTS.replace("kernel=3", "y=f32[4,3,3]")), [WEIGHTS])

    def test_batch_files_nest_and_share_their_options(self):
        self.file("shapes_one", f"\ufeff# A layer\r\n{LAYER}\r\n--dir=BWD_W\r\n")
        outer = self.file("harness", "--dir=BWD_D --batch=shapes_one\n--batch=shapes_one\n")
        self.assertEqual(self.forms(f"--batch={outer}"), [DATA, WEIGHTS])
        self.assertEqual(self.forms("-f", outer), [DATA, WEIGHTS])

    def test_refusals_name_their_cause(self):
        loop = self.file("set_loop", "--batch=set_loop\n")
        for words, cause in [
            ([f"--batch={loop}"], "includes itself"),
            (["--batch=absent"], "absent"),
            (["--dir=BWD", LAYER], "--dir=BWD"),
            (["--attr-post-ops=relu", LAYER], "--attr-post-ops"),
            (["--mb=two", LAYER], "--mb"),
            (["--dir=BWD_D"], "--dir"),
            (["--dt=f16", FORWARD], "--dt applies to benchdnn"),
            ([WEIGHTS.replace("kernel=3", "kernel=5")], "w is [2,4,3]"),
            (["conv x=i8[1,1,3] w=f32[1,1,1]"], "both of 8 bits"),
            (["MIOpenDriver conv -m trans -Y 1"], "trans_output_pad_h"),
        ]:
            with self.subTest(cause):
                self.assert_refused(["test", *words], cause)
        for case, cause in [
            (f"--attr-scales=src:common:2 {LAYER}", "--attr-scales"),
            (f"--attr-post-ops=mish --attr-scales=a --attr-scales= {LAYER}", "post-op mish"),
            (f"--dt=f64 {LAYER}", "f64"),
            (f"--stag=aBx16b {LAYER}", "aBx16b"),
            ("MIOpenDriver conv -Z 1 -L 4", "tensor_vect"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.tool("test", case, status=3).stderr)

    def test_miopen_means_three_directions(self):
        ops = [form.split()[0] for form in self.forms(f"MIOpenDriver conv {COMMAND}")]
        self.assertEqual(ops, ["conv", "conv-backward-data", "conv-backward-weights"])
        self.assertEqual(
            self.forms(f"MIOpenDriver conv {COMMAND} -m trans -g 2 -Y 1"),
            [
                "conv-transpose x=f32[2,4,8,9] w=f32[4,3,3,2] groups=2 stride=2,1 pad=0:-1,0",
                "conv x=f32[2,6,18,10] w=f32[4,3,3,2] groups=2 stride=2,1 pad=0:-1,0",
                "conv-backward-weights x=f32[2,6,18,10] w=f32[2,4,8,9] kernel=3,2 groups=2 "
                "stride=2,1 pad=0:-1,0",
            ],
        )

    def test_quoted_flags_and_an_output_that_padding_would_empty(self):
        command = f"MIOpenDriver conv {COMMAND} -F 2 --spatial_dim 3 -! 4"
        for flag in ('"-#"', "\\-#", "-\\#"):
            self.assertEqual(self.forms(f"{command} {flag} 2"), self.forms(f"{command} -# 2"))
        self.assert_all_pass("test", "MIOpenDriver conv -n 2 -H 1 -W 1 -m trans -p 2 -q 2")

    def test_a_large_batch_keeps_its_precision(self):
        flags = ("-n", 256, "-c", 1, "-k", 1, "-H", 160, "-W", 160, "-y", 1, "-x", 1)
        lines = self.tool("conv", *flags, "-b", 1, "-F", 4).stdout
        errors = [
            float(line.split("(")[2].split()[0]) for line in lines.splitlines() if "RMS" in line
        ]
        self.assertLess(max(errors), 5e-7)

    def test_the_driver_verifies_each_direction(self):
        for base, more in [
            ("conv", ("--in_layout", "NHWC", "--pad_mode", "same")),
            ("convfp16", ("-m", "trans")),
            ("convbfp16", ("--spatial_dim", 3, "--in_d", 4, "-g", 2)),
        ]:
            with self.subTest(base):
                lines = self.tool(base, *FLAGS, "-b", 1, *more).stdout
                self.assertIn("Forward Convolution Verifies OK", lines)
                for output in ("Data", "Weights", "Bias"):
                    self.assertIn(f"Backward Convolution {output} Verifies OK", lines)

    def test_the_drivers_backward_stats(self):
        lines = self.tool("conv", *FLAGS, "-F", 6, "-t", 1, "-V", 0).stdout
        self.assertNotIn("Forward", lines)
        self.assertIn("stats: bwdd-conv3x2u2, 2, 4, 3, 2, 6, 3, 8,  13824, 768, 1152, ", lines)
        self.assertIn("stats: bwdw-conv3x2u2, 2, 4, 3, 8, 3, 2, 6,  13824, 0, 0, ", lines)

    def test_convint8_is_exact_and_forward_only(self):
        lines = self.tool("convint8", *FLAGS).stdout
        self.assertIn("Forward Convolution Verifies OK on CPU reference (0 <", lines)
        self.assertIn("Int8 Backward Convolution is not supported", lines)

    def test_run_and_judge_a_bias_gradient(self):
        case = "conv-backward-weights x=f32[1,1,3] w=f32[1,1,2] kernel=2"
        y, bias = self.folder / "y.npy", self.folder / "bias.npy"
        words = ("--x", self.file("x.npy", npy([1, 1, 3], [1, 2, 3])), "--y", y, "--bias", bias)
        words += ("--w", self.file("w.npy", npy([1, 1, 2], [10, 100])))
        self.tool("run", case, *words)
        self.assertEqual(y.read_bytes()[-8:], struct.pack("<2f", 210, 320))
        self.assertEqual(bias.read_bytes()[-4:], struct.pack("<f", 110))
        self.tool("judge", case, *words)
        self.file("bias.npy", npy([1], [10]))
        (result,) = self.results("judge", case, *words, status=1)
        self.assertEqual((result["verdict"], result["operand"]), ("wrong", "bias"))

    def test_run_and_judge_in_8_bits(self):
        case, y = "conv x=u8[1,2,1] w=i8[1,2,1]", self.folder / "y.npy"
        words = ("--x", self.file("x.npy", npy([1, 2, 1], [255, 255], "<u1")), "--y", y)
        words += ("--w", self.file("w.npy", npy([1, 2, 1], [-128, -127], ">i8")))
        self.tool("run", case, *words)
        self.assertIn(b"'<i4'", y.read_bytes())
        self.assertEqual(y.read_bytes()[-4:], struct.pack("<i", -65025))
        self.file("y.npy", npy([1, 1, 1], [-32768], "<i4"))
        self.assertEqual(self.results("judge", case, *words, status=1)[0]["fault"], "saturation")
        long_sum = self.file("ones", b"\xff" * 40000)
        self.tool(
            "run",
            "conv x=u8[1,40000,1] w=u8[1,40000,1]",
            "--x",
            long_sum,
            "--w",
            long_sum,
            "--y",
            y,
        )
        self.assertEqual(y.read_bytes()[-4:], struct.pack("<I", 40000 * 255 * 255))
        self.file("w.npy", npy([1, 2, 1], [128, 0], "<i2"))
        self.assert_refused(["run", case, *words], "holds 128")
