"""Mutants as changes of text: the past bugs, the mechanical ones, and copies that hold them."""
import hashlib
import re
import tomllib
from dataclasses import dataclass
from functools import cache

from pages import ROOT

POLLERS = ["epoll", "kqueue", "evport", "select", "poll"]
# environment.hpp serves programs that run on the loop, and is no part of it.
LOOP = [f"ae/{path.name}" for path in sorted((ROOT / "ae").glob("*.hpp"))
        if path.name != "environment.hpp"]
MUTATED = LOOP + [f"real_pollers/{poller}.hpp" for poller in POLLERS]


@dataclass(frozen=True)
class Edit:
    file: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Mutant:
    name: str
    edits: tuple
    history: str = ""
    clause: str = ""

    @property
    def poller(self):
        """The one that it is confined to, or "all"."""
        files = {edit.file for edit in self.edits}
        return next((name for name in POLLERS if files == {f"real_pollers/{name}.hpp"}), "all")


@dataclass(frozen=True)
class Function:
    name: str
    start: int  # of the body, inside its braces
    end: int


@cache
def source(file):
    return (ROOT / file).read_text()


@cache
def code(file):
    """The source, with comments and strings blanked."""
    return re.sub(r'//.*|"[^"\n]*"', lambda found: " " * len(found[0]), source(file))


def edited(text, edits, offset=0):
    for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
        text = text[:edit.start - offset] + edit.text + text[edit.end - offset:]
    return text


def partner(text, position):
    """Where the bracket at `position` is closed."""
    depth = 0
    for bracket in re.compile(r"[(){}]").finditer(text, position):
        depth += 1 if bracket[0] in "({" else -1
        if depth == 0:
            return bracket.start()
    raise ValueError(f"a bracket is never closed: {text[position:position + 60]}")


@cache
def functions(file):
    """This is no parser: it relies on clang-format, and on the plain style of these headers."""
    text, found, end = code(file), [], 0
    for opening in re.finditer(r"\)(\s+(const|noexcept|try))*\s+\{", text):
        if opening.start() < end:
            continue
        heading = re.split(r";|\n\n|\n\s*}", text[end:opening.end()])[-1]
        end = partner(text, opening.end() - 1)
        name = re.search(r"(operator\W+?|~?\w+) ?\(", re.sub(r"requires.*", "", heading))
        if name and "concept " not in heading:
            own_name = found[-1].name if name[1] == "catch" else name[1]
            found.append(Function(own_name, opening.end(), end))
    return found


# ---- Past bugs ----------------------------------------------------------------------------------

def past_bugs():
    bugs = []
    for bug in tomllib.loads(source("evidence/past_bugs.toml"))["bug"]:
        edits = []
        for file, old, new in bug["edits"]:
            # Any layout of the same tokens matches, so that reformatting breaks nothing.
            pattern = r"\s+".join(map(re.escape, old.split()))
            matches = list(re.finditer(pattern, source(file)))
            if len(matches) != 1:
                raise SystemExit(f'evidence/past_bugs.toml: "{bug["name"]}" needs {file} to hold '
                                 f"this once, not {len(matches)} times. Update it:\n  {old}")
            edits.append(Edit(file, *matches[0].span(), new.replace("@", matches[0][0])))
        bugs.append(Mutant(bug["name"], tuple(edits), bug["history"], bug["clause"]))
    return bugs


# ---- Mechanical mutants -------------------------------------------------------------------------

def both_ways(*pairs):
    return dict(pairs) | {second: first for first, second in pairs}


SWAPS = both_ways((" < ", " <= "), (" > ", " >= "), (" == ", " != "), (" && ", " || "),
                  (" + ", " - "), (" | ", " & "), ("std::min(", "std::max("), ("true", "false"),
                  ("Mask::readable", "Mask::writable"))
