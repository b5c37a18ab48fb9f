"""The search for the top of an `Objective`: strides of ×10, then scoring steps, then SciPy's L-BFGS-B."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import lsq_linear, minimize
from threadpoolctl import ThreadpoolController

from gating._base.arguments import Floats
from gating.fitting import budget
from gating.fitting.objective import Objective, Optimum, SpentError

MANY = 20
"""More parameters than this call for cheaper methods."""
_STRIDE, _GAIN = math.log(10), 1e-3
_MOST_STRIDES = 64
"""Enough to cross a log-variance's whole range. An offset has no bound to stop it."""
_MOST_SLOPES, _WORK = 150, 4_000_000
"""The gradients, and the rows filtered, for one climb. On a rough surface, line searches would go on and on."""
_RIDGE, _FAR = 0.01, 3.0
_DAMPING = 1e-3
"""Marquardt's. Without it, the error of the differences would drive θ along a line that is flat."""
_MOST_TRIES, _FURTHER, _WORTH_MORE = 5, 1.6, 0.01
"""Along a line: it goes on if the top seems this many times as far, and a step has gained so much."""
_REACH = 3.0
"""The furthest that a step moves any parameter. A variance that leaps to nothing has no slope to come back on."""
_MOST_STALLS = 4
"""Climbs that end on a slope, before the surface is given up as rough."""


def _stride(objective: Objective, optimum: Optimum) -> Optimum:
    """The best point in steps of ×10 along each direction. It crosses the plateaus that stop a gradient."""
    for direction in objective.directions:
        origin = optimum
        for sign in (1, -1):
            theta, last = origin.theta, origin.log_likelihood
            for _ in range(_MOST_STRIDES):
                if np.array_equal(theta, theta := objective.clipped(theta + sign * _STRIDE * direction)):
                    break
                height = objective(theta)
                if height > optimum.log_likelihood + _GAIN:
                    optimum = Optimum(theta, height)
                if height < last - 1 or (sign < 0 and not height > last + _GAIN and math.isfinite(last)):
                    break
                last = height
            if optimum.log_likelihood > origin.log_likelihood + 1:
                break
    return optimum


_threads = functools.cache(ThreadpoolController)


def _curvature(G: Floats, terms: Floats) -> Floats:
    """The scatter of the scores G. A far row's square overstates its curvature, by about its loss of likelihood."""
    loss = np.median(terms[terms != 0]) - terms if terms.any() else terms
    return np.asarray(G / np.maximum(loss / _FAR, 1) @ G.T + _RIDGE * np.eye(len(G)))


def _along(
    objective: Objective, origin: Floats, terms: Floats, move: Floats, rise: float
) -> tuple[Floats, Floats]:
    """A better θ on a line and its terms, by parabolas. ``rise`` is the slope at the origin."""
    theta, height, length = origin, terms.sum(), 1.0
    for _ in range(_MOST_TRIES):
        trial = objective.clipped(origin + (length * move).clip(-_REACH, _REACH))
        gain = float(np.nan_to_num((moved := objective.terms(trial)).sum() - height, nan=-math.inf))
        top = rise * length**2 / (rise * length - gain) / 2 if rise * length > gain else math.inf
        if gain > terms.sum() - height:
            theta, terms = trial, moved.copy()
            if length < 1 or top < _FURTHER * length or gain < _WORTH_MORE:
                break
            length = min(top, 3 * length)
        elif theta is not origin:
            break
        else:
            length = float(np.clip(top, length / 8, length / 2))
    return theta, terms


def _scoring(objective: Objective, theta: Floats, steps: int, enough: float) -> tuple[Optimum, Floats]:
    """Newton's steps by Berndt, Hall, Hall and Hausman, whose curvature is the scores' scatter. Also returns that."""
    theta = objective.clipped(theta)
    terms, free = objective.terms(theta).copy(), np.flatnonzero(np.less(*objective.bounds.T))
    curvature, bounds = np.zeros((len(free), len(free))), objective.bounds[free].T
    for _ in range(steps if np.isfinite(terms).all() and len(free) else 0):
        G = objective.scores(theta, terms, free)
        curvature, slope, move, height = (
            _curvature(G, terms),
            G.sum(axis=1),
            np.zeros(len(theta)),
            terms.sum(),
        )
        values, vectors = np.linalg.eigh(curvature + _DAMPING * np.diag(curvature.diagonal()))
        roots, room = np.sqrt(values.clip(_RIDGE)), (bounds - theta[free]).clip(-_REACH, _REACH)
        move[free] = lsq_linear((vectors * roots).T, slope @ vectors / roots, tuple(room), "bvls").x
        inside = (room[0] < move[free]) & (move[free] < room[1])
        if (
            abs(move).max() < objective.step / 2
            and (np.linalg.eigvalsh(curvature[inside][:, inside]) > 1).all()
        ):
            return Optimum(theta, float(height)), curvature
        if (rise := float(slope @ move[free])) > enough:
            theta, terms = _along(objective, theta, terms, move, rise)
        if terms.sum() - height <= enough:
            break
    return Optimum(theta, float(terms.sum()), False), curvature


