"""ae-conform in someone's CI: its reports, known failures, shards and scopes.

usage: reports_test.py AE-CONFORM FORK, where FORK is examples/fork as a shared library.
"""
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import xml.etree.ElementTree as xml
from pathlib import Path

AE_CONFORM, FORK = sys.argv[1:3]
SHORT = ("--scenarios", "3000")
FORKS_FAILURES = {"DISP-10", "NEST-2"}
REDIS = "redis-check-rdb"


class Run:
    def __init__(self, folder, *arguments):
        done = subprocess.run(
            [AE_CONFORM, "check", "--json", "out.json", "--junit", "out.xml", *arguments],
            cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        self.status, self.text = done.returncode, done.stdout.decode(errors="replace")
        if (folder / "out.json").exists():
            self.report = json.loads((folder / "out.json").read_bytes())
            self.suite = xml.parse(folder / "out.xml").find("testsuite")
            self.clauses = {clause["id"]: clause for clause in self.report["clauses"]}

    def ids(self, outcome):
        return {id for id, clause in self.clauses.items() if clause["outcome"] == outcome}

    def junit_ids(self, element):
        return {case.get("name").split()[0] for case in self.suite.findall(f"testcase[{element}]")}


class Reports(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="ae test ")))

    def check(self, *arguments, status):
        run = Run(self.folder, *arguments)
        self.assertEqual(run.status, status, run.text)
        return run

    def known(self, contents):
        (self.folder / "known.txt").write_bytes(contents)
        return "--known", "known.txt"

    def test_json_says_what_was_judged_and_how(self):
        run = self.check(FORK, *SHORT, "--seed", "9", status=0)
        expected = {"format": 1, "tool": "ae-conform", "spec_version": "1.1", "seed": 9,
                    "subject_sha256": hashlib.sha256(Path(FORK).read_bytes()).hexdigest(),
                    "cases": 3000, "shard": "1/1", "partial": False, "exit_status": 0}
        self.assertEqual({key: run.report[key] for key in expected}, expected)
        self.assertEqual(run.ids("broken"), FORKS_FAILURES)
        self.assertTrue(all(run.clauses[id]["reach"] > 0 for id in run.ids("passed")))
        self.assertTrue(run.clauses["NEST-2"]["reproducer"].startswith("ae-scenario 1\n"))
        self.assertEqual(self.check(FORK, *SHORT, "--seed", "9", status=0).report, run.report)

    def test_the_fork_makes_each_open_choice_the_other_way_and_raises_no_alarm(self):
        (self.folder / "choices.ae").write_text(
            "ae-scenario 1\ntimer t1 1ms\ntimer t2 3ms\ntimer t3 2ms\n"
            "watch 3 write A\nwatch 4 write A\nwatch 5 read A\nsleep 5ms\nrun all\n")
        trace = subprocess.check_output([AE_CONFORM, "replay", "choices.ae", FORK, "--strict"],
                                        cwd=self.folder, text=True)
        self.assertEqual(re.findall(r"handler A: (\d)", trace), ["4", "3"])
        self.assertEqual(re.findall(r"fires, id (\d)", trace), ["1", "3", "2"])
        self.assertIn("= 6\n", trace)  # three timers, two entries and the idle slot
        self.assertIn('backend "select"', self.check(FORK, *SHORT, status=0).report["dialect"])

    def test_junit_fails_exactly_what_fails_the_run(self):
        lenient = self.check(FORK, *SHORT, status=0)
        self.assertEqual(lenient.junit_ids("failure"), set())
        strict = self.check(FORK, *SHORT, "--strict", status=1)
        self.assertEqual(strict.junit_ids("failure"), FORKS_FAILURES)
        self.assertEqual(strict.junit_ids("skipped"), strict.ids("unsupported") | strict.ids("allowed"))
        counts = {"tests": len(strict.clauses), "failures": 2, "errors": 0,
                  "skipped": len(strict.junit_ids("skipped"))}
        self.assertEqual({key: int(strict.suite.get(key)) for key in counts}, counts)
        self.assertIn("ae-scenario 1", strict.suite.find("testcase/failure").text)

    def test_a_short_run_is_no_pass_even_if_it_finds_a_warning(self):
        run = self.check(REDIS, "--scenarios", "30", *self.known(b"ITER-4 HOOK-3 LIFE-4"), status=2)
        self.assertTrue(run.ids("broken"))
        self.assertEqual(run.junit_ids("error"), run.ids("not-reached"))

    def test_any_name_leaves_both_reports_readable(self):
        name = b'./<a&"\x01\xff>.so'
        shutil.copy(FORK, self.folder / os.fsdecode(name))
        run = self.check(name, "--clause", "TIME-1", "--scenarios", "50", status=0)
        self.assertEqual(run.report["subject"], './<a&"\x01\ufffd>.so')
        self.assertEqual(run.suite.get("name"), 'ae-conform ./<a&"\ufffd>.so')

    def test_known_failures_pass_and_a_mended_one_is_pointed_out(self):
        as_saved = b"\xef\xbb\xbf# ours\r\ndisp-10  # why\r\n\r\nNEST-2\r\nTime-7"
        run = self.check(FORK, *SHORT, "--strict", *self.known(as_saved), status=0)
        self.assertIn("TIME-7 now passes", run.text)
        self.assertEqual(run.junit_ids("system-out"), {"TIME-7"})
        run = self.check(FORK, *SHORT, "--strict", *self.known(b"DISP-10"), status=1)
        self.assertEqual(run.junit_ids("failure"), {"NEST-2"})

    def test_a_consequence_stands_under_its_cause_and_fails_nothing(self):
        run = self.check(REDIS, "--scenarios", "8000", "--strict", status=1)
        self.assertEqual(run.clauses["SLEEP-3"]["follows_from"], "HOOK-3")
        self.assertNotIn("follows_from", run.clauses["HOOK-3"])
        self.assertRegex(run.text, r"(?s)FAIL HOOK-3.*these break too:\n    SLEEP-3.*FAIL TIME-9")
        cases = {case.get("name").split()[0]: case for case in run.suite.findall("testcase")}
        self.assertIn("follows from HOOK-3", cases["SLEEP-3"].find("skipped").get("message"))
        self.assertIn("SLEEP-3 breaks too", cases["HOOK-3"].find("failure").text)
        self.assertGreater(sum(float(case.get("time")) for case in cases.values()), 0)

    def test_the_verdict_leads_and_the_passes_are_a_count(self):
        lines = self.check(FORK, *SHORT, status=0).text.splitlines()
        self.assertEqual(lines[0], "Conforms.")
        self.assertFalse([line for line in lines if line.startswith("ok")])
        self.assertIn("\nok       TIME-7", self.check(FORK, *SHORT, "--verbose", status=0).text)

    def test_one_command_starts_a_list_of_known_failures(self):
        self.check(FORK, *SHORT, "--strict", "--write-known", "known.txt", status=0)
        listed = re.findall(r"^[A-Z]+-\d+", (self.folder / "known.txt").read_text(), re.M)
        self.assertEqual(set(listed), FORKS_FAILURES)
        self.check(FORK, *SHORT, "--strict", "--known", "known.txt", status=0)

    def test_one_clause_is_not_called_conformance(self):
        run = self.check(REDIS, "--clause", "time-7", "--scenarios", "300", status=0)
        self.assertEqual(list(run.clauses), ["TIME-7"])
        self.assertTrue(run.report["partial"])
        self.assertNotIn("Conforms", run.text)

    def test_fail_fast_stops_only_at_a_failure_that_counts(self):
        first = self.check(REDIS, "--fail-fast", status=1)
        ids = first.junit_ids("failure")
        self.assertEqual({first.clauses[id]["found_after"] for id in ids}, {first.report["cases"]})
        second = self.check(REDIS, "--fail-fast", *self.known(" ".join(ids).encode()), status=1)
        self.assertGreater(second.report["cases"], first.report["cases"])

    def test_shards_share_out_the_cases(self):
        def shard(*arguments):
            run = self.check(FORK, "--clause", "TIME-1", *arguments, status=0)
            return run.report["cases"], run.clauses["TIME-1"]["reach"]

        random = [shard("--scenarios", "301", "--shard", f"{i}/3") for i in (1, 2, 3)]
        self.assertEqual([cases for cases, _ in random], [101, 100, 100])
        self.assertEqual(len(set(random)), 3)

    def test_the_shards_of_a_scope_add_up_to_the_whole(self):
        def totals(*arguments):
            run = self.check("--exhaustive", "small", "--strict", *arguments, status=0)
            return [run.report["cases"], run.clauses["CALL-1"]["reach"]]

        halves = zip(totals("--shard", "1/2"), totals("--shard", "2/2"))
        self.assertEqual([first + second for first, second in halves], totals())

    def test_a_mistake_is_named_before_the_run_and_costs_no_file(self):
        for arguments, cause in [
                (self.known(b"TIME-7\nTIME-700"), 'known.txt: line 2: "time-700" is not a clause'),
                (("--known", "absent.txt"), "cannot read absent.txt"),
                (("--known", "./out.json"), "is named twice"),
                (("--shard", "0/2"), "from 1 to"),
                (("--shard", "3/2"), "I from 1 to N"),
                (("--shard", "2"), "--shard"),
                (("--clause", "TIME-700"), "TIME-700"),
                (("--exhaustive", "small", *SHORT), "excludes"),
                (("no-such-program",), "no such file")]:
            with self.subTest(arguments):
                self.assertIn(cause, self.check(*arguments, status=2).text)
                self.assertEqual(os.listdir(self.folder), ["known.txt"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
