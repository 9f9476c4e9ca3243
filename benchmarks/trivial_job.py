"""A star that takes no time, so that a batch of them measures the batch alone."""

import zlib
from functools import cache

import numpy as np

from transitsig import Settings, search
from transitsig.simulation import make_planet, simulate
from transitsig.survey.journal import pack
from transitsig.survey.runner import Product
from transitsig.survey.star_job import StarTask

_ONE_IN = 20  # stars has a planet


@cache
def _tables(planet: bool) -> dict[str, np.ndarray]:
    star = simulate("tess", [make_planet(3.3, 800, 1327.0)] * planet)
    return search(star.arrays, Settings(threads=1)).tables


def trivial_star(task: StarTask) -> Product:
    """Leave an empty result file, and return a real search's rows with a period of their own."""
    number = zlib.crc32(task.key.encode())
    tables = dict(_tables(number % _ONE_IN == 0))
    tables["candidates"] = tables["candidates"].copy()
    tables["candidates"]["period_days"] = 0.5 * 26 ** (number / 2**32)
    tables["targets"] = task.extended(tables["targets"], task.star.result_file, "")
    task.path.touch()
    return Product(pack(tables), task.output_stamp())
