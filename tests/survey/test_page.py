"""The survey's page, opened from disk in a real browser."""

import csv
import shutil
from pathlib import Path

import pytest
from handmade import observed, row_of
from handmade_survey import limits, merge, signal, single, star
from playwright.sync_api import expect, sync_playwright

from transitsig.cli.group import run
from transitsig.report.survey_page import write_survey_page
from transitsig.simulation import make_planet
from transitsig.survey.known import read_known
from transitsig.survey.signal_list import read_signals

MARKUP = '</script><img src=x onerror="window.hit=1"> & {{7*7}} é'
FORMULA = '=HYPERLINK("x"), 2'
ORDER = ["TIC 10", MARKUP, FORMULA, "TIC 9", "TIC 9", "TIC 11"]
OLD = Path(__file__).parents[1] / "fixtures" / "survey-format-1"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not program:
        pytest.skip("no chromium is installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Each call is a new browser profile. Any error, or a request to a server, fails the test."""
    problems, contexts = [], []

    def open_page(path):
        contexts.append(browser.new_context(offline=True, viewport={"width": 1400, "height": 800}))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("requestfailed", lambda r: r.url.startswith("file:") or problems.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    (folder / "known.csv").write_text("star,period,depth_ppm,name\nTIC 9,2,900,b\nTIC 9,7,900,<c>")
    binary = signal(11.0, disposition="eclipsing_binary", flags="secondary", snr=80.0)
    stars = [
        star("TIC 9", [signal(2.0, p_value=1e-20), binary], sensitivity=limits(300.0)),
        star("TIC 10", [signal(10.0, p_value=1e-12, planet_radius_earth=2.0)]),
        star(MARKUP, [signal(0.7, p_value=1e-9, snr=30.0, planet_radius_earth=9.0)]),
        star(FORMULA, [signal(3.1, p_value=1e-5)]),
        star("TIC 11", [signal(5.0, disposition="not_significant")], [single(1340.0)]),
    ]
    merge(folder, stars, read_known([folder / "known.csv"]))
    write_survey_page(read_signals(folder / "catalog.h5"), {}, {}, folder / "index.html")
    return folder / "index.html"


def column(page, name):
    cells = page.locator(f"#rows [data-column={name}]")
    return cells.evaluate_all("cells => cells.map(cell => cell.firstChild.textContent)")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def load(page, path):
    page.set_input_files("#file", path)
    expect(page.locator("#message")).not_to_be_empty()
    return page.inner_text("#message")


def test_names_stay_text_and_new_candidates_come_first(open_page, index):
    page = open_page(index)
    assert column(page, "target") == ORDER
    press(page, "ArrowDown")
    assert page.inner_text("#name") == f"{MARKUP}, signal 1"
    assert page.evaluate("window.hit") is None

    page.click("text=Known, not found")
    assert page.locator("#missed td").all_inner_texts()[:4] == ["<c>", "TIC 9", "", "missed"]
    page.click("text=Diagnostics")
    widths = page.locator("#diagnostics img").evaluate_all("all => all.map(i => i.naturalWidth)")
    assert len(widths) == 6 and min(widths) > 500


def test_columns_sort_as_numbers_both_ways_with_blanks_last(open_page, index):
    page = open_page(index)
    periods = ["0.7000", "2.0000", "3.1000", "10.0000", "11.0000"]
    page.click("#head [data-column=period_days]")
    assert column(page, "period_days") == [*periods, "–"]
    page.click("#head [data-column=period_days]")
    assert column(page, "period_days") == [*periods[::-1], "–"]
    page.click("#head [data-column=target]")
    assert column(page, "target")[2:] == ["TIC 9", "TIC 9", "TIC 10", "TIC 11"]


def test_filters_combine(open_page, index):
    page = open_page(index)
    page.fill("#search", "tic")
    assert page.inner_text("#count") == "4 of 6 signals"
    page.select_option("#status", "new")
    assert column(page, "target") == ["TIC 10", "TIC 9", "TIC 11"]
    page.get_by_label("Least Period").fill("10.5")
    assert column(page, "disposition") == ["eclipsing binary"]
    page.select_option("#disposition", "candidate")
    press(page, "1", "ArrowDown", "Enter")
    assert (column(page, "target"), page.inner_text("#saved")) == ([], "0 labelled")


def test_labels_survive_a_reload_and_a_round_trip_through_csv(open_page, index, tmp_path):
    labels, note = ["planet", "artifact", "binary", "", "", "unsure"], '-1; "odd", 5 ½'
    page = open_page(index)
    press(page, "1", "3", "k", "4", "2", "End", "5", "n")
    page.keyboard.type(note)
    page.reload()
    assert column(page, "label") == labels
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(saved := tmp_path / "labels.csv")
    with saved.open(encoding="utf-8-sig") as file:
        rows = [(row["target"], row["label"], row["note"]) for row in csv.DictReader(file)]
    assert rows == [
        ("TIC 10", "planet", ""),
        (MARKUP, "artifact", ""),
        (f"'{FORMULA}", "binary", ""),
        ("TIC 11", "unsure", f"'{note}"),
    ]

    page = open_page(index)
    assert not any(column(page, "label"))
    assert load(page, saved) == "Loaded 4 from labels.csv."
    assert column(page, "label") == labels
    page.select_option("#label", "unsure")
    assert page.input_value("#note") == note


def test_labels_from_a_spreadsheet_follow_the_period_and_none_is_lost(open_page, index, tmp_path):
    lines = ["Target;Signal;Period days;Label", "TIC 9;1;11,001;Binary", "TIC 77;1;3,5;planet"]
    (tmp_path / "mine.csv").write_text("\r\n".join(lines))
    page = open_page(index)
    assert "1 more match no signal" in load(page, tmp_path / "mine.csv")
    assert column(page, "label") == ["", "", "", "", "binary", ""]
    with page.expect_download() as download:
        page.click("#save")
    assert '"TIC 77"' in download.value.path().read_text()

    (tmp_path / "other.csv").write_text("time,flux\n1,2\n")
    assert "needs the columns target and label" in load(page, tmp_path / "other.csv")
    press(page, "Home", "j", "j", "j", "j", "1")
    page.set_input_files("#file", tmp_path / "mine.csv")  # asks first, and is told no
    expect(page.locator("#message")).to_contain_text("was not loaded")
    assert column(page, "label")[4] == "planet"


def test_report_draws_thumbnails_and_pages_and_resumes(open_page, scheduler, tmp_path, capsys):
    planet = make_planet(3.0, 2000, 1326.0)
    merge(tmp_path, [observed([planet], [row_of(planet, p_value=1e-9)], target=MARKUP)])
    index = tmp_path / "my #1 page.html"
    command = ["report", str(tmp_path / "catalog.h5"), "-o", str(index)]
    command += ["--scheduler", scheduler.scheduler_address]
    assert run(command) == run(command) == 0
    assert "(0 drawn, 1 done before" in capsys.readouterr().out
    next(tmp_path.glob("*_files/*-1.png")).unlink()
    assert run(command) == 0
    assert "(1 drawn, 0 done before" in capsys.readouterr().out

    page = open_page(index)
    dots = page.get_attribute("#rows path", "d").strip("M").split("M")
    heights = [float(dot.split()[1].removesuffix("h0")) for dot in dots]
    assert max(heights[:10] + heights[-10:]) < 10 and heights[len(heights) // 2] > 35
    with page.expect_popup() as popup:
        page.click("#rows svg")
    popup.value.wait_for_load_state()
    assert popup.value.evaluate("document.images[0].naturalWidth") > 1000


def test_a_survey_that_found_nothing_has_a_page(open_page, tmp_path):
    merge(tmp_path, [star("TIC 1", status="failed", best_p_value=float("nan"))])
    assert run(["report", str(tmp_path / "catalog.h5")]) == 0
    page = open_page(tmp_path / "catalog.html")
    press(page, "j", "1", "Enter")
    assert page.inner_text("#count") == "0 of 0 signals"


def test_a_catalogue_of_the_first_release_opens(open_page, scheduler, tmp_path, capsys):
    catalog = str(shutil.copytree(OLD, tmp_path / "old") / "catalog.h5")
    assert run(["occurrence", catalog]) == 1
    assert "no tables `sensitivity` and `null_signals`" in capsys.readouterr().err
    assert run(["export", catalog, "--columns", "target,q_value"]) == 0
    assert "Simulated 1" in capsys.readouterr().out

    (tmp_path / "known.csv").write_text("star,period\nSimulated 0,3.3\n")
    options = ["--known", str(tmp_path / "known.csv"), "--scheduler", scheduler.scheduler_address]
    assert run(["report", catalog, "--no-pages", *options]) == 0
    page = open_page(tmp_path / "old" / "catalog.html")
    assert (column(page, "target"), column(page, "known_status")) == (["Simulated 0"], ["known"])
    assert page.get_attribute("#rows path", "d").count("M") > 20
