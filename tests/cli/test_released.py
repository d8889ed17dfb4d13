"""Programs and files from each release still work."""

import json
import re
import subprocess
import unittest

from test_package import EXPECTED
from tool import BUILD, FAULTY, ROOT, SANITIZED, SMALL, ToolTest, failures

RELEASES = sorted(path for path in (ROOT / "tests/released").iterdir() if path.is_dir())
QUICKLY = ("--threads", 1, "--seconds", 0.001)
TAKES_EVERYTHING = """
#include <stridewise/backend.h>
static swb_status plan(void *state, const swb_problem *p, const char *solver, void **plan,
                       swb_report *report) { return SWB_OK; }
static swb_status run(void *plan, const swb_buffers *b, swb_report *report) { return SWB_OK; }
const swb_backend *swb_backend_v1(void) {
    static swb_backend backend = {.size = sizeof backend, .plan = plan, .run = run};
#ifdef SWB_VERSION
    backend.version = SWB_VERSION;
#endif
    return &backend;
}
"""
TAKES_ONLY_BY_NAME = "#include <string.h>\n" + TAKES_EVERYTHING.replace(
    "return SWB_OK;",
    """const swb_tensor *w = &p->operand[SWB_W];
    return w->type >= SWB_OTHER && !strcmp(w->type_name, "iq2_xs") ? SWB_OK : SWB_UNSUPPORTED;""",
    1,
)


class Released(ToolTest):
    def compile(self, release, name, *flags):
        output = self.folder / name
        source = release / f"examples/{name}.c"
        subprocess.run(["cc", f"-I{release}/include", source, "-o", output, *flags], check=True)
        return output

    @unittest.skipIf(SANITIZED, "a plain program cannot load a sanitized library")
    def test_the_examples_run_on_this_library(self):
        for release in RELEASES:
            for name, output in EXPECTED.items():
                flags = (f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lstridewise")
                program = self.compile(release, name, *flags)
                printed = subprocess.check_output([program], text=True, env=self.environment)
                self.assertEqual(printed, output)

    def test_the_adapter_runs_under_this_tool(self):
        for release in RELEASES:
            adapter = self.compile(release, "adapter", "-shared", "-fPIC")
            self.assert_all_pass("test", "-b", f"plugin:{adapter}", "--random", 200, SMALL)

    def test_an_old_adapter_is_offered_only_the_activations_of_its_header(self):
        spellings = self.tool("test", f"{SMALL} act=?", status=2).stderr.split("expected ")[1]
        names = re.split(", | or ", spellings.strip())
        values = [re.sub("LOW|HIGH|ALPHA", "1", name) for name in names]
        source = self.file("takes_all.c", TAKES_EVERYTHING)
        for release in RELEASES:
            plugin = self.folder / f"{release.name}.so"
            flags = (f"-I{release}/include", "-shared", "-fPIC")
            subprocess.run(["cc", *flags, source, "-o", plugin], check=True)
            header = (release / "include/stridewise/backend.h").read_text()
            for value in values:
                words = ("support", "-b", f"plugin:{plugin}", f"{SMALL} act={value}")
                (result,) = self.results(*words, status=None)
                enumerator = "SWB_" + value.split(":")[0].upper().replace("-", "_")
                known = re.search(rf"\b{enumerator}\b", header)
                self.assertEqual(result["verdict"], "pass" if known else "unsupported", value)

    def test_an_old_adapter_still_gets_the_codebook_types_by_name(self):
        source = self.file("by_name.c", TAKES_ONLY_BY_NAME)
        plugin, flags = self.folder / "by_name.so", (f"-I{RELEASES[0]}/include", "-shared", "-fPIC")
        subprocess.run(["cc", *flags, source, "-o", plugin], check=True)
        cases = [f"matmul x=f32[1,256] w={kind}[1,256]" for kind in ("iq2_xs", "q4_K")]
        results = self.results("support", "-b", f"plugin:{plugin}", *cases, status=None)
        self.assertEqual([r["verdict"] for r in results], ["pass", "unsupported"])

    def test_every_record_of_a_find_db_is_followed(self):
        self.environment["STRIDEWISE_ISA"] = "generic"
        self.tool("find", SMALL, *QUICKLY)
        here = re.search(r"device=\S+", (self.folder / "find-db").read_text())[0]
        for release in RELEASES:
            # A record names the CPU's model, so it is moved to this machine's.
            stored = re.sub(r"device=\S+", here, (release / "find-db.txt").read_text())
            # No estimate picks `naive`, so only the record can explain that choice.
            for records in (stored, re.sub(r"solver=.*;", "solver=naive;", stored)):
                self.file("find-db", records)
                words = ("bench", "-f", release / "found.txt", "--solver", "auto", *QUICKLY)
                chosen = [r["solver"] for r in self.results(*words)]
                self.assertEqual(chosen, re.findall(r"solver=(.*);", records))

    def test_known_failures_stay_known(self):
        for release in RELEASES:
            for known in release.glob("*.expect"):
                words = ("test", "-b", FAULTY, "-f", release / "cases.txt", "--threads", 1)
                results = self.results(*words, "--expect", known, MISTAKE=known.stem)
                entries = [json.loads(line) for line in known.read_text().splitlines()]
                count = sum(r.get("known", False) for r in results)
                # From version 2 on, an entry stands for all the failures of one finding.
                each_failure = entries[0]["version"] == 1
                self.assertEqual(count, len(entries if each_failure else failures(results)))
                self.assertGreaterEqual(count, len(entries))
                self.assertIn("mended", self.tool(*words, "--expect", known, status=1).stdout)

    def test_results_open_whole(self):
        for release in RELEASES:
            path = release / "results.jsonl"
            stored = [json.loads(line) for line in path.read_text().splitlines()]
            self.assertEqual(self.results("report", path, status=1), stored)

    def test_the_same_cases_give_the_same_keys_and_forms(self):
        for release in RELEASES:
            words = ("test", "-b", FAULTY, "-f", release / "cases.txt", "--threads", 1)
            results = self.results(*words, MISTAKE="aborts", status=1)
            stored = (release / "results.jsonl").read_text().splitlines()
            for old, new in zip(map(json.loads, stored), results):
                self.assertLessEqual(old.keys(), new.keys())
                for key in ("version", "case", "name", "op", "solver", "verdict", "fault"):
                    self.assertEqual(old[key], new[key])
