"""Measures whether ae-conform accuses the innocent, names the right clause and says the same with
every seed, and rewrites those parts of docs/evidence.md. `./run mutate` ends with it."""
import argparse
import os
from dataclasses import dataclass

import matrix
import mutants
import mutate
import switches
import trial
from pages import AE_CONFORM, BUILD, publish, table

JOBS = os.cpu_count() or 1
SWITCHED = switches.Judge(AE_CONFORM, BUILD / "lib" / "switched_loop.so", JOBS)
MIXTURES = range(1000)
SEEDS = range(1, 21)
LONGER_RUN = 20_000
LEAST_RIGHT = 0.95
MOST_FINDINGS = 1.3


@dataclass(frozen=True)
class Fault:
    name: str
    clause: str
    heads: set[str]


def alarms() -> str:
    verdicts = SWITCHED.mixtures(MIXTURES)
    if false_alarms := [str(verdict) for verdict in verdicts if verdict.is_a_false_alarm]:
        raise SystemExit("\n".join(["False alarms:", *false_alarms]))
    switched = sum(len(verdict.switches) for verdict in verdicts)
    named = sum(len(verdict.broken) for verdict in verdicts)
    return (f"All {len(verdicts):,} mixtures exit 0, and none names a clause that was not "
            f"switched. Between them they have {switched:,} switches on, and {named:,} SHOULDs "
            f"are reported. Each has a seed of its own. Every twentieth meets a default run of "
            f"{switches.DEFAULT_RUN:,} scenarios, and the others {switches.SCENARIOS:,}.")


def past_bugs() -> list[Fault]:
    bugs = mutants.past_bugs()
    woven = mutate.Woven(trial.SUITE, [bug for bug in bugs if mutate.needs_weaving(bug)])

    def heads(bug: mutants.Mutant) -> set[str]:
        if mutate.needs_weaving(bug):
            return set(woven.run_suite(bug, mode="findings").reproducer.split())
        judge = switches.Judge(AE_CONFORM, mutate.Libae(bug).library)
        return judge.check([], scenarios=LONGER_RUN).heads

    return [Fault(bug.name, bug.clause, heads(bug)) for bug in bugs]


def faults() -> str:
    verdicts = SWITCHED.each_alone(switches.clauses_at("MUST", "SHOULD"))
    missed = [str(verdict) for verdict in verdicts if verdict.switches[0] not in verdict.broken]
    if missed:
        raise SystemExit("\n".join(["These clauses were not seen to fail:", *missed]))
    kinds = {"One switch": [Fault(f"The switch {verdict.switches[0]}", verdict.switches[0],
                                  verdict.heads) for verdict in verdicts],
             "A past bug of ae": past_bugs()}
    everything = [fault for kind in kinds.values() for fault in kind]

    def right(some: list[Fault]) -> float:
        return sum(fault.clause in fault.heads for fault in some) / len(some)

    def findings(some: list[Fault]) -> float:
        return sum(len(fault.heads) for fault in some) / len(some)

    summary = table(["Fault", "Count", "The right clause heads a finding", "Findings for each"],
                    [[kind, len(some), f"{right(some):.1%}", f"{findings(some):.2f}"]
                     for kind, some in [*kinds.items(), ("**All**", everything)]])
    others = table(["Where the report is not that one finding", "Expected", "Findings"],
                   [[fault.name, fault.clause, ", ".join(sorted(fault.heads))]
                    for fault in everything if fault.heads != {fault.clause}])
    if right(everything) < LEAST_RIGHT or findings(everything) > MOST_FINDINGS:
        raise SystemExit(f"The findings are not accurate enough:\n{summary}\n{others}")
    return f"{summary}\n\n{others}"


def seeds() -> str:
    for _, program in matrix.PROGRAMS:
        verdicts = switches.Judge(AE_CONFORM, str(program), JOBS).with_seeds(SEEDS, LONGER_RUN)
        first = verdicts[0]
        for verdict in verdicts:
            if (verdict.broken, verdict.heads) != (first.broken, first.heads):
                raise SystemExit(f"{program} has two verdicts:\n{first}\n{verdict}")
    return (f"Each of the {len(matrix.PROGRAMS)} programs of [the matrix](matrix.md) gets the same "
            f"broken clauses, grouped in the same way, with each of {len(SEEDS)} seeds, in runs of "
            f"{LONGER_RUN:,} scenarios.")


def main() -> None:
    parts = {"alarms": alarms, "faults": faults, "seeds": seeds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        publish("evidence.md", **{name: parts[name]()})


if __name__ == "__main__":
    main()
