"""What the fit of one signal reports."""

import math
from dataclasses import dataclass

from transitsig.core.arrays import Floats
from transitsig.core.columns import column
from transitsig.core.orbit import Planet
from transitsig.core.transit import Ephemeris, template


@dataclass(frozen=True, kw_only=True)
class TransitFit:
    """Values with 1σ errors. The physical ones are NaN for a peak that is not significant."""

    period_days: float = column("Orbital period.")
    period_err_days: float = column("Its error.")
    epoch: float = column("An observed mid-transit near the middle of the data, in input time.")
    epoch_err_days: float = column("Its error.")
    duration_hours: float = column("First to last contact.")
    duration_err_hours: float = column("Its error.")
    depth_ppm: float = column("Light blocked at mid-transit.")
    depth_err_ppm: float = column("Its error.")
    radius_ratio: float = column("Radius of the planet over that of the star.")
    radius_ratio_err: float = column("Its error.")
    impact: float = column("Impact parameter, stellar radii.")
    impact_err: float = column("Its error.")
    a_over_rstar: float = column("Size of a circular orbit, stellar radii.")
    a_over_rstar_err: float = column("Its error.")
    implied_density_solar: float = column("Stellar density that a circular orbit implies.")
    implied_density_err_solar: float = column("Its error.")
    planet_radius_earth: float = column("Radius of the planet. NaN without a stellar radius.")
    planet_radius_err_earth: float = column("Its error, with the star's share.")
    insolation_earth: float = column("Starlight at the planet. NaN without the star's values.")
    insolation_err_earth: float = column("Its error.")
    limb_darkening_u1: float = column("Linear coefficient of the quadratic law.")
    limb_darkening_u2: float = column("Quadratic coefficient.")

    @property
    def ephemeris(self) -> Ephemeris:
        return Ephemeris(self.period_days, self.epoch, self.duration_hours / 24)

    def flux(self, time: Floats, exposure: float) -> Floats:
        """The fitted light curve, negative in transit: the search's template if none was fitted."""
        if math.isnan(self.radius_ratio):
            offset = self.ephemeris.offset(time)
            return -1e-6 * self.depth_ppm * template(offset, self.ephemeris.duration, exposure)
        limb_darkening = (self.limb_darkening_u1, self.limb_darkening_u2)
        shape = (self.radius_ratio, self.impact, self.a_over_rstar, limb_darkening)
        return Planet(self.period_days, self.epoch, *shape).flux(time, exposure)
