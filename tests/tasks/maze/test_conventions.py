"""Built-in rules and users' modules, against models written the way their authors would."""

import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from labyrinths import saved
from torch import nn

import nca_props
from nca_props import Custom
from nca_props.records.errors import InputError
from nca_props.tasks.maze.bfs import bfs_weights
from nca_props.tasks.maze.grid import Maze

FIELD = 'convention = "distance-field"\nsize = 10\nmin_distance = 4\nsteps = 96\n'


class Masker(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(4 + 6, 6, 3, padding=1)

    def forward(self, x):
        return self.conv(x).relu()


class Fielder(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Conv2d(48, 24, 1), nn.Conv2d(24, 16, 1, bias=False)

    def forward(self, x, fire_rate=0.5):
        sobel = torch.outer(torch.tensor([1.0, 2, 1]), torch.tensor([-1.0, 0, 1])) / 8
        filters = torch.stack([F.pad(torch.ones(1, 1), (1, 1, 1, 1)), sobel, sobel.T]).repeat(16, 1, 1)[:, None]
        change = self.fc2(self.fc1(F.conv2d(x, filters, padding=1, groups=16)).relu())
        return x + change * (torch.rand_like(x[:, :1]) < fire_rate)


def relax(state):
    """Exact distances to the goal, less 1,000, so that the zeros it starts from mean far away."""
    field = F.pad(state[:, 3], (1, 1, 1, 1))
    lowest = torch.stack([field[:, :-2, 1:-1], field[:, 2:, 1:-1], field[:, 1:-1, :-2], field[:, 1:-1, 2:]]).amin(0)
    state[:, 3] = torch.where(state[:, 2] > 0, -1000, (lowest + 1).clamp(max=0)) * (1 - state[:, 0])
    # The harness must put the maze back.
    state[:, :3] = 0
    return state


def relax_at_random(state):
    return torch.where(torch.rand_like(state[:, :1]) < 0.5, relax(state.clone()), state)


def relax_by_python(state):
    fires = torch.tensor([random.random() < 0.5 for _ in range(state[:, :1].numel())]).view_as(state[:, :1])
    return torch.where(fires, relax(state.clone()), state)


def relax_above(state, fire_rate=0.5):
    return torch.where(torch.rand_like(state[:, :1]) >= fire_rate, relax(state.clone()), state)


def weights_of(kind):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = kind()
    return model, {name: tensor.numpy() for name, tensor in model.state_dict().items()}


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(("kind", "card"), [(Masker, ""), (Masker, "inputs_first = false"), (Fielder, FIELD)])
@torch.no_grad()
def test_steps_are_those_of_the_authors_loop(tmp_path, kind, card, own):
    model, tensors = weights_of(kind)
    nca = nca_props.load(saved(tmp_path, card, tensors), custom=Custom(module=kind if own else None))
    maze = Maze.of("S.#./..../#..G")
    kinds = torch.tensor(maze.walls, dtype=torch.long)
    kinds[maze.start], kinds[maze.goal] = 2, 3
    one_hot = F.one_hot(kinds).movedim(-1, 0)[None].float()
    expected = torch.zeros(1, 6, 5, 6) if kind is Masker else torch.cat([one_hot[:, 1:], torch.zeros(1, 13, 5, 6)], 1)

    for _ in range(5):
        if kind is Masker:
            expected = model(torch.cat([expected, one_hot] if card else [one_hot, expected], 1))
        else:
            expected = model(expected, fire_rate=1)
            expected[:, :3] = one_hot[:, 1:]
    state = nca.run(maze=maze.text, steps=5, fire_rate=1).state
    torch.testing.assert_close(torch.as_tensor(state[-expected.shape[1] :]), expected[0])


def test_a_module_gets_the_weights_that_the_card_names(tmp_path):
    model, tensors = weights_of(Masker)
    both = {f"{copy}.{name}": scale * array for copy, scale in (("a", 0), ("b", 1)) for name, array in tensors.items()}
    named = nca_props.load(saved(tmp_path, 'weights = "b."', both), custom=Custom(module=Masker))
    alone = nca_props.load(model, card={"task": "maze"})
    state = alone.run(steps=3).state
    assert state[4:].any()
    np.testing.assert_array_equal(named.run(steps=3).state, state)


@pytest.mark.parametrize("module", [relax, relax_above, relax_at_random])
def test_an_exact_distance_field_solves_its_mazes(tmp_path, module):
    nca = nca_props.load(saved(tmp_path, FIELD), custom=Custom(module=module))
    assert nca.measure(trials=8).survived == nca.measure(disconnected=True, trials=8).survived == 8
    assert nca.run(path_length=30, steps=20).failure == "too few steps"
    assert nca.run(rng=3) == nca.run(rng=3)


@pytest.mark.parametrize("module", [relax, relax_above, relax_at_random])
def test_the_fire_rate_sets_the_pace(tmp_path, module):
    nca = nca_props.load(saved(tmp_path, FIELD), custom=Custom(module=module))
    corridor = "S" + "." * 19 + "G"
    times = [nca.measure(maze=corridor, fire_rate=rate, steps=160, trials=8).recovery_time for rate in (1, 0.25)]
    assert times[0] <= 20 < 50 < times[1] < 100


def wrapping(state, step_size=0.25):
    change = F.pad(state, (1, 1, 1, 1), "circular")[..., 2:, 1:-1].roll(1, 1)
    return state + step_size * change * (torch.rand_like(state[:, :1]) < 0.3)


def test_a_module_is_run_at_its_own_padding_fire_rate_and_step_size(tmp_path):
    knobs = nca_props.load(saved(tmp_path, FIELD), custom=Custom(module=wrapping)).runner.first_rollout().world.knobs
    assert (knobs.padding, knobs.step_size, knobs.fire_rate) == ("circular", 0.25, pytest.approx(0.3))


def test_a_module_whose_draws_cannot_be_steered_has_no_fire_rate_axis(tmp_path):
    nca = nca_props.load(saved(tmp_path, FIELD), custom=Custom(module=relax_by_python))
    assert nca.boundary("fire_rate-below").status == "not applicable"


def test_a_module_that_mixes_its_batch_is_run_one_maze_at_a_time(tmp_path):
    path = saved(tmp_path, FIELD)
    assert nca_props.load(path, custom=Custom(module=lambda state: state - state.mean())).runner.batch == 1
    assert nca_props.load(path, custom=Custom(module=relax)).runner.batch > 1


def test_the_no_path_claim_of_a_distance_field_says_that_it_cannot_fail(tmp_path):
    claims = nca_props.load(saved(tmp_path, FIELD), custom=Custom(module=relax)).runner.claims()
    assert [claim.name for claim in claims if "by construction" in claim.note] == ["disconnected"]


@pytest.mark.parametrize(
    ("card", "custom", "message"),
    [
        ('convention = "mask"', None, "convention = mask is not known"),
        ('inputs = ["wall", "start", "goal"]', None, "takes 7 channels, but with 3 inputs"),
        ('inputs = ["wal"]', None, "Did you mean wall"),
        ("output_channel = 3", None, "not one of channels 0 to 2"),
        ("size = 300", None, "from 3 to 256"),
        ('weights = "other."', None, "holds no convolution"),
        ("[claims.long]\npath_length = [1, 200]", None, "has room for 126 moves"),
        ("", Custom(module=lambda state: state), r"returned \[1, 7, .* must return the next state, \[1, 3,"),
        ("", Custom(module=lambda state: 1 / 0), "raised ZeroDivisionError"),
        ("", Custom(score=np.sum), "for growth only"),
    ],
)
def test_bad_input_is_named(tmp_path, card, custom, message):
    with pytest.raises(InputError, match=message):
        nca_props.load(saved(tmp_path, card, bfs_weights()), custom=custom)


def test_a_layer_that_the_built_in_rule_has_no_place_for_is_not_skipped(tmp_path):
    with pytest.raises(InputError, match=r"norm.weight \[3\] is not a convolution"):
        nca_props.load(saved(tmp_path, "", bfs_weights() | {"norm.weight": np.ones(3, np.float32)}))
