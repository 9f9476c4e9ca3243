import os
import subprocess
import sys

import numpy as np
import pytest

from transitsig import SearchResult, Settings, search
from transitsig.cli.group import COMMANDS, run
from transitsig.results.simulated_fits import write_simulation
from transitsig.simulation import make_planet, simulate

PLANETS = [make_planet(3.1, 900, 1326.0), make_planet(5.7, 700, 1327.3)]


@pytest.fixture(scope="module")
def star(tmp_path_factory):
    path = tmp_path_factory.mktemp("star") / "star.fits"
    write_simulation(simulate("tess", PLANETS), path)
    return path


@pytest.fixture
def transitsig(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and returns its status, output and error."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (run([str(word) for word in arguments]), *capsys.readouterr())


def assert_same_tables(first, second):
    assert first.tables.keys() == second.tables.keys()
    for name, table in (first.tables | first.curves).items():
        for column in table.dtype.names:
            other = (second.tables | second.curves)[name]
            np.testing.assert_array_equal(table[column], other[column], f"{name}.{column}")


def in_new_process(*arguments, then):
    """Run the real entry point, then print an expression."""
    code = f"import atexit, sys; atexit.register(lambda: print({then}))\n"
    code += "from transitsig.cli import main; main()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    return done.stdout.splitlines()[-1]


def test_search_prints_the_planets_and_writes_what_python_returns(transitsig, star):
    status, output, _ = transitsig("search", star, "-o", "r.h5")
    lines = [line.split() for line in output.splitlines() if line[:1].isdigit()]
    assert status == 0
    assert [float(line[1]) for line in lines[:2]] == pytest.approx([3.1, 5.7], rel=2e-3)
    assert [line[-1] for line in lines] == ["candidate", "candidate", "not_significant"]
    assert [line.count("±") for line in lines[:2]] == [5, 5]
    assert_same_tables(SearchResult.read("r.h5"), search(star))


def test_the_tables_describe_the_search(star):
    result = search(star, Settings(period_min=2, period_max=9, stellar_density=1.1))
    (target,), best = result.tables["targets"], result.candidates[0]
    assert (target["period_min_days"], target["period_max_days"]) == (2, 9)
    assert (target["stellar_density_solar"], target["stellar_source"]) == (1.1, "settings")
    assert (target["n_candidates"], target["best_p_value"]) == (2, best["p_value"])
    assert best["epoch_bjd"] == best["epoch"] + 2457000
    own = result.tables["transits"][result.tables["transits"]["candidate"] == 1]
    assert len(own) == best["n_transits"]
    assert abs(PLANETS[0].ephemeris.offset(own["time_bjd"] - 2457000)).max() < 0.02


def test_a_star_with_no_planet_is_a_normal_result(transitsig):
    transitsig("simulate", "-o", "quiet.fits", "--mission", "tess")
    status, output, _ = transitsig("search", "quiet.fits")
    assert status == 0
    assert output.count("not_significant") == 1


@pytest.mark.parametrize("early", [True, False])
def test_the_stages_give_the_tables_of_search(transitsig, star, early):
    options = {
        "ingest": ["--flux-column", "SAP_FLUX"],
        "whiten": ["--mask", "5.7,1327.3,3.3", "--seed", "3"],
        "scan": ["--period-min", "2", "--duration-max", "6", "--stellar-density", "1.2"],
        "score": ["--alpha", "0.001", "--integrator", "laplace"],
    }
    every = [word for words in options.values() for word in words]
    assert transitsig("search", star, "-o", "whole.h5", *every)[0] == 0
    assert (
        transitsig("ingest", star, "-o", "run.h5", *(every if early else options["ingest"]))[0] == 0
    )
    for stage in ("whiten", "scan", "score"):
        assert transitsig(stage, "run.h5", *([] if early else options[stage]))[0] == 0
    staged, whole = SearchResult.read("run.h5"), SearchResult.read("whole.h5")
    assert staged.settings == whole.settings
    assert_same_tables(staged, whole)


def test_stages_go_in_order_and_never_leave_a_stale_result(transitsig, star):
    transitsig("ingest", star, "-o", "run.h5")
    assert "run `transitsig whiten` before `score`" in transitsig("score", "run.h5")[2]
    assert [transitsig(stage, "run.h5")[0] for stage in ("whiten", "scan", "score")] == [0, 0, 0]

    status, _, error = transitsig("score", "run.h5", "--time-offset", "4")
    assert status == 2
    assert "give it to `ingest`" in error

    assert transitsig("score", "run.h5", "--period-max", "5")[0] == 0
    assert_same_tables(SearchResult.read("run.h5"), search(star, Settings(period_max=5)))

    assert transitsig("scan", "run.h5", "--period-max", "4")[0] == 0
    assert "holds no result yet" in transitsig("export", "run.h5")[2]


@pytest.mark.parametrize(
    ("arguments", "expected", "cause"),
    [
        (["absent.fits"], 1, "absent.fits"),
        (["STAR", "--period-mn", "3"], 2, "--period-min"),
        (["STAR", "--period-min", "soon"], 2, "period_min must be"),
        (["STAR", "--period-max", "1000"], 1, "period_max"),
        (["STAR", "--config", "absent.toml"], 2, "absent.toml"),
        (["STAR", "--report", "r.docx"], 2, ".pdf or .png"),
        (["STAR", "--report", "absent/r.pdf"], 1, "no folder"),
        ([], 2, "INPUT"),
    ],
)
def test_a_failure_is_one_line_and_spares_the_earlier_output(
    transitsig, star, tmp_path, arguments, expected, cause
):
    (tmp_path / "r.h5").write_text("earlier")
    arguments = [star if word == "STAR" else word for word in arguments]
    status, output, error = transitsig("search", *arguments, "-o", "r.h5")
    assert (status, output) == (expected, "")
    assert len(error.splitlines()) == 1
    assert cause in error
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_no_command_overwrites_the_light_curve(transitsig, star):
    before = star.read_bytes()
    transitsig("search", star, "-o", "r.h5")
    for arguments in (["search", star], ["ingest", star], ["export", "r.h5"]):
        status, _, error = transitsig(*arguments, "-o", star)
        assert status == 1
        assert "will not overwrite" in error
    assert star.read_bytes() == before


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_imports_nothing_slow(name):
    code = f"import sys; from transitsig.cli.group import run; run([{name!r}, '--help'])\n"
    code += "sys.exit('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert f" transitsig {name} " in done.stdout.partition("\n")[2]


def test_a_plain_search_imports_no_slow_library_and_keeps_to_one_thread(star):
    search(star)  # fills the cache, since compiling imports more
    slow = ["astropy.table", "dask", "lightkurve", "matplotlib", "pandas", "rich"]
    slow += [f"scipy.{name}" for name in ("interpolate", "optimize", "signal", "stats")]
    imported = f"[name for name in {slow} if name in sys.modules]"
    pools = "{pool['num_threads'] for pool in __import__('threadpoolctl').threadpool_info()} - {1}"
    report = in_new_process("search", star, "--threads", 1, then=f"{imported}, {pools}")
    assert report == "[] set()"
