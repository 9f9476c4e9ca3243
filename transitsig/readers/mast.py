"""Ask MAST which light curves a star has, and download them."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import requests

from transitsig.core.atomic import replacing
from transitsig.core.errors import InputError, TransitsigError
from transitsig.readers import products
from transitsig.readers.cache_index import Entry, Index
from transitsig.readers.combine import preference
from transitsig.readers.pacing import Pace
from transitsig.readers.retrying import retrying, within

SEARCH_TIMEOUT = 120.0  # seconds for one whole search
STALL_TIMEOUT = 30.0  # seconds without a byte of a download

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
    "T16": products.T16,
    "TARS": products.TARS,
}
# For each catalogue, its mission and MAST's spelling of a star's name.
_CATALOGUES = {"KIC": ("Kepler", "kplr{:09d}"), "EPIC": ("K2", "ktwo{:09d}"), "TIC": ("TESS", "{}")}
# MAST gives no checksum. These are the file's bytes, its pipeline's version and its release date.
_EDITION_FIELDS = ("size", "prvversion", "t_obs_release")


class NoData(InputError):
    """MAST answered, and has no light curve of this star."""


class Gone(TransitsigError):
    """MAST answered, and does not have a file that it lists."""


def list_products(identifier: str, pace: Pace) -> Index:
    """The star's light curves, ranked within each quarter, campaign or sector."""
    catalogue, number = identifier.split()
    mission, spelling = _CATALOGUES[catalogue]
    what = f"the search for {identifier}"
    table = retrying(what, lambda: _search(identifier, mission), pace, takes_turn=True)
    # Without an exact match, lightkurve returns whatever lies at the star's position.
    rows = [row for row in table if row["target_name"] == spelling.format(int(number))]
    if not rows:
        raise NoData(f"MAST has no {mission} light curve of {identifier}")
    if listed := _ranked(row for row in rows if row["author"] in _AUTHORS):
        return listed
    authors = ", ".join(sorted({str(row["author"]) for row in rows}))
    raise NoData(
        f"MAST has light curves of {identifier} only from {authors}, whose files are not fetched; "
        "download one and search it as a table"
    )


def download(uri: str, path: Path, check: Callable[[Path], None], pace: Pace) -> None:
    """Download a file, whole or not at all. `check` raises InputError for a damaged one."""
    from astroquery.mast import conf

    def attempt() -> None:
        address = f"{conf.server}/api/v0.1/Download/file"
        reply = requests.get(address, {"uri": uri}, timeout=STALL_TIMEOUT)
        if reply.status_code in (404, 410):
            raise Gone(f"MAST lists it but does not have it (HTTP {reply.status_code})")
        reply.raise_for_status()
        with replacing(path) as file:
            file.write(reply.content)
            file.flush()
            check(Path(file.name))

    retrying(f"the download of {path.name}", attempt, pace)


def _search(identifier: str, mission: str) -> Any:
    # Two warnings that lightkurve causes. With threads a filter can outlive its block, so these
    # go by their text and hide nothing else.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", '.*tpfmodel submodule|"objectname" was deprecated')
        from lightkurve import search_lightcurve

        search_lightcurve.cache_clear()  # it would repeat an answer for as long as Python runs
        return within(SEARCH_TIMEOUT, lambda: search_lightcurve(identifier, mission=mission)).table


def _ranked(rows: Iterable[Any]) -> Index:
    visits: dict[str, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        product = _AUTHORS[row["author"]]
        order = (*preference(product.rank, product.mission, float(row["exptime"])), row["author"])
        # The missions split campaigns 9 to 11 in two, as "10a" and "10b"; others do not.
        visits[row["mission"].rstrip("ab")][order].append(row)
    return {
        Path(str(row["productFilename"])).name: Entry(
            uri=str(row["dataURI"]),
            visit=visit,
            choice=choice,
            edition=" ".join(str(row[name]) for name in _EDITION_FIELDS if name in row.colnames),
        )
        for visit, choices in visits.items()
        for choice, order in enumerate(sorted(choices))
        for row in choices[order]
    }
