"""How little and how much input is accepted. docs/inputs.md lists these."""

from transitsig.core.errors import InputError

MIN_POINTS = 100
MIN_SEGMENT_POINTS = 20
MAX_POINTS = 20_000_000
MAX_BASELINE_YEARS = 30
MAX_FILES = 2000
MAX_TEXT_BYTES = 2_000_000_000
MAX_LINE_LENGTH = 50_000


def check_points(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"{count:,} points are more than the limit of {MAX_POINTS:,}")


def check_baseline(first: float, middle: float, last: float) -> None:
    """Refuse a span past the limit, naming the end that lies further from the bulk of the data."""
    if last - first > 365.25 * MAX_BASELINE_YEARS:
        stray = first if middle - first > last - middle else last
        raise InputError(
            f"the baseline of {last - first:.6g} d is over the limit of {MAX_BASELINE_YEARS} "
            f"years; is {stray:.10g} a stray time stamp, or is the time not in days?"
        )
