"""Numbers and names, written as a task's vocabulary asks."""

from nca_props.records.finding import Tally
from nca_props.records.report import Header, Term

SHARE = Term(title="survival", percent=True)


def number(value: float | None, digits: int = 3) -> str:
    """At most `digits` significant digits, and never an exponent on a whole number of ordinary size."""
    if value is None:
        return "-"
    return f"{value:.0f}" if 10**digits <= float(f"{abs(value):.{digits}g}") < 1e7 else f"{value:.{digits}g}"


def level(value: float | None, term: Term | None = None, digits: int = 6) -> str:
    """A value of an axis or a measure, written the one way that its term asks."""
    return f"{number(100 * value, digits)}%" if term and term.percent and value is not None else number(value, digits)


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def axis_term(header: Header | None, axis: str) -> Term:
    return (header and header.vocabulary.axes.get(axis)) or Term(title=axis.replace("_", " "))


def measures(header: Header) -> dict[str, Term]:
    """`error`, which every task has, and then the task's own."""
    return {"error": Term(title="error")} | header.vocabulary.measures


def measured(tally: Tally, key: str) -> float | None:
    return tally.error if key == "error" else tally.measures.get(key)


def with_unit(title: str, term: Term) -> str:
    return f"{title} ({term.unit})" if term.unit and term.unit not in title else title
