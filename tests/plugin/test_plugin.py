import signal
import sys
from contextlib import chdir
from itertools import count, groupby
from unittest.mock import Mock

import pytest
from commands import PERSISTS, copy_of, in_process, nca_props, pytest_in, stored

from nca_props import InputError, load
from nca_props.records.report import Report
from nca_props.report.store import write_report

USERS_OWN = """
from hypothesis import given, settings
from nca_props import strategies as st

def test_unseen_cuts(nca):
    nca.check(st.conditions(nca, damage="slice", severity=(0, 0.1), noise=(0, 0.02)))

def test_synchronous(nca):
    nca.check(st.conditions(nca, fire_rate=(0.5, 1.0)))

@settings(max_examples=4, deadline=1)
@given(rate=st.fire_rates(0.3, 0.7, origin=0.5))
def test_any_rate(nca, rate):
    assert nca.holds(fire_rate=rate)

def test_one_trial(nca):
    assert nca.run(steps=10).survived
"""

# A plugin that ends its process in the middle of one test.
DIES = """
import os, signal
def pytest_runtest_call(item):
    if "noise" in item.name:
        os.kill(os.getpid(), signal.SIGKILL)
"""


def test_users_write_their_own_properties(tmp_path):
    (tmp_path / "test_mine.py").write_text(USERS_OWN)
    result = pytest_in(tmp_path, "-n", "1")
    assert "2 failed, 2 passed" in result.stdout
    report = stored(tmp_path / "reports/snail-regenerate/partial")
    held, failed = report["verdicts"]
    assert (held["status"], failed["status"], report["failed_tests"]) == (
        "held",
        "failed",
        ["test_mine.py::test_one_trial"],
    )
    assert 0.8 < float(failed["counterexample"]["setting"]["settings"]["fire_rate"]) < 0.9


def test_options_in_pyproject_start_at_that_file(tmp_path):
    copy_of("snail-grow", tmp_path / "models", more=PERSISTS)
    (tmp_path / "pyproject.toml").write_text(
        '[tool.pytest.ini_options]\nnca_checkpoint = "models/model.safetensors"\n'
        'nca_rng = "7"\nnca_report_dir = "reports"\n'
    )
    pytest_in(tmp_path / "models", "--pyargs", "nca_props.properties", "-k", "grows")
    assert stored(tmp_path / "reports/model/partial")["header"]["rng"] == 7
    assert in_process(tmp_path, "check", "-n", "0", "-k", "persists").returncode == 1


def test_own_code_that_turns_up_after_the_model_is_loaded_is_refused(tmp_path):
    (deep := tmp_path / "a" / "b").mkdir(parents=True)
    (deep / "test_deep.py").write_text("def test_it(nca): assert nca.holds()")
    (deep / "conftest.py").write_text("import nca_props\ndef pytest_nca_custom(): return nca_props.Custom(module=abs)")
    result = pytest_in(tmp_path, "--nca-checkpoint=snail-grow")
    assert "Put pytest_nca_custom in the top conftest.py" in result.stdout
    assert "passed" not in result.stdout


def test_an_unrelated_run_is_left_alone_even_with_a_fixture_called_nca(tmp_path):
    (tmp_path / "test_other.py").write_text("""
import sys, pytest
@pytest.fixture
def nca():
    return "mine"
def test_it(nca):
    assert nca == "mine" and not {"torch", "numba", "numpy", "pydantic"} & set(sys.modules)
""")
    result = pytest_in(tmp_path)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 2)
    assert not (tmp_path / "reports").exists()


@pytest.fixture
def earlier(tmp_path):
    """A folder with a full report of a model that has one cheap claim."""
    copy_of("snail-regenerate", tmp_path, more="\n[claims.noise]\nnoise = [0, 0.01]\n")
    write_report(Report(header=load(tmp_path / "model.safetensors").header), tmp_path / "reports/model")
    return {path: path.read_bytes() for path in (tmp_path / "reports").rglob("*.*")}


