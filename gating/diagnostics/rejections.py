"""Runs of rejections, and more rejections than the gate should make."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtrc, betaincinv

from gating._base.arguments import Bools, Ints
from gating.diagnostics.sample import Sample
from gating.gate import Gate

LOCKOUT = 10
"""Rejections in a row that count as a lock-out."""


def lockout_length(gate: Gate | None, dof: int, chance: float) -> int:
    """The shortest run to report: one that also has less than this chance of starting at any one row."""
    if gate is None:
        return LOCKOUT
    by_chance = math.log(chance) / math.log(float(np.clip(gate._rejection_rate(dof), 1e-300, 0.99)))
    return max(min(LOCKOUT, gate.recover_after or LOCKOUT), math.ceil(by_chance))


def lockouts(sample: Sample, alpha: float) -> tuple[Ints, Ints]:
    """The first and the last row of each long run of rejections."""
    log, rejected = sample.log, sample.log.rejected
    if sample.source.associated or not rejected.any():
        return np.empty(0, np.int64), np.empty(0, np.int64)
    joined = rejected[1:] & rejected[:-1] & (True if log.track is None else log.track[1:] == log.track[:-1])
    starts, ends = (np.flatnonzero(rejected & ~link) for link in (np.r_[False, joined], np.r_[joined, False]))
    long = ends - starts + 1 >= lockout_length(sample.gate, int(log.dof.max()), 0.01 * alpha / len(log))
    return starts[long], ends[long]


def locked_rows(sample: Sample, alpha: float) -> Bools:
    locked = np.zeros(len(sample.log), bool)
    for start, end in zip(*lockouts(sample, alpha), strict=True):
        locked[start : end + 1] = True
    return locked


def share_interval(count: int, total: int, alpha: float) -> tuple[float, float]:
    """The Clopper-Pearson interval."""
    low = float(betaincinv(count, total - count + 1, alpha / 2)) if count else 0.0
    return low, float(betaincinv(count + 1, total - count, 1 - alpha / 2)) if count < total else 1.0


def excess(count: int, total: int, rate: float) -> float:
    """The chance of this many events or more."""
    return float(bdtrc(count - 1, total, min(rate, 1.0))) if count else 1.0


@dataclass(frozen=True, eq=False)
class Rejections:
    """Rejections among rows that no earlier rejection had disturbed. Those are independent events."""

    sample: Sample
    count: int
    total: int

    @classmethod
    def of(cls, sample: Sample) -> Rejections:
        return cls(sample, int((sample.outside & sample.eligible).sum()), int(sample.eligible.sum()))

    def rate(self, scale: float = 1.0) -> float:
        """The share expected when the true S is ``scale`` times the filter's."""
        assert self.sample.gate is not None
        counts = np.bincount(self.sample.log.dof[self.sample.eligible])
        dof = np.flatnonzero(counts)
        return float(counts[dof] @ self.sample.gate._rejection_rate(dof, scale)) / max(self.total, 1)

    def p_value(self, scale: float) -> float:
        return excess(self.count, self.total, self.rate(scale))

    def scale(self, alpha: float) -> tuple[float, tuple[float, float]]:
        """The scale of S that would explain them, and its interval."""

        def solve(share: float) -> float:
            if share >= self.rate(math.exp(40)):
                return math.inf
            return math.exp(brentq(lambda x: self.rate(math.exp(x)) - share, -40, 40))

        low, high = share_interval(self.count, self.total, alpha)
        return solve(min(self.count, self.total - 0.5) / self.total), (solve(low), solve(high))
