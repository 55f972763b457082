"""What workers tell the controller. It rides on test reports as JSON, so it survives a worker that later crashes."""

from typing import Literal

from nca_props.records.finding import Record
from nca_props.records.report import Finding, Header


class Plan(Record):
    """One checkpoint's part in the run."""

    header: Header
    folder: str
    tests: list[str]
    """The selected tests' IDs, in the order that their findings are reported."""
    partial: bool


class Message(Record):
    plans: list[Plan] = []
    """Sent once by each worker, before its first test runs."""
    seconds: float = 0
    """Sent with the plans: roughly how long the whole run would take one worker."""
    findings: list[Finding] = []
    ended: Literal["finished", "assertion"] | None = None
    """None if the test has yet to run, or crashed."""
    refusal: str = ""
    """The message of an InputError that ended the test."""
