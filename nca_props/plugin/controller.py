"""The side of the plugin that loads checkpoints, gathers findings, and alone writes reports."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from nca_props.model.subject import DEFAULT_CHECKPOINT
from nca_props.plugin import options
from nca_props.plugin.forecast import forecast
from nca_props.plugin.job import Job, custom_code, make_jobs, start
from nca_props.plugin.messages import Message, Plan
from nca_props.plugin.options import usage_errors
from nca_props.plugin.progress import Progress
from nca_props.records.boundary import Boundary
from nca_props.records.errors import InputError
from nca_props.records.finding import Hunt, Map, Rows
from nca_props.records.report import Report, require_comparable
from nca_props.records.verdict import Verdict
from nca_props.records.writing import locked
from nca_props.report import terminal
from nca_props.report.ownership import require_ours, write_ours
from nca_props.report.reading import PARTIAL, read_report
from nca_props.report.store import folder_for, is_whole, page_links, require_writable, write_report
from nca_props.report.wording import shown_path
from nca_props.search.agreement import reconciled
from nca_props.search.gate import against


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._options = config, options.read(config)
        self._jobs: list[Job] = []
        self._baseline: Report | None = None
        self._plans: list[Plan] = []
        self._messages: dict[str, Message] = {}
        self._root = Path(self._options.report_dir).absolute()
        self._failures: list[Any] = []
        self.reports: list[Report] = []
        self.pages: list[Path] = []
        self.unwritten: InputError | None = None

    @property
    def exit_code(self) -> int:
        """As `nca-props check` gives it. pytest's own cannot tell a failed claim from a crash."""
        codes = {report.exit_code or 3 * _inapplicable(report) for report in self.reports}
        refused = self.unwritten or any(message.refusal for message in self._messages.values())
        return 2 if refused else 1 if 1 in codes else max(codes, default=0)

    def prepare(self) -> list[Job]:
        """Load everything once, and refuse bad input before any work is done."""
        if self._jobs:
            return self._jobs
        config = self._config
        with usage_errors():
            self._baseline = read_report(Path(self._options.baseline)) if self._options.baseline else None
            self._jobs, custom = make_jobs(config), custom_code(config)
            if len(self._jobs) > 1:
                require_ours(self._root, [self._root / "comparison.html", self._root / "comparison.csv"])
            for index, job in enumerate(self._jobs):
                harness = start(job, config, custom, self._options.device)
                header = harness.header
                # Starting it has added what its task works out once, such as a reference to judge by.
                self._jobs[index] = job._replace(subject=harness.subject.to_bytes())
                require_writable(self._root, Path(job.folder))
                if self._baseline:
                    require_comparable(self._baseline.header, header)
        # Items differ a hundredfold in length, so xdist should hand them out one at a time.
        config.option.maxschedchunk = getattr(config.option, "maxschedchunk", None) or 1
        config.pluginmanager.register(Progress())
        return self._jobs

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["nca"] = [tuple(job) for job in self._jobs]

    def receive(self, report: Any) -> None:
        message = self._messages[report.nodeid] = Message.model_validate_json(report.nca)
        if message.plans and not self._plans:
            self._plans = message.plans
            workers = len(getattr(self._config.option, "tx", None) or [1])
            reporter = self._config.pluginmanager.get_plugin("terminalreporter")
            if reporter and (line := forecast(message.seconds / workers, self._options.profile)):
                reporter.write_line(line)
        if report.failed and isinstance(report.longrepr, str):
            self._failures.append(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.reports = [self._assembled(plan) for plan in self._plans]
        try:
            if self.reports:
                with locked(self._root):
                    self._write()
        except InputError as error:
            self.unwritten = error
        # Verdicts have failed their own tests already, unless the user expects them to fail.
        fell_short = any(report.gate_exit_code or _inapplicable(report) for report in self.reports)
        if session.exitstatus == pytest.ExitCode.OK and (self.unwritten or fell_short):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None]:
        yield
        write = terminalreporter.write_line
        for report in self.reports:
            write(f"\n{terminal.title(report.header)}\n")
            write(terminal.summary(report) if len(self.reports) == 1 else terminal.brief(report))
        if len(self.reports) > 1:
            write(f"\n{terminal.comparison(self.reports)}")
        if self.reports:
            write("")
        for report in self.reports:
            if _inapplicable(report):
                write(f"No claim about {report.header.name} was tested.")
            if report.header.source == DEFAULT_CHECKPOINT and not self._options.checkpoint:
                write(f"No checkpoint was named, so this tested the bundled {report.header.name}.")
        for path in self.pages:
            write(f"Report: {shown_path(path)}")
        if self.unwritten:
            write(f"ERROR: {self.unwritten}")

    def _assembled(self, plan: Plan) -> Report:
        messages = {test: self._messages.get(test, Message()) for test in plan.tests}
        findings = [finding for message in messages.values() for finding in message.findings]
        verdicts = [finding for finding in findings if isinstance(finding, Verdict)]
        order = list(plan.header.capabilities)
        report = Report(
            header=plan.header,
            partial=plan.partial,
            missing=[test for test, message in messages.items() if message.ended is None],
            failed_tests=[test for test, message in messages.items() if message.ended == "assertion"],
            verdicts=sorted(verdicts, key=lambda v: (v.replayed, [*order, v.capability].index(v.capability))),
            matrix=[row for finding in findings if isinstance(finding, Rows) for row in finding.rows],
            boundaries=[finding for finding in findings if isinstance(finding, Boundary)],
            hunts=[finding for finding in findings if isinstance(finding, Hunt)],
            maps=[finding for finding in findings if isinstance(finding, Map)],
        )
        report = reconciled(report)
        return against(self._baseline, report, self._options.baseline or "") if self._baseline else report

    def _write(self) -> None:
        from nca_props.report.files import comparison_files

        for plan, report in zip(self._plans, self.reports, strict=True):
            # Chosen again, since another run may have taken the folder meanwhile.
            folder = folder_for(self._root, plan.header.name, plan.header.source, baseline=self._options.baseline)
            place = write_report(report, folder)
            self.pages.append(place / "index.html")
            # A worker's replay commands could only guess where the report would go.
            guessed = Path(plan.folder) / (PARTIAL if plan.partial else "")
            for failure in self._failures:
                if failure.nodeid in plan.tests:
                    old, new = (shown_path(each / "counterexamples") for each in (guessed, place))
                    failure.longrepr = failure.longrepr.replace(old, new)
        if len(self.reports) > 1:
            folder = self._root / ("" if all(map(is_whole, self.reports)) else PARTIAL)
            write_ours(folder, comparison_files(self.reports, page_links(folder, self.pages)))
            self.pages.append(folder / "comparison.html")


def _inapplicable(report: Report) -> bool:
    """Claims were selected, and none of them could be tested."""
    return {verdict.status for verdict in report.verdicts} == {"not applicable"}
