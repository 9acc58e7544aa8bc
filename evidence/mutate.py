"""Plants faults in copies of the loop, has the suite find them, and rewrites docs/mutants.md."""
import argparse
import hashlib
import json
import os
import re
import statistics
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cache

import mutants
import trial
from pages import AE_CONFORM, ROOT, clause_link, publish, table
from trial import Outcome

WORK = ROOT / "build" / "mutate"
SEEDS = range(1, 21)
MOST_STEPS = 10
KINDS = ["equivalent", "legal"]


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def file_digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def remembered(key, measure):
    """So that a run that was interrupted carries on. The key names all that decides the outcome."""
    path = WORK / "outcomes" / f"{digest(key)}.json"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".new").write_text(json.dumps(asdict(measure())))
        path.with_suffix(".new").replace(path)
    return Outcome(**json.loads(path.read_text()))


@cache
def digest_of_sources(main):
    rule = subprocess.check_output([*trial.COMPILE, "-MM", "-I", ".", main.relative_to(ROOT)],
                                   cwd=ROOT, text=True)
    return digest(*(file_digest(ROOT / name) for name in rule.split()[1:] if name != "\\"))


def compile_over(files, main, *flags):
    """Compiles `main` with `files` in place of the tree's. Returns the output and the errors."""
    folder = WORK / "copies" / digest(sorted(files.items()), flags, digest_of_sources(main))
    if (folder / "built").exists():
        return folder / "built", ""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    folder.mkdir(parents=True, exist_ok=True)
    compiled = subprocess.run([*trial.COMPILE, *flags, "-I", folder, "-I", ROOT, main,
                               "-o", folder / "built"], capture_output=True, text=True, check=False)
    return folder / "built", compiled.stderr if compiled.returncode != 0 else ""


class Woven:
    """One program that can be any of these mutants. Those that do not compile are left out."""

    def __init__(self, program, wanted):
        numbered = dict(enumerate(wanted, start=1))
        while True:
            objects, errors = zip(*(compile_over(mutants.woven(numbered), source, "-c",
                                                 "-ferror-limit=0", "-ftemplate-backtrace-limit=0")
                                    for source in program.sources))
            if not (errors := "".join(errors)):
                break
            # The innermost place that each error names.
            blamed = [re.search(r"^mutant-(\d+):", error, re.M)
                      for error in re.split(r"\n(?=\S+: error:)", errors) if "error:" in error]
            rejected = {int(found[1]) for found in blamed if found}
            if not rejected or any(numbered[number].history for number in rejected):
                raise SystemExit(errors)
            numbered = {number: mutant for number, mutant in numbered.items()
                        if number not in rejected}
        self.numbers = {None: 0} | {mutant: number for number, mutant in numbered.items()}
        self.program = program.link(objects, WORK)
        self.digest = file_digest(self.program)

    def run_suite(self, mutant, seed=1, mode=None):
        arguments = self.numbers[mutant], mutant.poller if mutant else "all", seed, mode
        return remembered((self.digest, arguments),
                          lambda: trial.run_suite(self.program, *arguments))

    def run_unit_tests(self, mutant):
        return remembered((self.digest, self.numbers[mutant]),
                          lambda: trial.run_unit_tests(self.program, self.numbers[mutant]))

    def judge_each(self, wanted, judge, pool):
        if judge(self, None).killed:
            raise SystemExit("The loop fails with no mutant in it. Run ./run test")
        compiled = [mutant for mutant in wanted if mutant in self.numbers]
        return dict(zip(compiled, pool.map(lambda mutant: judge(self, mutant), compiled)))


class Libae:
    """libae with one past bug, or none, for ae-conform to judge like anyone else's."""

    def __init__(self, bug):
        self.library, errors = compile_over(mutants.applied(bug) if bug else {},
                                            ROOT / "c_api" / "libae.cpp",
                                            "-shared", "-fPIC", "-fuse-ld=lld-22",
                                            "-fvisibility-inlines-hidden")
        if errors:
            raise SystemExit(f"{errors}\nevidence/past_bugs.toml: {bug.name}: it does not compile")
        agent = AE_CONFORM.parent.parent / "libexec" / "ae-conform" / "agent.so"
        self.digest = [*map(file_digest, (self.library, AE_CONFORM, agent))]

    def judge(self, seed=1):
        return remembered((self.digest, seed), lambda: self.check(seed))

    def check(self, seed):
        path = self.library.with_name("report.json")
        path.unlink(missing_ok=True)
        subprocess.run([*trial.CAPPED, AE_CONFORM, "check", self.library, "--strict", "--fail-fast",
                        "--seed", str(seed), "--json", path], stdout=subprocess.DEVNULL, check=False)
        report = json.loads(path.read_text())
        for clause in report["clauses"]:
            if clause["outcome"] == "broken" and "follows_from" not in clause:
                return Outcome(clause["found_after"], clause["id"], clause["reproducer"])
        return Outcome(report["cases"], "nothing")


def needs_weaving(bug):
    """libae has only this system's poller, so the others are judged in process."""
    return bug.poller in ("kqueue", "evport")


