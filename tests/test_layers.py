"""Imports point down the list of layers."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "transitsig"
LAYERS = [
    {"core", "stats", "simulation"},
    {"noise"},
    {"events"},
    {"detect"},
    {"fit"},
    {"vetting"},
    {"readers", "results"},
    {"removal", "signals", "findings", "pipeline"},
    {"cli", "survey", "report", "__init__", "__main__"},
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}
# The tables are made from the findings, so this one module needs their type.
EXCEPTIONS = {("results/tabulate.py", "findings")}
MODULES = sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))


def imported_at_the_top(node):
    """The dotted names that are imported outside any function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            assert not child.level, "a relative import hides its layer"
            yield from (f"{child.module}.{alias.name}" for alias in child.names)
        elif not isinstance(child, ast.FunctionDef):
            yield from imported_at_the_top(child)


def upward_imports(module, source):
    own = HEIGHT[Path(module).parts[0].removesuffix(".py")]
    names = (name.split(".") for name in imported_at_the_top(ast.parse(source)))
    parts = {name[1] for name in names if name[0] == "transitsig" and len(name) > 1}
    # The version is the one name at the package's top that every layer may read.
    return {(module, part) for part in parts - {"__version__"} if HEIGHT.get(part, 99) > own}


def test_no_module_imports_from_a_higher_layer():
    upward = set()
    for module in MODULES:
        upward |= upward_imports(module, (PACKAGE / module).read_text(encoding="utf-8"))
    assert upward == EXCEPTIONS


@pytest.mark.parametrize(
    "source",
    [
        "import transitsig.fit.shape",
        "from transitsig import fit",
        "if True:\n    from transitsig.fit.shape import ShapePosterior",
    ],
)
def test_each_form_of_import_is_seen(source):
    assert upward_imports("noise/bins.py", source) == {("noise/bins.py", "fit")}
    assert not upward_imports("vetting/flags.py", source)
