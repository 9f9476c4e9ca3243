"""The two templates that serve one table: centred on a bin, and half a bin later.

They share an array with their squares and the filter's answers to them, two rows for each.
"""

from typing import NamedTuple

from transitsig.core.arrays import Floats
from transitsig.core.compiled import subroutine
from transitsig.core.vectors import dot
from transitsig.events.kernels import exposed_template

SQUARES, ANSWERS, ROWS = 2, 4, 6
NO_TIES = 0.0137  # on an even cadence rounding errors would decide them


class Span(NamedTuple):
    """Bins with no long gap among them, and the entries of one table that lie there."""

    low: int
    high: int
    table: int
    begin: int
    stop: int
    duration: float
    spacing: float
    size: int  # of the templates
    unit: float  # D / Σm² far from gaps


@subroutine
def lay_templates(duration: float, spacing: float, exposure: float, models: Floats) -> int:
    """Returns their length. In its row, each template or square is followed by its sum."""
    middle = int((duration + exposure) / spacing / 2 - NO_TIES)
    size = 2 * middle + 2
    models[:, size] = 0
    for place in range(size):
        for shape in range(2):
            value = exposed_template(spacing * (place - middle - shape / 2), duration, exposure)
            models[shape, place], models[SQUARES + shape, place] = value, value * value
            models[shape, size] += value
            models[SQUARES + shape, size] += value * value
    return size


@subroutine
def lay_answers(entries: Floats, lag_zero: int, order: int, size: int, models: Floats) -> None:
    """What `local_information` asks for, of each template."""
    for shape in range(2):
        answer, at = models[ANSWERS + shape], shape * models.shape[1]
        for row in range(-order, size + order):
            low, high = max(row - order, 0), min(row + order + 1, size)
            answer[row + order] = dot(entries, lag_zero + low - row, models, at + low, high - low)
        answer[size + 2 * order] = dot(answer, order, models, at, size)
