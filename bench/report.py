#!/usr/bin/python3
"""Turns the rows that the benchmarks print (see harness.hpp) into a page and its plots.

An introduction is the page's text, in which these are filled in:

  {TABLE | COLUMN}         the lowest and the highest figure in a column
  {TABLE | COLUMN | ROWS}  the same, of the rows that match a regular expression
  {losses | COLUMN | ...}  every row of any table in which one of these ratios is below a tie
  {tables}, {machine}
"""

import argparse
import json
import math
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

import matplotlib
import matplotlib.ticker
from matplotlib.figure import Figure

LOWEST_TIE = 0.95


def figure_text(value: float, digits: int = 3) -> str:
    """That many significant digits, or all that come before the point."""
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])  # once it is rounded
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}"


def markdown_table(header: list[str], rows: Iterable[list[str]], alignment: str = "---") -> str:
    lines = [header, ["---"] + [alignment] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |"
                     for line in lines)


class Row:
    def __init__(self, line: dict[str, Any]) -> None:
        self.name: str = line["row"]
        self.samples: dict[str, list[float]] = line["samples"]
        self.medians = {name: median(values) for name, values in self.samples.items()}
        self.lower_is_better = line["better"] == "lower"
        self.ratios = dict(self.ratio(**wanted) for wanted in line["ratios"])
        self.figures = self.medians | self.ratios

    def ratio(self, ours: str, against: list[str]) -> tuple[str, float]:
        """Its heading and its value."""
        own, others = self.medians[ours], [self.medians[other] for other in against]
        dividend, divisor = (min(others), own) if self.lower_is_better else (own, max(others))
        if min(dividend, divisor) <= 0:
            raise SystemExit(f"row {self.name}: a figure is too small to give a ratio")
        rival = against[0] if len(against) == 1 else "best peer"
        return f"{ours} against {rival}", dividend / divisor

    def cell(self, column: str) -> str:
        if column not in self.figures:
            return ""
        return figure_text(self.figures[column]) + ("×" if column in self.ratios else "")


class Table:
    def __init__(self, lines: list[dict[str, Any]]) -> None:
        self.about = lines[0]
        self.rows = [Row(line) for line in lines]
        self.contestants = list(dict.fromkeys(name for row in self.rows for name in row.medians))
        self.ratios = list(dict.fromkeys(name for row in self.rows for name in row.ratios))

    def link(self) -> str:
        title = self.about["title"]
        anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
        return f"[{title}](#{anchor})"

    def range_of(self, column: str, rows: str = "") -> str:
        values = [row.figures[column] for row in self.rows if re.search(rows, row.name)]
        ends = [figure_text(end(values), digits=2) for end in (min, max)]
        return " to ".join(dict.fromkeys(ends))

    def losses(self, columns: list[str]) -> list[str]:
        return [f"{row.name} ({figure_text(ratio, digits=2)}×)" for row in self.rows
                for column, ratio in row.ratios.items() if column in columns and ratio < LOWEST_TIE]

    def sampling(self) -> str:
        samples = [values for row in self.rows for values in row.samples.values()]
        count = min(map(len, samples))
        if count == 1:
            return "One sample."
        spread = median((max(values) - min(values)) / median(values) for values in samples)
        return f"Medians of {count} samples, with a spread of {spread:.0%}."

    def section(self, folder: Path) -> str:
        about, columns = self.about, self.contestants + self.ratios
        parts = [
            f"## {about['title']}",
            about["method"],
            markdown_table([about["row_heading"], *columns],
                           ([row.name, *map(row.cell, columns)] for row in self.rows), "--:"),
            f"In {about['unit']}; {about['better']} is better. {self.sampling()} "
            f"Table `{about['table']}`.",
        ]
        if about["plot"]:
            file = f"plots/{about['table']}.svg"
            self.plot(folder / file)
            parts.append(f"![{about['title']}]({file})")
        return "\n\n".join(parts)

    def plot(self, file: Path) -> None:
        figure = Figure(figsize=(7, 3), layout="constrained")
        axes = figure.subplots()
        # A variant of another row, such as "1,000, after churn", is no step along the axis.
        rows = [row for row in self.rows if ", " not in row.name]
        for name, marker in zip(self.contestants, "os^vDPX*" * len(self.contestants)):
            values = [row.medians.get(name, math.nan) for row in rows]
            axes.plot([row.name for row in rows], values, marker=marker, label=name)
        axes.set(xlabel=self.about["row_heading"], ylabel=self.about["unit"], yscale="log")
        axes.yaxis.set_major_locator(matplotlib.ticker.LogLocator(subs=self.tick_multiples()))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        file.parent.mkdir(exist_ok=True)
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ae"}):
            figure.savefig(file, metadata={"Date": None, "Creator": None})

    def tick_multiples(self) -> list[int]:
        values = [value for row in self.rows for value in row.medians.values()]
        return [1] if max(values) > 300 * min(values) else [1, 2, 5]


