"""The squared distance that a clean row exceeds with a given probability."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import betaincinv, fdtri, ndtri, stdtrit

from gating import _chi2
from gating._validation import Floats


def wishart(probability: float, dof: float, p: int) -> float:
    """Hotelling's T² quantile, for a covariance with ``dof`` degrees of freedom."""
    return p * dof / (dof - p + 1) * float(fdtri(p, dof - p + 1, probability)) if dof > p - 1 else math.inf


def sample(probability: float, n: int, p: int, new: bool) -> float:
    """Exact for the sample mean and covariance: F for a new row, and Beta for one of the fit."""
    if p == 0:
        return math.inf
    if new:
        return (n + 1) / n * wishart(probability, n - 1, p)
    return (
        (n - 1) ** 2 / n * float(betaincinv(p / 2, (n - p - 1) / 2, probability)) if n > p + 1 else math.inf
    )


def consistency(share: float, p: int) -> float:
    """What to multiply the covariance of the nearest share of a Gaussian's rows by."""
    return share / float(_chi2.cdf(_chi2.isf(1 - share, p), p + 2))


def raw_mcd(probability: float, n: int, h: int, p: int) -> float:
    """Hardin and Rocke's F approximation, with Croux and Haesbroeck's degrees of freedom."""
    a = h / n
    q, c = float(_chi2.isf(1 - a, p)), consistency(a, p)
    c2, c3 = (-float(_chi2.cdf(q, p + k)) / 2 for k in (2, 4))
    b1, b2 = -2 * c * c3 / a, 0.5 + c / a * (c3 - q / p * (c2 + a / 2))
    v1 = a * b1**2 * ((1 - a) * (c * q / p - 1) ** 2 - 1)
    v1 -= 2 * c3 * c**2 * (3 * (b1 - p * b2) ** 2 + (p + 2) * b2 * (2 * b1 - p * b2))
    dof = 2 * n * (b1 * (b1 - p * b2) * a) ** 2 / v1 * math.exp(0.725 - 0.00663 * p - 0.078 * math.log(n))
    return wishart(probability, max(dof, p), p)


def matched(probability: float, squared: Floats, new: bool) -> float:
    """From distances that were seen. Their cube roots are nearly Gaussian; wild ones are left out."""
    roots = np.cbrt(squared)
    offsets = abs(roots - np.median(roots))
    roots = roots[offsets <= 6 * np.median(offsets)]
    n = len(roots)
    reach = stdtrit(n - 1, probability) * math.sqrt(1 + 1 / n) if new else ndtri(probability)
    return float(roots.mean() + reach * roots.std(ddof=1)) ** 3 * (1 + 1e-9) if n > 1 else math.inf