def test_a_lost_worker_or_a_kill_leaves_the_earlier_report_whole(tmp_path, earlier, monkeypatch):
    (tmp_path / "dies.py").write_text(DIES)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = ["check", "model.safetensors", "--profile", "quick", "-p", "dies", "-k", "survives_noise"]
    assert nca_props(tmp_path, *command, "-n", "0").returncode == -signal.SIGKILL
    result = nca_props(tmp_path, *command, "-n", "1", "--max-worker-restart=0")
    assert (result.returncode, "INCOMPLETE" in result.stdout) == (3, True)
    report = stored(tmp_path / "reports/model/partial")
    assert "test_claims.py::test_survives_noise[noise]" in report["missing"]
    assert "noise" not in [verdict["name"] for verdict in report["verdicts"]]
    assert all(path.read_bytes() == content for path, content in earlier.items())


def test_a_users_counterexample_is_replayed_first_and_cleared_when_fixed(tmp_path):
    test = "from nca_props import strategies as st\ndef test_grown(nca):\n"
    test += "    nca.check(st.conditions(nca, steps=(4, 8)), holds=lambda trial: trial.error < LIMIT)\nLIMIT = "
    folder, seen = tmp_path / "reports/snail-regenerate/partial", []
    for limit in ("0.001", "0.01", "100"):
        (tmp_path / "test_grown.py").write_text(test + limit)
        with chdir(tmp_path):
            pytest.main(["--nca-profile=quick", "-p", "no:cacheprovider", "test_grown.py"])
        del sys.modules["test_grown"]
        verdicts = [(verdict["status"], verdict["replayed"]) for verdict in stored(folder)["verdicts"]]
        seen.append((verdicts, len(list(folder.glob("counterexamples/*")))))
    assert seen == [([("failed", False)], 1), ([("failed", True)], 1), ([("held", False), ("held", True)], 0)]


@pytest.mark.parametrize(("status", "code"), [("undecided", 3), ("not applicable", 3), ("refused", 2), ("held", 0)])
def test_only_a_claim_that_held_passes(tmp_path, monkeypatch, status, code):
    def search(test, drawn):
        if status == "refused":
            raise InputError("That cannot be run.")
        return test.verdict(status=status)

    monkeypatch.setattr("nca_props.harness.verdicts.ClaimTest.search", search)
    assert in_process(tmp_path, "check", "-n", "0", "-k", "grows").returncode == code
    with chdir(tmp_path):
        under_pytest = pytest.main(["--pyargs", "nca_props.properties", "-k", "grows", "-p", "no:cacheprovider"])
    assert bool(under_pytest) == bool(code)


def test_a_task_that_cannot_start_is_refused_in_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr("nca_props.harness.harness.header_of", Mock(side_effect=InputError("It cannot start.")))
    result = in_process(tmp_path, "check", "-n", "0")
    assert (result.returncode, result.stderr.strip()) == (2, "ERROR: It cannot start.")


def test_claims_run_before_anything_is_measured(tmp_path):
    listed = in_process(tmp_path, "check", "--collect-only").stdout.splitlines()
    files = [line.partition("::")[0] for line in listed if "::" in line]
    assert [name for name, _ in groupby(files)] == ["test_claims.py", "test_envelope.py"]


@pytest.mark.parametrize(("seconds", "said"), [(600, True), (0.001, False)])
def test_a_long_run_says_so_before_its_first_verdict(tmp_path, monkeypatch, seconds, said):
    monkeypatch.setattr("nca_props.plugin.forecast.perf_counter", count(0, seconds).__next__)
    output = in_process(tmp_path, "check", "-n", "0", "--profile", "quick", "-k", "grows").stdout
    assert output.startswith("Going by its first trials, this run takes roughly") == said


@pytest.mark.parametrize("word", ["larger", "severity-above-circle"])
def test_a_boundary_is_selected_by_its_title_or_its_name(tmp_path, word):
    assert "test_boundary[severity-above-circle]" in in_process(tmp_path, "check", "--collect-only", "-k", word).stdout
