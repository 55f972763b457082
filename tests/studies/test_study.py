import csv
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from commands import copy_of, in_process
from pages import HOSTILE_NAMES, Reading, report
from PIL import Image
from training_runs import run, study_of, unmeasured

import nca_props
from nca_props.cli import studying
from nca_props.records.errors import InputError
from nca_props.report.reading import read_report
from nca_props.report.store import folder_for, write_report
from nca_props.studies.files import write_study
from nca_props.studies.study import Study

SNAIL = Path(__file__).parents[1] / "fixtures" / "format-1" / "snail-regenerate"


def row(study, method):
    return study.methods.set_index("method").loc[method]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_method_that_reaches_farther_from_training_is_ahead(sign):
    study = study_of(sign=sign, near=[5, 6, 7], far=[30, 31, 32])
    near, gap = row(study, "near"), study.differences.set_index("statistic").loc["halfway"]
    assert (near.runs, near.halfway, near.area) == pytest.approx((3, sign * 5.5, 5.5 / 40), abs=0.1)
    # Student's margin for three runs with a deviation of 1 is 2.48, and the cliff's gap adds a little.
    assert 2.48 < (near.halfway_high - near.halfway_low) / 2 < 2.6
    assert gap.difference == pytest.approx(sign * -25, abs=0.1)
    assert gap.difference_low < gap.difference < gap.difference_high
    assert list(study.differences.ahead) == ["far"] * 3


def test_three_runs_show_a_large_difference_among_a_full_reports_boundaries():
    names = [f"axis{index}-above" for index in range(33)]

    def on_every_axis(name, edge):
        ray = (one := run(name, edge, length=21)).boundaries[0]
        return one.model_copy(update={"boundaries": [ray.model_copy(update={"name": each}) for each in names]})

    edges = {"near": (3, 3, 4), "far": (16, 17, 18)}
    reports = {method: [on_every_axis(f"{method}{i}", e) for i, e in enumerate(edges[method])] for method in edges}
    many, one = (
        Study(reports, each).differences.query("statistic == 'halfway'").iloc[0] for each in (names, names[:1])
    )
    assert many.ahead == "far"
    assert many.difference_low < one.difference_low - 1


def test_runs_that_spread_widely_show_nothing_however_many_trials_they_had():
    assert set(study_of(a=[5, 15, 25], b=[15, 25, 35]).differences.ahead) == {""}


def test_one_run_gives_no_interval_and_no_comparison():
    study = study_of(one=[35], many=[5, 6, 7])
    assert row(study, "one").halfway == pytest.approx(34.5, abs=0.1)
    assert row(study, "one").filter(regex="_low|_high").isna().all()
    assert study.differences.empty
    assert "one has one run" in study.cautions[0]


def test_a_crossing_past_the_range_leaves_a_bound_and_no_value():
    study = study_of(past=[99, 99, 39], also=[99, 99, 99], weak=[5, 6, 7])
    past, ahead = row(study, "past"), study.differences.query("statistic == 'halfway'").ahead
    assert math.isnan(past.halfway)
    assert math.isnan(past.halfway_high)
    assert 30 < past.halfway_low < 39.5
    assert past.note == "2 past the range"
    assert list(ahead) == ["", "past", "also"]


def test_a_blocked_run_counts_against_its_method_and_is_not_guessed_at():
    study = study_of(shaky=[31, 31, unmeasured("x", "blocked")], weak=[5, 6, 7])
    shaky = row(study, "shaky")
    assert (shaky.runs, shaky.note) == (3, "1 blocked")
    assert shaky.estimate == pytest.approx(2 * 30.5 / 3, abs=0.2)
    assert math.isnan(shaky.halfway)
    assert math.isnan(shaky.area)
    assert set(study.differences.ahead) == {""}
    blocked = study_of(dead=[unmeasured(name, "blocked") for name in "xyz"], good=[30, 31, 32])
    assert list(blocked.differences.ahead) == ["good", "", ""]


def test_an_axis_that_cannot_be_varied_has_no_runs(tmp_path):
    write_study(study := study_of(tmp_path, fixed=[unmeasured(name, "not applicable") for name in "xy"], free=[5, 6]))
    assert (row(study, "fixed").runs, row(study, "fixed").note, study.missing) == (0, "2 untested", {})
    assert row(study, "fixed").filter(regex="estimate|halfway|area").isna().all()


def test_areas_are_compared_over_the_range_that_every_run_could_judge():
    study = study_of(long=[10, 11, 12], short=[run(f"s{edge}", edge, length=21) for edge in (10, 11, 12)])
    assert list(study.methods.judged_to) == [20, 20]
    assert list(study.methods.area) == pytest.approx([10.5 / 20] * 2, abs=0.01)


def test_runs_may_differ_in_target_but_not_in_what_survival_means():
    def other(**definitions):
        return run("x", 6, header={"definitions": {"threshold": 0.1} | definitions})

    study = study_of(a=[5, other(target="fish")])
    assert "differ in target" in study.cautions[0]
    assert set(study.methods.differing) == {"target"}
    with pytest.raises(InputError, match=r"threshold is 0\.1 and 0\.3"):
        study_of(a=[5, other(threshold=0.3)])


def test_a_report_of_format_1_is_estimated_from_its_curve():
    old = read_report(SNAIL)
    ray = next(ray for ray in old.boundaries if ray.name == "noise-above")
    assert ray.holds_at <= Study({"old": [old]}, [ray.name]).methods.estimate[0] <= ray.fails_at


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    names = [*HOSTILE_NAMES, r"[a] \input{x} 50% #1 ~^ --é"]
    write_study(study := study_of(tmp_path_factory.mktemp("study"), **{name: [5, 6] for name in names}))
    return study


