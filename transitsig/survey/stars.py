"""One star of a survey: its inputs, its settings, and how to tell that either has changed."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from transitsig import __version__
from transitsig.core.errors import TransitsigError
from transitsig.core.settings import Settings
from transitsig.readers.cache_index import content_digest, revision
from transitsig.readers.files import checksum_of, list_files
from transitsig.readers.header import parse_identifier


@dataclass(frozen=True)
class SurveyStar:
    name: str  # as the list gives it; no other star of the survey has it
    inputs: tuple[str, ...]  # absolute paths, or a name to look up
    settings: Settings
    renamed: bool = False  # the list names the star apart from its inputs, so that name is used

    @cached_property
    def stamp(self) -> str:
        """Cheap, and changes whenever the content may have."""
        return self._digest(_status, revision)

    def fingerprint(self) -> str:
        """Reads every input, and changes only when the content has."""
        return self._digest(_content, content_digest)

    @property
    def is_fetched(self) -> bool:
        """Whether a search may download some of its files, and so change its fingerprint."""
        return any(map(parse_identifier, self.inputs))

    @property
    def result_file(self) -> str:
        """Relative to the survey's folder. Nothing of the name but letters and digits gets in."""
        readable = re.sub(r"[^A-Za-z0-9]+", "_", self.name)[-60:].strip("_") or "star"
        return f"stars/{readable}-{digest(self.name)[:16]}.h5"

    @property
    def search_settings(self) -> Settings:
        return replace(self.settings, threads=self.settings.threads or 1)

    def _digest(
        self, describe: Callable[[Path], object], describe_cached: Callable[[str], str]
    ) -> str:
        described: list[object] = []
        for name in self.inputs:
            if parse_identifier(name):
                described.append((name, describe_cached(name)))
                continue
            try:
                path = Path(name)
                files = list_files(path) if path.is_dir() else [path]
                described += [(file.name, describe(file)) for file in files]
            except OSError, ValueError, TransitsigError:  # the search will say why
                described.append(name)
        return digest(__version__, _describe_settings(self.settings), self.renamed, described)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _status(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _content(path: Path) -> str:
    return checksum_of(path) if path.is_file() else ""


@lru_cache(maxsize=16)
def _describe_settings(settings: Settings) -> str:
    return json.dumps(asdict(settings) | {"threads": None})  # threads never change a result
