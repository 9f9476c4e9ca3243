"""What follows a search: its cost, and its predictions. The method is in docs/follow-up.md."""

import logging
import os
import resource
from functools import cache
from pathlib import Path

import numpy as np
from common import ROOT, Host, Planet, from_transit
from measure import Rows, run_parts, seconds, timed
from measure import transitsig_command as command

import transitsig
from transitsig.readers.sources import read_lightcurve

_STARS = {
    "One TESS sector": ("--mission", "tess", "--planet", "3.71,800"),
    "Four Kepler years": ("--planet", "12.3,300"),
}
_YEAR = {"start": "2027-01-01", "end": "2028-01-01", "position": "84.3,-30.5"}
_SITE = "-29.26,-70.74"
_COMMAND_RUNS = 3
_PLANETS, _DAYS_AHEAD = 300, 730.5
_SNR_BANDS = ((0, 20), (20, 50), (50, np.inf), (0, np.inf))


@cache
def _searched(name: str, scratch: Path) -> tuple[Path, Path]:
    """The light curve and its result."""
    star = scratch / f"{name}.fits"
    command("simulate", "-o", star, *_STARS[name])
    command("search", star, "-o", star.with_suffix(".h5"))
    return star, star.with_suffix(".h5")


def _beside_the_search(columns: list[dict[str, float]]) -> Rows:
    """Each column's first time is the search's."""
    yield ["", *(cell for name in _STARS for cell in (name, "Of the search"))]
    for label in columns[0]:
        pairs = [(times[label], next(iter(times.values()))) for times in columns]
        yield [
            f"`{label}`",
            *(x for own, all_ in pairs for x in (seconds(own), f"{own / all_:.1%}")),
        ]


def _method_times(star: Path, saved: Path) -> dict[str, float]:
    result, copy = transitsig.SearchResult.read(saved), saved.with_stem("copy")
    time = result.curves["photometry"]["time"]
    calls = {
        "search(file)": lambda: transitsig.search(star, threads=1),
        "candidates": lambda: result.candidates,
        "write(file)": lambda: result.write(copy),
        "read(file)": lambda: transitsig.SearchResult.read(saved),
        "_repr_html_()": result._repr_html_,
        "flatten()": result.flatten,
        "fold(1)": result.fold,
        "model(1, time)": lambda: result.model(1, time),
        "periodogram(1)": result.periodogram,
        "predict(year)": lambda: result.predict(**_YEAR),
        "predict(year, site)": lambda: result.predict(**_YEAR, site=_SITE),
        "plot(), drawn": lambda: result.plot()._repr_png_(),
        "plot(1), drawn": lambda: result.plot(1)._repr_png_(),
    }
    return {label: timed(call).cpu for label, call in calls.items()}


def methods(scratch: Path) -> Rows:
    """In Python, warm (CPU time)"""
    yield from _beside_the_search([_method_times(*_searched(name, scratch)) for name in _STARS])


def _command_time(*arguments: object) -> float:
    spent = [sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])]
    for _ in range(_COMMAND_RUNS):
        command(*arguments)
        spent.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    return float(np.median(np.diff(spent)))


def _command_times(star: Path, saved: Path) -> dict[str, float]:
    predict = ["predict", saved, *(f"--{name}={value}" for name, value in _YEAR.items())]
    export = ["export", saved, "-o", saved.with_suffix(".csv")]
    commands = {
        "search": ["search", star, "--threads", 1, "-o", saved],
        "predict": predict,
        "predict --site": [*predict, "--site", _SITE],
        "export --where --sort": [*export, "--where", "snr>7", "--sort", "-snr"],
        "export --format ctoi": [*export, "--format", "ctoi"],
        "export --table flattened": [*export, "--table", "flattened"],
        "export --table folded": [*export, "--table", "folded"],
        "export --table full_periodogram": [*export, "--table", "full_periodogram"],
    }
    return {label: _command_time(*arguments) for label, arguments in commands.items()}


def commands(scratch: Path) -> Rows:
    """Commands, start-up included (CPU time)"""
    yield from _beside_the_search([_command_times(*_searched(name, scratch)) for name in _STARS])


def _prediction(file: Path, seed: int) -> tuple[float, float] | None:
    """The SNR of a planet put into this sector, and how many errors its prediction is off."""
    lightcurve = read_lightcurve(file, transitsig.Settings())
    segment, random = lightcurve.segments[0], np.random.default_rng(seed)
    period, ratio = np.exp(random.uniform(np.log([1, 0.02]), np.log([10, 0.1])))
    epoch = segment.time[0] + random.uniform(0, period)
    planet = Planet(Host(), period, epoch, random.uniform(0, 0.8), ratio)
    flux = (1 + segment.flux) * (1 + planet.dip(segment.time, segment.cadence))
    offset = lightcurve.time_offset
    result = transitsig.search(
        (segment.time, flux), time_offset=offset, stellar_density=1, threads=1
    )
    for row in result.tables["candidates"]:
        is_found = row["disposition"] != "not_significant"
        if is_found and planet.is_at(row["period_days"], row["epoch"], segment.time):
            start = offset + segment.time[-1] + _DAYS_AHEAD
            transits = result.predict(start, start + 2 * period, candidate=row["candidate"])
            transit = transits[abs(transits["period_days"] / period - 1) < 0.02][0]
            first = row["epoch"] - from_transit(row["epoch"], period, epoch)
            late = transit["time_bjd"] - (offset + first + transit["number"] * period)
            return row["snr"], 1440 * late / transit["time_err_minutes"]
    return None


def predictions(scratch: Path) -> Rows:
    """The transit two years after a real sector, of an injected planet"""
    folder = Path(os.environ.get("TRANSITSIG_SECTORS", ROOT / "../shared/field/unselected"))
    if not (files := sorted(folder.glob("*.fits"))):
        raise SystemExit(f"No FITS files in {folder}: set TRANSITSIG_SECTORS.")
    logging.getLogger("transitsig").setLevel(logging.ERROR)
    trials = [_prediction(files[seed % len(files)], seed) for seed in range(_PLANETS)]
    snr, miss = np.transpose([trial for trial in trials if trial])
    yield ["SNR", f"Planets found, of {_PLANETS}", "Within 1σ", "Within 2σ", "Within 3σ"]
    for low, high in _SNR_BANDS:
        band = abs(miss[(low <= snr) & (snr < high)])
        yield [f"{low} to {high}", len(band), *(f"{np.mean(band < n):.0%}" for n in (1, 2, 3))]


if __name__ == "__main__":
    run_parts(__doc__, (methods, commands), (predictions,))
