import io
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from pages import (
    ESTIMATES,
    GREEN,
    HOSTILE_NAMES,
    boundary,
    counterexample,
    encoded,
    eventful_report,
    film,
    report,
    tally,
    verdict,
)
from PIL import Image, ImageSequence
from typer.testing import CliRunner

from nca_props import InputError, load_report
from nca_props.cli import app
from nca_props.records.finding import Still
from nca_props.records.report import Change
from nca_props.report.figures import comparison_figures, figures_of
from nca_props.report.gif import as_gif


def marks(figure, look, kind="box"):
    return [mark for mark in figure.panels[0].marks if (mark.kind, mark.look) == (kind, look)]


def width(figure, look):
    left, right = marks(figure, look)[0].xs
    return right - left


def plotted(panel, marker):
    axes = Figure().add_subplot()
    panel.chart.draw(axes)
    return [tuple(point) for line in axes.lines if line.get_marker() == marker for point in line.get_xydata()]


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def pixels(figure):
    return np.asarray(Image.open(io.BytesIO(figure.files(["png"])["png"])).convert("RGB"))


@pytest.fixture
def stored(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    small = report(verdicts=[verdict("persist", "failed")], boundaries=[boundary(holds_at=4, fails_at=6)])
    (folder / "report.json").write_text(small.model_dump_json(), encoding="utf-8")
    return folder


def test_the_envelope_is_drawn_to_scale():
    figure = figures_of(report(boundaries=[boundary(holds_at=4, fails_at=6)]))["envelope"]
    widths = [width(figure, look) for look in ("holds", "undecided", "fails", "trained")]
    assert np.divide(widths, sum(widths[:3])) == pytest.approx([0.4, 0.2, 0.4, 0.2], abs=0.001)


def test_a_logarithmic_axis_gives_each_decade_the_same_room():
    ray = boundary("", origin=1, limit=1000, log=True, holds_at=10, fails_at=1000)
    figure = figures_of(report(boundaries=[ray]))["envelope"]
    holds, undecided = (width(figure, look) for look in ("holds", "undecided"))
    assert undecided / holds == pytest.approx(2, abs=0.01)


def test_a_map_of_positions_runs_downward_and_credits_no_clipped_cell():
    figure = figures_of(eventful_report())["map-position"]
    counts = sorted(
        (mark for mark in marks(figure, "plain", "text") if "/" in mark.content), key=lambda m: (m.ys, m.xs)
    )
    assert [text.content for text in counts] == ["0/3", "(1/3)", "2/3", "3/3"]
    assert [len(marks(figure, look)) for look in ("none", "unjudged", "some", "most")] == [1, 1, 1, 1]


def test_an_estimate_is_drawn_where_it_lies_and_an_open_end_at_the_end_of_the_range():
    figures = figures_of(report(boundaries=[boundary(holds_at=4, fails_at=6, **ESTIMATES)]))
    start, end = marks(figures["envelope"], "holds")[0].xs[0], marks(figures["envelope"], "fails")[0].xs[1]
    xs = [x for look in ("interval", "estimate") for x in marks(figures["envelope"], look, "line")[0].xs]
    assert np.interp(xs, [start, end], [0, 10]) == pytest.approx([4.5, 5.5, 5.1])
    survival = figures["curves-noise"].panels[0]
    assert plotted(survival, "D") == [(5.1, 0.9), (5.5, 0.5)]
    assert {(5.25, 0.5), (10, 0.5)} <= set(plotted(survival, "None"))


@given(st.lists(st.integers(0, 10_000), min_size=4, max_size=4, unique=True), st.sampled_from([1, 1000, 10_000]))
def test_no_bracket_is_too_narrow_for_its_labels(ends, spread):
    a, b, c, d = (end / spread / 1000 for end in ends)
    up = boundary("", holds_at=min(a, b), fails_at=max(a, b))
    down = boundary("", "noise-below", -1, holds_at=-min(c, d) - 1e-9, fails_at=-max(c, d))
    figure = figures_of(report(boundaries=[up, down]))["envelope"]
    labels = sorted(marks(figure, "holds", "text") + marks(figure, "fails", "text"), key=lambda mark: mark.xs)
    assert [mark.look for mark in labels] == ["fails", "holds", "holds", "fails"]
    edges = [mark.xs[0] + side * 3.4 * len(mark.content) for mark in labels for side in (-1, 1)]
    assert [0, *edges, 344] == sorted([0, *edges, 344])


def test_a_survivor_never_stands_under_fails():
    ray = boundary(holds_at=4, fails_at=6)
    ray.curve[6] = ray.curve[6].model_copy(update={"tally": tally(16, 27)})
    failure = encoded(Image.new("RGB", (8, 8), "red"))
    found = counterexample("case", film=film().model_copy(update={"stills": [Still(label="end", picture=failure)]}))
    with_film, without = (
        figures_of(report(boundaries=[ray.model_copy(update={"counterexample": each})]))["curves-noise"].pictures[1]
        for each in (found, None)
    )
    assert with_film == (failure, "fails at 6", "a failure; 16 of 27 survived")
    assert without[1:] == ("at 6", "the median trial; 16 of 27 survived")


def test_the_axes_on_which_checkpoints_differ_most_come_first_swept_or_not():
    def run(name, *trials):
        rays = [boundary(each, axis, status="swept") for axis, each in zip("abc", trials, strict=True)]
        return report(name, boundaries=rays)

    old, new = (
        run("old", "++++++-----", "++++++-----", "+ + + + + +"),
        run("new", "+++++------", "+++--------", "+ - - - - -"),
    )
    lost = new.model_copy(update={"changes": [Change(name="a", title="a", status="lost", old=(5, 6), new=(4, 5))]})
    orders = ([panel.label[0] for panel in comparison_figures([old, each])["envelopes"].panels] for each in (new, lost))
    assert list(orders) == [["c", "b", "a"], ["a", "c", "b"]]


def test_a_comparison_keeps_the_whole_of_long_names():
    names = [f"a-long-experiment-name-with-lr-{rate}-and-a-long-tail-of-settings-after-it" for rate in ("1e3", "3e4")]
    figure = comparison_figures([report(name, boundaries=[boundary()]) for name in names])["envelopes"]
    written = "".join(mark.content for mark in marks(figure, "plain", "text"))
    assert written == "".join(names)


def test_progress_follows_the_training_step_and_not_the_order_given():
    runs = [
        report(f"at{step}", {"training_step": step}, boundaries=[boundary(holds_at=holds)])
        for step, holds in ((900, 9), (100, 1), (300, 5))
    ]
    assert plotted(comparison_figures(runs)["progress"].panels[0], "o") == [(100, 1), (300, 5), (900, 9)]
    assert "progress" not in comparison_figures([runs[0], report(boundaries=runs[1].boundaries)])


@settings(max_examples=15, deadline=None)
@given(st.lists(st.none() | st.floats(0, allow_infinity=False), max_size=4), st.sampled_from([0, 0.1]))
def test_any_errors_can_be_plotted(errors, threshold):
    found = counterexample("case", film=film().model_copy(update={"errors": errors}))
    failed = verdict("grow", "failed").model_copy(update={"counterexample": found})
    (panel,) = figures_of(report(header={"threshold": threshold}, verdicts=[failed]))["counterexample-case"].panels
    assert not re.search(r"\b(nan|inf)\b", panel.inline("a"))
    assert len(plotted(panel, "x")) == errors.count(None)


@pytest.mark.parametrize("name", [*HOSTILE_NAMES, "bell\a", r"$\frac{a$ $x^2$"])
def test_a_name_stays_text_in_a_saved_figure_whatever_the_users_matplotlib_settings(name):
    figure = figures_of(report(name, boundaries=[boundary("", title=name)]))["envelope"]
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        files = figure.files()
    assert name.replace("\a", "\ufffd") + " (sigma)" in texts(files["svg"])


def test_a_png_shows_its_text_and_its_pictures():
    first, second = (pixels(figures_of(eventful_report(name))["curves-noise"]) for name in ("iii", "WWW"))
    assert (first != second).any(axis=2).sum() > 500
    assert (first == GREEN).all(axis=2).sum() > 3 * 300**2


def test_figures_are_saved_from_a_loaded_report(stored, tmp_path):
    figure = load_report(stored).figures["envelope"]
    for name in ("envelope.svg", "envelope.PNG", "envelope.pdf"):
        figure.save(str(tmp_path / "paper" / name))
    svg = (tmp_path / "paper/envelope.svg").read_text(encoding="utf-8")
    points = np.array(ElementTree.fromstring(svg).get("viewBox").split()[2:], float)
    with Image.open(tmp_path / "paper/envelope.PNG") as png:
        assert png.size == pytest.approx(points * 3 * 96 / 72, abs=1)
    assert svg == figure._repr_svg_()
    assert b"/FontFile2" in (tmp_path / "paper/envelope.pdf").read_bytes()
    with pytest.raises(InputError, match=r"End the name in \.svg, \.png or \.pdf"):
        figure.save(tmp_path / "envelope.gif")


def test_curves_go_by_a_boundarys_name_or_its_axis_and_a_wrong_name_gets_a_hint():
    figures = figures_of(eventful_report())
    assert {"curves-noise", "curves-noise-above", "curves-noise-below"} <= set(figures)
    with pytest.raises(KeyError, match=r"Did you mean curves-noise\?"):
        figures["curve-nois"]
    with pytest.raises(KeyError, match="quick profile"):
        figures_of(report())["curves-noise"]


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
    assert {path.name for path in stored.glob("[!.]*")} == names
    assert (stored / "report.json").read_bytes() == before


def test_draw_elsewhere_names_the_folder_to_replay_in(stored, tmp_path):
    CliRunner().invoke(app, ["draw", str(stored), "--out", str(tmp_path / "site")])
    assert f"<code>{stored}</code>" in (tmp_path / "site/index.html").read_text(encoding="utf-8")


def test_draw_compares_several_reports_and_saves_their_figures(stored, tmp_path):
    out = tmp_path / "out"
    assert CliRunner().invoke(app, ["draw", str(stored), str(stored), "--out", str(out), "--figures"]).exit_code == 0
    written = {path.relative_to(out).as_posix() for path in out.rglob("*.*")}
    assert written >= {
        "comparison.csv",
        "comparison.html",
        *(f"figures/envelopes.{end}" for end in ("svg", "png", "pdf")),
    }
