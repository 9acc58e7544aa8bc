#!/usr/bin/env python3
"""Compiles, as far as its warnings and errors, each source that a build folder has no object of.

That takes a fraction of the time of making the objects.
"""
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def unbuilt_commands(folder: Path) -> list[str]:
    """One for each source, though several targets may compile it."""
    entries = json.loads((folder / "compile_commands.json").read_text())
    built = {entry["file"] for entry in entries if (folder / entry["output"]).exists()}
    commands = {entry["file"]: entry["command"] for entry in entries if entry["file"] not in built}
    return list(commands.values())


def compiles(command: str, folder: Path) -> bool:
    # clang objects to the options for output, which it then has no use for.
    compiled = subprocess.run(f"{command} -fsyntax-only -Wno-unused-command-line-argument",
                              shell=True, cwd=folder, capture_output=True, text=True, check=False)
    sys.stderr.write(compiled.stderr)
    return compiled.returncode == 0


def main(folder: Path) -> int:
    commands = unbuilt_commands(folder)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(lambda command: compiles(command, folder), commands))
    print(f"{passed} of {len(commands)} other sources compile")
    return 0 if commands and passed == len(commands) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
