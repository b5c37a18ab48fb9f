import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

import gating as g
from gating import mahalanobis as mh
from trials.mahalanobis import correlated


def test_sweat(data):
    test = mh.hotelling(pd.read_csv(data / "classic/sweat.csv"), [4, 50, 10])
    assert (test.statistic, test.f, test.pvalue) == pytest.approx((9.738773, 2.904546, 0.064928), abs=1e-6)


def test_hotelling_holds_its_rate_and_has_power():
    rng = np.random.default_rng(0)
    tests = [
        [mh.hotelling(correlated(rng, 12, 4), [shift, 0, 0, 0]).pvalue < 0.05 for shift in (0, 1.5)]
        for _ in range(800)
    ]
    assert np.mean(tests, axis=0) == pytest.approx([0.05, 0.99], abs=0.025)


@pytest.mark.parametrize("size", [1, 4])
def test_both_phases_hold_their_rate(size):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(500):
        chart = mh.T2Chart(correlated(rng, 12 * size, 3), alpha=0.05, subgroup=size)
        alarms.append(
            [len(own.alarms) / 12 for own in (chart.reference, chart.monitor(correlated(rng, 12 * size, 3)))]
        )
    assert np.mean(alarms, axis=0) == pytest.approx(0.05, abs=0.012)


def test_an_alarm_names_its_variable():
    frame = pd.DataFrame(correlated(np.random.default_rng(0), 300, 3), columns=["flow", "heat", "load"])
    frame.loc[250:254, "heat"] += 3
    alarms = mh.T2Chart(frame[:200], subgroup=5).monitor(frame[200:]).alarms
    assert [(alarm.index, alarm.variables[0]) for alarm in alarms] == [(10, "heat")]


def test_classify_matches_scikit_learn():
    rng = np.random.default_rng(0)
    groups = [correlated(rng, n, 3) * scale + scale for n, scale in ((40, 1), (70, 2), (30, 0.5))]
    X, y = np.vstack(groups), np.repeat(range(3), [40, 70, 30])
    priors, biased = np.bincount(y), [g.Gaussian(own.mean(axis=0), np.cov(own.T, ddof=0)) for own in groups]
    lda = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    np.testing.assert_allclose(mh.classify(X, biased, priors, shared=True), lda.predict_proba(X), atol=1e-10)
    qda = QuadraticDiscriminantAnalysis(store_covariance=True).fit(X, y)
    np.testing.assert_allclose(
        mh.classify(X, list(map(g.Gaussian, qda.means_, qda.covariance_)), priors),
        qda.predict_proba(X),
        atol=1e-10,
    )
    mixture = GaussianMixture(3, random_state=0).fit(X)
    parts = list(map(g.Gaussian, mixture.means_, mixture.covariances_))
    np.testing.assert_allclose(mh.classify(X, parts, mixture.weights_), mixture.predict_proba(X), atol=1e-10)
    np.testing.assert_allclose(
        mh.classify(X, list(map(mh.fit, groups)), priors, shared=True), lda.predict_proba(X), atol=0.02
    )
