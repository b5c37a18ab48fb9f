"""Fisher scoring, which finds a sharp top in a few passes where only the variances of a linear model are free.

A row's log-likelihood is −(NIS + ln det S)/2 and a constant. The slopes of those two parts give the information far
more closely than the scatter of the scores does, and give the best common factor on Q and R without a search.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from gating._base import chi2
from gating._base.arguments import Bools, Floats, Ints
from gating.fitting import budget
from gating.fitting.objective import Objective, Optimum, Rows
from gating.fitting.optimiser import MANY, survey
from gating.fitting.parameters import Parameters

_FEWEST = 1000
"""On fewer rows the full search costs little, and a second top is likelier."""
_NUDGE, _LONGEST, _MOST_STEPS = 1e-5, math.log(10), 12
_NEAR = 0.15
"""In log-variance: a step after which the rough search ends."""
_ARRIVED = 0.005
"""In standard errors: the distance from the top that may remain."""
_SHARP, _FLAT = 0.3, 3.0
"""Standard errors of a log-variance: the most at a top that is trusted, and the most on the way there."""
_LAGS, _LEVEL = 20, 1e-3  # of the test of whiteness


class Likelihood(Protocol):
    """Of a filter's innovations."""

    sensor: Ints
    """Of each row."""

    @property
    def space(self) -> Parameters: ...

    def rows(self, theta: Floats, innovations: bool = False) -> Rows | None: ...

    def gaussian(self) -> Objective: ...


class _Step(NamedTuple):
    move: Floats
    errors: Floats
    gain: float
    """As forecast."""


def _slopes(likelihood: Likelihood, theta: Floats, here: Rows, directions: Floats) -> Floats | None:
    """Of each row's ln det S and NIS, as (2, directions, rows)."""
    log_det, nis = slopes = np.empty((2, len(directions), len(here.nis)))
    for i, direction in enumerate(directions):
        if (there := likelihood.rows(theta + _NUDGE * direction)) is None:
            return None
        nis[i] = (there.nis - here.nis) / _NUDGE
        log_det[i] = (here.terms - there.terms) * (2 / _NUDGE) - nis[i]
    return slopes


def _step(
    log_det: Floats, nis: Floats, ratio: Floats, dof: Floats, moving: Bools | bool = True
) -> _Step | None:
    """From the slopes of each row's ln det S and NIS, and its NIS for each degree of freedom. None on a plateau.

    The part of a score that is due to the size of S has a known variance, which is averaged with the observed
    curvature. The rest is uncorrelated with that part, and is judged by its scatter. A parameter that is not
    ``moving`` has old slopes, and its score is taken to be 0.
    """
    size, rest = log_det * np.sqrt((1 + ratio) / dof), nis + log_det * ratio
    if not np.isfinite(information := (size @ size.T + rest @ rest.T) / 4).all():
        return None
    values, vectors = np.linalg.eigh(information)
    if not values[0] > _FLAT**-2:
        return None
    cov, score = vectors / values @ vectors.T, -(log_det.sum(axis=1) + nis.sum(axis=1)) / 2 * moving
    move = cov @ score
    move *= _LONGEST / max(abs(move).max(), _LONGEST)
    return _Step(move, np.sqrt(cov.diagonal()), float(score @ move - move @ information @ move / 2))


def _rows_within(likelihood: Likelihood, theta: Floats, innovations: bool = False) -> Rows | None:
    low, high = likelihood.space.bounds.T
    inside = ((low < theta) & (theta < high)).all()
    return likelihood.rows(theta, innovations) if inside and not budget.spent() else None


