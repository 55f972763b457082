"""A task of the user's own, at other ranks than two, through the example that the docs walk through."""

import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from commands import in_process, stored
from commands import nca_props as command
from pages import counterexample
from voxels import Pillar, Voxels, pillar

import nca_props
from nca_props import Criterion, Custom, Episode, Falsified, InputError, OwnAxis, Task
from nca_props.records.condition import Case
from nca_props.report.wording import replay_command
from nca_props.strategies import conditions

EXAMPLE = Path(__file__).parents[2] / "examples" / "voxels.py"
SHORT = {"steps": 24, "recovery_steps": 24}


def pillars(repairs=True, **card):
    return nca_props.load(Pillar(repairs), task=Voxels(channels=6), card=SHORT | card, profile="quick")


class Still(Task):
    """On a line of 20 cells, the first channel is an input and the second should stay at one."""

    defaults = {"steps": 4, "recovery_steps": 2, "threshold": 0.01}
    inputs = 1

    def start(self, settings, generator):
        return Episode(np.ones((2, 20)))

    def measure(self, state, episode):
        return {"error": (1 - state[1]).abs().mean(), "mass": state[1].sum()}

    def render(self, state, episode):
        return state[1].expand(3, 1, 20).movedim(0, -1)


def still(task=Still, **more):
    return nca_props.load(lambda state: state * 1, task=task, profile="quick", **more)


def changed(**attributes):
    return type("Changed", (Still,), attributes)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"axes": OwnAxis("dents", origin=0, searched=(0, 9))}, "axes must be a list of OwnAxis"),
        ({"common": "steps"}, "common must be a list of str"),
        ({"criteria": {"mass": 3}}, "criteria must be a dictionary of Criterion"),
        ({"criteria": {"error": Criterion(at_least=0)}}, "whose limit is `threshold`"),
    ],
)
def test_a_task_that_is_written_amiss_is_refused(attributes, message):
    with pytest.raises(InputError, match=message):
        still(changed(**attributes))


def test_an_own_shock_leaves_the_inputs_alone_and_may_not_be_about_them():
    def under(shock):
        return still(changed(axes=[OwnAxis("fade", origin=0, searched=(0, 1), shock=shock)])).run(fade=0.5)

    assert under(lambda state, level, generator: state * level).state[:, 0].tolist() == [1, 0.5]
    with pytest.raises(InputError, match="changes only the inputs"):
        under(lambda state, level, generator: state * [[level], [1]])


def test_a_wound_on_an_empty_body_satisfies_no_claim():
    nca = still(changed(start=lambda *_: Episode(np.ones((2, 20)), body=np.zeros(20))))
    assert (nca.run().holds, nca.run(severity=0.5).holds) == (True, False)


def test_a_task_that_holds_other_data_is_another_task(tmp_path):
    def definitions(blocks):
        np.save(tmp_path / "blocks.npy", blocks)
        return nca_props.load(Pillar(), task=Voxels(tmp_path / "blocks.npy", channels=6)).header.definitions

    assert definitions(pillar()) == definitions(pillar()) != definitions(np.ones_like(pillar()))


def test_a_replay_command_names_the_users_code():
    named = Custom(module=f"{EXAMPLE}:Pillar", task=f"{EXAMPLE}:Voxels(None, channels=6)")
    command = replay_command(nca_props.load(custom=named).header, counterexample("case"))
    assert shlex.split(command)[3:] == [f"--task={named.task}", f"--module={named.module}"]


def test_run_needs_no_checkpoint_for_a_module_without_weights(tmp_path):
    code = "--task", f"{EXAMPLE}:Voxels(channels=6)", "--module", f"{EXAMPLE}:Pillar"
    assert "1 of 1" in in_process(tmp_path, "run", *code, "--set", "steps=24", "fire_rate=1", "--trials", 1).stdout
    assert in_process(tmp_path, "run", "--set", "steps=24").returncode == 2


def test_the_pillar_is_built_block_for_block():
    trial = pillars().run()
    assert (trial.survived, trial.error, trial.blocks_right) == (True, 0, 1)
    np.testing.assert_array_equal(trial.state[:2].argmax(0), pillar())


def test_only_the_rule_that_repairs_survives_a_cut_and_the_failure_is_shrunk():
    assert pillars().measure(damage="slice", severity=0.5, trials=8).survived == 8
    nca = pillars(repairs=False)
    with pytest.raises(Falsified, match="does not survive") as failure:
        nca.check(conditions(nca, damage="slice", severity=(0, 0.9)))
    found = failure.value.verdict.counterexample
    # What is left grows outward again, so no cut can do harm until it takes the seed, which is in the middle.
    assert 0.5 <= float(found.setting.settings["severity"]) < 0.9
    assert (found.failure, found.breach.measure) == ("stunted", "error")
    assert [each.label for each in found.film.stills] == ["target", "before", "shock", "end"]


