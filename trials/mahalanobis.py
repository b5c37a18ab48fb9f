"""Monte Carlo trials of thresholds. The tests run them small, and benchmarks/ in full."""

import numpy as np

from gating import mahalanobis


def correlated(rng, n, p):
    """Neighbouring columns have a correlation of 0.6."""
    index = np.arange(p)
    return rng.multivariate_normal(np.zeros(p), 0.6 ** abs(index[:, None] - index), n)


def flagged(rng, method, n, p, runs, options=None):
    """The shares that the 97.5% rule flags: of clean fitted rows, clean new rows, and new rows 6σ off in one column."""
    shares = []
    for _ in range(runs):
        X, new = correlated(rng, n, p), correlated(rng, 100, p)
        fit = mahalanobis.fit(X, method, **options or {})
        shares.append(
            [
                len(fit.outliers()) / n,
                *(fit.is_outlier(new + shift * np.eye(p)[0]).mean() for shift in (0, 6)),
            ]
        )
    return np.mean(shares, axis=0)


def unmasked(rng, n, p, wild, runs):
    """Move ``wild`` of n standard normal rows to radius 8: how often MCD finds all, and the share of others flagged."""
    shares = []
    for _ in range(runs):
        X = rng.normal(size=(n, p))
        X[:wild] *= 8 / np.linalg.norm(X[:wild], axis=1, keepdims=True)
        found = np.isin(np.arange(n), mahalanobis.fit(X, "mcd").outliers())
        shares.append([found[:wild].all(), found[wild:].mean()])
    return np.mean(shares, axis=0)
