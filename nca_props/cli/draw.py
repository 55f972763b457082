"""`nca-props draw`: pages, tables and figures from stored reports, without the checkpoint."""

from pathlib import Path
from typing import Annotated

import typer


def draw(
    reports: Annotated[
        list[Path], typer.Argument(help="A report.json, or the folder that holds one. Several make a comparison.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="Where to write. By default beside the report, or in reports/ for several.")
    ] = None,
    figures: Annotated[bool, typer.Option("--figures", help="Also save every figure as SVG, PNG and PDF.")] = False,
) -> None:
    """Draw a report's page and tables again from report.json alone."""
    from nca_props.report.figures import comparison_figures, figures_of
    from nca_props.report.files import comparison_files, drawn_files
    from nca_props.report.ownership import write_ours
    from nca_props.report.reading import read_report
    from nca_props.report.store import page_links
    from nca_props.report.wording import shown_path

    stored = [read_report(path) for path in reports]
    alone = len(stored) == 1
    home = reports[0] if reports[0].is_dir() else reports[0].parent
    folder = out or (home if alone else Path("reports"))
    files = drawn_files(stored[0], home) if alone else comparison_files(stored, page_links(folder, reports))
    if figures:
        drawn = figures_of(stored[0]) if alone else comparison_figures(stored)
        for name, figure in drawn.items():
            files |= {f"figures/{name}.{kind}": data for kind, data in figure.files().items()}
    write_ours(folder, files)
    if figures:
        print(f"Figures: {len(drawn)} in {shown_path(folder / 'figures')}")
    print(f"Report: {shown_path(folder / ('index.html' if alone else 'comparison.html'))}")
