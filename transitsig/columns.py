"""Output columns are declared once, as dataclass fields. The writer and the docs follow."""

from dataclasses import field
from typing import Any


def column(meaning: str) -> Any:
    """Mark a dataclass field (float, int, bool or str) as a column of the same name."""
    return field(metadata={"meaning": meaning})
