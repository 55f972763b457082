"""Labels for reports that are shown together."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from nca_props.records.report import Report


def side_by_side(reports: Sequence[Report]) -> dict[str, Report]:
    """The reports under labels that tell them apart: names, with as many of their folders as that takes."""
    paths = [(*Path(report.header.source).parent.parts, report.header.name) for report in reports]
    labels = []
    for path in paths:
        others = {other for other in paths if other != path}
        depth = next(n for n in count(1) if all(other[-n:] != path[-n:] for other in others))
        labels.append(Path(*path[-depth:]).as_posix())
    numbered = [label if labels.count(label) == 1 else f"{label} ({i})" for i, label in enumerate(labels, 1)]
    return dict(zip(numbered, reports, strict=True))
