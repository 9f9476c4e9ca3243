import re
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from handmade import observed, row_of, table, with_table
from matplotlib.text import Text

from transitsig import SearchResult, Settings, search
from transitsig.cli.group import run
from transitsig.cli.summary import print_summary
from transitsig.core.orbit import Swing
from transitsig.report.document import pages, write_report
from transitsig.report.numbers import p_value_text, with_error
from transitsig.report.photometry import PageData, binned
from transitsig.report.timeline import Timeline
from transitsig.results.result import map_text, records
from transitsig.results.schema import TABLES
from transitsig.simulation import make_planet, simulate

PLANET = make_planet(3.1, 2000, 1326.0)


@pytest.fixture(scope="module")
def result():
    return search(simulate("tess", [PLANET]).arrays, Settings(stellar_density=1))


def panel(page, title):
    return next(axes for axes in page.axes if title in (axes.get_title("left"), axes.get_title()))


def test_the_command_draws_from_the_file_alone_and_changes_no_global_style(result, tmp_path):
    before = dict(matplotlib.rcParams.items())
    result.write(tmp_path / "r.h5")
    assert run(["report", str(tmp_path / "r.h5")]) == 0
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "r.pdf").read_bytes())) == 2
    assert dict(matplotlib.rcParams.items()) == before


def test_the_fold_shows_the_tabulated_values_and_the_data_follow_them(result):
    row, page = result.candidates[0], dict(pages(result))["-1"]
    fold = panel(page, "Folded transit and fit")
    scale = {"Flux (ppm)": 1, "Flux (ppt)": 1e3}[fold.get_ylabel()]
    hours, model = fold.lines[-1].get_data()
    assert -scale * model.min() == pytest.approx(row["depth_ppm"], rel=2e-3)
    assert np.ptp(hours[model < 0]) == pytest.approx(row["duration_hours"], abs=0.2)
    x, y = fold.lines[0].get_data()
    assert -scale * y[abs(x) < 0.4].mean() == pytest.approx(2000, rel=0.1)
    texts = [text.get_text() for text in page.findobj(Text)]
    assert with_error(row["period_days"], row["period_err_days"]) in texts


def texts_of(page):
    return [text.get_text() for text in page.findobj(Text)]


def test_the_river_winds_with_the_swing_that_is_drawn_over_the_residuals():
    planet = make_planet(2.3, 3000, 1327.0, swing=Swing(0.2, 17.0, 1338.0))
    page = observed([planet], [row_of(planet, ttv_perturber=2)]).plot(1)
    mesh = panel(page, "River").collections[0]
    hours, dimming = mesh.get_coordinates()[0, :, 0], -mesh.get_array()
    dimming = np.ma.masked_less(dimming, planet.depth / 2)
    centres = np.ma.average(0 * dimming + (hours[1:] + hours[:-1]) / 2, axis=1).compressed()
    assert centres == pytest.approx(24 * planet.swing.delay(1327 + 2.3 * np.arange(11)), abs=0.25)

    timing = panel(page, "Timing residuals")
    (place, minutes), curve = timing.lines[0].get_data(), timing.lines[-1].get_xydata()[:-1]
    due = place.astype(float) - minutes.astype(float) / 1440
    assert np.interp(due, *curve.T) == pytest.approx(minutes.astype(float), abs=0.1)
    assert "signal 2 predicts" in " ".join(texts_of(page))


def test_the_fold_and_the_single_transits_of_a_page_follow_the_rows_period():
    result = observed([PLANET])
    result.tables["transits"]["number"] = 2 * np.arange(len(result.tables["transits"]))
    hours, flux = panel(result.plot(1), "The 4 strongest transits").lines[0].get_data()
    assert flux[abs(hours) < 0.4].mean() == pytest.approx(-2, rel=0.1)


def test_given_ephemerides_and_extra_peaks_get_pages():
    weak = {"disposition": "not_significant", "snr": -0.5, "depth_ppm": -20.0}
    weak |= {"radius_ratio": np.nan, "period_days": 4.0}
    unseen = weak | {"period_days": 300.0, "epoch": 1200.0, "depth_ppm": np.nan, "snr": np.nan}
    rows = [
        row_of(PLANET, ln_bayes_binary=-7.25, ln_bayes_variability=-90.0, ln_bayes_defects=-50.0),
        row_of(PLANET, **weak, p_value_targeted=0.62, depth_limit_ppm=41.0, phase_coverage=0.9),
        row_of(PLANET, **unseen, p_value_targeted=1.0, phase_coverage=0.0),
        row_of(PLANET, **weak),
    ]
    result = observed([PLANET], rows)
    drawn = dict(pages(result))
    assert list(drawn) == ["", "-1", "-2", "-3"]
    assert "−7.2" in texts_of(drawn["-1"])
    assert {"0.62", "41", "90%"} <= set(texts_of(drawn["-2"]))
    assert drawn["-3"]._repr_png_().startswith(b"\x89PNG")
    extra = PageData(replace(result, settings=Settings(extra_peaks=1)))
    assert [signal.number for signal in extra.signals_with_pages] == [1, 2, 3, 4]
    assert "if the ephemeris came from other data" in result._repr_html_()


