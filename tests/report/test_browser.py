"""The HTML report in headless Chromium."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from report_samples import ODD, PLAIN, full_record
from support import need_program

from colsel_lint.report.html import render_html, render_notebook

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

CLIPPED_LABELS = """() => [...document.querySelectorAll('svg text')].filter(text => {
    const [label, plot] = [text, text.ownerSVGElement].map(element => element.getBoundingClientRect())
    return label.left < plot.left - 1 || label.right > plot.right + 1 || label.bottom > plot.bottom + 1
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    program = need_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*OFFLINE, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test if it asked for anything, complained or opened a dialog."""
    pages, events, path = [], [], tmp_path / "page.html"

    def visit(html, width=1100, **options):
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert events == []


def test_markup_in_a_name_stays_text(visit):
    page = visit(render_html(full_record(ODD)))
    assert page.locator("script, img").count() == 0
    assert ODD[0] in page.inner_text("main") and ODD[1] in page.inner_text("main")
    assert ODD[1] in page.locator("svg text").all_text_contents()


@pytest.mark.parametrize("names", [PLAIN, [*ODD, *(f"WWW_{index}" for index in range(24))]], ids=["plain", "odd"])
def test_a_phone_without_javascript_shows_all_with_no_sideways_scrolling(visit, names):
    page = visit(render_html(full_record(names)), 375, java_script_enabled=False)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.evaluate(CLIPPED_LABELS) == []
    assert page.locator("svg:visible").count() == 11


@pytest.mark.parametrize(("width", "scheme"), [(1100, "light"), (375, "dark")])
def test_no_accessibility_violation(visit, width, scheme):
    page = visit(render_html(full_record()), width, color_scheme=scheme)
    violations = Axe().run(page).response["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == []


def test_plots_turn_dark_with_the_page(visit):
    page = visit(render_html(full_record()), color_scheme="dark")
    ink = page.evaluate("getComputedStyle(document.body).color")
    assert ink == page.evaluate("getComputedStyle(document.querySelector('svg text')).fill") == "rgb(230, 233, 237)"


def test_in_a_notebook_links_work_and_styles_stay_inside(visit):
    page = visit('<meta charset="utf-8"><h2>Cell</h2>' + render_notebook(full_record(ODD)))
    assert page.evaluate("getComputedStyle(document.querySelector('h2')).borderBottomStyle") == "none"
    frame = page.frames[1]
    frame.click("nav >> text=Every rule")
    frame.wait_for_url("about:srcdoc#rules")
    assert ODD[1] in frame.inner_text("main")
