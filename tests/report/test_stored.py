"""The committed example stands for every report that users have stored in format 1."""

import json
import shutil
from pathlib import Path

import pytest

import nca_props
from nca_props.harness.header import subject_of
from nca_props.records.writing import write_files
from nca_props.report.reading import read_counterexample, read_report
from nca_props.report.store import folder_for

EXAMPLE = Path(__file__).parents[2] / "reports" / "example"


def test_the_example_opens_whole():
    written = json.loads((EXAMPLE / "report.json").read_text())
    assert json.loads(read_report(EXAMPLE).model_dump_json()) == written


def test_its_counterexamples_can_still_be_run():
    saved = read_counterexample(EXAMPLE / "counterexamples" / "boundary-fire_rate-below.json")
    found = saved.counterexample
    outcome = nca_props.Harness(subject_of(saved.header)).run(found.setting.settings, rng=found.rng)
    assert (outcome.failure, outcome.error) == (found.failure, pytest.approx(found.error, rel=1e-3))


def test_a_later_format_is_refused_by_name(tmp_path):
    (tmp_path / "report.json").write_text(json.dumps({"format": 2, "header": {}}))
    with pytest.raises(nca_props.InputError, match="format 2"):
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
