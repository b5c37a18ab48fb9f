"""The law of a sum of NIS values: exactly χ² with no gate, and matched by three moments behind one."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammainc, gammaincc, gammaincinv, ndtr, ndtri

from gating._base import chi2
from gating._base.arguments import Floats, Ints

_BATCHES = 20  # the most batch means in a long-run variance
_ORDERS = np.arange(1, 4)[:, None]  # of the moments of the truncated χ²


@dataclass(frozen=True, eq=False)
class SumOfNis:
    """The total over rows that passed a gate, when the true S is ``scale`` times the filter's."""

    dof: Ints
    rows: Ints
    """How many rows have each of those degrees of freedom."""
    limit: Floats
    """The gate's threshold for each."""
    per_axis: bool = False
    one_component: bool = False
    """The total is of one component's ν²/σ², not of NIS."""
    spread: float = 1.0
    """How many times larger the variance is than for independent terms."""

    @property
    def count(self) -> int:
        return int(self.rows.sum())

    def cumulants(self, scale: float = 1.0) -> tuple[float, float, float]:
        mean, variance, third = self._in_units_of(scale := float(scale))
        return mean * scale, variance * scale * scale, third * scale * scale * scale

    def _in_units_of(self, scale: float) -> tuple[float, float, float]:
        """The cumulants of the total over ``scale``, which do not overflow."""
        dof = np.ones_like(self.dof) if self.per_axis else self.dof
        terms = self.rows * (self.dof if self.per_axis and not self.one_component else 1)
        # E[dᵏ] = m (m + 2) … (m + 2k − 2) Fₘ₊₂ₖ / Fₘ. One component has 1 · 3 … in place of the product.
        rising = np.cumprod((1 if self.one_component else dof) + 2.0 * (_ORDERS - 1), axis=0)
        limit = self.limit / scale
        a, b, c = rising * chi2.cdf(limit, dof + 2 * _ORDERS) / chi2.cdf(limit, dof)
        return (
            float(terms @ a),
            float(terms @ (b - a * a)) * self.spread,
            float(terms @ (c - 3 * a * b + 2 * a**3)) * self.spread**2,
        )

    def _gamma(self, scale: float) -> tuple[float, float, float]:
        """The mean, the standard deviation and the skewness."""
        mean, variance, third = self._in_units_of(scale)
        return mean * scale, math.sqrt(variance) * scale, third / variance**1.5

    def tails(self, total: float, scale: float = 1.0) -> tuple[float, float]:
        """The chances of a total below this one, and above it."""
        mean, std, skew = self._gamma(scale)
        z = (total - mean) / std
        if abs(skew) < 1e-4:
            return float(ndtr(z)), float(ndtr(-z))
        shape = 4 / skew**2
        x = max(shape + 2 * z / skew, 0.0)
        low, high = float(gammainc(shape, x)), float(gammaincc(shape, x))
        return (low, high) if skew > 0 else (high, low)

    def quantile(self, probability: float) -> float:
        mean, std, skew = self._gamma(1.0)
        if abs(skew) < 1e-4:
            return float(mean + std * ndtri(probability))
        shape = 4 / skew**2
        x = gammaincinv(shape, probability if skew > 0 else 1 - probability)
        return max(float(mean + std * (x - shape) * skew / 2), 0.0)

    def p_value(self, total: float, tolerance: float = 1.0) -> float:
        """Two-sided, against any scale within the tolerance."""
        return min(1.0, 2 * self.tails(total, 1 / tolerance)[0], 2 * self.tails(total, tolerance)[1])

    def _solve(self, rising: Callable[[float], float], total: float) -> float:
        """The scale at which a rising function of it is 0. Infinite if the gate hides every larger one."""
        if total <= 0:
            return 0.0
        guess = total / self.cumulants()[0]
        low, high = guess / 1e3, min(guess * 1e6, 1e3 * float(self.limit.max()))
        if not rising(high) > 0:
            return math.inf
        if rising(low) >= 0:
            return 0.0
        return math.exp(brentq(lambda x: rising(math.exp(x)), math.log(low), math.log(high), xtol=1e-7))

    def scale_for(self, total: float) -> float:
        """The scale at which this total is the expected one."""
        return self._solve(lambda scale: self.cumulants(scale)[0] - total, total)

    def scale_exceeding(self, total: float, probability: float) -> float:
        """The scale at which this total is exceeded with the given probability."""
        return self._solve(lambda scale: self.tails(total, scale)[1] - probability, total)

    def interval(self, values: Floats, alpha: float) -> tuple[float, float]:
        """A confidence interval for the scale, widened for whatever correlation the values show."""
        total = float(values.sum())
        scale = self.scale_for(total)
        law = self
        if 0 < scale < math.inf:
            widening = long_run_variance(values)[0] * len(values) / self.cumulants(scale)[1]
            law = replace(self, spread=self.spread * max(widening, 1.0))
        return law.scale_exceeding(total, alpha / 2), law.scale_exceeding(total, 1 - alpha / 2)


def long_run_variance(values: Floats) -> tuple[float, int]:
    """N times the variance of the mean, from the means of batches, and its degrees of freedom."""
    batches = min(_BATCHES, len(values) // 4)
    if batches < 2:
        return 0.0, max(len(values) - 1, 1)
    edges = np.arange(batches + 1) * len(values) // batches
    sizes = np.diff(edges)
    means = np.add.reduceat(values, edges[:-1]) / sizes
    return float(sizes @ (means - values.mean()) ** 2) / (batches - 1), batches - 1
