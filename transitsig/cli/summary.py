"""A search's result as a few lines of text."""

import math
from typing import Any

import click

from transitsig.cli.terminal import one_line, print_table
from transitsig.report.numbers import describe_search, p_value_text, rounded, time_scale
from transitsig.results.result import SearchResult

_COLOURS = {"candidate": "green", "eclipsing_binary": "yellow", "false_alarm": "red"}


def print_summary(result: SearchResult) -> None:
    target = result.tables["targets"][0]
    data, searched = describe_search(target)
    click.echo(f"{click.style(one_line(target['target']), bold=True)}: {data}")
    click.echo(f"Searched {searched}\nTimes are {time_scale(target['time_offset_days'])}\n")
    header = ["#", "period/d", "epoch", "hours", "ppm", "R/Re", "SNR", "ln B", "p-value", "sigma"]
    rows = [_candidate(row) for row in result.tables["candidates"]]
    if result.settings.null_trials:
        header.append("null trials")
        for cells, row in zip(rows, result.tables["candidates"], strict=True):
            cells.insert(
                -1, "<" * int(row["p_value_empirical_is_bound"]) + f"{row['p_value_empirical']:.2g}"
            )
    print_table([*header, "disposition"], rows, text=1)

    if len(result.tables["single_transits"]):
        click.echo("\nSingle transits")
        print_table(
            ["time", "hours", "ppm", "SNR", "p-value", "period/d"],
            [_single(row) for row in result.tables["single_transits"]],
        )


def _candidate(row: Any) -> list[str]:
    disposition, radius = str(row["disposition"]), row["planet_radius_earth"]
    flags = f" ({row['flags']})" if row["flags"] else ""
    return [
        str(row["candidate"]),
        rounded(row["period_days"], row["period_err_days"]),
        f"{row['epoch']:.4f}",
        f"{row['duration_hours']:.2f}",
        f"{row['depth_ppm']:.0f}",
        "-" if math.isnan(radius) else f"{radius:.2f}",
        f"{row['snr']:z.1f}",
        f"{row['ln_bayes_factor']:z.1f}",
        p_value_text(row["log10_p_value"]),
        f"{row['sigma']:z.1f}",
        click.style(disposition, fg=_COLOURS.get(disposition)) + flags,
    ]


def _single(row: Any) -> list[str]:
    return [
        f"{row['time']:.4f}",
        f"{row['duration_hours']:.2f}",
        f"{row['depth_ppm']:.0f}",
        f"{row['snr']:z.1f}",
        f"{row['p_value']:.2g}",
        f"{row['period_min_days']:.0f} to {row['period_max_days']:.0f}",
    ]
