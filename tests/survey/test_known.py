import gzip
import math

import pytest
from handmade_survey import limits, merge, signal, single, star

from transitsig.cli.group import run
from transitsig.core.errors import InputError
from transitsig.survey.known import read_known
from transitsig.survey.signal_list import read_signals

# Invented signals under the headings that each archive uses.
TOI = """\
TIC ID,TOI,TFOPWG Disposition,RA,Dec,Epoch (BJD),Period (days),Duration (hours),Depth (ppm)
7,900.01,KP,05:30:00.0,-00:30:00.0,2458330.0,3.0,2.4,1000
7,900.02,PC,05:30:00.0,-00:30:00.0,2458337.0,0,5.0,2000
"""
KOI = """\
# COLUMN kepid:          KepID
# COLUMN koi_period:     Orbital Period [days]
#
kepid,kepoi_name,kepler_name,koi_disposition,koi_period,koi_time0bk,koi_depth,ra,dec
12,K09001.01,Kepler-9000 b,CONFIRMED,9.5,170.5,615.8,291.9,48.1
"""
BINARIES = """\
tess_id,signal_id,ra,dec,bjd0,period,prim_width_2g,prim_depth_2g,prim_depth_pf
0000000008,1,175.1,-6.1,1330.0,4.0,0.05,,0.2
"""
OWN = "target,period_days,epoch_bjd,depth_ppm,name\nTIC 7,3.25,2458330.5,1000,b\n"


