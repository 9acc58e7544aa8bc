"""Judges each packaged ae, tries its failures on the real kernel, and rewrites docs/matrix.md."""
import argparse
import itertools
import json
import os
import re
import resource
import shutil
import subprocess
from dataclasses import dataclass

from pages import AE_CONFORM, BUILD, ROOT, clause_link, publish, table

PACKAGES = ROOT / "build" / "packages"
REPORTS = ROOT / "build" / "matrix"
FAILURES = ROOT / "evidence" / "failures"
LIBAE = BUILD / "lib" / "libae.so"
REDIS_7_4 = PACKAGES / "redis-server-7.4.7/bin/redis-server"
PROGRAMS = [
    ("wrk", "wrk"),
    ("Redis", PACKAGES / "redis-server-6.2.6/bin/redis-server"),
    ("Redis", "redis-check-rdb"),
    ("Redis", PACKAGES / "redis-server-7.2/bin/redis-server"),
    ("Redis", REDIS_7_4),
    ("Redis", PACKAGES / "redis-server-8.8.0/bin/redis-server"),
    ("Valkey", PACKAGES / "valkey-server-9.1.0/bin/valkey-server"),
]
NO_EXPERIMENT = 77
MOST_EXPERIMENTS = 10  # for one clause


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout


@dataclass
class Subject:
    name: str
    program: list  # empty for the reference

    def __post_init__(self):
        self.slug = self.name.lower().replace(" ", "-")
        path = REPORTS / f"{self.slug}.json"
        path.unlink(missing_ok=True)
        verdict = output_of(AE_CONFORM, "check", *self.program, "--json", path).splitlines()[:2]
        print(f"{self.name}: {' '.join(verdict)}", flush=True)
        if not path.exists() or json.loads(path.read_text())["exit_status"] == 2:
            raise SystemExit(f"{self.name} could not be judged")
        self.report = json.loads(path.read_text())
        self.clauses = {clause["id"]: clause for clause in self.report["clauses"]}

    def outcome(self, id):
        return self.clauses[id]["outcome"]

    def broken(self, level):
        return [id for id, clause in self.clauses.items()
                if (clause["outcome"], clause["level"]) == ("broken", level)
                and "follows_from" not in clause]

    def experiments(self, id):
        """Whether the clause holds in each of real_kernel.c's experiments for it."""
        preloaded = ["./real_kernel.so"] + ([] if self.program else ["../lib/libae.so"])
        # Fresh and freed memory is overwritten, as it is under ae-conform.
        settings = {"AE_CLAUSE": id, "LD_PRELOAD": ":".join(preloaded),
                    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165",
                    "MALLOC_CONF": "junk:true", "JE_MALLOC_CONF": "junk:true"}
        for nth in itertools.count():
            status = subprocess.run([*(self.program or ["true"]), "--version"],
                                    cwd=BUILD / "evidence", capture_output=True, timeout=60,
                                    env=os.environ | settings | {"AE_NTH": str(nth)}).returncode
            if status == NO_EXPERIMENT:
                return
            if nth == MOST_EXPERIMENTS:
                raise SystemExit(f"real_kernel.so does not run in {self.name}")
            yield status == 0

    def scenario_breaking(self, id):
        """A file in FAILURES. Subjects share one wherever it shows the same failure."""
        for path in sorted(FAILURES.glob(f"{id}.*ae")):
            replayed = output_of(AE_CONFORM, "replay", path, *self.program)
            if re.search(rf"^{id} \(\w+\) is broken", replayed, re.M):
                return path
        path = FAILURES / f"{id}.ae"
        if path.exists():
            path = FAILURES / f"{id}.{self.slug}.ae"
        clause = self.clauses[id]
        path.write_text(f"# {id}, on {self.name}: {clause['detail']}\n{clause['reproducer']}")
        return path

    def cell(self, id):
        if self.outcome(id) != "broken":
            return {"passed": "ok", "allowed": "allowed", "unsupported": "n/a",
                    "not-reached": "hidden"}[self.outcome(id)]
        if cause := self.clauses[id].get("follows_from"):
            return f"from {cause}"
        mark = "**FAIL**" if self.clauses[id]["level"] == "MUST" else "warn"
        return f"[{mark}](../{self.scenario_breaking(id).relative_to(ROOT)})"


def packaged(project, program):
    version = re.search(r"\d+\.\d+\.\d+", output_of(program, "--version"))[0]
    return Subject(f"{project} {version}", [program])


def confirmations(id, subjects):
    """How many of a clause's failures show on the real kernel. Those that pass are the control."""
    for subject in subjects:
        if subject.outcome(id) == "passed" and not all(subject.experiments(id)):
            raise SystemExit(f"{subject.name}: {id} holds on the simulated kernel, not the real one")
    held = [[*subject.experiments(id)] for subject in subjects if id in subject.broken("MUST")
            + subject.broken("SHOULD")]
    if not any(held):
        return "no experiment"
    return f"{sum(not any(experiments) for experiments in held)} of {len(held)}"


def summary(subjects):
    return table(
        ["Subject", "MUSTs broken", "SHOULDs broken", "Passed", "SHA-256 of the binary"],
        [[subject.name, ", ".join(map(clause_link, subject.broken("MUST"))) or "none",
          len(subject.broken("SHOULD")), list(map(subject.outcome, subject.clauses)).count("passed"),
          f"`{subject.report['subject_sha256'][:16]}`" if subject.program else ""]
         for subject in subjects])


def clause_by_clause(subjects):
    rows, unbroken = [], []
    for id in subjects[0].clauses:
        outcomes = {subject.outcome(id) for subject in subjects}
        if outcomes <= {"passed", "allowed"}:
            unbroken.append(id)
            continue
        rows.append([clause_link(id), *(subject.cell(id) for subject in subjects),
                     confirmations(id, subjects) if "broken" in outcomes else ""])
    heading = ["Clause", *(subject.name for subject in subjects), "Real kernel"]
    return (f"{table(heading, rows)}\n\n"
            f"Every subject passes, or is allowed, the other {len(unbroken)}: {', '.join(unbroken)}.")


def same_traces(count):
    compared = subprocess.run([BUILD / "tests" / "same_traces", LIBAE, REDIS_7_4, str(count)],
                              stdout=subprocess.PIPE, text=True, check=False)
    print(compared.stdout, end="")
    if compared.returncode != 0:
        raise SystemExit("libae and Redis 7.4.7 gave different traces")
    return re.sub(r"\d+", lambda number: f"{int(number[0]):,}", compared.stdout.strip()) + "."


def main():
    argparse.ArgumentParser("./run matrix", description=__doc__).parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # many experiments end in a crash
    REPORTS.mkdir(exist_ok=True)
    subjects = [Subject("Reference", []), *(packaged(*program) for program in PROGRAMS)]
    traces = same_traces(100_000)
    shutil.rmtree(FAILURES, ignore_errors=True)
    FAILURES.mkdir()
    run = subjects[0].report
    publish("matrix.md", traces=traces, clauses=clause_by_clause(subjects),
            summary=f"Specification {run['spec_version']}, seed {run['seed']}, "
                    f"{run['cases']:,} scenarios for each subject.\n\n{summary(subjects)}")


if __name__ == "__main__":
    main()
