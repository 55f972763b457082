"""The package as a user gets it: outside the checkout, in a project of their own, following the docs."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest
from authors import SNAIL, saved, weights

ROOT = Path(__file__).parent.parent
PIP = "python -m pip install --quiet --no-deps --no-index --no-build-isolation --disable-pip-version-check"


def installed(folder, how):
    """A shell in a new environment, which links to our dependencies but not to our checkout."""
    source, home = folder / "source", folder / "venv"
    for package in ("nca_props", "strategies"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "nca_props" not in entry.name:
            (packages / entry.name).symlink_to(entry)
    (home / "bin" / "pytest").write_text('#!/bin/sh\nexec python -P -m pytest "$@"\n')
    (home / "bin" / "pytest").chmod(0o755)
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTEST", "PYTHON", "GIT"))}
    environment |= {"PATH": f"{home / 'bin'}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": str(folder / "summary")}
    environment |= {"PYTEST_XDIST_AUTO_NUM_WORKERS": "1"}

    def shell(command, where, codes=(0,)):
        done = subprocess.run(["sh", "-ec", command], cwd=where, env=environment, capture_output=True, text=True)
        assert done.returncode in codes, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    shell(how, source)
    shutil.rmtree(source)
    assert shell("python -c 'import nca_props; print(nca_props.__file__)'", folder).startswith(str(packages))
    return shell


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow_the_quickstart(shell, project):
    shutil.copy(ROOT / "tests" / "support" / "authors.py", project)
    (project / "net.py").write_text("from authors import Plain as Net\n")
    *steps, first_check, claims = blocks("quickstart.md", "sh")
    for command in steps:
        shell(command, project)
    # The first check is the CI job's own command, which is run below on the two claims alone.
    jobs = re.findall(r"run: ((?:nca-props|cat) .*)", blocks("quickstart.md", "yaml")[0])
    assert jobs[0] == f"{first_check.strip()} --report-dir this-run"
    for command in (claims, *jobs):
        shell(command, project)
    report = json.loads((project / "this-run" / "model" / "report.json").read_text())
    assert {verdict["name"] for verdict in report["verdicts"]} == {
        "grow",
        "translation",
        "persists",
        "heals_small_cuts",
    }
    assert (project / "this-run" / "model" / "index.html").is_file()


def extend_it_as_documented(shell, project):
    (project / "model.toml").unlink()
    saved(project, weights(blocks=True))
    shell("nca-props init model.pt --target target.png", project)
    conftest, notebook = blocks("your-model.md", "python")
    (project / "notebook.py").write_text(notebook)
    assert shell("python notebook.py", project).split()[-1] == "True"
    (project / "conftest.py").write_text(conftest)
    (command,) = blocks("your-model.md", "sh")
    shell(f"{command.strip()} --nca-profile=quick", project)
    report = json.loads((project / "reports" / "model" / "partial" / "report.json").read_text())
    assert report["header"]["module"] == "score alpha_error, seed seed, wound cross, axis fade"
    assert "cross" in {verdict["name"] for verdict in report["verdicts"]}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "mon modèle"
    folder.mkdir()
    saved(folder, weights())
    shutil.copy(SNAIL, folder / "target.png")
    return folder


OWN_PROJECT = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "nca.ini": "[pytest]\nnca_checkpoint = model.pt\nnca_target = target.png\nnca_module = authors:Torus\n",
    "strategies.py": "LARGEST_CUT = 0.05\n",
    "conftest.py": "import pytest\n\n@pytest.fixture\ndef shape():\n    return 'slice'\n",
    "test_unrelated.py": "import sys\n\ndef test_light():\n    assert not {'torch', 'numba'} & set(sys.modules)\n",
    "test_model.py": """
import strategies
from nca_props import strategies as st

def test_cuts(nca, shape):
    assert nca.subject.card["padding"] == "circular"
    nca.check(st.conditions(nca, damage=shape, severity=(0, strategies.LARGEST_CUT)))
""",
}


def use_the_fixture(shell, project):
    assert "grow its target" in shell("nca-props check --profile quick -k grow -n 0", project)
    for name, text in OWN_PROJECT.items():
        (project / name).write_text(text)
    shutil.copy(ROOT / "tests" / "support" / "authors.py", project)
    shutil.rmtree(project / "reports")
    assert "1 passed" in shell("pytest test_unrelated.py", project)
    assert not (project / "reports").exists()
    assert "1 passed" in shell("pytest -n 1 -c nca.ini --nca-profile=quick test_model.py", project)
    assert (project / "reports" / "model" / "partial" / "report.json").is_file()


def test_installed_from_a_git_url_the_docs_can_be_followed(tmp_path, project):
    # pip builds a wheel from the URL, so this tries both. Each installation compiles the kernel anew.
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm a"
    shell = installed(tmp_path, f'{commit} && {PIP} "git+file://$PWD"')
    use_the_fixture(shell, shutil.copytree(project, tmp_path / "another"))
    follow_the_quickstart(shell, project)
    extend_it_as_documented(shell, project)
