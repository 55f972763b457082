"""The side of the plugin that runs tests: it plans their items and sends back what they find."""

import re
from collections.abc import Generator
from typing import Any

import pytest
from hypothesis import HealthCheck, is_hypothesis_test, settings

from nca_props.harness import Falsified, Harness
from nca_props.harness.context import FALSE_ALARMS, LEAST_SHARES
from nca_props.harness.work import everything
from nca_props.plugin import options
from nca_props.plugin.forecast import seconds_for
from nca_props.plugin.job import Job, custom_code, start
from nca_props.plugin.machine import device_for, limit_threads
from nca_props.plugin.messages import Message, Plan
from nca_props.records.axis import Ray, slug
from nca_props.records.condition import derive_rng
from nca_props.records.errors import InputError
from nca_props.records.report import SavedCounterexample
from nca_props.report.reading import PARTIAL
from nca_props.strategies import conditions

LONGEST_NAME = 100


class Worker:
    def __init__(self, config: pytest.Config, jobs: list[Job]) -> None:
        sent = getattr(config, "workerinput", {})
        limit_threads()
        device = device_for(options.read(config).device, int(re.sub(r"\D", "", sent.get("workerid", "")) or 0))
        custom = custom_code(config)
        self.harnesses = [start(job, config, custom, device) for job in jobs]
        for harness, job in zip(self.harnesses, jobs, strict=True):
            harness.saved = [SavedCounterexample.model_validate_json(text) for text in job.saved]
        self._slot_name = ""
        self._plans: list[Plan] = []
        self._seconds = 0.0
        self._standing_in: list[pytest.Item] = []

    def parametrize(self, metafunc: pytest.Metafunc, slot_name: str) -> None:
        """IDs number the checkpoints. With their names, `-k persist` would select every test of snail-persist."""
        self._slot_name = slot_name
        labels = [f"model{slot + 1}" if len(self.harnesses) > 1 else "" for slot in range(len(self.harnesses))]
        marker = metafunc.definition.get_closest_marker("nca_each")
        if marker:
            argument, select = marker.args
            planned = [
                pytest.param(slot, work, id="-".join(filter(None, [labels[slot], name])))
                for slot, harness in enumerate(self.harnesses)
                for name, work in select(harness).items()
            ]
            metafunc.parametrize((slot_name, argument), planned or [(0, None)], indirect=[slot_name])
        elif len(self.harnesses) > 1:
            metafunc.parametrize(slot_name, range(len(labels)), indirect=True, ids=labels)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        # A property with nothing to test for this task is not even a skip.
        items[:] = [item for item in items if not item.get_closest_marker("nca_each") or _work(item) is not None]
        for item in items:
            # -k finds a boundary by what it is about too, as in "larger" or "repair".
            if isinstance(ray := _work(item), Ray):
                item.extra_keyword_matches.add(slug(ray.capability, ray.axis, ray.title))
        yield
        # Claims come first, for an early verdict. Then the longest, so that no worker is left with one at the end.
        places = [index for index, item in enumerate(items) if _work(item) is not None]
        ordered = sorted((items[i] for i in places), key=lambda item: (_measures(item), self._slot(item), -_cost(item)))
        for index, item in zip(places, ordered, strict=True):
            items[index] = item

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._harness(item) and is_hypothesis_test(test := getattr(item, "function", None)):
            _allow_slow_examples(test)
        if self._plans and (harness := self._harness(item)):
            self._seconds = seconds_for(harness, list(map(_measures, filter(self._harness, item.session.items))))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if harness := self._harness(item):
            harness.begin(_test_name(item))
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        yield
        # Exit 0 means tested and passed, so a selection that only measures also tests the training condition.
        if item in self._standing_in and (harness := self._harness(item)):
            claim = harness.runner.claims()[0]
            harness.check(conditions(harness, **claim.region), claim)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        harness = self._harness(item)
        if harness is None or call.when == "teardown":
            return report
        error = call.excinfo.value if call.excinfo else None
        message = Message(plans=self._plans, seconds=self._seconds)
        self._plans = []
        if isinstance(error, Falsified | InputError):
            report.longrepr = str(error)
        if call.when == "call" or report.skipped:
            own_assertion = isinstance(error, AssertionError | pytest.fail.Exception) and _work(item) is None
            finished = not report.failed or isinstance(error, Falsified)
            message = Message(
                plans=message.plans,
                findings=harness.findings,
                ended="finished" if finished else "assertion" if own_assertion else None,
                refusal=str(error) if report.failed and isinstance(error, InputError) else "",
            )
        report.nca = message.model_dump_json()
        return report

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Only now is the selection final: --lf and other plugins deselect after our own hook has run."""
        ours = [item for item in session.items if self._harness(item)]
        # Each checkpoint's own tests, controls and claims all share the run's false alarms.
        claims = sum(not _measures(item) for item in ours)
        for slot, harness in enumerate(self.harnesses):
            harness.context.alpha = FALSE_ALARMS / max(LEAST_SHARES, claims + 2 * len(self.harnesses))
            tests = [item for item in ours if self._slot(item) == slot]
            selected = {_key(work) for item in tests if (work := _work(item)) is not None}
            partial = not selected >= set(map(_key, everything(harness)))
            self._standing_in += tests[:1] * all(map(_measures, tests))
            assert harness.folder
            if tests:
                ids = [item.nodeid for item in tests]
                self._plans.append(Plan(header=harness.header, folder=str(harness.folder), tests=ids, partial=partial))
            harness.folder /= PARTIAL if partial else ""

    def _slot(self, item: pytest.Item) -> int:
        return int(_parameters(item).get(self._slot_name, 0))

    def _harness(self, item: pytest.Item) -> Harness | None:
        return self.harnesses[self._slot(item)] if self._slot_name in getattr(item, "fixturenames", ()) else None


def _parameters(item: pytest.Item) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _work(item: pytest.Item) -> Any:
    """What a shipped property's item is about."""
    marker = item.get_closest_marker("nca_each")
    return _parameters(item).get(marker.args[0]) if marker else None


def _key(work: Any) -> tuple[type, str]:
    return type(work), getattr(work, "name", "")


def _cost(item: pytest.Item) -> float:
    return float(getattr(_work(item), "cost", 0))


def _measures(item: pytest.Item) -> bool:
    return item.get_closest_marker("nca_measure") is not None


def _allow_slow_examples(test: Any) -> None:
    """An example's first trials take far longer than Hypothesis allows, and a repeat of them does not."""
    own = test._hypothesis_internal_use_settings
    unchecked = {*own.suppress_health_check, HealthCheck.too_slow}
    test._hypothesis_internal_use_settings = settings(own, deadline=None, suppress_health_check=list(unchecked))


def _test_name(item: pytest.Item) -> str:
    """It names a user's claim and derives its rngs, so it depends on neither folders nor the other checkpoints."""
    written = re.sub(r"\[model\d+\]|model\d+-|-model\d+", "", item.nodeid.rpartition("::")[2])
    owner = getattr(item, "cls", None)
    name = slug(item.path.stem, owner.__name__ if owner else "", written)
    plain = len(name) <= LONGEST_NAME and re.fullmatch(r"\w+(\[\w+\])?", written, re.ASCII)
    return name if plain else f"{name[:LONGEST_NAME]}-{derive_rng(written):x}"