def _approach(likelihood: Likelihood, theta: Floats, here: Rows) -> tuple[Floats, Rows]:
    """Search over one factor on Q and one on every R, in two passes a step, and level the sensors' mean NIS.

    A common factor on Q and R multiplies S and divides NIS, but for the prior's part in S. So its best value is the
    mean NIS, and the slopes in Q follow from those in R.
    """
    space, dof = likelihood.space, np.maximum(here.dof, 1.0)
    places = {
        name: i for i, name in enumerate(dict.fromkeys(space.owners))
    }  # the motion, and then each sensor
    owners, count = np.array([places[own] for own in space.owners]), len(places) - 1
    dofs = np.bincount(likelihood.sensor, here.dof, count)
    for _ in range(_MOST_STEPS):
        sums = np.bincount(likelihood.sensor, here.nis, count)
        if not sums.all() or (slopes := _slopes(likelihood, theta, here, space.is_r[None] * 1.0)) is None:
            break
        factor, (log_det, nis) = sums.sum() / dofs.sum(), slopes[:, 0]
        both = np.array([here.dof - log_det, log_det]), np.array([-here.nis - nis, nis]) / factor
        if (step := _step(*both, here.nis / (factor * dof), dof)) is None:
            break
        move = np.r_[step.move[0], step.move[1] + np.log(sums / dofs / factor)][owners]
        trial = theta + move + math.log(factor)
        if (there := _rows_within(likelihood, trial)) is None or not there.terms.sum() > here.terms.sum():
            break
        theta, here = trial, there
        if abs(move).max() < _NEAR:
            break
    return theta, here


def are_uncorrelated(rows: Rows) -> bool:
    """A portmanteau test on each column of the standardised residuals, with each lag scaled by its own scatter."""
    white = (rows.residual / np.sqrt(np.diagonal(rows.S, axis1=1, axis2=2))).T.copy()
    white[np.isnan(white)] = 0.0
    squares = [
        (own[lag:] @ own[:-lag]) ** 2 / scatter
        for own, square in zip(white, white**2, strict=True)
        for lag in range(1, _LAGS + 1)
        if (scatter := square[lag:] @ square[:-lag]) > 0
    ]
    return bool(squares) and bool(chi2.sf(sum(squares), len(squares)) > _LEVEL)


def _stands_alone(likelihood: Likelihood, top: Optimum, rows: Rows) -> bool:
    """A model that leaves its residuals correlated may have a higher top elsewhere, so it needs the full search.

    With many parameters that is slow, and strides from this top must do.
    """
    if are_uncorrelated(rows):
        return True
    return len(top.theta) > MANY and np.array_equal(survey(likelihood.gaussian(), top.theta).theta, top.theta)


@np.errstate(all="ignore")
def sharp_top(likelihood: Likelihood, all_noise: bool) -> tuple[Optimum, Rows] | None:
    """The top and its rows, or None wherever the surface is flat, bounded or in doubt.

    ``all_noise`` says that θ + c multiplies every noise of the filter by exp c.
    """
    space = likelihood.space
    if len(likelihood.sensor) < _FEWEST or not space.is_variance.all():
        return None
    if (here := _rows_within(likelihood, theta := space.origin)) is None:
        return None
    if all_noise:
        theta, here = _approach(likelihood, theta, here)
    dof, moving = np.maximum(here.dof, 1.0), np.ones(len(theta), bool)
    slopes = np.empty((2, len(theta), len(dof)))
    for _ in range(_MOST_STEPS):
        if (measured := _slopes(likelihood, theta, here, np.eye(len(theta))[moving])) is None:
            break
        slopes[:, moving] = measured
        if (step := _step(slopes[0], slopes[1], here.nis / dof, dof, moving)) is None:
            break
        if (there := _rows_within(likelihood, theta := theta + step.move, True)) is None:
            break
        gain, here = float((there.terms - here.terms).sum()), there
        # The gain over its forecast is 2 − (true curvature)/(information), which tells how far the step missed.
        # Across the step, the information's own relative error is about that of a log-variance.
        missed = np.maximum(abs(1 - gain / max(step.gain, 1e-300)), step.errors).clip(max=1)
        if not (moving := abs(step.move) * missed >= _ARRIVED * step.errors).any():
            top = Optimum(theta, float(here.terms.sum()))
            return (
                (top, here) if step.errors.max() < _SHARP and _stands_alone(likelihood, top, here) else None
            )
        if not gain > 0:
            break
        # Among many parameters a few are slow to arrive, and only those are measured again.
        moving |= len(theta) <= MANY or abs(step.move).max() > _NEAR
    return None
