"""What the other stars of a survey say about a signal."""

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from handmade_survey import merge, signal, single, star
from hypothesis import given
from hypothesis import strategies as st

from transitsig.results.result import assemble
from transitsig.survey.shared_events import FLAG_BELOW_CHANCE, find_shared_events
from transitsig.survey.sky import Sky


def flagged(time):
    count = len(time)
    columns = {"time": time, "duration_hours": np.full(count, 4.0), "star": np.arange(count)}
    events = assemble(columns | {"mission": np.full(count, b"TESS")})
    return find_shared_events(events)[1] < FLAG_BELOW_CHANCE


@pytest.mark.parametrize("count", [10, 100, 1000, 10_000])
def test_unrelated_dips_are_rarely_flagged_however_many_there_are(count):
    rng = np.random.default_rng(0)
    shares = [flagged(rng.uniform(0, 27, count)).mean() for _ in range(10_000 // count)]
    assert np.mean(shares) < 0.04


@pytest.mark.parametrize(("others", "together"), [(5, 3), (100, 8), (1000, 40)])
def test_a_pile_up_is_flagged_among_unrelated_dips(others, together):
    rng = np.random.default_rng(0)
    time = np.r_[26.9 + rng.normal(0, 0.01, together), rng.uniform(0, 27, others)]
    assert flagged(time)[:together].all()


def test_one_dip_on_two_stars_is_the_spacecrafts(tmp_path):
    stars = [
        star("KIC 1", singles=[single(1590.90), single(1400.0)], missions="Kepler"),
        star("KIC 2", singles=[single(1590.92)], missions="Kepler"),
        star("TIC 3", singles=[single(1400.0)]),  # another spacecraft
        star("TIC 4", singles=[single(1700.0)]),
        star("TIC 4", singles=[single(1700.0)]),  # a second file of that star
    ]
    tables = merge(tmp_path, stars)
    singles = tables["single_transits"]
    assert singles["flags"].tolist() == ["shared_event", "", "shared_event", "", "", ""]
    assert singles["disposition"][:3].tolist() == ["false_alarm", "candidate", "false_alarm"]
    assert tables["survey"][["n_single_transits", "n_shared_single_transits"]].item() == (6, 2)


def test_a_periodic_signal_is_flagged_only_if_it_rests_on_the_shared_dip(tmp_path):
    def host(name, period, snrs):
        transits = [{"time": 1340.0 - n * period, "snr": snr} for n, snr in enumerate(snrs)]
        return star(name, [signal(period, 1340.0, flags="v_shape")], transits=transits)

    stars = [host("TIC 1", 9.1, [9.0, 3.0]), host("TIC 2", 2.2, [6.0] * 6)]
    stars += [star(f"TIC {number}", singles=[single(1340.01)]) for number in (3, 4)]
    rows = merge(tmp_path, stars)["candidates"]
    assert rows["flags"].tolist() == ["v_shape,shared_event", "v_shape"]
    assert rows["shared_event_stars"].tolist() == [2, 0]


def test_a_loose_match_of_ephemerides_counts_only_between_neighbours(tmp_path):
    def row(arcsec):
        rng = np.random.default_rng(0)
        pair = [signal(3.0, period_err_days=6e-3), signal(3.012, 1330.02, period_err_days=6e-3)]
        for one in pair:
            one["epoch_err_days"] = 0.015
        stars = [
            star(f"TIC {n + 1}", [one], ra_deg=10.0, dec_deg=n * arcsec / 3600)
            for n, one in enumerate(pair)
        ]
        for n in range(3, 80):
            other = signal(rng.uniform(2.4, 3.8), rng.uniform(1330, 1333))
            stars.append(star(f"TIC {n}", [other], ra_deg=float(20 + n), dec_deg=0.0))
        return merge(tmp_path / str(arcsec), stars)["candidates"][0]

    near, far = row(40), row(4000)
    assert near["shares_ephemeris_with"] == far["shares_ephemeris_with"] == "TIC 2"
    assert (near["flags"], far["flags"]) == ("shared_ephemeris", "")
    assert near["shared_ephemeris_arcsec"] == pytest.approx(40)


def test_a_row_that_only_a_given_ephemeris_made_significant_is_no_discovery(tmp_path):
    tables = merge(tmp_path, [star("TIC 1", [signal(3.0), signal(5.0, p_value=0.4)])])
    assert tables["candidates"]["targeted_only"].tolist() == [False, True]
    assert tables["survey"]["n_significant"] == 1


@given(st.lists(st.tuples(st.floats(0, 360), st.floats(-90, 90)), min_size=2, max_size=6))
def test_separations_agree_with_astropy(positions):
    ra, dec = np.transpose(positions)
    exact = SkyCoord(ra, dec, unit="deg")
    separations = Sky(ra, dec).separation(0, np.arange(len(ra)))
    assert separations == pytest.approx(exact[0].separation(exact).arcsec, abs=0.01)
