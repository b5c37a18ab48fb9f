"""What `tune` and `diagnose` say where no Q and R will do."""

import re

import numpy as np
import pytest

import gating as g

MODEL = g.Model(g.RandomWalk(2, q=1), g.Position(std=2))


def walk():
    rng = np.random.default_rng(0)
    truth = np.cumsum(rng.normal(size=(600, 2)), axis=0)
    return truth, truth + rng.normal(0, 2, truth.shape)


@pytest.mark.parametrize("referenced", [False, True])
@pytest.mark.parametrize("fault", [None, "change"])
def test_only_a_fault_of_the_model_points_to_improve(fault, referenced):
    truth, z = walk()
    if fault:
        z[300:] += 2 * (z - truth)[300:]
    for judge in (g.tune, g.diagnose):
        text = " ".join(str(judge(MODEL, z, truth=truth if referenced else None)).split())
        assert ("gating improve" in text) == bool(fault), text


def test_a_bias_that_tuning_leaves_points_to_improve():
    _, z = walk()
    found = g.diagnose(MODEL, z + 0.5 * np.arange(600)[:, None])
    assert found.findings[0].cause == "bias"
    assert "gating improve" in found.findings[0].advice


def test_a_fit_to_a_reference_prints_its_true_errors():
    truth, z = walk()
    fit = g.tune(MODEL, z, truth=truth, holdout=0.5)
    errors = (g.estimate(fit.model, z).x - truth)[300:]
    rmse = re.search(r"held-out rows +300 +(\S+)", str(fit))[1]
    assert float(rmse) == pytest.approx(np.sqrt((errors**2).sum(axis=1).mean()), rel=0.01)
    assert "against the truth" not in str(g.tune(MODEL, z))
