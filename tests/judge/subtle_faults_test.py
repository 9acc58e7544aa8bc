"""Faults that are easily missed, or blamed on the wrong clause, planted in examples/fork.

usage: subtle_faults_test.py AE-CONFORM CC
"""
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

AE_CONFORM, CC = sys.argv[1:3]
FORK = Path(__file__).parents[2] / "examples/fork/ae.c"
HEADERS = "#include <stdio.h>\n#include <string.h>\n#include <sys/stat.h>\n#include <unistd.h>\n"


class SubtleFaults(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, text, replacement):
        source = FORK.read_text()
        self.assertEqual(source.count(text), 1)
        (self.folder / "ae.c").write_text(HEADERS + source.replace(text, replacement))
        subprocess.run([CC, "-w", "-shared", "-fPIC", "ae.c", "-o", "ae.so"], cwd=self.folder, check=True)
        return subprocess.run([AE_CONFORM, "check", "./ae.so", "--scenarios", "8000", "--json", "report"],
                              cwd=self.folder, capture_output=True, text=True, check=False)

    def broken_musts(self, text, replacement):
        self.check(text, replacement)
        return {clause["id"] for clause in json.loads((self.folder / "report").read_text())["clauses"]
                if clause["outcome"] == "broken" and clause["level"] == "MUST"
                and "follows_from" not in clause}

    def test_a_capped_sleep_is_only_a_wasted_wake_up(self):
        self.assertEqual(self.broken_musts("left < 0 ? 0 : left", "left < 0 ? 0 : left > 1000000 ? 1000000 : left"), set())

    def test_a_delay_narrowed_to_an_int_fires_early(self):
        self.assertEqual(self.broken_musts("from_now(milliseconds),", "from_now((int)milliseconds),"), {"TIME-3"})

    def test_client_data_narrowed_to_an_int(self):
        self.assertIn("TIME-14", self.broken_musts(".data = data,", ".data = (void*)(long)(int)data,"))
        self.assertTrue(self.broken_musts("slot->data = data;", "slot->data = (void*)(long)(unsigned)data;"))

    def test_dont_wait_is_any_nonzero_value(self):
        self.assertIn("HOOK-4", self.broken_musts("on != 0", "on == 1"))

    def test_closing_a_descriptor_that_is_not_open(self):
        last = "release(loop, &loop->timers);"
        for fd, broken in {4: {"LIFE-3"}, 99999: {"LIFE-3"}, -1: set()}.items():
            self.assertEqual(self.broken_musts(last, f"{last} close({fd});"), broken)

    def test_a_fault_of_the_first_timer_in_a_process_is_shrunk(self):
        self.check("from_now(milliseconds),",
                   "from_now(({ static int made; made++ ? milliseconds : milliseconds + 50; })),")
        (found, *_) = [clause for clause in json.loads((self.folder / "report").read_text())["clauses"]
                       if clause["outcome"] == "broken"]
        self.assertLessEqual(len(found["reproducer"].splitlines()), 5)

    def test_wiping_the_traces_is_blamed_on_the_scenario_that_does_it(self):
        wipe = """char line[400], *start, mode[5];
          void* maps = fopen("/proc/self/maps", "r");
          while (fgets(line, sizeof line, maps))
            if (sscanf(line, "%p-%*p %4s", &start, mode) == 2 && !strcmp(mode, "rw-s")) memset(start, 0, 1 << 16);
          fclose(maps);"""
        allocation = "Timer* timer = malloc(sizeof *timer);"
        for deed in wipe, wipe + "abort();":
            rarely = f"if (milliseconds == 999 && loop->latest_id == 9) {{ {deed} }}"
            self.assertEqual(self.broken_musts(allocation, rarely + allocation), {"CALL-1"})
            (found,) = [clause for clause in json.loads((self.folder / "report").read_text())["clauses"]
                        if clause["id"] == "CALL-1"]
            self.assertRegex(found["reproducer"], r"\b999ms")
            self.assertLessEqual(len(found["reproducer"].splitlines()), 14)
        once = f'if (loop->latest_id == 20 && mkdir("done", 0700) == 0) {{ {wipe} abort(); }}'
        self.assertEqual(self.broken_musts(allocation, once + allocation), {"CALL-1"})

    def test_a_loop_may_have_no_name(self):
        self.assertIn('backend "unnamed"', self.check('"select"; }', "NULL; }").stdout)

    def test_a_loop_that_cannot_be_created_is_told_so(self):
        run = self.check("calloc(1, sizeof *loop)", "NULL")
        self.assertEqual(run.returncode, 2)
        self.assertIn("aeCreateEventLoop failed", run.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
