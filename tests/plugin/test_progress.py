import pytest
from commands import pytest_in

IMPATIENT = "from nca_props.plugin import progress\nprogress.PATIENCE = 0.2\n"


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_long_test_is_named_while_it_runs(tmp_path, workers):
    (tmp_path / "conftest.py").write_text(IMPATIENT)
    (tmp_path / "test_slow.py").write_text("import time\ndef test_slow(nca):\n    time.sleep(1)\n")
    assert "s in test_slow" in pytest_in(tmp_path, "--nca-rng=0", "-n", workers).stdout
