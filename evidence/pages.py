"""The parts of docs/ that are written from measurements."""
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"
AE_CONFORM = BUILD / "bin" / "ae-conform"


def table(heading, rows):
    def line(cells):
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(heading), "|" + "---|" * len(heading), *map(line, rows)])


def clause_link(clause):
    return f"[{clause}](../SPEC.md#{clause.lower()})"


def publish(page, **parts):
    """Replaces what stands between <!-- generated NAME --> and <!-- end --> in a page."""
    path = ROOT / "docs" / page
    text = path.read_text()
    for name, contents in parts.items():
        opening = f"<!-- generated {name} -->\n"
        text, count = re.subn(f"{opening}.*?<!-- end -->",
                              lambda _: f"{opening}{contents}\n<!-- end -->", text, flags=re.S)
        if count != 1:
            raise SystemExit(f"docs/{page} should have one part called {name}, and has {count}")
    path.write_text(text)
    print(f"Updated docs/{page}")
