"""The rows and columns of a table that a user asks for, in the order asked for."""

import operator
import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from transitsig.core.arrays import Booleans, Records
from transitsig.core.errors import SettingsError
from transitsig.core.values import Number, Switch
from transitsig.results.result import assemble

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_CONDITION = re.compile(rf"\s*(\w+)\s*(!~|~|{'|'.join(_COMPARISONS)})\s*(.*?)\s*", re.DOTALL)


def filtered(table: Records, conditions: Sequence[str]) -> Records:
    """The rows that meet every condition, such as "snr>10". NaN meets none but != and =nan."""
    for condition in conditions:
        table = table[_meets(table, condition)]
    return table


def ordered(table: Records, names: Sequence[str]) -> Records:
    """Sorted by these columns, downward for one that starts with a minus. NaN goes last."""
    for name in reversed(names):
        values = _column(table, name.removeprefix("-"))
        if name.startswith("-"):
            rank = np.unique(values, return_inverse=True)[1]
            values = np.where(values != values, 1, -rank)
        table = table[np.argsort(values, kind="stable")]
    return table


def picked(table: Records, names: Sequence[str]) -> Records:
    return assemble({name: _column(table, name) for name in names}) if names else table


def _meets(table: Records, condition: str) -> Booleans:
    match = _CONDITION.fullmatch(condition)
    if not match:
        raise SettingsError(
            f"{condition!r} is not a condition: give a column, one of < <= = != >= > ~ !~, "
            "and a value, such as 'snr>10'"
        )
    name, sign, text = match.groups()
    values = _column(table, name)
    if values.dtype.kind == "U":
        text = re.sub(r"""^(["'])(.*)\1$""", r"\2", text)
        if "~" in sign:
            return (np.strings.find(values, text) >= 0) == (sign == "~")
        return _COMPARISONS[sign](values, text)
    if "~" in sign:
        raise SettingsError(f"{condition!r}: {sign} looks inside text, and {name} is not text")
    if text.lower() == "nan" and sign in ("=", "==", "!="):
        return _COMPARISONS[sign](np.isnan(values), True)
    is_switch = values.dtype.kind == "b"
    try:
        value = Switch().parse(text) == "on" if is_switch else Number("").parse(text)
    except ValueError:
        expected = "true or false" if is_switch else "one number"
        raise SettingsError(f"{condition!r}: compare {name} with {expected}") from None
    return _COMPARISONS[sign](values, value)


def _column(table: Records, name: str) -> Records:
    names = table.dtype.names or ()
    if name not in names:
        close = get_close_matches(name, names, n=1, cutoff=0.5)
        hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(names)}"
        raise SettingsError(f"the table has no column {name!r}; {hint}")
    return table[name]
