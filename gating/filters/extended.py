"""The extended Kalman filter in square-root form. With constant Jacobians it is the linear filter.

x is the mean and P = L Lᵀ its covariance. F and H are the Jacobians of the motion f and the sensor h, and Q and R
their noises. ν is the residual, S its covariance, and K the gain. Nothing is inverted.
"""

from __future__ import annotations

import math
from typing import Self

from gating._kernels.algebra import (
    add_outer,
    clear,
    copy,
    copy_vector,
    multiply,
    retriangularise,
    triangularise,
    whiten,
    whole_lines,
    wrap,
)
from gating._kernels.compile import inline
from gating._kernels.fields import ONE, WIDE, Array, Link, M, N, Scratch, Vector
from gating._kernels.function import JACOBIAN, VALUE, Function
from gating._kernels.lowering import general
from gating._kernels.vectors import rotate
from gating.filters.diffuse import Conditioning
from gating.filters.mixture import Mixture
from gating.filters.seam import ACCEPTED, LOG_2PI, SINGULAR, UNDEFINED, USUAL, Belief, Filter, Row, Whitened
from gating.filters.steady import SteadyState
from gating.models.model import Model

_ROUNDING = 1e-28
"""A squared pivot of S that is this small beside its variance is rounding error."""


@inline
def _linearise(function: Function, belief: Belief, dt: float) -> int:
    if function.differenced:
        for i in range(belief.n):
            variance = 0.0
            for j in range(i + 1):
                variance += belief.L[i, j] * belief.L[i, j]
            function.spread[i] = math.sqrt(variance)
    return function.evaluate(belief.x, dt, JACOBIAN)


