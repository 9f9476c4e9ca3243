"""What is known of the star, and the transit duration that follows from it."""

import math
from dataclasses import dataclass, replace
from typing import Any

from transitsig.core.arrays import Floats
from transitsig.core.errors import SettingsError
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
_WHITE_DWARF_RADIUS, _WHITE_DWARF_MASS = (0.003, 0.04), (0.1, 1.45)
EARTH_RADII_PER_SUN = 109.1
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

    def plausible(self) -> CatalogueValues:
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
    ln_radius_err: float = _HEADER_SCATTER / 3

    @property
    def logg(self) -> float:
        return SUN_LOGG + math.log10(self.density * self.radius)

    def orbit_size(self, period: Floats | float) -> Floats | float:
        """a / R* of an orbit with this period in days."""
        return _ORBIT_SCALE * self.density ** (1 / 3) * period ** (2 / 3)

    def period_at(self, orbit_size: float) -> float:
        return math.sqrt((orbit_size / _ORBIT_SCALE) ** 3 / self.density)

    def central_duration(self, period: Floats | float) -> Floats | float:
        """τ_K = (3P / π²Gρ)^(1/3) in days: a central transit on a circular orbit."""
        return period / (math.pi * self.orbit_size(period))


UNKNOWN_STAR = Star(_UNKNOWN_DENSITY, _UNKNOWN_SCATTER, math.nan, math.nan, "unknown")


def density_of_orbit(orbit_size: Any, period: float) -> Any:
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
        # A white dwarf's usual mass; else the main sequence up to 1.2, and evolved stars above.
        mass = 0.6 if radius < _WHITE_DWARF_RADIUS[1] else min(radius, 1.2)

    density = mass / radius**3
    if settings.stellar_density:
        density, scatter, source = settings.stellar_density, _GIVEN_SCATTER, "settings"
        if settings.stellar_mass and not settings.stellar_radius:
            radius = (settings.stellar_mass / density) ** (1 / 3)
    elif settings.stellar_radius:
        scatter = _GIVEN_SCATTER if settings.stellar_mass else _HEADER_SCATTER
        source = "settings"
    elif _PLAUSIBLE_DENSITY[0] < density < _PLAUSIBLE_DENSITY[1] or _is_white_dwarf(radius, mass):
        scatter, source = _HEADER_SCATTER, "header"
    elif settings.stellar_mass:
        density, scatter, source = mass**-1.7, 2 * _HEADER_SCATTER, "settings"  # main sequence
    else:
        radius = radius if math.isnan(density) else math.nan
        density, scatter, source = _UNKNOWN_DENSITY, _UNKNOWN_SCATTER, "unknown"
    teff = settings.stellar_teff or header.teff
    if source == "unknown":
        if settings.stellar_density_err is not None:
            raise SettingsError("stellar_density_err needs a density: give stellar_density too")
        return replace(UNKNOWN_STAR, radius=radius, teff=teff)
    # At a given mass the radius goes as density^(-1/3).
    radius_err = (
        None if settings.stellar_radius_err is None else settings.stellar_radius_err / radius
    )
    mass_err = None if settings.stellar_mass_err is None else settings.stellar_mass_err / mass
    if settings.stellar_density_err is not None:
        scatter = math.sqrt(2 * math.log(math.hypot(1, settings.stellar_density_err / density)))
    elif not settings.stellar_density and (radius_err is not None or mass_err is not None):
        from_radius = scatter if radius_err is None else 3 * radius_err
        scatter = math.hypot(from_radius, scatter / 3 if mass_err is None else mass_err)
    known_err = radius_err is not None and math.isfinite(radius_err)
    return Star(density, scatter, radius, teff, source, radius_err if known_err else scatter / 3)  # type: ignore[arg-type]


def _is_white_dwarf(radius: float, mass: float) -> bool:
    small = _WHITE_DWARF_RADIUS[0] < radius < _WHITE_DWARF_RADIUS[1]
    return small and _WHITE_DWARF_MASS[0] < mass < _WHITE_DWARF_MASS[1]
