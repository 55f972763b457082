import tomllib

import pytest
from commands import copy_of, in_process, stored
from safetensors.numpy import load_file, save_file

from nca_props.harness import load
from nca_props.records.report import Report
from nca_props.report.store import write_report

FEWER_STEPS = ("-n", "0", "-k", "steps-below")


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    assert in_process(folder, "check", "--report-dir", "old", *FEWER_STEPS).returncode == 0
    return folder / "old/snail-regenerate/partial"


def test_another_rng_is_no_regression_and_a_worse_model_is(baseline, tmp_path):
    assert in_process(tmp_path, "check", "--rng", "1", "--baseline", baseline, *FEWER_STEPS).returncode == 0
    slower = copy_of("snail-regenerate", tmp_path)
    tensors = load_file(slower)
    save_file(tensors | {"rule.fc2.weight": 0.7 * tensors["rule.fc2.weight"]}, slower)
    worse = in_process(tmp_path, "check", slower, "--baseline", baseline, *FEWER_STEPS)
    assert worse.returncode == 1
    assert "LOST fewer steps" in worse.stdout
    new = tmp_path / "reports/model/partial"
    assert [(each["kind"], each["status"]) for each in stored(new)["changes"]] == [
        ("boundary", "lost"),
        ("claim", "same"),
    ]
    assert [in_process(tmp_path, "compare", *pair).returncode for pair in ((baseline, new), (new, baseline))] == [1, 0]


def test_a_baseline_under_other_definitions_is_refused_before_any_work(baseline, tmp_path):
    model = copy_of("snail-regenerate", tmp_path)
    card = model.with_suffix(".toml")
    card.write_text("threshold = 0.3\n" + card.read_text())
    result = in_process(tmp_path, "check", model, "--baseline", baseline)
    assert result.returncode == 2
    assert "incomparable: threshold is 0.1 in one and 0.3 in the other" in result.stderr


def test_pin_claims_what_was_certified_and_keeps_the_rest_of_the_card(tmp_path):
    model = copy_of("snail-regenerate", tmp_path, more="\n[claims.mine]  # ours\nnoise = [0, 0.01]\n")
    card = model.with_suffix(".toml")
    before = card.read_text().replace("\n", "\r\n").encode()
    card.write_bytes(before)
    assert "Run nca-props check" in in_process(tmp_path, "pin", model).stderr
    nca = load(model)
    fewer, left = nca.boundary("steps-below"), nca.boundary("seed_offset-below-left")
    write_report(Report(header=nca.header, boundaries=[fewer, left]), tmp_path / "reports/model")

    assert in_process(tmp_path, "pin", model).returncode == 0
    assert card.read_bytes().startswith(before)
    assert tomllib.loads(card.read_text())["claims"] == {
        "mine": {"noise": [0, 0.01]},
        "steps_below": {"steps": [fewer.holds_at, 128]},
        "seed_offset_below_left": {"seed_offset": [f"0,-{left.holds_at:g}", "0,0"]},
    }
    assert (
        in_process(
            tmp_path, "check", model, "--profile", "quick", "-n", "0", "-k", "mine or steps_below or left"
        ).returncode
        == 0
    )

    copy_of("snail-grow", tmp_path)
    assert "other weights" in in_process(tmp_path, "pin", model).stderr


def test_a_run_never_replaces_its_own_baseline(tmp_path):
    model, claim = tmp_path / "model.safetensors", "\n[claims.lasts]\nsteps = 500\n"
    copy_of("snail-regenerate", tmp_path, more=claim)
    quick, partial = ("check", model, "--profile", "quick", "-n", "0", "-k", "lasts"), "reports/model/partial"
    assert in_process(tmp_path, *quick).returncode == 0
    before = stored(tmp_path / partial)
    copy_of("snail-grow", tmp_path, more=claim)
    for _retry in range(2):
        assert in_process(tmp_path, *quick, "--baseline", partial).returncode == 1
        assert stored(tmp_path / partial) == before
        assert [change["status"] for change in stored(tmp_path / "reports/model/new/partial")["changes"]] == ["lost"]
