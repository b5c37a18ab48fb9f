"""How far each parameter can move before the data object."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from gating._base.arguments import Bools, Floats
from gating.fitting import budget
from gating.fitting.curvature import covariance_at
from gating.fitting.objective import Objective, Optimum, SpentError
from gating.fitting.optimiser import climb, maximise
from gating.models.parameters import RANGE

_FAR, _FLAT = 25.0, 0.02
_WEAK, _UNKNOWN = 0.3, 5.0
"""Standard errors of a log-variance: where the curvature stops describing the peak, and where it has none."""
_CLIMB = 100
"""About the passes for each parameter that a climb from far off takes."""
_LEISURE = 30.0
"""The seconds that must be left of a budget, for profiles to be drawn."""
_PROFILED, _BATCHES = 6, 20
_WORK, _PASSES = 4_000_000, (40, 4000)
"""The rows that one profile may filter, and the least and the most passes over the data that this allows."""


def _moved(theta: Floats, index: int, value: float) -> Floats:
    return np.where(np.arange(len(theta)) == index, value, theta)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    objective: Objective
    optimum: Optimum
    cov: Floats
    widening: Floats
    """Each variance of θ over what the curvature alone gives."""
    vanished: Bools
    """Zero fits as well, or the least value that the caller allows."""
    idle: Bools
    """The likelihood does not depend on it."""
    rough: bool = False
    """No time is to be spent on profiles."""

    @classmethod
    def by_scores(cls, objective: Objective, optimum: Optimum, widening: float = 1.0) -> Uncertainty:
        """From the scatter of the rows' scores, at one pass for each parameter. A search that was stopped gets none."""
        size, theta = len(optimum.theta), optimum.theta
        G = (
            objective.scores(theta, objective.terms(theta).copy(), np.arange(size))
            if not budget.stopped()
            else np.zeros((size, 0))
        )
        cov, none = np.linalg.inv(G @ G.T + 1e-6 * np.eye(size)) * widening, np.zeros(size, bool)
        return cls(objective, optimum, cov, np.full(size, widening), none, none, rough=True)

    @classmethod
    def at(cls, objective: Objective, optimum: Optimum, is_variance: Bools, misfit: bool) -> Uncertainty:
        """With ``misfit``, allow for rows that are correlated or not Gaussian, by a sandwich of batches."""
        if budget.stopped():
            return cls.by_scores(objective, optimum)
        theta, size, height = optimum.theta, len(optimum.theta), optimum.log_likelihood
        vanished, idle, (low, high) = np.zeros(size, bool), np.zeros(size, bool), objective.bounds.T
        for i in np.flatnonzero(is_variance).tolist():
            zero = objective(_moved(theta, i, theta[i] - _FAR))
            idle[i] = zero > height - _FLAT and abs(objective(_moved(theta, i, _FAR)) - height) < _FLAT
            if low[i] > max(theta[i] - _FAR, 1 - RANGE):
                zero = objective(_moved(theta, i, low[i]))
            vanished[i] = zero > height - _FLAT
        free = np.flatnonzero(~vanished & (theta > low) & (theta < high))
        inverse, scores = covariance_at(objective, optimum, free)
        cov, widening = np.diag(np.full(size, 1e6)), np.ones(size)
        if misfit and len(free):
            edges = np.unique(np.arange(_BATCHES) * objective.rows // _BATCHES)
            batches = np.add.reduceat(scores, edges, axis=1)
            pulls = inverse @ (batches - batches.mean(axis=1, keepdims=True))
            # At worst a whole batch is worth one row.
            most = max(objective.rows / _BATCHES, _BATCHES)
            widening[free] = np.clip((pulls**2).sum(axis=1) / inverse.diagonal(), 1.0, most)
        cov[np.ix_(free, free)] = inverse * np.sqrt(np.outer(widening[free], widening[free]))
        return cls(objective, optimum, cov, widening, vanished, idle, budget.seconds_left() < _LEISURE)

    def widened(self, factor: float) -> Uncertainty:
        """For a likelihood that claims this many times the information that it has."""
        return replace(self, cov=self.cov * factor, widening=self.widening * factor)

    def error(self, index: int) -> float:
        """The standard error by the curvature alone."""
        return math.sqrt(self.cov[index, index] / self.widening[index])

    def side(self, index: int) -> int:
        """−1 or 1 for a parameter that stopped at its least or its greatest value, and else 0."""
        theta, (low, high) = self.optimum.theta[index], self.objective.bounds[index]
        return -1 if theta <= low else int(theta >= high)

    def is_unknown(self, index: int) -> bool:
        """Whether the data say nothing of it, or cannot tell it from other parameters."""
        stopped = self.vanished[index] or self.side(index)
        return bool(self.idle[index] or (not stopped and self.error(index) > _UNKNOWN))

    def _rationed(self) -> Uncertainty:
        """The same, with a limit on the passes over the data."""
        passes = int(np.clip(_WORK // max(self.objective.rows, 1), *_PASSES))
        return replace(self, objective=self.objective.rationed(passes))

    def loss(self, index: int, value: float, refit: bool = True) -> float:
        """What the log-likelihood loses when one parameter takes this value, and the others follow."""
        theta = _moved(self.optimum.theta, index, value)
        held = np.arange(len(theta)) == index
        search = maximise if self.vanished[~held].any() else climb  # a gradient cannot leave zero
        height = (
            search(self.objective.holding(held, theta), theta).log_likelihood
            if refit
            else self.objective(theta)
        )
        return float(min(self.optimum.log_likelihood - height, 1e9) / self.widening[index])

    @property
    def is_costly(self) -> bool:
        """Whether there are too many parameters to profile, and too many rows to refit them for each test."""
        size = len(self.optimum.theta)
        return self.rough or (size > _PROFILED and _CLIMB * size * self.objective.rows > _WORK)

    def rough_loss(self, index: int, value: float) -> float:
        """As `loss`, but without a refit, in the way that `end` falls back on."""
        if self.vanished[index] or self.side(index):
            return self.loss(index, value, refit=False)
        return float((value - self.optimum.theta[index]) ** 2 / self.cov[index, index] / 2)

    def reach(self, index: int, sign: int, loss: float, refit: bool) -> float:
        """Where, on one side of the top, the log-likelihood has lost so much."""
        near, stride = float(self.optimum.theta[index]), 1.0
        low, high = self.objective.bounds[index]
        limit = min(high, near + 2 * RANGE) if sign > 0 else max(near - _FAR, low)
        while sign * (limit - near) > 0:
            far = sign * min(sign * near + stride, sign * limit)
            if self.loss(index, far, refit) > loss:
                try:
                    return float(brentq(lambda x: self.loss(index, x, refit) - loss, near, far, xtol=0.01))
                except ValueError:  # the near end has lost as much, on a rough surface
                    return near
            near, stride = far, min(2 * stride, 6.0)
        return sign * math.inf

    def end(self, index: int, sign: int, z: float) -> float:
        """One end of an interval by the profile likelihood, or by a cheaper way if that takes too long."""
        if len(self.optimum.theta) <= _PROFILED and not self.rough:
            with suppress(SpentError):
                return self._rationed().reach(index, sign, z * z / 2, True)
        if self.vanished[index] or self.side(index):
            return self.reach(index, sign, z * z / 2, False)
        return float(self.optimum.theta[index] + sign * z * math.sqrt(self.cov[index, index]))

    def _is_weak(self, index: int) -> bool:
        """A sharp peak is not profiled however much it is widened: far out, the widening means nothing."""
        return math.sqrt(self.cov[index, index]) > _WEAK and self.error(index) > _WEAK / 2

    def _costs_under(self, index: int, value: float, loss: float) -> bool:
        with suppress(SpentError):
            return (
                len(self.optimum.theta) <= _PROFILED
                and not self.rough
                and self._rationed().loss(index, value) < loss
            )
        return False

    def _has_stand_in(self, index: int, z: float) -> bool:
        """Whether a variance that has vanished could take over from this one."""
        low = self.optimum.theta[index] - z * math.sqrt(self.cov[index, index])
        low = max(low, self.objective.bounds[index, 0])
        return bool(self.vanished.any()) and self._costs_under(index, low, z * z / 3)

    def may_be_zero(self, index: int, alpha: float) -> bool:
        """Whether the interval of a log-variance has no lower end, without the work of finding its ends."""
        z, zero = float(ndtri(1 - alpha / 2)), self.optimum.theta[index] - _FAR
        doubtful = self.side(index) or self._is_weak(index) or self._has_stand_in(index, z)
        return bool(doubtful) and self._costs_under(index, zero, z * z / 2)

    def interval(self, index: int, alpha: float) -> tuple[float, float]:
        """For a log-variance: by the curvature where the peak is sharp, and else by the profile likelihood."""
        z, centre = float(ndtri(1 - alpha / 2)), float(self.optimum.theta[index])
        if self.is_unknown(index):
            return -math.inf, math.inf
        if self.vanished[index]:
            return -math.inf, self.end(index, 1, z)
        if self.side(index) or self._is_weak(index):
            return self.end(index, -1, z), self.end(index, 1, z)
        half = z * math.sqrt(self.cov[index, index])
        return self.end(index, -1, z) if self._has_stand_in(index, z) else centre - half, centre + half

    def runs_away(self, index: int) -> bool:
        """Whether far larger values fit as well as the top, which is then only some point on a plateau."""
        return self.loss(index, self.optimum.theta[index] + _UNKNOWN, refit=False) < _FLAT

    def restored(self, losses: Mapping[int, float], given: Floats) -> tuple[Floats, list[int]]:
        """θ with these put back as given, one by one, where that loses less than so much. And which were."""
        theta, held = self.optimum.theta, np.zeros(len(self.optimum.theta), bool)
        for i, loss in losses.items():
            pinned = held | (np.arange(len(theta)) == i)
            along = theta + ~held * self.cov[i] / self.cov[i, i] * (given[i] - theta[i])
            starts = (_moved(self.objective.clipped(own), i, given[i]) for own in (theta, along))
            start = max(starts, key=self.objective)
            top = Optimum(start, self.objective(start))
            if self.optimum.log_likelihood - top.log_likelihood > _FLAT and not self.is_costly:
                with suppress(SpentError):
                    top = climb(self._rationed().objective.holding(pinned, start), start)
            if self.optimum.log_likelihood - top.log_likelihood < loss:
                theta, held = top.theta, pinned
        return theta.copy(), np.flatnonzero(held).tolist()
