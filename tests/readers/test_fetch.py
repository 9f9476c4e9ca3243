import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests
from mast_stand_in import StandIn
from reader_samples import DEPTH, TWO_MINUTES, fits_bytes, kepler, qlp, read, save, series, spoc

from transitsig import Settings
from transitsig.cli.group import run
from transitsig.readers.cache import fetch
from transitsig.readers.cache_index import star_folder
from transitsig.readers.mast import NoData
from transitsig.readers.pacing import Pace
from transitsig.readers.retrying import FetchError
from transitsig.results.result import SearchResult
from transitsig.survey.star_job import StarTask, search_star
from transitsig.survey.stars import SurveyStar


@pytest.fixture
def mast(monkeypatch, tmp_path):
    """The stand-in, with every HTTP request sent to it, and an empty cache."""
    server = StandIn()
    send = requests.adapters.HTTPAdapter.send

    def to_loopback(adapter, request, **options):
        url = urlsplit(request.url)._replace(
            scheme="http", netloc=f"127.0.0.1:{server.server_port}"
        )
        request.url = url.geturl()
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", to_loopback)
    monkeypatch.setattr("transitsig.readers.retrying.RETRY_PAUSES", (0, 0))
    monkeypatch.setattr("transitsig.readers.pacing.QUERY_SPACING", 0.01)
    monkeypatch.setenv("TRANSITSIG_CACHE", str(tmp_path / "cache"))
    earlier = set(threading.enumerate())
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()
    for thread in set(threading.enumerate()) - earlier:  # no search may outlive the redirection
        thread.join(10)


def add_sector(mast, sector, star=77, in_header=None):
    content = spoc(*series(start=1300 + 30 * sector), SECTOR=sector, TICID=in_header or star)
    mast.add(f"s{sector}-{star}_lc.fits", content, str(star), "SPOC", sector, 120)
    return content


def names(files):
    return [file.name for file in files]


def test_one_product_a_sector_by_preference(mast):
    add_sector(mast, 1)
    mast.add("s1_fast-lc.fits", b"", "77", "SPOC", 1, 20)
    mast.add("s1_ffi_lc.fits", b"", "77", "TESS-SPOC", 1, 1800)
    mast.add("s1_tp.fits", b"", "77", "SPOC", 1, 120)
    mast.add("s1_qlp_llc.fits", b"", "77", "QLP", 1, 1800)
    mast.add("s2_qlp_llc.fits", qlp(*series(), SECTOR=2), "77", "QLP", 2, 1800)
    mast.add("s2_cdips_llc.fits", b"", "77", "CDIPS", 2, 1800)
    mast.add("s3_unknown_lc.fits", b"", "77", "DIAMANTE", 3, 1800)
    lightcurve = read("tic 77")
    assert mast.downloads() == ["s1-77_lc.fits", "s2_qlp_llc.fits"]
    assert (lightcurve.target, lightcurve.provenance.products) == ("TIC 77", ("SPOC", "QLP"))


def test_kepler_quarters_come_in_long_cadence_where_there_is_one(mast):
    def add(filename, quarter, exposure, start):
        content = kepler(*series(start=start, cadence=TWO_MINUTES), QUARTER=quarter)
        note = f"Lightcurve {'Long' if exposure > 60 else 'Short'} Cadence (CLC) - Q{quarter}"
        mast.add(filename, content, "kplr000000055", "Kepler", None, exposure, "Kepler", note)

    add("kplr000000055-2009166_llc.fits", 1, 1800, 100)
    add("kplr000000055-2009167_slc.fits", 1, 60, 100)
    add("kplr000000055-2009201_slc.fits", 2, 60, 200)
    add("kplr000000055-2009231_slc.fits", 2, 60, 230)
    assert [name[14:] for name in names(fetch("KIC 55"))] == [
        "2009166_llc.fits",
        "2009201_slc.fits",
        "2009231_slc.fits",
    ]


def test_both_halves_of_a_split_campaign_are_one_product(mast):
    for filename, author in [("c101_llc", "K2"), ("c102_llc", "K2"), ("sff-c102_llc", "K2SFF")]:
        content = kepler(*series(), CAMPAIGN=10, KEPLERID=201000001)
        mast.add(f"{filename}.fits", content, "ktwo201000001", author, 10, 1800, "K2")
    assert names(fetch("EPIC 201000001")) == ["c101_llc.fits", "c102_llc.fits"]


def test_a_neighbour_found_by_position_is_not_the_star(mast):
    add_sector(mast, 1, star=78)
    with pytest.raises(NoData, match="no TESS light curve of TIC 77"):
        fetch("TIC 77")
    assert "resolver" in mast.requests
    assert mast.downloads() == []


