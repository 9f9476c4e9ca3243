import runpy
from pathlib import Path

from transitsig.cli.group import COMMANDS
from transitsig.results.schema import TABLES

DOCS = Path(__file__).parents[1] / "docs"


def test_the_generated_tables_are_current():
    generate = runpy.run_path(str(DOCS / "generate.py"))
    for page in generate["PAGES"]:
        text = page.read_text("utf-8")
        assert text == generate["refreshed"](text), f"{page.name} is out of date: run `make docs`"


def test_every_table_and_command_is_documented():
    results, usage = ((DOCS / name).read_text("utf-8") for name in ("results.md", "usage.md"))
    assert [name for name in TABLES if f"<!-- generated: {name} -->" not in results] == []
    assert [name for name in COMMANDS if f"`{name}" not in usage] == []
