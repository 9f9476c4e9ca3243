"""Rewrite the tables in the docs that follow from declarations in the code: `make docs`."""

import re
from dataclasses import fields
from pathlib import Path

from transitsig.core.settings import Settings, describe
from transitsig.results.curves import CURVE_COLUMNS
from transitsig.results.schema import TABLES
from transitsig.survey.schema import SURVEY_TABLES

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
PAGES = [
    Path(__file__).with_name(name)
    for name in ("usage.md", "results.md", "surveys.md", "follow-up.md")
]


def table(name):
    if name == "settings":
        header = ("Setting", "Value", "Stage", "Meaning")
        rows = [
            (f"`{item.name}`", item.metadata["kind"].metavar.lower().replace("|", ", "),
             item.metadata["stage"], describe(item))
            for item in fields(Settings)
        ]  # fmt: skip
    else:
        header = ("Column", "Type", "Meaning")
        columns = (TABLES | CURVE_COLUMNS | SURVEY_TABLES)[name]
        rows = [(f"`{item.name}`", item.kind.__name__, item.meaning) for item in columns]
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |\n" for line in lines)


def refreshed(text):
    return _BLOCK.sub(lambda block: block[1] + table(block[2]) + block[3], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