def test_a_file_whose_header_names_another_star_is_left_out(mast):
    add_sector(mast, 1)
    add_sector(mast, 2, in_header=78)
    assert names(fetch("TIC 77")) == ["s1-77_lc.fits"]
    assert names(star_folder("TIC 77").glob("*.fits")) == ["s1-77_lc.fits"]


def test_a_cached_star_needs_no_network_until_refreshed(mast):
    add_sector(mast, 1)
    first = fetch("TIC 77")
    add_sector(mast, 2)
    mast.requests.clear()
    assert fetch("TIC 77") == first
    assert mast.requests == []
    assert len(fetch("TIC 77", refresh=True)) == 2
    assert mast.downloads() == ["s2-77_lc.fits"]


@pytest.mark.parametrize("victim", ["s1-77_lc.fits", "index.json"])
def test_the_cache_heals(mast, victim):
    content = add_sector(mast, 1)
    (file,) = fetch("TIC 77")
    damaged = file.with_name(victim)
    damaged.write_bytes(damaged.read_bytes()[:-9])
    assert fetch("TIC 77")[0].read_bytes() == content


@pytest.mark.parametrize("fault", ["outage", "cut", "short", "web page", "hang"])
def test_a_broken_download_is_retried_and_never_kept(mast, monkeypatch, fault):
    monkeypatch.setattr("transitsig.readers.mast.STALL_TIMEOUT", 0.5 if fault == "hang" else 30)
    content = add_sector(mast, 1)
    add_sector(mast, 2)
    mast.faults["s1-77_lc.fits"] = [fault] * 4
    with pytest.raises(FetchError, match=r"s1-77_lc\.fits at MAST failed 3 times"):
        fetch("TIC 77")
    assert names(sorted(star_folder("TIC 77").iterdir())) == ["index.json", "s2-77_lc.fits"]
    assert fetch("TIC 77")[0].read_bytes() == content


@pytest.mark.parametrize(
    ("fault", "cause"), [("outage", "HTTP 503"), ("hang", "timed out"), ("web page", "failed")]
)
def test_an_outage_is_not_reported_as_no_data(mast, monkeypatch, fault, cause):
    monkeypatch.setattr("transitsig.readers.mast.SEARCH_TIMEOUT", 0.3 if fault == "hang" else 60)
    add_sector(mast, 1)
    mast.faults["search"] = [fault] * 3
    with pytest.raises(FetchError, match=cause):
        fetch("TIC 77")


def test_the_command_goes_on_after_a_star_without_data(mast, capsys):
    add_sector(mast, 1)
    assert run(["fetch", "TIC 5", "TIC 77"]) == 1
    printed = capsys.readouterr()
    assert printed.out == f"{star_folder('TIC 77')}\n"
    assert "no TESS light curve of TIC 5" in printed.err


@pytest.mark.parametrize("name", ["Kepler-10", "261136679", "TIC 1/../2", "TIC *"])
def test_only_catalogue_numbers_are_names(mast, capsys, name):
    assert run(["fetch", "TIC 77", name]) == 2
    assert "not a catalogue name" in capsys.readouterr().err
    assert mast.requests == []


def test_a_star_is_searched_by_name(mast, capsys):
    time, flux = series(1300)
    flux[time % 2.5 < 0.1] -= 0.002
    flux[100:105] += DEPTH
    mast.add("s1_lc.fits", spoc(time, flux), "77", "SPOC", 1, 120)
    assert run(["search", "TIC 77"]) == 0
    assert re.search(r"TIC 77.* 2\.(500|499)", capsys.readouterr().out, re.DOTALL)


def test_a_file_that_mast_has_lost_costs_its_sector_alone(mast, caplog):
    for sector in (1, 2, 3):
        add_sector(mast, sector)
    mast.faults["s2-77_lc.fits"] = ["gone"]
    for _ in range(2):
        caplog.clear()
        assert [segment.label for segment in read("TIC 77").segments] == ["sector 1", "sector 3"]
        assert "left out s2-77_lc.fits: MAST lists it but does not have it" in caplog.text
    assert len(mast.downloads()) == 3
    assert len(fetch("TIC 77", refresh=True)) == 3


def test_a_star_whose_every_file_is_lost_is_asked_for_again(mast):
    add_sector(mast, 1)
    mast.faults["s1-77_lc.fits"] = ["gone"]
    with pytest.raises(NoData, match="HTTP 404"):
        fetch("TIC 77")
    assert len(fetch("TIC 77")) == 1


