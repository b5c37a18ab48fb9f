"""A watched IMMEstimator gives the log of the same Switching model."""

import warnings

import numpy as np
import pytest
from filterpy.kalman import InformationFilter

import gating as g
from trials.mode import filterpy_imm, follow, with_modes
from trials.oracles import assert_close

PRIOR = g.Gaussian(np.zeros(4), 100)


@pytest.mark.parametrize("gate", [None, 0.9, g.Gate(0.9, "coast"), g.Gate.per_axis(2)])
def test_the_log_and_the_estimates_are_those_of_switching(gate):
    model, z = with_modes(np.random.default_rng(0), steps=150)
    z[70] += 25
    imm = filterpy_imm(PRIOR)
    with g.watch(imm, gate=gate) as log:
        found = follow(imm, z)
    run = g.estimate(model, z, t=np.arange(1.0, 151), prior=PRIOR, t0=0, gate=gate)
    assert log.rejected.any() == (gate is not None)
    for theirs, ours in zip(found, (run.x, run.P, run.modes), strict=True):
        assert_close(theirs, ours, 1e-7)
    for column in ("nis", "dof", "accepted", "residual", "S"):
        assert_close(getattr(log, column), getattr(run.innovations, column), 1e-7)


def test_watching_changes_no_result_and_the_log_is_chi_square():
    z = with_modes(np.random.default_rng(0))[1]
    log = g.watch(imm := filterpy_imm(PRIOR))
    for watched, plain in zip(follow(imm, z), follow(filterpy_imm(PRIOR), z[:50]), strict=True):
        np.testing.assert_array_equal(watched[:50], plain)
    assert log.nis.mean() == pytest.approx(2, abs=3 * 2 / len(z) ** 0.5)
    assert g.check(log).status == "consistent"


def test_a_far_outlier_is_rejected_and_harms_nothing():
    model, z = with_modes(np.random.default_rng(0), steps=40)
    z[20] += 2e6
    log = g.watch(imm := filterpy_imm(PRIOR), gate=0.99)
    x = follow(imm, z)[0]
    run = g.estimate(model, z, t=np.arange(1.0, 41), prior=PRIOR, t0=0, gate=0.99)
    assert log.rejected[20]
    assert_close(x, run.x, 1e-7)
    assert_close(log.nis, run.innovations.nis, 1e-6)


def test_a_missing_row_is_a_trap_and_the_advice_mends_it():
    model, z = with_modes(np.random.default_rng(0), steps=20)
    log = g.watch(imm := filterpy_imm(PRIOR))
    follow(imm, z[:10])
    with pytest.warns(g.GatingWarning, match="nothing was measured"):
        follow(imm, [None])
    assert np.isnan(log.nis[-1])

    g.watch(imm := filterpy_imm(PRIOR))
    follow(imm, z[:10])
    imm.predict()
    imm.mu = imm.cbar
    imm._compute_mixing_probabilities()
    z[10] = np.nan
    with warnings.catch_warnings(action="error"):
        modes = follow(imm, z[11:])[2]
    assert_close(modes, g.estimate(model, z, t=np.arange(1.0, 21), prior=PRIOR, t0=0).modes[11:], 1e-7)


def test_every_mode_is_looked_at():
    imm = filterpy_imm(PRIOR)
    imm.filters[1].Q = 4.0
    with g.watch(imm), pytest.warns(g.GatingWarning, match="Q is a single number"):
        imm.predict()
    imm.filters[1] = InformationFilter(4, 2)
    with pytest.raises(g.GatingError, match="InformationFilter is not supported"):
        g.watch(imm)
