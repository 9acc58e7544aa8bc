"""A seeded share of what accuracy.py measures, and the faults that are easily misnamed.

usage: switches_test.py AE-CONFORM SWITCHED-LOOP
"""
import os
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import switches

JUDGE = switches.Judge(Path(sys.argv[1]), Path(sys.argv[2]))


def replay(switched: str, scenario: str) -> tuple[int, list[str]]:
    """The exit status, and the clauses that are said to be broken."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(scenario)
        file.flush()
        run = subprocess.run([JUDGE.ae_conform, "replay", file.name, JUDGE.subject], check=False,
                             env=os.environ | {"AE_SWITCHES": switched}, capture_output=True,
                             text=True)
    return run.returncode, [line.split()[0] for line in run.stdout.splitlines()
                            if ") is broken" in line]


class Switches(unittest.TestCase):
    def test_every_clause_has_a_switch_and_every_other_switch_is_listed(self) -> None:
        subtle = {switch for fault in switches.SUBTLE_FAULTS for switch in fault.split()}
        self.assertEqual(switches.switches_in_the_loop(),
                         {*switches.LEVELS, *switches.DESIGNS, *subtle})

    def test_with_none_on_it_conforms_strictly(self) -> None:
        self.assertEqual(JUDGE.check([], "--strict").report["exit_status"], 0)

    def test_each_legal_design_conforms_strictly(self) -> None:
        for design in [*switches.DESIGNS, "select own-pipe short-batch"]:
            verdict = JUDGE.check(design.split(), "--strict", scenarios=3000)
            self.assertEqual(verdict.report["exit_status"], 0, str(verdict))

    def test_every_must_and_should_is_seen_to_fail_and_replays_as_it_was_reported(self) -> None:
        for clause in switches.clauses_at("MUST", "SHOULD"):
            with self.subTest(clause):
                verdict = JUDGE.check([clause], "--clause", clause, "--strict", "--fail-fast",
                                      scenarios=2000)
                self.assertEqual(verdict.heads, {clause})
                self.assertIn(clause, replay(clause, verdict.report["clauses"][0]["reproducer"])[1])

    def test_one_fault_is_one_finding(self) -> None:
        share = random.Random(1).sample(switches.clauses_at("MUST", "SHOULD"), 6)
        for verdict in JUDGE.each_alone(["TIME-3", "DISP-4", "LIFE-9", *share]):
            self.assertEqual(verdict.heads, set(verdict.switches), str(verdict))

    def test_consequences_are_listed_under_their_cause(self) -> None:
        clauses = JUDGE.check(["TIME-3"]).report["clauses"]
        self.assertEqual({clause["id"]: clause["follows_from"] for clause in clauses
                          if "follows_from" in clause},
                         {"SLEEP-3": "TIME-3", "TIME-8": "TIME-3", "TIME-16": "TIME-3"})

    def test_no_false_alarm(self) -> None:
        for verdict in JUDGE.mixtures([*range(9), 343, 358, 833]):
            self.assertFalse(verdict.is_a_false_alarm, str(verdict))

    def test_subtle_faults(self) -> None:
        for fault, heads in switches.SUBTLE_FAULTS.items():
            with self.subTest(fault):
                verdict = JUDGE.check(fault.split(), scenarios=20_000 if "5000" in fault else 5000)
                self.assertEqual(verdict.heads, heads)

    def test_a_fault_that_builds_up_is_reported_as_a_series_that_replays(self) -> None:
        fault = "abort-at-50th-creation"
        (clause,) = JUDGE.check([fault], "--clause", "CALL-1", scenarios=500).report["clauses"]
        self.assertIn("\ntimes 50\n", clause["reproducer"])
        self.assertEqual(replay(fault, clause["reproducer"]), (1, ["CALL-1"]))

    def test_harm_that_first_shows_late_in_a_run_is_reported_in_one_scenario(self) -> None:
        redis = switches.Judge(JUDGE.ae_conform, "redis-check-rdb")
        report = redis.check([], seed=5, scenarios=20_000).report
        (clause,) = [clause for clause in report["clauses"] if clause["id"] == "SET-6"]
        self.assertLessEqual(len(clause["reproducer"].splitlines()), 15)

    def test_the_subject_that_frees_a_running_timer_gets_the_same_report_each_time(self) -> None:
        self.assertEqual(JUDGE.check(["free-on-delete"]), JUDGE.check(["free-on-delete"]))

    def test_the_report_is_the_same_on_one_processor(self) -> None:
        faults = ["FILE-9", "NEST-3", "TIME-3", "free-on-delete"]
        on_all = JUDGE.check(faults, scenarios=30_000)
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {min(allowed)})
        self.assertEqual(JUDGE.check(faults, scenarios=30_000), on_all)
        self.assertEqual(on_all.report["cases"], 30_000)

    def test_a_wasted_wake_up_near_a_hazard_or_a_hook_breaks_no_must(self) -> None:
        in_a_hook = "timer t1 1ms\n  finalizer\nbefore-sleep on\n  sleep 1ms\ncancel t1\nrun all"
        nested = "timer t1 1ms\ncancel t1\ntimer t2 0ms\n  cancel t2\n  run all\nrun all"
        self.assertEqual(replay("SLEEP-7", f"ae-scenario 1\n{in_a_hook}"), (0, ["SLEEP-7"]))
        self.assertEqual(replay("SLEEP-5", f"ae-scenario 1\n{nested}"), (0, ["SLEEP-5"]))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
