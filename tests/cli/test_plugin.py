"""The ggml plug-in, judged by the oracle."""

import shutil
import subprocess
import sys
import unittest

from tool import BUILD, FULL, PEERS, ROOT, ToolTest, failures

PLUG_IN = BUILD / "libggml-stridewise.so"
PROGRAM = BUILD / "tests/test_plugin"  # any program that links ggml
LAUNCHER = ROOT / "scripts/stridewise-ggml"
OTHER_GGML = PEERS / "ggml-9222/lib"
DEVICE = ("-b", "ggml:Stridewise", "--ggml", PEERS / "ggml")
CASES = (
    "conv x=f32[1,3,9,8] w=f16[4,3,3,2] stride=2,1 pad=1",
    "conv-transpose x=f32[1,3,9,5] w=f32[3,2,4,2] stride=2",
    "im2col x=f32[2,3,9,8]:[2000,600,40,4] kernel=2",
    "matmul x=f32[1,1,40,64] w=q4_0[1,1,48,64]",
    "matmul-id x=f32[3,1,32] w=f16[4,8,32] ids=i32[3,2]",
)
HOST = """
import ctypes, sys
ggml = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
ggml.ggml_backend_load_all_from_path(sys.argv[2].encode())
print(*(ggml.ggml_backend_dev_by_name(name) != 0 for name in (b"CPU", b"Stridewise")))
"""


@unittest.skipUnless(PLUG_IN.exists(), "no ggml source (make peers)")
class PlugIn(ToolTest):
    def setUp(self):
        super().setUp()
        self.environment |= {"GGML_BACKEND_PATH": str(PLUG_IN), "STRIDEWISE_GGML_TAKE": "all"}

    def test_the_suite_passes_on_every_layout(self):
        results = self.results("test", *DEVICE, status=None)
        self.assertGreater(sum(r["verdict"] == "pass" for r in results), 5000)
        # The plug-in leaves repacked weights to ggml's own kernels, which have faults of their own.
        ours = [r for r in failures(results) if not self.fails_without_the_plug_in(r)]
        self.assertEqual(ours[:3], [])

    def fails_without_the_plug_in(self, result):
        if result["solver"] != "repacked":
            return False
        words = ("test", "-b", "CPU", "--ggml", PEERS / "ggml", "--solver", "repacked")
        (alone,) = self.results(*words, result["case"], status=None, GGML_BACKEND_PATH="")
        return (alone["verdict"], alone["fault"]) == (result["verdict"], result["fault"])

    def test_the_log_lists_each_problem_once_as_a_case(self):
        log = self.folder / "problems.txt"
        self.assert_all_pass("test", *DEVICE, *CASES, STRIDEWISE_GGML_LOG=str(log))
        lines = [line for line in log.read_text().splitlines() if not line.startswith("#")]
        self.assertEqual(len(lines), len(set(lines)))
        logged, given = (
            {r["case"].replace(" policy=int8", "") for r in self.assert_all_pass("test", *words)}
            for words in (("-f", log), CASES)
        )
        self.assertEqual(logged, given)

    def test_the_log_has_matmuls_on_weights_that_ggml_repacked(self):
        log, case = self.folder / "problems.txt", "matmul x=f32[1,1,2,64] w=q4_0[1,1,16,64]"
        words = ("test", *DEVICE, "--solver", "repacked", case)
        if self.tool(*words, status=None, STRIDEWISE_GGML_LOG=str(log)).returncode == 3:
            self.skipTest("ggml repacks nothing on this CPU")
        self.assertIn(case, log.read_text())

    def test_by_default_it_takes_a_matmul_that_ggml_would_abort_on(self):
        case = "matmul x=f32[1,1,2,32]:[512,512,256,8] w=f32[1,1,8,32]"
        self.assert_all_pass("test", *DEVICE, case, STRIDEWISE_GGML_TAKE="")
        self.tool("test", "-b", "ggml:CPU", *DEVICE[2:], case, status=1)

    def assert_not_loaded(self, folder, cause, **variables):
        command = [sys.executable, "-c", HOST, next(folder.glob("libggml.so*")), folder]
        environment = {**self.environment, **variables}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        self.assertRegex(done.stderr, f"Stridewise is not loaded: .*{cause}")
        self.assertEqual(done.stdout.split(), ["True", "False"])

    @unittest.skipUnless(OTHER_GGML.is_dir(), "no llama.cpp 9222 (make peers)")
    def test_another_ggml_goes_on_without_it(self):
        self.assert_not_loaded(OTHER_GGML, "this program has ggml 0.12.0")

    def test_it_can_be_preloaded(self):
        ggml = next((PEERS / "ggml").glob("libggml.so*"))
        script = HOST.replace("ggml.ggml_backend_load_all_from_path", "")
        command = [sys.executable, "-c", script, ggml, ""]
        for preloaded, expected in (
            (f"{PLUG_IN} {ggml}", "True True"),
            (PLUG_IN, "no shared ggml"),
        ):
            environment = {**self.environment, "LD_PRELOAD": str(preloaded)}
            done = subprocess.run(
                command, env=environment, capture_output=True, text=True, check=True
            )
            self.assertIn(expected, done.stdout + done.stderr)

    def test_it_reports_what_it_took_or_that_it_took_nothing(self):
        ggml = next((PEERS / "ggml").glob("libggml.so*"))
        environment = {**self.environment, "STRIDEWISE_GGML_REPORT": "1"}
        for command, expected in (
            ([sys.executable, "-c", HOST, ggml, ""], "is loaded into ggml .*\n.*took nothing"),
            ([PROGRAM, PLUG_IN, self.folder / "log"], r"took \d+ of .* [1-9]\d* attentions"),
        ):
            done = subprocess.run(
                command, env=environment, capture_output=True, text=True, check=True
            )
            self.assertRegex(done.stderr, f"(?s){expected}")

    @unittest.skipUnless(FULL, "it builds the library again")
    def test_the_launcher_builds_the_plug_in_once_and_loads_it(self):
        program = PEERS / "ggml-source/build/bin/test-backend-ops"
        if not program.exists():
            self.skipTest("no test-backend-ops (make check-ggml)")
        environment = {**self.environment, "STRIDEWISE_GGML_BUILD": str(self.folder / "a b")}
        del environment["GGML_BACKEND_PATH"]
        command = [LAUNCHER, program, "-b", "Stridewise", "-o", "CONV_2D_DW"]
        for builds in (True, False):
            done = subprocess.run(
                command, env=environment, capture_output=True, text=True, check=True
            )
            self.assertEqual("building the plug-in" in done.stderr, builds)
            self.assertRegex(done.stderr, r"took .* [1-9]\d* convolutions")

    def test_the_launcher_says_what_it_lacks(self):
        moved = shutil.copy(PROGRAM, self.folder)
        for words, cause in (
            ([], "Usage"),
            (["no-such-program"], "is not a program"),
            (["--fast", PROGRAM], "unknown option"),
            ([BUILD / "stridewise"], "-DBUILD_SHARED_LIBS=ON"),
            ([moved], "--source DIR"),
            (["--source", self.folder, moved], "no ggml source in"),
        ):
            done = subprocess.run([LAUNCHER, *words], capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)

    def test_a_bad_setting_is_named(self):
        for name, value in (("TAKE", "most"), ("CACHE_MIB", "1G"), ("LOG", "/no/such/folder")):
            variable = f"STRIDEWISE_GGML_{name}"
            self.assert_not_loaded(PEERS / "ggml", f"{variable} is '{value}'", **{variable: value})
