from pathlib import Path

import pytest

from nca_props.report.compare import side_by_side
from nca_props.report.reading import read_report

REPORT = read_report(Path(__file__).parents[1] / "fixtures/format-1/maze-learned")


@pytest.mark.parametrize(
    ("sources", "labels"),
    [
        (["/runs/a.pt", "/runs/b.pt"], ["a", "b"]),
        (["/runs/one/m.pt", "/runs/two/m.pt"], ["one/m", "two/m"]),
        (["/r/a/seed0/m.pt", "/r/a/seed1/m.pt", "/r/b/seed0/m.pt"], ["a/seed0/m", "seed1/m", "b/seed0/m"]),
        (["/runs/m.pt", "/runs/m.pt"], ["m (1)", "m (2)"]),
    ],
)
def test_labels_keep_what_tells_reports_apart(sources, labels):
    headers = [REPORT.header.model_copy(update={"name": Path(each).stem, "source": each}) for each in sources]
    assert list(side_by_side([REPORT.model_copy(update={"header": header}) for header in headers])) == labels
