import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import GREEN, HOSTILE_NAMES, boundary, counterexample, encoded, eventful_report, film, report, verdict
from PIL import Image, ImageSequence
from typer.testing import CliRunner

from nca_props import InputError, load_report
from nca_props.cli import app
from nca_props.report.figures import comparison_figures, figures_of
from nca_props.report.gif import as_gif


def shapes(figure, look):
    return [each for each in ElementTree.fromstring(f"<g>{figure.panels[0].body}</g>") if each.get("class") == look]


def pixels(figure):
    return np.asarray(Image.open(io.BytesIO(figure.png())).convert("RGB"))


@pytest.fixture
def stored(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "report.json").write_text(eventful_report().model_dump_json(), encoding="utf-8")
    return folder


def test_the_envelope_is_drawn_to_scale():
    figure = figures_of(report(boundaries=[boundary(holds_at=4, fails_at=6)]))["envelope"]
    widths = [float(shapes(figure, look)[0].get("width")) for look in ("holds", "undecided", "fails", "trained")]
    assert np.divide(widths, sum(widths[:3])) == pytest.approx([0.4, 0.2, 0.4, 0.2], abs=0.001)


def test_a_logarithmic_axis_gives_each_decade_the_same_room():
    ray = boundary("", origin=1, limit=1000, log=True, holds_at=10, fails_at=1000)
    figure = figures_of(report(boundaries=[ray]))["envelope"]
    holds, undecided = (float(shapes(figure, look)[0].get("width")) for look in ("holds", "undecided"))
    assert undecided / holds == pytest.approx(2, abs=0.01)


def test_a_map_of_positions_runs_downward_and_credits_no_clipped_cell():
    figure = figures_of(eventful_report())["map-position"]
    counts = sorted(shapes(figure, "count middle"), key=lambda text: (float(text.get("y")), float(text.get("x"))))
    assert [text.text for text in counts] == ["0/3", "(1/3)", "2/3", "3/3"]
    assert [len(shapes(figure, look)) for look in ("none", "unjudged", "some", "most")] == [1, 1, 1, 1]


def test_the_axes_on_which_checkpoints_differ_most_come_first():
    old, new = (
        report(name, boundaries=[boundary(name=axis, holds_at=level) for axis, level in zip("abc", held, strict=True)])
        for name, held in (("old", (5, 5, 5)), ("new", (5, 7, 1)))
    )
    assert [panel.label[0] for panel in comparison_figures([old, new])["envelopes"].panels] == ["c", "b", "a"]


def test_progress_follows_the_training_step_and_not_the_order_given():
    runs = [
        report(f"at{step}", {"training_step": step}, boundaries=[boundary(holds_at=holds)])
        for step, holds in ((900, 9), (100, 1), (300, 5))
    ]
    xs, ys = np.array(
        [(dot.get("cx"), dot.get("cy")) for dot in shapes(comparison_figures(runs)["progress"], "dot")], float
    ).T
    assert (xs[1] - xs[0]) / (xs[2] - xs[0]) == pytest.approx(0.25, abs=0.01)
    assert (ys[1] - ys[0]) / (ys[2] - ys[0]) == pytest.approx(0.5, abs=0.01)
    assert ys[2] < ys[0]
    assert "progress" not in comparison_figures([runs[0], report(boundaries=runs[1].boundaries)])


@given(st.lists(st.none() | st.floats(0, allow_infinity=False), max_size=4), st.sampled_from([0, 0.1]))
def test_any_errors_can_be_plotted(errors, threshold):
    found = counterexample("case", film=film().model_copy(update={"errors": errors}))
    failed = verdict("grow", "failed").model_copy(update={"counterexample": found})
    figure = figures_of(report(header={"threshold": threshold}, verdicts=[failed]))["counterexample-case"]
    assert not re.search(r"\b(nan|inf)\b", figure.panels[1].body)
    assert figure.panels[1].body.count('class="cross"') == errors.count(None)


@pytest.mark.parametrize("name", [*HOSTILE_NAMES, "bell\a", "data:image/png;base64,AAAA"])
def test_a_saved_figure_is_well_formed_whatever_the_name(name):
    for figure in figures_of(eventful_report(name)).values():
        title = ElementTree.fromstring(figure.svg()).findtext("{*}title")
        assert name.replace("\a", "\ufffd") in title


def test_a_png_shows_its_text_and_its_pictures():
    first, second = (pixels(figures_of(eventful_report(name))["curves-noise"]) for name in ("iii", "WWW"))
    assert (first != second).any(axis=2).sum() > 500
    assert (first == GREEN).all(axis=2).sum() > 3 * 200**2


def test_figures_are_saved_from_a_loaded_report(stored, tmp_path):
    figure = load_report(stored).figures["envelope"]
    figure.save(tmp_path / "paper/envelope.svg")
    figure.save(str(tmp_path / "paper/envelope.PNG"))
    svg = ElementTree.parse(tmp_path / "paper/envelope.svg").getroot()
    with Image.open(tmp_path / "paper/envelope.PNG") as png:
        assert png.size == (3 * int(svg.get("width")), 3 * int(svg.get("height")))
    with pytest.raises(InputError, match=r"End the name in \.svg or \.png"):
        figure.save(tmp_path / "envelope.pdf")


def test_a_damaged_picture_is_refused():
    with pytest.raises(InputError, match="damaged"):
        as_gif(film("data:image/webp;base64,AAAA"))


def test_a_gif_keeps_each_frame_its_time_and_square_cells():
    frames = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), (3, 6, 12, 3))
    first, *rest = map(Image.fromarray, frames)
    gif = as_gif(film(encoded(first, save_all=True, append_images=rest, duration=[90, 90, 1200])))
    shown = [
        (np.asarray(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(Image.open(io.BytesIO(gif)))
    ]
    assert [duration for _, duration in shown] == [90, 90, 1200]
    np.testing.assert_array_equal([frame for frame, _ in shown], frames.repeat(32, axis=1).repeat(32, axis=2))


def test_draw_needs_only_report_json(stored):
    before = (stored / "report.json").read_bytes()
    assert CliRunner().invoke(app, ["draw", str(stored / "report.json")]).exit_code == 0
    names = {"report.json", "index.html", "summary.md", "matrix.csv", "boundaries.csv"}
    assert {path.name for path in stored.iterdir()} == names
    assert (stored / "report.json").read_bytes() == before


def test_draw_elsewhere_replays_from_the_reports_own_folder(stored, tmp_path):
    CliRunner().invoke(app, ["draw", str(stored), "--out", str(tmp_path / "site")])
    assert "model/counterexamples/persist-failed.json" in (tmp_path / "site/index.html").read_text(encoding="utf-8")


def test_draw_compares_several_reports_and_saves_their_figures(stored, tmp_path):
    out = tmp_path / "out"
    assert CliRunner().invoke(app, ["draw", str(stored), str(stored), "--out", str(out), "--figures"]).exit_code == 0
    written = {path.relative_to(out).as_posix() for path in out.rglob("*.*")}
    assert written == {"comparison.csv", "comparison.html", "figures/envelopes.svg", "figures/envelopes.png"}
