"""Forks as people have them: each trait, on the loop in project/.

usage: forks_test.py AE_CONFORM [unittest's arguments]
"""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
AE_CONFORM = str(Path(sys.argv.pop(1)).resolve())

ORDINARY = "send 3\nwatch 3 read A\n  drain 3\ntimer t1 5ms\nbefore-sleep on\nmain 2\n"
UNKNOWN_ID = "cancel-id 7\n"
FUNCTIONS = ["CreateEventLoop", "DeleteEventLoop", "CreateFileEvent", "DeleteFileEvent",
             "CreateTimeEvent", "DeleteTimeEvent", "ProcessEvents", "SetBeforeSleepProc", "Main",
             "Stop"]


class Fork(unittest.TestCase):
    """Each test has a copy of the project to itself, and works in it."""

    def setUp(self) -> None:
        self.outside = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" a'b")))
        self.root = self.outside / "project"
        shutil.copytree(HERE / "project", self.root)
        (self.outside / "tmp").mkdir()

    def call(self, *command: str) -> tuple[int, str]:
        done = subprocess.run(command, cwd=self.root, text=True, timeout=120, check=False,
                              env={**os.environ, "TMPDIR": str(self.outside / "tmp")},
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return done.returncode, done.stdout

    def expect(self, result: tuple[int, str], status: int, *phrases: str) -> str:
        self.assertEqual(result[0], status, result[1])
        for phrase in phrases:
            self.assertIn(phrase, result[1])
        return result[1]

    def scenario(self, steps: str) -> str:
        (self.outside / "case.ae").write_text("ae-scenario 1\n" + steps)
        return str(self.outside / "case.ae")

    def replay(self, steps: str, *subject: str) -> tuple[int, str]:
        return self.call(AE_CONFORM, "replay", self.scenario(steps), *subject)

    def check(self, clause: str, *subject: str) -> tuple[int, str]:
        return self.call(AE_CONFORM, "check", "--clause", clause, "--scenarios", "200", *subject)

    def expect_sound(self, *subject: str) -> str:
        """That its handler, timer and hook are all called, and aeMain stops."""
        return self.expect(self.replay(ORDINARY, *subject), 0,
                           "handler A", "t1 fires", "before-sleep runs", "stop")

    def edit(self, old: str, new: str, *names: str) -> None:
        for name in names or ("src/ae.c", "inc/ae.h"):
            (self.root / name).write_text((self.root / name).read_text().replace(old, new))

    def binary(self, *flags: str, compiler: str = "cc") -> str:
        (self.root / "src/config.h").write_text("")
        (self.root / "rest.c").write_text("int paused;\nint main(void) { return 42; }\n")
        rest = ["-Dmain=unused", "-shared"] if "-pie" not in flags else ["-Dserve_clients=main"]
        self.expect(self.call(compiler, "-w", "-fPIC", "-Iinc", "-Ilib", "-DUSE_EPOLL", *rest,
                              "src/ae.c", "lib/heap.c", "lib/clock.c", "rest.c", *flags,
                              "-o", "built"), 0)
        return "./built"


class FromSource(Fork):
    def test_a_folder_is_judged_and_left_as_it_was(self) -> None:
        def everything() -> dict[Path, int]:
            return {path: path.stat().st_mtime_ns for path in [self.root, *self.root.rglob("*")]}

        before = everything()
        self.expect(self.check("TIME-3", "."), 0, "Subject: src/ae.c", 'backend "epoll"',
                    "Built src/ae.c with lib/clock.c, lib/heap.c.")
        self.assertEqual(everything(), before)
        self.assertEqual(list((self.outside / "tmp").iterdir()), [])

    def test_a_file_as_windows_saves_it_finds_its_project(self) -> None:
        source = self.root / "src/ae.c"
        source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
        self.expect_sound("src/ae.c", "--backend", "poll")

    def test_compile_commands_give_the_flags_but_write_nothing(self) -> None:
        (self.root / "build").mkdir()
        (self.root / "build/compile_commands.json").write_text(json.dumps([{
            "directory": str(self.root / "build"), "file": "../src/ae.c",
            "command": "nocc -I ../inc -MD -MF ae.d -DUSE_JEMALLOC '-DON_CREATION=(void) \"a b\"' "
                       "-c ../src/ae.c -o ae.o"}]))
        self.edit("extern int paused;", "#if USE_JEMALLOC || !defined ON_CREATION\n#error\n#endif\n"
                  "extern int paused;")
        self.expect(self.check("TIME-3", "."), 0, 'backend "select"')
        self.assertEqual(len(list((self.root / "build").iterdir())), 1)
        (self.root / "build/compile_commands.json").write_text("[{")
        self.expect(self.check("TIME-3", "."), 2, "compile_commands.json is damaged")

    def test_c_that_is_older_or_newer_than_the_compilers_default(self) -> None:
        source = self.root / "src/ae.c"
        text = source.read_text()
        # Neither is C++.
        for more in ["typedef int bool; untyped(a) { return; }",
                     "constexpr bool new = true; void* nothing = nullptr;"]:
            source.write_text(f"{text}\n{more}\n")
            self.expect_sound(".")

    def test_an_interrupted_build_leaves_nothing_behind(self) -> None:
        compiler = self.root / "cc"
        compiler.write_text('#!/bin/sh\nkill -TERM "$PPID"\n')
        compiler.chmod(0o755)
        self.expect(self.call("env", "CC=./cc", AE_CONFORM, "check", "."), -15)
        self.assertEqual(list((self.outside / "tmp").iterdir()), [])

    def test_an_error_shows_the_command_and_the_message(self) -> None:
        self.expect(self.check("TIME-3", ".", "--", "-DON_CREATION=no such thing"), 2,
                    "does not compile", " '-DON_CREATION=no such thing' ", "error: ")

    def test_missing_symbols_matter_once_called_and_are_named_together(self) -> None:
        flags = ["--", '-DON_AN_UNKNOWN_ID=app_log(""), app_count()']
        self.expect_sound(".", *flags)
        self.expect(self.replay(UNKNOWN_ID, ".", *flags), 2, "it uses app_log", "app_count",
                    "app/main.c might help", "a_library_that_is_not_installed.h")
        (self.outside / "more.c").write_text("void app_log() {}\nvoid app_count() {}\n")
        self.expect(self.replay(UNKNOWN_ID, ".", *flags, "../more.c"), 0)

    def test_malloc_stands_in_for_an_allocator_that_crashes_or_is_absent(self) -> None:
        self.assertIn("lib/heap.c:", self.expect_sound(".", "--", "-DALLOCATOR_CRASHES"))
        (self.root / "lib/heap.c").unlink()
        self.assertIn("stands in for project_alloc, project_free", self.expect_sound("."))

    def test_a_folder_with_two_loops_or_none(self) -> None:
        shutil.copy(self.root / "src/ae.c", self.root / "lib/other.c")
        self.expect(self.check("TIME-3", "."), 2, "several loops", "lib/other.c", "src/ae.c")
        self.expect(self.check("TIME-3", "app"), 2, "no C or C++ source in it defines")


class NamesAndShapes(Fork):
    def test_case_underscores_and_a_prefix(self) -> None:
        for name in FUNCTIONS:
            words = "".join("_" + c.lower() if c.isupper() else c for c in name)
            self.edit(f"ae{name}(", f"my_ev{words.replace('delete_event', 'free_event')}(")
        self.expect_sound(".")

    def test_c_that_only_a_cxx_compiler_takes_is_mangled(self) -> None:
        self.edit("extern long long (*now_us)(void);", 'extern "C" long long (*now_us)(void);')
        self.expect_sound(".")

    def test_extra_arguments_are_zero_unless_it_cannot_bear_that(self) -> None:
        more = ["--", "-DMORE_ARGUMENTS=, long a, long b, const int* c"]
        self.expect_sound(".", *more, "-DON_CREATION=if (a || b || c) abort()")
        self.expect(self.replay(ORDINARY, ".", *more, "-DON_CREATION=size += *c"), 2,
                    "aeCreateEventLoop, and it crashes when they are zero")

    def test_hooks_and_stop_without_functions(self) -> None:
        self.expect_sound(".", "--", "-DNO_SETTERS")
        flag = [".", "--", "-DNO_SETTERS", "-DMAIN_TAKES_A_FLAG"]
        self.expect_sound(*flag)
        # Stopping another loop must not set this one's flag.
        steps = "watch 3 write A\nbefore-sleep on\n  other-loop 3\nmain 2\n"
        self.expect(self.replay(steps, *flag), 0)

    def test_no_set_size(self) -> None:
        steps = "create 1\nwatch 299 write A\nwatch 300 write A\nrun all\n"
        self.expect(self.replay(steps, ".", "--", "-DAE_SETSIZE=300"), 0)

    def test_other_shapes_and_constants_get_no_verdict(self) -> None:
        self.expect(self.check("TIME-3", ".", "--", "-DCANCEL_TAKES_A_POINTER"), 2,
                    "aeDeleteTimeEvent are not those of SPEC.md", "adapter")
        self.expect(self.check("TIME-3", ".", "--", "-DAE_WRITABLE=4"), 2, "AE_WRITABLE", "adapter")


class Binaries(Fork):
    def test_an_executable_without_rdynamic(self) -> None:
        self.expect_sound(self.binary("-pie"))
        self.expect(self.check("TIME-3", "./built", "--backend", "poll"), 2, "need a source")
        self.expect(self.replay(ORDINARY, self.binary("-pie", "-s")), 2, "stripped")

    def test_a_library_that_lacks_symbols_and_binds_them_at_once(self) -> None:
        library = self.binary("-DON_AN_UNKNOWN_ID=app_count()", "-Wl,-z,now")
        self.expect_sound(library)
        self.expect(self.replay(UNKNOWN_ID, library), 2, "it uses app_count", "serve_clients")

    def test_a_library_with_an_interpreter_is_no_program(self) -> None:
        (self.root / "interpreter.c").write_text(
            'const char name[] __attribute__((section(".interp"))) = "/lib/ld.so";\n')
        self.expect_sound(self.binary("interpreter.c"))

    def test_either_compilers_address_sanitizer(self) -> None:
        for compiler in filter(shutil.which, ["gcc", "clang-22"]):
            library = self.binary("-g", "-fsanitize=address",
                                  "-DON_AN_UNKNOWN_ID=return loop->slots[loop->size].mask",
                                  compiler=compiler)
            self.expect(self.check("CALL-1", library), 1, "heap-buffer-overflow",
                        "aeDeleteTimeEvent at ")


class Backends(Fork):
    def test_each_is_built_and_reaches_the_simulated_kernel(self) -> None:
        for backend in ["select", "poll", "kqueue", "evport"]:
            self.expect(self.check("DISP-3", ".", "--backend", backend), 0, f'backend "{backend}"')

    def test_their_own_defects_are_found(self) -> None:
        self.expect(self.replay("send 3\nwatch 3 read+write A\nrun all\n", ".", "--backend",
                                "kqueue", "--", "-DONE_ENTRY_FOR_EACH_DIRECTION"), 1, "DISP-")
        steps = "watch 3 write A\nunwatch 3 write\ntimer t1 1s\nrun all\n"
        self.expect(self.replay(steps, ".", "--backend", "evport"), 0)
        self.expect(self.replay(steps, ".", "--backend", "evport", "--", "-DNEVER_DISSOCIATES"), 1,
                    "POLLER-1")

    def test_one_that_it_lacks(self) -> None:
        (self.root / "src/ae_kqueue.c").unlink()
        self.expect(self.check("DISP-1", ".", "--backend", "kqueue"), 2, "no kqueue backend")


class FromAFindingToAFix(Fork):
    def line_of(self, text: str) -> str:
        source = (self.root / "src/ae.c").read_text()
        return f"src/ae.c:{source[:source.index(text)].count(chr(10)) + 1}"

    def test_a_failed_assertion_shows_its_stack(self) -> None:
        self.expect(self.check("CALL-1", ".", "--", '-DON_AN_UNKNOWN_ID=appPanic("")'), 1,
                    "appPanic\n    aeDeleteTimeEvent at " + self.line_of(") ON_AN_UNKNOWN_ID"))

    def test_the_sanitizers_see_what_does_not_crash(self) -> None:
        flag = "-DON_AN_UNKNOWN_ID=return loop->slots[loop->size].mask == 12345"
        self.expect(self.check("TIME-11", ".", "--", flag), 1, "heap-buffer-overflow",
                    "aeDeleteTimeEvent at " + self.line_of(") ON_AN_UNKNOWN_ID"))

    def test_a_scenario_as_a_program(self) -> None:
        steps = ("watch 0 read A\n  drain 0\n  timer t1 0ms\n    return 1ms\n    cancel t1\n"
                 "    finalizer\n      hangup 4\nlater 1ms\n  send 0\nrun all\n"
                 "before-sleep on\nmain 2\npipe-reader 4\nwatch 4 read B\nhangup 4\nrun all\n")
        program = self.expect(self.call(AE_CONFORM, "reproduce", self.scenario(steps)), 0)
        (self.root / "program.c").write_text(program.replace("int main(void)", "int run(void)")
                                             + "__attribute__((constructor)) void go() { run(); }")
        status, output = self.call(self.binary("-pie", "program.c", "-pthread"))
        calls = [line.split("ms  ")[1] for line in output.splitlines() if "(" not in line]
        self.assertEqual(
            [call for call in calls if not call.startswith((" ", "before", "interrupted"))],
            ["A is called for 0 with mask 1", "t1 fires", "t1 fires", "t1 is finalized",
             "B is called for 4 with mask 3"], output)
        self.assertEqual(status, 42)

    def test_a_scenario_that_needs_the_simulator(self) -> None:
        for step in ["refuse", "step-wall 1h", "sleep 1h"]:
            self.expect(self.call(AE_CONFORM, "reproduce", self.scenario(step)), 2,
                        f'needs the simulator: "{step}"')


if __name__ == "__main__":
    unittest.main()
