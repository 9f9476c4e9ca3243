"""Whole runs, with a real scheduler and two worker processes on loopback."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import h5py
import numpy as np
import pytest
from astropy.table import Table
from scipy.stats import false_discovery_control

import transitsig
from transitsig.cli.group import run
from transitsig.core.settings import Settings
from transitsig.results.result import SearchResult
from transitsig.results.simulated_fits import write_simulation
from transitsig.simulation import make_planet, simulate
from transitsig.survey.batch import run_batch
from transitsig.survey.cluster import Cluster
from transitsig.survey.target_list import read_targets

STARS = 8
PLANETS = {0: (3.3, 133.0), 1: (3.3, 133.0), 2: (5.1, 134.0)}  # the first two are one binary
NULL_TRIALS = {2: 1, 5: 3}


def write_star(path, seed, planet=None):
    planets = [make_planet(planet[0], 600, planet[1])] if planet else []
    write_simulation(simulate("kepler", planets, days=25, seed=seed), path)


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stars")
    for seed in range(STARS):
        write_star(folder / f"{seed}.fits", seed, PLANETS.get(seed))
    rows = [f"{seed}.fits,{NULL_TRIALS.get(seed, '')}" for seed in range(STARS)]
    (folder / "list.csv").write_text("\n".join(["input,null_trials", *rows]))
    return folder / "list.csv"


@pytest.fixture(scope="module")
def batch(scheduler):
    def batch(targets, folder, *options):
        address = scheduler.scheduler_address
        return run(["batch", str(targets), "-o", str(folder), "--scheduler", address, *options])

    return batch


@pytest.fixture(scope="module")
def undisturbed(batch, targets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    assert batch(targets, folder) == 0
    return folder


def catalogue(folder):
    with h5py.File(folder / "catalog.h5") as file:
        return {name: (table.dtype, table[()].tobytes()) for name, table in file.items()}


def results(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "stars").glob("*.h5")}


def command(targets, folder):
    arguments = ["batch", targets, "-o", folder, "--workers", "2"]
    return [sys.executable, "-m", "transitsig", *arguments]


def test_the_catalogue_holds_what_single_searches_give(targets, undisturbed):
    merged = SearchResult.read(undisturbed / "catalog.h5").tables
    assert merged["targets"]["listed_as"].tolist() == [f"{seed}.fits" for seed in range(STARS)]
    for seed in (2, 6):
        row, settings = merged["targets"][seed], Settings(null_trials=NULL_TRIALS.get(seed, 0))
        alone = transitsig.search(targets.parent / row["listed_as"], settings).tables
        own = SearchResult.read(undisturbed / row["result_file"]).tables
        for name, table in alone.items():
            rows = merged[name][merged[name]["target"] == row["target"]]
            for column in table.dtype.names:
                halved = name == "sensitivity" and table[column].dtype == float
                stored = table[column].astype("f4") if halved else table[column]
                np.testing.assert_array_equal(rows[column], stored)
                np.testing.assert_array_equal(own[name][column], table[column])


def test_the_catalogue_adds_what_only_the_survey_can_tell(undisturbed):
    candidates = Table.read(undisturbed / "catalog.h5", path="candidates")
    found = candidates[candidates["disposition"] != "not_significant"]
    assert found["target"][:3].tolist() == ["Simulated 0", "Simulated 1", "Simulated 2"]
    assert found["shares_ephemeris_with"][:3].tolist() == ["Simulated 1", "Simulated 0", ""]
    assert ["shared_ephemeris" in flags for flags in found["flags"][:3]] == [True, True, False]
    np.testing.assert_allclose(
        candidates["q_value"], false_discovery_control(candidates["p_value"])
    )

    (survey,) = Table.read(undisturbed / "catalog.h5", path="survey")
    assert (survey["n_stars"], survey["n_significant"]) == (STARS, len(found))
    assert (survey["null_trials"], survey["noise_source"]) == (4, "null_trials")
    assert survey["noise_signals"] == survey["null_trials_significant"] * STARS / 4
    assert survey["real_signals_low"] < len(PLANETS) < survey["real_signals_high"]


def test_shards_merge_into_the_same_catalogue(batch, targets, undisturbed, tmp_path):
    for shard in ("3/3", "1/3", "2/3"):
        assert not (tmp_path / "catalog.h5").exists()
        assert batch(targets, tmp_path, "--shard", shard) == 0
    assert catalogue(tmp_path) == catalogue(undisturbed)


def test_a_killed_worker_leaves_the_same_catalogue(scheduler, targets, undisturbed, tmp_path):
    killed = []

    def kill_once(doing, done):
        if " left" in doing and not killed:
            busy = [w for w in scheduler.scheduler.workers.values() if w.processing]
            killed.append(scheduler.workers[busy[0].name].pid)
            os.kill(killed[0], signal.SIGKILL)

    cluster = Cluster(scheduler=scheduler.scheduler_address)
    run_batch(read_targets(targets, Settings()), tmp_path, Settings(), cluster, progress=kill_once)
    assert killed
    assert catalogue(tmp_path) == catalogue(undisturbed)


def test_a_run_killed_at_random_resumes_to_the_same_catalogue(
    batch, targets, undisturbed, tmp_path
):
    rng = np.random.default_rng(3)
    with subprocess.Popen(command(targets, tmp_path), start_new_session=True) as process:
        try:
            enough = rng.integers(1, STARS // 2)
            while len(results(tmp_path)) < enough and process.poll() is None:
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.01))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    before = results(tmp_path)
    (tmp_path / "stars" / f".{'0' * 16}.part").write_bytes(b"a write that the kill cut short")

    assert batch(targets, tmp_path) == 0
    assert catalogue(tmp_path) == catalogue(undisturbed)
    assert before.items() <= results(tmp_path).items()
    assert len(list((tmp_path / "stars").iterdir())) == STARS


def test_a_full_disk_leaves_nothing_half_written(batch, targets, undisturbed, tmp_path):
    def run_without_room():
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

        ended = subprocess.run(command(targets, tmp_path), preexec_fn=limit, capture_output=True)
        assert ended.returncode == 1
        assert b"Traceback" not in ended.stderr
        assert not list(tmp_path.rglob("*.part"))
        return ended.stderr.decode().splitlines()[-1]

    assert run_without_room().endswith(".h5: File too large; run again to resume")
    assert not list(tmp_path.rglob("*.h5"))
    shutil.copytree(undisturbed, tmp_path, dirs_exist_ok=True)
    assert run_without_room().endswith("catalog.h5: File too large")
    assert catalogue(tmp_path) == catalogue(undisturbed)


def test_only_stars_that_changed_are_searched_again(batch, tmp_path, capsys):
    def searched(radius=""):
        before = results(tmp_path / "out")
        (tmp_path / "list.csv").write_text(f"file,stellar_radius\na.fits,\nb.fits,{radius}\nc,\n")
        assert batch(tmp_path / "list.csv", tmp_path / "out") == 0
        changed = sorted(name[0] for name, _ in results(tmp_path / "out").items() - before.items())
        assert f"({len(changed)} searched, {3 - len(changed)} done" in capsys.readouterr().out
        return "".join(changed)

    (tmp_path / "c").mkdir()
    for seed, name in enumerate(["a.fits", "b.fits", "c/1.fits"]):
        write_star(tmp_path / name, seed)
    assert searched() == "abc"
    first = catalogue(tmp_path / "out")
    assert searched() == ""
    (tmp_path / "a.fits").touch()
    assert searched() == ""
    assert searched(radius=0.8) == "b"
    assert searched() == "b"
    next((tmp_path / "out" / "stars").glob("a*")).write_bytes(b"damaged")
    assert searched() == "a"
    shutil.rmtree(tmp_path / "out" / "journal")
    assert searched() == ""
    assert catalogue(tmp_path / "out") == first
    write_star(tmp_path / "c" / "1.fits", 9)
    assert searched() == "c"


def test_bad_stars_cost_only_themselves_and_names_stay_text(batch, tmp_path, capsys):
    write_star(tmp_path / "good.fits", 0, PLANETS[0])
    shutil.copy(tmp_path / "good.fits", tmp_path / "twin.fits")
    shutil.copy(tmp_path / "good.fits", tmp_path / "triplet.fits")
    (tmp_path / "cut.fits").write_bytes((tmp_path / "good.fits").read_bytes()[:9000])
    rows = [
        "target,input",
        "../../é,good.fits",
        ",cut.fits",
        ",late.fits",
        ",twin.fits",
        ",triplet.fits",
    ]
    (tmp_path / "list.csv").write_text("\n".join(rows))
    out = tmp_path / "deep" / "out"
    assert batch(tmp_path / "list.csv", out) == 1
    assert "Stars: 5 (3 searched, 0 done before, 2 failed)" in capsys.readouterr().out
    tables = SearchResult.read(out / "catalog.h5").tables
    stars = tables["targets"]
    assert stars["target"].tolist() == [
        "../../é",
        "cut.fits",
        "late.fits",
        "twin.fits",
        "triplet.fits",
    ]
    assert stars["status"].tolist() == ["ok", "failed", "failed", "ok", "ok"]
    assert "truncated" in stars["reason"][1]
    assert "no such file" in stars["reason"][2]
    assert set(tables["transits"]["target"]) == set(stars["target"][stars["status"] == "ok"])
    assert {path.parent for path in tmp_path.rglob("*.h5")} == {out, out / "stars"}

    write_star(tmp_path / "late.fits", 1)
    assert batch(tmp_path / "list.csv", out) == 1
    assert "(1 searched, 3 done before, 1 failed)" in capsys.readouterr().out


def test_a_catalogue_of_failures_still_has_every_table(batch, targets, tmp_path):
    (tmp_path / "list.txt").write_text(str(targets.parent / "0.fits"))
    assert batch(tmp_path / "list.txt", tmp_path, "--timeout", "1e-4") == 1
    tables = SearchResult.read(tmp_path / "catalog.h5").tables
    assert tables["targets"]["reason"].tolist() == ["stopped at the time limit of 0.0001 s"]
    assert len(tables["candidates"]["q_value"]) == len(tables["transits"]) == 0
