"""How many independent values a run of correlated errors is worth.

A mean of squares is taken as its expectation times χ²(ν)/ν, where ν = 2 / its relative variance (Satterthwaite,
*An Approximate Distribution of Estimates of Variance Components*, 1946).
"""

from __future__ import annotations

import numpy as np
from scipy import fft

from gating._base.arguments import Floats

_WINDOW = 4  # lags are summed to this many correlation times, since later ones add only noise
_BATCHES = 20
_CAUTION = 1.3  # (t / z)² near the 1% tail, for a variance that rests on 20 batches


def _by_correlation(w: Floats) -> float:
    """For Gaussian errors ν = N (tr C₀)² / Σ ‖Cₗ‖², over the lags l of either sign.

    The autocovariances Cₗ are taken about zero, so that an error which lasts the whole run counts once.
    """
    N, k = w.shape
    size = fft.next_fast_len(2 * N, real=True)
    W = fft.rfft(w / np.sqrt((w**2).sum()), size, axis=0)
    squares = sum(fft.irfft(W[:, i] * W[:, j].conj(), size)[:N] ** 2 for i in range(k) for j in range(k))
    sums = 2 * np.cumsum(squares) - np.asarray(squares)[0]
    window = int(min(_WINDOW * k * sums[-1], N - 1))
    return float(N / sums[window])


def _by_batches(y: Floats) -> float:
    """From the spread of batch means, which also shows heavy tails and bursts."""
    means = np.array([part.mean() for part in np.array_split(y / y.mean(), min(_BATCHES, len(y)))])
    return 2 * len(means) / max(_CAUTION * float(means.var(ddof=1)), 1e-300)


def degrees_of_freedom(w: Floats, least: int = 1) -> float:
    """ν for the mean squared length of the rows of ``w``: the smaller of two estimates, and at most one a value."""
    y = (w**2).sum(axis=1)
    if len(w) < 2 or not 0 < y.sum() < np.inf:
        return float(least)
    return max(min(_by_correlation(w), _by_batches(y), float(w.size)), float(least))


def of_mean(dofs: list[float]) -> float:
    """ν for the plain average of independent runs' means."""
    return len(dofs) ** 2 / sum(1 / dof for dof in dofs)
