"""A simulation as a mission's light-curve file, with the truth in an extension of its own."""

import numpy as np
from astropy.io import fits

from transitsig.core.atomic import PathLike, replacing
from transitsig.simulation import SUN, Simulation

_ELECTRONS_PER_SECOND = 50_000.0


def write_simulation(simulation: Simulation, path: PathLike) -> None:
    mission = simulation.mission
    primary = fits.PrimaryHDU()
    primary.header.update(
        ORIGIN="transitsig",
        CREATOR="transitsig LightCurve simulator",  # lightkurve goes by this and TELESCOP
        TELESCOP=mission.name,
        MISSION=mission.name,
        OBJECT=simulation.target,
        SIMDATA=True,
        TEFF=SUN.teff,
        LOGG=SUN.logg,
        RADIUS=SUN.radius,
    )
    with replacing(path) as file:
        fits.HDUList([primary, _photometry(simulation), _truth(simulation)]).writeto(file)


def _photometry(simulation: Simulation) -> fits.BinTableHDU:
    mission, time = simulation.mission, simulation.time
    flux = _ELECTRONS_PER_SECOND * simulation.flux
    error = np.full(len(time), _ELECTRONS_PER_SECOND * simulation.white)
    centroid = np.random.default_rng(0).normal(500, simulation.white, (2, len(time)))  # on target
    quality = "QUALITY" if mission.name == "TESS" else "SAP_QUALITY"
    columns = [
        fits.Column("TIME", "D", f"BJD - {mission.time_offset:.0f}", array=time),
        fits.Column("CADENCENO", "J", array=np.rint((time - mission.start) / mission.cadence)),
        fits.Column("SAP_FLUX", "E", "e-/s", array=flux),
        fits.Column("SAP_FLUX_ERR", "E", "e-/s", array=error),
        fits.Column("PDCSAP_FLUX", "E", "e-/s", array=flux),
        fits.Column("PDCSAP_FLUX_ERR", "E", "e-/s", array=error),
        fits.Column(quality, "J", array=np.zeros(len(time))),
        fits.Column("MOM_CENTR1", "D", "pixel", array=centroid[0]),
        fits.Column("MOM_CENTR2", "D", "pixel", array=centroid[1]),
    ]
    table = fits.BinTableHDU.from_columns(columns, name="LIGHTCURVE")
    table.header.update(
        BJDREFI=int(mission.time_offset),
        BJDREFF=0.0,
        TIMESYS="TDB",
        TIMEUNIT="d",
        TIMEDEL=mission.cadence,
    )
    return table


def _truth(simulation: Simulation) -> fits.BinTableHDU:
    names = ("period_days", "epoch", "duration_hours", "depth_ppm", "radius_ratio", "impact")
    names_of_swing = ("ttv_amplitude_minutes", "ttv_period_days", "ttv_epoch")
    rows = [
        (p.period, p.epoch, 24 * p.duration, 1e6 * p.depth, p.radius_ratio, p.impact)
        + ((1440 * p.swing.amplitude, p.swing.period, p.swing.epoch) if p.swing else (np.nan,) * 3)
        for p in simulation.planets
    ]
    columns = [(name, float) for name in names + names_of_swing]
    return fits.BinTableHDU(np.array(rows, columns), name="PLANETS")
