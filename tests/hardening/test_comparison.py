from itertools import islice

from nca_props.hardening.comparison import choice_rows, comparison
from nca_props.harness import load
from nca_props.records.boundary import Boundary, Point
from nca_props.records.finding import Setting, Tally


def point(level, holds):
    tally = Tally(trials=40, survived=40 * holds, interval=(0, 1))
    return Point(level=level, setting=Setting(settings={}, held_out=[], unknown=[]), tally=tally)


def with_edges(name, edges):
    """A model whose only claim is persistence, and whose brackets are given."""
    nca = load(name)
    persist = [claim for claim in nca.runner.claims() if claim.name == "persist"]
    nca.runner.claims = lambda: persist

    def boundary(name):
        (ray,) = (ray for ray in nca.space.rays if ray.name == name)
        holds, fails = edges.get(name, ray.levels[:2])
        shared = {key: getattr(ray, key) for key in ("name", "axis", "side", "variant", "title", "capability")}
        ends = {"origin": ray.levels[0], "limit": ray.levels[-1], "holds_at": holds, "fails_at": fails}
        curve = [point(level, level <= holds) for level in ray.levels[::4] if name in edges]
        return Boundary(**shared, **ends, status="bracketed", curve=curve)

    nca.boundary = boundary
    return nca


def test_losses_show_like_gains_and_held_out_axes_stand_apart():
    wide, narrow = (0.5, 0.6), (0.1, 0.2)
    old = with_edges(
        "snail-regenerate", {"noise-above": (0.05, 0.1), "severity-above-rim": wide, "severity-above-slice": wide}
    )
    new = with_edges(
        "snail-grow", {"noise-above": (0.2, 0.3), "severity-above-rim": narrow, "severity-above-slice": narrow}
    )
    claims, trained, held_out = (" ".join(text.split()) for text in islice(comparison(old, new, {"noise", "rim"}), 3))
    assert claims.startswith("Claims: 0 gained, 1 lost, of 1 before after LOST persist")
    assert trained.startswith("Boundaries it trained on: 1 gained, 1 lost, of 2")
    assert "gained higher noise holds at 0.05, fails at" in trained
    assert "LOST larger wounds: rim" in trained
    assert "0 gained, 1 lost" in held_out
    assert "LOST larger wounds: slice" in held_out


def test_a_loss_on_another_generator_is_shown():
    """Breadth-first search needs 2d + 2 steps, so with four it solves only endpoints that touch."""
    enough, few = (load("maze-bfs", card={"size": 5, "steps": steps}) for steps in (36, 4))
    rows = list(choice_rows(enough, few, 16))
    assert [row[:3] for row in rows] == [
        ["LOST", f"generator {name}", "16 of 16"] for name in ("backtracker", "caves", "rooms")
    ]
    assert {row[0] for row in choice_rows(few, enough, 16)} == {"gained"}


def test_growth_is_compared_under_other_paddings():
    snail = load("snail-regenerate")
    assert {(row[0], row[1].split()[0]) for row in choice_rows(snail, snail, 1)} == {("same", "padding")}
