"""What the fit of one signal reports."""

import math
from dataclasses import dataclass

from transitsig.core.arrays import Floats
from transitsig.core.columns import column


@dataclass(frozen=True, kw_only=True)
class TransitFit:
    """Values with 1σ errors. The physical ones are NaN for a peak that was not fitted."""

    period_days: float = column("Orbital period; the mean one, if the transits swing.")
    period_err_days: float = column("Its error.")
    epoch: float = column("An observed mid-transit near the middle of the data, in input time.")
    epoch_err_days: float = column("Its error.")
    period_epoch_correlation: float = column("Correlation of the errors of period and epoch.")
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
    ttv_amplitude_minutes: float = column(
        "Of a sinusoid in the transit times. NaN if none is seen."
    )
    ttv_amplitude_err_minutes: float = column("Its error.")
    ttv_period_days: float = column("Period of that swing.")
    ttv_period_err_days: float = column("Its error.")
    ttv_epoch: float = column("When the delay rises through zero, in input time.")
    ttv_epoch_err_days: float = column("Its error.")

    @classmethod
    def of(cls, line: Floats, **known: float) -> TransitFit:
        """With this covariance of epoch and period, and NaN for whatever is not known."""
        epoch_err, period_err = math.sqrt(line[0, 0]), math.sqrt(line[1, 1])
        known |= {"epoch_err_days": epoch_err, "period_err_days": period_err}
        known["period_epoch_correlation"] = line[0, 1] / max(epoch_err * period_err, 1e-300)
        return cls(**{name: float(known.get(name, math.nan)) for name in cls.__dataclass_fields__})
