"""No factor mends a Q or an R that is 0."""

import numpy as np
import pandas as pd
import pytest
from filterpy.kalman import KalmanFilter
from matplotlib.figure import Figure
from typer.testing import CliRunner

import gating as g
from gating.cli import app

RNG = np.random.default_rng(0)
Z = np.cumsum(RNG.normal(size=(600, 2)), axis=0) + RNG.normal(0, 2, (600, 2))
MODELS = {
    "R is 0,": g.Model(g.RandomWalk(2, 1), g.Position(std=0)),
    "R is 0 for y,": g.Model(g.RandomWalk(2, 1), g.Position(std=[2, 0])),
    "Q is 0,": g.Model(g.RandomWalk(2, 0), g.Position(std=2)),
}


@pytest.mark.parametrize("judge", [lambda model: g.check(g.estimate(model, Z)), lambda m: g.diagnose(m, Z)])
@pytest.mark.parametrize("zero", MODELS)
def test_the_zero_is_named_and_has_no_factor(zero, judge):
    verdict = judge(MODELS[zero])
    assert verdict.findings[0].advice.startswith(zero)
    assert verdict.to_dict()["summary"].startswith(zero)
    assert not any(found.factor or found.cause == "bias" for found in verdict.findings)
    assert verdict.plot(ax=Figure().subplots()).has_data()


@pytest.mark.parametrize(
    "motion", [g.ConstantVelocity(2, 0), g.CoordinatedTurn(0, 0), g.LinearMotion(np.eye(2), np.zeros((2, 2)))]
)
def test_each_motion_shows_its_zero(motion):
    size = motion._size
    model = g.Model(motion, g.LinearSensor(np.eye(2, size), std=2))
    (source,) = g.estimate(model, Z[:5], prior=g.Gaussian(np.ones(size), 1.0)).innovations._sources
    assert (source.zero_Q, source.zero_R) == (True, ())


def test_a_zero_is_never_too_large():
    smooth = np.cumsum(np.convolve(np.random.default_rng(0).normal(size=600), np.ones(5) / 5))
    (found,) = g.check(g.estimate(g.Model(g.RandomWalk(1, 4), g.Position(std=0)), smooth)).findings
    assert (found.cause, found.factor) == ("underconfident", None)


def test_the_other_component_keeps_its_factor():
    z = np.column_stack([Z[:, 0], np.cumsum(np.random.default_rng(1).normal(size=600))])
    (found,) = g.check(g.estimate(g.Model(g.RandomWalk(2, 1), g.Position(std=[0.5, 0])), z)).findings
    assert (found.cause, found.component) == ("r_too_small", "x")
    assert found.factor > 1


@pytest.mark.parametrize("command", [["filter"], ["track", "--birth-speed", "5"]])
def test_commands(tmp_path, command):
    path = tmp_path / "z.csv"
    pd.DataFrame({"t": np.arange(600), "x": Z[:, 0], "y": Z[:, 1]}).to_csv(path, index=False)
    result = CliRunner().invoke(app, [*command, str(path), "--std", "0", "--q", "30"])
    text = " ".join(result.output.split())
    assert "R is 0, and no factor mends zero" in text
    assert "multiply" not in text.lower()


@pytest.mark.parametrize("gate", [None, 0.99])
@pytest.mark.parametrize("letter", "QR")
def test_a_watched_filter_shows_its_zero(letter, gate):
    kf = KalmanFilter(1, 1)
    kf.H[:], kf.R[:] = 1, 4
    getattr(kf, letter)[:] = 0
    with g.watch(kf, gate=gate) as log:
        kf.batch_filter(Z[:, 0])
    verdict = g.check(log)
    assert verdict.findings[0].advice.startswith(f"{letter} is 0")
    assert "multiply" not in str(verdict).lower()


def test_a_true_zero_leaves_the_factor_on_the_other_noise():
    z = np.random.default_rng(0).normal(0, 3, 600)
    (found,) = g.diagnose(g.Model(g.RandomWalk(1, 0), g.Position(std=1)), z).findings
    assert found.cause == "r_too_small"
    assert found.factor == pytest.approx(z.var(ddof=1), rel=0.02)
