"""Text tables as people save them."""

import gzip
from contextlib import suppress

import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from reader_samples import assert_holds, read, save, series

from transitsig import InputError, SettingsError
from transitsig.readers.numerals import to_number, to_numbers

TIME, FLUX = series(150)
ERROR = np.random.default_rng(1).normal(2e-4, 1e-6, len(TIME))


def lines(header="time,flux", columns=(TIME, FLUX), delimiter=","):
    rows = [delimiter.join(f"{value:.9f}" for value in row) for row in zip(*columns, strict=True)]
    return [header, *rows] if header else rows


@pytest.fixture(scope="module")
def read_lines(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "star.csv"
    return lambda rows, **settings: read(save(path, "\n".join(rows) + "\n"), **settings)


@given(
    delimiter=st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
    names=st.sampled_from(
        [
            None,
            ("time", "flux", "flux_err"),
            ("TIME", "Flux", "ERR"),
            ("BJD_TDB", "norm_flux", "e_flux"),
            ("Time (d)", "Flux [relative]", "Error"),
            ("x", "y", "dy"),
        ]
    ),
    order=st.permutations([0, 1]) | st.permutations([0, 1, 2]),
    preamble=st.lists(
        st.sampled_from(["", "# made 2024, run 7", "Star 12, sector 3 of 4", "% x"]), max_size=2
    ),
    footer=st.sampled_from([[], [""], ["# end"], ["End of data"]]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    decimal_comma=st.booleans(),
    rows=st.sampled_from(["as observed", "reversed", "shuffled"]),
)
def test_every_layout_gives_the_clean_result(
    tmp_path_factory, delimiter, names, order, preamble, footer, newline, mark, decimal_comma, rows
):
    index = {
        "as observed": slice(None),
        "reversed": slice(None, None, -1),
        "shuffled": np.random.default_rng(2).permutation(len(TIME)),
    }[rows]
    body = lines("", [(TIME, FLUX, ERROR)[i][index] for i in order], delimiter)
    if decimal_comma and "," not in delimiter:
        body = [row.replace(".", ",") for row in body]
    header = [delimiter.join(names[i] for i in order)] if names else []
    text = mark + newline.join(preamble + header + body + footer)
    assert_holds(read(save(tmp_path_factory.getbasetemp() / "any.txt", text)), TIME, FLUX)


@given(st.binary(max_size=300) | st.text('0123456789.,;e-"# \t\n\r|\\timeflux', max_size=300))
def test_rubbish_gets_a_one_line_error(tmp_path_factory, content):
    with pytest.raises(InputError, match=r"\A[^\n]*rubbish\.csv: [^\n]+\Z"):
        read(save(tmp_path_factory.getbasetemp() / "rubbish.csv", content))


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("flux", 48000 * FLUX),
        ("flux", 3e-14 * FLUX),
        ("flux", FLUX - 1),
        ("flux", 1e6 * (FLUX - 1)),
        ("flux_ppm", 1e6 * FLUX),
        ("flux (ppt)", 1e3 * (FLUX - 1)),
        ("Flux [%]", 100 * (FLUX - 1)),
        ("mag", 12 - 2.5 * np.log10(FLUX)),
        ("dmag", -2.5 * np.log10(FLUX)),
        ("Delta m (mmag)", -2500 * np.log10(FLUX)),
    ],
)
def test_a_dip_keeps_its_depth_in_every_unit(read_lines, heading, values):
    rows = [f"time,{heading}", *(f"{t},{value}" for t, value in zip(TIME, values, strict=True))]
    assert_holds(read_lines(rows), TIME, FLUX)


