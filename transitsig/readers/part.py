"""One file, table or pair of arrays, read and cut into segments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from transitsig.core.errors import InputError
from transitsig.core.lightcurve import Segment
from transitsig.core.settings import Settings
from transitsig.readers.files import read_file
from transitsig.readers.objects import is_table, sheet_from_arrays, sheet_from_table
from transitsig.readers.photometry import extract_photometry
from transitsig.readers.segments import split_segments
from transitsig.readers.sheet import Photometry


@dataclass(frozen=True)
class Part:
    source: Photometry
    segments: tuple[Segment, ...]


def read_part(item: Any, name: str, settings: Settings) -> Part:
    """`name` is put before any complaint."""
    try:
        with np.errstate(all="ignore"):  # inputs hold signalling NaNs and values of any size
            if isinstance(item, Path):
                sheet, checksum, archived = read_file(item)
            else:
                sheet = sheet_from_table(item) if is_table(item) else sheet_from_arrays(item)
                checksum, archived = "", False
            photometry = extract_photometry(sheet, settings, name, checksum, archived=archived)
            return Part(photometry, tuple(split_segments(photometry)))
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
