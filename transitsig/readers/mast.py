"""Ask MAST which light curves a star has, and download them."""

import logging
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import requests

from transitsig.core.atomic import replacing
from transitsig.core.errors import InputError, TransitsigError
from transitsig.readers import products
from transitsig.readers.combine import preference

SEARCH_TIMEOUT = 120.0  # seconds for one whole search
STALL_TIMEOUT = 30.0  # seconds without a byte of a download
RETRY_PAUSES = (2.0, 8.0)  # seconds

# By MAST's name for the pipeline. Others are left out: no reader here knows their quirks.
_AUTHORS = {
    "Kepler": products.KEPLER,
    "K2": products.K2,
    "K2SFF": products.K2SFF,
    "EVEREST": products.EVEREST,
    "SPOC": products.SPOC,
    "TESS-SPOC": products.SPOC,
    "QLP": products.QLP,
    "TGLC": products.TGLC,
    "GSFC-ELEANOR-LITE": products.ELEANOR,
    "CDIPS": products.CDIPS,
    "TASOC": products.TASOC,
    "PATHOS": products.PATHOS,
}
# For each catalogue, its mission and MAST's spelling of a star's name.
_CATALOGUES = {"KIC": ("Kepler", "kplr{:09d}"), "EPIC": ("K2", "ktwo{:09d}"), "TIC": ("TESS", "{}")}

_log = logging.getLogger(__name__)
T = TypeVar("T")


class NoData(InputError):
    """MAST answered, and has no light curve of this star."""


class FetchError(TransitsigError):
    """MAST did not answer, or not in full. A later attempt may work."""


@dataclass(frozen=True)
class Listed:
    """One file at MAST."""

    filename: str
    uri: str


def list_products(identifier: str) -> list[Listed]:
    """The star's best product for each quarter, campaign or sector."""
    catalogue, number = identifier.split()
    mission, spelling = _CATALOGUES[catalogue]
    with warnings.catch_warnings(action="ignore"):
        table = _retrying(f"the search for {identifier}", lambda: _search(identifier, mission))
    # Without an exact match, lightkurve returns whatever lies at the star's position.
    rows = [row for row in table if row["target_name"] == spelling.format(int(number))]
    listed = _best_of_each_visit(row for row in rows if row["author"] in _AUTHORS)
    if not listed:
        raise NoData(f"MAST has no {mission} light curve of {identifier}")
    return listed


def download(product: Listed, path: Path, check: Callable[[Path], None]) -> None:
    """Download a file, whole or not at all. `check` raises InputError for a damaged one."""
    from astroquery.mast import conf

    def attempt() -> None:
        reply = requests.get(
            f"{conf.server}/api/v0.1/Download/file", {"uri": product.uri}, timeout=STALL_TIMEOUT
        )
        reply.raise_for_status()
        with replacing(path) as file:
            file.write(reply.content)
            file.flush()
            check(Path(file.name))

    _retrying(f"the download of {product.filename}", attempt)


def _search(identifier: str, mission: str) -> Any:
    from lightkurve import search_lightcurve

    search_lightcurve.cache_clear()  # it would repeat an earlier answer for as long as Python runs
    return _within(SEARCH_TIMEOUT, lambda: search_lightcurve(identifier, mission=mission)).table


def _best_of_each_visit(rows: Iterable[Any]) -> list[Listed]:
    visits: dict[str, list[tuple[Any, Listed]]] = {}
    for row in rows:
        product = _AUTHORS[row["author"]]
        order = (*preference(product.rank, product.mission, float(row["exptime"])), row["author"])
        listed = Listed(Path(str(row["productFilename"])).name, str(row["dataURI"]))
        # The missions split campaigns 9 to 11 in two, as "10a" and "10b"; others do not.
        visits.setdefault(row["mission"].rstrip("ab"), []).append((order, listed))
    best = set()
    for choices in visits.values():
        first = min(order for order, _ in choices)
        best |= {listed for order, listed in choices if order == first}
    return sorted(best, key=lambda listed: listed.filename)


def _retrying(what: str, action: Callable[[], T]) -> T:
    pauses = list(RETRY_PAUSES)
    while True:
        try:
            return action()
        except Exception as error:  # an outage can surface as any error inside astroquery
            if isinstance(error, TransitsigError) and not isinstance(error, InputError):
                raise  # the disk is at fault, not MAST
            cause = _cause(error)
            if not pauses:
                attempts = len(RETRY_PAUSES) + 1
                raise FetchError(f"{what} at MAST failed {attempts} times: {cause}") from error
            _log.warning("%s failed (%s); trying again", what, cause)
            time.sleep(pauses.pop(0))


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}"
    if isinstance(error, TimeoutError | requests.Timeout):
        return "timed out"
    if isinstance(error, requests.ConnectionError):
        return "no connection"
    return " ".join(str(error).split())[:200] or type(error).__name__


def _within(seconds: float, action: Callable[[], T]) -> T:
    """astroquery sets no socket time-out, so it runs in a thread that can be left behind."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(action())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)
