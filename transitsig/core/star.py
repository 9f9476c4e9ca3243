"""What is known of the star, and the transit duration that follows from it."""

import math
from dataclasses import dataclass, replace

from transitsig.core.arrays import Floats
from transitsig.core.settings import Settings

SUN_LOGG = 4.438
# Kepler's third law in solar units and days: a / R* = 4.208 (density period²)^(1/3).
_ORBIT_SCALE = 4.208

# Errors of ln(density). Catalogues mistake subgiants for dwarfs, so headers get a factor of 1.6.
_GIVEN_SCATTER = 0.15
_HEADER_SCATTER = 0.5
# Two standard deviations reach from a subgiant (0.06) to a mid M dwarf (17).
_UNKNOWN_DENSITY, _UNKNOWN_SCATTER = 1.0, 1.4
_PLAUSIBLE_DENSITY = (1e-4, 300.0)
_PLAUSIBLE = {"radius": (1e-3, 1e4), "mass": (1e-3, 1e3), "logg": (-2, 10), "teff": (500, 3e5)}


@dataclass(frozen=True)
class CatalogueValues:
    """Stellar values as a file's header gives them, in solar units, K and cgs. NaN if blank."""

    radius: float = math.nan
    mass: float = math.nan
    logg: float = math.nan
    teff: float = math.nan
    ra_deg: float = math.nan
    dec_deg: float = math.nan
    magnitude: float = math.nan  # in the band of the mission

    def plausible(self) -> "CatalogueValues":
        """With NaN for each value that no star has."""
        ranges = _PLAUSIBLE.items()
        absurd = [name for name, (low, high) in ranges if not low < getattr(self, name) < high]
        return replace(self, **dict.fromkeys(absurd, math.nan))


@dataclass(frozen=True)
class Star:
    """The values that a search uses, in solar units and K. Radius and teff may be NaN."""

    density: float
    ln_density_err: float
    radius: float
    teff: float
    source: str  # of the density: "settings", "header" or "unknown"

    def orbit_size(self, period: Floats | float) -> Floats | float:
        """a / R* of an orbit with this period in days."""
        return _ORBIT_SCALE * self.density ** (1 / 3) * period ** (2 / 3)

    def period_at(self, orbit_size: float) -> float:
        return math.sqrt((orbit_size / _ORBIT_SCALE) ** 3 / self.density)

    def central_duration(self, period: Floats | float) -> Floats | float:
        """τ_K = (3P / π²Gρ)^(1/3) in days: a central transit on a circular orbit."""
        return period / (math.pi * self.orbit_size(period))


def density_of_orbit(orbit_size: float, period: float) -> float:
    """The stellar density, in solar units, that a / R* and a period imply."""
    return (orbit_size / _ORBIT_SCALE) ** 3 / period**2


def describe_star(header: CatalogueValues, settings: Settings) -> Star:
    """Combine the settings with the header. Settings win; an absurd header counts as blank."""
    header = header.plausible()
    radius = settings.stellar_radius or header.radius
    mass = settings.stellar_mass or header.mass
    if math.isnan(mass):
        mass = (
            10 ** (header.logg - SUN_LOGG) * (header.radius if header.radius > 0 else radius) ** 2
        )
    if math.isnan(mass) and settings.stellar_radius:
        mass = min(radius, 1.2)  # main sequence below that, evolved above

    density = mass / radius**3
    if settings.stellar_density:
        density, scatter, source = settings.stellar_density, _GIVEN_SCATTER, "settings"
        if settings.stellar_mass and not settings.stellar_radius:
            radius = (settings.stellar_mass / density) ** (1 / 3)
    elif settings.stellar_radius:
        scatter = _GIVEN_SCATTER if settings.stellar_mass else _HEADER_SCATTER
        source = "settings"
    elif _PLAUSIBLE_DENSITY[0] < density < _PLAUSIBLE_DENSITY[1]:
        scatter, source = _HEADER_SCATTER, "header"
    elif settings.stellar_mass:
        density, scatter, source = mass**-1.7, 2 * _HEADER_SCATTER, "settings"  # main sequence
    else:
        radius = radius if math.isnan(density) else math.nan
        density, scatter, source = _UNKNOWN_DENSITY, _UNKNOWN_SCATTER, "unknown"
    if settings.stellar_density_err is not None:
        scatter = math.sqrt(2 * math.log(math.hypot(1, settings.stellar_density_err / density)))
    return Star(density, scatter, radius, header.teff, source)