def test_the_stars_page_has_the_sensitivity_in_depth_and_radius():
    rows = [
        {"period_days": period, "depth_50_ppm": depth, "depth_90_ppm": 1.3 * depth}
        | {"radius_50_earth": 0.109 * depth**0.5}
        for period, depth in [(0.5, 100.0), (3.0, 200.0), (14.0, np.inf)]
    ]
    page = with_table(observed([PLANET]), "sensitivity", table("sensitivity", rows)).plot()
    page.draw_without_rendering()
    axes = panel(page, "Sensitivity")
    assert [line.get_ydata().tolist() for line in axes.lines[:2]] == [[100, 200], [130, 260]]
    assert axes.child_axes[0].get_ylim() == pytest.approx(0.109 * np.sqrt(axes.get_ylim()))


def test_a_p_value_of_one_prints_no_absurd_sigma(capsys):
    result = observed([PLANET], [row_of(PLANET, sigma=-37.5, depth_scatter_sigma=-37.5)])
    print_summary(result)
    for shown in (capsys.readouterr().out, " ".join(texts_of(result.plot(1)))):
        assert "<0" in shown
        assert not re.search(r"[-−]37\.5", shown)


def test_a_single_transit_shows_its_verdict():
    event = {"time": 1330.0, "duration_hours": 3.0, "depth_ppm": 500.0, "snr": 9.0, "p_value": 1e-4}
    event |= {"disposition": "false_alarm", "flags": "step,at_gap"}
    result = with_table(observed([PLANET]), "single_transits", table("single_transits", [event]))
    assert "false alarm: step, at_gap" in texts_of(dict(pages(result))["-singles"])
    assert "false_alarm (step,at_gap)" in result._repr_html_()


def test_a_name_is_not_read_as_mathematics_and_singles_get_a_page(result, tmp_path):
    name = r"$\nosuchsymbol$ 100% _b"
    single = {column.name: column.kind(3) for column in TABLES["single_transits"]} | {
        "time": 1330.0
    }
    rows = result.tables["candidates"][-1:]  # the peak that is not significant
    targets = result.tables["targets"]
    named = map_text(targets, lambda text: np.array([name]) if text == targets["target"] else text)
    changed = SearchResult(
        result.tables
        | {"candidates": rows, "targets": named}
        | {"single_transits": records(TABLES["single_transits"], [single])},
        result.settings,
        result.curves,
    )
    written = write_report(changed, tmp_path / "r.png")
    assert [path.name for path in written] == ["r.png", "r-singles.png"]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in written)
    assert name in [text.get_text() for text in next(pages(changed))[1].texts]


def test_a_period_beyond_those_searched_stays_inside_its_panel(result):
    rows = result.tables["candidates"].copy()
    rows["period_days"][-1] = 20.0
    page = next(pages(with_table(result, "candidates", rows)))[1]
    assert panel(page, "Significance against period").get_xlim()[1] > 20


def test_a_step_within_a_bin_does_not_inflate_the_errors():
    x = np.linspace(-1.49, 1.49, 1200)
    error = binned(x, 100 * (x > 0) + np.random.default_rng(0).normal(size=1200), 1.0)[2]
    assert error == pytest.approx(0.05, rel=0.1)


def test_a_gap_of_years_is_cut_and_a_downlink_is_not():
    sector = np.r_[np.arange(0, 13, 0.01), np.arange(14, 27, 0.01)]
    timeline = Timeline.of(np.r_[sector, sector + 730])
    assert np.diff(timeline.place(np.array([12.0, 15.0, 731.0, 741.0]))) == pytest.approx(
        [3, 12 + 1.4 + 1, 10], abs=0.1
    )


def test_bins_hold_means_with_their_standard_errors():
    x = np.repeat([-1.0, 0.0, 1.0], 400)
    centre, mean, error = binned(x, 10 * x + np.random.default_rng(0).normal(size=1200), 1.0)
    assert centre.tolist() == [-1, 0, 1]
    assert mean == pytest.approx([-10, 0, 10], abs=0.2)
    assert error == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (with_error(6.267553, 0.000421), "6.26755 ± 0.00042"),
        (with_error(4.99861, 0.009997), "4.999 ± 0.010"),
        (with_error(8336.2, 111.4), "8336 ± 111"),
        (with_error(2455401.3274, np.nan), "2455401.3274"),
        (with_error(np.nan, np.nan), "–"),
        (p_value_text(-1.0), "0.1"),
        (p_value_text(-1000.30103), "5.0e-1001"),
        (p_value_text(-7.0001), "1.0e-7"),
    ],
)
def test_numbers_as_text(text, expected):
    assert text == expected
