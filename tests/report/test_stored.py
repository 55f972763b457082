"""The fixtures stand for every report and counterexample that users have stored in format 1."""

import csv
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from pages import Reading
from typer.testing import CliRunner

import nca_props
from nca_props.cli import app
from nca_props.records.writing import write_files
from nca_props.report import terminal
from nca_props.report.files import drawn_files
from nca_props.report.reading import FORMAT, read_counterexample, read_report
from nca_props.report.store import folder_for
from nca_props.report.tables import csv_text

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
EXAMPLE = Path(__file__).parents[2] / "reports" / "example"


def leaves(value, path=()):
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else None
    if parts is None:
        return {path: value}
    return {place: leaf for key, part in parts for place, leaf in leaves(part, (*path, key)).items()}


@pytest.mark.parametrize("file", sorted(FIXTURES.rglob("*.json")), ids=lambda file: str(file.relative_to(FIXTURES)))
def test_every_stored_value_is_still_there(file):
    opened = (read_report if file.name == "report.json" else read_counterexample)(file)
    written, now = leaves(json.loads(file.read_bytes())), leaves(json.loads(opened.model_dump_json()))
    assert (written.pop(("format",)), now.pop(("format",))) == (1, FORMAT)
    for place, value in written.items():
        moved = (*place[:-1], "measures", place[-1]) if place[-1] in ("final_loss", "recovery_time") else place
        assert now[moved] == value, place
    assert type(opened).model_validate_json(opened.model_dump_json(), extra="forbid") == opened


@pytest.mark.parametrize("table", ["matrix", "boundaries"])
def test_the_tables_keep_every_column_and_cell(table):
    folder = FIXTURES / "snail-regenerate"
    texts = (folder / f"{table}.csv").read_text(), csv_text(getattr(nca_props.load_report(folder), table))
    before, now = (list(csv.DictReader(io.StringIO(text))) for text in texts)
    assert [{column: row[column] for column in before[0]} for row in now] == before


@pytest.mark.parametrize("todays_words", [False, True])
def test_a_maze_is_drawn_without_a_word_about_growth(todays_words):
    report = read_report(FIXTURES / "maze-learned")
    if todays_words:
        report = report.model_copy(update={"header": nca_props.load("maze-learned").header})
    files = drawn_files(report, Path())
    for text in (Reading(files["index.html"]).texts("body")[0], files["summary.md"], terminal.summary(report)):
        assert not re.findall(r"\b(?:wound|clip|recover|heal|grow|pattern|canvas)\w*", text, re.I)
        assert "false path" in text


def test_the_pages_replay_command_works_in_the_reports_folder_wherever_that_is_moved(tmp_path, monkeypatch):
    page = drawn_files(read_report(FIXTURES / "snail-persist"), FIXTURES / "snail-persist")["index.html"]
    monkeypatch.chdir(shutil.copytree(FIXTURES / "snail-persist", tmp_path / "downloaded"))
    _, *arguments = shlex.split(Reading(page).texts("pre")[0])
    saved, result = read_counterexample(Path(arguments[1])), CliRunner().invoke(app, [*arguments, "--json"])
    now = json.loads(result.stdout)
    assert (result.exit_code, now["failure"]) == (1, saved.counterexample.failure)
    assert now["error"] == pytest.approx(saved.counterexample.error, rel=1e-3)


def test_the_example_opens():
    assert read_report(EXAMPLE).exit_code == 0


def test_a_later_format_is_refused_by_name(tmp_path):
    (tmp_path / "report.json").write_text(json.dumps({"format": FORMAT + 1, "header": {}}))
    with pytest.raises(nca_props.InputError, match=f"format {FORMAT + 1}"):
        read_report(tmp_path)


def test_a_folder_with_anyone_elses_report_is_left_alone(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "snail-regenerate")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "report.json").write_text("mine")
    assert folder_for(tmp_path, "snail-regenerate", "snail-regenerate").name == "snail-regenerate"
    for name in ("snail-regenerate", "notes"):
        assert folder_for(tmp_path, name, str(tmp_path / f"{name}.pt")).name.startswith(f"{name}-")


def test_nothing_is_replaced_unless_everything_can_be_written(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(nca_props.InputError, match="cannot be written"):
        write_files({tmp_path / "kept": "new", tmp_path / "kept" / "below": "new"})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]
