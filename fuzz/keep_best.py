"""keep_best.py CONTROL_FILE CORPUS: keeps the few found inputs that add the most edges.

libFuzzer's own merge keeps every input that adds any, which is hundreds. Its control file lists the
inputs, and then each one's edges on a line `FT INDEX EDGE...`.
"""
import re
import sys
from contextlib import suppress
from pathlib import Path

MOST_KEPT = 8


def edges_by_input(control_file):
    count, _, *lines = control_file.read_text().splitlines()
    inputs = [Path(line) for line in lines[: int(count)]]
    rows = (line.split() for line in lines[int(count) :] if line.startswith("FT "))
    return {inputs[int(index)]: set(edges) for _, index, *edges in rows}


def read_found(paths):
    found = {}
    for path in sorted(paths):
        # A fuzzer that is still running replaces inputs with shorter ones.
        with suppress(FileNotFoundError):
            found[path] = path.read_bytes()
    return found


def main(control_file, corpus):
    edges = edges_by_input(control_file)
    named = {path for path in edges if not re.fullmatch("[0-9a-f]{40}", path.name)}
    found = read_found(edges.keys() - named)
    reached = set().union(*(edges[path] for path in named))
    kept = {}
    while found and len(kept) < MOST_KEPT:
        best = max(found, key=lambda path: (len(edges[path] - reached), -len(found[path])))
        if edges[best] <= reached:
            break
        reached |= edges[best]
        kept[corpus / best.name] = found[best]

    for path, contents in kept.items():
        path.write_bytes(contents)
    for path in found:
        if path.parent == corpus and path not in kept:
            path.unlink()
    total = len(set().union(*edges.values()))
    files = len(list(corpus.iterdir()))
    print(f"{corpus.name}: {files} files reach {len(reached)} of {total} known edges")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
