"""What each form says, and that nothing which happens to a paste changes that in silence."""

import csv
import io
import json
import textwrap

from tool import CORPUS, PEERS, ROOT, SMALL, ToolTest, heavy, needs_corpus

INPUTS = ROOT / "tests/inputs"
GGML_DOCS = PEERS / "ggml-source/vendor/llama.cpp/docs/ops"
PARAMETERS = "type_a=f16,type_b=f32,m=24,n=3,k=96,bs=[1,1],nr=[1,1],per=[0,1,2,3],k_v=0,o=1"
MATMUL = "matmul x=f32[1,1,3,96] w=f16[1,1,24,96]"
DESCRIPTOR = "mb2ic6ih9iw11oc10oh9ow11kh3kw3ph1pw1"
CONV = "conv x=f32[2,6,9,11]{} w=f32[10,6,3,3]{} pad=1{}"
STRIDED = "conv x=f16[2,6,9,11]:nhwc w=f16[10,6,3,3] y=f16 stride=2 pad=1"

# One problem in each form that fits on a line.
ONE_LINERS = (
    STRIDED,
    "./bin/MIOpenDriver convfp16 -n 2 -c 6 -H 9 -W 11 -k 10 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2 "
    "--in_layout NHWC -F 1",
    "bin/test_conv2d --half --input 2, 6, 9, 11 --weights 10, 6, 3, 3 --disable-backward-data "
    "--disable-backward-weights --pads_strides_dilations 1 1 2 2 1 1 --in_layout NHWC",
    "./benchdnn --conv --dir=FWD_D --dt=f16 --stag=axb mb2ic6ih9iw11oc10kh3kw3sh2sw2ph1pw1",
    "onednn_verbose,primitive,exec,cpu,convolution,ref:any,forward_training,"
    "src_f16::blocked:acdb::f0 wei_f16::blocked:abcd::f0 bia_undef::undef::: "
    "dst_f16::blocked:abcd::f0,,alg:convolution_direct,"
    "mb2_ic6oc10_ih9oh5kh3sh2dh0ph1_iw11ow6kw3sw2dw0pw1,0.5",
)
PREFIXES = (
    "2026-12-01T10:11:12.1234567Z ",
    "build (ubuntu)\tRun tests\t2026-12-01T10:11:12.1234567Z 27: ",
    "[2026-12-01T10:11:12.123Z] ",
    "2026-12-01T10:11:12.123456Z 01O ",
    "10:11:12  ",
    "#12 34.56 ",
    "tests-1  | ",
    "[rank0]: ",
    "> ",
)
# The reader knows none of these, so it has to see that the lines share them.
STRANGE_PREFIXES = (
    "2026-01-02 10:11:12,{} - INFO - ",
    "Jan 02 10:11:{} host run.sh[123]: ",
    "[1,{}]<stdout>:",
    "[pod/t-{}/main] ",
    "(Worker pid={}) ",
    "INFO:root:",
    "ci.log:{}:",
    "[   12.{}] ",
)
DRIVER = "MIOpenDriver conv -n 1 -c 2 -H 5 -W 6 -k 3 -y 2 -x 3 -F 1"
SHAPE = "x = torch.randn(1, 2, 5, 6)"
MODULE = "m = nn.Conv2d(2, 3, (2, 3), bias=False)"


def under(prefix, log):
    return "".join(f"{prefix.format(8 + i)}{line}\n" for i, line in enumerate(log.splitlines()))


def verbose(tensors, attributes="", problem="mb2_ic6oc10_ih9oh9kh3sh1dh0ph1_iw11ow11kw3sw1dw0pw1"):
    kind = "matmul" if ":" in problem else "convolution"
    return f"dnnl_verbose,exec,cpu,{kind},ref,forward_training,{tensors},{attributes},,{problem},1"


PLAIN = "src_f32::blocked:abcd:f0 wei_f32::blocked:abcd:f0 dst_f32::blocked:abcd:f0"


class FormTest(ToolTest):
    def read(self, log, status=0):
        """The cases in the log, and the notes on it."""
        words = ("support", "--solver", "naive", "--output", "jsonl", "-f", self.file("log", log))
        done = self.tool(*words, status=status)
        return [json.loads(line)["case"] for line in done.stdout.splitlines()], done.stderr

    def assert_reads(self, log, *cases):
        found, notes = self.read(log)
        self.assertEqual(found, list(cases), log)
        self.assertNotIn("Note:", notes)

    def assert_noted(self, log, words, *cases):
        found, notes = self.read(log)
        self.assertEqual(found, list(cases), log)
        self.assertIn(words, notes)

    def assert_left_out(self, log, words):
        self.assertIn(words, self.read(log, status=3)[1])


