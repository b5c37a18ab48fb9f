"""Residuals that predict the next ones."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from gating._base import chi2
from gating._base.arguments import Floats
from gating.diagnostics.distribution import long_run_variance
from gating.diagnostics.sample import Sample

LAGS = 10  # the most lags of autocorrelation tested


@dataclass(frozen=True, eq=False)
class Correlation:
    """The correlation of residuals ``lag`` rows apart."""

    lag: int
    products: Floats
    norm: float

    @property
    def value(self) -> float:
        return float(self.products.sum()) / self.norm

    @property
    def error(self) -> float:
        """The standard error. It is self-normalised, so it holds whatever the residuals' variances."""
        return max(math.sqrt(self.products @ self.products) / self.norm, 1e-12)

    def score(self, allowed: float = 0.0) -> float:
        """Standard errors beyond the allowed size, with the correlation's sign."""
        return math.copysign(max(abs(self.value) - allowed, 0.0) / self.error, self.value)

    def interval(self, alpha: float) -> tuple[float, float]:
        batched = math.sqrt(long_run_variance(self.products)[0] * len(self.products)) / self.norm
        half = float(ndtri(1 - alpha / 2)) * max(self.error, batched)
        return max(self.value - half, -1.0), min(self.value + half, 1.0)


def correlations(sample: Sample, lags: int, component: int | None = None) -> list[Correlation]:
    """Lags 1 to ``lags``, for one component or for all together. Rows that were not kept count as 0."""
    assert sample.z is not None
    z = sample.z if component is None else sample.z[component : component + 1]
    z = np.where(sample.kept & ~np.isnan(z), z, 0.0)
    kept, track = sample.kept, sample.log.track
    mean_square = float(np.einsum("ij,ij->", z, z)) / max(int(kept.sum()), 1)
    result = []
    for lag in range(1, lags + 1):
        products, pairs = np.einsum("ij,ij->j", z[:, lag:], z[:, :-lag]), kept[lag:] & kept[:-lag]
        if track is not None:
            pairs &= track[lag:] == track[:-lag]
            products *= pairs
        result.append(Correlation(lag, products, max(np.count_nonzero(pairs) * mean_square, 1e-300)))
    return result


def find_correlation(sample: Sample, level: float, tolerance: float) -> tuple[Correlation, int | None] | None:
    """The correlation that fails the test, and its component if it lies in just one.

    Half of the level goes to lag 1, where a wrong Q or R shows most. The rest is shared by each
    component's lag 1, the sum over lags (slow swings) and the sum of squares (oscillation).
    """
    assert sample.z is not None
    allowed = math.log(tolerance) / 2  # about what Q and R give when both are off by the tolerance
    pooled = correlations(sample, max(1, min(LAGS, int(sample.kept.sum()) // 10)))
    scores = np.array([correlation.score(allowed) for correlation in pooled])
    if 2 * ndtr(-abs(scores[0])) < level / 2:
        return pooled[0], None
    slow = 2 * ndtr(-abs(scores.sum()) / math.sqrt(len(scores)))
    if min(slow, chi2.sf(scores @ scores, len(scores))) < level / 6:
        return pooled[int(abs(scores).argmax())], None
    for component in range(len(sample.z) if len(sample.z) > 1 else 0):
        (single,) = correlations(sample, 1, component)
        if 2 * ndtr(-abs(single.score(allowed))) < level / 6 / len(sample.z):
            return single, component
    return None