def judge_past_bug(bug, woven, seeds):
    if needs_weaving(bug):
        outcomes = [woven.run_suite(bug, seed, mode="shrink") for seed in seeds]
    else:
        outcomes = [*map(Libae(bug).judge, seeds)]
    print(f"{bug.name}: {dict(Counter(outcome.caught_by for outcome in outcomes))}, within "
          f"{max(outcome.scenarios for outcome in outcomes)} scenarios", flush=True)
    return outcomes


def judge_mechanical(generated, woven, pool):
    """The suite first. What it leaves goes to the unit tests, which can do what no scenario can."""
    print(f"Judging {len(generated)} mechanical mutants", flush=True)
    outcomes = woven.judge_each(generated, Woven.run_suite, pool)
    left = [mutant for mutant, outcome in outcomes.items() if not outcome.killed]
    print(f"The suite caught {len(outcomes) - len(left)} of the {len(outcomes)} that compile",
          flush=True)
    caught = {mutant: outcome for mutant, outcome in outcomes.items() if outcome.killed}
    return caught | Woven(trial.UNIT_TESTS, left).judge_each(left, Woven.run_unit_tests, pool)


def complaints(past, mechanical):
    for bug, outcomes in past.items():
        for seed, outcome in zip(SEEDS, outcomes):
            if not outcome.killed:
                yield f"With seed {seed}, this survived: {bug.name}"
            elif outcome.steps > MOST_STEPS:
                yield f"With seed {seed}, this shrank badly: {bug.name}\n{outcome.reproducer}"
    excuses = mutants.excuses()
    for mutant, outcome in mechanical.items():
        if not outcome.killed and mutant.name not in excuses:
            yield f"Survived: {mutant.name}"
        elif outcome.killed and mutant.name in excuses:
            yield f"Caught by {outcome.caught_by}, but listed in survivors.toml: {mutant.name}"


def past_bugs_part(past):
    def row(bug, outcomes):
        scenarios = [outcome.scenarios for outcome in outcomes]
        clauses = Counter(outcome.caught_by for outcome in outcomes).most_common()
        return [bug.name, bug.history, ", ".join(clause_link(clause) for clause, _ in clauses),
                f"{statistics.median_low(scenarios):,}", f"{max(scenarios):,}",
                max(outcome.steps for outcome in outcomes)]

    return (f"All {len(past)} were caught with each of {len(SEEDS)} seeds.\n\n" + table(
        ["Fault", "Where", "Caught by", "Scenarios: median", "most", "Steps, at most"],
        [row(*item) for item in past.items()]))


def mechanical_part(mechanical):
    excuses = mutants.excuses()

    def row(label, names):
        kills = [outcome.scenarios for mutant, outcome in mechanical.items()
                 if mutant.name in names and outcome.killed]
        by_suite = [scenarios for scenarios in kills if scenarios > 0]
        kinds = Counter(excuses[name]["kind"] for name in names if name in excuses)
        spread = (statistics.median_low(by_suite), max(by_suite)) if by_suite else ()
        return [label, len(names), len(by_suite), len(kills) - len(by_suite),
                *(kinds[kind] for kind in KINDS), " and ".join(f"{count:,}" for count in spread)]

    names = {file: {mutant.name for mutant in mechanical if mutant.edits[0].file == file}
             for file in mutants.MUTATED}
    return table(["File", "Mutants", "Caught by the suite", "By unit tests",
                  *map(str.capitalize, KINDS), "Scenarios: median and most"],
                 [*(row(f"`{file}`", names[file]) for file in names if names[file]),
                  row("**All**", set().union(*names.values()))])


def main():
    parser = argparse.ArgumentParser("./run mutate", description=__doc__)
    parser.add_argument("only", nargs="?", help="judge only the mutants whose names match this "
                        "regular expression, and publish nothing")
    parser.add_argument("--seeds", type=int, default=len(SEEDS), choices=SEEDS, metavar="N",
                        help="for each past bug; with fewer than 20, publish nothing")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N")
    options = parser.parse_args()

    def chosen(all_of_them):
        return [mutant for mutant in all_of_them if re.search(options.only or "", mutant.name)]

    bugs, generated = mutants.past_bugs(), mutants.mechanical()
    woven = Woven(trial.SUITE, generated + [*filter(needs_weaving, bugs)])
    if Libae(None).judge().killed:
        raise SystemExit("libae fails with no mutant in it. Run ./run test")
    with ThreadPoolExecutor(options.jobs) as pool:
        past = dict(zip(chosen(bugs), pool.map(
            lambda bug: judge_past_bug(bug, woven, SEEDS[:options.seeds]), chosen(bugs))))
        mechanical = judge_mechanical(chosen(generated), woven, pool) if chosen(generated) else {}

    if problems := [*complaints(past, mechanical)]:
        raise SystemExit("\n".join(problems) + "\nA survivor means a missing clause or a blind "
                         "generator: mend that, or give the reason in evidence/survivors.toml.")
    if options.only is None and options.seeds == len(SEEDS):
        (ROOT / "evidence" / "mechanical.tsv").write_text("caught by\tscenarios\tmutant\n" + "".join(
            f"{outcome.caught_by}\t{outcome.scenarios or ''}\t{mutant.name}\n"
            for mutant, outcome in mechanical.items()))
        publish("mutants.md", past=past_bugs_part(past), mechanical=mechanical_part(mechanical))


if __name__ == "__main__":
    main()
