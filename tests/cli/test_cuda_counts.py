"""What the CUDA kernels cost, by count. Counts are exact, so unlike timings they can be tested."""

import json
import subprocess
import sys
import unittest

from tool import BUILD, FULL, PEERS, ROOT, ToolTest, heavy, needs_peer

CHANNELS_LAST = ("--stag=axb", "--wtag=axb", "--dtag=axb")
TILES = ("32x256", "64x128", "128x64") if FULL else ("64x128",)
SOLVERS = {
    "f16": [f"halo-mma-{tile}" for tile in TILES + ("128x128",) * FULL] + ["halo-depthwise-16x256"],
    "f32": [f"halo-fma-{tile}" for tile in TILES] + ["halo-depthwise-16x64"],
}


def first_launches(solver, cases):
    """By the number of the case. A later launch only adds up a split K."""
    command = [BUILD / "cuda-counts", "82", solver, *cases]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    launches = map(json.loads, done.stdout.splitlines())
    return {launch["number"]: launch for launch in launches if launch["launch"] == 0}


@unittest.skipUnless((BUILD / "cuda-counts").exists(), "no C++ compiler")
class Memory(ToolTest):
    def layers(self, *options):
        results = self.results(
            "support", "--solver=naive", "-f", ROOT / "bench/layers.txt", *options
        )
        return [r["case"] for r in results if ",3,3]" in r["case"].split()[2]]

    @heavy
    def test_a_halo_tile_fetches_little_more_than_it_needs_and_multiplies_without_conflicts(self):
        for dtype, solvers in SOLVERS.items():
            for layout in ((), CHANNELS_LAST):
                cases, counted = self.layers(f"--dt={dtype}", *layout), set()
                for solver in solvers:
                    for number, c in first_launches(solver, cases).items():
                        counted.add(number)
                        products = "ldmatrix" if "mma" in solver else "chunk_read"
                        with self.subTest(solver=solver, case=cases[number]):
                            self.assertGreaterEqual(c["x_fetched_over_needed"], 1)
                            self.assertLessEqual(c["x_fetched_over_needed"], 2.5)
                            self.assertEqual(c[f"conflicts_per_{products}"], 0)
                self.assertEqual(len(counted), len(cases))
                self.assertGreater(len(cases), 10)

    def test_waste_is_seen(self):
        """One f32 in each sector is wanted, and an implicit GEMM fetches an input for each tap."""
        sparse = "conv x=f32[1,8,16,16]:[65536,8192,512,32] w=f32[32,8,3,3]"
        self.assertEqual(first_launches("halo-fma-32x256", [sparse])[0]["x_fetched_over_needed"], 8)
        dense = "conv x=f16[1,64,16,16]:nhwc w=f16[64,64,3,3]:nhwc pad=1"
        launch = first_launches("implicit-gemm-mma-64x64", [dense])[0]
        self.assertGreater(launch["x_fetched_over_needed"], 2.5)
        self.assertEqual(launch["multiprocessors_filled"], min(launch["blocks"], 82))


@unittest.skipUnless((BUILD / "libstridewise-cuda.so").exists(), "no nvcc")
@needs_peer("cuobjdump")
class Instructions(ToolTest):
    def test_the_main_loops_keep_to_their_budgets(self):
        self.environment["PATH"] += f":{PEERS}/cuobjdump/nvidia/cu13/bin"
        command = [sys.executable, "-B", ROOT / "bench/instruction_counts.py", "--jsonl"]
        lines = subprocess.check_output(
            [*command, BUILD / "libstridewise-cuda.so"], env=self.environment
        )
        counts = [json.loads(line) for line in lines.splitlines()]
        weights = {c["case"]: c["weight"] for c in counts if c["solver"] == "int8-dot"}
        for name in ("q4_0", "q8_0", "q4_K", "q6_K"):
            self.assertLessEqual(weights[f"{name}, n=1"], 4)
        halo = [c["mma"] for c in counts if c["case"] in ("f16 NCHW as f16", "f16 NHWC as f16")]
        self.assertEqual(len(halo), 8)
        self.assertLessEqual(max(halo), 5)