def test_names_stay_text_in_the_page_and_the_tables(hostile):
    page = Reading((hostile.folder / "study.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert set(hostile.reports) <= set(page.texts("th"))
    assert "\n'=cmd()," in (hostile.folder / "study.csv").read_text(encoding="utf-8")
    assert Image.open(hostile.folder / "figures/study-noise-above.png").width == 3.25 * 288


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_the_table_and_a_figure_compile(hostile):
    (hostile.folder / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\pdfpagewidth=100cm\begin{document}"
        r"\input{study}\includegraphics{figures/study-noise-above.pdf}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=hostile.folder, stdin=subprocess.DEVNULL, check=True)
    text = subprocess.run(["pdftotext", hostile.folder / "paper.pdf", "-"], capture_output=True, check=True).stdout
    for name in ("<script>alert(1)<script>", "a|b", "<U+1F40C>", r"[a] \input{x} 50% #1", "$(id)"):
        assert name.encode() in text


@pytest.fixture
def reports(tmp_path):
    for method, edges in {"plain": (5, 6, 7), "noisy": (30, 31, 32)}.items():
        for edge in edges:
            (folder := tmp_path / method / f"lr={edge}").mkdir(parents=True)
            (folder / "report.json").write_text(run(f"{method}{edge}", edge).model_dump_json())
    return tmp_path


def test_the_command_takes_globs_and_what_a_shell_made_of_them(reports):
    ended = in_process(reports, "study", "plain=plain/*", "noisy=", *sorted(reports.glob("noisy/*/report.json")))
    assert (ended.returncode, "noise-above: noisy is ahead of plain" in ended.stdout) == (0, True)
    header, plain, _ = csv.reader((reports / "reports/study.csv").read_text().splitlines())
    statistics = [name + end for name in ("estimate", "halfway", "area") for end in ("", "_low", "_high")]
    assert header[:14] == ["method", "axis", "side", "variant", "runs", *statistics]
    assert plain[:5] == ["plain", "noise", "above", "", "3"]


def test_a_run_that_lacks_a_boundary_makes_the_study_incomplete(reports):
    (reports / "plain/lr=5/report.json").write_text(report("quick").model_dump_json())
    ended = in_process(reports, "study", "plain=plain/*", "noisy=noisy/*")
    assert (ended.returncode, "Incomplete: quick lacks noise-above." in ended.stdout) == (3, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a=plain/*", "b=*/lr=5"], "are the same run"),
        (["a=plain/lr=5", "plain/lr=5/report.json"], "are the same run"),
        (["plain/lr=5"], "Give each method a name"),
        (["a=", "b=plain/*"], "Give each method a name"),
        (["a=nothing/*"], "No checkpoint matches"),
        (["a=plain/*", "--boundary", "noise-abov"], "Did you mean noise-above"),
        (["a=snail-grow", "--profile", "quick"], "have no boundaries"),
    ],
)
def test_bad_input_is_refused(reports, words, message):
    ended = in_process(reports, "study", *words)
    assert (ended.returncode, message in ended.stderr) == (2, True)


def test_a_study_replaces_its_own_files_and_no_others(reports):
    write_study(study_of(reports, a=[5, 6]))
    stale = shutil.copy(reports / "figures/study-noise-above.pdf", reports / "figures/study-gone.pdf")
    (mine := reports / "figures/study-mine.pdf").write_text("mine")
    write_study(study_of(reports, a=[5, 6]))
    assert (Path(stale).exists(), mine.exists()) == (False, True)
    (reports / "study.tex").write_text("my paper")
    assert in_process(reports, "study", "a=plain/*", "--report-dir", ".").returncode == 2
    assert (reports / "study.tex").read_text() == "my paper"


def test_only_new_and_changed_checkpoints_are_tested(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-n0")
    monkeypatch.setattr(studying, "write_study", lambda study: None)
    monkeypatch.setattr(studying, "run_check", check := mock.Mock(wraps=studying.run_check))

    def tested():
        check.reset_mock()
        study = nca_props.study({"a": "seed*/model.safetensors"}, ["steps-below"])
        assert not study.missing
        assert all([ray.name for ray in each.boundaries] == ["steps-below"] for each in study.reports["a"])
        return [Path(path).parent.name for call in check.mock_calls for path in call.kwargs["checkpoint"]]

    copy_of("snail-grow", tmp_path / "seed0")
    assert tested() == ["seed0"]
    copy_of("snail-persist", tmp_path / "seed1")
    assert tested() == ["seed1"]
    assert tested() == []


@pytest.mark.parametrize(
    "change", [{"hashes": {"checkpoint": "x", "card": "edited"}}, {"module": "module a:B"}, {"rng": 1}]
)
def test_a_report_of_another_run_is_not_reused(tmp_path, change):
    write_report(old := run("x", 5), folder_for(tmp_path, "x", "x"))
    assert studying._finished(tmp_path, old.header, {"noise-above"}) == old
    assert not studying._finished(tmp_path, old.header, {"noise-above", "steps-above"})
    assert not studying._finished(tmp_path, old.header.model_copy(update=change), {"noise-above"})


def test_a_report_that_is_older_than_the_users_code_is_not_reused(tmp_path, monkeypatch):
    (code := tmp_path / "my_rule.py").write_text("")
    monkeypatch.setitem(sys.modules, "my_rule", SimpleNamespace(__file__=str(code)))
    place = write_report(old := run("x", 5, header={"module": "module my_rule:Net"}), folder_for(tmp_path, "x", "x"))
    assert studying._finished(tmp_path, old.header, set())
    os.utime(code, (0, (place / "report.json").stat().st_mtime + 1))
    assert not studying._finished(tmp_path, old.header, set())