@pytest.mark.parametrize(
    ("rows", "setting"),
    [
        (lines("", (TIME, 12 - 2.5 * np.log10(FLUX))), {"flux_unit": "mag"}),
        (lines("", (TIME, -2.5 * np.log10(FLUX))), {"flux_unit": "mag"}),
        (lines("time,flux", (TIME, 1e3 * (FLUX - 1))), {"flux_unit": "ppt"}),
        (lines("time,raw_flux,my_flux", (TIME, FLUX[::-1], FLUX)), {"flux_column": "MY_FLUX"}),
        (lines("time,flux,flux", (TIME, FLUX[::-1], FLUX)), {"flux_column": "3"}),
        (lines("", (TIME, FLUX[::-1], FLUX)), {"flux_column": "3"}),
        (lines("hjd,mjd,flux", (TIME + 1, TIME, FLUX)), {"time_column": "mjd"}),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(read_lines, rows, setting):
    with pytest.raises(InputError, match="--" + next(iter(setting)).replace("_", "-")):
        read_lines(rows)
    assert_holds(read_lines(rows, **setting), TIME, FLUX)


@pytest.mark.parametrize(
    ("heading", "shift", "offset"),
    [
        ("time", 0, np.nan),
        ("bjd", 0, np.nan),
        ("time", 2457000, 0),
        ("btjd", 2457000, 0),
        ("BTJD", 0, 2457000),
        ("time [bkjd]", 0, 2454833),
        ("BJD - 2454833", 0, 2454833),
        ("Time (BJD_TDB-2450000)", 0, 2450000),
        ("MJD", 57000, 2400000.5),
    ],
)
def test_the_time_offset_is_stated_or_unknown(read_lines, heading, shift, offset):
    lightcurve = read_lines(lines(f"{heading},flux", (TIME + shift, FLUX)))
    np.testing.assert_equal(lightcurve.time_offset, offset)
    assert_holds(lightcurve, TIME + shift, FLUX)


def test_a_given_offset_is_used_unless_the_file_contradicts_it(read_lines):
    assert read_lines(lines(), time_offset=2457000).time_offset == 2457000
    with pytest.raises(SettingsError, match="BJD - 2454833"):
        read_lines(lines("bkjd,flux"), time_offset=2457000)


def test_units_under_the_names_are_used(read_lines):
    rows = lines("hours,ppt", (24 * TIME, 1e3 * (FLUX - 1)))
    assert_holds(read_lines(["time,flux", *rows]), TIME, FLUX)


@pytest.mark.parametrize("blank", ["", "nan", "NULL", "N/A", "--", "inf", "0", "-999", "1e38"])
@pytest.mark.parametrize("row", [0, 50])
def test_a_missing_flux_is_dropped_and_counted(read_lines, blank, row):
    rows = lines()
    rows[row + 1] = f"{TIME[row]},{blank}"
    lightcurve = read_lines(rows)
    assert_holds(lightcurve, np.delete(TIME, row), np.delete(FLUX, row))
    assert lightcurve.provenance.points_dropped == 1


@pytest.mark.parametrize(
    ("row", "delimiter", "cause"),
    [
        ("1400.6,1.0O3,0.1", ",", "line 21: '1.0O3' is not a number"),
        ("1400,6,1,003,0.1", ",", "line 21 has 5 cells"),
    ],
)
def test_a_damaged_row_is_named(read_lines, row, delimiter, cause):
    rows = lines(delimiter.join(["time", "flux", "err"]), (TIME, FLUX, ERROR), delimiter)
    rows[20] = row
    with pytest.raises(InputError, match=cause):
        read_lines(rows)


def test_a_damaged_first_row_is_not_taken_for_a_title(read_lines):
    rows = lines()
    rows[1] = "1400.25,1.0O3"
    with pytest.raises(InputError, match=r"line 2: '1\.0O3' is not a number"):
        read_lines(rows)


def test_a_short_row_among_spaces_is_dropped_as_its_columns_are_unknown(read_lines):
    rows = lines("time flux err", (TIME, FLUX, ERROR), " ")
    rows[21] = f"{TIME[20]}  0.0002"
    assert_holds(read_lines(rows), np.delete(TIME, 20), np.delete(FLUX, 20))


def test_index_and_text_columns_and_repeated_headers_do_no_harm(read_lines):
    rows = [",star,time,flux", *(f'{n},"pi, Men",{row}' for n, row in enumerate(lines("")))]
    rows.insert(70, rows[0])
    assert_holds(read_lines(rows), TIME, FLUX)


def test_quality_flags_in_a_table_reject_rows(read_lines):
    quality = np.zeros(len(TIME))
    quality[[3, 4]] = 32, 64
    lightcurve = read_lines(lines("time,flux,quality", (TIME, FLUX, quality)))
    assert_holds(lightcurve, np.delete(TIME, 3), np.delete(FLUX, 3))


@pytest.mark.parametrize("form", ["ascii.ecsv", "ascii.ipac", "ascii.fixed_width", "fits"])
def test_tables_that_astropy_wrote_plain_and_gzipped(tmp_path, form):
    path = tmp_path / "star"
    Table({"time": TIME, "flux": 100 * (FLUX - 1)}, units={"flux": "%"}).write(path, format=form)
    settings = {"flux_unit": "percent"} if form in ("ascii.fixed_width", "fits") else {}
    assert_holds(read(path, **settings), TIME, FLUX)
    packed = save(tmp_path / "star.gz", gzip.compress(path.read_bytes()))
    assert_holds(read(packed, **settings), TIME, FLUX)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("time,flux\n", "no rows"),
        ("1.5," * 20000, "one row for each point"),
        ("\n".join(lines()).encode("utf-16"), "UTF-8"),
        (gzip.compress("\n".join(lines()).encode())[:-40], "truncated"),
        ("\n".join(lines(columns=(TIME, np.ones_like(TIME)))), "constant"),
        ("\n".join(lines(columns=(TIME, np.nan * TIME))), "NaN or empty in every row"),
        ("\n".join(lines(columns=(TIME, -FLUX))), "negative"),
        ("\n".join(lines()[:6]), "too short"),
        ("\n".join(lines()[:60]), "too short"),
        ("\n".join(lines("phase,flux")), "folded"),
        ("\n".join(lines("time,flux,quality", (TIME, FLUX, TIME > 1401))), "quality flags"),
        ("\n".join(lines(columns=(TIME.round(1), FLUX))), "rounded"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_table_that_cannot_be_searched_gets_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"star\.csv: .*{cause}"):
        read(save(tmp_path / "star.csv", content))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,5", 1.5),
        ("2,457,000.25", 2457000.25),
        ("2.457.000,25", 2457000.25),
        ("2 457 000,25", 2457000.25),
        ("1,400.250", 1400.25),
        ("−1,5E-3", -0.0015),
        ("1.5D+02", 150),
    ],
)
def test_spellings_of_numbers(cell, value):
    assert to_number(cell, ".") == value


@given(
    st.lists(
        st.from_regex(r"-?[0-9]{1,4}([.,_][0-9]{1,4})?(e-?[0-9])?", fullmatch=True), max_size=3
    ),
    st.sampled_from([".", ",", ""]),
)
def test_a_column_at_once_gives_what_its_cells_give(cells, mark):
    whole = None
    with suppress(ValueError):
        whole = to_numbers(np.array(cells, np.dtypes.StringDType()), mark).tolist()
    assert whole is None or whole == [to_number(cell, mark) for cell in cells]
