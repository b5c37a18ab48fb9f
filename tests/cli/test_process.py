"""Damage and signals from outside."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

KERNEL = """
from gating._kernels.compile import kernel

@kernel
def twice(x):
    return 2 * x + 0.5

print(twice(3.0))
"""


def test_a_cached_kernel_with_zeros_inside_is_compiled_again(tmp_path):
    (tmp_path / "own.py").write_text(KERNEL)
    settings = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, "text": True}
    assert subprocess.check_output([sys.executable, tmp_path / "own.py"], **settings) == "6.5\n"
    (entry,) = tmp_path.rglob("*twice*.nbc")
    data = entry.read_bytes()
    at = data.index(b"ELF") + 60
    entry.write_bytes(data[:at] + bytes(1024) + data[at + 1024 :])
    assert subprocess.check_output([sys.executable, tmp_path / "own.py"], **settings) == "6.5\n"


def test_sigterm_leaves_no_draft(tmp_path):
    code = (
        "import pathlib, time, gating.cli, gating.__main__\nfrom gating.io.output import claim\n"
        "def app(**_):\n    with claim(pathlib.Path('x.csv')).open(): time.sleep(60)\n"
        "gating.cli.app = app\ngating.__main__.main()"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as child:
        while not any(tmp_path.iterdir()) and child.poll() is None:
            time.sleep(0.05)
        child.send_signal(signal.SIGTERM)
    assert (child.returncode, list(tmp_path.iterdir())) == (143, [])


def test_standard_input_is_never_overwritten(tmp_path):
    (path := tmp_path / "f.csv").write_text(text := "t,x\n0,1\n1,2\n")
    with path.open() as source:
        words = ["filter", "-", "--q", "1", "--std", "1", "--out", path, "--force"]
        done = subprocess.run([sys.executable, "-m", "gating", *words], stdin=source, capture_output=True)
    assert (done.returncode, path.read_text()) == (2, text)


def test_running_out_of_memory_is_bad_input(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("gating.jobs.outliers.read_table", lambda *_, **__: np.empty(2**58))
    assert "memory" in cli("outliers x.csv", code=2)


@pytest.mark.parametrize("name", ["StashKey", "Config", "Parser"])
def test_the_plugin_loads_in_a_pytest_that_lacks_newer_names(name):
    code = f"import pytest; del pytest.{name}; import gating.testing.plugin"
    subprocess.run([sys.executable, "-c", code], check=True)
