"""Small reports built by hand, and a plain reading of a page."""

import base64
import io
from html.parser import HTMLParser

from PIL import Image

from nca_props.records.boundary import AtThreshold, Boundary, Estimate, KnownFailure, Point
from nca_props.records.finding import Cell, Combination, Counterexample, Film, Hunt, Map, Row, Setting, Still, Tally
from nca_props.records.report import Change, Header, Report, Term, Vocabulary
from nca_props.records.verdict import Verdict

HOSTILE_NAMES = [
    "<script>alert(1)<script>",
    "=cmd()",
    "a|b",
    "my model 🐌 v2",
    'it\'s "*b*" _i_ [x](y) ```$(id)``` &amp;',
    "{{ 7 * 7 }}\\|",
]
GREEN = (0, 160, 0)
VOCABULARY = Vocabulary(
    survival="It stays close to its target.",
    measures={
        "error": Term(title="error", meaning="How far off it is."),
        "recovery_time": Term(title="recovery time", unit="steps", meaning="How long it took."),
        "final_loss": Term(title="final loss"),
    },
    axes={
        "noise": Term(title="noise", unit="sigma", meaning="Gaussian, once, on every channel."),
        "severity": Term(title="severity", percent=True, meaning="The share erased."),
    },
    failures={"died": "No cell is alive.", "slow": "It was getting there.", "clipped": "Too little is left to judge."},
)
ESTIMATES = {
    "estimate": Estimate(value=5.1, low=4.5, high=5.5),
    "halfway": Estimate(value=5.5, low=5.25, high=None),
    "area": Estimate(value=0.55, low=0.5, high=0.6),
}


def encoded(first, **options):
    stream = io.BytesIO()
    first.save(stream, "WEBP", lossless=True, **options)
    return "data:image/webp;base64," + base64.b64encode(stream.getvalue()).decode()


def picture():
    return encoded(Image.new("RGB", (8, 8), GREEN))


def tally(survived, trials=4, **more):
    measures = {"error": 0.01 if survived else 0.9, "measures": {"recovery_time": 40 if survived else None}}
    return Tally(trials=trials, survived=survived, interval=(0.1, 0.9), **measures | more)


def film(animation=None):
    frames = [Image.new("RGB", (8, 8), (shade, 0, 0)) for shade in (0, 200)]
    return Film(
        animation=animation or encoded(frames[0], save_all=True, append_images=frames[1:], duration=90),
        stills=[Still(label=label, picture=picture()) for label in ("target", "before", "shock", "end")],
        steps=[0, 10, 10, 20],
        errors=[1, 0.01, 0.5, None],
        shocks=[10],
    )


def counterexample(name, **more):
    fields = {"description": "noise 6", "failure": "died", "error": 0.9, "confirmation": tally(0), "film": film()}
    return Counterexample(name=name, setting=Setting(settings={"noise": "6"}), rng=1, **fields | more)


def verdict(capability, status="held", **more):
    name = more.pop("name", f"{capability}-{status.replace(' ', '_')}".strip("-"))
    fields = {"statement": f"do {name}", "trials": 40, "conditions": 9, "region": {"noise": [0, 1]}}
    fields |= {
        "evidence": tally(40 if status == "held" else 31, 40) if status in ("held", "failed", "undecided") else None
    }
    found = counterexample(name) if status == "failed" else None
    return Verdict(
        name=name, capability=capability, status=status, probability=0.9, counterexample=found, **fields | more
    )


def boundary(trials="++++++-----", name="noise-above", sign=1, **more):
    """One letter a level, from 0 to 10: + survived, - failed, c survived but clipped, and a space was not tried."""
    curve = [
        Point(
            level=sign * level,
            setting=Setting(settings={}),
            tally=tally(0 if letter == "-" else 4, clipped=letter == "c"),
            picture=picture() if sign * level in (more.get("holds_at"), more.get("fails_at")) else None,
        )
        for level, letter in enumerate(trials)
        if letter != " "
    ]
    fields = {"axis": name.split("-")[0], "side": "above" if sign > 0 else "below", "variant": "", "title": name}
    fields |= {"capability": "shift", "origin": 0, "limit": sign * 10, "trained": (0, 2), "status": "bracketed"}
    return Boundary(name=name, curve=curve, trials=4 * len(curve), **fields | more)


