import base64
import csv
import io
import random
import re
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from pages import HOSTILE_NAMES, Reading, boundary, counterexample, eventful_report, film, report, verdict

from nca_props.report.overview import DOCTRINE
from nca_props.report.files import comparison_files, drawn_files


def page_of(found, folder="reports/model"):
    return Reading(drawn_files(found, Path(folder))["index.html"])


def summary_of(found, folder="reports/model"):
    """As GitHub would render it."""
    text = drawn_files(found, Path(folder))["summary.md"]
    return Reading(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


def test_the_sections_come_in_reading_order():
    titles = ["Envelope", "Generalization matrix", "Along each axis", "Maps", "Counterexamples"]
    assert page_of(eventful_report()).texts("h2") == [*titles, "Assumptions and provenance"]


def test_every_status_is_spelled_out():
    verdicts, envelope, matrix, curves, maps, cases, assumptions = page_of(eventful_report()).texts("section")
    for expected in (
        "Does it grow? ◐ partly tested",
        "Does it persist? ✕ failed",
        "Does it repair? ⊘ blocked",
        "Incomplete. 1 selected test crashed or did not run: test_noise[model].",
        "test_mine[model]",
        "before: holds at 7, fails at 8; now: holds at 4, fails at 6",
    ):
        assert expected in verdicts
    for expected in ("holds from -6 to 4", "swept only", "undecided", "fails at once", "blocked", "not applicable"):
        assert expected in envelope
    assert "training range unknown" in envelope
    assert DOCTRINE in envelope
    assert "4 of 4 clipped unknown (noise)" in matrix
    assert "0 of 4 blocked" in matrix
    assert "not run not applicable" in matrix
    assert "dip from 3 to 4; survives again from 5 to 6" in curves
    assert "The budget ran out." in curves
    assert "Searched: model 0 to 1, rows 0 to 2." in maps
    assert "Not measured. Blocked." in maps
    assert DOCTRINE in maps
    assert cases.count("nca-props replay") == 3
    assert "threshold0.1 (assumed)" in assumptions
    assert "ab" * 32 in assumptions


def test_a_clipped_or_blocked_row_gets_neither_credit_nor_blame():
    looks = [value for _, value in page_of(eventful_report()).attributes if value and value.startswith("tally ")]
    assert looks == ["tally some", "tally unjudged", "tally unjudged", "tally unjudged"]


@pytest.mark.parametrize("reader", [page_of, summary_of])
def test_a_partial_run_passes_nothing_that_it_did_not_test(reader):
    reading = reader(report(partial=True, verdicts=[verdict("shift")]))
    text = " ".join(reading.texts("section") or reading.texts("blockquote") + reading.texts("table"))
    assert "Partial run." in text
    statuses = re.findall("not tested|partly tested|held", text.partition("not tested.")[2])
    assert statuses[:4] == ["not tested", "not tested", "not tested", "partly tested"]


@pytest.mark.parametrize("reader", [page_of, summary_of])
def test_a_saved_case_that_still_fails_has_its_replay_command(reader):
    saved = verdict("repair", "failed", replayed=True)
    assert len(reader(report(verdicts=[verdict("repair"), saved])).texts("pre")) == 1


def test_every_link_leads_somewhere_on_the_page():
    attributes = page_of(eventful_report()).attributes
    links = {value for key, value in attributes if key in ("href", "src") and not value.startswith("data:")}
    assert len(links) > 6
    assert links <= {f"#{value}" for key, value in attributes if key == "id"}


def test_another_task_gets_no_word_about_growth():
    maze = report(
        header={"task": "maze", "capabilities": {"solve": "solve"}},
        verdicts=[verdict("solve", "failed", region={})],
        boundaries=[boundary(holds_at=4, fails_at=6)],
    )
    assert not re.findall(
        r"\b(?:grow\w*|seed|wound|pattern|canvas)\b", page_of(maze).texts("body")[0].replace(DOCTRINE, "")
    )


def test_a_page_of_large_films_stays_under_five_megabytes_and_keeps_the_failed_claims():
    rng = random.Random(0)
    films = [film("data:image/webp;base64," + base64.b64encode(rng.randbytes(600_000)).decode()) for _ in range(9)]
    failed = verdict("repair", "failed").model_copy(update={"counterexample": counterexample("claim", film=films[0])})
    rays = [boundary(name=f"r{i}", counterexample=counterexample(f"r{i}", film=f)) for i, f in enumerate(films[1:])]
    page = drawn_files(report(verdicts=[failed], boundaries=rays), Path())["index.html"]
    assert len(page.encode()) < 5_000_000
    assert [each.animation in page for each in films].count(True) == 5
    assert films[0].animation in page
    assert page.count("nca-props replay") == 9


@pytest.mark.parametrize("name", HOSTILE_NAMES)
class TestANameStaysText:
    def test_in_the_page(self, name):
        page = page_of(eventful_report(name), f"reports/{name}")
        assert page.texts("h1") == [name]
        assert page.tags == page_of(eventful_report()).tags

    def test_in_the_comparison(self, name):
        page, plain = (
            Reading(comparison_files([eventful_report(first), eventful_report("other")])["comparison.html"])
            for first in (name, "plain")
        )
        assert page.texts("h1") == [f"{name} vs other"]
        assert page.tags == plain.tags

    def test_in_the_markdown(self, name):
        summary = summary_of(eventful_report(name), f"reports/{name}")
        assert summary.texts("h2") == [f"{name}: boundary report"]
        assert f"{name} measured" in summary.texts("td")
        assert summary.tags == summary_of(eventful_report()).tags

    def test_in_the_csv(self, name):
        found = eventful_report(name)
        files = drawn_files(found, Path()) | comparison_files([found, eventful_report("other")])
        tables = {file: list(csv.DictReader(io.StringIO(files[file]))) for file in files if file.endswith(".csv")}
        inert = f"'{name}" if name.startswith("=") else name
        assert tables["comparison.csv"][0]["checkpoint"] == inert
        assert tables["matrix.csv"][0]["condition"] == f"{inert} measured"
        assert tables["boundaries.csv"][2]["title"] == inert

    @pytest.mark.parametrize("reader", [page_of, summary_of])
    def test_in_the_replay_command(self, name, reader):
        command = reader(eventful_report(name), f"reports/{name}").texts("pre")[0]
        words = list(shlex.shlex(command, posix=True, punctuation_chars=True))
        assert words == ["nca-props", "replay", f"reports/{name}/counterexamples/persist-failed.json"]


def test_a_comparison_shows_what_one_side_did_not_test():
    old = report("old", verdicts=[verdict("grow")], boundaries=[boundary(holds_at=4, fails_at=6)])
    page = Reading(comparison_files([old, report("new", partial=True)])["comparison.html"])
    assert "noise-aboveholds at 4, fails at 6not tested" in page.texts("tr")
    assert any(row.startswith("grow✓ held") and row.endswith("not tested") for row in page.texts("tr"))
    assert any(text.startswith("new: Partial run.") for text in page.texts("p"))


def test_a_comparison_says_when_definitions_differ():
    lenient = report("lenient", {"definitions": {"threshold": 0.5}})
    page = Reading(comparison_files([report(), lenient])["comparison.html"])
    assert any("threshold is 0.1 in one and 0.5 in the other" in text for text in page.texts("p"))
