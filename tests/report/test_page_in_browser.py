import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
from pages import eventful_report, report
from training_runs import study_of

from nca_props.report.page import comparison_page, report_page
from nca_props.report.reading import read_report
from nca_props.studies.files import write_study

SNAIL = Path(__file__).parents[1] / "fixtures" / "format-1" / "snail-regenerate"
A4 = 718
"""Pixels between margins of 10 mm."""
NAME = "<script>alert(1)<script> a|b 🐌 " + "long" * 30
OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync"]  # fmt: skip

PAGES = {
    "report": lambda: report_page(eventful_report(NAME), Path()),
    "snail": lambda: report_page(read_report(SNAIL), Path()),
    "partial": lambda: report_page(report(partial=True), Path()),
    "comparison": lambda: comparison_page(
        [eventful_report(NAME, training_step=100), eventful_report("later", training_step=900)]
    ),
}
# 7 lines, of which 5 have trials and 14 charts in all; a map; and 3 films with a chart each.
PANELS = {"report": 7 + 14 + 1 + 3, "partial": 0, "comparison": 7 + 4}

CUT = """() => [...document.querySelectorAll("td, th, svg, img, pre, p, dd, li")]
    .filter(each => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1
        || (!each.closest("svg") && each.clientWidth && each.scrollWidth > each.clientWidth + 1))
    .map(each => each.textContent.slice(0, 40))"""

ASTRAY = """async () => {
    const faults = [], links = [...document.querySelectorAll('a[href^="#"]')];
    const open = [...document.querySelectorAll("details")].map(each => [each, each.open]);
    for (const link of new Map(links.map(link => [link.hash, link])).values()) {
        open.forEach(([each, was]) => each.open = was);
        link.click();
        await new Promise(requestAnimationFrame);
        const target = document.querySelector(":target"), row = target.closest("details, .thirds > div, section");
        const figure = target.matches("section") ? row.querySelector("h2") : row.querySelector("svg") ?? row;
        for (const part of [figure, row.querySelector(":scope > summary") ?? figure]) {
            const box = part.getBoundingClientRect();
            if (!part.checkVisibility() || box.top < -1 || box.bottom > innerHeight) faults.push(link.hash);
        }
    }
    return faults;
}"""

UNDRAWN = """async () => {
    const faults = [];
    for (const image of document.querySelectorAll("img, image")) {
        const copy = new Image();
        copy.src = image.getAttribute("src") ?? image.getAttribute("href");
        await copy.decode().catch(() => faults.push("a picture does not decode"));
    }
    for (const svg of document.querySelectorAll("main svg")) {
        const ink = svg.getBBox(), room = svg.viewBox.baseVal, shown = svg.getBoundingClientRect();
        const inside = ink.x > -3 && ink.y > -3
            && ink.x + ink.width < room.width + 3 && ink.y + ink.height < room.height + 3;
        if (!ink.width || !inside || shown.width < 0.85 * room.width) faults.push(svg.firstChild.textContent);
    }
    return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def file_of(tmp_path_factory):
    @cache
    def drawn(kind):
        file = tmp_path_factory.mktemp(kind) / "page.html"
        file.write_text(PAGES[kind](), encoding="utf-8")
        return file

    return drawn


@pytest.mark.parametrize("kind", ["snail", "report", "comparison"])
def test_each_link_brings_its_figure_into_view(browser, file_of, kind):
    with browser.new_page(viewport={"width": 1280, "height": 600}) as page:
        page.goto(file_of(kind).as_uri())
        assert page.locator('a[href^="#curves-"]').count() >= 8
        assert page.evaluate(ASTRAY) == []


def test_a_nearest_boundary_and_a_failed_card_lead_to_their_own_rows(browser, file_of):
    heading = "document.querySelector(':target').closest('details').firstElementChild.textContent"
    with browser.new_page() as page:
        page.goto(file_of("snail").as_uri())
        page.locator(".nearest").get_by_text("larger wounds: slice").click()
        assert page.evaluate(heading).startswith("larger wounds: slice")
        page.goto(file_of("report").as_uri())
        page.locator(".capabilities .card.failed a").click()
        assert "does not do persist-failed" in page.evaluate(heading)


@pytest.mark.parametrize("kind", ["snail", "report", "comparison"])
def test_at_a4_width_nothing_is_cut_and_nothing_folded_is_dropped(browser, file_of, kind):
    with browser.new_page(viewport={"width": A4, "height": 1000}) as page:
        page.goto(file_of(kind).as_uri())
        hidden = "[...document.querySelectorAll('details > *')].filter(each => !each.checkVisibility()).length"
        assert page.evaluate(hidden) > 0
        page.emulate_media(media="print")
        assert page.evaluate(hidden) == 0
        assert page.evaluate(CUT) == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on PATH")
def test_a_printed_page_has_its_last_column_and_its_folded_text(browser, file_of, tmp_path):
    with browser.new_page() as page:
        page.goto(file_of("report").as_uri())
        page.pdf(path=tmp_path / "page.pdf", format="A4", margin={"left": "10mm", "right": "10mm"})
    text = subprocess.run(["pdftotext", tmp_path / "page.pdf", "-"], capture_output=True, check=True).stdout.decode()
    for expected in ("0.002", "The budget ran out.", "training.steps"):
        assert expected in re.sub(r"\s+", " ", text)


@pytest.mark.parametrize("kind", PANELS)
@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_the_page_draws_itself_alone(browser, file_of, kind, width, scheme):
    file = file_of(kind)
    complaints, requests = [], []
    with browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")

        assert page.locator("figure svg:not(.key svg)").count() == PANELS[kind]
        assert page.evaluate(UNDRAWN) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (red < 128) == (scheme == "dark")
        for text in page.locator(".fig text[style*='700']").all()[:1]:
            assert text.evaluate("each => parseInt(getComputedStyle(each).fill.slice(4)) > 128") == (scheme == "dark")
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]


def test_a_studys_links_lead_to_its_figures_and_files_and_it_fits_a4(browser, tmp_path):
    write_study(study_of(tmp_path, **{NAME: [5, 6, 7], "far": [30, 31, 32]}))
    with browser.new_page(viewport={"width": A4, "height": 600}) as page:
        page.goto((tmp_path / "study.html").as_uri())
        links = [link.get_attribute("href") for link in page.locator("a").all()]
        assert "#curves-noise-above" in links
        assert all(link.startswith("#") or (tmp_path / link).is_file() for link in links)
        assert page.evaluate(ASTRAY) == []
        page.emulate_media(media="print")
        assert page.evaluate(CUT) == page.evaluate(UNDRAWN) == []