class Pastes(FormTest):
    def test_lines_wrapped_between_words_under_any_prefix(self):
        for line in ONE_LINERS:
            for width, prefix in zip(range(20, 200, 7), ("", *PREFIXES)):
                parts = textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
                self.assert_reads("".join(f"{prefix}{part}\n" for part in parts), STRIDED)

    def test_the_continuation_of_each_shell(self):
        for line in ONE_LINERS[:4]:
            for mark, prefix in zip(
                (" \\\n    ", " ^\r\nMore? ", " `\n>> "), ("", "", PREFIXES[0])
            ):
                self.assert_reads(line.replace(" ", mark.replace("\n", f"\n{prefix}")), STRIDED)

    def test_a_prefix_that_the_lines_share(self):
        for prefix in STRANGE_PREFIXES:
            for line in ONE_LINERS[:4]:
                parts = textwrap.wrap(line, 45, break_long_words=False, break_on_hyphens=False)
                for mark in (" \\\n", "\n"):
                    self.assert_reads(under(prefix, mark.join(parts)), STRIDED)

    def test_cases_that_begin_alike_share_no_prefix(self):
        self.assert_reads(f"{SMALL}\n{SMALL} stride=2", SMALL, f"{SMALL} stride=2")
        found = self.read(f'{DESCRIPTOR}n"net:a" \\\n{DESCRIPTOR}n"net:b"')[0]
        self.assertEqual(found, [CONV.format("", "", "")] * 2)

    def test_an_ordinary_next_line_is_no_part_of_a_case(self):
        for line in ("y=0.53 expected 0.1", "x=1 y=2", "seed=42", "threads=8", "kernel=sgemm_nn"):
            self.assert_noted(f"{SMALL}\n{line}", "was not taken as part of the case", SMALL)
        self.assert_noted(f"{STRIDED}\nstride=3", "'stride=3' below", STRIDED)

    def test_flags_beyond_what_the_shell_or_html_takes(self):
        for gap in (" 2>/dev/null ", " > log.txt 2>&1 ", " `# why` \\\n ", "<br>", " \\<br />\n"):
            self.assert_reads(f"{DRIVER}{gap}-u 2", f"{SMALL} stride=2,1")
        self.assert_reads(f"<code>{SMALL}<br>pad=1<br>{SMALL}</code>", f"{SMALL} pad=1", SMALL)
        self.assert_reads(f"{DRIVER} 2>&1 | tail -n 3", SMALL)

    def test_what_may_belong_to_a_case_is_noted(self):
        for log, words in (
            (f"{SMALL}\n\n  stride=2", "'stride=2' below"),
            (f"{DRIVER}\n\n  -u 2", "'-u' is not part"),
            (f"{DRIVER}, with -u 2 -v 2", "'-u' is not part"),
            (f"{DRIVER} \\\n", "nothing follows"),
            (f"{DRIVER} ...", "ellipsis"),
            (f"{SMALL}...", "ellipsis"),
        ):
            self.assert_noted(log, words, SMALL)

    def test_talk_of_cases_is_not_damage(self):
        for line, words in (
            ("MUL_MAT(type_a=q4_0) is slow", "only some of its parameters"),
            ("MUL_MAT(type_a=q4_0,type_b=f32,m=1,n=1,...) fail", "only some of its parameters"),
            ("Usage: MIOpenDriver conv --help", "help is no case"),
            ("model sd15_mb4, kd1_sd2 or ic64oc64", "not a whole descriptor"),
            ("matmul x=1024 y=1024", "this is no case"),
            ("./benchdnn --pool --batch=absent", "1 benchdnn pool"),
        ):
            self.assert_noted(f"{line}\n{SMALL}", words, SMALL)
        for line in ("mb2ic3ih9", "conv x=f3", "./benchdnn --conv --batch=absent"):
            self.read(f"{line}\n\n{SMALL}", status=2)

    @heavy
    def test_a_line_wrapped_at_any_column_is_read_or_named(self):
        for line in (*ONE_LINERS, f"  MUL_MAT({PARAMETERS}): FAIL"):
            whole = self.read(line)[0]
            for width in range(40, len(line)):
                log = "\n".join(line[i : i + width] for i in range(0, len(line), width))
                found, notes = self.read(log, status=None)
                named = any(sign in notes for sign in ("stridewise: ", "Note: ", "left out: "))
                self.assertTrue(found == whole or named, log)

    def test_cells_of_csv(self):
        for line in ONE_LINERS[:4]:
            for options in (
                {},
                {"quoting": csv.QUOTE_ALL},
                {"delimiter": ";"},
                {"delimiter": "\t"},
            ):
                row = io.StringIO()
                csv.writer(row, **options).writerow(["layer 1", line, "0.25"])
                self.assert_reads(row.getvalue(), STRIDED)
        named = f'"{DESCRIPTOR}n""a, b""",1'
        self.assertEqual(self.results("support", "-f", self.file("log", named))[0]["name"], "a, b")

    def test_the_tables_of_test_backend_ops(self):
        for row in (
            f'"CPU","MUL_MAT","{PARAMETERS}","test","1","",""',
            f'CPU,MUL_MAT,"{PARAMETERS}",test,1,,',
            f"CPU;MUL_MAT;{PARAMETERS};test",
            f"CPU\tMUL_MAT\t{PARAMETERS}\ttest",
            f"INSERT INTO test_backend_ops (a) VALUES ('CPU', 'MUL_MAT', '{PARAMETERS}', '1');",
            f"| CPU | `MUL_MAT` | `{PARAMETERS}` | 1.5 |",
        ):
            self.assert_reads(row, MATMUL)
        self.read(f'"CPU","MUL_MAT","{PARAMETERS}', status=2)

    def test_prose(self):
        self.assert_reads(
            f"See {SMALL}. Also `{STRIDED}` (and MUL_MAT n=1 is slow).", SMALL, STRIDED
        )
        self.assert_reads(f"It fails on {SMALL} stride=1, 2.", f"{SMALL} stride=1,2")
        found, notes = self.read(f"It is {SMALL}, but only with threads=3")
        self.assertEqual(found, [SMALL])
        self.assertIn("'threads=3' is not part of the case", notes)
        self.assertIn("not 'oops'", self.read(f"{SMALL} oops stride=2", status=2)[1])

    def test_a_damaged_line_costs_only_itself(self):
        log = f"MUL_MAT({PARAMETERS[:30]}\nMUL_MAT({PARAMETERS})\n{SMALL} stride=0\n{SMALL}"
        found, notes = self.read(log, status=2)
        self.assertEqual(found, [MATMUL, SMALL])
        self.assertRegex(notes, "(?s)log:1: .*log:3: .*2 cases could not be read")

    def test_a_case_in_a_comment_is_counted(self):
        self.assertIn("1 in a comment", self.read(f"# {STRIDED}\n{SMALL}")[1])

    def test_encodings(self):
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be"):
            mark = "\ufeff" if encoding == "utf-16-be" else ""
            self.assert_reads(f"{mark}Größe 大\r{SMALL}\r".encode(encoding), SMALL)
        found, notes = self.read(f"run \u201c{SMALL}\u201d".encode("cp1252"))
        self.assertEqual(found, [SMALL])
        self.assertIn("not UTF-8", notes)
        for encoding in ("utf-16-le", "utf-32"):
            self.assertIn("byte-order mark", self.read(SMALL.encode(encoding), status=2)[1])

    def test_a_gradient_of_an_input_that_overlaps_itself_is_left_out(self):
        tensors = "".join(
            f"{name}\n type = CUDNN_DATA_FLOAT\n nbDims = 4\n dimA = {sizes},\n{strides}"
            for name, sizes, strides in (
                ("input: TensorDescriptor 0x1", "2, 1, 3, 3", " strideA = 3, 9, 3, 1,\n"),
                ("output: TensorDescriptor 0x2", "2, 1, 3, 3", " strideA = 9, 9, 3, 1,\n"),
                ("weight: FilterDescriptor\n tensor_format = CUDNN_TENSOR_NCHW", "1, 1, 1, 1", ""),
            )
        )
        found, said = self.read(
            "ConvolutionParams\n data_type = CUDNN_DATA_FLOAT\n padding = [0, 0, 0]\n"
            f" stride = [1, 1, 0]\n dilation = [1, 1, 0]\n groups = 1\n{tensors}"
        )
        self.assertEqual([case.split()[0] for case in found], ["conv", "conv-backward-weights"])
        self.assertIn("conv-backward-data in which the strides of y", said)

    def test_a_form_that_we_do_not_read_is_named(self):
        self.assert_left_out("./ckProfiler grouped_conv_fwd 1 0 1", "ckProfiler")
        self.assert_left_out("f32[1] convolution(a, b), window={size=3}, dim_labels=b0f", "XLA")
        self.assert_left_out("--matmul --stag=ab m10n20k30\nm1n2k3", "2 benchdnn matmul in the old")
        self.assert_left_out("onednn_verbose,v1,primitive,create:dispatch,convolution,", "dispatch")
        self.assert_left_out("nothing here", "We read our own form")


