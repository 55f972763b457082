"""The pytest plugin. It loads in every pytest run, so it imports nothing heavy and does nothing until it is used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

from nca_props.plugin import hooks, options
from nca_props.plugin.machine import worker_count

if TYPE_CHECKING:
    from nca_props.harness import Harness
    from nca_props.plugin.controller import Controller
    from nca_props.plugin.worker import Worker

SLOT = "_nca_slot"
"""The fixture behind `nca`. Looking for this one leaves alone a user's own fixture that is also called `nca`."""


@pytest.fixture(scope="session", name=SLOT)
def _slot(request: pytest.FixtureRequest) -> int:
    return getattr(request, "param", 0)


@pytest.fixture(scope="session")
def nca(request: pytest.FixtureRequest, _nca_slot: int) -> "Harness":
    """The model under test: the one given with --nca-checkpoint, or else the bundled snail."""
    return worker_of(request.config).harnesses[_nca_slot]


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_to(parser)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "nca_each(argument, select): one item for each thing that the task plans")
    config.addinivalue_line("markers", "nca_measure: only measures, and tests no claim")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Listener(config))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    return worker_count(options.read(config).device) if options.requested(config) else None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if SLOT in metafunc.fixturenames:
        worker_of(metafunc.config).parametrize(metafunc, SLOT)


class _Listener:
    """Starts the controller: at once if the run asks for a model, or else when the first findings arrive."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if options.requested(self._config):
            controller_of(self._config).prepare()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: Any) -> Iterator[None]:
        if hasattr(report, "nca"):
            controller_of(self._config).receive(report)
        return (yield)


def controller_of(config: pytest.Config) -> "Controller":
    from nca_props.plugin.controller import Controller

    if not config.pluginmanager.has_plugin("nca-controller"):
        config.pluginmanager.register(Controller(config), "nca-controller")
    found: Any = config.pluginmanager.get_plugin("nca-controller")
    return found  # type: ignore[no-any-return]


def worker_of(config: pytest.Config) -> "Worker":
    from nca_props.plugin.job import Job, make_jobs
    from nca_props.plugin.worker import Worker

    if not config.pluginmanager.has_plugin("nca-worker"):
        sent = getattr(config, "workerinput", None)
        if sent is None:
            jobs = controller_of(config).prepare()
        else:
            # A run that names no model tests the bundled one, which every worker has.
            jobs = [Job(*job) for job in sent["nca"]] if "nca" in sent else make_jobs(config)
        config.pluginmanager.register(Worker(config, jobs), "nca-worker")
    found: Any = config.pluginmanager.get_plugin("nca-worker")
    return found  # type: ignore[no-any-return]
