import numpy as np
import pytest
import torch
from families import DIGITS, SLICES, agreement, digits, segmenter

import nca_props
from nca_props import Falsified, InputError
from nca_props.records.condition import Case
from nca_props.strategies import conditions

BARS = nca_props.load("labels-bars")
IMAGES = np.zeros((12, 16, 16), np.uint8)
IMAGES[:, 6:10, 6:10] = np.arange(12)[:, None, None] % 2 * 100 + 100


def with_data(folder, step, images=IMAGES, labels=np.arange(12) % 2, card=None, **arrays):  # noqa: B008
    np.savez(folder / "data.npz", **(arrays or {"images": images, "labels": labels}))
    fields = {"task": "labels", "data": str(folder / "data.npz"), "steps": 1, "channels": 2} | (card or {})
    return nca_props.load(step, card=fields, profile="quick")


def brightness(state):
    return torch.cat([state[:, :1], state[:, :1] - 0.6], 1)


def blind_on_the_right(state):
    seen = torch.arange(state.shape[-1]) < 12
    return torch.cat([state[:, :1], (state[:, :1] - 0.6) * (2 * seen - 1)], 1)


def test_bars_are_told_apart_until_they_are_turned_past_the_diagonal():
    assert [BARS.measure(rotation=degrees, trials=16).survived for degrees in (0, 15, 75, -75)] == [16, 16, 0, 0]
    assert BARS.run(rotation=90).failure == "wrong class"


def test_an_image_is_turned_clockwise_and_moved_by_rows_then_columns(tmp_path):
    images = np.zeros((12, 16, 16))
    images[:, 2, 7] = 1
    nca = with_data(tmp_path, brightness, images)
    assert np.argwhere(nca.run(rotation=90, shift="1,-3").state[0] > 0.5).tolist() == [[8, 10]]
    assert nca.run(scale=2).state.shape == (2, 32, 32)


@pytest.mark.parametrize("masks", [False, True])
def test_a_constant_answer_fails_on_data_that_are_mostly_one_class(tmp_path, masks):
    rare = np.arange(60) % 5 == 0
    images = np.repeat(IMAGES, 5, 0)
    labels = (images > 0) & rare[:, None, None] if masks else rare
    nca = with_data(tmp_path, lambda state: torch.cat([state[:, :1], 0 * state[:, :1] - 1], 1), images, labels)
    accuracy = next(claim for claim in nca.runner.claims() if claim.name == "accuracy")
    assert accuracy.probability == pytest.approx(0.88)
    with pytest.raises(Falsified):
        nca.check(conditions(nca, **accuracy.region), accuracy)
    assert nca.holds() == (not masks)


def test_data_of_one_class_are_refused(tmp_path):
    with pytest.raises(InputError, match="a constant answer would pass"):
        with_data(tmp_path, brightness, labels=np.ones(12, int))


def test_a_failure_shrinks_to_the_smallest_shift_and_names_its_sample(tmp_path):
    nca = with_data(tmp_path, blind_on_the_right)
    with pytest.raises(Falsified, match=r"sample \d+, of class \d; shift 0,3") as failure:
        nca.check(conditions(nca, shift=(-6, 6)))
    assert failure.value.verdict.evidence.samples <= 12


def test_shifts_are_judged_on_the_samples_that_are_right_and_accuracy_on_all(tmp_path):
    labels = np.array([0, 1] * 5 + [1, 0] * 7)
    nca = with_data(tmp_path, brightness, np.tile(IMAGES, (2, 1, 1)), labels, {"logits": 1})
    tally = nca.measure(shift="2,2", trials=64)
    assert (tally.survived, tally.samples) == (64, 10)
    (accuracy,) = (claim for claim in nca.runner.claims() if claim.name == "accuracy")
    assert "10 of all 24 samples" in accuracy.note
    with pytest.raises(Falsified):
        nca.check(conditions(nca, **accuracy.region), accuracy)


def test_a_model_that_is_never_right_fails_its_training_condition(tmp_path):
    assert with_data(tmp_path, brightness, labels=1 - np.arange(12) % 2, card={"logits": 1}).measure().survived == 0


def test_a_segmentation_is_judged_by_dice(tmp_path):
    masks = np.zeros((12, 16, 16), bool)
    masks[:, 6:10, 6:11] = True
    nca = with_data(tmp_path, brightness, np.repeat(IMAGES[1:2], 12, 0), masks)
    assert (nca.subject.card["logits"], nca.runner.threshold) == (1, 0.2)
    assert nca.run().error == pytest.approx(1 - 2 * 16 / (16 + 20))
    assert nca.run(shift="0,8").clipped
    assert nca.runner.film(Case(nca.condition(), 0)).stills[0].label == "target"


def test_a_new_image_is_judged_by_its_own_label_and_finds_the_old_state(tmp_path):
    def stubborn(state):
        return torch.where(state[:, 1:] == 0, brightness(state), state)

    assert with_data(tmp_path, brightness).measure(new_image=True).survived == 32
    assert 8 <= with_data(tmp_path, stubborn).measure(new_image=True).survived <= 24


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": IMAGES, "y": np.zeros(12)}, "has no array images, only: x, y"),
        ({"images": IMAGES.reshape(12, -1), "labels": np.zeros(12)}, r"must be numbers, as \[N, H, W\]"),
        ({"images": np.zeros((12, 16, 16, 3)), "labels": np.zeros(12)}, "channels seem to come last"),
        ({"images": IMAGES, "labels": np.zeros(11)}, r"labels must be class numbers, as \[12\]"),
        ({"images": IMAGES, "labels": np.eye(12)}, "not one-hot"),
        ({"images": IMAGES, "labels": np.full(12, 0.5)}, "not whole numbers"),
        ({"images": IMAGES * np.nan, "labels": np.zeros(12)}, "NaN"),
        ({"images": IMAGES[:5], "labels": np.arange(5) % 2}, "have 5 samples, and a claim of 0.9 needs 10"),
        ({"images": IMAGES, "labels": np.arange(12)}, "12 class scores do not fit"),
    ],
)
def test_bad_data_gets_one_message_that_names_the_cause(tmp_path, arrays, message):
    with pytest.raises(InputError, match=message):
        with_data(tmp_path, brightness, **arrays)


def test_published_digits_agree_with_a_plain_loop(zoo, tmp_path):
    with np.load(zoo / "families/digits.npz") as data:
        np.savez(tmp_path / "few.npz", **{name: array[:60] for name, array in data.items()})
    nca = digits(zoo, tmp_path / "few.npz")
    for text in ("fire_rate=1", "rotation=45"):
        assert agreement(nca, text, DIGITS[text], 365, 32)[1] > 0.001


def test_a_published_segmenter_agrees_with_a_plain_loop(zoo):
    nca = segmenter(zoo)
    assert 22 <= nca.subject.prepared["right"].sum() <= 26
    assert agreement(nca, "input_noise=0.4", SLICES["input_noise=0.4"], 24, 6)[1] > 0.01
