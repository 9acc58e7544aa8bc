"""Measures how much of the loop the suite reaches, and rewrites the coverage in docs/mutants.md."""
import argparse
import json
import os
import re
import subprocess
from collections import Counter, defaultdict

import mutants
import trial
from pages import ROOT, publish, table

WORK = ROOT / "build" / "coverage"
CONSTANTS = {"C::is_steady"}  # conditions for which no instantiation has a branch


def measure(program, run):
    """How often each line, and each side of each branch, is reached in all instantiations together.

    The keys are (file, line, "") and (file, line, side of a branch, column).
    """
    for old in WORK.glob("*.profraw"):
        old.unlink()
    profiling = "-fprofile-instr-generate"
    objects = [WORK / f"{source.stem}.o" for source in program.sources]
    for source, compiled in zip(program.sources, objects):
        subprocess.run([*trial.COMPILE, profiling, "-fcoverage-mapping", "-I", ROOT,
                        "-c", source, "-o", compiled], check=True)
    linked, profile = program.link(objects, WORK, profiling), WORK / "merged.profdata"
    if run(linked).killed:
        raise SystemExit("The loop fails. Run ./run test")
    subprocess.run(["llvm-profdata-22", "merge", "-o", profile, *WORK.glob("*.profraw")], check=True)

    def exported(form):
        return subprocess.check_output(
            ["llvm-cov-22", "export", linked, f"-instr-profile={profile}", f"-format={form}",
             "-skip-functions", *(ROOT / file for file in mutants.MUTATED)], text=True)

    counts = Counter()
    for record in exported("lcov").split(f"SF:{ROOT}/")[1:]:
        for line, count in re.findall(r"^DA:(\d+),(\d+)", record, re.M):
            counts[record.partition("\n")[0], int(line), ""] += int(count)
    for measured in json.loads(exported("text"))["data"][0]["files"]:
        file = measured["filename"].removeprefix(f"{ROOT}/")
        text = mutants.source(file).splitlines()
        for line, column, last, end, true, false, *_ in measured["branches"]:
            condition = text[line - 1][column - 1:end - 1 if last == line else None]
            if condition in CONSTANTS:
                continue
            counts[file, line, f"`{condition}` true", column] += true
            counts[file, line, f"`{condition}` false", column] += false
    return counts


def function_of_each_line():
    names = {}
    for file in mutants.MUTATED:
        for function in mutants.functions(file):
            first, last = (mutants.source(file).count("\n", 0, offset) + 1
                           for offset in (function.start, function.end))
            names |= {(file, line): (function.name, first) for line in range(first, last + 1)}
    return names


def summary(places, suite, both):
    def share(counts, folder, branches):
        chosen = [place for place in places
                  if place[0].startswith(folder) and bool(place[2]) == branches]
        reached = sum(counts[place] > 0 for place in chosen)
        return f"{reached} of {len(chosen)} ({1000 * reached // len(chosen) / 10}%)"

    return table(["Code", "Run by", "Lines", "Branches"],
                 [[f"`{folder}`", name, share(counts, folder, False), share(counts, folder, True)]
                  for folder in ("ae/", "real_pollers/")
                  for name, counts in (("the suite alone", suite), ("with the unit tests", both))])


def gaps(places, suite, both):
    def missed(candidates, counts):
        lines = [line for _, line, branch, *_ in candidates
                 if not branch and counts[candidates[0][0], line, ""] == 0]
        branches = [place[2] for place in candidates
                    if place[2] and counts[place] == 0 and place[1] not in lines]
        return "; ".join([f"{len(lines)} line{'s' * (len(lines) > 1)}"] * bool(lines) + branches)

    names, by_function = function_of_each_line(), defaultdict(list)
    for place in sorted(places):
        if suite[place] == 0:
            by_function[place[0], names.get(place[:2], ("", 0))[0]].append(place)
    return table(["File", "Function", "The suite misses", "The unit tests also miss"],
                 [[f"`{file}`", f"`{name}`" * bool(name), missed(found, suite), missed(found, both)]
                  for (file, name), found in by_function.items()])


def main():
    argparse.ArgumentParser("./run coverage", description=__doc__).parse_args()
    WORK.mkdir(exist_ok=True)
    os.environ["LLVM_PROFILE_FILE"] = f"{WORK}/%p.profraw"
    suite = measure(trial.SUITE, trial.run_suite)
    both = suite.copy()
    both.update(measure(trial.UNIT_TESTS, trial.run_unit_tests))
    # The compiler says nothing of a template that is never instantiated.
    places = set(both) | {(file, line, "") for (file, line), (_, first)
                          in function_of_each_line().items() if (file, first, "") not in both}
    totals = summary(places, suite, both)
    print(totals)
    publish("mutants.md", summary=totals, gaps=gaps(places, suite, both))


if __name__ == "__main__":
    main()
