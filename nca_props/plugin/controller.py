"""The side of the plugin that loads checkpoints, gathers findings, and alone writes reports."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from nca_props.plugin import options
from nca_props.plugin.job import Job, custom_code, make_jobs, start, usage_errors
from nca_props.plugin.messages import Message, Plan
from nca_props.plugin.progress import Progress
from nca_props.records.boundary import Boundary
from nca_props.records.errors import InputError
from nca_props.records.finding import Hunt, Map, Rows
from nca_props.records.report import Report
from nca_props.records.verdict import Verdict
from nca_props.records.writing import write_files
from nca_props.report import terminal
from nca_props.report.compare import change, changes, require_comparable
from nca_props.report.reading import read_report
from nca_props.report.store import PARTIAL, require_writable, write_report
from nca_props.report.wording import change_text, shown_path


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._options = config, options.read(config)
        self._jobs: list[Job] = []
        self._baseline: Report | None = None
        self._plans: list[Plan] = []
        self._messages: dict[str, Message] = {}
        self._paths: list[Path] = []
        self.reports: list[Report] = []
        self.unwritten: InputError | None = None

    def prepare(self) -> list[Job]:
        """Load everything once, and refuse bad input before any work is done."""
        if self._jobs:
            return self._jobs
        config = self._config
        self._jobs = make_jobs(config)
        custom = custom_code(config)
        with usage_errors():
            self._baseline = read_report(Path(self._options.baseline)) if self._options.baseline else None
            for job in self._jobs:
                harness = start(job, config, custom, self._options.device)
                require_writable(Path(job.folder))
                if self._baseline:
                    require_comparable(self._baseline.header, harness.header)
        # Items differ a hundredfold in length, so xdist should hand them out one at a time.
        config.option.maxschedchunk = getattr(config.option, "maxschedchunk", None) or 1
        config.pluginmanager.register(Progress())
        return self._jobs

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["nca"] = [tuple(job) for job in self._jobs]

    def receive(self, report: Any) -> None:
        message = self._messages[report.nodeid] = Message.model_validate_json(report.nca)
        self._plans = self._plans or message.plans
        before = {boundary.name: boundary for boundary in self._baseline.boundaries} if self._baseline else {}
        for finding in message.findings:
            if isinstance(finding, Boundary) and (moved := change(before.get(finding.name), finding)).status == "lost":
                report.outcome = "failed"
                report.longrepr = f"Lost ground against the baseline: {moved.title}.\n  {change_text(moved)}"

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.reports = [self._assembled(plan) for plan in self._plans]
        try:
            for plan, report in zip(self._plans, self.reports, strict=True):
                self._paths.append(write_report(report, Path(plan.folder)) / "index.html")
            if len(self.reports) > 1:
                self._write_comparison()
        except InputError as error:
            self.unwritten = error
        fell_short = any(moved.status in ("lost", "vanished") for report in self.reports for moved in report.changes)
        if session.exitstatus == pytest.ExitCode.OK and (fell_short or self.unwritten):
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
        for path in self._paths:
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
        if self._baseline is None:
            return report
        return report.model_copy(update={"changes": changes(self._baseline, report, selected_only=plan.partial)})

    def _write_comparison(self) -> None:
        from nca_props.report.files import comparison_files

        whole = not any(report.partial or report.missing for report in self.reports)
        folder = Path(self._options.report_dir).absolute() / ("" if whole else PARTIAL)
        write_files({folder / name: content for name, content in comparison_files(self.reports).items()})
        self._paths.append(folder / "comparison.html")
