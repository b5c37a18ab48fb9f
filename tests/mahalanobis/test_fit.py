import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import chi2
from sklearn.covariance import GraphicalLasso, MinCovDet

import gating as g
from gating import mahalanobis as mh
from trials.mahalanobis import correlated, flagged, unmasked

METHODS = ["sample", "ledoit-wolf", "ridge", "diagonal", "sparse", "pinv", "mcd"]
approx = pytest.approx


@pytest.fixture
def X():
    return correlated(np.random.default_rng(0), 60, 4)


def test_mcd_reports_an_exact_fit():
    fit = mh.fit([*((i, 2 * i) for i in range(7)), (1, 9), (5, 1), (23, -4)], "mcd")
    assert (fit.exact_fit, fit.outliers().tolist()) == (True, [7, 8, 9])
    assert "Exact fit" in str(fit)


@pytest.mark.parametrize("shift", [10, 1e4])
def test_mcd_withstands_a_large_cluster(shift):
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[:44] += shift
    assert set(range(44)) <= set(mh.fit(X, "mcd").outliers())


def test_mcd_on_a_long_table_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    X = correlated(rng, 2000, 4)
    X[:400] += 6 * np.array([1, -1, 1, -1])
    ours, theirs = mh.fit(X, "mcd"), MinCovDet(random_state=0).fit(X)
    assert ours.mean == approx(theirs.location_, abs=0.02)
    # Its versions differ in the factor that makes the covariance consistent.
    assert ours.cov / ours.cov.trace() == approx(theirs.covariance_ / theirs.covariance_.trace(), abs=0.01)
    assert ours.outliers()[:400].tolist() == list(range(400))
    assert len(ours.outliers()) - 400 == approx(0.025 * 1600, abs=20)


@pytest.mark.parametrize(("share", "shift"), [(0.3, 8), (0.48, 10), (0.48, 1e4)])
def test_mcd_on_a_long_table_withstands_a_large_cluster(share, shift):
    X, wild = np.random.default_rng(0).normal(size=(5000, 6)), int(5000 * share)
    X[:wild] += shift
    found = mh.fit(X, "mcd").outliers()
    assert found[:wild].tolist() == list(range(wild))
    assert len(found) - wild < 0.04 * (5000 - wild)


def test_mcd_on_a_long_table_finds_an_exact_fit_in_many_columns():
    X = np.random.default_rng(0).normal(size=(4000, 12))
    X[800:, 0] = X[800:, 1:].sum(axis=1)
    fit = mh.fit(X, "mcd")
    assert (fit.exact_fit, fit.outliers()[:800].tolist()) == (True, list(range(800)))


def test_two_outliers_in_a_small_sample_do_not_mask_each_other():
    east = [5.1, 4.8, 5.3, 5, 4.7, 5.2, 4.9, 5.4, 5, 8.5, 9]
    north = [10.2, 9.7, 10, 10.4, 10.1, 9.6, 9.9, 10.3, 9.8, 13.5, 7]
    assert mh.fit(np.column_stack([east, north]), "mcd").outliers().tolist() == [9, 10]


def test_mcd_finds_four_outliers_among_twenty_rows():
    found, false = unmasked(np.random.default_rng(0), 20, 2, 4, 60)
    assert found >= 0.9
    assert false <= 0.05


@pytest.mark.parametrize(("n", "p"), [(6, 2), (10, 4), (20, 2), (25, 5)])
def test_mcd_spares_the_clean_rows_of_a_small_sample(n, p):
    assert flagged(np.random.default_rng(0), "mcd", n, p, 40)[0] <= 0.05


def test_a_rounded_total_is_not_a_crowd_of_outliers(X):
    assert len(mh.fit(np.column_stack([X, X[:, 0] + X[:, 1]]).round(3), "mcd").outliers()) < 6


def test_small_units_are_not_lost_rank():
    assert mh.known([0, 0], [1e4, 1e-14]).squared_distance([100, 1e-6]) == approx(101)


def test_a_point_off_the_support_is_reported():
    for fit in (mh.known([0, 0], [[1, 1], [1, 1]]), mh.fit([[-1, -1], [0, 0], [1, 1]], "pinv")):
        assert fit.off_subspace([50, -50]) == approx(70.71, abs=0.01)
        assert fit.is_outlier([[50, -50], [0.5, 0.5]]).tolist() == [True, False]
        with pytest.warns(g.GatingWarning, match="70.71"):
            assert fit.squared_distance([50, -50]) == approx(0)


@pytest.mark.parametrize("unit", [1, 1000])
def test_shrinkage_is_on_standardised_columns(unit):
    X = np.array([(-3, -2), (-2, -3), (-1, 1), (0, -1), (0, 1), (1, -1), (2, 3), (3, 2)]) * [unit, 1]
    assert mh.fit(X, "ledoit-wolf").squared_distance([0, 8]) == approx(22.177850)


