"""Numbers as text, to the digits that their errors justify."""

import math
from typing import Any


def _decimals(error: float) -> int:
    """Enough for two digits of the error."""
    return min(max(1 - math.floor(math.log10(1.005 * error)), 0), 10)


def rounded(value: float, error: float) -> str:
    return f"{value:.{_decimals(error)}f}" if 0 < error < math.inf else f"{round(value, 6):.12g}"


def with_error(value: float, error: float) -> str:
    if math.isnan(value):
        return "–"
    return rounded(value, error) + (f" ± {rounded(error, error)}" if 0 < error < math.inf else "")


def number_text(value: float, form: str) -> str:
    return "–" if math.isnan(value) else format(value, form)


def with_minus(text: str) -> str:
    """For a picture, whose axes have true minus signs."""
    return text.replace("-", "−")


def p_value_text(log10_p_value: float) -> str:
    """From the logarithm, which stays finite when the p-value underflows."""
    if not -math.inf < log10_p_value < -3:
        return f"{10**log10_p_value:.2g}"
    exponent = math.floor(log10_p_value)
    mantissa = round(10 ** (log10_p_value - exponent), 1)
    return f"1.0e{exponent + 1}" if mantissa == 10 else f"{mantissa:.1f}e{exponent}"


def sigma_text(sigma: float) -> str:
    """Below zero, where p exceeds a half, the size of a deviate says nothing more."""
    return "<0" if sigma < 0 else number_text(sigma, "z.1f")


def time_scale(offset: float) -> str:
    if math.isnan(offset):
        return "days, as in the input"
    return f"BJD - {offset:.12g}" if offset else "BJD"


def describe_search(target: Any) -> tuple[str, str]:
    """The data and the range searched, from a row of `targets`."""
    source = {"settings": "as given", "header": "from the header"}.get(target["stellar_source"])
    density = f"{target['stellar_density_solar']:.3g} solar, {source}" if source else "unknown"
    return (
        f"{target['points_used']:,} points over {target['baseline_days']:.1f} d",
        f"periods of {target['period_min_days']:.4g} to {target['period_max_days']:.4g} d; "
        f"stellar density {density}",
    )
