"""The fast filter against dense linear algebra, on noise whose covariance is known."""

from dataclasses import replace
from functools import cache

import batman
import numpy as np
import pytest
from core_samples import CADENCE, rows_for
from scipy import linalg

from transitsig import Settings, search
from transitsig.core.lightcurve import LightCurve, Segment
from transitsig.core.transit import LIMB_DARKENING, template
from transitsig.detect.posterior import Posterior, periodic
from transitsig.events.matched_filter import Events
from transitsig.noise import precision
from transitsig.noise.bins import LONGEST_BRIDGED_GAP
from transitsig.noise.precision import Precision
from transitsig.pipeline import ingest, plan_search, whiten
from transitsig.simulation import make_planet

WHITE = 1e-4
GAUSSIAN = Settings(noise="gaussian", threads=1)
# Amplitudes of granulation, which forgets in an hour, and of spots, which take days.
STARS = {"white": (0, 0), "granulated": (1e-4, 0), "spotted": (5e-5, 1e-3)}
# First cadence and length.
GAPS = {"one cadence": (300, 1), "two hours": (500, 6), "half a day": (750, 25),
        "a day": (1050, 50), "four days": (1400, 200)}  # fmt: skip
CADENCES = np.setdiff1d(
    np.arange(2000), np.concatenate([a + np.arange(n) for a, n in GAPS.values()])
)


def covariance(star, lag):
    granulation, spots = STARS[star]
    days = abs(lag) * CADENCE
    red = granulation**2 * np.exp(-days / 0.04) + spots**2 * (1 + days / 1.5) * np.exp(-days / 1.5)
    return red + WHITE**2 * (lag == 0)


def true_power(star, bins):
    lag = np.r_[np.arange(bins), np.arange(bins - 2, 0, -1)]
    return np.fft.rfft(covariance(star, lag)).real


class KnownNoise:
    """One series, with the filter for its true spectrum and the dense inverse of its covariance."""

    def __init__(self, star, cadences, errors=None):
        # The noise model lets the flux jump across a long gap, as it does after a downlink.
        piece = np.cumsum(np.diff(cadences, prepend=0) > LONGEST_BRIDGED_GAP + 1)
        matrix = covariance(star, cadences[:, None] - cadences) * (piece[:, None] == piece)
        if errors is not None:  # in units of a good point's
            matrix += WHITE**2 * np.diag(errors**2 - 1)
        self.time, self.inverse = cadences * CADENCE, linalg.inv(matrix, assume_a="pos")
        draws = np.random.default_rng(0).normal(size=len(cadences))
        self.flux = linalg.cholesky(matrix, lower=True) @ draws
        lightcurve = LightCurve("", (Segment(self.time, self.flux, CADENCE, flux_err=errors),))
        noise, self.plan = whiten(lightcurve, GAUSSIAN), plan_search(lightcurve, GAUSSIAN)
        (learned,) = noise.spectra
        power = true_power(star, len(learned.power))
        spectrum = replace(learned, power=power, white=WHITE**2, points=np.inf)
        self.noise = replace(noise, spectra=(spectrum,), gap_costs=None)

    def on_bins(self, values):
        bins = np.full(len(self.noise.flux), 1.0)  # what lies in a gap must not matter
        bins[self.noise.bins.observed] = values
        return bins

    def snr_both_ways(self, times, duration):
        """Of a transit at each time, of SNR 20 plus noise: the filter's, and the dense one."""
        fast, dense = [], []
        for time in times:
            model = -template(self.time - time, duration, CADENCE)
            weights = self.inverse @ model
            weights /= np.sqrt(weights @ model)
            flux = self.flux + 20 * model / (weights @ model)
            events = Events(self.noise)
            events = events.with_weighted(self.noise.precision.weigh(self.on_bins(flux)))
            (lone,) = periodic(1000.0, time, duration)
            posterior, _ = Posterior.of(events, self.plan).exact(lone)
            fast.append(posterior.measure(lone).snr[0])
            dense.append(weights @ flux)
        return np.array(fast), np.array(dense)


@cache
def with_gaps(star):
    return KnownNoise(star, CADENCES)


@pytest.mark.parametrize("noisy", [0, 0.15], ids=["equal errors", "some noisy points"])
@pytest.mark.parametrize("star", STARS)
def test_weighing_agrees_with_a_dense_inverse(star, noisy):
    rng = np.random.default_rng(1)
    kept = rng.random(1200) > 0.05
    kept[400:410] = kept[700:740] = False
    errors = np.where(rng.random(1200) < noisy, rng.uniform(1.5, 10, 1200), 1)[kept]
    known = KnownNoise(star, np.flatnonzero(kept), errors)
    seen = known.noise.bins.observed
    for vector in (known.flux, rng.normal(size=len(known.flux))):
        weighted, dense = (
            known.noise.precision.weigh(known.on_bins(vector)),
            known.inverse @ vector,
        )
        assert abs(weighted[seen] - dense).max() < 0.01 * dense.std()
        assert not weighted[~seen].any()