def test_exact_thresholds(X):
    fit = mh.fit(X[:10, :2])
    assert (fit.threshold(0.99, new=False), fit.threshold(0.99)) == approx((5.927016, 21.406549))
    assert mh.known([0, 0], 1).threshold(0.99) == approx(9.210340)


def test_hbk(data):
    X = pd.read_csv(data / "classic/hbk.csv")[["X1", "X2", "X3"]]
    assert (mh.fit(X, "mcd").outliers() + 1).tolist() == list(range(1, 15))
    assert (mh.fit(X).outliers() + 1).tolist() == [12, 14]


@pytest.mark.parametrize("method", METHODS)
def test_units_origin_and_repetition_change_nothing(X, method):
    moved = (X + 50) * [1e-8, 1, 1e9, -3]
    fit, other = mh.fit(X, method), pickle.loads(pickle.dumps(mh.fit(moved, method)))
    np.testing.assert_allclose(other.squared_distance(moved), fit.squared_distance(X), rtol=1e-6)
    assert other.threshold(0.99) == approx(fit.threshold(0.99))
    assert other.condition == approx(fit.condition)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from(["sample", "pinv", "mcd"]))
def test_affine_invariance(seed, p, method):
    rng = np.random.default_rng(seed)
    X, A = rng.normal(size=(40, p)), np.linalg.qr(rng.normal(size=(p, p)))[0] * rng.uniform(0.1, 10, p)
    Y = X @ A.T + rng.normal(0, 100, p)
    np.testing.assert_allclose(
        mh.fit(Y, method).squared_distance(Y), mh.fit(X, method).squared_distance(X), rtol=1e-6
    )


def test_sparse_is_the_graphical_lasso(X):
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    np.testing.assert_allclose(
        mh.fit(Z, "sparse", penalty=0.2).cov, GraphicalLasso(0.2, enet_tol=1e-8).fit(Z).covariance_, atol=1e-3
    )


def test_beta_and_f_hold_their_rate_where_chi_squared_does_not():
    rng = np.random.default_rng(1)
    assert flagged(rng, "sample", 20, 8, 1500)[:2] == approx(0.025, abs=0.005)
    new = [mh.fit(correlated(rng, 20, 8)).squared_distance(correlated(rng, 20, 8)) for _ in range(100)]
    assert (np.array(new) > chi2.isf(0.025, 8)).mean() > 0.2


@pytest.mark.parametrize(
    ("method", "n", "p"),
    [("mcd", 75, 3), ("ledoit-wolf", 20, 30), ("ridge", 50, 8), ("diagonal", 50, 8), ("sparse", 50, 4)],
)
def test_approximate_thresholds(method, n, p):
    fitted, new, shifted = flagged(np.random.default_rng(2), method, n, p, 60)
    assert 0.005 < fitted < 0.05
    assert 0.005 < new < 0.05
    assert shifted > 0.6


def test_a_failed_cholesky_is_a_diagnosis(X):
    frame = pd.DataFrame(X, columns=list("abcd"))
    for bad, message in (
        (frame[:4], "4 rows are too few.*ledoit-wolf"),
        (frame.assign(e=0.1), "e never changes.*pinv"),
        (frame.assign(e=frame.a - 1e3 * frame.c), "a, c, e depend on each other.*pinv"),
    ):
        with pytest.raises(g.GatingError, match=message):
            mh.fit(bad)


def test_geometry_and_names(X):
    frame = pd.DataFrame(X, columns=list("abcd"))
    fit, shuffled = mh.fit(frame), frame[list("dcba")]
    squared, precision = fit.squared_distance(shuffled), np.linalg.inv(fit.cov)
    np.testing.assert_allclose(
        mh.pairwise(fit, X[:5], X), cdist(X[:5], X, "mahalanobis", VI=precision), atol=1e-12
    )
    np.testing.assert_allclose(g.Gaussian.from_precision(fit.mean, precision).squared_distance(X), squared)
    np.testing.assert_allclose(mh.by_direction(fit, X).sum(axis=1), squared)
    np.testing.assert_allclose(mh.by_variable(fit, shuffled).sum(axis=1), squared)
    assert mh.by_variable(fit, shuffled.iloc[0] + [0, 9, 0, 0]).idxmax() == "c"
    np.testing.assert_allclose(fit.squared_distance(mh.clip(fit, shuffled, 2)), np.minimum(squared, 4))


def test_a_fit_is_a_sensors_covariance(X):
    fit = mh.fit(X[:, :2], "mcd")
    np.testing.assert_array_equal(
        g.Model(g.RandomWalk(2, 1), g.Position(cov=fit)).sensors["sensor"].cov, fit.cov
    )
