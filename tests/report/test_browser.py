"""The HTML report in headless Chromium."""

import io

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import sync_playwright
from report_samples import ODD, PLAIN, every_figure, full_record
from support import need_program

from colsel_lint.plots.style import FONT_SIZE, WIDTH
from colsel_lint.report.html import render_html, render_notebook

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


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
        page.on(
            "request", lambda request: request.url.startswith((path.as_uri(), "data:")) or events.append(request.url)
        )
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
    assert page.locator("script, img:not([src^='data:image/svg'])").count() == 0
    assert ODD[0] in page.inner_text("main") and ODD[1] in page.inner_text("main")
    assert ODD[1] in page.locator("img").first.get_attribute("alt")


@pytest.mark.parametrize(
    ("names", "width"), [(PLAIN, 320), ([*ODD, *(f"WWW_{index}" for index in range(24))], 375)], ids=["plain", "odd"]
)
def test_a_phone_shows_all_with_legible_plots_and_no_sideways_scrolling(visit, names, width):
    page = visit(render_html(full_record(names)), width, java_script_enabled=False)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    widths = page.evaluate("[...document.images].map(image => image.width)")
    assert len(widths) == len(every_figure(names))
    assert min(widths) * FONT_SIZE / WIDTH >= 11


@pytest.mark.parametrize(("width", "scheme"), [(1100, "light"), (375, "dark")])
def test_no_accessibility_violation(visit, width, scheme):
    page = visit(render_html(full_record()), width, color_scheme=scheme)
    violations = Axe().run(page).response["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == []


@pytest.mark.parametrize(("scheme", "paper", "ink"), [("light", 255, 33), ("dark", 24, 233)])
def test_plots_follow_the_colour_scheme(visit, scheme, paper, ink):
    page = visit(render_html(full_record()), color_scheme=scheme, device_scale_factor=3)
    green = np.array(Image.open(io.BytesIO(page.locator("img").nth(3).screenshot())).convert("RGB"))[..., 1]
    assert np.median(green) == paper and np.count_nonzero(green == ink) > 1000


def test_in_a_notebook_links_work_and_styles_stay_inside(visit):
    page = visit('<meta charset="utf-8"><h2>Cell</h2>' + render_notebook(full_record(ODD)))
    assert page.evaluate("getComputedStyle(document.querySelector('h2')).borderBottomStyle") == "none"
    frame = page.frames[1]
    frame.click("nav >> text=Every rule")
    frame.wait_for_url("about:srcdoc#rules")
    assert ODD[1] in frame.inner_text("main")
