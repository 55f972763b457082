import json
import shlex
import xml.etree.ElementTree as ElementTree

import pandas as pd
import pytest
from commands import PERSISTS, copy_of, in_process, nca_props, stored

QUICK = ("--profile", "quick", "-n", "0")
ONE_CLAIM = "\n[claims.fast]\nfire_rate = [0.5, 1.0]\n"


def statuses(report):
    return {verdict["name"]: verdict["status"] for verdict in report["verdicts"] if not verdict["replayed"]}


def replay_printed(folder, output):
    command = next(line for line in output.splitlines() if "nca-props replay" in line).partition("nca-props ")[2]
    return in_process(folder, *shlex.split(command), "--json"), json.loads(
        (folder / shlex.split(command)[1]).read_text()
    )


def test_the_snail_that_only_grows_fails_persistence_and_its_wounds_get_no_blame(tmp_path):
    result = in_process(tmp_path, "check", "snail-grow", *QUICK, "-k", "grows or persists or familiar or slice")
    assert result.returncode == 1
    assert statuses(stored(tmp_path / "reports/snail-grow/partial")) == {
        "grow": "held",
        "persist": "failed",
        "slice": "blocked",
    }
    assert "snail-grow does not persist" in result.stdout
    assert "Blocked by persistence" in result.stdout
    replayed, saved = replay_printed(tmp_path, result.stdout)
    assert (replayed.returncode, json.loads(replayed.stdout)["error"]) == (1, saved["counterexample"]["error"])
    assert 128 < int(saved["counterexample"]["setting"]["settings"]["steps"]) < 500


def test_the_snail_that_persists_fails_repair(tmp_path):
    result = in_process(tmp_path, "check", "snail-persist", *QUICK, "-k", "persists or (repairs and circle)")
    assert result.returncode == 1
    assert statuses(stored(tmp_path / "reports/snail-persist/partial")) == {"persist": "held", "circle": "failed"}
    replayed, saved = replay_printed(tmp_path, result.stdout)
    assert (replayed.returncode, json.loads(replayed.stdout)["error"]) == (1, saved["counterexample"]["error"])
    healed = in_process(
        tmp_path,
        "replay",
        "reports/snail-persist/partial/counterexamples/circle.json",
        "--checkpoint",
        "snail-regenerate",
    )
    assert healed.returncode == 0


def test_a_full_run_writes_the_matrix_and_replays_its_counterexample_next_time(tmp_path):
    model, folder = copy_of("snail-regenerate", tmp_path / "my runs", more=ONE_CLAIM), tmp_path / "reports/model"
    result = in_process(tmp_path, "check", model, *QUICK, "--junitxml=junit.xml")
    assert result.returncode == 1
    summary = result.stdout[result.stdout.index("model: quick profile") :].splitlines()
    assert max(map(len, summary)) <= 80
    assert summary[-2] == "Report: reports/model/index.html"
    matrix = pd.read_csv(folder / "matrix.csv").set_index("condition")
    assert matrix.loc["fire rate 1.0", ["held_out", "survived", "failure"]].tolist() == ["fire_rate", 0, "overgrown"]
    assert matrix.loc["centre seed", ["held_out", "trials", "survived"]].tolist() == ["none", 8, 8]
    (failure,) = ElementTree.parse(tmp_path / "junit.xml").iter("failure")
    assert "does not survive fire rate 0.5 to 1" in failure.get("message")

    full = (folder / "report.json").read_bytes()
    assert in_process(tmp_path, "check", model, *QUICK, "-k", "saved").returncode == 1
    assert [verdict["replayed"] for verdict in stored(folder / "partial")["verdicts"]] == [True]
    assert [path.name for path in (folder / "partial/counterexamples").iterdir()] == ["saved-fast.json"]
    assert (folder / "report.json").read_bytes() == full


def test_findings_do_not_depend_on_the_number_of_workers(tmp_path):
    selection = "(repairs and band) or steps-below or (matrix and seed) or (weak_spot and slice)"
    card = (model := copy_of("snail-persist", tmp_path)).with_suffix(".toml")
    card.write_text("recovery_steps = 64\n" + card.read_text())
    for workers in "02":
        in_process(tmp_path, "check", model, "--report-dir", workers, "-n", workers, "-k", selection)
    serial, parallel = (stored(tmp_path / workers / "model/partial") for workers in "02")
    assert all(serial[part] for part in ("verdicts", "boundaries", "matrix", "hunts"))
    assert serial == parallel