def _climb(objective: Objective, theta: Floats) -> Optimum:
    free = np.flatnonzero(objective.bounds[:, 0] < objective.bounds[:, 1])
    if not len(free):
        return Optimum(theta, objective(theta))
    near, curvature = _scoring(objective, theta, 8, 0.0)
    theta, base, size = near.theta, near.log_likelihood, max(objective.rows, 1) / 10
    if near.converged:
        return near
    if not math.isfinite(base):
        return Optimum(theta, -math.inf, False)

    # L-BFGS-B works on x = θ · scale, in which the sharp parameters are no sharper than the others.
    least, sharpness = float(np.linalg.eigvalsh(curvature)[0]), curvature.diagonal()
    scale = np.sqrt(np.maximum(sharpness / max(sharpness.min(), 10), 1)) ** (objective.step < 1e-3)
    bounds = objective.bounds[free] * scale[:, None]

    def placed(x: Floats) -> Floats:
        point = theta.copy()
        point[free] = x / scale
        return point

    def loss(x: Floats) -> float:
        return min((base - objective(placed(x))) / size, 1e12)

    def slope(x: Floats) -> Floats:
        return np.array(
            [(loss(x + step) - loss(x - step)) / (2 * step.sum()) for step in objective.step * np.diag(scale)]
        )

    options = {
        "gtol": objective.step * max(10, min(least, size) * (2 if objective.step < 1e-3 else 0.2)) / size,
        "ftol": 1e-13,
        "maxls": 20 if objective.step < 1e-3 else 6,
        "maxfun": max(
            min(_WORK // (max(objective.rows, 1) * 2 * len(free)), _MOST_SLOPES), 20 + 4 * len(free)
        ),
        "maxcor": 20,
    }
    with _threads().limit(limits=1):  # on vectors this short, BLAS's threads only spin
        result = minimize(
            loss, theta[free] * scale, jac=slope, method="L-BFGS-B", bounds=bounds, options=options
        )  # type: ignore[call-overload]
    stopped = result.x <= bounds[:, 0], result.x >= bounds[:, 1]
    inside, top = ~np.any(stopped, axis=0), placed(result.x)
    top[free] = np.select(stopped, list(objective.bounds[free].T), top[free])
    level = bool(abs(result.jac * inside).max() * size < (0.05 + 10 * objective.step) * (math.sqrt(size) + 1))
    return Optimum(top, base - result.fun * size, level)


def _ascend(objective: Objective, optimum: Optimum) -> Optimum:
    stalls = 0
    for _ in range(20):
        top = _climb(objective, optimum.theta)
        if (optimum := _stride(objective, top)) is top:
            return top
        if (stalls := stalls + (not top.converged)) == _MOST_STALLS:
            break
    return replace(optimum, converged=False)


class _OutOfTimeError(Exception):
    pass


def _or_best(
    search: Callable[[Objective], Optimum], objective: Objective, theta: Floats, passes: int = 0
) -> Optimum:
    """The search's result or, if the budget or any limit on ``passes`` runs out first, the best point that it met."""
    best, inner = Optimum(theta, -math.inf, False), objective.rationed(passes) if passes else objective

    def terms(point: Floats) -> Floats:
        nonlocal best
        if best.log_likelihood > -math.inf and budget.spent():
            raise _OutOfTimeError
        found = inner.terms(point)
        if best.log_likelihood < (height := float(found.sum())) < math.inf:
            best = Optimum(objective.clipped(point), height, False)
        return found

    try:
        return search(replace(objective, terms=terms))
    except KeyboardInterrupt:
        budget.interrupt()
        budget.spent()
    except SpentError:
        if not passes:
            raise
    except _OutOfTimeError:
        pass
    return best


def survey(objective: Objective, theta: Floats) -> Optimum:
    """A point within about a factor of ten of the top, for a few dozen passes."""
    return _or_best(lambda own: _stride(own, Optimum(theta, own(theta))), objective, theta)


def approach(objective: Objective, theta: Floats, steps: int, enough: float) -> Optimum:
    """Near the nearest top, by so many scoring steps or until one gains no more than ``enough``."""
    return _or_best(lambda own: _scoring(own, theta, steps, enough)[0], objective, theta)


def climb(objective: Objective, theta: Floats) -> Optimum:
    """The nearest top, by L-BFGS-B from wherever scoring stalls."""
    return _or_best(lambda own: _climb(own, theta), objective, theta)


def ascend(objective: Objective, optimum: Optimum) -> Optimum:
    """Climb and stride by turns, from the end of a survey."""
    return _or_best(lambda own: _ascend(own, optimum), objective, optimum.theta)


def maximise(objective: Objective, theta: Floats, passes: int = 0) -> Optimum:
    """The top, from a start that may be wrong by many orders of magnitude, within any limit on the passes."""
    return _or_best(
        lambda own: _ascend(own, _stride(own, Optimum(theta, own(theta)))), objective, theta, passes
    )
