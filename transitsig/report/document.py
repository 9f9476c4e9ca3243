"""The pages of a report, written as one PDF or a PNG each."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from transitsig.core.atomic import PathLike, replacing
from transitsig.core.errors import SettingsError
from transitsig.report.photometry import PageData
from transitsig.report.signal_page import signal_page
from transitsig.report.singles_page import singles_page
from transitsig.report.star_page import star_page
from transitsig.report.style import styled
from transitsig.results.result import SearchResult


def pages(result: SearchResult) -> Iterator[tuple[str, Figure]]:
    """Each page, with what its PNG adds to the file's name."""
    data = PageData(result)
    yield "", star_page(data)
    for signal in data.signals_with_pages:
        yield f"-{signal.number}", signal_page(data, signal)
    if len(result.tables["single_transits"]):
        yield "-singles", singles_page(data)


def page(result: SearchResult, candidate: int | None) -> Figure:
    """The page of any signal, or for None the star's."""
    data = PageData(result)
    with styled():
        return star_page(data) if candidate is None else signal_page(data, data.signal(candidate))


def write_report(result: SearchResult, path: PathLike) -> list[Path]:
    """Draw a result to a .pdf or .png, and return the files written."""
    path, written = Path(path), []
    with styled():
        if path.suffix.lower() == ".pdf":
            with replacing(path, result.input_checksums) as file, PdfPages(file) as document:
                for _, page in pages(result):
                    document.savefig(page)
            return [path]
        if path.suffix.lower() != ".png":
            raise SettingsError(f"{path} must end in .pdf or .png")
        for ending, page in pages(result):
            written.append(path.with_stem(path.stem + ending))
            with replacing(written[-1], result.input_checksums) as file:
                page.savefig(file, format="png")
    return written
