"""What a header says about the star and the visit."""

import math
import re

from transitsig.core.star import CatalogueValues
from transitsig.readers.products import mission_of
from transitsig.readers.sheet import Sheet

_CATALOGUES = {"Kepler": "KIC", "K2": "EPIC", "TESS": "TIC"}
_VISITS = {"Kepler": "quarter", "K2": "campaign", "TESS": "sector"}
_NAME = re.compile(r"\s*(KIC|EPIC|TIC)[\s_-]*0*([1-9][0-9]{0,11})\s*", re.IGNORECASE | re.ASCII)


def parse_identifier(name: str) -> str:
    """The standard spelling of a catalogue name, such as "TIC 123", or "" if it is none."""
    match = _NAME.fullmatch(name)
    return f"{match[1].upper()} {match[2]}" if match else ""


def identifier_of(sheet: Sheet) -> str:
    mission = mission_of(sheet)
    cards = ("TICID", "TIC_ID") if mission == "TESS" else ("KEPLERID",)
    number = sheet.number(*cards, "TARGETID")
    if mission and 0 < number < 1e12:
        return f"{_CATALOGUES[mission]} {number:.0f}"
    return parse_identifier(sheet.text("OBJECT")) or parse_identifier(sheet.text("LABEL"))


def star_name_of(sheet: Sheet) -> str:
    name = str(sheet.header.get("OBJECT") or sheet.header.get("LABEL") or "").strip()
    return "" if name == "None" else name  # lightkurve writes a missing name so


def visit_of(sheet: Sheet, mission: str) -> str:
    """Such as "sector 24", or "" if the header does not say."""
    number = sheet.number(_VISITS[mission].upper()) if mission else math.nan
    return f"{_VISITS[mission]} {number:.0f}" if number >= 0 else ""


def catalogue_of(sheet: Sheet) -> CatalogueValues:
    radius, mass = sheet.number("RADIUS", "TICRAD"), sheet.number("MASS", "TICMASS")
    logg, teff = sheet.number("LOGG", "TICLOGG"), sheet.number("TEFF", "TICTEFF")
    # eleanor fills blank cards with zeros.
    magnitude = sheet.number("TESSMAG", "KEPMAG", "TMAG")
    radius, mass, logg, teff, magnitude = (
        value or math.nan for value in (radius, mass, logg, teff, magnitude)
    )
    return CatalogueValues(radius, mass, logg, teff, *_position_of(sheet), magnitude)


def _position_of(sheet: Sheet) -> tuple[float, float]:
    position = sheet.number("RA_OBJ", "RA_TARG", "RA"), sheet.number("DEC_OBJ", "DEC_TARG", "DEC")
    return position if any(position) else (math.nan, math.nan)
