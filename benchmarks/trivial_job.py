"""A star that takes no time, so that a batch of them measures the batch alone."""

import zlib
from functools import cache

import numpy as np

from transitsig.results.result import records
from transitsig.results.schema import TABLES
from transitsig.survey.journal import pack
from transitsig.survey.runner import Product
from transitsig.survey.star_job import StarTask

_ROWS = {"candidates": 1, "transits": 10, "targets": 1}  # as for a typical TESS sector
_ONE_IN = 20  # stars has a significant signal


@cache
def _filler() -> dict[str, np.ndarray]:
    """Every column of a real result."""
    rng = np.random.default_rng(0)
    values = {float: rng.random, int: lambda: 1, bool: lambda: False, str: lambda: "x" * 20}
    return {
        name: records(TABLES[name], [{c.name: values[c.kind]() for c in TABLES[name]}] * count)
        for name, count in _ROWS.items()
    }


def trivial_star(task: StarTask) -> Product:
    """Leave an empty result file, and return rows with a period of their own."""
    number = zlib.crc32(task.key.encode())
    candidates = _filler()["candidates"].copy()
    candidates["period_days"] = 0.5 * 26 ** (number / 2**32)
    candidates["period_err_days"] = 3e-4 * candidates["period_days"]
    candidates["disposition"] = "not_significant" if number % _ONE_IN else "candidate"
    targets = task.extended(_filler()["targets"], task.star.result_file, "")
    task.path.touch()
    tables = _filler() | {"candidates": candidates, "targets": targets}
    return Product(pack(tables), task.output_stamp())
