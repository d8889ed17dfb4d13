"""The transform methods on real layers."""

from tool import ROOT, ToolTest, sample

LAYERS = ROOT / "bench/layers.txt"


class Layers(ToolTest):
    def test_no_layout_is_declined(self):
        for family in ("winograd", "fft"):
            words = ("-f", LAYERS, "--solver", family, "--layout", "all", *sample(97))
            results = self.assert_all_pass("test", *words)
            self.assertEqual({r["verdict"] for r in results}, {"pass"})

    def test_the_error_of_every_solver(self):
        results = self.assert_all_pass("test", "-f", LAYERS, *sample(7))
        self.assertEqual([r for r in results if r["error"] > 5e-6], [])