def report(name="model", header=(), **parts):
    fields = {
        "name": name,
        "source": name,
        "bundled": True,
        "task": "growth",
        "hashes": {"checkpoint": "ab" * 32},
        "card": {"threshold": 0.1, "training": {"steps": [64, 96]}},
        "definitions": {"threshold": 0.1},
        "threshold": 0.1,
        "probability": 0.9,
        "capabilities": {"grow": "grow", "persist": "persist", "repair": "repair", "shift": "survive a shift"},
        "vocabulary": VOCABULARY,
        "profile": "default",
        "rng": 0,
        "engine": "numba",
        "versions": {"python": "3.11.7"},
    }
    return Report(header=Header(**fields | dict(header)), **parts)


def eventful_report(name="model", **header):
    """Every status that a finding can have, with `name` wherever a user's text can stand."""
    rows = [
        Row(label=f"{name} {status}", setting=Setting(settings={}, unknown=["noise"]), tally=counts, status=status)
        for status, counts in {
            "measured": tally(3, failure="died", failures={"died": 1}, measures={"final_loss": 0.002}),
            "clipped": tally(4, clipped=True),
            "blocked": tally(0, failure="died"),
            "not applicable": tally(0, 0, error=None),
        }.items()
    ]
    cells = [Cell(x=x, y=y, trials=3, survived=x + y, clipped=x > y) for x in (0, 1) for y in (0, 2)]
    titles = {"title": f"map of {name}", "x_title": name, "y_title": "rows"}
    thresholds = [
        AtThreshold(threshold=0.1, **ESTIMATES),
        AtThreshold(threshold=0.2, **ESTIMATES | {"estimate": Estimate(value=None, low=10, high=None)}),
    ]
    known = KnownFailure(level=5, counterexample="persist-failed", tally=tally(1, 9))
    together = Combination(counterexample=counterexample("together", description=name), alone=rows[:1])
    return report(
        name,
        {"origins": {"threshold": "assumed"}, "notes": [name], "target_picture": picture()} | header,
        missing=[f"test_noise[{name}]"],
        failed_tests=[f"test_mine[{name}]"],
        verdicts=[
            verdict("grow"),
            verdict("persist", "failed"),
            verdict("repair", "blocked", note="Blocked by persistence."),
            verdict("shift", "not applicable", note="Its code draws its own masks."),
            verdict("", statement=name),
            verdict("", "undecided", note="Try the thorough profile."),
        ],
        matrix=rows,
        boundaries=[
            boundary(
                holds_at=4,
                fails_at=6,
                counterexample=counterexample("boundary-noise"),
                judged_to=10,
                thresholds=thresholds,
                known_failures=[known],
                **ESTIMATES,
            ),
            boundary("+++++++cccc", "noise-below", -1, status="no failure", holds_at=-6),
            boundary("+++--++----", "dips", holds_at=2, fails_at=3, dips=[(3, 4)], islands=[(5, 6)], title=name),
            boundary("+ + + - - -", "swept", status="swept", trained=None),
            boundary("+++++", "spent", status="undecided", note="The budget ran out."),
            boundary("-----------", "hopeless", status="fails at once", fails_at=0),
            boundary("", "blocked", status="blocked", note="Blocked by persistence."),
            boundary("", "fixed", status="not applicable"),
        ],
        hunts=[Hunt(name="together", title=name, goal="interaction", searched=name, trials=9, found=[together])],
        maps=[Map(name="position", spatial=True, cells=cells, **titles), Map(name="empty", note="Blocked.", **titles)],
        changes=[Change(name="noise-above", title=name, status="lost", old=(7, 8), new=(4, 6))],
        baseline="yesterday",
    )


class Reading(HTMLParser):
    """`tags` in order, and the text inside each element by its tag."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self._open, self._texts = [], [], [], []
        self.feed(html)

    def texts(self, tag):
        return [" ".join("".join(parts).split()) for name, parts in self._texts if name == tag]

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs
        if tag not in ("img", "meta", "link"):
            self._open.append((tag, []))
            self._texts.append(self._open[-1])

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        for _, parts in self._open:
            parts.append(data)
