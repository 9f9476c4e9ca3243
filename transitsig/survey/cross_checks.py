"""What the other stars of a survey say about each signal."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, Records
from transitsig.core.columns import Column
from transitsig.readers.header import parse_identifier
from transitsig.results.result import assemble
from transitsig.stats.false_discovery import q_values
from transitsig.survey import ephemerides, shared_events
from transitsig.survey.journal import Stack
from transitsig.survey.sky import Sky
from transitsig.survey.tables import rows_of, select, with_columns

EVENT_COLUMNS = (
    Column("shared_event_stars", int, "Other stars with a lone dip at the time of this one's."),
    Column("shared_event_chance", float, "Chance of so many so close by accident, or NaN."),
)
CANDIDATE_COLUMNS = (
    Column(
        "q_value", float, "Expected share of noise among the signals at least this significant."
    ),
    Column("targeted_only", bool, "Significant only at a given ephemeris, so left out of counts."),
    Column("shares_ephemeris_with", str, "Another star with a signal at the same times, if any."),
    Column("shared_ephemeris_chance", float, "Chance of so close a match by accident."),
    Column("shared_ephemeris_arcsec", float, "Distance to that star. NaN if unknown."),
    *EVENT_COLUMNS,
)
# A transit is a lone dip when it holds this share of its signal's SNR², and stands out by itself.
_LONE_SHARE, _LONE_SNR = 0.3, 4.0


@dataclass(frozen=True)
class Overview:
    """The few numbers of every star and signal that are held at once. `star` is a place."""

    stars: Records  # target, missions, ra_deg, dec_deg
    signals: Records  # one for each row of candidates
    singles: Records  # one for each row of single_transits
    dips: Records  # the transits that signals rest on; `signal` is a row of `signals`


def overview_of(block: Mapping[str, Stack], signals_before: int) -> Overview:
    """Of a block of stars, whose rows of candidates follow so many others."""
    stars, candidates = block["targets"].rows, block["candidates"]
    disposition, singles = candidates.rows["disposition"], block["single_transits"]
    signals = select(
        candidates.rows, *ephemerides.COLUMNS, "p_value", "null_trials", "null_trials_significant"
    )
    kinds = {"listed": disposition != b"not_significant", "candidate": disposition == b"candidate"}
    return Overview(
        select(stars, "target", "missions", "ra_deg", "dec_deg"),
        with_columns(signals, kinds | {"star": candidates.task}),
        assemble(
            {
                "time": event_times(singles.rows),
                "duration_hours": singles.rows["duration_hours"],
                "star": singles.task,
            }
        ),
        _lone_dips(candidates, block["transits"], signals_before),
    )


def event_times(rows: Records) -> Floats:
    """Inputs with no stated offset can still be compared with each other."""
    return np.where(np.isnan(rows["time_bjd"]), rows["time"], rows["time_bjd"])


def _lone_dips(candidates: Stack, transits: Stack, signals_before: int) -> Records:
    keys = [(stack.task << 32) + stack.rows["candidate"] for stack in (candidates, transits)]
    signal, snr = rows_of(*keys), np.fmax(transits.rows["snr"], 0)
    lone = (snr > _LONE_SNR) & (snr**2 > _LONE_SHARE * np.bincount(signal, snr**2)[signal])
    lone &= candidates.rows["disposition"][signal] != b"eclipsing_binary"
    return assemble(
        {
            "time": event_times(transits.rows),
            "duration_hours": candidates.rows["duration_hours"][signal],
            "star": transits.task,
            "signal": signal + signals_before,
        }
    )[lone]


class CrossChecks:
    """The columns and flags that a catalogue adds, for any range of its rows."""

    def __init__(self, overview: Overview, names: Records, alpha: Floats) -> None:
        signals, stars = overview.signals, overview.stars
        self.names = names
        # A row that only a given ephemeris made significant is no discovery of the blind search.
        self.significant = signals["listed"] & (signals["p_value"] <= alpha[signals["star"]])
        self._q_value = q_values(np.where(self._tests(signals), signals["p_value"], np.nan))
        same = _same_star(stars["target"])
        self._partner, self._chance, self._arcsec = _partners(overview, same)
        self._of_signals, self._of_singles = _shared_events(overview, same)

    @property
    def shared_ephemeris(self) -> Booleans:
        return self._chance < ephemerides.FLAG_BELOW_CHANCE

    @property
    def spacecraft_singles(self) -> Booleans:
        return _is_shared(self._of_singles)

    def candidates(self, table: Records, start: int) -> dict[str, Records]:
        rows = slice(start, start + len(table))
        partner, events = self._partner[rows], self._of_signals[rows]
        shared = self._chance[rows] < ephemerides.FLAG_BELOW_CHANCE
        flags = _flagged(table["flags"], b"shared_ephemeris", shared)
        return {
            "flags": _flagged(flags, b"shared_event", _is_shared(events)),
            "q_value": self._q_value[rows],
            "targeted_only": (table["disposition"] != b"not_significant") & ~self.significant[rows],
            "shares_ephemeris_with": np.where(partner >= 0, self.names[partner], b""),
            "shared_ephemeris_chance": self._chance[rows],
            "shared_ephemeris_arcsec": self._arcsec[rows],
        } | {item.name: events[item.name] for item in EVENT_COLUMNS}

    def single_transits(self, table: Records, start: int) -> dict[str, Records]:
        events = self._of_singles[start : start + len(table)]
        own, shared = select(table, disposition=b"candidate", flags=b""), _is_shared(events)
        return {
            "disposition": np.where(shared, b"false_alarm", own["disposition"]),
            "flags": _flagged(own["flags"], b"shared_event", shared),
        } | {item.name: events[item.name] for item in EVENT_COLUMNS}

    def _tests(self, signals: Records) -> Booleans:
        """The significant rows and each star's best other one. Lesser peaks are no new tests."""
        others = np.flatnonzero(~self.significant)
        others = others[np.lexsort((signals["p_value"][others], signals["star"][others]))]
        tests = self.significant.copy()
        tests[others[np.diff(signals["star"][others], prepend=-1) != 0]] = True
        return tests


