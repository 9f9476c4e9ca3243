"""Gaussian noise with Kepler-90's spectrum, planets to put in it, and the search for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from scipy import fft

from transitsig import Settings, pipeline
from transitsig.core.arrays import Floats
from transitsig.core.lightcurve import LightCurve, Segment
from transitsig.core.transit import Ephemeris
from transitsig.detect.detection import Detection
from transitsig.detect.plan import Plan
from transitsig.detect.posterior import Posterior, periodic
from transitsig.detect.scan import Peaks, scan
from transitsig.detect.selection import best_detection, refined_peaks
from transitsig.detect.train_kernel import EPOCH, PERIOD
from transitsig.events.matched_filter import Events
from transitsig.simulation import MISSIONS

PRIORS = ("circular", "wide", "realistic")
PLAIN = "likelihood ratio"  # the test that ranks the wide prior's templates by SNR alone
INTEGRATORS = ("grid", "cubature", "laplace")
CADENCE = MISSIONS["kepler"].cadence
_CLIMB_ROUNDS = 12
_UNSEEN_DAYS = 40  # keep the end of a periodic series apart from its start


def noise_power(
    frequency: Floats,
    white_ppm: float,
    spot_power: float,
    spot_frequency: float,
    spot_slope: float,
    granule_power: float,
    granule_frequency: float,
) -> Floats:
    """Scaled so that white noise has its variance. Frequencies are in cycles a day."""
    spots = spot_power / (1 + (frequency / spot_frequency) ** spot_slope)
    granules = granule_power / (1 + (frequency / granule_frequency) ** 2)
    return (1e-6 * white_ppm) ** 2 * (1 + spots + granules)


def displaced(top: Floats, offsets: Floats) -> Floats:
    """Templates near (period, epoch, duration), at offsets in period, epoch and ln duration."""
    return periodic(*(top[:2] + offsets[:, :2]).T, top[2] * np.exp(offsets[:, 2]))


def peak_widths(top: Floats, days: float) -> Floats:
    """Roughly how far a weak peak reaches along those three axes."""
    period, _, duration = top[:3]
    return np.array([0.6 * duration * period / days, 0.2 * duration, 0.3])


@dataclass(frozen=True)
class Search:
    """One light curve, scanned under one prior."""

    posterior: Posterior
    peaks: Peaks

    @property
    def plan(self) -> Plan:
        return self.posterior.plan

    @property
    def events(self) -> Events:
        return self.posterior.events

    def best(self) -> Detection:
        return best_detection(self.posterior, self.peaks, "grid")

    def summit(self, template: Floats) -> tuple[Posterior, Floats]:
        """The exact posterior of this peak, and its very top, with the epoch amid the transits."""
        (top,), train = self.posterior.climb(template, _CLIMB_ROUNDS, 0.5)
        top[EPOCH] += round(train.centre[0]) * top[PERIOD]
        return self.posterior.exact(top)[0], top

    def highest(self) -> tuple[Ephemeris, float]:
        """The peak of most E + U, and its SNR. U is constant but for the realistic prior."""
        posterior, top = self.summit(refined_peaks(self.posterior, self.peaks).templates[0])
        return Ephemeris(*top[:3]), float(posterior.measure(top).snr[0])


class SyntheticStar:
    """Evenly sampled and without gaps, as in the paper."""

    def __init__(self, config: SimpleNamespace):
        self.settings = Settings(**config.search)
        self.time = np.arange(0, config.days, CADENCE)
        self._size = fft.next_fast_len(int((config.days + _UNSEEN_DAYS) / CADENCE), real=True)
        self._root_power = np.sqrt(
            noise_power(fft.rfftfreq(self._size, CADENCE), **config.spectrum)
        )

    def noise(self, rng: np.random.Generator) -> Floats:
        white = fft.rfft(rng.normal(size=self._size))
        return fft.irfft(white * self._root_power, self._size)[: len(self.time)]

    def whitened(self, signal: Floats) -> Floats:
        """Eq. 35, with the true spectrum: the norm of the result is the signal's true SNR."""
        return fft.irfft(fft.rfft(signal, self._size) / self._root_power, self._size)

    def at_snr(self, signal: Floats, snr: float) -> Floats:
        return signal * snr / np.linalg.norm(self.whitened(signal))

    def searches(self, flux: Floats, priors: tuple[str, ...] = PRIORS) -> Iterator[Search]:
        """The first stages of `transitsig.search`. The noise is learned from the series itself."""
        lightcurve = LightCurve("synthetic", (Segment(self.time, flux, CADENCE),))
        plans = [
            pipeline.plan_search(lightcurve, self.settings.updated({"prior": prior}))
            for prior in priors
        ]
        widest = max(plans, key=lambda plan: plan.duration_range[1])
        events = pipeline.learn_events(lightcurve, widest, self.settings)
        for plan in plans:
            posterior = Posterior.of(events, plan)
            yield Search(posterior, scan(posterior))