class Extended(Filter):
    f = Link(Function, (N, N))
    steady = Link(SteadyState, (N, 0 * M))
    conditioning = Link(Conditioning)
    mean = Vector(N)  # after the step
    W = Scratch(N, 2 * N + M + ONE)  # a factor of P that is not triangular yet
    HL = Scratch(M, N)
    A = Scratch(M + N, M + N)  # the update's array, with a column in each row
    white = Vector(M)  # √S⁻¹ ν

    @classmethod
    def following(cls, f: Function, m: int, invariant: bool = False) -> Self:
        """``invariant`` says that P depends on nothing but the steps."""
        kf = cls(f.n, m)
        kf.f, kf.steady, kf.conditioning = f, SteadyState(f.n), Conditioning(f.n, max(f.n, m))
        kf.slots, kf.angles, kf.steady.possible = 1, f.angles, invariant
        return kf

    def compile(self, sized: bool, methods: tuple[str, ...] = USUAL) -> None:
        super().compile(
            sized, (*methods, "repeat") if "predict" in methods and self.steady.possible else methods
        )

    def load(self, model: Model) -> None:
        super().load(model)
        self.settled = self.steady.begun = 0

    @inline
    def propagate(self, belief: Belief, dt: float) -> None:
        """mean = f(x) and W = [F L, √Q]."""
        f, n = self.f, self.n
        _linearise(f, belief, dt)
        copy_vector(f.value, self.mean, n)
        multiply(f.jacobian, belief.L, self.W, n, n)
        for i in range(n):
            for j in range(i + 1):
                self.W[i, n + j] = f.noise[i, j]

    @inline
    def project(self, belief: Belief, h: Function, row: Row) -> int:
        """ẑ = h(x), H L, and the root of the noise that is added to H P Hᵀ."""
        if not _linearise(h, belief, 0.0):
            return False
        copy_vector(h.value, self.expected, self.m)
        multiply(h.jacobian, belief.L, self.HL, self.m, self.n)
        self.take_noise(h, row)
        return True

    @inline
    def take_noise(self, h: Function, row: Row) -> None:
        copy(row.R_root, self.S_root, self.m, self.m)
        if h.blurred:
            for i in range(self.m):
                h.work[i] = 0.0 if math.isnan(row.z[i]) else h.blur[i]
            add_outer(self.S_root, h.work, self.m)

    @inline
    def lay_out(self, belief: Belief, row: Row) -> None:
        """Fill A with the columns of [√R, H L] over [0, L]. A missing component measures nothing."""
        n, m, A = self.n, self.m, self.A
        clear(A, m + n if n >= WIDE else m, whole_lines(m + n) if n >= WIDE else m + n)
        for i in range(m):
            for k in range(i, m):
                A[i, k] = self.S_root[k, i]
            for j in range(n):
                A[m + j, i] = self.HL[i, j] if row.dof == m or not math.isnan(row.z[i]) else 0.0
        for k in range(n):
            for j in range(k + 1):
                A[m + j, m + k] = belief.L[k, j]

    @inline
    def turn(self, i: int, j: int, c: float, s: float) -> None:
        """A Givens rotation of two of those columns."""
        A, end = self.A, self.m + self.n
        if self.n >= WIDE:
            rotate(A[i], A[j], c, s, whole_lines(end))
            return
        for k in range(i + 1, self.m):
            A[i, k], A[j, k] = c * A[i, k] + s * A[j, k], c * A[j, k] - s * A[i, k]
        for k in range(j, end):
            A[i, k], A[j, k] = c * A[i, k] + s * A[j, k], c * A[j, k] - s * A[i, k]

    def predict(self, belief: Belief, dt: float) -> None:
        n = self.n
        self.settled = 0.0
        self.steady.predicting(belief, dt)
        # x ← f(x)
        self.propagate(belief, dt)
        copy_vector(self.mean, belief.x, n)
        belief.wrap(self.angles)
        # P ← F P Fᵀ + Q
        triangularise(self.W, belief.L, n, n + 1, 1, n >= WIDE)
        if belief.unknowns:
            self.conditioning.move(general(belief), self.f.jacobian)

    def expect(self, belief: Belief, h: Function, row: Row) -> int:
        self.settled = 0.0
        self.steady.expecting(row.dof == self.m)
        if not self.project(belief, h, row):
            return UNDEFINED
        # S = H P Hᵀ + R,  K = P Hᵀ S⁻¹  and  P⁺ = P − K S Kᵀ,  all by Givens rotations that turn
        #     [ √R  H L ]         [  √S    0  ]
        #     [  0   L  ]  into   [ K √S   L⁺ ]
        n, m, S_root, A = self.n, self.m, self.S_root, self.A
        self.lay_out(belief, row)
        log_det, product = 0.0, 1.0
        for i in range(m):
            pivot = A[i, i]
            squared = pivot * pivot
            for back in range(n):  # from the last column, which keeps L⁺ triangular
                j = m + n - 1 - back
                entry = A[j, i]
                if entry != 0.0:
                    squared += entry * entry
                    length = math.sqrt(squared)
                    # The root and the quotient can be taken side by side.
                    inverse = length * (1.0 / squared) if squared > 1e-290 else 1.0 / max(length, 1e-300)
                    self.turn(i, j, pivot * inverse if length > 0.0 else 1.0, entry * inverse)
                    pivot = length
            for k in range(i + 1, m):
                S_root[k, i] = A[i, k]
            S_root[i, i] = pivot
            variance = 0.0
            for j in range(i):
                variance += S_root[i, j] * S_root[i, j]
            if squared <= _ROUNDING * variance:
                return SINGULAR
            if 1e-100 < product * squared < 1e100:  # one logarithm serves all pivots, short of overflow
                product *= squared
            else:
                log_det += 2 * math.log(pivot)
        self.log_det = log_det + math.log(product)
        return ACCEPTED

    @inline
    def score(self, h: Function, row: Row) -> None:
        # ν = z − ẑ, the short way round for angles
        for i in range(self.m):
            difference = 0.0 if math.isnan(row.z[i]) else row.z[i] - self.expected[i]
            self.residual[i] = wrap(difference) if h.angles[i] else difference
        # NIS = νᵀ S⁻¹ ν
        self.nis = whiten(self.S_root, self.residual, self.white, self.m)
        # ln N(ν; 0, S) = −(NIS + ln det S + m ln 2π) / 2
        self.log_likelihood = -0.5 * (self.nis + self.log_det + row.dof * LOG_2PI)
        self.evidence = self.log_likelihood - (self.margin - 1) * self.nis / 2

    @inline
    def shift(self, x: Array, belief: Belief) -> None:
        # x ← x + K ν
        for i in range(self.n):
            total = x[i]
            for j in range(self.m):
                total += self.A[j, self.m + i] * self.white[j]
            belief.x[i] = total
        belief.wrap(self.angles)

    def correct(self, belief: Belief) -> None:
        self.shift(belief.x, belief)
        # P ← P − K S Kᵀ
        for i in range(self.n):
            for j in range(i + 1):
                belief.L[i, j] = self.A[self.m + j, self.m + i]
        self.settled = self.steady.corrected(belief)

    def correct_by(self, belief: Belief, white: Whitened) -> None:
        # x ← x + K √S w  and  P ← P − K S Kᵀ + K √S C √Sᵀ Kᵀ,  for the mean w and the covariance C
        n, m, A, W = self.n, self.m, self.A, self.W
        copy_vector(white.x, self.white, m)
        self.shift(belief.x, belief)
        for i in range(n):
            for j in range(m):
                total = 0.0
                for k in range(j, m):
                    total += A[k, m + i] * white.L[k, j]
                W[i, j] = total
            for j in range(i + 1):
                W[i, m + j] = A[m + j, m + i]
        triangularise(W, belief.L, n, m + 1, 1, n >= WIDE)

    def repeat(self, belief: Belief, h: Function, row: Row, dt: float, limit: float) -> int:
        self.f.evaluate(belief.x, dt, VALUE)
        h.evaluate(self.f.value, 0.0, VALUE)
        copy_vector(h.value, self.expected, self.m)
        self.score(h, row)
        if not self.nis <= limit:
            return False
        self.shift(self.f.value, belief)
        return True

    def inflate(self, belief: Belief, c: float) -> None:
        # P ← P + c K S Kᵀ
        n, m = self.n, self.m
        copy(belief.L, self.W, n, n)
        for i in range(n):
            for j in range(m):
                self.W[i, n + j] = math.sqrt(c) * self.A[j, m + i]
        retriangularise(self.W, belief.L, n, n + m)

    def start(self, belief: Belief, h: Function, row: Row) -> int:
        outcome: int = self.conditioning.start(belief, h, row)
        belief.wrap(self.angles)
        return outcome

    def smooth(self, belief: Belief, later: Belief, dt: float) -> None:
        # Rauch, Tung and Striebel: x ← x + J (xₛ − f(x)) and P ← P + J (Pₛ − P⁻) Jᵀ, with J = P Fᵀ (P⁻)⁻¹
        self.propagate(belief, dt)
        self.conditioning.look_back(belief, later, self.f, self.mean, self.W)
        belief.wrap(self.angles)

    def branch(self, mixture: Mixture, log_weight: float) -> None:
        mixture.add(log_weight, self.white, self.S_root)