class Ggml(FormTest):
    def test_an_unknown_key_leaves_one_case_out(self):
        found, notes = self.read(f"MUL_MAT({PARAMETERS},novel=1)\nMUL_MAT({PARAMETERS})")
        self.assertEqual(found, [MATMUL])
        self.assertIn("1 MUL_MAT with the unknown key novel", notes)

    def test_the_modes_of_mul_mat_add(self):
        add = "MUL_MAT_ADD(type_a=f32,m=4,n=3,k=4,mode={})".format
        for mode, term in (
            ("res+mm", "residual=f32"),
            ("res+=mm", "residual=y"),
            ("mm+row", "bias=f32"),
        ):
            self.assert_reads(add(mode), f"matmul x=f32[3,4] w=f32[4,4] {term}")
        self.assert_left_out(add("b+=mm"), "MUL_MAT_ADD with b+=mm")

    def test_amax_scales_x(self):
        experts = "MUL_MAT_ID(type_a=f32,type_b=f32,n_mats=2,n_used=2,b=0,m=4,n=1,k=8,amax={})"
        self.assertNotIn("x-scale", self.read(experts.format("1.000000"))[0][0])
        self.assertIn("x-scale=17", self.read(experts.format("100000.000000"))[0][0])

    @heavy
    def test_every_row_of_ggmls_own_tables_is_read_or_named(self):
        if not GGML_DOCS.is_dir():
            self.skipTest("no ggml source (make peers)")
        found, notes = self.read(b"".join(path.read_bytes() for path in GGML_DOCS.glob("*.csv")))
        self.assertGreater(len(found), 20000)
        self.assertNotIn("unknown key", notes)


