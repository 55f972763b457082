import shutil

import pytest
from pages import eventful_report, report

from nca_props.report.files import comparison_files, drawn_files

NAME = "<script>alert(1)<script> a|b 🐌 " + "long" * 30
OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync"]  # fmt: skip

PAGES = {
    "report": lambda folder: drawn_files(eventful_report(NAME), folder)["index.html"],
    "partial": lambda folder: drawn_files(report(partial=True), folder)["index.html"],
    "comparison": lambda _: comparison_files(
        [eventful_report(NAME, training_step=100), eventful_report("later", training_step=900)]
    )["comparison.html"],
}
# 5 lines with trials have 3 plots each and 3 of them thumbnails, and 3 films have stills and a plot.
PANELS = {"report": 7 + (5 * 3 + 3) + 1 + 3 * 2, "partial": 0, "comparison": 7 + 4}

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
        if (!ink.width || !inside || shown.width < 0.65 * room.width) faults.push(svg.firstChild.textContent);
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


@pytest.mark.parametrize("kind", PAGES)
@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_the_page_draws_itself_alone(browser, tmp_path, kind, width, scheme):
    file = tmp_path / "page.html"
    file.write_text(PAGES[kind](tmp_path), encoding="utf-8")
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
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
