"""Survival over two coordinates. Every cell states its count."""

from nca_props.records.finding import Map
from nca_props.records.report import Header, Report
from nca_props.report.figures.figure import SHORT_DOCTRINE, Figure
from nca_props.report.figures.key import key
from nca_props.report.figures.panel import Panel
from nca_props.report.overview import mood
from nca_props.report.wording import level

WIDTH, LEFT, SIDE = 344, 52, 290


def distinct_maps(report: Report) -> list[Map]:
    """Those of positions first. Two searches that end at the same pair of shifts measure the same map."""
    planes = [plane for index, plane in enumerate(report.maps) if plane not in report.maps[:index]]
    return sorted(planes, key=lambda plane: not plane.spatial)


def survival_map(plane: Map, header: Header) -> Figure:
    name = plane.name if plane.name.startswith("map-") else f"map-{plane.name}"
    title = f"{header.name}: {plane.title}"
    if not plane.cells:
        return Figure(name, title, [])
    xs = sorted({cell.x for cell in plane.cells})
    ys = sorted({cell.y for cell in plane.cells}, reverse=not plane.spatial)
    width, height = SIDE / len(xs), SIDE / len(ys)
    panel = Panel(WIDTH, SIDE + 36, plane.title)
    for cell in plane.cells:
        left, top = LEFT + xs.index(cell.x) * width, ys.index(cell.y) * height
        look = "unjudged" if cell.clipped else mood(cell.survived, cell.trials, header.probability)
        count = f"{cell.survived}/{cell.trials}"
        panel.box(left + 1, left + width - 1, top + 1, height - 2, look)
        size = " tiny" if width < 7 * len(count) else ""
        panel.text(
            left + width / 2, top + height / 2 + 4, f"({count})" if cell.clipped else count, f"count middle{size}"
        )
    for index, x in enumerate(xs):
        panel.text(LEFT + (index + 0.5) * width, SIDE + 13, level(x), "minor middle")
    for index, y in enumerate(ys):
        panel.text(LEFT - 4, (index + 0.5) * height + 4, level(y), "minor end")
    reference = " from the training seed" * plane.spatial
    panel.text(LEFT + SIDE / 2, SIDE + 30, plane.x_title + reference, "middle", room=SIDE)
    panel.add("text", "middle", plane.y_title + reference, transform=f"translate(11 {SIDE / 2}) rotate(-90)")

    searched = f"{plane.x_title} {_range(xs)}, {plane.y_title} {_range(ys)}"
    most = f"{100 * header.probability:.4g}% or more survived"
    return Figure(
        name,
        title,
        [panel],
        key=key(most=most, some="fewer", none="none", unjudged="(clipped: cannot hold)"),
        caption=f"Trials survived, of those run; not certified. Searched: {searched}.",
        doctrine=SHORT_DOCTRINE,
    )


def _range(values: list[float]) -> str:
    return f"{level(min(values))} to {level(max(values))}"
