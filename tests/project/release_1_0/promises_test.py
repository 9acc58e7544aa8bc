"""What users wrote for release 1.0, and what it stored for them, with an installed package.

usage: promises_test.py PREFIX
"""
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
STORED = HERE / "stored"
FORK = HERE.parents[2] / "examples/fork/ae.c"
PREFIX = Path(sys.argv[1]).resolve()
AE_CONFORM, AE_SERVER, RESP_CONFORM = (
    PREFIX / "bin" / name for name in ("ae-conform", "ae-server", "resp-conform"))
FOLDER = tempfile.TemporaryDirectory(prefix="ae release ")
WORK = Path(FOLDER.name)


def run(*command: str | Path, status: int = 0, **environment: str) -> str:
    """Both streams of a command, which must end with that status."""
    done = subprocess.run(command, cwd=WORK, env=os.environ | environment, text=True, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode != status:
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout}")
    return done.stdout


@contextmanager
def serving(*command: str | Path) -> Iterator[int]:
    """Runs a server, and gives the loopback port that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            ports = (re.search(r"127\.0\.0\.1[: ](\d+)", line) for line in server.stdout)
            yield int(next(filter(None, ports))[1])
        finally:
            server.terminate()


def answer(port: int, request: bytes) -> bytes:
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as replies:
            return replies.read()


def report(path: Path) -> Any:
    return json.loads(path.read_bytes())


def setUpModule() -> None:
    unittest.addModuleCleanup(FOLDER.cleanup)
    run("cmake", "-S", HERE / "programs", "-B", ".", "-G", "Ninja",
        f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DFORK={FORK}")
    run("cmake", "--build", ".")


class Programs(unittest.TestCase):
    def test_those_that_check_themselves_pass(self) -> None:
        for name in ("echo_simulated", "timers", "reference", "tick_shared", "tick_static"):
            with self.subTest(name):
                run(WORK / name)

    def test_the_echo_server_answers(self) -> None:
        with serving(WORK / "echo_real") as port:
            self.assertEqual(answer(port, b"hello\n"), b"hello\n")

    def test_the_simulator_finds_the_bug_of_the_tutorial(self) -> None:
        self.assertIn("FAULT short_write", run(WORK / "tutorial/shout_test", status=1))

    def test_the_fuzz_adapter_passes_the_corpus(self) -> None:
        run(WORK / "adapter", PREFIX / "share/ae-reference/fuzz/corpus/parser")

    def test_pkg_config_links_the_same_soname(self) -> None:
        flags = run("pkg-config", "--cflags", "--libs", "ae",
                    PKG_CONFIG_PATH=str(next(PREFIX.rglob("ae.pc")).parent))
        run("cc", HERE / "programs/tick.c", *shlex.split(flags))
        self.assertIn("3 ticks", run("./a.out"))
        self.assertIn("[libae.so.1]", run("readelf", "--dynamic", "a.out"))


class StoredFiles(unittest.TestCase):
    def expect_to_extend(self, old: Any, new: Any) -> None:
        """Whatever reads the old report finds each of its keys and clauses in the new one."""
        def keys(record: dict[str, Any]) -> set[tuple[str, type]]:
            return {(key, type(value)) for key, value in record.items()}

        self.assertEqual(old["format"], new["format"])
        self.assertEqual(keys(old) - keys(new), set())
        clauses = {clause["id"]: clause for clause in new["clauses"]}
        for clause in old["clauses"]:
            self.assertEqual(keys(clause) - keys(clauses[clause["id"]]), set(), clause["id"])

    def test_a_scenario_shows_the_same_failure(self) -> None:
        for name in ("DISP-10", "NEST-2"):
            scenario = STORED / f"of_the_fork/{name}.ae"
            shown = run(AE_CONFORM, "replay", scenario, WORK / "libae_conforms_subject.so")
            self.assertIn(f"{name} (SHOULD) is broken", shown)

    def test_the_reference_passes_the_scenarios_that_wrk_failed(self) -> None:
        scenarios = sorted((STORED / "of_wrk").iterdir())
        self.assertGreater(len(scenarios), 20)
        for scenario in scenarios:
            self.assertNotIn("is broken:", run(AE_CONFORM, "replay", scenario))

    def test_the_known_failures_are_excused_in_a_report_of_the_same_format(self) -> None:
        run("ctest", "--output-on-failure", "--no-tests=error")
        new = report(WORK / "ae_conforms.json")
        excused = {each["id"] for each in new["clauses"]
                   if each["known"] and each["outcome"] == "broken"}
        self.assertEqual(excused, {"DISP-10", "NEST-2"})
        self.expect_to_extend(report(STORED / "ae-conform.json"), new)

    def test_the_resp_cases_are_all_sent(self) -> None:
        with serving(AE_SERVER, "--port", "0") as port:
            run(RESP_CONFORM, "--port", str(port), "--disposable", "--strict",
                "--cases", STORED / "cases.jsonl", "--json", "cases.json")
        self.assertEqual(report(WORK / "cases.json")["cases"], 2)

    def test_a_resp_report_has_the_same_format(self) -> None:
        old = report(STORED / "resp-conform.json")
        for clause in old["clauses"]:  # ae-server breaks none
            clause.pop("reproducer", None)
            clause.pop("found_after", None)
        with serving(AE_SERVER, "--port", "0") as port:
            run(RESP_CONFORM, "--port", str(port), "--disposable", "--streams", "10",
                *(f"--clause={clause['id']}" for clause in old["clauses"]), "--json", "resp.json")
        self.expect_to_extend(old, report(WORK / "resp.json"))

    def test_a_saved_failure_happens_again(self) -> None:
        shown = run(WORK / "tutorial/shout_test", status=1, AE_REPLAY=str(STORED / "shout.failure"))
        self.assertIn('blocks for ever: alice waits for "ELLO\\n"', shown)
        self.assertIn("Seed 4, 1 fault:", shown)

    def test_a_saved_seed_draws_the_same_faults(self) -> None:
        shown = run(WORK / "tutorial/shout_test", status=1, AE_REPLAY=str(STORED / "shout.running"))
        self.assertIn((STORED / "shout.running.events").read_text(), shown)

    # tests/resp/compaction_test.cpp also compares each deadline, before and after a compaction.
    def test_the_append_only_file_loads_whole_and_unchanged(self) -> None:
        copy = Path(shutil.copy(STORED / "appendonly.aof", WORK))
        with serving(AE_SERVER, "--port", "0", "--appendonly", "yes", "--dir", WORK) as port:
            replies = answer(port, b'DBSIZE\nMGET a empty lasting "k\\x00\\r\\n"\n'
                                   b"SELECT 3\nGET d\nSELECT 15\nGET b\n")
        self.assertEqual(replies, b":4\r\n*4\r\n$2\r\n41\r\n$0\r\n\r\n$2\r\nvw\r\n"
                                  b"$3\r\n\xff\r\n\r\n+OK\r\n$1\r\n1\r\n+OK\r\n$1\r\n2\r\n")
        self.assertEqual(copy.read_bytes(), (STORED / "appendonly.aof").read_bytes())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
