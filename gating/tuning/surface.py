"""A log-likelihood over θ, and the search for its top."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController

from gating._validation import Bools, Floats

RANGE = 70.0
"""A log-variance may move this far from its start."""
_STRIDE, _STEP, _GAIN = math.log(10), 1e-4, 1e-3


@dataclass(frozen=True, eq=False)
class Surface:
    terms: Callable[[Floats], Floats]
    """Each row's log-likelihood, in an array that the next call may overwrite."""
    rows: int
    bounds: Floats
    """The least and the greatest value of each parameter, as (p, 2)."""
    directions: Sequence[Floats]
    """Lines along which to look far afield."""

    def __call__(self, theta: Floats) -> float:
        total = float(self.terms(theta).sum())
        return total if math.isfinite(total) else -math.inf

    def holding(self, held: Bools, theta: Floats) -> Surface:
        """The same surface with some parameters pinned where they are."""
        free = [direction * ~held for direction in self.directions]
        bounds = np.where(held[:, None], theta[:, None], self.bounds)
        return replace(self, bounds=bounds, directions=[d for d in free if d.any()])

    def clipped(self, theta: Floats) -> Floats:
        return np.asarray(np.clip(theta, *self.bounds.T))


@dataclass(frozen=True, eq=False)
class Peak:
    theta: Floats
    height: float
    converged: bool = True


def _stride(surface: Surface, peak: Peak) -> Peak:
    """The best point in steps of ×10 along each direction. It crosses the plateaus that stop a gradient."""
    for direction in surface.directions:
        origin = peak
        for sign in (1, -1):
            theta, last = origin.theta, origin.height
            while not np.array_equal(theta, theta := surface.clipped(theta + sign * _STRIDE * direction)):
                height = surface(theta)
                if height > peak.height + _GAIN:
                    peak = Peak(theta, height)
                if height < last - 1 or (sign < 0 and not height > last + _GAIN and math.isfinite(last)):
                    break
                last = height
            if peak.height > origin.height + 1:
                break
    return peak


_threads = functools.cache(ThreadpoolController)


def climb(surface: Surface, theta: Floats) -> Peak:
    """The nearest top, by L-BFGS-B."""
    free = np.flatnonzero(surface.bounds[:, 0] < surface.bounds[:, 1])
    base, size = surface(theta), max(surface.rows, 1) / 10
    if not len(free) or not math.isfinite(base):
        return Peak(theta, base, math.isfinite(base))

    def placed(x: Floats) -> Floats:
        point = theta.copy()
        point[free] = x
        return point

    def loss(x: Floats) -> float:
        return min((base - surface(placed(x))) / size, 1e12)

    def slope(x: Floats) -> Floats:
        return np.array([(loss(x + step) - loss(x - step)) / (2 * _STEP) for step in _STEP * np.eye(len(x))])

    options = {
        "gtol": 1e-3 / size * max(math.sqrt(size) / 10, 1),
        "ftol": 1e-13,
        "maxiter": 200,
        "maxcor": 20,
    }
    with _threads().limit(limits=1):  # on vectors this short, BLAS's threads only spin
        result = minimize(
            loss, theta[free], jac=slope, method="L-BFGS-B", bounds=surface.bounds[free], options=options
        )  # type: ignore[call-overload]
    inside = (result.x > surface.bounds[free, 0]) & (result.x < surface.bounds[free, 1])
    level = bool(abs(result.jac * inside).max() * size < 0.05 * math.sqrt(size) + 0.05)
    return Peak(placed(result.x), base - result.fun * size, level)


def maximise(surface: Surface, theta: Floats) -> Peak:
    """The top, from a start that may be wrong by many orders of magnitude."""
    peak, climbed = Peak(theta, surface(theta)), False
    for _ in range(30):
        moved = _stride(surface, peak)
        if moved is not peak:
            peak, climbed = moved, False
        elif climbed:
            return peak
        else:
            peak, climbed = climb(surface, peak.theta), True
    return replace(peak, converged=False)