class OneDnn(FormTest):
    def test_post_ops_of_every_era(self):
        for attributes, terms in (
            ("post_ops:'sum;eltwise_bounded_relu:6;';", (" residual=y", " act=clamp:0:6")),
            ("attr-post-ops:binary_add:f32:2+eltwise_swish:1 ", (" bias=f32", " act=silu")),
            (
                "attr-post-ops:binary_add:f16:15:acdb+eltwise_gelu_erf",
                (" residual=f16:nhwc", " act=gelu"),
            ),
            ("attr-post-ops:eltwise_relu:0.1", ("", " act=leaky-relu:0.1")),
            ("attr-post-ops:sum:0.5", (" residual=y", " residual-scale=0.5")),
            ("attr-post-ops:eltwise_relu+sum", (" residual=y", " act=relu residual-last=1")),
            ("attr-post-ops:eltwise_hardswish:0.166667:0.5", ("", " act=hardswish")),
            ("attr-scratchpad:user attr-fpmath:bf16:true", ("", " policy=bf16")),
        ):
            self.assert_reads(verbose(PLAIN, attributes), CONV.format("", *terms))

    def test_scales_and_zero_points(self):
        layer = "conv x=u8[1,4,6,6] w=i8[8,4,3,3] y=u8"
        for options, terms in (
            ("--attr-scales=src:common:0.25+wei:per_oc+dst:common:2", "scale=f32 y-scale=2"),
            ("--attr-oscale=per_oc:0.5", "scale=f32"),
            ("--attr-zero-points=src:common:7+wei:common:-2", "x-zero-point=7 w-zero-point=-2"),
        ):
            found, _ = self.read(f"--dt=u8:s8:u8 {options} mb1ic4ih6oc8kh3ph0")
            self.assertEqual(found, self.read(f"{layer} {terms}")[0])
        per_channel = "--dt=u8:s8:u8 --attr-zero-points=src:per_dim_1 mb1ic4ih6oc8kh3ph0"
        self.assert_left_out(per_channel, "per_dim_1")

    def test_what_changes_the_result_and_cannot_be_said(self):
        for attributes, name in (
            ("attr-post-ops:eltwise_elu:0.1", "eltwise_elu:0.1"),
            ("attr-post-ops:eltwise_relu+eltwise_tanh", "after the activation"),
            ("oscale:0:0.5;", "attr-scales"),
            ("attr-novel:1", "attr-novel"),
        ):
            self.assert_left_out(verbose(PLAIN, attributes), name)

    def test_options_outlast_their_line_only_in_a_list(self):
        plain = CONV.format("", "", "")
        for line in ("Setting --dt=bf16 did not help.", "python train.py --mb=4"):
            self.assert_noted(f"{line}\n{DESCRIPTOR}", "the options on line 1", plain)
        self.assert_noted(f"{DESCRIPTOR} fails with --dt=bf16", "--dt follows", plain)
        self.assert_reads(f"--mb 4 # four\n{DESCRIPTOR}", plain.replace("[2,", "[4,"))

    def test_a_blocked_tag_gets_a_note(self):
        found, notes = self.read(verbose(PLAIN.replace("abcd", "aBcd8b", 1)))
        self.assertEqual(found, [CONV.format("", "", "")])
        self.assertIn("the src as aBcd8b", notes)

    def test_strides_and_grouped_tags(self):
        command = "benchdnn --conv --dir=FWD_D"
        self.assert_reads(
            f"{command} --strides=864x144x16x1:: {DESCRIPTOR}",
            CONV.format(":[3456,576,64,4]", "", ""),
        )
        self.assert_reads(
            f"{command} --wtag=decab g4mb1ic4ih5oc4kh3",
            "conv x=f32[1,4,5,5] w=f32[4,1,3,3]:[4,16,48,16] groups=4",
        )

    def test_matmul(self):
        self.assert_reads(
            '--matmul --bia-dt=f32 --bia_mask=4 --wtag=acb 1x7x20:3x20x10_n"qk"',
            "matmul x=f32[3,7,20]:[0,80,4] w=f32[3,10,20] bias=f32",
        )
        tensors = "src:f32::blocked:ab:32x1:f0 wei:f32::blocked:ba::f0 dst:f32::blocked:ab::f0"
        self.assert_reads(
            verbose(tensors, "", "7x20:20x10"), "matmul x=f32[7,20]:[128,4] w=f32[10,20]"
        )

    def test_a_result_of_the_performance_mode_keeps_its_driver(self):
        line = "perf,cpu,ref,,--deconv --dir=FWD_D mb1ic2iw3oc4kw2,0.001,0.2"
        self.assert_reads(line, "conv-transpose x=f32[1,2,3] w=f32[2,4,2]")

    @needs_corpus
    def test_benchdnns_own_list_loads(self):
        done = self.tool("support", "--solver", "naive", "-f", CORPUS / "benchdnn/test_conv_ci")
        self.assertIn("Found 18,306 cases", done.stderr)


