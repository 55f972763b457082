import numpy as np
import pytest
from PIL import Image

from nca_props import InputError
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.target import as_trained, default_canvas, read_target

RGBA = np.zeros((24, 40, 4), np.uint8)
RGBA[4:16, 8:24], RGBA[16:, 8:16] = (200, 40, 10, 255), (10, 90, 250, 128)
GREY = RGBA[..., 0]
FRAMES = [Image.new("RGB", (8, 8), colour) for colour in ("red", "blue")]
OPAQUE = np.full_like(GREY, 255)


def stacked(*planes):
    return np.dstack(planes) / 255


@pytest.mark.parametrize(
    ("name", "image", "options", "expected", "tolerance"),
    [
        ("rgba.png", Image.fromarray(RGBA), {}, stacked(RGBA), 0),
        ("rgb.png", Image.fromarray(RGBA[..., :3]), {}, stacked(RGBA[..., :3], OPAQUE), 0),
        ("grey.png", Image.fromarray(GREY), {}, stacked(GREY, GREY, GREY, OPAQUE), 0),
        ("grey-alpha.png", Image.fromarray(RGBA[..., ::3]), {}, stacked(GREY, GREY, GREY, RGBA[..., 3]), 0),
        ("palette.png", Image.fromarray(RGBA).quantize(), {}, stacked(RGBA), 0),
        ("16-bit.png", Image.fromarray(GREY.astype(np.uint16) * 257), {}, stacked(GREY, GREY, GREY, OPAQUE), 0),
        ("a.webp", Image.fromarray(RGBA), {"lossless": True, "exact": True}, stacked(RGBA), 0),
        (
            "a.jpg",
            Image.fromarray(RGBA[..., :3]),
            {"quality": 100, "subsampling": 0},
            stacked(RGBA[..., :3], OPAQUE),
            0.02,
        ),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_images(tmp_path, name, image, options, expected, tolerance):
    image.save(tmp_path / name, **options)
    np.testing.assert_allclose(read_target(tmp_path / name), expected, atol=tolerance + 1e-6)


@pytest.mark.parametrize(
    "array", [RGBA, RGBA / 255, RGBA.astype(float), RGBA.astype(np.uint16) * 257, RGBA.transpose(2, 0, 1)[None] / 255]
)
def test_arrays(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_allclose(read_target(tmp_path / "a.npy"), RGBA / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.png", lambda path: path.write_bytes(b""), "not a whole PNG"),
        ("a.npy", lambda path: path.write_bytes(b""), "not a whole PNG"),
        ("a.png", lambda path: Image.new("RGBA", (8, 8)).save(path), "transparent all over"),
        ("a.gif", lambda path: FRAMES[0].save(path, save_all=True, append_images=FRAMES[1:]), "is animated"),
        ("a.png", lambda path: FRAMES[0].save(path, save_all=True, append_images=FRAMES[1:]), "is animated"),
        ("a.png", lambda path: Image.new("1", (2049, 8)).save(path), "over the limit"),
        ("a.png", lambda path: Image.new("1", (14_000, 14_000)).save(path), "over the limit"),
        ("a.npy", lambda path: np.save(path, np.ones((8, 8, 16))), r"\[8, 8, 16\], which is not one"),
        ("a.npy", lambda path: np.save(path, -np.ones((8, 8))), "values from -1"),
        ("a.npy", lambda path: np.save(path, np.full((8, 8), np.nan)), "values from nan"),
        ("a.npy", lambda path: np.save(path, np.array([{}])), "not a whole"),
    ],
)
def test_what_is_no_target_is_refused(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read_target(tmp_path / name)


def test_scaling_keeps_the_shape_and_colour_is_premultiplied():
    large = (RGBA / 255).repeat(8, 0).repeat(8, 1)
    target = as_trained(large, GrowthCard(canvas=64, target_size=40))
    assert target.shape == (24, 40, 4)
    np.testing.assert_allclose(target[20, 12], np.array([10, 90, 250, 255]) / 255 * 128 / 255, atol=0.01)


def test_a_hole_is_background_only_everywhere():
    ring = np.ones((9, 9, 4), np.float32)
    ring[2:7, 2:7, :3], ring[4, 4] = 0, 1
    alphas = [
        as_trained(ring, GrowthCard(canvas=9, background=how))[..., 3] for how in ("opaque", "outside", "everywhere")
    ]
    assert [alpha.sum() for alpha in alphas] == [81, 25, 24]


def test_an_image_that_is_already_padded_is_its_own_canvas():
    assert default_canvas(RGBA) == (56, 72)
    assert default_canvas(np.pad(RGBA, ((20, 20), (16, 16), (0, 0)))) == (64, 72)
