import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gating as g
from gating.testing import assert_consistent, assert_no_worse
from trials import datasets
from trials.check import base, regression_alarms


def test_the_example_project_passes_and_catches_each_bug(tmp_path):
    project = shutil.copytree(Path(__file__).parents[1] / "examples/regression", tmp_path / "project")

    def run(*flags):
        command = [sys.executable, "-B", "-m", "pytest", "-q", *flags]
        return subprocess.run(command, cwd=project, capture_output=True, text=True, check=False).stdout

    assert "2 passed" in run("--update-baselines")
    assert "2 passed" in run()
    source = (project / "radar_filter.py").read_text()
    for old, new, message in (
        ("[4.0, 1e-5]", "[1.0, 0.25e-5]", "R is likely too small"),
        ("Q_DENSITY = 0.5", "Q_DENSITY = 0.05", "Q is likely too small"),
        (", residual=residual", "", "wrapping of angles"),
        ("DT = 0.5", "DT = 0.2", "Q is likely too small"),
    ):
        (project / "radar_filter.py").write_text(source.replace(old, new))
        output = run()
        assert "2 failed" in output
        assert message in " ".join(output.replace("\nE ", " ").split())
        assert "worse than its baseline" in output


def test_the_plugin_imports_nothing_heavy():
    code = "import sys, gating.testing.plugin; print(*{'numpy', 'scipy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_a_short_log_fails():
    log = g.Innovations.from_nis(np.random.default_rng(0).chisquare(2, 60), 2)
    with pytest.raises(AssertionError, match="too short"):
        assert_consistent(log)
    assert assert_consistent(log, must_detect=3).status == "consistent"


def test_underconfidence_can_be_allowed():
    run = base(np.random.default_rng(0), r=4)
    assert assert_consistent(run, allow_underconfidence=True).status == "inconsistent"
    with pytest.raises(AssertionError, match="r_too_large"):
        assert_consistent(run)


def test_false_alarms_are_rare_and_a_regression_is_caught():
    rng = np.random.default_rng(0)
    assert (regression_alarms(rng, 400) <= 3 / 400).all()
    assert (regression_alarms(rng, 20, true_r=1.7) >= 0.9).all()


def test_a_baseline_suits_a_real_log_that_is_never_consistent(data, tmp_path):
    path = tmp_path / "ship.json"
    assert_no_worse(datasets.ship_run(data, 0.06, 18), path, update=True)
    assert_no_worse(datasets.ship_run(data, 0.061, 18.5), path)
    with pytest.raises(AssertionError, match="overconfident"):
        assert_no_worse(datasets.ship_run(data, 0.06, 9), path)
