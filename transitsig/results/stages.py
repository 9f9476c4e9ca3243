"""The stages of a search, kept under /stages of one HDF5 file between commands.

Each is a tree of frozen dataclasses. Its arrays are datasets, and the rest is one of JSON.
"""

import json
import zlib
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from typing import Any

import h5py
import numpy as np

from transitsig import __version__
from transitsig.core.atomic import PathLike
from transitsig.core.errors import InputError
from transitsig.core.settings import STAGES, Settings
from transitsig.results import container
from transitsig.results.result import SearchResult

_DAMAGE = (AttributeError, ImportError, KeyError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True)
class Run:
    """The products of the first few stages, in order: light curve, noise, peaks."""

    settings: Settings
    products: tuple[Any, ...]

    def write(self, path: PathLike, result: SearchResult | None = None) -> None:
        checksums = self.products[0].provenance.checksums
        with container.writing(path, self.settings, checksums) as file:
            for stage, product in zip(STAGES, self.products, strict=False):
                group = file.create_group(f"stages/{stage}")
                group["layout"] = np.bytes_(json.dumps(_store(product, group)))
            if result:
                result.store(file)

    @classmethod
    def read(cls, path: PathLike, before: str) -> Run:
        """What a stage builds on. Its own and later products are left out, as they go stale."""
        with container.reading(path) as file:
            if file.attrs["package_version"] != __version__:
                raise InputError(f"{path}: made by another version; start again from `ingest`")
            products = []
            for stage in STAGES[: STAGES.index(before)]:
                try:
                    if stage not in list(file.get("stages", ())):
                        break
                    group = file[f"stages/{stage}"]
                    products.append(_load(json.loads(group["layout"][()]), group))
                except _DAMAGE as error:
                    raise InputError(f"{path}: damaged; run `transitsig {stage}` again") from error
            if (missing := STAGES[len(products)]) != before:
                raise InputError(f"{path}: run `transitsig {missing}` before `{before}`")
            return cls(container.stored_settings(file), tuple(products))


def _store(value: Any, group: h5py.Group) -> Any:
    if isinstance(value, np.ndarray):
        name = str(len(group))
        group[name] = value
        return {"array": name, "crc": zlib.crc32(value.tobytes())}
    if is_dataclass(value):
        given = [item.name for item in fields(value) if item.init]
        return {
            "class": f"{type(value).__module__}:{type(value).__name__}",
            "fields": {name: _store(getattr(value, name), group) for name in given},
        }
    if isinstance(value, tuple):
        return [_store(item, group) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _load(layout: Any, group: h5py.Group) -> Any:
    if isinstance(layout, list):
        return tuple(_load(item, group) for item in layout)
    if not isinstance(layout, dict):
        return layout
    if "array" in layout:
        array = group[layout["array"]][...]
        if zlib.crc32(array.tobytes()) != layout["crc"]:
            raise ValueError("the array is not what was written")
        return array
    values = {name: _load(item, group) for name, item in layout["fields"].items()}
    return _own_dataclass(layout["class"])(**values)


def _own_dataclass(path: str) -> Any:
    """A file may name the dataclasses of this package, and nothing else."""
    module, name = path.split(":")
    found = getattr(import_module(module), name) if module.startswith("transitsig.") else None
    if not (is_dataclass(found) and found.__module__ == module):
        raise TypeError(path)
    return found
