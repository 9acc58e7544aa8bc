"""Plants each property's classic bug in a copy of the loop, and sees that property fail.

After `./run build`, run this with python3. It rewrites a table in docs/properties.md.
"""
import os
import re
import subprocess
import tempfile
from pathlib import Path

import mutants
from pages import BUILD, ROOT, publish, table

SEEDS = range(1, 21)

# The bugs are in past_bugs.toml.
CLASSIC_BUGS = {
    "read_before_write": "Reading always comes first, so a reply can leave before the sync",
    "no_double_callback": "kqueue: reading and writing are two entries",
    "lazy_deletion": "A nested pass finalizes a timer whose callback is running",
    "periodic_rescheduling":
        "The pass restarts after each callback, so a timer that returns 0 fires again",
    "skew_reset": "Timers stall when the wall clock steps back",
    "timers_model": "A deleted timer still wakes the loop",
    "file_table_model": "epoll: registering the second direction replaces the first",
}


def build(claim: str, bug: mutants.Mutant, folder: Path) -> Path:
    for name, text in mutants.applied(bug).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    subprocess.run(["c++", "-std=c++23", "-w", "-I", folder, "-I", ROOT, "-o", folder / claim,
                    "-include", ROOT / f"properties/{claim}.cpp",
                    "-include", ROOT / "properties/suite/under_test.cpp",
                    ROOT / "evidence/one_property.cpp",
                    BUILD / "lib/libae_sim.a", "-lrapidcheck", "-lgtest"], check=True)
    return folder / claim


def failure(program: Path, parameters: str) -> tuple[int, str, str]:
    """How many cases it took, the shrunk case, and the parameter that reproduces it."""
    run = subprocess.run([program], env=os.environ | {"RC_PARAMS": parameters}, check=False,
                         capture_output=True, text=True)
    found = re.search(r"Falsifiable after (\d+) tests.*?\n\n(.*?)\[  FAILED", run.stdout, re.S)
    again = re.search(r'RC_PARAMS="(.*)"', run.stderr)
    if not found:
        raise SystemExit(f"{program.name} did not catch its bug with {parameters}:\n{run.stdout}")
    return int(found[1]), found[2], again[1] if again else parameters


def row(claim: str, bug: mutants.Mutant) -> list[str]:
    cases = []
    with tempfile.TemporaryDirectory() as folder:
        program = build(claim, bug, Path(folder))
        for seed in SEEDS:
            count, shrunk, reproduce = failure(program, f"seed={seed} max_success=150")
            if failure(program, reproduce)[1] != shrunk:
                raise SystemExit(f"{claim} does not repeat its failure with {reproduce}")
            if seed == SEEDS[0]:
                print(f"==== {claim}: {bug.name}\n\n{shrunk}", flush=True)
            cases.append(count)
    return [f"`{claim}`", bug.name, bug.history, f"{min(cases)} to {max(cases)}"]


def main() -> None:
    bugs = {bug.name: bug for bug in mutants.past_bugs()}
    rows = [row(claim, bugs[name]) for claim, name in CLASSIC_BUGS.items()]
    publish("properties.md", bugs=table(["Property", "Bug", "History", "Cases"], rows))


if __name__ == "__main__":
    main()
