"""The columns of each table of a result, in order."""

from transitsig.core.columns import Column, columns_of
from transitsig.detect.detection import Detection
from transitsig.detect.sensitivity import Sensitivity
from transitsig.detect.targeted import Targeted
from transitsig.fit.result import TransitFit
from transitsig.results.targets import Target
from transitsig.vetting.rows import NullSignal, SingleTransit, Transit, Verdict

_TARGET = Column("target", str, "The star.")
_CANDIDATE = Column("candidate", int, "The signal's number, from 1 for the most significant.")
_EPOCH_BJD = Column("epoch_bjd", float, "The epoch in BJD_TDB. NaN if the offset is unknown.")
_TIME_BJD = Column("time_bjd", float, "The time in BJD_TDB. NaN if the offset is unknown.")


def _after(name: str, extra: Column, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    place = [item.name for item in columns].index(name) + 1
    return (*columns[:place], extra, *columns[place:])


TABLES = {
    "candidates": (
        _TARGET,
        _CANDIDATE,
        *_after("epoch_err_days", _EPOCH_BJD, columns_of(TransitFit)),
        *columns_of(Detection),
        *columns_of(Targeted),
        *columns_of(Verdict),
    ),
    "transits": (_TARGET, _CANDIDATE, *_after("time_err_days", _TIME_BJD, columns_of(Transit))),
    "single_transits": (_TARGET, *_after("time_err_days", _TIME_BJD, columns_of(SingleTransit))),
    "sensitivity": (_TARGET, *columns_of(Sensitivity)),
    "null_signals": (_TARGET, *columns_of(NullSignal)),
    "targets": columns_of(Target),
}
