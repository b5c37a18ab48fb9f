"""Alarm limits that give a stated mean run length between false alarms."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, ndtr

from gating._base import chi2
from gating._base.arguments import Floats

_STATES = 300  # of the Markov chain that gives a CUSUM's average run length


@dataclass(frozen=True)
class Step:
    """The law of one honest NIS value, of which a gate at ``limit`` reveals only that it lay beyond."""

    dof: int
    limit: float

    @cached_property
    def rejection(self) -> float:
        return float(chi2.sf(self.limit, self.dof))

    @cached_property
    def stand_in(self) -> float:
        """The mean of the rejected values. With it in their place, the mean of all is still ``dof``."""
        return self.dof * float(chi2.sf(self.limit, self.dof + 2)) / self.rejection if self.rejection else 0.0

    def evidence(self, ratio: float) -> tuple[float, float, float]:
        """The log-likelihood ratio for a variance ``ratio`` times S: slope, offset, and that of a rejection."""
        beyond = float(chi2.sf(self.limit / ratio, self.dof))
        rejected = math.log(max(beyond, 1e-300) / max(self.rejection, 1e-300))
        return (1 - 1 / ratio) / 2, -self.dof / 2 * math.log(ratio), rejected


def _cusum_run_length(step: Step, ratio: float, height: float) -> float:
    """The mean time for C = max(0, C + evidence) to pass ``height``, by a Markov chain."""
    slope, offset, rejected = step.evidence(ratio)
    width = height / (_STATES - 0.5)
    edges = (np.arange(-_STATES + 1, _STATES) + 0.5) * width
    below = chi2.cdf(np.clip((edges - offset) / slope, 0, step.limit), step.dof)
    below = below if slope > 0 else 1 - step.rejection - below
    below = below + step.rejection * np.clip((edges - rejected) / width + 0.5, 0, 1)
    states = np.arange(_STATES)
    moves = np.diff(below[states[None, :] - states[:, None] + _STATES - 1], axis=1, prepend=0)
    return float(np.linalg.solve(np.eye(_STATES) - moves, np.ones(_STATES))[0])


@cache
def cusum_limit(step: Step, ratio: float, run_length: float) -> float:
    def miss(height: float) -> float:
        return math.log(_cusum_run_length(step, ratio, height) / run_length)

    lowest, highest = 1e-3, math.log(run_length)  # the run length is at least exp(height)
    return lowest if miss(lowest) > 0 else float(brentq(miss, lowest, highest, xtol=1e-4))


def _density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


@cache
def window_limits(step: Step, window: int, run_length: float) -> tuple[float, float]:
    """Limits on a sliding average, each of which is passed once in twice the run length.

    A saddlepoint gives the chance that one window lies outside. Neighbouring windows do so in
    clumps, whose length is that of Siegmund's approximation for a random walk's overshoot.
    """
    edges = np.geomspace(1e-12, min(step.limit, float(chi2.isf(1e-200, step.dof))), 20_000)
    mass = np.where(
        edges[1:] < step.dof, np.diff(chi2.cdf(edges, step.dof)), -np.diff(chi2.sf(edges, step.dof))
    )
    values: Floats = np.append(np.sqrt(edges[1:] * edges[:-1]), step.stand_in)
    logs = np.log(np.maximum(np.append(mass, step.rejection), 1e-300))

    def tilted(tilt: float) -> tuple[float, float]:
        """The limit that this tilt stands for, and the log of its alarm rate over the wanted one."""
        total = float(logsumexp(logs + tilt * values))
        weights = np.exp(logs + tilt * values - total)
        mean = float(weights @ values)
        spread = math.sqrt(window * float(weights @ (values - mean) ** 2))
        w, u = math.sqrt(2 * window * max(tilt * mean - total, 1e-12)), max(abs(tilt) * spread, 1e-6)
        tail = min(_density(w) / u, 0.5)
        drift = tilt * (mean - step.dof)
        half = math.sqrt(drift / 2)
        overshoot = (ndtr(half) - 0.5) / half / (half * ndtr(half) + _density(half))
        # After an alarm the window must fill again, and may be outside from the start.
        wait = (1 - 2 * tail) / max(2 * tail * min(drift * overshoot, 1), 1e-300)
        return mean, math.log(run_length / (window + wait))

    def solve(sign: float) -> float:
        near = far = sign * 0.5 / math.sqrt(2 * step.dof * window)
        while tilted(far)[1] > 0 and abs(far) < 1e9:
            near, far = far, far * 1.1
        if near == far or abs(far) >= 1e9:
            return tilted(far)[0]
        return tilted(brentq(lambda tilt: tilted(tilt)[1], near, far))[0]

    return solve(-1), solve(1)
