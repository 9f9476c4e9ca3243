"""Join the inputs of one star: one time scale, and each stretch of time once."""

import logging
import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from transitsig.core.errors import InputError
from transitsig.core.lightcurve import LightCurve, Provenance, Segment
from transitsig.core.star import CatalogueValues
from transitsig.readers.limits import MIN_POINTS, MIN_SEGMENT_POINTS, check_baseline
from transitsig.readers.part import Part
from transitsig.readers.series import differ
from transitsig.readers.sheet import Photometry

_log = logging.getLogger(__name__)

# Catalogues differ on a star by its proper motion. A Kepler pixel is 4", a TESS pixel 21".
_SAME_STAR_ARCSEC = 6.0
# Faster cadences add nothing to a search, and Kepler's come with gaps and a poorer correction.
_BEST_CADENCE_SECONDS = {"Kepler": 1765.0, "K2": 1765.0}
_OTHER_BEST_CADENCE_SECONDS = 120.0
_SHORTEST_REMNANT = 1.0  # days


def preference(rank: int, mission: str, cadence_seconds: float) -> tuple[int, float]:
    """Sorts the products of one sector, best first. 20 s comes right after 120 s."""
    best = _BEST_CADENCE_SECONDS.get(mission, _OTHER_BEST_CADENCE_SECONDS)
    ratio = cadence_seconds / best
    return rank, round(math.log(ratio) if ratio > 0.9 else 0.3, 1)


def check_same_star(first: Photometry, second: Photometry) -> None:
    """By identifier within a catalogue, and by position across catalogues."""
    names = [part.identifier or part.star_name for part in (first, second)]
    catalogues = {part.identifier.partition(" ")[0] for part in (first, second)}
    apart = _separation_arcsec(first.catalogue, second.catalogue)
    if len(catalogues) == 1 and first.identifier:
        differ = first.identifier != second.identifier
    else:
        differ = apart > _SAME_STAR_ARCSEC
    if differ:
        raise InputError(
            f"these are different stars: {names[0] or 'the one'} in {first.name} and "
            f"{names[1] or 'the one'} in {second.name}; search each on its own"
        )


