from dataclasses import astuple

import numpy as np
import pytest

from transitsig.core.settings import Settings
from transitsig.detect.detection import detect
from transitsig.detect.posterior import Posterior, periodic
from transitsig.events.matched_filter import Events
from transitsig.pipeline import learn_events, plan_search
from transitsig.simulation import simulate
from transitsig.vetting.assessment import assess, unfitted
from transitsig.vetting.singles import find_single_transits


class Bench:
    """A simulated star whose noise is learned once. Signals are added to it afterwards."""

    def __init__(self, mission, **options):
        self.lightcurve = simulate(mission, **options).lightcurve()
        plan = plan_search(self.lightcurve, Settings())
        self.star, self.quiet = plan.star, learn_events(self.lightcurve, plan, Settings())
        self.time = self.quiet.noise.bins.time
        self.exposure = float(self.quiet.noise.bins.exposure[0])

    def events(self, signal):
        """`signal` is a flux at each bin, or has a method that gives it."""
        flux = signal.flux(self.time, self.exposure) if hasattr(signal, "flux") else signal
        return Events(self.quiet.noise.with_signals(self.quiet.noise.signals - flux), self.quiet)

    def assess(
        self,
        signal,
        ephemeris=None,
        lightcurve=None,
        star=None,
        significant=True,
        limits=(None, None),
    ):
        events = signal if isinstance(signal, Events) else self.events(signal)
        settings = Settings(period_min=limits[0], period_max=limits[1])
        posterior = Posterior.of(events, plan_search(self.lightcurve, settings, star))
        (template,) = periodic(*astuple(ephemeris or signal.ephemeris))
        judge = assess if significant else unfitted
        return judge(posterior, detect(posterior, template, "grid"), lightcurve or self.lightcurve)

    def singles(self, signal):
        return find_single_transits(self.events(signal), self.lightcurve, self.star, 0.01)

    def times(self, ephemeris):
        return ephemeris.times(self.time[0], self.time[-1])

    def train(self, planet, depths=1.0, delays=0.0):
        """A planet's flux with a factor on the depth and a delay for each transit."""
        times = self.times(planet.ephemeris)
        flux = np.zeros(len(self.time))
        for time, depth, delay in np.broadcast(times, depths, delays):
            near = abs(self.time - time) < planet.period / 2
            flux[near] = depth * planet.flux(self.time[near] - delay, self.exposure)
        return flux


@pytest.fixture(scope="session")
def kepler():
    """From day 131.5 to 501.5, with a gap in the last of every 31 days."""
    return Bench("kepler", days=370, seed=1)


@pytest.fixture(scope="session")
def tess():
    return Bench("tess", seed=2)
