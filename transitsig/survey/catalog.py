"""Merge the stars' rows into one catalogue, and add what only the whole survey can tell.

Two passes over the journal: the first keeps a few numbers of each signal, the second writes.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from transitsig.core.arrays import Records
from transitsig.core.columns import cells_of, columns_of
from transitsig.core.settings import Settings
from transitsig.results.result import assemble, encoded, records
from transitsig.results.schema import TABLES
from transitsig.survey.catalog_file import last_null_trials
from transitsig.survey.cross_checks import CrossChecks, Overview, overview_of
from transitsig.survey.crossmatch import crossmatch
from transitsig.survey.journal import Entry, Stack, read_blocks
from transitsig.survey.known import Known
from transitsig.survey.stars import SurveyStar
from transitsig.survey.summary import Summary, count_excess
from transitsig.survey.tables import utf8, with_columns, write_blocks

Dtypes = dict[str, np.dtype]  # of each table, with room for its longest texts


def write_catalog(
    path: Path,
    stars: Sequence[SurveyStar],
    entries: Sequence[Entry],
    settings: Settings,
    known: Known | None = None,
) -> Summary:
    dtypes, overview = _first_pass(entries)
    names = _distinct_names(overview.stars["target"].tolist(), stars)
    checks = CrossChecks(overview, names, np.array([star.settings.alpha for star in stars]))
    summary = _summary(stars, entries, overview.signals, checks)
    survey = {"survey": encoded(records(columns_of(Summary), [dict(cells_of(summary))]))}

    def blocks() -> Iterator[dict[str, Records]]:
        yield survey
        written: Counter[str] = Counter()
        for block in read_blocks(entries):
            yield _completed(_with_every_table(block, dtypes), written, checks, known)
            written.update({name: len(stack.rows) for name, stack in block.items()})

    empty = _completed(_with_every_table({}, dtypes), Counter(), checks, known) | survey
    write_blocks(path, settings, {name: table.dtype for name, table in empty.items()}, blocks())
    return summary


def _first_pass(entries: Sequence[Entry]) -> tuple[Dtypes, Overview]:
    declared = {name: encoded(records(columns, [])).dtype for name, columns in TABLES.items()}
    dtypes: Dtypes = {}
    parts, signals = [], 0
    for block in read_blocks(entries):
        for name, stack in block.items():
            dtypes[name] = np.result_type(stack.rows.dtype, dtypes.get(name, stack.rows.dtype))
        parts.append(overview_of(_with_every_table(block, declared), signals))
        signals += len(parts[-1].signals)
    joined = (
        np.concatenate([getattr(part, item.name) for part in parts]) for item in fields(Overview)
    )
    return declared | dtypes, Overview(*joined)


def _with_every_table(block: Mapping[str, Stack], dtypes: Dtypes) -> dict[str, Stack]:
    empty = {name: Stack(np.empty(0, dtype), np.empty(0, int)) for name, dtype in dtypes.items()}
    return empty | dict(block)


def _completed(
    block: Mapping[str, Stack], written: Counter[str], checks: CrossChecks, known: Known | None
) -> dict[str, Records]:
    """A block's tables as the catalogue holds them, after `written` rows of each."""
    added = {
        "candidates": checks.candidates(block["candidates"].rows, written["candidates"]),
        "single_transits": checks.single_transits(
            block["single_transits"].rows, written["single_transits"]
        ),
    }
    tables = {
        name: with_columns(stack.rows, {"target": checks.names[stack.task]} | added.get(name, {}))
        for name, stack in block.items()
    }
    if "sensitivity" in tables:
        tables["sensitivity"] = _single_precision(tables["sensitivity"])
    return tables | crossmatch(known, tables) if known else tables


def _single_precision(table: Records) -> Records:
    """Halves the longest table of a catalogue, whose numbers are good to a few percent."""
    columns = {name: table[name] for name in table.dtype.names or ()}
    floats = {name: cells.astype("f4") for name, cells in columns.items() if cells.dtype == float}
    return assemble(columns | floats)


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


def _summary(
    stars: Sequence[SurveyStar], entries: Sequence[Entry], signals: Records, checks: CrossChecks
) -> Summary:
    searched = [star for star, entry in zip(stars, entries, strict=True) if not entry.error]
    last = signals[last_null_trials(signals, signals["star"])]
    trials, passed = int(last["null_trials"].sum()), int(last["null_trials_significant"].sum())
    significant, candidate = checks.significant, checks.significant & signals["candidate"]
    # After a false alarm the search goes on, and may find another.
    nominal = sum(star.settings.alpha / (1 - star.settings.alpha) for star in searched)
    return Summary(
        n_stars=len(stars),
        n_failed=len(stars) - len(searched),
        n_significant=int(significant.sum()),
        n_candidates=int(candidate.sum()),
        n_shared_ephemeris=int(np.sum(candidate & checks.shared_ephemeris)),
        n_single_transits=len(checks.spacecraft_singles),
        n_shared_single_transits=int(checks.spacecraft_singles.sum()),
        null_trials=trials,
        null_trials_significant=passed,
        **count_excess(int(significant.sum()), len(searched), nominal, trials, passed),
    )
