"""Joint probabilistic data association, in whole runs."""

import numpy as np
import pytest

import gating as g
from trials import jpda as trials


def tracker(**settings):
    given = {"detection_probability": trials.PD, "clutter_density": 2e-3, "association": "jpda"} | settings
    return g.Tracker(trials.MODEL, birth=trials.BIRTH, **given)


def test_one_update_is_the_textbook_mixture():
    scans = trials.scene(np.random.default_rng(0), trials.PARALLEL, 2e-3)[1][: trials.CLEAN]
    own = tracker(gate=g.Gate(0.99, on_reject="coast"))
    own.run(scans)
    prior = own.predict(trials.CLEAN)
    z = prior.x[:, :2].mean(axis=0) + np.array([[1.0, 0], [-2, 5], [3, -6]])
    S = prior.P[:, :2, :2] + trials.STD**2 * np.eye(2)
    residual, K = z - prior.x[:, None, :2], prior.P[:, :, :2] @ np.linalg.inv(S)
    nis = np.einsum("tji,tik,tjk->tj", residual, np.linalg.inv(S), residual)
    density = np.exp(-nis / 2) / (2 * np.pi * np.linalg.det(S)[:, None] ** 0.5) * (nis < 9.2103)
    beta, beta_0 = trials.enumerated(trials.PD * density / 2e-3 / (1 - 0.99 * trials.PD))
    after = own.step(trials.CLEAN, z)
    assert len(after.track) == 2
    for k in range(2):
        mean = beta[k] @ residual[k]
        spread = (beta[k] * residual[k].T) @ residual[k] - np.outer(mean, mean)
        np.testing.assert_allclose(after.x[k], prior.x[k] + K[k] @ mean, atol=1e-9)
        P = prior.P[k] + K[k] @ (spread - (1 - beta_0[k]) * S[k]) @ K[k].T
        np.testing.assert_allclose(after.P[k], P, atol=1e-9)


def test_it_keeps_identities_that_nearest_neighbour_loses():
    rng = np.random.default_rng(1)
    scenes = [trials.scene(rng, trials.CROSSING, 2e-3) for _ in range(20)]
    jpda, gnn = (
        np.mean([trials.judge(truth, trials.ours(scans, 2e-3, kind)) for truth, scans in scenes], axis=0)
        for kind in ("jpda", "gnn")
    )
    assert jpda[0] < 0.8 * gnn[0]
    assert jpda[1] >= 0.85 > gnn[1]


def test_it_follows_stone_soups():
    pytest.importorskip("stonesoup")
    truth, scans = trials.scene(np.random.default_rng(2), trials.CROSSING, 2e-4)
    ours, theirs = trials.ours(scans, 2e-4), trials.stone_soup(scans, 2e-4, trials.CROSSING)
    assert trials.judge(truth, ours) == pytest.approx(trials.judge(truth, theirs), rel=0.1)


def test_clutter_alone_confirms_hardly_a_track():
    rng = np.random.default_rng(3)
    scans = [(t, rng.uniform(0, 250, (rng.poisson(125), 2))) for t in range(300)]
    assert tracker().run(scans).to_frame().track.nunique() <= 1


def test_a_track_ends_after_its_target():
    rng, ages = np.random.default_rng(4), []
    for _ in range(5):
        own = tracker()
        own.run([(t, rng.normal(150, 3, (1, 2))) for t in range(30)])
        steps = [own.step(t, rng.uniform(0, 300, (rng.poisson(180), 2))) for t in range(30, 90)]
        ages.append(sum(0 in step.track for step in steps))
    assert 0 < np.median(ages) < 30


def test_it_needs_the_clutter():
    with pytest.raises(g.GatingError, match="detection_probability and clutter_density"):
        tracker(detection_probability=None, clutter_density=None)
