"""Loggers write the largest float for "no value". Any RuntimeWarning fails these tests."""

import numpy as np
import pytest

import gating as g
from gating import mahalanobis as mh
from gating import metrics
from gating.gaussian import nis
from gating.mahalanobis.estimators import METHODS
from gating.mahalanobis.listing import outlying
from trials.mahalanobis import correlated

HUGE = 1.797e308


@pytest.fixture
def X():
    return correlated(np.random.default_rng(0), 40, 3) / 10


def spoilt(X, value=HUGE):
    X = X.copy()
    X[7, 1] = value
    return X


@pytest.mark.parametrize("value", [HUGE, -HUGE, 1e160, 1e100, 3.4e38, 1e25])
def test_mcd_lists_the_cell(X, value):
    fit = mh.fit(spoilt(X, value), "mcd")
    worst = outlying(fit, 0.975).rows[0]
    assert (worst.line, worst.variables) == (7, ("column 1",))
    assert fit.cov.max() < 0.02


def test_mcd_lists_whole_rows_and_cells_off_an_exact_fit(X):
    X[:, 2] = X[:, 0] + X[:, 1]
    X[3] = HUGE
    fit = mh.fit(spoilt(X), "mcd")
    assert fit.exact_fit
    assert {row.line for row in outlying(fit, 0.9999).rows} == {3, 7}


def test_what_cannot_list_the_cell_names_it(X):
    calls = [lambda X, method=method: mh.fit(X, method) for method in METHODS if method != "mcd"]
    for call in (*calls, mh.T2Chart, lambda X: mh.hotelling(X, 0)):
        with pytest.raises(g.GatingError, match=r"Column 1 holds 1.797e\+308 in row 7"):
            call(spoilt(X))
    X[:30, 0] = HUGE
    with pytest.raises(g.GatingError, match="Column 0 holds"):
        mh.fit(X, "mcd")


@pytest.mark.parametrize("options", [{}, {"method": "pinv", "rank": 2}])
def test_a_new_row_is_infinitely_far(X, options):
    fit, bad = mh.fit(X, **options), spoilt(X)
    assert fit.is_outlier(bad)[7]
    assert fit.squared_distance(bad)[7] == mh.by_direction(fit, bad)[7].sum() == np.inf
    assert mh.by_variable(fit, bad)[7].sum() == np.inf
    np.testing.assert_allclose(mh.clip(fit, bad, 2), mh.clip(fit, spoilt(X, 1e12), 2), atol=1e-9)


def test_plain_gaussians(X):
    gaussian, bad = g.Gaussian([0, 0, 0], 0.01), spoilt(X)
    assert gaussian.whiten([HUGE, 1, -HUGE]).tolist() == [np.inf, 10, -np.inf]
    assert gaussian.distance(np.tile(bad, (30, 1)))[7] == -gaussian.logpdf(bad[7]) == np.inf
    assert nis(bad, 0.01)[7] == mh.pairwise(gaussian, bad, X)[7, 0] == np.inf
    for call in (lambda: mh.classify(bad, [gaussian, mh.fit(X)]), lambda: mh.pairwise(gaussian, bad)):
        with pytest.raises(g.GatingError, match="Row 7 of x is too far"):
            call()


@pytest.mark.parametrize("size", [1, 4])
def test_a_chart_raises_an_alarm(X, size):
    bad = spoilt(X)
    bad[6, 1] = HUGE
    last = mh.T2Chart(X, subgroup=size, alpha=1e-6).monitor(bad).alarms[-1]
    assert (last.index, last.statistic, last.variables) == (7 // size, np.inf, ("column 1",))
    assert mh.hotelling(X, HUGE).pvalue == 0


def test_metrics_count_a_miss_and_a_false_track(X):
    for some in (X[7:10], X[7:]):
        bad = spoilt(X)[7:][: len(some)]
        assert metrics.gospa(some, bad, 2) == metrics.Gospa(2, 0, 2, 2)
    scores = metrics.evaluate([([1], [[0, 0, 0]])], [([1], [[0, 0, HUGE]], [np.eye(3) / 4])], 2)
    assert scores.summary["nees"] == np.inf
    with pytest.raises(g.GatingError, match="too large"):
        metrics.ospa(X, X, HUGE)
