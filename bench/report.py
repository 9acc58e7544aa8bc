#!/usr/bin/python3
"""Turns the rows that the benchmarks print (see harness.hpp) into a page and its plots."""

import argparse
import json
import math
import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import matplotlib
import matplotlib.ticker
from matplotlib.figure import Figure


def figure_text(value):
    """Three significant digits, or all that come before the point."""
    magnitude = math.floor(math.log10(abs(value))) if value else 2
    return f"{value:,.{max(0, 2 - magnitude)}f}"


@dataclass
class Comparison:
    heading: str
    value: float
    suffix: str
    target: float | None
    met: bool

    def text(self):
        shown = figure_text(self.value) + self.suffix
        if self.target is None:
            return shown
        verdict = "met" if self.met else "**not met**"
        return f"{shown} ({round(self.target, 2):,g}{self.suffix}: {verdict})"


class Row:
    def __init__(self, line):
        self.name = line["row"]
        self.samples = line["samples"]
        self.medians = {name: median(values) for name, values in self.samples.items()}
        self.lower_is_better = line["better"] == "lower"
        self.comparisons = {c.heading: c for c in map(self.compare, line["targets"])}

    def compare(self, target):
        name = target["ours"]
        ours = self.medians[name]
        if "limit" in target:
            limit = target["limit"]
            met = ours <= limit if self.lower_is_better else ours >= limit
            return Comparison(f"{name} against its target", ours, "", limit, met)
        others = [self.medians[other] for other in target["against"]]
        better, worse = (min(others), ours) if self.lower_is_better else (ours, max(others))
        if min(better, worse) <= 0:
            raise SystemExit(f"row {self.name}: a figure is too small to give a ratio")
        rival = target["against"][0] if len(others) == 1 else "best peer"
        ratio = better / worse
        wanted = target["ratio"]
        return Comparison(f"{name} against {rival}", ratio, "×", wanted or None, ratio >= wanted)


class Table:
    def __init__(self, lines):
        self.about = lines[0]
        self.rows = [Row(line) for line in lines]
        self.contestants = list(dict.fromkeys(n for row in self.rows for n in row.medians))
        self.headings = list(dict.fromkeys(h for row in self.rows for h in row.comparisons))

    def sample_count(self):
        return min(len(values) for row in self.rows for values in row.samples.values())

    def spread(self):
        spreads = [
            (max(values) - min(values)) / abs(median(values))
            for row in self.rows
            for values in row.samples.values()
            if median(values)
        ]
        return median(spreads or [0])

    def verdicts(self):
        """For the summary: one line for each comparison that has a target."""
        title = self.about["title"]
        anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
        for heading in self.headings:
            found = {row.name: row.comparisons.get(heading) for row in self.rows}
            judged = {name: c for name, c in found.items() if c and c.target is not None}
            missed = [name for name, comparison in judged.items() if not comparison.met]
            if judged:
                verdict = f"**not met** at {'; '.join(missed)}" if missed else "met"
                count = f"{len(judged) - len(missed)} of {len(judged)}"
                yield [f"[{title}](#{anchor})", heading, count, verdict]

    def cells(self, row):
        yield row.name
        for name in self.contestants:
            yield figure_text(row.medians[name]) if name in row.medians else ""
        for heading in self.headings:
            yield row.comparisons[heading].text() if heading in row.comparisons else ""

    def section(self, page):
        about = self.about
        header = [about["row_heading"], *self.contestants, *self.headings]
        parts = [
            f"## {about['title']}",
            about["method"],
            markdown_table(header, map(self.cells, self.rows), "--:"),
            f"In {about['unit']}; {about['better']} is better. "
            f"Samples: {self.sample_count()}, spread {self.spread():.0%}. Table `{about['table']}`.",
        ]
        if about["plot"]:
            file = f"plots/{about['table']}.svg"
            self.plot(page.parent / file)
            parts.append(f"![{about['title']}]({file})")
        return "\n\n".join(parts)

    def plot(self, file):
        figure = Figure(figsize=(7, 3), layout="constrained")
        axes = figure.subplots()
        # A variant of another row, such as "100,000 aged", is no step along the axis.
        names = {row.name for row in self.rows}
        rows = [row for row in self.rows if row.name.rpartition(" ")[0] not in names]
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

    def tick_multiples(self):
        values = [value for row in self.rows for value in row.medians.values()]
        return [1] if max(values) > 300 * min(values) else [1, 2, 5]


def markdown_table(header, rows, alignment="---"):
    lines = [header, ["---"] + [alignment] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in line) + " |" for line in lines)


def output_of(*command):
    english = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, capture_output=True, text=True, env=english).stdout.strip()


def machine(build_folder, packages):
    processor = dict(re.findall(r"^\s*([^:\n]+):\s+(.*)$", output_of("lscpu"), re.MULTILINE))
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build_folder / "CMakeCache.txt").read_text(), re.M))
    compiler = output_of(cache["CMAKE_CXX_COMPILER"], "--version").splitlines()[0]
    virtual = ", virtual" if "Hypervisor vendor" in processor else ""
    rows = [
        ["Processor", f"{processor.get('Model name')}, {os.cpu_count()} cores{virtual}"],
        ["System", f"Linux {platform.release().split('-')[0]}, {' '.join(platform.libc_ver())}"],
        ["Load average", f"{os.getloadavg()[1]:.1f} over the last 5 minutes; a quiet run gives about 1"],
        ["Compiler", f"{compiler}, `{cache['CMAKE_CXX_FLAGS_RELEASE']}`"],
    ]
    if packages and shutil.which("dpkg-query"):
        listing = "${Package} ${source:Upstream-Version}\n"
        versions = output_of("dpkg-query", "-Wf", listing, *packages).splitlines()
        rows.append(["Debian's packages", ", ".join(versions)])
    return markdown_table(["Measured on", ""], rows)


def read_tables(files):
    by_id = {}
    for file in files:
        for line in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
            if line["version"] != 1:
                raise SystemExit(f"{file} is from another version; run the benchmarks again")
            by_id.setdefault(line["table"], []).append(line)
    return [Table(lines) for lines in by_id.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, help="the Markdown file to write; plots/ goes beside it")
    parser.add_argument("samples", type=Path, nargs="+", help="BUILD/bench/GROUP.jsonl")
    parser.add_argument("--introduction", type=Path, required=True, help="how the page begins")
    parser.add_argument("--packages", nargs="*", help="Debian packages whose versions to state")
    options = parser.parse_args()

    tables = read_tables(options.samples)
    rounds = min(table.sample_count() for table in tables)
    verdicts = [line for table in tables for line in table.verdicts()]
    parts = [
        options.introduction.read_text(encoding="utf-8").replace("{rounds}", str(rounds)).rstrip(),
        machine(options.samples[0].resolve().parents[1], options.packages),
    ]
    if verdicts:
        parts += ["## Targets", markdown_table(["Work", "Comparison", "Rows met", ""], verdicts)]
    parts += [table.section(options.page) for table in tables]
    options.page.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
