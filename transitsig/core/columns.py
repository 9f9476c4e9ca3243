"""Output columns are declared once, as dataclass fields. The writer and the docs follow."""

from collections.abc import Iterator
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, get_type_hints


@dataclass(frozen=True, eq=False)  # so that a tuple of them is quick to look up
class Column:
    name: str
    kind: type  # float, int, bool or str
    meaning: str


def column(meaning: str, default: Any = MISSING) -> Any:
    """Mark a dataclass field (float, int, bool or str) as a column of the same name."""
    return field(default=default, metadata={"meaning": meaning})


@cache
def columns_of(declaration: type) -> tuple[Column, ...]:
    kinds = get_type_hints(declaration)
    return tuple(
        Column(item.name, kinds[item.name], item.metadata["meaning"])
        for item in fields(declaration)
        if "meaning" in item.metadata
    )


def cells_of(*parts: Any) -> Iterator[tuple[str, Any]]:
    """The name and value of every column that these dataclass instances declare."""
    for part in parts:
        for item in columns_of(type(part)):  # type: ignore[arg-type]
            yield item.name, getattr(part, item.name)