@pytest.mark.parametrize("hours", [1, 3, 10])
@pytest.mark.parametrize("star", STARS)
def test_snr_agrees_with_dense_least_squares(star, hours):
    fast, dense = with_gaps(star).snr_both_ways([3.0, 12.713, 25.326, 36.94], hours / 24)
    assert fast == pytest.approx(dense, rel=0.02)


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("star", STARS)
def test_snr_agrees_with_dense_least_squares_at_the_edge_of_a_gap(star, gap):
    first, length = GAPS[gap]
    opens, closes = (first - 0.5) * CADENCE, (first + length - 0.5) * CADENCE
    for duration in (2 / 24, 7 / 24):
        clear = duration * np.array([0.1, 0.5, 1.0])  # cut by the gap, touching it, and near it
        fast, dense = with_gaps(star).snr_both_ways(np.r_[opens - clear, closes + clear], duration)
        assert fast == pytest.approx(dense, rel=0.02)


@pytest.mark.parametrize("star", STARS)
def test_the_information_of_short_models_and_of_trains_is_that_of_the_whole_product(star):
    """With masks and scattered holes, so that many gaps lie within each model's reach."""
    rng, known = np.random.default_rng(2), with_gaps(star).noise
    holes = known.bins.within(np.arange(1.0, 40, 1.3), 0.12) | (rng.random(len(known.flux)) < 0.05)
    events = Events(replace(known, removed=holes))
    first = np.r_[0, rng.integers(0, len(holes) - 30, 60), len(holes) - 30]
    models = rng.uniform(0.5, 1, (len(first), 30))
    placed = np.zeros((len(first), len(holes)))
    np.put_along_axis(placed, first[:, None] + np.arange(30), models, axis=1)
    whole = [model @ events.noise.precision.weigh(model) for model in placed]
    assert events.noise.precision.information(first, models) == pytest.approx(whole, rel=0.01)

    times = np.arange(0.01, 45, 1.77)
    train = events.train(times, 0.3)
    assert events.train_information(times, 0.3) == pytest.approx(train @ events.weigh(train, 0.3))


@pytest.mark.parametrize("bins", [0.4, 1, 2.3, 3.9, 5, 17.2])
def test_the_compiled_template_is_the_plain_one_up_to_the_ends_of_the_data(bins):
    events, duration = Events(with_gaps("white").noise), bins * CADENCE
    time = events.bins.time
    for middle in np.r_[time[0], time[299], time[-1]] + CADENCE * np.linspace(-3, 3, 13)[:, None]:
        plain = template(time - middle[:, None], duration, events.bins.exposure).sum(axis=0)
        assert events.train(middle, duration) == pytest.approx(
            plain * events.noise.usable, abs=1e-6
        )


def test_a_transit_inside_a_gap_counts_for_nothing():
    first, length = GAPS["half a day"]
    times = CADENCE * np.array([first + length / 2, first - 0.5, first - 50])
    overlap, information, covered, _ = Events(with_gaps("spotted").noise).measure(times, 0.2)
    assert overlap[0] == information[0] == 0
    assert covered == pytest.approx([0, 0.5, 1], abs=0.01)


@pytest.mark.parametrize("before", [[], [10.9, 20.0]], ids=["masks added", "masks moved"])
def test_tables_that_borrow_from_an_earlier_model_are_those_made_afresh(before):
    noise = with_gaps("spotted").noise
    earlier = Events(replace(noise, removed=noise.bins.within(np.array(before), 0.2)))
    masked = replace(earlier.noise, removed=earlier.bins.within(np.array([3.0, 10.4, 35.0]), 0.2))
    fresh, borrowed = Events(replace(masked, gap_costs=None)), Events(masked)
    assert abs(fresh.tables.factors - earlier.tables.factors)[:, 0].max() > 0.5
    assert borrowed.tables.factors == pytest.approx(fresh.tables.factors, abs=0.03)
    assert borrowed.entries.covered == pytest.approx(fresh.entries.covered, abs=1e-6)
    assert borrowed.entries.snr == pytest.approx(fresh.entries.snr, rel=0.03, abs=1e-6)


@pytest.mark.parametrize("star", ["granulated", "spotted"])
def test_transforms_give_the_product_that_the_sums_do(star, monkeypatch):
    noise = with_gaps(star).noise
    by_sums = Precision(noise.runs, noise.spectra).weigh(noise.flux)
    monkeypatch.setattr(precision, "_WORTH_A_TRANSFORM", 0)
    by_transforms = Precision(noise.runs, noise.spectra).weigh(noise.flux)
    assert by_transforms == pytest.approx(by_sums, abs=1e-9 * abs(by_sums).max())
    assert not np.array_equal(by_transforms, by_sums)


