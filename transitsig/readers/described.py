"""Tables that describe themselves, through astropy: ECSV, IPAC, MRT, VOTable, Parquet, FITS."""

import io
import re
from typing import Any

from transitsig.core.errors import InputError
from transitsig.readers.limits import check_points

# By astropy's name for the format, how its files start.
_SIGNATURES = {
    "ascii.ecsv": re.compile(rb"(\xef\xbb\xbf)?# %ECSV"),
    # A table with bars all the way down is not IPAC's, whose rows have none.
    "ascii.ipac": re.compile(rb"(\xef\xbb\xbf)?(\\|(\|.*\n){1,4}[^|]*[\d][^|]*\n)"),
    "ascii.mrt": re.compile(rb"(\xef\xbb\xbf)?Title:.*?\nByte-by-byte Description", re.DOTALL),
    "votable": re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!].*?>\s*)?<(\w+:)?VOTABLE", re.DOTALL),
    "parquet": re.compile(rb"PAR1"),
    "fits": re.compile(rb"SIMPLE  ="),
}
_SIGNATURE_BYTES = 20_000


def described_format(data: bytes) -> str | None:
    start = data[:_SIGNATURE_BYTES]
    return next((form for form, signature in _SIGNATURES.items() if signature.match(start)), None)


def read_described(data: bytes, form: str) -> Any:
    """An astropy table."""
    from astropy.table import Table

    try:
        if form.startswith("ascii"):
            check_points(data.count(b"\n") - 1)
            lines = data.decode("utf-8-sig", errors="replace").splitlines()
            table = Table.read(lines, format=form, guess=False)
        else:
            options = {"use_names_over_ids": True} if form == "votable" else {}
            table = Table.read(io.BytesIO(data), format=form, **options)
    except InputError:
        raise
    except Exception as error:  # each format's library has errors of its own
        name, cause = form.removeprefix("ascii.").upper(), str(error).strip().partition("\n")[0]
        raise InputError(f"cannot read it as {name}: {cause or 'it is damaged'}") from error
    if form == "ascii.ipac":  # its copy of the FITS header
        keywords: dict[str, Any] = table.meta.pop("keywords", {})
        table.meta.update({keyword: card["value"] for keyword, card in keywords.items()})
    return table