@pytest.mark.parametrize("fault", ["blank", "gone", "another star"])
def test_the_next_product_stands_in_for_one_that_cannot_be_searched(mast, fault):
    time, flux = series()
    scale, star = np.nan if fault == "blank" else 1, 78 if fault == "another star" else 77
    mast.add("spoc_lc.fits", spoc(time, scale * flux, TICID=star), "77", "SPOC", 1, 120)
    mast.add("qlp_llc.fits", qlp(time, flux), "77", "QLP", 1, 1800)
    mast.add("tglc_llc.fits", b"", "77", "TGLC", 1, 1800)
    mast.faults["spoc_lc.fits"] = [fault]
    assert read("TIC 77").provenance.products == ("QLP",)
    assert names(fetch("TIC 77")) == ["qlp_llc.fits"]
    assert mast.downloads() == ["spoc_lc.fits", "qlp_llc.fits"]


def test_a_blank_file_with_no_stand_in_still_serves_with_another_column(mast):
    time, flux = series()
    mast.add("a_lc.fits", spoc(time, np.nan * flux, {"SAP_FLUX": flux}), "77", "SPOC", 1, 120)
    assert read("TIC 77", flux_column="sap_flux").points == len(time)


def test_a_star_with_only_lesser_products_is_not_told_that_there_is_nothing(mast):
    time, flux = series()
    cards = {"HLSPID": "TARS", "TELESCOP": "TESS", "TICID": 77, "SECTOR": 1}
    mast.add("t_lc.fits", fits_bytes({"TIME": time, "FLUX": flux}, cards), "77", "TARS", 1, 1800)
    magnitude = 12 - 2.5 * np.log10(flux)
    t16 = {"TMID_BJD": time + 2457030, "IRM1": magnitude, "EPD1": magnitude, "TFA1": magnitude}
    content = fits_bytes(t16, cards | {"HLSPID": "T16", "SECTOR": 2})
    mast.add("t16_llc.fits", content, "77", "T16", 2, 1800)
    mast.add("d_lc.fits", b"", "78", "DIAMANTE", 1, 1800)
    assert read("TIC 77").provenance.products == ("TARS", "T16")
    with pytest.raises(NoData, match="only from DIAMANTE"):
        fetch("TIC 78")


def test_a_refresh_replaces_a_file_that_was_made_anew_under_its_name(mast):
    add_sector(mast, 1)
    fetch("TIC 77")
    remade = mast.files["s1-77_lc.fits"] = spoc(*series(seed=5))
    mast.rows[0]["prvversion"] = "2"
    assert fetch("TIC 77", refresh=True)[0].read_bytes() == remade


def test_an_index_of_addresses_and_checksums_alone_needs_no_network(mast):
    for sector in (1, 2):
        add_sector(mast, sector)
    files, index = fetch("TIC 77"), star_folder("TIC 77") / "index.json"
    entries = json.loads(index.read_text()).items()
    save(index, json.dumps({n: {"uri": e["uri"], "sha256": e["sha256"]} for n, e in entries}))
    mast.requests.clear()
    assert (fetch("TIC 77"), mast.requests) == (files, [])


def test_a_batch_takes_in_a_new_sector_after_a_refresh_and_only_then(mast, tmp_path):
    def task():
        return StarTask(SurveyStar("TIC 77", ("TIC 77",), Settings()), tmp_path)

    add_sector(mast, 1)
    (tmp_path / "stars").mkdir()
    refresh = ["fetch", "--refresh", "--targets", str(save(tmp_path / "list.txt", "tic77\n"))]
    before = task().input_stamp()
    assert not search_star(task()).reused
    assert task().input_stamp() == before

    assert run(refresh) == 0
    assert search_star(task()).reused
    before = task().input_stamp()

    add_sector(mast, 2)
    assert run(refresh) == 0
    assert task().input_stamp() != before
    assert not search_star(task()).reused
    assert SearchResult.read(task().path).tables["targets"]["n_segments"] == [2]


@pytest.mark.parametrize(("what", "status"), [("search", 429), ("s1-77_lc.fits", 503)])
def test_a_request_is_not_repeated_before_the_time_that_mast_asks_for(mast, what, status):
    add_sector(mast, 1)
    mast.faults[what] = [(status, "1")]
    assert len(fetch("TIC 77")) == 1
    refused = mast.requests.index(what)
    assert mast.times[refused + 1] - mast.times[refused] > 0.99


def test_a_long_pause_ends_the_fetch_and_holds_for_other_stars_too(mast):
    add_sector(mast, 1)
    mast.faults["search"] = [(429, formatdate(time.time() + 1000, usegmt=True))]
    for star in ("TIC 77", "TIC 78"):
        with pytest.raises(FetchError, match=r"no request for \d{3,4} s"):
            fetch(star)
    assert mast.requests.count("search") == 1


def test_those_who_share_a_cache_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr("transitsig.readers.pacing.QUERY_SPACING", 0.05)
    start = time.time()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(Pace.take_turn, [Pace(tmp_path)] * 8))
    assert time.time() - start >= 6 * 0.05
    assert len(list(tmp_path.iterdir())) == 8
