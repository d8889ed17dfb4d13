"""MIOpen's and benchdnn's own lists of layers, and shapes from bug reports."""

from tool import ROOT, ToolTest, files, heavy, needs_corpus, sample

EDGES = ("regression_*", "tails", "large_padding", "basic")


def edges():
    return ("--mb", 2, "--max-memory", "1G", *files(*(f"benchdnn/shapes_{e}" for e in EDGES)))


class Corpus(ToolTest):
    def assert_none_declined(self, *words):
        results = self.assert_all_pass("test", *words)
        self.assertLessEqual({r["verdict"] for r in results}, {"pass", "skipped"})
        return results

    @heavy
    def test_shapes_that_broke_other_kernels(self):
        self.assert_none_declined("-f", ROOT / "tests/field.txt")

    @needs_corpus
    @heavy
    def test_the_commands_of_miopen(self):
        results = self.assert_none_declined("--mb", 2, *files("miopen/*.txt"), *sample(61))
        expected = {"conv", "conv-backward-data", "conv-backward-weights"}
        self.assertEqual({r["op"] for r in results}, expected)

    @needs_corpus
    @heavy
    def test_the_descriptors_of_benchdnn(self):
        words = ("--mb", 2, "--max-memory", "1G", *files("benchdnn/shapes_*"))
        self.assert_none_declined(*words, *sample(83))

    @needs_corpus
    def test_edges_in_every_direction(self):
        self.assert_none_declined(*edges(), "--dir=FWD_B,BWD_D,BWD_WB", *sample(83))

    @needs_corpus
    def test_edges_in_every_layout(self):
        self.assert_none_declined(*edges(), "--layout", "all", *sample(401, 13))
