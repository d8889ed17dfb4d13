"""The programs of `make gpu-check`, as far as they can run without a GPU."""

import json
import subprocess
import sys
import unittest

from tool import BUILD, PEERS, ROOT, SMALL, ToolTest, heavy, needs_onednn, needs_peer

sys.path.append(str(ROOT / "bench"))
from gpu_costs import fit, regret
from gpu_speed import Speed
from gpu_steps import Part

needs_cuda_host = unittest.skipUnless(
    (BUILD / "libstridewise-cuda-host.so").exists(), "no C++ compiler"
)


class Costs(unittest.TestCase):
    def test_the_fit_finds_each_solvers_factor_whatever_the_cases_cost(self):
        true = {"a": 0.5, "b": 1, "c": 2}
        estimates = [{"a": 3, "b": 2}, {"b": 3, "c": 2}, {"a": 5, "b": 3, "c": 1}]
        sweep = [
            {"case": n, "solver": solver, "estimate": e, "ms": 10**n * e * true[solver]}
            for n, case in enumerate(estimates)
            for solver, e in case.items()
        ]
        factors = fit(sweep)
        for solver, factor in true.items():
            self.assertAlmostEqual(factors[solver], factor)
        self.assertAlmostEqual(regret(sweep, lambda _: 1), (4 / 3) ** (2 / 3))
        self.assertEqual(regret(sweep, lambda timing: factors[timing["solver"]]), 1)


@needs_cuda_host
class Programs(ToolTest):
    def check(self, *words, **variables):
        report = self.folder / "report.md"
        command = [sys.executable, "-B", ROOT / "bench/gpu_check.py", "--build", BUILD]
        command += ["--seconds=1", "--report", report, *words]
        done = subprocess.run(
            command, check=False, capture_output=True, env=self.environment | variables
        )
        return done.returncode, report.read_text()

    def sides(self, *command):
        lines = subprocess.check_output(command, text=True).splitlines()
        return [r["backend"] for r in map(json.loads, lines) if r["backend"] != "sweep"]

    def test_the_report(self):
        status, text = self.check("--device=cuda-host", "--part=cuda", "--part=speed")
        self.assertIn("Instructions: passed\n\n0 of 352 lanes", text)
        self.assertIn("Stream and graph: passed", text)
        self.assertIn("Quick suite: incomplete", text)
        self.assertIn("speed: not run\n\ncuda-host is never timed", text)
        self.assertEqual(status, 3)

    def test_with_no_gpu_nothing_passes(self):
        status, text = self.check(CUDA_VISIBLE_DEVICES="", VK_ICD_FILENAMES="none.json")
        self.assertEqual((status, text.count(": not run")), (3, 3))

    @needs_onednn
    def test_the_timer_runs_a_plugin(self):
        command = [BUILD / "gpu-layers", "cuda-host", BUILD / "stridewise-onednn.so", SMALL]
        self.assertEqual(self.sides(*command), ["ours", "peer"])

    @needs_peer("torch")
    def test_the_timer_runs_pytorch(self):
        cases = (
            "conv x=f16[1,8,9,7]:nhwc w=f16[8,4,3,3]:nhwc y=f16:nhwc stride=2 pad=1 groups=2",
            "conv x=f32[2,3,11]:nhwc w=f32[4,3,3]:nhwc y=f32:nhwc pad=2 dilation=2",
            "conv x=f32[1,2,4,5,5] w=f32[3,2,3,3,3] pad=0,1,1",
        )
        command = [PEERS / "venv/bin/python", "-B", ROOT / "bench/gpu_torch.py"]
        sides = self.sides(*command, BUILD / "libstridewise.so.0", "cpu", *cases)
        self.assertEqual(sides, ["ours", "peer"] * 3)

    @needs_peer("ggml")
    @heavy
    def test_timings_beside_ggml_become_tables_a_sweep_and_rows_for_the_cost_table(self):
        class OnCpu(Part):
            ggml_device = "ggml:CPU"

        layers = self.file("layers.txt", 'mb1ic8ih6oc8kh3ph1n"small"\n')
        matmuls = self.file(
            "matmuls.txt", "MUL_MAT(type_a=q4_0,type_b=f32,m=8,n=1,k=64,bs=[1,1],nr=[1,1])\n"
        )
        sweep = self.folder / "sweep.jsonl"
        speed = Speed(OnCpu(BUILD, "cuda-host", 2000, PEERS / "ggml"), layers, matmuls, sweep)
        steps = list(speed.vulkan_steps())
        self.assertEqual([step.outcome for step in steps], ["passed"] * 6)
        for step in steps[:-1]:
            self.assertIn("1 of 1 cases timed, and 1 on both sides", step.text)
        self.assertIn("x=f32[1,1,512,64]", steps[-2].text)
        self.assertRegex(steps[-1].text, r'\n    \{"[\w-]+", [\d.e+-]+\},')
        solvers = {json.loads(line)["solver"] for line in sweep.read_text().splitlines()}
        self.assertLessEqual({"halo-mma-64x128", "int8-dot"}, solvers)
