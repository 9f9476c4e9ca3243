"""A fast transit search with p-values that hold on real stars.

result = transitsig.search("TIC 261136679", period_max=12)
result.candidates  # a table of the signals
result.plot(1)  # the first one's page
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from transitsig.core.errors import InputError, SettingsError, TransitsigError
    from transitsig.core.settings import Settings
    from transitsig.pipeline import search
    from transitsig.results.result import SearchResult

__version__ = "0.3.0"
__all__ = ["InputError", "SearchResult", "Settings", "SettingsError", "TransitsigError", "search"]

_HOMES = {
    "InputError": "core.errors",
    "SearchResult": "results.result",
    "Settings": "core.settings",
    "SettingsError": "core.errors",
    "TransitsigError": "core.errors",
    "search": "pipeline",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for NumPy and Numba.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