def test_the_tables_know_how_much_of_each_transit_has_data():
    events = Events(with_gaps("spotted").noise)
    tables, entries = events.tables, events.entries
    for table in np.flatnonzero(tables.durations > 0.2):
        own = slice(*entries.first[table : table + 2])
        slots = entries.place[own] - tables.offsets[table]
        times = events.series.origin + slots * tables.steps[table]
        covered = events.measure(times, tables.durations[table])[2]
        assert covered.min() == 0
        assert entries.covered[own] == pytest.approx(covered, abs=0.04)


def test_the_tables_hold_the_snr_that_the_filter_gives_at_their_times():
    events = Events(with_gaps("spotted").noise)
    tables, entries = events.tables, events.entries
    for table in np.flatnonzero((tables.durations > 0.1) & (tables.durations < 0.4)):
        own = slice(*entries.first[table : table + 2])
        times = (
            events.series.origin
            + (entries.place[own] - tables.offsets[table]) * tables.steps[table]
        )
        seen = entries.covered[own] > 0.9
        misfit = (entries.snr[own] - events.snr(times, tables.durations[table]))[seen]
        assert misfit.std() < 0.2


@cache
def four_years(star):
    """Months of 1450 cadences with independent noise, and the Cholesky factor of each."""
    month = np.delete(np.arange(1450), np.r_[200, 600:605, 900:930])
    factor = linalg.cholesky(covariance(star, month[:, None] - month), lower=True)
    time = CADENCE * (1550 * np.arange(46)[:, None] + month)
    return time, np.random.default_rng(2).normal(size=time.shape) @ factor.T, factor


@pytest.mark.parametrize("star", STARS)
def test_the_learned_spectrum_is_the_true_one(star):
    time, flux, _ = four_years(star)
    (spectrum,) = whiten(ingest((time.ravel(), 1 + flux.ravel()), GAUSSIAN), GAUSSIAN).spectra
    ratio = spectrum.power / true_power(star, len(spectrum.power))
    for low in (0.375, 0.75, 1.5, 3, 6, 12):  # octaves, in cycles a day
        band = ratio[(low <= spectrum.frequency) & (spectrum.frequency < 2 * low)]
        modes = low * time.size * CADENCE
        assert band.mean() == pytest.approx(1, abs=0.02 + 3 / np.sqrt(modes))
        assert abs(np.log(band)).max() < np.log(1.5)


@pytest.mark.parametrize("star", STARS)
def test_a_search_reports_the_snr_that_the_true_covariance_gives(star):
    time, flux, factor = four_years(star)
    planet = make_planet(23.7, 250, epoch=5.0)
    model = planet.flux(time.ravel(), CADENCE).reshape(time.shape)
    white_model, white_flux = (
        linalg.solve_triangular(factor, each.T, lower=True) for each in (model, flux + model)
    )
    dense = (white_model * white_flux).sum() / np.linalg.norm(white_model)
    settings = replace(GAUSSIAN, period_min=10, period_max=50, stellar_density=1)
    rows = search((time.ravel(), 1 + (flux + model).ravel()), settings).candidates
    (row,) = rows_for(planet, rows, time.ravel())
    assert row["snr"] == pytest.approx(dense, rel=0.02)


def batman_dip(time, exposure, radius_ratio, limb_darkening):
    """A central transit, and its duration."""
    orbit = batman.TransitParams()
    orbit.t0, orbit.per, orbit.rp, orbit.a, orbit.inc = 0, 10, radius_ratio, 20, 90
    orbit.ecc, orbit.w, orbit.limb_dark, orbit.u = 0, 90, "quadratic", list(limb_darkening)
    model = batman.TransitModel(orbit, time, supersample_factor=101, exp_time=exposure)
    return 1 - model.light_curve(orbit), orbit.per / np.pi * np.arcsin((1 + orbit.rp) / orbit.a)


@pytest.mark.parametrize("minutes", [2, 30, 120])
def test_the_template_is_a_limb_darkened_transit_averaged_over_the_exposure(minutes):
    time, exposure = np.linspace(-0.2, 0.2, 401), minutes / 1440
    dip, duration = batman_dip(time, exposure, 0.04, LIMB_DARKENING)
    depth = batman_dip(np.zeros(1), 1e-6, 0.04, LIMB_DARKENING)[0]
    assert template(time, duration, exposure) == pytest.approx(dip / depth, abs=0.01)


@pytest.mark.parametrize("radius_ratio", [0.01, 0.1])
@pytest.mark.parametrize("limb_darkening", [(0.3, 0.3), (0.65, 0.1)])
def test_one_template_keeps_the_snr_of_other_planets_and_stars(radius_ratio, limb_darkening):
    time = np.linspace(-0.2, 0.2, 401)
    dip, duration = batman_dip(time, CADENCE, radius_ratio, limb_darkening)
    models = template(time, duration * np.linspace(0.85, 1.1, 26)[:, None], CADENCE)
    assert (models @ dip / np.linalg.norm(models, axis=1)).max() > 0.998 * np.linalg.norm(dip)
