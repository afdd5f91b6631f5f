"""The pages at three widths, light and dark, over the reports of real runs that have each outcome.

`fixtures/night` is the eighth batch of a model-written fleet.
`SCREENSHOTS=FOLDER pytest -m slow tests/report/test_browser.py` also saves a picture of each.
"""

import os
import re
from pathlib import Path

import pytest
from browser import WIDTHS, chromium
from services import needs_browser
from support import FIXTURES

from stretto.base.stored import read_record
from stretto.model.diagnosis import DiagnoseReport
from stretto.model.reports import BATCH_PAGE, BatchReport, RunReport
from stretto.report import pages

pytestmark = [needs_browser, pytest.mark.slow]
NIGHT = FIXTURES / "night"
BATCH = read_record(NIGHT / "batch.json", BatchReport, "")
PAGES = [BATCH_PAGE, "diagnosis.html", *(each.page for each in BATCH.projects)]

# For each visible piece of text: what it says, its contrast with what is behind it, and the room that it has.
TEXTS = """() => {
  const luminance = colour => colour.match(/[\\d.]+/g).slice(0, 3)
    .map(each => colour.startsWith("rgb") ? each / 255 : +each)
    .map(each => each <= 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4)
    .reduce((sum, each, place) => sum + each * [0.2126, 0.7152, 0.0722][place], 0.05);
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode()) {
    const text = walker.currentNode.data.trim(), element = walker.currentNode.parentElement;
    if (!text || !element.checkVisibility() || element.closest("title")) continue;
    const style = getComputedStyle(element), range = document.createRange();
    const pair = [element.closest("svg") ? style.fill : style.color, behind(element)].map(luminance);
    range.selectNode(walker.currentNode);
    const box = range.getBoundingClientRect(), lines = new Set([...range.getClientRects()].map(each => each.top)).size;
    found.push({text, contrast: Math.max(...pair) / Math.min(...pair), lines, width: box.width,
                right: element.closest(".flame") ? 0 : box.right});
  }
  return found;
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("night")
    (out / BATCH_PAGE).write_bytes(pages.batch_page(BATCH, "fleet"))
    (out / "diagnosis.html").write_bytes(
        pages.diagnosis_page(read_record(NIGHT / "diagnosis.json", DiagnoseReport, ""))
    )
    for each in BATCH.projects:
        report = read_record(NIGHT / f"{each.name}.json", RunReport, "")
        (out / each.page).write_bytes(pages.run_page(report, BATCH_PAGE, each.summary))
    return out


@pytest.fixture(scope="module")
def browser():
    with chromium() as own:
        yield own


@pytest.fixture
def opened(browser, folder):
    def open_page(name, width=1280, scheme="light"):
        page.set_viewport_size({"width": width, "height": 844})
        page.emulate_media(color_scheme=scheme)
        page.goto((folder / name).as_uri())
        return page

    with browser.new_page() as page:
        yield open_page


@pytest.mark.parametrize("name", PAGES)
def test_a_page_can_be_read_at_each_width_in_light_and_dark(opened, name):
    for width, scheme in ((width, scheme) for width in WIDTHS for scheme in ("light", "dark")):
        page, case = opened(name, width, scheme), f"{name}-{width}-{scheme}"
        texts = page.evaluate(TEXTS)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, case
        assert [each for each in texts if each["right"] > width or each["contrast"] < 4.5] == [], case
        assert [each for each in texts if each["lines"] > 3 and each["width"] < 150] == [], case
        assert [each for each in texts if re.search(r"</?code>|\bNone\b", each["text"])] == [], case
        ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (ground == "rgb(255, 255, 255)") == (scheme == "light")
        lead = page.locator(".next, .headline").last.bounding_box()
        assert lead["y"] + lead["height"] < 600, case
        if pictures := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(pictures) / f"{case}.png", full_page=True)


def test_the_batch_tells_each_outcome_apart_and_what_is_new(opened):
    page = opened(BATCH_PAGE)
    assert re.match(r"3 of 6 projects gained, saving [\d.]+ s", page.inner_text(".headline"))
    badges = page.locator("table .badge").evaluate_all("all => all.map(e => [e.innerText, getComputedStyle(e).color])")
    assert set(dict(badges)) == {"Faster", "Unchanged", "Not checked", "Slower", "Failed"}
    assert len(set(dict(badges).values())) == 5
    assert page.locator(".news a").all_inner_texts() == ["importer", "totals", "ledger"]
    assert "no change" in page.locator("tr", has_text="poller").inner_text()
    for each in BATCH.projects:
        bars = page.locator("tr", has_text=each.name).locator(".trend span")
        assert bars.count() == len(each.earlier) + 1 > 5
    slower = page.locator(".trend .slower")
    assert (slower.count(), slower.evaluate("bar => bar.nextSibling")) == (1, None)


def test_a_compilers_message_has_the_width_of_a_phone(opened):
    for name in (BATCH_PAGE, "importer.run.html"):
        message = opened(name, 390).locator("pre", has_text="error[E0277]")
        assert message.bounding_box()["width"] > 320


def test_each_project_links_back_to_its_batch(opened):
    page = opened(BATCH_PAGE, 390)
    for each in BATCH.projects:
        page.locator("table").get_by_role("link", name=each.name, exact=True).click()
        assert page.inner_text("h1") == each.name
        page.get_by_role("link", name="The whole batch").click()
    assert page.inner_text("h1") == "fleet"


def test_the_users_own_edits_come_first_and_open(opened):
    page = opened("matrix-product.run.html")
    assert page.locator("h2").first.inner_text() == "Changes"
    files = page.locator("details").evaluate_all("all => all.map(e => [e.querySelector('code').innerText, e.open])")
    assert [(Path(name).name, is_open) for name, is_open in files] == [
        ("main.rs", True),
        ("Cargo.toml", True),
        ("main_kernels.rs", False),
        ("main_runtime.rs", False),
    ]
    own = page.locator("details").first
    assert own.locator(".removed").first.inner_text().split() == ["108", "\N{MINUS SIGN}", ".cloned()"]
    moved = own.locator("tr", has_text="for k in 0..(inner)")
    assert moved.inner_text().split()[:3] == ["119", "126", "for"]
    assert moved.evaluate("row => getComputedStyle(row).backgroundColor") == "rgba(0, 0, 0, 0)"
    kernels = page.locator("details").nth(2)
    kernels.locator("summary").click()
    assert kernels.locator(".added").first.is_visible()


def test_only_the_loop_that_got_a_backend_has_its_figure(opened):
    rows = opened("matrix-product.run.html").locator("#kernels ~ table").first.locator("tr").all_inner_texts()[1:]
    assert [(bool(re.search(r"\dx\b", row)), "not applied" in row) for row in rows] == [
        (True, False),
        (False, True),
        (False, True),
    ]
