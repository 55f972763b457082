"""Studies of runs whose boundaries are known."""

from pathlib import Path

from pages import boundary, report, tally

from nca_props.studies.study import Study


def run(name, edge, sign=1, length=41, header=(), **ray):
    """A run in which every trial survives up to the level before `edge`, and none from there on."""
    found = boundary("+" * min(edge, length) + "-" * (length - edge), sign=sign, limit=sign * (length - 1), **ray)
    curve = [p.model_copy(update={"tally": tally(50 * p.tally.survived, 200)}) for p in found.curve]
    hashes = {"hashes": {"checkpoint": name}, "source": name}
    return report(name, hashes | dict(header), boundaries=[found.model_copy(update={"curve": curve})])


def unmeasured(name, status):
    return report(name, {"hashes": {"checkpoint": name}}, boundaries=[boundary("", status=status, limit=40)])


def study_of(folder=Path(), sign=1, **methods):
    def runs(method):
        return [run(f"{method}{i}", e, sign) if isinstance(e, int) else e for i, e in enumerate(methods[method])]

    return Study({method: runs(method) for method in methods}, ["noise-above"], folder)
