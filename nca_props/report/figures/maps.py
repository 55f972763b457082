"""Survival over two coordinates. Every cell states its count."""

from nca_props.records.finding import Map
from nca_props.records.report import Report
from nca_props.report.figures.figure import Figure
from nca_props.report.figures.panel import Panel
from nca_props.report.overview import SHORT_DOCTRINE, mood
from nca_props.report.terms import axis_term, level, percent

WIDTH, LEFT, SIDE = 344, 52, 290


def distinct_maps(report: Report) -> list[Map]:
    """Those of positions first. Two searches that end at the same pair of shifts measure the same map."""
    planes = [plane for index, plane in enumerate(report.maps) if plane not in report.maps[:index]]
    return sorted(planes, key=lambda plane: not plane.spatial)


def survival_map(plane: Map, report: Report) -> Figure:
    header = report.header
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
        count = f"({cell.survived}/{cell.trials})" if cell.clipped else f"{cell.survived}/{cell.trials}"
        panel.box(left + 1, left + width - 1, top + 1, height - 2, look)
        size = "tiny" if width < 6.4 * len(count) else "plain"
        panel.text(left + width / 2, top + height / 2 + 4, count, size, ha="center")
    axes = {ray.title: ray.axis for ray in report.boundaries}
    across, up = (axis_term(header, axes.get(each, "")) for each in (plane.x_title, plane.y_title))
    for index, x in enumerate(xs):
        panel.text(LEFT + (index + 0.5) * width, SIDE + 13, level(x, across), "minor", ha="center")
    for index, y in enumerate(ys):
        panel.text(LEFT - 4, (index + 0.5) * height + 4, level(y, up), "minor", ha="right")
    reference = " from the training seed" * plane.spatial
    panel.height = panel.paragraph(LEFT, SIDE + 30, plane.x_title + reference, "plain") + 6
    panel.text(11, SIDE / 2, plane.y_title + reference, ha="center", rotation=90, rotation_mode="anchor")

    searched = ", ".join(
        f"{name} {level(min(values), term)} to {level(max(values), term)}"
        for name, values, term in ((plane.x_title, xs, across), (plane.y_title, ys, up))
    )
    legend = {"most": f"{percent(header.probability)} or more survived", "some": "fewer", "none": "none"}
    legend |= {"unjudged": "(clipped: cannot hold)"} if any(cell.clipped for cell in plane.cells) else {}
    caption = f"Trials survived, of those run; not certified. Searched: {searched}. {SHORT_DOCTRINE}"
    return Figure(name, title, [panel], WIDTH, legend, caption)
