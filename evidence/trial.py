"""Links and runs the two judges of a mutated or instrumented loop: the suite, and the unit tests."""
import os
import re
import subprocess
from dataclasses import dataclass

from pages import BUILD, ROOT

# Unoptimised, which costs less than it saves, and with the standard library's bounds checks. The
# loop's own checks are off, or they would take the credit for what the suite catches.
COMPILE = ["clang++-22", "-std=c++23", "-O0", "-w", "-DNDEBUG", "-D_GLIBCXX_ASSERTIONS"]
# Bytes, and seconds of processor time. Whatever a mutant starts inherits them.
CAPPED = ["prlimit", f"--as={2 << 30}", "--cpu=120", "--core=0"]
LONGEST_BLOCKED = 120  # seconds, for the unit tests, some of which use the real kernel


@dataclass(frozen=True)
class Program:
    name: str
    sources: list  # those that instantiate the loop
    libraries: list
    packages: list

    def link(self, objects, folder, *flags):
        # The simulator shares inline functions with the loop. Each keeps its own copy, so that no
        # mutant is caught by having broken the simulator, or saved by the simulator's sound copy.
        shared = ["*reference_configurations*", "_Znwm*", "_ZdlPv*"]
        private = [folder / f"{self.name}-{number}.o" for number in range(len(objects))]
        for original, copy in zip(objects, private):
            subprocess.run(["objcopy", "--remove-section=.group", "--wildcard",
                            *(f"--keep-global-symbol={name}" for name in shared), original, copy],
                           check=True)
        libraries = [BUILD / "lib" / f"libae_{name}.a" for name in self.libraries]
        packages = subprocess.check_output(["pkg-config", "--libs", *self.packages], text=True)
        subprocess.run([COMPILE[0], "-fuse-ld=lld-22", *flags, "-o", folder / self.name, *private,
                        *libraries, *packages.split()], check=True)
        return folder / self.name


SUITE = Program("trial", [ROOT / "properties/subjects/reference.cpp"],
                ["trial", "properties", "interpreter", "sim"], ["fmt", "absl_strings"])
UNIT_TESTS = Program("unit_tests", [*sorted(ROOT.glob("tests/loop/*_test.cpp")),
                                    ROOT / "tests/kernel/pollers_test.cpp"],
                     ["sim"], ["gmock_main"])


@dataclass
class Outcome:
    scenarios: int
    caught_by: str  # a clause, "crash", "spin", "probe", a unit test or "nothing"
    reproducer: str = ""

    @property
    def killed(self):
        return self.caught_by != "nothing"

    @property
    def steps(self):
        return sum(not line.startswith(("ae-scenario", "seed"))
                   for line in self.reproducer.strip().splitlines())


def output_of(program, mutant, *arguments, timeout=None):
    return subprocess.run([*CAPPED, program, *arguments], cwd=program.parent, timeout=timeout,
                          env=os.environ | {"AE_MUTANT": str(mutant)}, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace", check=False)


def run_suite(program, mutant=0, poller="all", seed=1, mode=None):
    printed = output_of(program, mutant, poller, str(seed), *[mode] * bool(mode))
    printed.check_returncode()
    verdict, _, reproducer = printed.stdout.partition("\n")
    scenarios, caught_by = verdict.split()
    return Outcome(int(scenarios), caught_by, reproducer)


def run_unit_tests(program, mutant=0):
    try:
        finished = output_of(program, mutant, "--gtest_break_on_failure", timeout=LONGEST_BLOCKED)
        if finished.returncode == 0:
            return Outcome(0, "nothing")
        printed = finished.stdout
    except subprocess.TimeoutExpired as blocked:
        printed = blocked.stdout.decode(errors="replace")
    return Outcome(0, re.findall(r"^\[ RUN +\] (\S+)", printed, re.M)[-1])
