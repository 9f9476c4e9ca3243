"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from transitsig.cli.terminal import note

Report = Callable[[str, float], None]  # what is being done, and the fraction done
_SECONDS_BETWEEN_LINES = 10


@contextmanager
def show_progress() -> Iterator[Report]:
    with _bar() if sys.stderr.isatty() else _lines() as report, _compilation_note():
        yield report


@contextmanager
def _bar() -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), label, BarColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=1)
        # A task that reaches its total stops its clock for good, and later stages reuse this one.
        yield lambda doing, done: bar.update(task, description=doing, completed=min(done, 0.999))


@contextmanager
def _lines() -> Iterator[Report]:
    last = time.monotonic()

    def report(doing: str, done: float) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            note(f"{doing}: {done:.0%}")

    yield report


@contextmanager
def _compilation_note() -> Iterator[None]:
    """Numba sends this event only for a kernel that it did not find in its cache."""
    from numba.core import event

    class FirstCompilation(event.Listener):
        told = False

        def on_start(self, _: event.Event) -> None:
            if not self.told:
                self.told = True
                note("Compiling the search for this machine. This happens once and is cached.")

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", FirstCompilation()):
        yield
