import re
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

from transitsig import SearchResult, Settings, search
from transitsig.cli.group import run
from transitsig.report.document import pages, write_report
from transitsig.report.numbers import p_value_text, with_error
from transitsig.report.photometry import Photometry, binned
from transitsig.report.timeline import Timeline
from transitsig.results.result import map_text, records
from transitsig.results.schema import TABLES
from transitsig.simulation import make_planet, simulate

PLANET = make_planet(3.1, 2000, 1326.0)


@pytest.fixture(scope="module")
def result():
    return search(simulate("tess", [PLANET]).arrays, Settings(stellar_density=1))


def with_table(result, name, table):
    return replace(result, tables=result.tables | {name: table})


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


def test_varying_transits_are_centred_on_their_measured_times(result):
    transits = result.tables["transits"].copy()
    transits["timing_offset_minutes"] = 144 * (transits["number"] % 2)
    data = Photometry(with_table(result, "transits", transits))
    row = {name: data.signals[0][name] for name in data.signals.dtype.names}
    times = data.transits_of(row)["time"]
    odd = data.transits_of(row)["number"] % 2
    assert times - data.aligned(row | {"flags": "timing_variations"}, times) == pytest.approx(
        odd / 10
    )
    assert np.array_equal(data.aligned(row | {"flags": ""}, times), times)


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