# One that has a line to itself, and neither declares anything nor is a function's last word.
STATEMENT = re.compile(r"(?<=[;{}])\s*\n +((?:(?:if|for|while) \(|\+\+|--|\*?[\w:.>-]+"
                       r"(?:[(\[<]\S| [-+|/]?= |\(\)))(?!.*\w> \w+[;{( ]).*;) *(?=\n(?! *else))")


def changes_in(file, function):
    text, span = code(file), (function.start, function.end)
    for swap in re.compile("|".join(map(re.escape, SWAPS))).finditer(text, *span):
        yield Edit(file, *swap.span(), SWAPS[swap[0]])
    for test in re.compile(r"\bif \(").finditer(text, *span):
        end = partner(text, test.end() - 1)
        start = max(test.end(), text.rfind("; ", test.end(), end) + 2)
        condition = source(file)[start:end]
        if not re.fullmatch(r"[^&|]* [=!]= [^&|]*", condition):  # which a swap already negates
            yield Edit(file, start, end, f"!({condition})")
    for statement in STATEMENT.finditer(text, *span):
        yield Edit(file, *statement.span(1), "")


def name_of(edit, function):
    text = source(edit.file)
    start, end = text.rfind("\n", 0, edit.start) + 1, code(edit.file).find("\n", edit.end)
    line = edited(text[start:end], [edit], start) if edit.text else f"without {text[start:end]}"
    return f"{edit.file} {function.name}: {' '.join(line.split('//')[0].split())}"


def all_mechanical():
    mutants = {}
    for file in MUTATED:
        for function in functions(file):
            for edit in sorted(changes_in(file, function), key=lambda edit: edit.start):
                name = name_of(edit, function)
                if "check_invariant" in name:
                    continue  # the loop's checks of itself are compiled out
                while name in mutants:
                    name += " (again)"
                mutants[name] = Mutant(name, (edit,))
    return list(mutants.values())


def mechanical():
    """Half of them, by a hash of the name: nobody chooses, and an edit elsewhere changes nothing."""
    return [mutant for mutant in all_mechanical()
            if hashlib.sha256(mutant.name.encode()).digest()[0] % 2 == 0]


def excuses():
    """The group in survivors.toml of each mutant that is listed there."""
    groups = tomllib.loads(source("evidence/survivors.toml"))["group"]
    return {name: group for group in groups for name in group["mutants"]}


# ---- Copies -------------------------------------------------------------------------------------

def applied(mutant):
    """The files that one mutant changes."""
    return {file: edited(source(file), [edit for edit in mutant.edits if edit.file == file])
            for file in {edit.file for edit in mutant.edits}}


def woven(numbered):
    """Files that hold many mutants, so that one compilation serves them all.

    Each function becomes a switch on $AE_MUTANT, with a whole copy of its body for each mutant.
    """
    files = {"mutant.hpp": "#pragma once\n#include <cstdlib>\n"
                           'inline const int ae_mutant = std::atoi(std::getenv("AE_MUTANT"));\n'}
    placed = set()
    for file in MUTATED:
        switches = []
        for function in functions(file):
            body, cases = source(file)[function.start:function.end], ""
            for number, mutant in numbered.items():
                edits = [edit for edit in mutant.edits
                         if edit.file == file and function.start <= edit.start < function.end]
                placed.update(edits)
                if edits:
                    cases += (f'\n#line 1 "mutant-{number}"\n'
                              f"case {number}: {{{edited(body, edits, function.start)}}} break;")
            if cases:
                switches.append(Edit(file, function.start, function.end,
                                     "switch (__builtin_is_constant_evaluated() ? 0 : ae_mutant) {"
                                     f'{cases}\n#line 1 "{file}"\ndefault: {{{body}}}}}'))
        files[file] = '#include "mutant.hpp"\n' + edited(source(file), switches)
    for mutant in numbered.values():
        if not placed.issuperset(mutant.edits):
            raise SystemExit(f'"{mutant.name}" changes something outside a function')
    return files
