"""The signals found so far: which peaks belong together, and the data with or without each."""

import math
from dataclasses import astuple, dataclass, replace

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.inference.detection import Detection, Peak, detect, judge
from transitsig.inference.removal import Footprint, footprint, is_echo, lies_on, without_intruders
from transitsig.noise.events import Events
from transitsig.noise.model import Noise
from transitsig.stats.volume import Integrator

_SURE_LOG10_P = -5.0


@dataclass(frozen=True, eq=False)
class Found:
    detection: Detection
    peak: Peak
    footprints: tuple[Footprint, ...]  # its own, then those of its echoes


def with_new(found: list[Found], new: Detection, peak: Peak, integrator: Integrator) -> list[Found]:
    events = peak.events
    for old in found:
        own, *echoes = old.footprints
        if lies_on(events, new, old.detection):
            own = replace(own, masked=True)
        elif not is_echo(events, new, old.detection):
            continue
        echo = footprint(events, new, always_mask=True)
        grown = replace(old, footprints=(own, *echoes, echo))
        # p₀ caps the evidence of each event, so a secondary may be found before its primary.
        same_period = math.isclose(
            new.ephemeris.period, old.detection.ephemeris.period, rel_tol=0.01
        )
        if same_period and new.depth > old.detection.depth and new.snr > old.detection.snr:
            grown = Found(new, peak, (echo, own, *echoes))
        return [grown if each is old else each for each in found]
    clear = without_intruders(events, new.ephemeris)
    if clear is not events:
        new, peak = measure_again(clear, new, peak, integrator)
    return [*found, Found(new, peak, (footprint(clear, new),))]


def data_without(first: Noise, found: list[Found]) -> tuple[Floats, Booleans]:
    flux, removed = first.cells.flux.copy(), first.removed.copy()
    for each in (each for one in found for each in one.footprints):
        if each.masked:
            removed |= each.cells
        else:
            flux += each.dip
    return flux, removed


def put_back(residual: Events, first: Noise, found: list[Found], back: list[Found]) -> Events:
    """The data with only these signals in them, under the noise that was learned without any."""
    raw, removed = data_without(first, [one for one in found if one not in back])
    noise = residual.noise
    flux, defect = noise.flux.copy(), noise.defect.copy()
    for each, log10_p in ((f, one.detection.log10_p_value) for one in back for f in one.footprints):
        if not each.masked:
            flux -= each.dip
            continue
        # What the noise model did to these cells, it did without knowing of the signal. A doubtful
        # signal must not gain by that: noise peaks gather on what is left of defects.
        sure = log10_p < _SURE_LOG10_P
        flux[each.cells] = (raw if sure else first.flux)[each.cells]
        defect[each.cells] = first.defect[each.cells] & (not sure)
    return Events(replace(noise, flux=flux, removed=removed, defect=defect), reference=residual)


def measure_again(
    events: Events, detection: Detection, peak: Peak, integrator: Integrator
) -> tuple[Detection, Peak]:
    again = judge(events, peak.posterior.prior, np.array(astuple(detection.ephemeris)), rounds=2)
    if not math.isfinite(again.ln_mass):  # masks cover its transits
        return detection, peak
    return detect(again, integrator), again