def test_check_writes_a_page_in_the_tasks_own_words(tmp_path):
    code = ["--module", f"{EXAMPLE}:Pillar", "--task", f"{EXAMPLE}:Voxels(channels=6)"]
    result = command(tmp_path, "check", *code, "--profile", "quick", "-n", "0", "-k", "build")
    assert result.returncode == 0, result.stdout + result.stderr
    (folder,) = (tmp_path / "reports").glob("*/partial")
    assert [(v["name"], v["status"]) for v in stored(folder)["verdicts"]] == [("build", "held")]
    assert "build its structure" in (folder / "index.html").read_text()


@pytest.mark.parametrize(("name", "repairs"), [("caterpillar", False), ("caterpillar-regenerating", True)])
def test_both_caterpillars_grow_and_one_repairs_a_cut(zoo, name, repairs):
    folder = zoo / "families"
    custom = Custom(module=f"{folder / 'models.py'}:Voxels", task=Voxels(folder / "caterpillar.npy"))
    nca = nca_props.load(folder / f"{name}.safetensors", custom=custom)
    assert nca.run().error <= 0.02
    cut = nca.run(erase="0:13,0:6,0:8")
    # Twelve rollouts of a plain loop of the model that does not repair ended between 0.26 and 0.51.
    assert cut.error <= 0.02 if repairs else 0.2 <= cut.error <= 0.6


@pytest.mark.parametrize("shape", ["circle", "rectangle", "slice", "band", "rim", "speckle"])
def test_a_wound_takes_its_share_at_any_rank_and_spares_the_inputs(shape):
    state = still().run(damage=shape, severity=0.3).state
    assert (state[0].sum(), state[1].sum()) == (20, 14)
    nca = nca_props.load(
        lambda state: state * 1, task=type("Cube", (Still,), {"start": lambda *_: Episode(np.ones((2, 5, 4, 5)))})
    )
    assert nca.run(damage=shape, severity=0.3).state[1].sum() == 70


@pytest.mark.parametrize(("key", "spread"), [("noise", 0.1), ("seed_noise", 0.1 / 12**0.5), ("step_noise", 0.2)])
def test_each_noise_has_its_spread_and_spares_the_inputs(key, spread):
    nca = still()
    states = np.stack([nca.run({key: 0.1}, rng=rng).state for rng in range(40)])
    assert (states[:, 0] == 1).all()
    assert (states[:, 1].mean(), states[:, 1].std()) == pytest.approx((1, spread), rel=0.1)


def test_an_axis_of_the_task_reaches_its_start_and_gets_a_boundary():
    class Dented(Still):
        axes = (OwnAxis("dents", 0, (0, 10), integer=True),)
        criteria = {"mass": Criterion(at_least=16.5)}
        defaults = Still.defaults | {"threshold": 1}

        def start(self, settings, generator):
            return Episode(np.stack([np.ones(20), np.arange(20) >= settings["dents"]]))

    nca = nca_props.load(lambda state: state * 1, task=Dented)
    found = nca.boundary("dents-above")
    assert (found.holds_at, found.fails_at) == (3, 4)
    assert (nca.run(dents=4).failure, nca.run(dents=4).breach.value) == ("mass too low", 16)


def test_a_measure_that_is_not_a_number_fails():
    class Undefined(Still):
        def measure(self, state, episode):
            return {"error": torch.nan}

    assert not still(Undefined).run().survived


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"measure": lambda *_: {"loss": 0}}, "returned no error, only: loss"),
        ({"measure": lambda *_: {"error": 0, "survived": 1}}, "measure survived has a name that"),
        ({"measure": lambda *_: 1 / 0}, "Broken.measure raised ZeroDivisionError"),
        ({"start": lambda *_: np.ones((2, 20))}, "must return Episode"),
        ({"render": lambda self, state, episode: state}, r"must be \[height, width, 3\]"),
        ({"common": ("step",)}, "Did you mean steps"),
        ({"defaults": {"step": 3}}, "Did you mean steps"),
        ({"claims": {"wide": {"canvas": [1, 9]}}}, "canvas is not an axis"),
    ],
)
def test_a_mistake_in_a_task_is_named(members, message):
    def use():
        nca = still(type("Broken", (Still,), members))
        nca.runner.film(Case(nca.condition(), 0))

    with pytest.raises(InputError, match=message):
        use()


def test_a_card_for_another_task_is_refused():
    with pytest.raises(InputError, match="says task = growth, and the task given is still"):
        still(card={"task": "growth"})
