"""Turn whatever the user gives into one light curve."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from transitsig.errors import InputError
from transitsig.io.segments import split_segments
from transitsig.io.sheet import Photometry, Sheet
from transitsig.lightcurve import LightCurve, Provenance
from transitsig.settings import Settings
from transitsig.star import CatalogueValues


def read_lightcurve(source: Any, settings: Settings) -> LightCurve:
    """Read a path, a list of paths or a tuple of arrays."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source[0], str | os.PathLike):
        paths = [Path(name) for name in source]
        files = [f for path in paths for f in (sorted(path.iterdir()) if path.is_dir() else [path])]
        parts = [_read_file(file, settings) for file in files]
    else:
        parts = [_plain("arrays", np.asarray(source[0]), np.asarray(source[1]), settings)]
    segments = []
    for part in parts:
        good = np.flatnonzero(np.isfinite(part.time + part.brightness))
        segments += split_segments(part, good[np.unique(part.time[good], return_index=True)[1]])
    segments.sort(key=lambda segment: segment.time[0])
    dropped = sum(len(part.time) for part in parts) - sum(len(s.time) for s in segments)
    provenance = Provenance(
        tuple(part.name for part in parts),
        tuple(part.checksum for part in parts),
        tuple(part.product for part in parts),
        tuple(part.flux_column for part in parts),
        tuple(part.quality_mask for part in parts),
        dropped,
    )
    first = parts[0]
    target = first.identifier or Path(first.name).stem
    return LightCurve(target, tuple(segments), first.time_offset, first.catalogue, provenance)


def _plain(name: str, time: Any, flux: Any, settings: Settings) -> Photometry:
    offset = 0.0 if np.nanmedian(time) > 2.4e6 else np.nan
    if settings.time_offset is not None:
        offset = settings.time_offset
    flux = flux + (1.0 if np.mean(flux <= 0) > 0.05 else 0.0)
    return Photometry(name, time.astype(float), flux, offset, "table", "flux")


def _read_file(path: Path, settings: Settings) -> Photometry:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.suffix != ".fits":
        time, flux = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1), unpack=True)
        return _plain(str(path), time, flux, settings)
    with fits.open(path, memmap=False) as hdus:
        data, header = np.asarray(hdus[1].data), hdus[0].header
        sheet = Sheet({name.lower(): data[name] for name in data.dtype.names}, {}, header)
        offset = float(hdus[1].header["BJDREFI"])
    mission = "TESS" if header["TELESCOP"] == "TESS" else "K2" if "CAMPAIGN" in header else "Kepler"
    mask = 17087 if mission == "TESS" else 1130799
    quality = sheet.columns[sheet.first("sap_quality", "quality") or ""]
    time = sheet.floats("time")
    centroid = np.array([sheet.floats("mom_centr1"), sheet.floats("mom_centr2")])
    drift = np.array([sheet.floats("pos_corr1"), sheet.floats("pos_corr2")])
    return Photometry(
        str(path),
        time,
        np.where(quality & mask, np.nan, sheet.floats("pdcsap_flux")),
        offset,
        mission,
        "pdcsap_flux",
        mask,
        one_visit=True,
        mission=mission,
        identifier=header["OBJECT"],
        catalogue=CatalogueValues(*map(sheet.number, ("RADIUS", "MASS", "LOGG", "TEFF"))),
        centroid=centroid,
        pointing=drift if mission == "K2" else None,
        momentum_dumps=time[(quality & 32 > 0) & np.isfinite(time)],
        checksum=hashlib.sha256(path.read_bytes()).hexdigest(),
    )
