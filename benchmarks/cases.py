"""Real stars with their planets cut out, and the nulls and injections made from them."""

import csv
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from astropy.io import fits
from common import Host, Planet, from_transit, real_data

PERIODS = {"Kepler": (50.0, 400.0), "TESS": (1.0, 9.0)}
INJECTED_SNR = (7, 8, 9, 10, 11, 12)
_PRODUCTS = {"Kepler": "Kepler long cadence FITS", "TESS": "SPOC 2-min FITS"}
_QUALITY = {"Kepler": ("SAP_QUALITY", 1130799), "TESS": ("QUALITY", 17087)}  # as lightkurve
_FEWEST_QUARTERS = 8
_SMALLEST_ORBIT = 3.0  # stellar radii; TLS does not search below it

Piece = tuple[np.ndarray, np.ndarray]  # time, and relative flux around zero


@dataclass(frozen=True)
class Case:
    """One light curve to search. Its pieces are Kepler's quarters or TESS's orbits."""

    star: str
    host: Host
    periods: tuple[float, float]
    cadence: float
    pieces: tuple[Piece, ...]
    variant: str = "observed"
    planet: Planet | None = None
    snr: float = 0.0

    @property
    def time(self) -> np.ndarray:
        return np.concatenate([time for time, _ in self.pieces])

    @property
    def flux(self) -> np.ndarray:
        return 1 + np.concatenate([flux for _, flux in self.pieces])


def observed_stars(mission: str) -> Iterator[Case]:
    """Each Kepler star with enough quarters, or each TESS sector on its own."""
    planets = _rows("planets.csv")
    for row in _rows("targets.csv"):
        if not row["product"].startswith(_PRODUCTS[mission]) or row["kind"] == "eclipsing_binary":
            continue
        name, host = row["target"], Host()
        if row["radius_sun"] and row["logg"]:
            radius = float(row["radius_sun"])
            host = Host(radius, radius**2 * 10 ** (float(row["logg"]) - 4.438))
        shortest, longest = PERIODS[mission]
        periods = max(shortest, (_SMALLEST_ORBIT / host.orbit_size(1.0)) ** 1.5), longest
        known = [planet for planet in planets if planet["target"] == name]
        files = [
            _read(path, mission, known) for path in sorted((real_data() / name).glob("*.fits"))
        ]
        cadence = float(np.median(np.diff(files[0][0])))
        if mission == "TESS":
            for number, (time, flux) in enumerate(files, 1):
                downlink = [np.argmax(np.diff(time)) + 1]
                orbits = zip(np.split(time, downlink), np.split(flux, downlink), strict=True)
                yield Case(f"{name}.{number}", host, periods, cadence, tuple(orbits))
        elif len(files) >= _FEWEST_QUARTERS:
            yield Case(name, host, periods, cadence, tuple(files))


def null(star: Case, number: int) -> Case:
    """Number 0 is the star as observed, 1 is inverted, and the rest have their pieces reordered."""
    if number == 0:
        return star
    if number == 1:
        return replace(star, variant="inverted", pieces=tuple((t, -f) for t, f in star.pieces))
    variant = f"reordered-{number}"
    rng = _generator(star, variant)
    pieces, end = [], star.pieces[0][0][0]
    for index in rng.permutation(len(star.pieces)):
        time, flux = star.pieces[index]
        pieces.append((time - time[0] + end + rng.uniform(1, 3), flux))
        end = pieces[-1][0][-1]
    return replace(star, variant=variant, pieces=tuple(pieces))


def injection(star: Case, number: int) -> Case:
    """The star as observed, with a planet of which three or more transits are mostly seen."""
    variant = f"injected-{number}"
    rng = _generator(star, variant)
    time, transits = star.time, 0
    while transits < 3:
        period = float(np.exp(rng.uniform(*np.log(star.periods))))
        planet = Planet(star.host, period, time[0] + period * rng.random(), 0.8 * rng.random())
        during = time[abs(from_transit(time, period, planet.epoch)) < planet.duration / 2]
        seen = np.bincount(np.rint((during - planet.epoch) / period + 1).astype(int))
        transits = np.sum(seen * star.cadence > 0.75 * planet.duration)

    snr = INJECTED_SNR[(number + zlib.crc32(star.star.encode())) % len(INJECTED_SNR)]
    return with_planet(replace(star, variant=variant), planet, snr)


def with_planet(star: Case, planet: Planet, snr: float) -> Case:
    """The star with this planet's transits, scaled to the given SNR."""
    dipped = [(t, f, planet.dip(t, star.cadence)) for t, f in star.pieces]
    scale = snr / np.sqrt(sum(information(*piece, star.cadence) for piece in dipped))
    pieces = tuple((t, (1 + f) * (1 + scale * dip) - 1) for t, f, dip in dipped)
    return replace(star, pieces=pieces, planet=planet, snr=snr)


def information(time: np.ndarray, flux: np.ndarray, dip: np.ndarray, cadence: float) -> float:
    """SNR² = Σ |dip(f)|² / power(f), with the power a median periodogram in widening bands."""
    slot = np.rint((time - time[0]) / cadence).astype(int)
    size = slot[-1] + 1
    taper = np.hanning(size)
    filled = np.interp(np.arange(size), slot, flux - flux.mean())
    periodogram = abs(np.fft.rfft(filled * taper)) ** 2 / np.sum(taper[slot] ** 2)
    edges = np.r_[0, np.geomspace(24, len(periodogram), 14).astype(int)]
    bands = [np.median(periodogram[low:high]) / np.log(2) for low, high in pairwise(edges)]
    middles = (edges[1:] + edges[:-1]) / 2
    power = np.exp(np.interp(np.arange(len(periodogram)), middles, np.log(bands)))
    spectrum = np.fft.rfft(np.bincount(slot, dip))
    return float(2 * np.sum(abs(spectrum[1:]) ** 2 / power[1:]) / size)


def _generator(star: Case, variant: str) -> np.random.Generator:
    return np.random.default_rng(list(f"{star.star} {variant}".encode()))


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((real_data() / name).read_text().splitlines()))


def _read(path: Path, mission: str, planets: list[dict[str, str]]) -> Piece:
    table, header = fits.getdata(path, 1, header=True)
    time, flux = table["TIME"].astype(float), table["PDCSAP_FLUX"].astype(float)
    column, bad = _QUALITY[mission]
    keep = np.isfinite(time) & np.isfinite(flux) & (table[column] & bad == 0)
    for planet in planets:
        epoch = float(planet["epoch_bjd"]) - header["BJDREFI"]
        reach = (0.7 * float(planet["duration_hours"]) + 1) / 24  # room for timing variations
        keep &= abs(from_transit(time, float(planet["period_days"]), epoch)) > reach
    return time[keep], flux[keep] / np.median(flux[keep]) - 1
