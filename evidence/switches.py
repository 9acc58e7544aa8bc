"""Judges the loop of switched/ with its switches on, to see that ae-conform names the right clause
and accuses no other."""
import json
import os
import random
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Sequence

ROOT = Path(__file__).resolve().parent.parent
LEVELS: dict[str, str] = dict(re.findall(r"^### (\S+)\n\n\*\*(\w+)\.",
                                         (ROOT / "SPEC.md").read_text(), re.M))
# Legal, as the MAYs are. The cap on a sleep is SLEEP-9, and finalizing after the pass is FINAL-4.
DESIGNS = ["short-batch", "one-reading-a-pass", "epoll_pwait2", "select", "wall-clock", "own-pipe",
           "timerfd"]
# Faults that are easily missed or misnamed: the switches, and the clauses that should head them.
SUBTLE_FAULTS = {
    "hurry-when-only-ended": {"SLEEP-5"},
    "stale-if-shorter": {"SLEEP-3"},
    "stale-but-for-dont-wait": {"HOOK-3"},
    "main-claims-the-thread": {"LIFE-9"},
    "checked-narrowing": {"SLEEP-8"},
    "zero-ends-the-timer": {"TIME-8"},
    "leak-on-failed-creation": {"SET-2"},
    "select starve": {"DISP-1"},
    "drop-last-of-full-batch": {"DISP-1"},
    "late-reset": {"CLOCK-3", "TIME-3"},
    "free-on-delete": {"FINAL-2", "TIME-17"},
    "abort-at-50th-creation": {"CALL-1"},
    "abort-at-5000th-timer": {"CALL-1"},
    "abort-at-5000th-timer FILE-9 NEST-3": {"CALL-1", "FILE-9", "NEST-3"},
}
SCENARIOS = 5000
DEFAULT_RUN = 50_000  # which is shared among several processes of the subject


def clauses_at(*levels: str) -> list[str]:
    return [clause for clause, level in LEVELS.items() if level in levels]


def switches_in_the_loop() -> set[str]:
    sources = "".join(path.read_text() for path in sorted(ROOT.glob("evidence/switched/*.[ch]")))
    return set(re.findall(r'ON\("([^"]+)"\)', re.sub("//.*", "", sources)))


@dataclass(frozen=True)
class Verdict:
    switches: tuple[str, ...]
    report: dict[str, Any]

    @property
    def broken(self) -> set[str]:
        return {clause["id"] for clause in self.report["clauses"] if clause["outcome"] == "broken"}

    @property
    def heads(self) -> set[str]:
        return self.broken - {clause["id"] for clause in self.report["clauses"]
                              if "follows_from" in clause}

    @property
    def is_a_false_alarm(self) -> bool:
        return self.report["exit_status"] != 0 or not self.broken <= set(self.switches)

    def __str__(self) -> str:
        return (f"AE_SWITCHES='{' '.join(self.switches)}', seed {self.report['seed']}: exit "
                f"{self.report['exit_status']}, headed by {sorted(self.heads)}, followed by "
                f"{sorted(self.broken - self.heads)}")


@dataclass(frozen=True)
class Judge:
    ae_conform: Path
    subject: Path | str
    jobs: int = 1

    def check(self, switches: Sequence[str], *options: str, seed: int = 1,
              scenarios: int = SCENARIOS) -> Verdict:
        with tempfile.NamedTemporaryFile() as report:
            subprocess.run([self.ae_conform, "check", self.subject, "--json", report.name,
                            "--seed", str(seed), "--scenarios", str(scenarios), *options],
                           env=os.environ | {"AE_SWITCHES": " ".join(switches)},
                           stdout=subprocess.DEVNULL, check=False)
            return Verdict(tuple(switches), json.loads(Path(report.name).read_bytes()))

    def with_seeds(self, seeds: Iterable[int], scenarios: int) -> list[Verdict]:
        with ThreadPoolExecutor(self.jobs) as pool:
            return [*pool.map(lambda seed: self.check([], seed=seed, scenarios=scenarios), seeds)]

    def each_alone(self, clauses: Iterable[str]) -> list[Verdict]:
        with ThreadPoolExecutor(self.jobs) as pool:
            return [*pool.map(lambda clause: self.check([clause]), clauses)]

    def mixtures(self, seeds: Iterable[int]) -> list[Verdict]:
        with ThreadPoolExecutor(self.jobs) as pool:
            return [*pool.map(lambda seed: self.check(
                mixture(seed), seed=seed,
                scenarios=DEFAULT_RUN if seed % 20 == 0 else SCENARIOS), seeds)]


def mixture(seed: int) -> list[str]:
    """MAYs, legal designs and broken SHOULDs, sparse with one seed and dense with another."""
    chance = random.Random(seed)
    density = chance.uniform(0.05, 0.6)
    return [switch for switch in [*clauses_at("MAY", "SHOULD"), *DESIGNS]
            if chance.random() < density]
