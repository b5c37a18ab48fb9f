"""A filter for sensors of whose rows a share e has k times the noise R.

It merges the updates for the two cases by their moments. Both move the state along K √S, so they are merged as
whitened residuals, in m dimensions. Its S is that of an ordinary row, and its residuals are quantile residuals.
"""

from __future__ import annotations

import math
from typing import Self

import numpy as np

from gating._kernels.algebra import clear, copy, copy_vector, dot, triangularise, whiten
from gating._kernels.compile import inline
from gating._kernels.fields import ONE, Integer, Link, M, Matrix, N, Number, Pointer, Vector
from gating._kernels.function import Function
from gating.filters.mixture import Mixture, log_add
from gating.filters.seam import ACCEPTED, LOG_2PI, USUAL, Belief, Filter, Row, Whitened
from gating.models.model import Model


class Robust(Filter):
    mixture = Link(Mixture)
    good = Link(Filter, (N, M))
    wild_row = Link(Row, (N, M))
    merged = Link(Whitened, (M, 0 * M))
    odds = Pointer()  # by sensor: ln(1 − e), ln e and √k
    sensor = Integer()  # of the row in hand
    gated = Integer()
    W, J = Matrix(2 * M, 2 * M + ONE), Matrix(2 * M, 2 * M)  # J begins with √S′, the root of an outlier's S
    white, wild = Vector(M), Vector(M)  # √S⁻¹ ν and √S′⁻¹ ν
    log_ratio = Number()  # ln det √S′ − ln det √S

    @classmethod
    def over(cls, good: Filter, gated: bool) -> Self:
        kf = cls(good.n, good.m)
        kf.good, kf.gated, kf.wild_row, kf.merged = good, gated, Row(kf.n, kf.m), Whitened(kf.m)
        kf.slots, kf.angles, kf.mixture = 1, good.angles, Mixture.of(2, kf.m)
        return kf

    def parts(self) -> list[Filter]:
        return [self.good]

    def compile(self, sized: bool, methods: tuple[str, ...] = USUAL) -> None:
        super().compile(sized, methods)
        self.good.compile(sized, ("correct_by",))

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
            copy_vector(self.good.expected, self.expected, self.m)
            copy(self.good.S_root, self.S_root, self.m, self.m)
            self.log_det, self.outlier, self.sensor, self.log_ratio = self.good.log_det, 0.0, row.sensor, 0.0
            if self.has_outliers(row.sensor):
                self.expect_outlier(row)
        return outcome

    @inline
    def expect_outlier(self, row: Row) -> None:
        # S′ = S + (k − 1) R. An outlier's ν says that an ordinary row's √S⁻¹ ν is T √S′⁻¹ ν, give or take U, where
        #     [ √S  √(k − 1) √R ]              [ √S′  0 ]
        #     [  I       0      ]  turns into  [  T   U ]
        m, W, excess = self.m, self.W, math.sqrt(self.odds[3 * row.sensor + 2] ** 2 - 1)
        clear(W, 2 * m, 2 * m)
        for i in range(m):
            W[m + i, i] = 1.0
            for j in range(i + 1):
                W[i, j], W[i, m + j] = (
                    self.S_root[i, j],
                    0.0 if math.isnan(row.z[i]) else excess * row.R_root[i, j],
                )
        triangularise(W, self.J, 2 * m, 2 * m, 0, False)
        for i in range(m):
            self.log_ratio += math.log(self.J[i, i] / self.S_root[i, i])

    def score(self, h: Function, row: Row) -> None:
        kf = self.good
        kf.score(h, row)
        self.nis, self.evidence, self.log_likelihood, self.outlier = (
            kf.nis,
            kf.evidence,
            kf.log_likelihood,
            0.0,
        )
        if self.has_outliers(row.sensor):
            # p(z) = (1 − e) N(ν; 0, S) + e N(ν; 0, S′)
            whiten(self.S_root, kf.residual, self.white, self.m)
            nis = whiten(self.J, kf.residual, self.wild, self.m)
            odds = self.odds[3 * row.sensor], self.odds[3 * row.sensor + 1]
            peak = odds[1] - self.log_ratio - (self.log_det + row.dof * LOG_2PI) / 2
            good, wild = odds[0] + kf.evidence, peak - self.margin * nis / 2
            ratio = math.exp(-abs(good - wild))
            self.evidence = self.log_likelihood = max(good, wild) + math.log1p(ratio)
            if self.margin > 1.0:
                self.log_likelihood = log_add(odds[0] + kf.log_likelihood, peak - nis / 2)
            self.outlier = (1.0 if wild > good else ratio) / (1 + ratio)
        if not self.quiet:
            self.branch(self.mixture, 0.0)
            self.nis = self.mixture.residuals(row.z, self.S_root, self.residual)

    @inline
    def branch(self, mixture: Mixture, log_weight: float) -> None:
        self.good.branch(mixture, log_weight + self.odds[3 * self.sensor])
        if self.has_outliers(self.sensor):
            mixture.add(log_weight + self.odds[3 * self.sensor + 1], self.wild, self.J)

    def correct(self, belief: Belief) -> None:
        if not self.has_outliers(self.sensor):
            self.good.correct(belief)
            return
        # With the share s of an outlier, and the step d between the cases, the covariance is s U Uᵀ + c s (1 − s) d dᵀ.
        m, s, W = self.m, self.outlier, self.W
        a, b = math.sqrt(s), math.sqrt(self.margin * s * (1 - s))
        for i in range(m):
            mean = dot(self.J[m + i], self.wild, m)
            self.merged.x[i], W[i, 0] = (1 - s) * self.white[i] + s * mean, b * (mean - self.white[i])
            for j in range(m):
                W[i, 1 + j] = a * self.J[m + i, m + j]
        triangularise(W, self.merged.L, m, 2, 1, False)
        self.good.correct_by(belief, self.merged)

    def inflate(self, belief: Belief, c: float) -> None:
        self.good.inflate(belief, c * (1 - self.outlier))

    def start(self, belief: Belief, h: Function, row: Row) -> int:
        """No row that starts the state can be judged, and an outlier taken for good would lock a gate out."""
        self.wild_row.take(row, self.odds[3 * row.sensor + 2] if self.gated else 1.0)
        return int(self.good.start(belief, h, self.wild_row))

    def smooth(self, belief: Belief, later: Belief, dt: float) -> None:
        self.good.smooth(belief, later, dt)
