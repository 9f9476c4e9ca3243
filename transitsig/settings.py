"""Every setting of a search, declared once for the command, TOML files and Python."""

from dataclasses import dataclass, field
from typing import Any, Literal


def _setting(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to search. None means that the value follows from the data or the star."""

    period_min: float | None = _setting(None, "Shortest period, days. Default: 0.5, more for giants.")
    period_max: float | None = _setting(None, "Longest period, days. Default: half the baseline.")
    duration_min: float | None = _setting(None, "Shortest transit, hours. Default: from the star.")
    duration_max: float | None = _setting(None, "Longest transit, hours. Default: from the star.")
    prior: Literal["realistic", "wide", "circular"] = _setting("realistic", "Prior on duration.")
    stellar_density: float | None = _setting(None, "Mean density of the star, solar units.")
    stellar_density_err: float | None = _setting(None, "Its error, solar units. Default: 15%.")
    stellar_radius: float | None = _setting(None, "Radius of the star, solar units.")
    stellar_mass: float | None = _setting(None, "Mass of the star, solar units.")
    noise: Literal["empirical", "gaussian"] = _setting(
        "empirical", "Null hypothesis: the star's own events, or Gaussian noise."
    )
    integrator: Literal["grid", "cubature", "laplace"] = _setting(
        "grid", "How the posterior volume is integrated."
    )
    alpha: float = _setting(0.01, "A signal is significant when its p-value is below this.")
    max_candidates: int | None = _setting(None, "Stop at this many rows. Default: no limit.")
    null_trials: int = _setting(0, "Searches with jittered templates, for p_value_empirical.")
    mask: tuple[tuple[float, float, float], ...] = _setting(
        (), "Remove a known signal first: period in days, epoch, duration in hours."
    )
    flux_column: str | None = _setting(None, "Column that holds the flux.")
    time_column: str | None = _setting(None, "Column that holds the time.")
    time_offset: float | None = _setting(None, "Days to add to the time column to get BJD_TDB.")
    threads: int | None = _setting(None, "Threads to use. Default: the cores this process may use.")
    seed: int = _setting(0, "Seed of the random draws.")
