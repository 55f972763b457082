import base64
import csv
import io
import random
import re
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from pages import HOSTILE_NAMES, Reading, boundary, counterexample, eventful_report, film, report, tally, verdict

from nca_props.records.boundary import Estimate
from nca_props.records.finding import Row, Setting
from nca_props.records.report import Term, Vocabulary
from nca_props.report import markdown, terminal
from nca_props.report.files import comparison_files
from nca_props.report.overview import DOCTRINE
from nca_props.report.page import report_page
from nca_props.report.tables import Tables, comparison_frame, csv_text
from nca_props.report.wording import replay_command

ALL_AT_ONCE = " ".join([*HOSTILE_NAMES, 'style="fill: #ffffff" <g id="a"> 1.23456'])


def page_of(found, folder="reports/model"):
    return Reading(report_page(found, Path(folder)))


@cache
def eventful_page(name="model"):
    return page_of(eventful_report(name), f"reports/{name}")


def summary_of(found, folder="reports/model"):
    """As GitHub would render it."""
    text = markdown.summary(found, Path(folder))
    return Reading("<body>" + MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


def every_medium(found):
    shown = [reader(found).texts("body")[0] for reader in (page_of, summary_of)]
    return [*shown, " ".join(terminal.summary(found).split())]


def test_the_sections_come_in_reading_order():
    titles = ["Envelope", "Generalization matrix", "Along each axis", "Maps", "Counterexamples"]
    assert eventful_page().texts("h2") == [*titles, "What the words mean", "Assumptions and provenance"]


def test_every_status_is_spelled_out():
    verdicts, envelope, matrix, curves, maps, cases, words, assumptions = eventful_page().texts("section")
    for expected in (
        "Does it grow? ◐ partly tested",
        "Does it persist? ✕ failed",
        "Does it repair? ⊘ blocked",
        "own claims? ? undecided",
        "31 of 40 survived (10% to 90%). Try the thorough profile.",
        "Incomplete. 1 selected test crashed or did not run: test_noise[model].",
        "test_mine[model]",
        "Against the baseline, yesterday: 1 of 1 moved",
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
    assert "0.15.1 (4.5 to 5.5)5.5 (5.25 to beyond 10)0.55 (0.5 to 0.6) 0.2beyond 105.5" in curves
    assert "At 5, 1 of 9 survived in another test." in curves
    assert "The budget ran out." in curves
    assert "Searched: model 0 to 1, rows 0 to 2." in maps
    assert "Not measured. Blocked." in maps
    assert "hold for the ranges searched" in maps
    assert cases.count("nca-props replay") == 3
    for expected in ("noise (sigma)Gaussian, once", "errorHow far off", "diedNo cell is alive", "survivesIt stays"):
        assert expected in words
    assert "slow" not in words
    assert "threshold0.1 (assumed)" in assumptions
    assert "ab" * 32 in assumptions


def test_a_clipped_or_blocked_row_gets_neither_credit_nor_blame():
    looks = [value for _, value in eventful_page().attributes if value and value.startswith("tally ")]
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


def test_every_link_leads_to_one_place_on_the_page_or_to_a_file_beside_it():
    attributes = eventful_page().attributes
    links = {value for key, value in attributes if key.endswith(("href", "src")) and not value.startswith("data:")}
    ids = [f"#{value}" for key, value in attributes if key == "id"]
    assert links - set(ids) == {"matrix.csv", "boundaries.csv", "summary.md"}
    assert len(ids) == len(set(ids))


def test_a_quick_report_has_no_empty_section_and_says_how_to_get_more():
    page = page_of(report(header={"profile": "quick"}, verdicts=[verdict("grow")]))
    assert page.texts("h2") == ["What the words mean", "Assumptions and provenance"]
    assert "without --profile quick" in page.texts("section")[0]


def test_a_report_with_nothing_to_plot_does_not_import_matplotlib():
    code = (
        "import sys, pathlib, pages; from nca_props.report.files import drawn_files;"
        "drawn_files(pages.report(verdicts=[pages.verdict('grow')]), pathlib.Path());"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1] / "support").returncode == 0


def test_another_task_gets_its_own_measures_and_no_word_about_growth():
    words = Vocabulary(measures={"error": Term(title="wrong cells"), "dice": Term(title="overlap", percent=True)})
    row = Row(label="plain", setting=Setting(settings={}), tally=tally(3, measures={"dice": 0.75}))
    found = report(
        header={"task": "maze", "capabilities": {"solve": "solve"}, "vocabulary": words},
        verdicts=[verdict("solve").model_copy(update={"status": "undecided"})],
        matrix=[row],
        boundaries=[boundary(holds_at=4, fails_at=6)],
    )
    for text in every_medium(found):
        assert not re.findall(r"\b(?:grow|seed|wound|pattern|canvas|clip|target|recover|heal)\w*", text, re.I)
        assert "overlap" in text
        assert "75%" in text
    assert list(Tables(found).matrix.columns[2:7]) == ["trials", "survived", "error", "dice", "failure"]


def test_a_share_is_a_percentage_in_prose_and_figures_and_a_share_in_tables():
    ends = {"limit": 0.95, "trained": (0, 0.61), "holds_at": 0.26, "fails_at": 0.48}
    found = report(
        boundaries=[boundary("", "severity-above", estimate=Estimate(value=0.335, low=0.29, high=0.38), **ends)]
    )
    for text in every_medium(found):
        assert "33.5% (29% to 38%)" in text
        assert "holds at 26%, fails at 48%; trained on 0% to 61%" in text
        assert not re.findall(r"0\.(?:26|48|335|95|61)", text)
    for frame in (Tables(found).boundaries, comparison_frame([found])):
        assert list(frame.loc[0, ["holds_at", "estimate", "estimate_low", "estimate_high"]]) == [
            0.26,
            0.335,
            0.29,
            0.38,
        ]
        assert frame[["halfway", "halfway_low", "area_high"]].isna().all(axis=None)


def test_a_page_of_large_films_stays_under_five_megabytes_and_keeps_the_failed_claims():
    rng = random.Random(0)
    films = [film("data:image/webp;base64," + base64.b64encode(rng.randbytes(600_000)).decode()) for _ in range(9)]
    failed = verdict("repair", "failed").model_copy(update={"counterexample": counterexample("claim", film=films[0])})
    rays = [boundary("", f"r{i}", counterexample=counterexample(f"r{i}", film=f)) for i, f in enumerate(films[1:])]
    page = report_page(report(verdicts=[failed], boundaries=rays), Path())
    assert len(page.encode()) < 5_000_000
    assert [each.animation in page for each in films].count(True) == 5
    assert films[0].animation in page
    assert page.count("nca-props replay") == 9


def test_a_name_stays_text_in_the_page():
    page = eventful_page(ALL_AT_ONCE)
    assert page.texts("h1") == [ALL_AT_ONCE]
    assert ALL_AT_ONCE in " ".join(page.texts("text"))
    assert [tag for tag in page.tags if tag not in ("g", "text")] == [
        tag for tag in eventful_page().tags if tag not in ("g", "text")
    ]


def test_a_name_stays_text_in_the_comparison():
    page, plain = (
        Reading(comparison_files([eventful_report(first), eventful_report("other")], [first, "b"])["comparison.html"])
        for first in (ALL_AT_ONCE, "plain")
    )
    assert page.texts("h1") == [f"{ALL_AT_ONCE} vs other"]
    assert "other. Against the baseline, yesterday: 1 of 1 moved" in page.texts("h3")
    assert ("href", "b") in page.attributes
    assert set(page.tags) == set(plain.tags)
    assert {key for key, _ in page.attributes} == {key for key, _ in plain.attributes}


@pytest.mark.parametrize("name", HOSTILE_NAMES)
class TestANameStaysText:
    def test_in_the_markdown(self, name):
        summary = summary_of(eventful_report(name), f"reports/{name}")
        assert summary.texts("h2") == [f"{name}: boundary report"]
        assert f"{name} measured" in summary.texts("td")
        assert summary.tags == summary_of(eventful_report()).tags

    def test_in_the_csv(self, name):
        found = eventful_report(name)
        frames = comparison_frame([found]), Tables(found).matrix, Tables(found).boundaries
        comparison, matrix, boundaries = (list(csv.DictReader(io.StringIO(csv_text(frame)))) for frame in frames)
        inert = f"'{name}" if name.startswith("=") else name
        assert (comparison[0]["checkpoint"], boundaries[2]["title"]) == (inert, inert)
        assert matrix[0]["condition"] == f"{inert} measured"

    def test_in_the_replay_command(self, name):
        command = replay_command(report().header, counterexample("case"), Path(f"reports/{name}"))
        words = list(shlex.shlex(command, posix=True, punctuation_chars=True))
        assert words == ["nca-props", "replay", f"reports/{name}/counterexamples/case.json"]


def test_a_comparison_shows_what_one_side_did_not_test():
    old = report("old", verdicts=[verdict("grow")], boundaries=[boundary(holds_at=4, fails_at=6)])
    page = Reading(comparison_files([old, report("new", partial=True)])["comparison.html"])
    assert "noise-aboveholds at 4, fails at 6; trained on 0 to 2not tested" in page.texts("tr")
    assert any(row.startswith("grow✓ held") and row.endswith("not tested") for row in page.texts("tr"))
    assert any(text.startswith("new: Partial run.") for text in page.texts("p"))


def test_a_comparison_says_when_definitions_differ():
    lenient = report("lenient", {"definitions": {"threshold": 0.5}})
    page = Reading(comparison_files([report(), lenient])["comparison.html"])
    assert any("threshold is 0.1 in one and 0.5 in the other" in text for text in page.texts("p"))