def combine(parts: list[Part]) -> LightCurve:
    rows = sum(part.source.rows for part in parts)
    parts, time_offset = _on_one_time_scale(parts)
    used = sorted(_without_overlaps(parts), key=lambda part: part.segments[0].time[0])
    segments = sorted((s for part in used for s in part.segments), key=lambda s: s.time[0])
    sources = [part.source for part in used]

    points = sum(len(segment.time) for segment in segments)
    if points < MIN_POINTS:
        raise InputError(
            f"{sources[0].name}: too short: {points} of {rows} points are usable, "
            f"and a search needs {MIN_POINTS}"
        )
    check_baseline(segments[0].time[0], segments[len(segments) // 2].time[0], segments[-1].time[-1])

    names = [s.identifier for s in sources] + [s.star_name for s in sources]
    stem = Path(sources[0].name.removesuffix(".gz")).stem
    return LightCurve(
        target=next(filter(None, names), stem),
        segments=tuple(segments),
        time_offset=time_offset,
        catalogue=_best_catalogue(sources),
        provenance=Provenance(
            inputs=tuple(part.source.name for part in parts),
            checksums=tuple(part.source.checksum for part in parts),
            products=tuple(source.product for source in sources),
            flux_columns=tuple(source.flux_column for source in sources),
            quality_masks=tuple(source.quality_mask for source in sources),
            points_dropped=rows - points,
            points_filled=sum(source.points_filled for source in sources),
            error_columns=tuple(source.error_column for source in sources),
            dilutions=tuple(source.dilution for source in sources),
            dilution_sources=tuple(source.dilution_source for source in sources),
        ),
    )


def _separation_arcsec(first: CatalogueValues, second: CatalogueValues) -> float:
    across = (first.ra_deg - second.ra_deg + 180) % 360 - 180
    return 3600 * math.hypot(
        across * math.cos(math.radians(first.dec_deg)), first.dec_deg - second.dec_deg
    )


def _best_catalogue(sources: list[Photometry]) -> CatalogueValues:
    """Stellar values from one header belong together. Of equally full ones, the latest is best."""
    headers = [source.catalogue for source in reversed(sources)]
    best = max(headers, key=lambda h: sum(map(math.isfinite, (h.radius, h.mass, h.logg, h.teff))))
    placed = next((h for h in (best, *headers) if math.isfinite(h.ra_deg)), best)
    bright = next((h for h in (best, *headers) if math.isfinite(h.magnitude)), best)
    return replace(best, ra_deg=placed.ra_deg, dec_deg=placed.dec_deg, magnitude=bright.magnitude)


def _on_one_time_scale(parts: list[Part]) -> tuple[list[Part], float]:
    """The parts in time order, on the scale of the earliest."""
    known = [part.source.name for part in parts if math.isfinite(part.source.time_offset)]
    unknown = [part.source.name for part in parts if math.isnan(part.source.time_offset)]
    if known and unknown:
        raise InputError(
            f"{unknown[0]} does not state its time system, so it cannot be joined to {known[0]}; "
            "give --time-offset (2454833 for BKJD, 2457000 for BTJD)"
        )

    def start(part: Part) -> tuple[float, str]:
        offset = part.source.time_offset if known else 0.0
        return part.segments[0].time[0] + offset, part.source.checksum

    parts = sorted(parts, key=start)
    offset = parts[0].source.time_offset
    if known:
        parts = [_shifted(part, part.source.time_offset - offset) for part in parts]
    return parts, offset


def _shifted(part: Part, days: float) -> Part:
    if not days:
        return part
    segments = (
        replace(s, time=s.time + days, momentum_dumps=s.momentum_dumps + days)
        for s in part.segments
    )
    return Part(part.source, tuple(segments))


def _without_overlaps(parts: list[Part]) -> list[Part]:
    """Take the parts best first, each only where no better one has data."""

    def order(part: Part) -> tuple[tuple[int, float], int]:
        source, seconds = part.source, 86400 * part.segments[0].cadence
        points = sum(len(segment.time) for segment in part.segments)
        return preference(source.rank, source.mission, seconds), -points

    used: list[Part] = []
    for part in sorted(parts, key=order):
        left = list(part.segments)
        for better in used:
            pairs = [(a, b) for a in left for b in better.segments if _overlap(a, b)]
            if not pairs:
                continue
            if not (part.source.identifier and better.source.identifier):
                _check_agreement(pairs, part.source.name, better.source.name)
            _log.warning(
                "%s repeats %s, which is used instead", part.source.name, better.source.name
            )
            if part.source.label and part.source.label == better.source.label:
                left = []
            for taken in better.segments:
                left = [piece for segment in left for piece in _outside(segment, taken)]
        if left:
            used.append(Part(part.source, tuple(left)))
    return used


def _overlap(first: Segment, second: Segment) -> bool:
    return bool(first.time[0] <= second.time[-1] and second.time[0] <= first.time[-1])


def _outside(segment: Segment, taken: Segment) -> list[Segment]:
    if not _overlap(segment, taken):
        return [segment]
    sides = (segment.time < taken.time[0], segment.time > taken.time[-1])
    return [
        segment.select(side)
        for side in sides
        if side.sum() >= MIN_SEGMENT_POINTS and np.ptp(segment.time[side]) > _SHORTEST_REMNANT
    ]


def _check_agreement(pairs: list[tuple[Segment, Segment]], name: str, other: str) -> None:
    if differ([((a.time, a.flux), (b.time, b.flux)) for a, b in pairs]):
        raise InputError(
            f"{name} and {other} cover the same time with different flux, so they seem to be "
            "different stars; search each on its own"
        )
