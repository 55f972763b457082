"""xdist's socket workers stand in for other machines: each has a folder of its own, and no checkpoint."""

import os
import subprocess
import sys

import pytest
from commands import PERSISTS, copy_of, in_process, nca_props, stored

SERVER = """
import contextlib, io
with contextlib.redirect_stdout(io.StringIO()):
    from execnet.gateway_base import get_execmodel
    from execnet.script import socketserver
socketserver.execmodel = get_execmodel("thread")
server = socketserver.bind_and_listen("127.0.0.1:0", socketserver.execmodel)
print(server.getsockname()[1], flush=True)
socketserver.startserver(server)
"""
DIES = """
import os, signal
def pytest_runtest_call(item):
    os.kill(os.getpid(), signal.SIGKILL)
"""
SELECTION = ("--profile", "quick", "-k", "grows or persists or matrix and seed")


@pytest.fixture
def machine(tmp_path):
    """Starts a worker's server on loopback, and gives its --tx option."""
    servers = []

    def start(plugin=""):
        folder = tmp_path / f"machine{len(servers)}"
        folder.mkdir()
        (folder / "extra.py").write_text(plugin)
        env = os.environ | {"PYTEST_PLUGINS": "extra", "PYTHONPATH": str(folder)}
        servers.append(subprocess.Popen([sys.executable, "-c", SERVER], cwd=folder, env=env, stdout=subprocess.PIPE))
        return f"--tx=socket=127.0.0.1:{int(servers[-1].stdout.readline())}"

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def test_the_subject_goes_out_and_findings_and_pictures_come_back(tmp_path, machine):
    home = copy_of("snail-grow", tmp_path / "home", more=PERSISTS).parent
    assert nca_props(home, "check", "model.safetensors", *SELECTION, machine(), machine()).returncode == 1
    remote = stored(home / "reports/model/partial")
    assert remote["verdicts"][1]["counterexample"]["film"]["animation"]
    assert not list(tmp_path.glob("machine*/reports"))
    in_process(home, "check", "model.safetensors", *SELECTION, "-n", "0", "--report-dir", "local")
    assert remote == stored(home / "local/model/partial")


def test_a_killed_machine_gives_an_incomplete_report(tmp_path, machine):
    home = copy_of("snail-regenerate", tmp_path / "home", more=PERSISTS).parent
    result = nca_props(home, "check", "model.safetensors", *SELECTION, machine(), machine(DIES))
    assert result.returncode == 3, result.stdout
    assert stored(home / "reports/model/partial")["missing"]
