"""The unscented Kalman filter, in square-root form.

The sigma points are x and x ± √n Lⱼ, for each column Lⱼ of L: van der Merwe's, with α = 1, β = 2 and κ = 0. No
weight is negative, so no factor is ever downdated. If the points go to y₀ and yⱼ⁺, yⱼ⁻, with mean ȳ, then

    P_y = A Aᵀ + B Bᵀ + 2 (y₀ − ȳ)(y₀ − ȳ)ᵀ  and  P_xy = L Aᵀ,
    where  Aⱼ = (yⱼ⁺ − yⱼ⁻) / 2√n  and  Bⱼ = (yⱼ⁺ + yⱼ⁻ − 2ȳ) / 2√n.

So A stands where the extended filter has F L or H L, the rest joins Q or R, and all its other equations serve.
"""

from __future__ import annotations

import math

from gating._kernels.algebra import add_outer, copy, copy_vector, wrap
from gating._kernels.compile import inline
from gating._kernels.fields import ONE, Array, M, Matrix, N, Vector
from gating._kernels.function import NOISE, VALUE, Function
from gating.filters.extended import Extended
from gating.filters.seam import Belief, Row

_BETA = 2.0
"""The weight of the central point in a covariance, which is the best for a Gaussian."""
_propagate, _project = Extended.propagate, Extended.project


class Unscented(Extended):
    point = Vector(N)
    centre = Vector(N + M)  # y₀
    linear = Vector(N + M)
    B = Matrix(N + ONE, N + M)  # by rows: each Bⱼ, and then the central point's term
    G = Matrix(N, N)

    @inline
    def transform(self, belief: Belief, g: Function, dt: float, mean: Array, A: Array) -> int:
        """Find ȳ, A and B, once g has been evaluated at x. False if it does not exist at some point.

        An angle's offset is taken on the turn that is nearest its linear part, which A holds on entry. Wrapped to
        half a turn, the offsets of an unknown heading would be small, and it would seem known.
        """
        n, m, B, reach = self.n, g.m, self.B, math.sqrt(self.n)
        copy_vector(g.value, self.centre, m)
        for j in range(n):
            for i in range(m):
                self.linear[i] = reach * A[i, j] if g.angles[i] else 0.0
                A[i, j], B[j, i] = 0.0, 0.0
            for side in range(2):
                sign = 1.0 - 2.0 * side
                for i in range(n):
                    self.point[i] = belief.x[i] + sign * reach * belief.L[i, j]
                if not g.evaluate(self.point, dt, VALUE):
                    return False
                for i in range(m):
                    offset, expected = g.value[i] - self.centre[i], sign * self.linear[i]
                    offset = expected + wrap(offset - expected) if g.angles[i] else offset
                    A[i, j] += sign * offset / (2 * reach)
                    B[j, i] += offset
        for i in range(m):
            shift = 0.0
            for j in range(n):
                shift += B[j, i] / (2 * n)
            for j in range(n):
                B[j, i] = (B[j, i] - 2 * shift) / (2 * reach)
            mean[i], B[n, i] = self.centre[i] + shift, math.sqrt(_BETA) * shift
        return True

    @inline
    def propagate(self, belief: Belief, dt: float) -> None:
        f, n = self.f, self.n
        if f.linear or belief.unknowns:  # sigma points cannot span an infinite variance
            _propagate(self, belief, dt)
            return
        turns = 0.0
        for i in range(n):
            turns += f.angles[i]
        if turns:
            _propagate(self, belief, dt)
        else:
            f.evaluate(belief.x, dt, NOISE)
        copy(f.noise, self.G, n, n)
        self.transform(belief, f, dt, self.mean, self.W)
        for j in range(n + 1):
            add_outer(self.G, self.B[j], n)
        for i in range(n):
            for j in range(i + 1):
                self.W[i, n + j] = self.G[i, j]

    @inline
    def project(self, belief: Belief, h: Function, row: Row) -> int:
        if h.linear or belief.unknowns:
            return _project(self, belief, h, row)
        # Only the state's own angles can take a reading round the circle. A place near the sensor cannot.
        widest = 0.0
        for i in range(self.n):
            for j in range(i + 1 if self.f.angles[i] else 0):
                widest = max(widest, abs(belief.L[i, j]))
        wide = widest * math.sqrt(self.n) > 1.0
        if not (_project(self, belief, h, row) if wide else h.evaluate(belief.x, 0.0, NOISE)):
            return False
        for i in range(self.m):
            for j in range(self.n):
                self.HL[i, j] = 0.0
                for k in range(j, self.n if wide else 0):
                    self.HL[i, j] += h.jacobian[i, k] * belief.L[k, j] * self.f.angles[k]
        self.take_noise(h, row)
        if not self.transform(belief, h, 0.0, self.expected, self.HL):
            return False
        for j in range(self.n + 1):
            for i in range(self.m):
                if math.isnan(row.z[i]):
                    self.B[j, i] = 0.0
            add_outer(self.S_root, self.B[j], self.m)
        return True
