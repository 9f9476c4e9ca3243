"""Merge the stars' rows into one catalogue, and add what only the whole survey can tell.

Two passes over the journal: the first keeps a few numbers of each candidate, the second writes.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, Records
from transitsig.core.columns import Column, cells_of, columns_of
from transitsig.core.settings import Settings
from transitsig.readers.header import parse_identifier
from transitsig.results.result import assemble, encoded, records
from transitsig.results.schema import TABLES
from transitsig.stats.false_discovery import q_values
from transitsig.survey import ephemerides
from transitsig.survey.journal import Entry, Stack, read_blocks
from transitsig.survey.stars import SurveyStar
from transitsig.survey.summary import Summary, count_excess
from transitsig.survey.tables import utf8, with_columns, write_blocks

CANDIDATE_COLUMNS = (
    Column(
        "q_value", float, "Expected share of noise among the signals at least this significant."
    ),
    Column("shares_ephemeris_with", str, "Another star with a signal at the same times, if any."),
    Column("shared_ephemeris_chance", float, "Chance of so close a match by accident."),
)
SHARED_FLAG = b"shared_ephemeris"
_KEPT = (*ephemerides.COLUMNS, "p_value", "null_trials", "null_trials_significant")


@dataclass(frozen=True)
class _Overview:
    dtypes: dict[str, np.dtype]  # of each table, with room for its longest texts
    names: list[bytes]  # of each star, as its search gave it
    signals: Records  # _KEPT, star, significant and candidate, for each row of candidates


def write_catalog(
    path: Path, stars: Sequence[SurveyStar], entries: Sequence[Entry], settings: Settings
) -> Summary:
    overview = _overview(entries)
    signals = overview.signals
    names = _distinct_names(overview.names, stars)
    partner, chance = _partners(overview)
    shared = chance < ephemerides.FLAG_BELOW_CHANCE
    q_value = q_values(signals["p_value"])
    summary = _summary(stars, entries, signals, shared)

    def completed(name: str, stack: Stack, start: int) -> Records:
        columns = {"target": names[stack.task]}
        if name == "candidates":
            rows = slice(start, start + len(stack.rows))
            flags, other = stack.rows["flags"], partner[rows]
            flagged = np.strings.lstrip(np.strings.add(flags, b"," + SHARED_FLAG), b",")
            columns["flags"] = np.where(shared[rows], flagged, flags)
            columns["q_value"] = q_value[rows]
            columns["shares_ephemeris_with"] = np.where(other >= 0, names[other], b"")
            columns["shared_ephemeris_chance"] = chance[rows]
        return with_columns(stack.rows, columns)

    survey = encoded(records(columns_of(Summary), [dict(cells_of(summary))]))

    def blocks() -> Iterator[dict[str, Records]]:
        yield {"survey": survey}
        start = 0
        for block in read_blocks(entries):
            yield {name: completed(name, stack, start) for name, stack in block.items()}
            start += len(block["candidates"].rows) if "candidates" in block else 0

    dtypes = {
        name: completed(name, Stack(np.empty(0, dtype), np.empty(0, int)), 0).dtype
        for name, dtype in overview.dtypes.items()
    }
    write_blocks(path, settings, dtypes | {"survey": survey.dtype}, blocks())
    return summary


def _overview(entries: Sequence[Entry]) -> _Overview:
    empty = {name: encoded(records(columns, [])) for name, columns in TABLES.items()}
    dtypes: dict[str, np.dtype] = {}
    names, signals = [], [_kept(Stack(empty["candidates"], np.empty(0, int)))]
    for block in read_blocks(entries):
        for name, stack in block.items():
            dtypes[name] = np.result_type(stack.rows.dtype, dtypes.get(name, stack.rows.dtype))
        names += block["targets"].rows["target"].tolist()
        if "candidates" in block:
            signals.append(_kept(block["candidates"]))
    dtypes = {name: table.dtype for name, table in empty.items()} | dtypes
    return _Overview(dtypes, names, np.concatenate(signals))


def _kept(candidates: Stack) -> Records:
    disposition = candidates.rows["disposition"]
    columns = {name: candidates.rows[name] for name in _KEPT}
    columns["significant"] = disposition != b"not_significant"
    return assemble(columns | {"candidate": disposition == b"candidate", "star": candidates.task})


def _distinct_names(found: list[bytes], stars: Sequence[SurveyStar]) -> Records:
    """`target` joins the tables, so stars that would share one are called as they are listed."""
    names, listed = list(found), utf8(star.name for star in stars).tolist()
    while True:
        uses = Counter(names)
        clashes = [i for i, name in enumerate(names) if uses[name] > 1 and name != listed[i]]
        if not clashes:
            return np.array(names)
        for place in clashes:
            names[place] = listed[place]


def _partners(overview: _Overview) -> tuple[Integers, Floats]:
    """For each row of candidates, a star that shares its ephemeris and the chance; or -1, NaN."""
    first: dict[bytes, int] = {}
    # One star's sectors, listed apart, are still one star.
    same = [
        first.setdefault(name, place) if parse_identifier(name.decode()) else place
        for place, name in enumerate(overview.names)
    ]
    rows = np.flatnonzero(overview.signals["significant"])
    star = overview.signals["star"][rows]
    partner, chance = np.full(len(overview.signals), -1), np.full(len(overview.signals), np.nan)
    other, chance[rows] = ephemerides.find_shared(overview.signals[rows], np.array(same)[star])
    partner[rows] = np.where(other >= 0, star[other], -1)
    return partner, chance


def _summary(
    stars: Sequence[SurveyStar], entries: Sequence[Entry], signals: Records, shared: Booleans
) -> Summary:
    searched = [star for star, entry in zip(stars, entries, strict=True) if not entry.error]
    # A star's last row has the trials of its light curve with every stronger signal removed.
    last = signals[np.diff(signals["star"], append=-1) != 0]
    trials, passed = int(last["null_trials"].sum()), int(last["null_trials_significant"].sum())
    significant = int(signals["significant"].sum())
    # After a false alarm the search goes on, and may find another.
    nominal = sum(star.settings.alpha / (1 - star.settings.alpha) for star in searched)
    return Summary(
        n_stars=len(stars),
        n_failed=len(stars) - len(searched),
        n_significant=significant,
        n_candidates=int(signals["candidate"].sum()),
        n_shared_ephemeris=int(np.sum(signals["candidate"] & shared)),
        null_trials=trials,
        null_trials_significant=passed,
        **count_excess(significant, len(searched), nominal, trials, passed),
    )
