"""The simulated stars that the speed benchmark times, and each tool's run on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import peers
from common import Host, Planet
from measure import Timing, timed

SUN, _WHITE_DWARF = Host(), Host(radius=0.013, mass=0.6)
_SECTOR, _YEAR = 27.4, 365.25
_DEFAULT = (None, None)


@dataclass(frozen=True)
class Workload:
    """A spotted star with a planet of SNR 20 to 30, or more. Periods of None are the default."""

    label: str
    mission: str
    days: float
    periods: tuple[float, float] | tuple[None, None]
    planet: Planet
    goal: float = np.nan  # how many times faster than wotan + gerbls
    cadence_seconds: float | None = None
    sectors: int | None = None  # keep only so many, spread evenly from the first to the last
    white_ppm: float | None = None

    def observe(self, planets: Sequence[Planet]) -> np.ndarray:
        """Time and flux."""
        from transitsig.simulation import simulate

        star = simulate(
            self.mission,
            days=self.days,
            cadence_seconds=self.cadence_seconds,
            white_ppm=self.white_ppm,
        )
        time, flux = star.arrays
        if self.sectors:
            every = (self.days - _SECTOR) / (self.sectors - 1)
            kept = (time - time[0]) % every < _SECTOR
            time, flux = time[kept], flux[kept]
        for planet in planets:
            flux = flux * (1 + planet.dip(time, star.mission.cadence))
        return np.array([time, flux])

    def save(self, path: Path, planets: Sequence[Planet]) -> None:
        np.save(path, self.observe(planets))


def _planet(period: float, radius_ratio: float) -> Planet:
    return Planet(SUN, period, epoch=1327.1, radius_ratio=radius_ratio)


ROWS = (
    Workload("Kepler 4 years", "kepler", 1460, (3, 300), _planet(41.3, 0.012), 8),
    Workload("Kepler 4 years", "kepler", 1460, (0.5, 490), _planet(41.3, 0.012), 8),
    Workload("TESS 13 sectors", "tess", 13 * _SECTOR, (0.5, 178), _planet(17.9, 0.017), 5),
    Workload(
        "TESS 2 sectors 2 years apart",
        "tess",
        730 + _SECTOR,
        (0.5, 50),
        _planet(3.71, 0.022),
        10,
        sectors=2,
    ),
    Workload("TESS 1 sector", "tess", _SECTOR, (0.5, 13.7), _planet(3.71, 0.026), 1),
)
LONG_STARS = tuple(
    Workload("TESS, 20 s", "tess", days, (0.5, 20), _planet(3.71, 0.02), cadence_seconds=20)
    for days in (76, 760)
)
SIX_PLANETS = tuple(
    Planet(SUN, period, 140 + 0.37 * period, radius_ratio=0.018)
    for period in (4.1, 9.7, 17.3, 38.9, 71.3, 163.0)
)
KEPLER = Workload("Kepler 4 years", "kepler", 1460, _DEFAULT, SIX_PLANETS[0])
SPREAD = (
    *(
        Workload(
            f"White dwarf, 3 sectors {label}",
            "tess",
            days,
            _DEFAULT,
            Planet(_WHITE_DWARF, 1.41, 1327.1, radius_ratio=0.35),
            sectors=3,
            white_ppm=20_000,
        )
        for label, days in (
            ("side by side", 3 * _SECTOR),
            ("over 2 years", 2 * _YEAR),
            ("over 7 years", 7 * _YEAR),
        )
    ),
    *(
        Workload(
            f"{count} sectors over 7 years",
            "tess",
            7 * _YEAR,
            _DEFAULT,
            _planet(3.71, 0.02),
            sectors=count,
        )
        for count in (3, 13, 38)
    ),
    Workload(
        "2 years at 25 s", "tess", 2 * _YEAR, _DEFAULT, _planet(41.3, 0.02), cadence_seconds=25
    ),
)


def _settings(periods: tuple[float, float], **others: float | None) -> object:
    from transitsig import Settings

    usual = {"stellar_density": 1.0, "threads": 1, "max_candidates": 1}
    return Settings(period_min=periods[0], period_max=periods[1], **usual | others)


def time_search(work: Workload, path: Path, changes: dict | None = None) -> Timing:
    """The whole search. Its value says whether the planet was found, and significant."""
    from transitsig import search

    (time, flux), settings = np.load(path), _settings(work.periods, **changes or {})
    timing = timed(lambda: search((time, flux), settings).candidates[0])
    row = timing.value
    found = row["p_value"] < 0.01 and work.planet.is_at(row["period_days"], row["epoch"], time)
    return timing._replace(value=found)


def time_defaults(path: Path, host: Host, planets: Sequence[Planet], threads: int = 1) -> Timing:
    """A search that is told only the star. Its value is the planets found, and other candidates."""
    from transitsig import search

    time, flux = np.load(path)
    star = {"stellar_radius": host.radius, "stellar_mass": host.mass, "threads": threads}
    timing = timed(lambda: search((time, flux), **star).candidates)
    rows = timing.value[timing.value["disposition"] == "candidate"]
    found = sum(
        any(planet.is_at(row["period_days"], row["epoch"], time) for row in rows)
        for planet in planets
    )
    return timing._replace(value=(found, len(rows) - found))


def time_stages(work: Workload, path: Path) -> list[float]:
    """CPU seconds of ingest, whiten, scan and score."""
    from transitsig import pipeline

    arrays, settings = tuple(np.load(path)), _settings(work.periods)
    ingest = timed(lambda: pipeline.ingest(arrays, settings))
    whiten = timed(lambda: pipeline.whiten(ingest.value, settings))
    scan = timed(lambda: pipeline.scan(ingest.value, whiten.value, settings))
    score = timed(lambda: pipeline.score(ingest.value, whiten.value, scan.value, settings))
    return [stage.cpu for stage in (ingest, whiten, scan, score)]


_PEERS = {
    "gerbls": lambda *given: peers.run_gerbls(*given)["SNR"][0],
    "astropy BLS": peers.run_astropy,
    "TLS": lambda *given: peers.run_tls(*given)["SDE"][0],
}


def _time_peer(
    name: str, time: np.ndarray, flux: np.ndarray, host: Host, periods: tuple[float, float]
) -> tuple[Timing, Timing]:
    wotan = timed(lambda: peers.detrend(time, flux, 3 * host.central_duration(periods[1])))
    flat = wotan.value
    opening = peers.Flat(flat.time[:8000], flat.flux[:8000], flat.error[:8000])
    _PEERS[name](opening, host, (1, 3))  # a warm-up that does not cost a whole search
    return wotan._replace(value=None), timed(lambda: _PEERS[name](flat, host, periods), False)


def time_peer(name: str, work: Workload, path: Path) -> tuple[Timing, Timing]:
    """wotan, and the search that follows it, whose value says whether it found the planet."""
    time, flux = np.load(path)
    wotan, search = _time_peer(name, time, flux, SUN, work.periods)
    peak = search.value
    return wotan, search._replace(value=work.planet.is_at(peak.period, peak.epoch, time))


def time_tls_pass(folder: Path, result: Path) -> Timing:
    """One pass of TLS over a star's files, with the periods and star of a transitsig result."""
    from transitsig import SearchResult, Settings, pipeline

    target = SearchResult.read(result).tables["targets"][0]
    radius = float(target["stellar_radius_solar"])
    host = Host(radius, target["stellar_density_solar"] * radius**3)
    segments = pipeline.ingest(folder, Settings()).segments
    time, flux = np.hstack([(segment.time, 1 + segment.flux) for segment in segments])
    periods = target["period_min_days"], target["period_max_days"]
    return _time_peer("TLS", time, flux, host, periods)[1]
