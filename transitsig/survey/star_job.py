"""What a worker does for one star of a batch."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path

import numpy as np

from transitsig.core.arrays import Records
from transitsig.core.columns import Column
from transitsig.core.errors import TransitsigError
from transitsig.core.settings import Settings
from transitsig.pipeline import search
from transitsig.results import container
from transitsig.results.result import SearchResult, encoded
from transitsig.results.targets import describe_failure
from transitsig.simulation import make_planet, simulate
from transitsig.survey.journal import pack
from transitsig.survey.runner import Product, file_stamp
from transitsig.survey.stars import SurveyStar
from transitsig.survey.tables import with_columns

TARGET_COLUMNS = (
    Column("listed_as", str, "The star as the list gives it."),
    Column("result_file", str, "Its own result, relative to the catalogue. Empty if it failed."),
    Column("warnings", str, "What its search warned of, one a line."),
)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


@dataclass(frozen=True, slots=True)
class StarTask:
    star: SurveyStar
    folder: Path

    @property
    def key(self) -> str:
        return self.star.name

    @property
    def path(self) -> Path:
        return self.folder / self.star.result_file

    def input_stamp(self) -> str:
        return self.star.stamp

    def output_stamp(self) -> str:
        return file_stamp(self.path)

    def failure(self, reason: str) -> dict[str, Records]:
        return {"targets": self.extended(describe_failure(self.star.name, reason).table(), "", "")}

    def extended(self, targets: Records, result_file: str, warnings: str) -> Records:
        cells = {"listed_as": self.star.name, "result_file": result_file, "warnings": warnings}
        return with_columns(targets, {name: np.array([text]) for name, text in cells.items()})


def search_star(task: StarTask) -> Product:
    """Write the star's result file, unless it is there already for these inputs and settings."""
    star = task.star
    fingerprint = star.fingerprint()
    if task.path.exists():
        with suppress(TransitsigError), container.reading(task.path) as file:
            if file.attrs.get("fingerprint") == fingerprint:
                tables = SearchResult.read(task.path).tables
                return Product(pack(tables), task.output_stamp(), reused=True)

    with collect_warnings() as warned:
        result = search(list(star.inputs), star.search_settings)
    tables = dict(result.tables)
    if star.renamed:
        for name, table in tables.items():
            tables[name] = with_columns(table, {"target": np.full(len(table), star.name)})
    warnings = "\n".join(record.getMessage() for record in warned)
    tables["targets"] = task.extended(tables["targets"], star.result_file, warnings)
    tables = {name: encoded(table) for name, table in tables.items()}  # for file and journal
    try:
        with container.writing(task.path, result.settings, result.input_checksums) as file:
            replace(result, tables=tables).store(file)
            file.attrs["fingerprint"] = star.fingerprint() if star.is_fetched else fingerprint
    except TransitsigError as error:
        if getattr(error.__cause__, "errno", None) in _NO_ROOM:
            return Product(halt=str(error))
        raise
    return Product(pack(tables), task.output_stamp())


@cache
def load_kernels(settings: Settings, compile_them: bool) -> None:
    """Unpickling this imports the search. If asked, run it on a short simulated star too."""
    if compile_them:
        star = simulate("kepler", [make_planet(3.3, 500, 132.0)], days=20)
        method = {name: getattr(settings, name) for name in ("prior", "noise", "integrator")}
        search(star.arrays, Settings(**method, null_trials=min(settings.null_trials, 1), threads=1))


@contextmanager
def collect_warnings() -> Iterator[list[logging.LogRecord]]:
    """A survey's warnings would flood the terminal, and would not say which star they are of."""
    logger, handler = logging.getLogger("transitsig"), BufferingHandler(capacity=1 << 30)
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
