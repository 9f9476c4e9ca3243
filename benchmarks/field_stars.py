"""The real stars of the folder `field`, which lies beside the light curves."""

from collections.abc import Sequence
from pathlib import Path

from common import real_data


def field_stars(groups: Sequence[str], most: int | None = None, prefix: str = "") -> list[Path]:
    """The files of these groups, or at most so many that are spread evenly through them."""
    field = real_data().parent / "field"
    paths = [path for group in groups for path in sorted((field / group).glob(f"{prefix}*.fits"))]
    count = min(most or len(paths), len(paths))
    return [paths[place * len(paths) // count] for place in range(count)]