class Frameworks(FormTest):
    def test_modules(self):
        self.assert_reads(
            "x = torch.randn(2, 4, 9, dtype=torch.bfloat16)\n"
            "net = nn.ConvTranspose1d(\n  4, 6, 3, 2, padding=1,\n  output_padding=1)",
            "conv-transpose x=bf16[2,4,9] w=bf16[4,6,3] y=bf16 bias=bf16 stride=2 pad=1:0",
        )
        self.assert_reads(
            "Conv1d(4, 6, kernel_size=(4,), stride=(1,), padding=same, bias=False)\n"
            "output: torch.Size([4, 7])\ninput: torch.Size([4, 9])",
            "conv x=f32[1,4,9] w=f32[6,4,4] pad=1:2",
        )
        self.assert_left_out("Conv1d(4, 6, kernel_size=(4,))", "no input shape")
        self.assert_left_out(
            "torch.Size([4, 9]) Conv1d(4, 6, 3, padding_mode=reflect)", "padding_mode"
        )

    def test_a_shape_serves_only_the_first_layer_that_it_fits(self):
        layer = "Conv1d(4, 4, kernel_size=(3,), stride=(2,))\n"
        self.assertIn(
            "1 Conv1d with no input shape", self.read("torch.Size([4, 9])\n" + layer * 2)[1]
        )

    def test_each_module_takes_the_shape_below_it(self):
        log = f"{MODULE}\n{SHAPE}\n{MODULE}\nInput: torch.Size([4, 2, 9, 9])"
        self.assert_reads(log, SMALL, SMALL.replace("1,2,5,6", "4,2,9,9"))
        self.assert_noted(f"{MODULE}; {MODULE}\n{SHAPE}", "1 Conv2d with no input shape", SMALL)
        log = f"z = torch.randn(4, 2, 9, 9)\n{SHAPE}\n{MODULE}"
        self.assert_noted(log, "several shapes fit", SMALL)

    def test_what_a_program_does_to_the_input_is_named(self):
        for line, word in (
            ("x = x.half()", "float16"),
            ("x = x.to(memory_format=torch.channels_last)", "channels_last"),
            ("with torch.autocast('cuda'):", "autocast"),
            ("x = x.permute(0, 1, 3, 2)", ".permute"),
        ):
            for log in (f"{SHAPE}\n{MODULE}\n{line}", f"{SHAPE}\n{line}\n{MODULE}"):
                self.assert_noted(log, f"'{word}' on line", SMALL)
        halves = "conv x=f16[1,2,5,6] w=f16[3,2,2,3] y=f16"
        self.assert_reads(f"{SHAPE}.half()\n{MODULE}\nm = m.half()", halves)
        for view in (".transpose(2, 3)", "[:, :, ::2]"):
            self.assert_left_out(f"{SHAPE}{view}\n{MODULE}", "sliced, permuted or reshaped")
        self.assert_left_out(f"{SHAPE}.to(torch.cfloat)\n{MODULE}", "a type other than")

    def test_convolution_params_under_a_prefix_or_on_one_line(self):
        block = (INPUTS / "torch-cudnn.txt").read_text()
        flat = (" ".join(block.split()), block.replace("\n", "\\n"))
        for log in (*flat, *(under(prefix, block) for prefix in STRANGE_PREFIXES)):
            self.assert_reads(log, *self.read(block)[0])
        self.assert_left_out("ConvolutionParams\n?? padding = [1, 1, 0]", "no fields")

    def test_the_snippet_before_convolution_params_adds_nothing(self):
        block = (INPUTS / "torch-cudnn.txt").read_text().replace("= false", "= true")
        snippet = "data = torch.randn([2, 6, 11, 9])\nnet = torch.nn.Conv2d(6, 10, [3, 5])\n\n"
        self.assertEqual(self.read(snippet + block)[0], self.read(block)[0])
        self.assertIn("policy=tf32", self.read(block.replace("HALF", "FLOAT"))[0][0])
        self.read(block[: block.index("weight:")], status=2)

    def test_the_calls_of_cudnn(self):
        call = (INPUTS / "cudnn-api.log").read_text()
        backward = call.replace("Forward", "BackwardData").replace(" xDesc", " dxDesc")
        self.assert_reads(
            backward.replace(" yDesc", " dyDesc")
            + "i!     beta: type=CUDNN_DATA_FLOAT; val=1.000;",
            "conv-backward-data x=f32[2,6,9,5] w=f32[6,5,3,3] y=f32[2,5,9,7]:[1440,288,32,4] "
            "residual=y pad=1,0",
        )
        flipped = call.replace("CUDNN_CROSS_CORRELATION", "CUDNN_CONVOLUTION")
        self.assertIn("w=f32[6,5,3,3]:[180,36,-12,-4]", self.read(flipped)[0][0])
        self.assert_left_out(
            call + "i!     alpha: type=CUDNN_DATA_FLOAT; val=2.0;", "an alpha other"
        )
        self.assert_left_out(call.replace("DATA_FLOAT", "DATA_DOUBLE"), "CUDNN_DATA_DOUBLE")

    def test_miopens_test_in_three_dimensions(self):
        self.assert_reads(
            "test_conv3d --bfloat16 --batch_size 2 --input_channels 4 --output_channels 6 "
            "--group-count 2 --spatial_dim_elements 5 6 7 --filter_dims 1 2 3 "
            "--pads_strides_dilations 0 0 1 1 2 1 1 1 2 --disable-backward-data "
            "--disable-backward-weights",
            "conv x=bf16[2,4,5,6,7] w=bf16[6,2,1,2,3] y=bf16 groups=2 stride=1,2,1 pad=0,0,1 "
            "dilation=1,1,2",
        )
