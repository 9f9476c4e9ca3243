"""The sinusoid through measured transit times."""

import numpy as np
import pytest

from transitsig.fit.measurements import Measurements
from transitsig.fit.swing import find_swing
from transitsig.fit.timing import Schedule


def swing_in(amplitude):
    """Of an orbit of one day, whose delays repeat every ten."""
    schedule = Schedule(1.0, 0.0, np.arange(40), np.zeros(40))
    delays = amplitude * np.sin(2 * np.pi * schedule.numbers / 10)
    return find_swing(schedule, Measurements(delays, np.full(40, 1e6), schedule.design), 0.001)


def test_a_swing_is_measured():
    swing = swing_in(0.05).swing
    assert (swing.amplitude, swing.period) == pytest.approx((0.05, 10), rel=0.01)


def test_no_swing_puts_a_transit_before_the_one_that_it_follows():
    assert swing_in(2.0) is None
