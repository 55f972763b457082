"""A study's page, tables and figures."""

import re
import textwrap
from itertools import count, cycle
from typing import Any

import numpy as np

from nca_props.report.figures import style
from nca_props.report.figures.chart import chart
from nca_props.report.figures.figure import MARGIN, Figure
from nca_props.report.lines import Span
from nca_props.report.ownership import is_foreign, write_ours
from nca_props.report.tables import csv_text
from nca_props.report.templating import templates
from nca_props.report.terms import SHARE, with_unit
from nca_props.studies.curves import Curves
from nca_props.studies.study import Study

FILES = ("study.csv", "study-differences.csv", "study.tex", "study.html")
COLUMN = 3.25 * style.DPI
COLOURS = (style.HOLDS, style.FAILS, style.OPEN, style.TRAINED, style.INK)
LATEX = {"\\": r"\textbackslash", "~": r"\textasciitilde", "^": r"\textasciicircum", "<": r"\textless"}
LATEX |= {">": r"\textgreater", "|": r"\textbar"} | {sign: "\\" + sign for sign in "#$%&_{}"}


def write_study(study: Study) -> None:
    figures = {name: figure(curves) for name, curves in study.curves.items()}
    given = {"study": study, "figures": figures, "latex": latex, "serial": count()}
    files: dict[str, str | bytes] = {name: templates.get_template(name).render(given) for name in FILES[2:]}
    files |= {FILES[0]: csv_text(study.methods), FILES[1]: csv_text(study.differences)}
    files |= {f"figures/{each.name}.{kind}": data for each in figures.values() for kind, data in each.files().items()}
    write_ours(study.folder, files)
    for path in [path for kind in style.FORMATS for path in study.folder.glob(f"figures/study-*.{kind}")]:
        if f"figures/{path.name}" not in files and not is_foreign(path):
            path.unlink()


def figure(curves: Curves) -> Figure:
    """A method's line is the mean of its runs, so it has none where one of them was not measured."""
    labels = [textwrap.fill(style.printable(f"{m} ({curves.note(m)})".removesuffix(" ()")), 32) for m in curves.runs]

    def draw(axes: Any) -> None:
        means = []
        for runs, colour, dashes in zip(curves.runs.values(), cycle(COLOURS), cycle(["-", "--", "-.", ":"])):
            survival = np.array([run.survival for run in runs] or [np.full(len(curves.levels), np.nan)])
            axes.plot(curves.levels, survival.T, color=colour, ls=dashes, lw=0.6, alpha=0.45)
            means += axes.plot(curves.levels, survival.mean(0), color=colour, ls=dashes, lw=1.6, zorder=3)
        axes.legend(means, labels, loc="upper left", bbox_to_anchor=(-0.04, -0.32), frameon=False)

    across = Span(min(*curves.origins, curves.end), max(*curves.origins, curves.end), curves.ray.log, curves.term)
    panel = chart("survival", with_unit(curves.ray.title, curves.term), across, Span(0, 1, term=SHARE), draw)
    panel.height += 6 + 17 * sum(label.count("\n") + 1 for label in labels)
    return Figure(f"study-{curves.ray.name}", curves.ray.title, [panel], COLUMN - 2 * MARGIN)


def latex(text: str) -> str:
    """Text that stays text. pdflatex stops at a letter that its fonts lack, so that is written as its code point."""
    text = re.sub(r"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ý]", lambda letter: f"<U+{ord(letter[0]):04X}>", text)
    return re.sub(r"[\\~^<>|#$%&_{}`]|-(?=-)|^[*\[]", lambda sign: f"{{{LATEX.get(sign[0], sign[0])}}}", text)
