"""No run destroys anything, and none leaves a stale verdict in view."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest
from commands import in_process
from pages import boundary, counterexample, report, verdict

from nca_props.records.errors import InputError
from nca_props.records.writing import locked, path_from
from nca_props.report import files
from nca_props.report.ownership import is_foreign
from nca_props.report.reading import read_report
from nca_props.report.store import FILES, folder_for, require_writable, saved_counterexamples, write_report

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1"
HELD, FAILED = (verdict("shift", status, name="noise") for status in ("held", "failed"))
FIXED = verdict("shift", name="noise", replayed=True)
REAL_DRAWING = files.drawn_files


@pytest.fixture(autouse=True)
def _plain_drawing(monkeypatch):
    def summary_alone(report, folder):
        return {"summary.md": f"## m: boundary report\nexit {report.exit_code}"}

    monkeypatch.setattr(files, "drawn_files", summary_alone)


def run(*verdicts, weights="a", profile="default", source="snail-grow", **parts):
    header = {"hashes": {"checkpoint": weights, "card": "c"}, "profile": profile, "source": source}
    return report("m", header | {"bundled": source == "snail-grow"}, verdicts=list(verdicts), **parts)


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def earlier(folder):
    return [read_report(place) for place in folder.glob("earlier/*")]


def test_a_quick_run_leaves_a_fuller_report_of_the_same_weights(tmp_path):
    write_report(run(FAILED, boundaries=[boundary(counterexample=counterexample("edge"))]), tmp_path)
    before = {name: (tmp_path / name).read_bytes() for name in names(tmp_path)}
    assert write_report(run(FAILED, profile="quick"), tmp_path) == tmp_path / "quick"
    assert {name: (tmp_path / name).read_bytes() for name in before} == before
    assert write_report(run(FAILED, profile="thorough"), tmp_path) == tmp_path


def test_new_weights_keep_the_report_that_they_displace_and_a_repeat_adds_nothing(tmp_path):
    old = run(HELD, boundaries=[boundary(counterexample=counterexample("edge"))])
    for each in (old, run(FAILED, weights="b", profile="quick"), run(FAILED, weights="b", profile="quick")):
        assert write_report(each, tmp_path) == tmp_path
    assert [each.model_dump_json() for each in earlier(tmp_path)] == [old.model_dump_json()]
    assert [path.parts[-4] for path in tmp_path.rglob("edge.json")] == ["earlier"]


def test_saved_figures_leave_with_their_report_and_a_users_own_stay(tmp_path):
    write_report(run(HELD), tmp_path)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/envelope.svg").write_text("<svg>nca-props</svg>")
    (tmp_path / "figures/mine.svg").write_text("<svg/>")
    write_report(run(HELD, weights="b"), tmp_path)
    assert names(tmp_path / "figures") == ["mine.svg"]
    assert [path.name for path in tmp_path.glob("earlier/*/figures/*")] == ["envelope.svg"]


@pytest.mark.parametrize("weights", "ab")
def test_a_run_that_stops_at_its_first_failure_leaves_no_pass_in_view(tmp_path, weights):
    write_report(run(HELD), tmp_path)
    write_report(run(HELD, partial=True), tmp_path)
    assert write_report(run(FAILED, weights=weights, missing=["test_next"]), tmp_path) == tmp_path / "partial"
    assert {path.read_text()[-6:] for path in tmp_path.rglob("summary.md")} == {"exit 1"}
    assert not (tmp_path / "report.json").exists()
    assert sorted(each.partial for each in earlier(tmp_path)) == [False, True]


@pytest.mark.parametrize("baseline", ["m", "m/partial", "m/partial/report.json", "m/quick", "link"])
def test_a_baseline_is_out_of_the_way_of_its_run(tmp_path, baseline):
    for each in (run(HELD), run(HELD, partial=True), run(HELD, profile="quick")):
        write_report(each, tmp_path / "m")
    (tmp_path / "link").symlink_to(tmp_path / "m/partial", target_is_directory=True)
    before = {name: (tmp_path / "m" / name).read_bytes() for name in names(tmp_path / "m")}
    folder = folder_for(tmp_path, "m", "snail-grow", baseline=str(tmp_path / baseline))
    assert write_report(run(FAILED, weights="b", partial=True), folder) == tmp_path / "m/new/partial"
    assert {name: (tmp_path / "m" / name).read_bytes() for name in before} == before


@pytest.mark.parametrize("region", [{"noise": [0, 1]}, None], ids=["of the card", "of a user's test"])
def test_a_counterexample_stays_until_its_replay_holds(tmp_path, region):
    failed, fixed = (each.model_copy(update={"region": region}) for each in (FAILED, FIXED))
    write_report(run(failed), tmp_path)
    undecided = fixed.model_copy(update={"status": "undecided"})
    for later in (run(weights="b", partial=True), run(undecided, weights="c")):
        write_report(later, tmp_path)
        assert [each.claim.name for each in saved_counterexamples(tmp_path)] == ["noise"]
    write_report(run(fixed, weights="d", partial=True), tmp_path)
    assert saved_counterexamples(tmp_path) == []


def test_a_full_run_drops_only_the_counterexamples_of_claims_that_the_card_gave_up(tmp_path):
    write_report(run(FAILED, verdict("", "failed", name="mine", region=None)), tmp_path)
    (tmp_path / "counterexamples/notes.json").write_text("{}")
    write_report(run(), tmp_path)
    assert names(tmp_path / "counterexamples") == ["mine.json", "notes.json"]
    assert [each.claim.name for each in saved_counterexamples(tmp_path)] == ["mine"]


def test_a_users_copy_of_a_counterexample_is_never_cleared(tmp_path):
    write_report(run(FAILED), tmp_path)
    shutil.copy(tmp_path / "counterexamples/noise.json", tmp_path / "counterexamples/for the paper.json")
    write_report(run(FIXED, weights="b"), tmp_path)
    assert names(tmp_path / "counterexamples") == ["for the paper.json"]


@pytest.mark.parametrize("name", [*FILES, "partial/index.html"])
def test_a_folder_with_a_users_file_is_passed_over(tmp_path, name):
    (mine := tmp_path / "m" / name).parent.mkdir(parents=True)
    mine.write_text("mine")
    assert folder_for(tmp_path, "m", "snail-grow").name.startswith("m-")
    with pytest.raises(InputError, match="not written by nca-props"):
        require_writable(tmp_path, tmp_path / "m")


@pytest.mark.parametrize("name", ["index.html", "summary.md", "matrix.csv", "comparison.html", "comparison.csv"])
def test_no_command_replaces_a_users_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "drawn_files", REAL_DRAWING)
    write_report(run(HELD), stored := tmp_path / "m")
    (tmp_path / name).write_text("mine")
    words = ["compare", stored, stored, "--report-dir"] if "comparison" in name else ["draw", stored, "--out"]
    result = in_process(tmp_path, *words, ".")
    assert (result.returncode, (tmp_path / name).read_text()) == (2, "mine")
    (tmp_path / name).unlink()
    assert in_process(tmp_path, *words, ".").returncode == 0
    assert not any(is_foreign(path) for path in tmp_path.glob("*.*"))


def test_a_link_does_not_lead_a_report_out_of_its_folder(tmp_path):
    for folder in ("m", "mine"):
        (tmp_path / folder).mkdir()
    (tmp_path / "m/counterexamples").symlink_to(tmp_path / "mine", target_is_directory=True)
    with pytest.raises(InputError, match="leads out of"):
        write_report(run(FAILED), tmp_path / "m")
    assert names(tmp_path / "mine") == []


def test_the_files_of_version_0_1_are_ours(tmp_path):
    shutil.copytree(FORMAT_1 / "drawn", folder := tmp_path / "snail-regenerate")
    shutil.copytree(FORMAT_1 / "snail-regenerate", folder, dirs_exist_ok=True)
    assert [name for name in names(folder) if is_foreign(folder / name)] == []
    assert folder_for(tmp_path, "snail-regenerate", "snail-regenerate") == folder


def test_runs_at_once_lose_nothing(tmp_path):
    def finish(number):
        source = str(tmp_path / f"{number % 2}/m.pt")
        with locked(tmp_path):
            write_report(run(FAILED, weights=str(number), source=source), folder_for(tmp_path, "m", source))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(finish, range(6)))
    kept = [read_report(path).header.hashes["checkpoint"] for path in tmp_path.rglob("report.json")]
    assert (sorted(kept), len(list(tmp_path.glob("m*")))) == (list("012345"), 2)


def test_a_path_on_another_drive_is_stored_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("os.path.relpath", Mock(side_effect=ValueError("path is on mount 'D:', start on mount 'C:'")))
    assert path_from(tmp_path / "reports", tmp_path / "m.pt") == (tmp_path / "m.pt").as_posix()
