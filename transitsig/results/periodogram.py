"""A signal's periodogram. A search keeps only peaks, so it is computed anew from the photometry."""

from dataclasses import replace

from transitsig.core.arrays import Records
from transitsig.core.star import CatalogueValues, Star, describe_star
from transitsig.results.curves import COMPUTED
from transitsig.results.photometry import Photometry
from transitsig.results.result import assemble


def periodogram_of(data: Photometry, number: int) -> Records:
    """See `SearchResult.periodogram`."""
    lightcurve = data.alone(data.signal(number))
    from transitsig.pipeline import full_periodogram

    values = full_periodogram(lightcurve, star_of(data), data.result.settings)
    names = [item.name for item in COMPUTED["full_periodogram"]]
    return assemble(dict(zip(names, values, strict=True)))


def star_of(data: Photometry) -> Star:
    """As the search took it."""
    row = data.target
    header = CatalogueValues(radius=row["stellar_radius_solar"], teff=row["stellar_teff_kelvin"])
    return replace(
        describe_star(header, data.result.settings),
        density=row["stellar_density_solar"],
        ln_density_err=row["stellar_ln_density_err"],
        source=row["stellar_source"],
    )
