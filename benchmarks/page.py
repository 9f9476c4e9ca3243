"""Time a survey's page of many signals in Chromium. See docs/surveys.md."""

import argparse
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from common import print_table
from measure import once, seconds, verdict
from playwright.sync_api import sync_playwright

from transitsig import Settings, search
from transitsig.report.survey_page import write_survey_page
from transitsig.report.thumbnails import thumbnails
from transitsig.simulation import make_planet, simulate
from transitsig.survey.catalog import write_catalog
from transitsig.survey.journal import Journal, pack
from transitsig.survey.signal_list import read_signals
from transitsig.survey.star_job import StarTask
from transitsig.survey.stars import SurveyStar
from transitsig.survey.tables import with_columns

_PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def write_page(folder: Path, count: int) -> list[list[str]]:
    """One real result, copied with other names and numbers."""
    result = search(simulate("tess", [make_planet(3.0, 1500, 1326.0)]).arrays)
    rng, stars = np.random.default_rng(0), []
    with closing(Journal(folder)) as journal:
        for number in rng.choice(10**9, count, replace=False):
            stars.append(star := SurveyStar(f"TIC {number}", (), Settings()))
            tables = {name: table.copy() for name, table in result.tables.items()}
            for name in ("period_days", "depth_ppm", "snr", "duration_hours"):
                tables["candidates"][name] *= rng.lognormal(0, 0.7)
            targets = with_columns(tables["targets"], {"target": np.array([star.name])})
            tables["targets"] = StarTask(star, folder).extended(targets, star.result_file, "")
            journal.append(star.name, "", "", "", pack(tables))
    catalog, entries = folder / "catalog.h5", list(journal.entries.values())
    merging = once(lambda: write_catalog(catalog, stars, entries, Settings()))
    curve = str(thumbnails(result)["curve"][0])
    curves = {(star.name, "1"): curve for star in stars}
    pages = {star.name: f"index_files/{Path(star.result_file).stem}" for star in stars}
    index = folder / "index.html"
    writing = once(lambda: write_survey_page(read_signals(catalog), curves, pages, index))
    return [
        ["Merge the catalogue (CPU)", seconds(merging.cpu), ""],
        [f"Write the page, {index.stat().st_size / 1e6:.1f} MB (CPU)", seconds(writing.cpu), ""],
    ]


def use_page(index: Path, count: int) -> list[list[str]]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        actions = {
            "Open": lambda: page.goto(index.as_uri()),
            "Sort by period": lambda: page.click("#head [data-column=period_days]"),
            "Sort by name": lambda: page.click("#head [data-column=target]"),
            "Label and step": lambda: page.keyboard.press("1"),
            "Search": lambda: page.fill("#search", "tic 12"),
        }
        rows = []
        for name, action in actions.items():
            start = time.perf_counter()
            action()
            page.evaluate(_PAINTED)
            wall = time.perf_counter() - start
            rows.append([name, seconds(wall), verdict("2 s", wall < 2) if name == "Open" else ""])
        assert page.inner_text("#count").endswith(f"of {count:,} signals")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", type=int, default=20_000)
    count = parser.parse_args().signals
    with tempfile.TemporaryDirectory() as scratch:
        rows = write_page(Path(scratch), count) + use_page(Path(scratch, "index.html"), count)
    print_table(f"{count:,} signals", ["Step", "Time", "Goal"], rows)


if __name__ == "__main__":
    main()