def test_checkpoints_with_one_stem_keep_their_own_reports(tmp_path):
    copy_of("snail-regenerate", tmp_path / "run2", more=PERSISTS)
    copy_of("snail-grow", tmp_path / "run10", more=PERSISTS)
    result = in_process(tmp_path, "check", "run*/model.*", *QUICK, "-k", "persists")
    assert result.returncode == 1
    row = next(line for line in result.stdout.splitlines() if line.startswith("persist for"))
    assert row.split()[-2:] == ["held", "failed"]
    in_process(tmp_path, "check", "-k", "grows", "-x", "run10/model.safetensors", *QUICK)
    reports = [stored(folder / "partial") for folder in sorted((tmp_path / "reports").glob("model*"))]
    assert [list(statuses(report)) for report in reports] == [["persist"], ["grow"]]


def test_nothing_beside_a_download_is_imported(tmp_path):
    copy_of("snail-regenerate", tmp_path)
    for name in ("conftest.py", "evil.py", "hypothesis.py"):
        (tmp_path / name).write_text("open('imported', 'w')")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -p evil\n")
    assert nca_props(tmp_path, "check", "model.safetensors", "-n", "1", "-k", "grows").returncode == 0
    (tmp_path / "pyproject.toml").write_text("[tool.pytest.ini_options]\nnca_module = 'evil:Model'\n")
    assert in_process(tmp_path, "check", "model.safetensors").returncode == 2
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(
    ("arguments", "card", "message"),
    [
        (["check", "absent.pt"], "", "absent.pt does not exist"),
        (["check", "snail-regenrate"], "", "Did you mean snail-regenerate?"),
        (["check", "cut.safetensors", "--target", "snail.png"], "", "cut.safetensors"),
        (["check", "snail.png"], "", "snail.png"),
        (["check", "model.safetensors"], "[claims.x]\nnois = [0, 1]", "model.toml: [claims.x] nois is not an axis"),
        (["check", "model.safetensors"], "[claims.x]\nfire_rate = 50", "is not a probability. Did you mean 0.5?"),
        (["check", "model.safetensors"], "[claims.x]\ndamage = 'rim'", "[claims.x] damage needs a severity"),
        (["check", "--profile", "quik"], "", "Did you mean quick?"),
        (["check", "--report-dir", "snail.png"], "", "snail.png is not a folder"),
        (["check", "--baseline", "snail.png"], "", "snail.png is not a report"),
        (["check", "-n", "0", "-k", "nothing_at_all"], "", "No property was selected"),
        (["run", "snail-grow", "--set", "canvas=4096"], "", "canvas = 4096 is not a whole number from 1 to 2,048"),
        (["run", "snail-grow", "--set", "steps=1000001"], "", "from 1 to 1,000,000"),
        (["run", "snail-grow", "--set", "canvas=16", "seed_offset=0,8"], "", "outside the 16x16 canvas"),
        (["run", "snail-grow", "--set", "damage=slice"], "", "needs a severity"),
        (["run", "snail-grow", "--device", "tpu"], "", "device = tpu is not known"),
        (["replay", "model.toml"], "", "model.toml is not a counterexample"),
    ],
)
def test_bad_input_gets_one_message_and_exit_code_2(tmp_path, arguments, card, message):
    model = copy_of("snail-regenerate", tmp_path, more=card)
    (tmp_path / "cut.safetensors").write_bytes(model.read_bytes()[:1000])
    result = in_process(tmp_path, *arguments)
    assert (result.returncode, len(result.stderr.strip().splitlines())) == (2, 1), result.stderr
    assert message in result.stderr
    assert not (tmp_path / "reports").exists()


def test_run_takes_several_pairs_and_repeats(tmp_path):
    arguments = ["--set", "canvas=64", "fire_rate=1.0", "--trials", "4", "--set", "steps=128", "--json"]
    result = json.loads(in_process(tmp_path, "run", "snail-regenerate", *arguments).stdout)
    assert [result[key] for key in ("trials", "survived", "median_recovery_time", "engine")] == [4, 0, None, "numba"]
    assert result["median_error"] == pytest.approx(2.7296, abs=1e-3)
