"""Keep all the processes that share a cache to one rate of queries.

They agree through empty files, as file locks fail on network file systems.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

QUERY_SPACING = 0.5  # seconds
_LONGEST_HOLD = 3600.0  # seconds; a wrong header must not shut the archive for good
_HOLD = "hold-"


@dataclass(frozen=True)
class Pace:
    """Each file in the folder is named for a moment, in milliseconds."""

    folder: Path

    def take_turn(self) -> None:
        """Claim the next free moment for a query, and wait for it."""
        self._tidy()
        for turn in count(int(time.time() / QUERY_SPACING)):
            with suppress(FileExistsError):
                end = (turn + 1) * QUERY_SPACING
                (self.folder / f"turn-{1000 * end:.0f}").touch(exist_ok=False)
                break
        time.sleep(max(0.0, turn * QUERY_SPACING - time.time()))

    def hold(self, seconds: float) -> None:
        """Tell every process that the server wants no request for this long."""
        self._tidy()
        end = time.time() + min(seconds, _LONGEST_HOLD)
        (self.folder / f"{_HOLD}{1000 * end:.0f}").touch()

    def seconds_held(self) -> float:
        return max([0.0, *(_end(path) - time.time() for path in self.folder.glob(f"{_HOLD}*"))])

    def _tidy(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in self.folder.glob("*-*"):
            if _end(path) < time.time() - 10:  # the clocks of a cluster's nodes differ a little
                path.unlink(missing_ok=True)


def _end(path: Path) -> float:
    milliseconds = path.name.rpartition("-")[2]
    return int(milliseconds) / 1000 if milliseconds.isdecimal() else 0.0