def _same_star(names: Records) -> Integers:
    """For each star the first with its identifier: sectors that are listed apart are one star."""
    first: dict[bytes, int] = {}
    return np.array(
        [
            first.setdefault(name, place) if parse_identifier(name.decode()) else place
            for place, name in enumerate(names.tolist())
        ]
    )


def _partners(overview: Overview, same: Integers) -> tuple[Integers, Floats, Floats]:
    """For each signal a star that shares its ephemeris, the chance and the distance; or -1, NaN."""
    signals = overview.signals
    rows = np.flatnonzero(signals["listed"])
    star = signals["star"][rows]
    sky = Sky(overview.stars["ra_deg"][star], overview.stars["dec_deg"][star])
    partner, (chance, arcsec) = np.full(len(signals), -1), np.full((2, len(signals)), np.nan)
    other, chance[rows] = ephemerides.find_shared(signals[rows], same[star], sky)
    paired = np.flatnonzero(other >= 0)
    partner[rows[paired]] = star[other[paired]]
    arcsec[rows[paired]] = sky.separation(paired, other[paired])
    return partner, chance, arcsec


def _shared_events(overview: Overview, same: Integers) -> tuple[Records, Records]:
    """EVENT_COLUMNS for the signals, and for the single transits."""
    singles, dips = overview.singles, overview.dips
    events = np.concatenate([singles, select(dips, "time", "duration_hours", "star")])
    mission = overview.stars["missions"][events["star"]]
    events = with_columns(events, {"star": same[events["star"]], "mission": mission})
    company, chance = shared_events.find_shared_events(events)
    # Single transits are rarer than other dips, so that two of them together may be enough.
    _, among_singles = shared_events.find_shared_events(events[: len(singles)])
    chance[: len(singles)] = np.minimum(2 * np.fmin(chance[: len(singles)], among_singles), 1)

    count = len(overview.signals)
    most, least = np.zeros(count, int), np.full(count, np.nan)
    np.maximum.at(most, dips["signal"], company[len(singles) :])
    np.fmin.at(least, dips["signal"], chance[len(singles) :])
    least = np.minimum(least * np.bincount(dips["signal"], minlength=count), 1)
    return (
        assemble({"shared_event_stars": most, "shared_event_chance": least}),
        assemble({"shared_event_stars": company, "shared_event_chance": chance})[: len(singles)],
    )


def _is_shared(events: Records) -> Booleans:
    return events["shared_event_chance"] < shared_events.FLAG_BELOW_CHANCE


def _flagged(flags: Records, name: bytes, where: Booleans) -> Records:
    return np.where(where, np.strings.lstrip(np.strings.add(flags, b"," + name), b","), flags)