def read_tables(files: list[Path]) -> dict[str, Table]:
    by_id: dict[str, list[dict[str, Any]]] = {}
    for file in files:
        for line in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
            if line["version"] != 2:
                raise SystemExit(f"{file} is from another version; run the benchmarks again")
            by_id.setdefault(line["table"], []).append(line)
    return {name: Table(lines) for name, lines in by_id.items()}


def losses(tables: Iterable[Table], columns: list[str]) -> str:
    items = [f"- {table.link()}: {'; '.join(rows)}." for table in tables
             if (rows := table.losses(columns))]
    lead = f"more than {1 - LOWEST_TIE:.0%} behind a peer"
    return "\n".join([f"It is {lead} in these rows:", "", *items]) if items else (
        f"In no row is it {lead}.")


def output_of(*command: str) -> str:
    english = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, capture_output=True, text=True, env=english).stdout.strip()


def machine(build_folder: Path, packages: list[str]) -> str:
    processor = dict(re.findall(r"^\s*([^:\n]+):\s+(.*)$", output_of("lscpu"), re.MULTILINE))
    cache_text = (build_folder / "CMakeCache.txt").read_text()
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", cache_text, re.MULTILINE))
    compiler = output_of(cache["CMAKE_CXX_COMPILER"], "--version").splitlines()[0]
    virtual = ", virtual" if "Hypervisor vendor" in processor else ""
    load = os.getloadavg()[1]
    rows = [
        ["Processor", f"{processor.get('Model name')}, {os.cpu_count()} cores{virtual}"],
        ["System", f"Linux {platform.release().split('-')[0]}, {' '.join(platform.libc_ver())}"],
        ["Load average", f"{load:.1f} over the last 5 minutes; the benchmarks alone give 1 to 2"],
        ["Compiler", f"{compiler}, `{cache['CMAKE_CXX_FLAGS_RELEASE']}`"],
    ]
    if packages and shutil.which("dpkg-query"):
        listing = "${Package} ${source:Upstream-Version}\n"
        versions = output_of("dpkg-query", "-Wf", listing, *packages).splitlines()
        rows.append(["Debian's packages", ", ".join(versions)])
    return markdown_table(["Measured on", ""], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path, help="the Markdown file to write; plots/ goes beside it")
    parser.add_argument("samples", type=Path, nargs="+", help="BUILD/bench/GROUP.jsonl")
    parser.add_argument("--introduction", type=Path, help="without one, the page is its tables")
    parser.add_argument("--packages", nargs="*", help="Debian packages whose versions to state")
    options = parser.parse_args()
    tables = read_tables(options.samples)

    def filled(placeholder: re.Match[str]) -> str:
        name, *arguments = (" ".join(part.split()) for part in placeholder[1].split("|"))
        if name == "tables":
            return "\n\n".join(table.section(options.page.parent) for table in tables.values())
        if name == "machine":
            return machine(options.samples[0].resolve().parents[1], options.packages)
        if name == "losses":
            return losses(tables.values(), arguments)
        try:
            return tables[name].range_of(*arguments)
        except (KeyError, ValueError):
            raise SystemExit(f"{options.introduction}: no figure fits {placeholder[0]}") from None

    text = options.introduction.read_text("utf-8") if options.introduction else "{tables}\n"
    options.page.write_text(re.sub(r"\{([^{}]+)\}", filled, text), encoding="utf-8")


if __name__ == "__main__":
    main()
