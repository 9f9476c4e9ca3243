"""The columns of the curves, and of the tables that are computed from a result on request."""

from transitsig.core.columns import Column

_TIME = Column("time", float, "Middle of the exposure, in input time.")
_EXPOSURE = Column("exposure_days", float, "Length of the exposure.")
_DEFECT = Column("defect", bool, "The search took this point for instrumental, or a flare.")
_TREND = Column("trend", float, "The star's variability, relative and around zero.")
_PERIOD = Column("period_days", float, "Trial period.")
_FLATTENED = (
    _TIME,
    Column("time_bjd", float, "The same in BJD_TDB. NaN if the offset is unknown."),
    Column("flux", float, "Relative flux around 1, without the star's variability."),
    Column("flux_err", float, "Its error, scaled to the scatter between neighbours."),
    Column("model", float, "The fitted flux."),
    _TREND,
    _EXPOSURE,
    _DEFECT,
)

STORED = {
    "photometry": (
        _TIME,
        Column("flux", float, "Relative flux around zero, as it was searched."),
        Column("flux_err", float, "The input's errors, of which only ratios count. NaN if none."),
    ),
    "segments": (
        Column("points", int, "How many rows of photometry, in order, are this segment's."),
        Column("mission", str, "Kepler, K2 or TESS, where the input says."),
        Column("cadence_days", float, "Time from one point to the next."),
        _EXPOSURE,
    ),
    "light_curve": (
        _TIME,
        _EXPOSURE,
        Column("flux", float, "Relative flux around zero, binned as the search binned it."),
        _TREND,
        _DEFECT,
        Column("removed", bool, "Cut out of the search as part of a known signal."),
    ),
    "spectrum": (
        Column("spectrum", int, "One number for each cadence."),
        Column("frequency_per_day", float, "Frequency."),
        Column("model", float, "The noise model's one-sided power, in relative flux² days."),
        Column("measured", float, "The measured power."),
    ),
    "periodogram": (_PERIOD, Column("ln_bayes_factor", float, "Rough ln B of a peak.")),
}
COMPUTED = {
    "flattened": _FLATTENED,
    "folded": (Column("phase_days", float, "Time from the nearest mid-transit."), *_FLATTENED),
    "full_periodogram": (
        _PERIOD,
        Column("snr", float, "SNR of the best epoch and duration at this period."),
        Column("ln_bayes_factor", float, "Its rough ln B."),
    ),
    "predictions": (
        Column("target", str, "The star."),
        Column("candidate", int, "The signal's number."),
        Column("period_days", float, "The period under which this transit happens."),
        Column("period_probability", float, "Chance that it is the true one of those allowed."),
        Column("number", int, "Orbits since the candidate's epoch."),
        Column("time_bjd", float, "Mid-transit in BJD_TDB."),
        Column("time_err_minutes", float, "Its 1σ error."),
        Column("time_utc", str, "Mid-transit as seen from the Earth."),
        Column("ingress_utc", str, "First contact."),
        Column("egress_utc", str, "Last contact."),
        Column("duration_hours", float, "First to last contact."),
        Column("depth_ppm", float, "Light blocked at mid-transit."),
        Column("disposition", str, "The signal's verdict."),
        Column("altitude_deg", float, "With a site: the star's altitude at mid-transit."),
        Column("sun_altitude_deg", float, "With a site: the Sun's."),
        Column("whole_transit", bool, "With a site: both contacts can be observed too."),
    ),
}
CURVE_COLUMNS: dict[str, tuple[Column, ...]] = STORED | COMPUTED
