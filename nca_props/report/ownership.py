"""Telling our files from a user's, so that only ours are ever replaced."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from nca_props.records.errors import InputError
from nca_props.records.writing import write_files
from nca_props.report.reading import read_counterexample, read_report

SIGNATURES = {
    ".html": rb'<meta name="generator" content="nca-props">|<svg class="fig textures"',
    ".md": rb"\A## .*: boundary report\r?\n",
    ".csv": rb"\A(condition,held_out|axis,side|checkpoint,training_step),"
    rb"|\Amethod,(other,)?axis,side,variant,(runs,estimate,estimate_low|statistic,ahead),",
    ".tex": rb"\A% Written by nca-props",
    ".svg": rb'nca-props|\A<svg [^>]*class="fig"',
    ".png": rb"nca-props",
    ".pdf": rb"nca-props",
}


def is_foreign(path: Path) -> bool:
    """Whether something lies at `path` that no version of nca-props wrote."""
    if not path.is_file():
        return path.exists()
    if path.suffix == ".json":
        with suppress(InputError):
            return not (read_report if path.name == "report.json" else read_counterexample)(path)
        return True
    # Version 0.1 signed a figure only in its SVG.
    signed = [path, path.with_suffix(".svg")] if path.suffix == ".png" else [path]
    return not any(each.is_file() and re.search(SIGNATURES[each.suffix], each.read_bytes()) for each in signed)


def require_ours(folder: Path, paths: Iterable[Path]) -> None:
    for path in paths:
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path.parent} is a link that leads out of {folder}. Remove it, or name another folder.")
        if is_foreign(path):
            raise InputError(f"{path} was not written by nca-props, which leaves it alone. Name another folder.")


def write_ours(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """By name within `folder`. Nothing is written if a file would replace a user's."""
    paths = {folder / name: content for name, content in files.items()}
    require_ours(folder, paths)
    write_files(paths)