@pytest.fixture
def known(tmp_path):
    def known(*texts):
        paths = [tmp_path / f"{number}.csv.gz" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(gzip.compress(text.encode()))
        return read_known(paths)

    return known


def test_each_archives_table_is_read_in_its_own_units(known):
    toi, lone, koi, binary = known(TOI, KOI, BINARIES).signals
    names = ["star", "name", "disposition", "period_days", "epoch", "depth_ppm"]
    assert toi[names].item() == (b"TIC 7", b"TOI-900.01", b"known planet", 3, 2458330, 1000)
    assert (toi["ra_deg"], toi["dec_deg"]) == (82.5, -0.5)
    assert math.isnan(lone["period_days"])
    assert koi[names].item()[:3] == (b"KIC 12", b"Kepler-9000 b (K09001.01)", b"confirmed")
    assert koi["epoch"] == 2455003.5
    assert binary[names].item()[3:] == (4, 2458330, 200_000)
    assert (binary["star"], binary["duration_hours"]) == (b"TIC 8", pytest.approx(4.8))


@pytest.mark.parametrize(
    "text",
    [
        OWN.replace(",", ";").replace(".", ","),
        OWN.replace(",", ", "),
        "\ufeffMy planets\r\n\r\n" + OWN.replace(",", "\t").replace("\n", "\r\n") + "\t\t\r\n",
        'TIC,Period (days),Epoch BJD,depth_ppm,Name\n7,3.25,"2,458,330.5","1,000",b\n',
        "# " + OWN.replace("TIC 7", "tic7").replace(",", " "),
    ],
)
def test_a_table_of_ones_own_reads_the_same_however_it_was_saved(known, text):
    names = ["name", "period_days", "epoch", "depth_ppm"]
    assert known(text).signals[names].tolist() == [(b"b", 3.25, 2458330.5, 1000)]
    assert known(text).rows_of_star("TIC 7") == [0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,flux\n1,2\n", "needs a column target"),
        ("target,period\nTIC 7,3\nTIC 8,soon\n", "line 3: 'soon' is not a number"),
        ("target,period\nTIC 7,3,25\n", "line 2: 3 cells under 2 headings"),
        ("target,period\n,3\n", "line 2: it names no star"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(known, text, message):
    with pytest.raises(InputError, match=message):
        known(text)


@pytest.mark.parametrize(
    ("period", "epoch", "status", "ratio"),
    [
        (3.0002, 1336.0, "known", 1),
        (3.02, 1331.0, "known", 1),  # the table's ephemeris is stale
        (6.0, 1333.0, "alias", 2),
        (1.5, 1331.5, "alias", 0.5),
        (1.0, 1332.0, "alias", 1 / 3),
        (1.0, 1332.4, "new", math.nan),  # a third of the period, but not at its times
        (3.1, 1330.0, "new", math.nan),
    ],
)
def test_a_signal_is_known_an_alias_or_new(known, tmp_path, period, epoch, status, ratio):
    table = TOI.rpartition("7,900.02")[0]
    (row,) = merge(tmp_path, [star("TIC 7", [signal(period, epoch)])], known(table))["candidates"]
    assert (row["known_status"], row["known_on_star"]) == (status, 1)
    assert row["known_name"] == ("" if status == "new" else "TOI-900.01")
    assert row["known_period_ratio"] == pytest.approx(ratio, nan_ok=True)


def test_positions_match_other_missions_names_and_neighbours(known, tmp_path):
    stars = [
        star("EPIC 1", [signal(3.0)], ra_deg=82.5, dec_deg=-0.5003),
        star("TIC 20", [signal(3.0)], ra_deg=82.5, dec_deg=-0.5 + 60 / 3600),
        star("TIC 21", [signal(3.0, 1331.0)], ra_deg=82.5, dec_deg=-0.5 - 60 / 3600),
        star("TIC 22", [signal(3.0)], ra_deg=82.5, dec_deg=0.5),
    ]
    rows = merge(tmp_path, stars, known(TOI))["candidates"]
    assert rows["known_status"].tolist() == ["known", "known", "new", "new"]
    assert rows["known_neighbour_arcsec"][:2] == pytest.approx([math.nan, 60], nan_ok=True)


def test_single_transits_and_second_eclipses_are_matched(known, tmp_path):
    dips = [single(1338.0), single(1340.1, depth_ppm=5e4), single(1344.0), single(1347.0)]
    stars = [
        star("TIC 7", singles=[single(1337.02)]),
        star("TIC 8", [signal(4.0, 1332.0), signal(4.0)], dips),
    ]
    tables = merge(tmp_path, stars, known(TOI, BINARIES))
    statuses = tables["single_transits"]["known_status"].tolist()
    assert statuses == ["known", "known", "alias", "new", "new"]
    assert tables["candidates"]["known_status"].tolist() == ["alias", "known"]


def test_signals_that_should_have_been_found_are_listed(known, tmp_path):
    planets = {"found": (2, 900), "alias": (3.3, 900), "missed": (5, 900), "too_weak": (7, 520)}
    planets["out_of_range"] = (40, 900)
    lines = [f"TIC 7,{period},{depth},{name}" for name, (period, depth) in planets.items()]
    table = known("\n".join(["star,period,depth_ppm,name", *lines, "TIC 9,3,900,not searched"]))
    weak = signal(5.0, disposition="not_significant", p_value=0.2)
    stars = [star("TIC 7", [signal(2.0), signal(6.6), weak], sensitivity=limits(500.0))]
    rows = merge(tmp_path / "with", stars, table)["known_signals"]
    assert rows["outcome"].tolist() == rows["name"].tolist() == list(planets)
    assert rows["candidate"].tolist() == [1, 2, 3, 0, 0]
    assert rows["chance"][3] == pytest.approx(0.59, abs=0.01)

    merge(tmp_path / "later", stars)
    later = read_signals(tmp_path / "later" / "catalog.h5", table).known
    assert [outcome.decode() for outcome in later["outcome"]] == list(planets)


def test_batch_prints_its_best_candidates_with_the_new_ones_first(scheduler, tmp_path, capsys):
    for seed, planet in enumerate(["3.3,1500", "5.1,600"]):
        options = ["--days", "25", "--seed", str(seed), "--planet", planet]
        assert run(["simulate", "-o", str(tmp_path / f"{seed}.fits"), *options]) == 0
    (tmp_path / "list.txt").write_text("0.fits\n1.fits\n")
    (tmp_path / "known.csv").write_text("star,period,name\nSimulated 0,3.3,[red]b\n")
    capsys.readouterr()
    options = ["--known", str(tmp_path / "known.csv"), "--scheduler", scheduler.scheduler_address]
    assert run(["batch", str(tmp_path / "list.txt"), "-o", str(tmp_path), *options]) == 0
    printed = capsys.readouterr().out
    first, second = (line for line in printed.splitlines() if "Simulated" in line)
    assert float(first.split()[1]) == pytest.approx(5.1, abs=0.01)
    assert "Simulated 1  new" in first
    assert "Simulated 0  known: [red]b" in second
    assert "1 known, 0 aliases, 1 new" in printed


def test_a_table_with_no_rows_makes_every_signal_new(known, tmp_path):
    tables = merge(tmp_path, [star("TIC 7", [signal(3.0)])], known("star,period\n"))
    assert (tables["candidates"]["known_status"][0], len(tables["known_signals"])) == ("new", 0)


def test_an_epoch_in_input_time_needs_no_offset(known, tmp_path):
    own = known("star,period,epoch\nmine,3,1330\n")
    stars = [star("Mine", [signal(1.0, 1332.0)], time_offset_days=math.nan)]
    assert merge(tmp_path, stars, own)["candidates"]["known_status"].tolist() == ["alias"]
