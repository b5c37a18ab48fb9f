"""Tuning, diagnosing and drawing a model with modes or outliers."""

import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest

import gating as g
from gating.presenting.fits import noise_of
from trials.mode import DWELL, QS, SHARE, with_modes, with_outliers
from trials.simulate import STD, base_model


def said(result):
    return " ".join(str(result).split())


def test_a_fit_of_modes_prints_pickles_and_reports(tmp_path):
    model, z = with_modes(np.random.default_rng(0))
    fit = g.tune(model, z, free=["dwell", "share"])
    assert list(fit.parameters) == ["Q[0]", "Q[1]", "R[sensor]", "dwell", "share[1]"]
    assert "of the time, q = " in noise_of(fit)[1]
    assert json.loads(json.dumps(fit.to_dict()))["motion"]["share"] == fit.model.motion.share.tolist()
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    g.report(fit, tmp_path / "fit.html")
    assert "odds against the first mode" in (tmp_path / "fit.html").read_text()


def test_diagnose_names_the_mode_whose_q_is_wrong():
    _, z = with_modes(np.random.default_rng(0))
    modes = {"calm": g.ConstantVelocity(2, QS[0]), "rough": g.ConstantVelocity(2, QS[1] / 8)}
    verdict = g.diagnose(g.Model(g.Switching(modes, dwell=DWELL, share=SHARE), g.Position(std=STD)), z)
    assert verdict.findings[0].evidence == "Q[rough] is too small."
    assert 4 < verdict.findings[0].factor < 16
    assert verdict.plot().get_xlabel().startswith("Q[rough]")
    plt.close("all")


def test_a_sensors_own_outliers_replace_the_robust_stage():
    model, z = with_outliers(np.random.default_rng(0))
    fit = g.tune(model, z, free=["outliers[sensor]"])
    assert not fit.outliers
    assert fit.log_likelihood == pytest.approx(g.estimate(fit.model, z).log_likelihood)
    assert fit.model.sensors["sensor"].outliers.share == pytest.approx(0.05, abs=0.025)
    assert "outliers in" in said(fit)
    assert "factor on R" in said(fit)


def test_a_model_at_fault_points_to_improve():
    rng = np.random.default_rng(0)
    z = with_modes(rng)[1]
    assert "gating improve" in said(g.tune(base_model(), with_outliers(rng)[1], robust=False))
    assert "gating improve" in said(g.diagnose(base_model(), z))
    assert g.diagnose(base_model(), with_outliers(rng)[1]).findings[0].remedy.kind == "gate"


def test_the_picture_stacks_the_modes():
    model, z = with_modes(np.random.default_rng(0), steps=200)
    run = g.estimate(model, z)
    _, ax = run.plot()
    assert [own.get_text()[:6] for own in ax.get_legend().get_texts()] == ["mode 0", "mode 1"]
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert np.isin(run.modes[:, 0], heights).all()
    with pytest.raises(g.GatingError, match="no modes"):
        g.plots.modes(g.estimate(base_model(), z))
    plt.close("all")


def test_a_state_is_unobserved_only_if_no_mode_shows_it():
    motion = g.Switching([g.RandomWalk(2, 1), g.ConstantVelocity(2, 1), g.CoordinatedTurn(1, 1e-3)], dwell=30)
    z = with_modes(np.random.default_rng(0), steps=100)[1]
    assert "do not observe" not in said(g.check(g.estimate(g.Model(motion, g.Position(std=STD)), z)))
    motion = g.Switching([g.ConstantVelocity(2, q) for q in QS], dwell=30)
    blind = g.estimate(g.Model(motion, g.Velocity(std=STD)), z, prior=g.Gaussian([0, 0, 0, 0], 9))
    assert "barely observe, x, y, or" in said(g.check(blind))


def test_a_misspelt_setting_lists_those_of_the_modes():
    with pytest.raises(g.GatingError, match=r"with a sensor.*dwell, share\[1\]"):
        g.tune(*with_modes(np.random.default_rng(0), steps=20), free=["dwel"])
