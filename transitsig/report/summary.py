"""A search's result in a few short tables of text, for the terminal and for a notebook."""

import html
from dataclasses import dataclass
from typing import Any

from transitsig.report.numbers import (
    describe_search,
    number_text,
    p_value_text,
    sigma_text,
    time_scale,
    with_error,
)
from transitsig.results.result import SearchResult
from transitsig.results.signal import Signal, rows_of, signals_of

_MOST_PERIODS = 6
_WHICH_P_VALUE = (
    "Read the targeted p-value if the ephemeris came from other data, "
    "and the blind one if it came from these."
)


@dataclass(frozen=True)
class Section:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    @property
    def ends_in_text(self) -> bool:
        return self.header[-1] in ("disposition", "period/d (probability)")


def heading(result: SearchResult) -> tuple[str, list[str]]:
    """The star's name, and lines on its data and on the search."""
    target = result.tables["targets"][0]
    data, searched = describe_search(target)
    times = time_scale(target["time_offset_days"])
    return str(target["target"]), [data, f"Searched {searched}", f"Times are {times}"]


def sections(result: SearchResult) -> list[Section]:
    """Those that have rows."""
    signals = signals_of(result)
    singles = [_single(row) for row in rows_of(result.tables["single_transits"])]
    every = [
        _signals(signals, bool(result.settings.null_trials)),
        Section(
            "Given ephemerides",
            ["#", "targeted p", "blind p", "ppm below", "R/Re below", "phases covered"],
            [_targeted(signal.row) for signal in signals if signal.is_targeted],
            _WHICH_P_VALUE,
        ),
        Section(
            "Timing swings",
            ["#", "amplitude/min", "period/d", "resonant with"],
            [_swing(signal.row) for signal in signals if signal.swing],
        ),
        Section(
            "Periods that the data allow",
            ["#", "period/d (probability)"],
            [[str(s.number), text] for s in signals if (text := allowed_periods_text(s.row))],
        ),
        Section(
            "Single transits",
            ["time", "hours", "ppm", "SNR", "p-value", "period/d", "disposition"],
            singles,
        ),
    ]
    return [section for section in every if section.rows]


def as_html(result: SearchResult) -> str:
    """A catalogue of many stars is only counted."""
    if result.tables["targets"]["status"].tolist() != ["ok"]:
        return _tag("pre", repr(result))
    name, lines = heading(result)
    parts = [f"<p>{_tag('b', name)}: {'<br>'.join(map(html.escape, lines))}</p>"]
    for section in sections(result):
        rows = [("th", section.header), *(("td", row) for row in section.rows)]
        body = "".join(f"<tr>{''.join(_tag(t, cell) for cell in row)}</tr>" for t, row in rows)
        parts.append(f"<table>{_tag('caption', section.title)}{body}</table>")
        parts.append(_tag("p", section.note) if section.note else "")
    # The two classes keep a notebook from reading a $ in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def allowed_periods_text(row: dict[str, Any]) -> str:
    """The likeliest first. Empty if there is no doubt."""
    periods = [float(text) for text in row["allowed_periods_days"].split()]
    chances = [float(text) for text in row["allowed_period_probabilities"].split()]
    if len(periods) < 2:
        return ""
    if chances:
        pairs = sorted(zip(chances, periods, strict=True), reverse=True)
        texts = [f"{period:.5f} ({chance:.2g})" for chance, period in pairs]
    else:
        texts = [f"{period:.5f}" for period in periods]
    more = len(texts) - _MOST_PERIODS
    return ", ".join(texts[:_MOST_PERIODS]) + f" and {more} more" * (more > 0)


def _signals(signals: list[Signal], has_null_trials: bool) -> Section:
    header = ["#", "period/d", "epoch", "hours", "ppm", "R/Re", "SNR", "ln B", "p-value", "sigma"]
    rows = []
    for row in (signal.row for signal in signals):
        bound = "<" * row["p_value_empirical_is_bound"]
        rows.append(
            [
                str(row["candidate"]),
                with_error(row["period_days"], row["period_err_days"]),
                with_error(row["epoch"], row["epoch_err_days"]),
                with_error(row["duration_hours"], row["duration_err_hours"]),
                with_error(row["depth_ppm"], row["depth_err_ppm"]),
                with_error(row["planet_radius_earth"], row["planet_radius_err_earth"]),
                f"{row['snr']:z.1f}",
                f"{row['ln_bayes_factor']:z.1f}",
                p_value_text(row["log10_p_value"]),
                sigma_text(row["sigma"]),
                *[f"{bound}{row['p_value_empirical']:.2g}"] * has_null_trials,
                _verdict(row),
            ]
        )
    return Section("", [*header, *["null trials"] * has_null_trials, "disposition"], rows)


def _targeted(row: dict[str, Any]) -> list[str]:
    return [
        str(row["candidate"]),
        f"{row['p_value_targeted']:.2g}",
        p_value_text(row["log10_p_value"]),
        number_text(row["depth_limit_ppm"], ".0f"),
        number_text(row["radius_limit_earth"], ".2f"),
        number_text(row["phase_coverage"], ".0%"),
    ]


def _swing(row: dict[str, Any]) -> list[str]:
    return [
        str(row["candidate"]),
        with_error(row["ttv_amplitude_minutes"], row["ttv_amplitude_err_minutes"]),
        with_error(row["ttv_period_days"], row["ttv_period_err_days"]),
        f"signal {row['ttv_perturber']}" if row["ttv_perturber"] else "–",
    ]


def _single(row: dict[str, Any]) -> list[str]:
    return [
        with_error(row["time"], row["time_err_days"]),
        f"{row['duration_hours']:.2f}",
        with_error(row["depth_ppm"], row["depth_err_ppm"]),
        f"{row['snr']:z.1f}",
        f"{row['p_value']:.2g}",
        f"{row['period_min_days']:.0f} to {row['period_max_days']:.0f}",
        _verdict(row),
    ]


def _verdict(row: dict[str, Any]) -> str:
    return row["disposition"] + f" ({row['flags']})" * bool(row["flags"])


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"
