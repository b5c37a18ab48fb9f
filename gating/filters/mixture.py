"""Quantile residuals, which make a prediction that is a mixture of Gaussians as testable as a single one.

For each component of z in turn, take the mixture's distribution function given the components before it, and map
that through the normal quantile. If the prediction is right, the results are independent and standard normal, so
their sum of squares is χ². For one Gaussian they are the whitened residuals. All tails are taken in logarithms.
"""

from __future__ import annotations

import math
from typing import Self

import numpy as np

from gating._kernels.compile import inline, part
from gating._kernels.fields import Array, Integer, Number, Pointer
from gating._kernels.structs import Struct

_LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
_ASYMPTOTIC = -30.0
"""Below this, erfc nears underflow and its series is exact to rounding."""


@inline
def log_add(a: float, b: float) -> float:
    """ln(eᵃ + eᵇ)."""
    return max(a, b) + math.log1p(math.exp(-abs(a - b))) if max(a, b) > -math.inf else -math.inf


@part
def _log_normal_cdf(x: float) -> float:
    if x > _ASYMPTOTIC:
        return math.log(0.5 * math.erfc(-x / math.sqrt(2)))
    r = 1 / (x * x)
    return -x * x / 2 - math.log(-x) - _LOG_ROOT_2PI + math.log1p(r * (-1 + r * (3 + r * (-15 + r * 105))))


@part
def _normal_quantile(log_p: float) -> float:
    """For p up to a half, by Newton's steps on ln Φ, which is concave."""
    t = math.sqrt(-2 * log_p)
    x = (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t  # Hastings' guess, good to 0.003
    for _ in range(3 if t < 1e7 else 0):
        log_cdf = _log_normal_cdf(x)
        x += (log_p - log_cdf) * (math.exp(log_cdf + x * x / 2 + _LOG_ROOT_2PI) if x > -1e3 else -1 / x)
    return x


class Mixture(Struct):
    """Gaussians that have each scored one row."""

    count = Integer()
    widening = Number()  # the root of the margin, by which every √S exceeds the scatter
    log_weights = Pointer()
    white = Pointer()  # each one's √S⁻¹ ν, end to end
    pivots = Pointer()  # and the diagonal of its √S

    @classmethod
    def of(cls, most: int, m: int) -> Self:
        mixture = cls(0, m)
        mixture.widening = 1.0
        mixture.log_weights, mixture.white, mixture.pivots = (
            np.zeros(most),
            np.zeros(most * m),
            np.zeros(most * m),
        )
        return mixture

    @inline
    def add(self, log_weight: float, white: Array, S_root: Array) -> None:
        self.log_weights[self.count] = log_weight
        for i in range(self.m):
            self.white[self.count * self.m + i], self.pivots[self.count * self.m + i] = white[i], S_root[i, i]
        self.count += 1

    @part
    def residuals(self, z: Array, S_root: Array, residual: Array) -> float:
        """Write √S times the quantile residuals, return their sum of squares, and empty the mixture."""
        m, nis = self.m, 0.0
        for i in range(m):
            residual[i] = 0.0
        for i in range(m):
            if math.isnan(z[i]):
                continue
            below, above, heaviest = -math.inf, -math.inf, -math.inf
            for c in range(self.count):
                heaviest = max(heaviest, self.log_weights[c])
            for c in range(self.count):
                weight, w = self.log_weights[c] - heaviest, self.widening * self.white[c * m + i]
                below, above = (
                    log_add(below, weight + _log_normal_cdf(w)),
                    log_add(above, weight + _log_normal_cdf(-w)),
                )
                self.log_weights[c] = weight - w * w / 2 - math.log(self.pivots[c * m + i])
            quantile = _normal_quantile(min(below, above) - log_add(below, above)) * (
                1 if below < above else -1
            )
            quantile /= self.widening
            nis += quantile * quantile
            for k in range(i, m):
                residual[k] += S_root[k, i] * quantile
        self.count = 0
        return nis
