"""Where `check` finds its settings, what it refuses, and how the command ends."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from commands import PERSISTS, SCRIPTS, copy_of, in_process, stored

from nca_props.cli.project import settings_for_check
from nca_props.records.errors import InputError

QUICK = ("--profile", "quick", "-n", "0")
WAYS = [
    ("pytest.ini", "[pytest]\nnca_checkpoint = model.safetensors"),
    (".pytest.ini", "[pytest]\nnca_checkpoint =\n  model.safetensors"),
    ("tox.ini", "[pytest]\nnca_checkpoint = model.safetensors"),
    ("setup.cfg", "[tool:pytest]\nnca_checkpoint = model.safetensors"),
    ("pytest.toml", "[pytest]\nnca_checkpoint = ['model.safetensors']"),
    ("pyproject.toml", "[tool.pytest]\nnca_checkpoint = 'model.safetensors'\nnca_rng = 0"),
    ("pyproject.toml", "[tool.pytest.ini_options]\nnca_checkpoint = 'model.safetensors'"),
    ("pyproject.toml", "[tool.pytest]\naddopts = ['--cov', '--nca-checkpoint', 'model.safetensors']"),
    ("pytest.ini", "[pytest]\nnca_checkpoint = other.pt\naddopts = -p absent --nca-checkpoint=model.safetensors"),
    ("pytest.ini", "[pytest]\naddopts = -o nca_checkpoint=model.safetensors"),
]


@pytest.fixture
def below(tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    return tmp_path / "src"


@pytest.mark.parametrize(("name", "text"), WAYS)
def test_the_projects_checkpoint_is_found_from_a_subfolder(tmp_path, below, name, text):
    (tmp_path / name).write_text(text)
    assert list(map(Path, settings_for_check({}, False)["checkpoint"])) == [tmp_path / "model.safetensors"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("nca_chekpoint = 'a.pt'", "Did you mean nca_checkpoint?"),
        ("nac_checkpoint = 'a.pt'", "Did you mean nca_checkpoint?"),
        ("NCA-Checkpoint = 'a.pt'", "Did you mean nca_checkpoint?"),
        ("nca_trials = '5'", "nca_trials is not a setting"),
        ("addopts = ['--nca-chekpoint=a.pt']", "--nca-chekpoint=a.pt in addopts"),
        ("addopts = ['-o', 'nca_model=a.pt']", "nca_model is not a setting"),
        ("addopts = ['--nca-baseline=']", "--nca-baseline has no value"),
        ("addopts = ['--nca-target']", "expected one argument"),
        ("nca_target = 5", "nca_target = 5 is not text"),
        ("nca_profile = ['quick']", "is not text"),
        ("nca_checkpoint = [1]", "is not text"),
        ("nca_checkpoint = []", "nca_checkpoint has no value"),
        ("addopts = ['-o', 'nca_checkpoint=']", "nca_checkpoint has no value"),
        ("nca_module = 'evil:Net'", "pass it as --module"),
        ("addopts = ['--nca-task=evil:Task']", "pass it as --task"),
        ("nca_report_dir = '../mine'", "pass it as --report-dir"),
        ("addopts = ['--nca-report-dir=../mine']", "pass it as --report-dir"),
        ("nca_target =", "cannot be read"),
        ("nca_rng = 1\n[tool.pytest.ini_options]\nnca_checkpoint = 'a.pt'", "Cannot use both"),
    ],
)
def test_a_setting_that_would_not_take_effect_is_refused(tmp_path, below, lines, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.pytest]\n{lines}")
    with pytest.raises(InputError, match=message):
        settings_for_check({}, False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", "[tool.nca-props]\ncheckpoint = 'a.pt'"),
        ("pyproject.toml", "[tool.pytest.ini-options]\nnca_checkpoint = 'a.pt'"),
        ("pyproject.toml", "[pytest]\nnca_checkpoint = 'a.pt'"),
        ("pytest.ini", "[tool:pytest]\nnca_checkpoint = a.pt"),
    ],
)
def test_so_are_settings_in_a_section_that_pytest_does_not_read(tmp_path, below, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="where pytest does not read it"):
        settings_for_check({}, False)


def test_so_are_settings_that_pytest_passes_over_and_code_in_a_conftest(tmp_path, below):
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "tox.ini").write_text("[pytest]\nnca_checkpoint = a.pt")
    with pytest.raises(InputError, match=r"tox\.ini has nca_checkpoint, where pytest does not read it"):
        settings_for_check({}, False)
    (tmp_path / "tox.ini").unlink()
    (tmp_path / "conftest.py").write_text("def pytest_nca_custom(): ...")
    with pytest.raises(InputError, match="never imports"):
        settings_for_check({}, False)
    assert settings_for_check({}, True) == {}


def test_a_link_does_not_lead_reports_out_of_the_project(tmp_path, below):
    (below / "reports").symlink_to(tmp_path, target_is_directory=True)
    with pytest.raises(InputError, match="leads out of"):
        settings_for_check({}, False)
    assert settings_for_check({"report_dir": "reports"}, False) == {"report_dir": "reports"}


def test_pytest_refuses_a_misspelt_key_but_not_a_projects_own(pytester):
    pytester.makepyfile("def test_it(): pass")
    pytester.makeini("[pytest]\nnca_data = here")
    assert pytester.runpytest_inprocess().ret == pytest.ExitCode.USAGE_ERROR
    pytester.makeconftest("def pytest_addoption(parser): parser.addini('nca_data', '')")
    assert pytester.runpytest_inprocess().ret == pytest.ExitCode.OK


def test_the_environment_outranks_the_project_and_pytests_options_pass_through(tmp_path, below, monkeypatch):
    copy_of("snail-grow", tmp_path, more=PERSISTS)
    (tmp_path / "tox.ini").write_text("[pytest]\nnca_checkpoint = model.safetensors\nnca_rng = 1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--nca-rng=2")
    first = in_process(below, "check", "--profile", "quick", "-p", "no:xdist", "-k", "grows or persists")
    assert (first.returncode, "bundled" in first.stdout) == (1, False)
    assert stored(below / "reports/model/partial")["header"]["rng"] == 2
    assert in_process(below, "check", "--lf", "../model.safetensors", *QUICK).returncode == 1
    again = stored(below / "reports/model/partial")
    assert ([verdict["name"] for verdict in again["verdicts"]], again["missing"]) == (["persist"], [])


def test_the_last_lines_say_that_no_checkpoint_was_named(tmp_path):
    ran = in_process(tmp_path, "check", *QUICK, "-k", "matrix and seed")
    assert ran.returncode == 0
    assert "No checkpoint was named, so this tested the bundled snail-regenerate." in ran.stdout.splitlines()[-6:]


def test_a_selection_that_only_measures_does_not_pass_a_model_that_never_grows(tmp_path):
    card = copy_of("snail-grow", tmp_path).with_suffix(".toml")
    card.write_text(re.sub(r"(?m)^steps = \d+", "steps = 4", card.read_text()))
    assert in_process(tmp_path, "check", "model.safetensors", *QUICK, "-k", "matrix and seed").returncode == 1
    assert [each["status"] for each in stored(tmp_path / "reports/model/partial")["verdicts"]] == ["failed"]


@pytest.mark.parametrize("words", [["--version"], ["check", "--version"]])
def test_version(tmp_path, words):
    result = in_process(tmp_path, *words)
    assert (result.returncode, result.stdout.split()[0]) == (0, "nca-props")


@pytest.mark.parametrize("error", [ZeroDivisionError(), SystemExit("no"), SystemExit(0), MemoryError(), EOFError()])
def test_a_crash_does_not_exit_as_a_failed_claim_does(tmp_path, monkeypatch, error):
    def crash(*arguments):
        raise error

    monkeypatch.setattr("nca_props.report.reading.read_report", crash)
    assert in_process(tmp_path, "compare", "old", "new").returncode == 3


def test_a_name_that_the_pipe_cannot_encode_is_escaped(tmp_path):
    example = Path(__file__).parents[1] / "fixtures/format-1/snail-persist"
    command = [SCRIPTS / "nca-props", "draw", example, "--out", "ex3_🦎"]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=False)
    assert (result.returncode, rb"ex3_\U0001f98e" in result.stdout) == (0, True)


@pytest.mark.parametrize(("asked", "threads"), [(None, "1"), ("3", "3")])
def test_a_process_takes_one_thread_unless_more_are_asked_for(asked, threads):
    code = "from nca_props.plugin.machine import limit_threads as limit; import numpy, threadpoolctl as pools; limit()"
    code += "; import os; counts = [str(pool['num_threads']) for pool in pools.threadpool_info()]"
    code += "; print(*{os.environ['OMP_NUM_THREADS'], *counts})"
    env = {key: value for key, value in (os.environ | {"OMP_NUM_THREADS": asked}).items() if value}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True).strip() == threads
