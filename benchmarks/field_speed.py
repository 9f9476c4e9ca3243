"""The time of transitsig, and of wotan + gerbls, on single real TESS sectors."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import peers
from astropy.io import fits
from common import Host
from field_stars import field_stars
from measure import Timing, once, unless_it_crashes

# The folder of each, and how many times faster than the peer we aim to be.
GROUPS = {
    "Quiet, full frames": ("quiet", 2),
    "Variable, full frames": ("variable", 2),
    "Two minutes": ("unselected", 2),
    "Planet hosts": ("host", 1),
}
_STARS, _PERIODS = 50, (0.25, 20.0)
_WINDOW = 0.5  # days
_BAD_QUALITY = 17087  # as lightkurve
_LEAST_DENSITY = 0.2  # below it, gerbls's longest transits outlast the shortest orbit


def _read(path: Path) -> tuple[np.ndarray, np.ndarray, Host]:
    with fits.open(path) as file:
        header, table = file[0].header, file[1].data
        column = "PDCSAP_FLUX" if "PDCSAP_FLUX" in table.names else "FLUX"
        time, flux = table["TIME"].astype(float), table[column].astype(float)
        keep = np.isfinite(time) & np.isfinite(flux) & (table["QUALITY"] & _BAD_QUALITY == 0)
    radius, logg = header.get("RADIUS"), header.get("LOGG")
    density = 10 ** (logg - 4.438) / radius if radius and logg else 1.0
    return time[keep], flux[keep] / np.median(flux[keep]), Host(mass=max(density, _LEAST_DENSITY))


def _gerbls_seconds(flat: peers.Flat, host: Host) -> float:
    """Of a second run: a forked child's first is slowed by copying its parent's pages."""
    search = partial(peers.run_gerbls, flat, host, _PERIODS)
    search()
    return once(search).cpu


def _flatten(path: Path) -> tuple[peers.Flat, Host]:
    time, flux, host = _read(path)
    return peers.detrend(time, flux, _WINDOW), host


def _each_timed(work: Callable[[Path], object], paths: list[Path]) -> list[Timing]:
    work(paths[0])
    return [once(partial(work, path)) for path in paths]


def time_group(group: str) -> tuple[np.ndarray, int]:
    """CPU seconds, ours and theirs, of each star that gerbls survives; and how many it does not."""
    import gerbls  # noqa: F401  (once, for all the children)

    import transitsig

    logging.getLogger("transitsig").setLevel(logging.ERROR)
    paths = field_stars([group], _STARS, prefix="tic")
    paths = [path for path in paths if np.ptp(_read(path)[0]) > 1.1 * _PERIODS[1]]
    settings = transitsig.Settings(period_min=_PERIODS[0], period_max=_PERIODS[1], threads=1)
    # These come before any fork, which would slow the parent too.
    ours = _each_timed(lambda path: transitsig.search(path, settings).candidates, paths)
    times = []
    for own, wotan in zip(ours, _each_timed(_flatten, paths), strict=True):
        if (search := unless_it_crashes(_gerbls_seconds, *wotan.value)) is not None:
            times.append((own.cpu, wotan.cpu + search))
    return np.array(times), len(paths) - len(times)
