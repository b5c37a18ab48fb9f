"""A filter for sensors of whose rows a share e has k times the noise R.

It updates once for each case, and merges the two results by their moments. Its S is that of an ordinary row, and its
residuals are quantile residuals.
"""

from __future__ import annotations

import math
from typing import Self

import numpy as np

from gating._kernels.algebra import copy, copy_vector
from gating._kernels.compile import inline
from gating._kernels.fields import ONE, Integer, Link, M, Matrix, N, Pointer
from gating._kernels.function import Function
from gating.filters.mixture import Mixture, log_add
from gating.filters.seam import ACCEPTED, Belief, Filter, Row
from gating.models.model import Model


class Robust(Filter):
    mixture = Link(Mixture)
    good, wild = Link(Filter, (N, M)), Link(Filter, (N, M))
    wild_row = Link(Row, (N, M))
    wild_belief = Link(Belief, (N, 0 * M))
    odds = Pointer()  # by sensor: ln(1 − e), ln e and √k
    sensor = Integer()  # of the row in hand
    gated = Integer()
    W = Matrix(N, 2 * N + ONE)

    @classmethod
    def over(cls, good: Filter, wild: Filter, gated: bool) -> Self:
        kf = cls(good.n, good.m)
        kf.gated = gated
        kf.good, kf.wild, kf.wild_row, kf.wild_belief = good, wild, Row(kf.n, kf.m), Belief(kf.n)
        kf.slots, kf.angles, kf.mixture = 1, good.angles, Mixture.of(2, kf.m)
        return kf

    def parts(self) -> list[Filter]:
        return [self.good, self.wild]

    def load(self, model: Model) -> None:
        super().load(model)
        self.mixture.widening = math.sqrt(model.margin)
        pairs = (
            (own.outliers.share, own.outliers.factor) if own.outliers else (0.0, 1.0)
            for own in model.sensors.values()
        )
        self.odds = np.ravel(
            [(math.log1p(-e), math.log(e) if e else -math.inf, math.sqrt(k)) for e, k in pairs]
        )

    @inline
    def has_outliers(self, sensor: int) -> bool:
        return bool(self.odds[3 * sensor + 1] > -math.inf)

    def predict(self, belief: Belief, dt: float) -> None:
        self.good.predict(belief, dt)

    def expect(self, belief: Belief, h: Function, row: Row) -> int:
        outcome: int = self.good.expect(belief, h, row)
        if outcome == ACCEPTED:
            if self.has_outliers(row.sensor):
                self.wild_row.take(row, self.odds[3 * row.sensor + 2])
                outcome = self.wild.expect(belief, h, self.wild_row)
            copy_vector(self.good.expected, self.expected, self.m)
            copy(self.good.S_root, self.S_root, self.m, self.m)
            self.log_det, self.outlier, self.sensor = self.good.log_det, 0.0, row.sensor
        return outcome

    def score(self, h: Function, row: Row) -> None:
        self.good.score(h, row)
        if self.has_outliers(row.sensor):
            self.wild.score(h, row)
        else:
            self.wild.evidence = self.wild.log_likelihood = 0.0
        # p(z) = (1 − e) N(ν; 0, H P Hᵀ + R) + e N(ν; 0, H P Hᵀ + k R)
        odds = self.odds[3 * row.sensor], self.odds[3 * row.sensor + 1]
        good, wild = odds[0] + self.good.evidence, odds[1] + self.wild.evidence
        ratio = math.exp(-abs(good - wild))
        self.evidence = self.log_likelihood = max(good, wild) + math.log1p(ratio)
        if self.margin > 1.0:
            self.log_likelihood = log_add(
                odds[0] + self.good.log_likelihood, odds[1] + self.wild.log_likelihood
            )
        self.outlier = (1.0 if wild > good else ratio) / (1 + ratio)
        self.nis = self.good.nis
        if not self.quiet:
            self.branch(self.mixture, 0.0)
            self.nis = self.mixture.residuals(row.z, self.S_root, self.residual)

    @inline
    def branch(self, mixture: Mixture, log_weight: float) -> None:
        self.good.branch(mixture, log_weight + self.odds[3 * self.sensor])
        if self.has_outliers(self.sensor):
            self.wild.branch(mixture, log_weight + self.odds[3 * self.sensor + 1])

    def correct(self, belief: Belief) -> None:
        if not self.has_outliers(self.sensor):
            self.good.correct(belief)
            return
        self.wild_belief.take(belief)
        self.good.correct(belief)
        self.wild.correct(self.wild_belief)
        belief.blend(self.wild_belief, self.outlier, self.margin, self.angles, self.W)

    def inflate(self, belief: Belief, c: float) -> None:
        self.good.inflate(belief, c * (1 - self.outlier))

    def start(self, belief: Belief, h: Function, row: Row) -> int:
        """No row that starts the state can be judged, and an outlier taken for good would lock a gate out."""
        self.wild_row.take(row, self.odds[3 * row.sensor + 2] if self.gated else 1.0)
        return int(self.good.start(belief, h, self.wild_row))

    def smooth(self, belief: Belief, later: Belief, dt: float) -> None:
        self.good.smooth(belief, later, dt)
