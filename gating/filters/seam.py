"""What every filter does, and what it does it on. A filter knows nothing of gates, logs or tracks."""

from __future__ import annotations

import math
from typing import Any

from numba import float64

from gating._kernels.algebra import clear, copy, copy_vector, retriangularise, square, wrap
from gating._kernels.calls import address_of, ask, perform
from gating._kernels.compile import inline, part
from gating._kernels.fields import Array, Integer, M, Matrix, N, Number, Pointer, Vector
from gating._kernels.function import Function
from gating._kernels.lowering import general, struct_type
from gating._kernels.structs import Struct
from gating.filters.mixture import Mixture
from gating.models.model import Model

# What became of a measurement. Negative outcomes are errors.
(
    MISSING,
    ACCEPTED,
    REJECTED,
    RECOVERED,  # rejected, and then used to end a lock-out
    STARTED,  # used to determine the state, and not scored
    UNDEFINED,  # h has no derivative at the state
    TOO_EARLY,  # h cannot be inverted, and the state is not determined yet
    UNUSABLE,  # too large to start the state from
) = range(8)
SINGULAR, OVERFLOW = -1, -2
LOG_2PI = math.log(2 * math.pi)
SAME_STEP = 1e-10
"""Steps that differ only by the rounding of their time stamps."""


class Belief(Struct):
    """The state is x + L e + D δ, where e is standard normal and δ has infinite variance. So P = L Lᵀ."""

    x = Vector(N)
    L = Matrix(N, N)  # lower triangular
    D = Matrix(N, N)  # its columns span the directions that no measurement has determined yet
    unknowns = Integer()  # how many of those columns are in use
    log_weight = Number()  # as one of several modes

    @inline
    def take(self, other: Belief) -> None:
        copy_vector(other.x, self.x, self.n)
        copy(other.L, self.L, self.n, self.n)
        copy(other.D, self.D, self.n, other.unknowns)
        self.unknowns, self.log_weight = other.unknowns, other.log_weight

    @inline
    def wrap(self, angles: Array) -> None:
        for i in range(self.n):
            if angles[i]:
                self.x[i] = wrap(self.x[i])

    @part
    def blend(self, other: Belief, share: float, angles: Array, W: Array) -> None:
        """Take the mean and covariance of the mixture in which ``other`` has this share. W is n × (2n + 1)."""
        # P = (1 − s) P₁ + s P₂ + s (1 − s) d dᵀ, where d = x₂ − x₁
        n, a, b = self.n, math.sqrt(1 - share), math.sqrt(share)
        for i in range(n):
            d = wrap(other.x[i] - self.x[i]) if angles[i] else other.x[i] - self.x[i]
            for j in range(n):
                W[i, j], W[i, n + j] = a * self.L[i, j], b * other.L[i, j]
            W[i, 2 * n] = a * b * d
            self.x[i] += share * d
        self.wrap(angles)
        retriangularise(W, self.L, n, 2 * n + 1)

    @inline
    def write(self, x: Array, P: Array) -> None:
        """Write out the mean and P. An undetermined state has infinite variance."""
        copy_vector(self.x, x, self.n)
        square(self.L, P, self.n)
        for j in range(self.unknowns):
            for i in range(self.n):
                if self.D[i, j] != 0.0:
                    for k in range(self.n):
                        P[i, k], P[k, i] = 0.0, 0.0
                    P[i, i] = math.inf


class Whitened(Belief):
    """A belief about √S⁻¹ ν, so its size is the measurement's."""


def states_of(beliefs: Any, n: int) -> tuple[Any, Any]:
    """x and L of beliefs whose memories are the rows of an array, as views."""
    return beliefs[:, :n], beliefs[:, n : n + n * n].reshape(-1, n, n)


class Row(Struct):
    """One measurement. A missing component is a unit-variance reading of nothing, so that m stays constant."""

    sensor = Integer()
    z = Vector(M)  # NaN where missing
    R_root = Matrix(M, M)
    dof = Integer()  # how many components are there
    work = Matrix(M, M)

    @inline
    def count(self) -> None:
        """Finish the row, once z and the root of R are in place."""
        dof = 0
        for i in range(self.m):
            dof += not math.isnan(self.z[i])
        self.dof = dof
        if 0 < dof < self.m:
            general(self).mask()

    @part
    def mask(self) -> None:
        m = self.m
        clear(self.work, m, m)
        for i in range(m):
            if not math.isnan(self.z[i]):
                copy_vector(self.R_root[i], self.work[i], m)
        retriangularise(self.work, self.R_root, m, m)
        for i in range(m):
            if math.isnan(self.z[i]):
                self.R_root[i, i] = 1.0

    @inline
    def take(self, other: Row, spread: float) -> None:
        """The same measurement, with ``spread`` times the standard deviation."""
        self.sensor, self.dof = other.sensor, other.dof
        for i in range(self.m):
            self.z[i] = other.z[i]
            for j in range(i + 1):
                self.R_root[i, j] = other.R_root[i, j] * (1.0 if math.isnan(other.z[i]) else spread)


_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "predict": (Belief, float64),
    "expect": (Belief, Function, Row),
    "score": (Function, Row),
    "correct": (Belief,),
    "correct_by": (Belief, Whitened),
    "repeat": (Belief, Function, Row, float64, float64),
    "inflate": (Belief, float64),
    "start": (Belief, Function, Row),
    "smooth": (Belief, Belief, float64),
    "branch": (Mixture, float64),
}
USUAL = ("predict", "expect", "score", "correct", "inflate", "start")
_EVERY_ROW = ("predict", "expect", "score", "correct", "correct_by", "repeat")


class Filter(Struct):
    """Each method here calls the subclass's own by address, so one driver serves all, and filters can nest."""

    predict_at, expect_at, score_at, correct_at = Integer(), Integer(), Integer(), Integer()
    inflate_at, start_at, smooth_at, branch_at = Integer(), Integer(), Integer(), Integer()
    repeat_at = Integer()  # needed only by a filter that sets ``settled``
    correct_by_at = Integer()  # and by one that takes outliers
    settled = Number()  # the step over which the last row left P as it found it, or 0
    quiet = Integer()  # only the likelihood is wanted: no ν, NIS or summed belief
    slots = Integer()  # how many beliefs in a row it works on; the first sums them up
    angles = Pointer()  # 1 where a state is an angle
    margin = (
        Number()
    )  # a mixture weighs its cases by the scatter, so that this widens P and changes nothing else
    # From `expect`
    expected = Vector(M)  # ẑ
    S_root = Matrix(M, M)
    log_det = Number()  # of S
    # From `score`
    residual = Vector(M)  # ν, and 0 where z is missing
    nis = Number()
    log_likelihood = Number()
    evidence = Number()  # the log-likelihood with the margin divided out of S, but for a constant
    outlier = Number()  # the chance that the row is one

    def parts(self) -> list[Filter]:
        """The filters that it is built on."""
        return []

    def spread(self, beliefs: Any) -> None:
        """Fill in the other slots from the first, in rows of memory."""

    def load(self, model: Model) -> None:
        """Take up the model's parameters, and forget any earlier run."""
        self.margin = model.margin
        for own in self.parts():
            own.load(model)

    def compile(self, sized: bool, methods: tuple[str, ...] = USUAL) -> None:
        """Fill in the addresses. With ``sized``, what runs at every row is compiled for this n and m."""
        for name in methods:
            fixed = sized and name in _EVERY_ROW
            sizes: dict[Any, tuple[int, int]] = {Belief: (self.n, 0), Whitened: (self.m, 0)}
            kinds = [
                kind
                if kind is float64
                else struct_type(kind, sizes.get(kind, (self.n, self.m)) if fixed else None)
                for kind in (type(self), *_ARGUMENTS[name])
            ]
            setattr(self, f"{name}_at", address_of(getattr(type(self), name), *kinds))
        for own in self.parts():
            own.compile(sized, (*methods, "branch") if "score" in methods else methods)

    @inline
    def predict(self, belief: Belief, dt: float) -> None:
        """Move the belief on by ``dt``, which is positive."""
        perform(self.predict_at, self, belief, dt)

    @inline
    def expect(self, belief: Belief, h: Function, row: Row) -> int:
        """Find ẑ and √S for the components that the row has. Returns ACCEPTED, UNDEFINED or SINGULAR."""
        return ask(self.expect_at, self, belief, h, row)

    @inline
    def score(self, h: Function, row: Row) -> None:
        """Find ν, NIS and the log-likelihood, after `expect`. It may be repeated for other values of z."""
        perform(self.score_at, self, h, row)

    @inline
    def correct(self, belief: Belief) -> None:
        """Use the measurement, after `score`."""
        perform(self.correct_at, self, belief)

    @inline
    def correct_by(self, belief: Belief, white: Whitened) -> None:
        """As `correct`, for a residual that is itself uncertain."""
        perform(self.correct_by_at, self, belief, white)

    @inline
    def repeat(self, belief: Belief, h: Function, row: Row, dt: float, limit: float) -> int:
        """Predict, score and correct with the ``settled`` gain. If NIS is over ``limit``, return 0 and move nothing."""
        return ask(self.repeat_at, self, belief, h, row, dt, limit)

    @inline
    def inflate(self, belief: Belief, c: float) -> None:
        """P ← P + c K S Kᵀ, after `expect`."""
        perform(self.inflate_at, self, belief, c)

    @inline
    def start(self, belief: Belief, h: Function, row: Row) -> int:
        """Use the row to determine unknown states. Returns ACCEPTED, and does nothing, if it sees none of them."""
        return ask(self.start_at, self, belief, h, row)

    @inline
    def smooth(self, belief: Belief, later: Belief, dt: float) -> None:
        """Turn a filtered belief into a smoothed one, given the smoothed belief ``dt`` later."""
        perform(self.smooth_at, self, belief, later, dt)

    @inline
    def branch(self, mixture: Mixture, log_weight: float) -> None:
        """Add the Gaussians of its prediction to a mixture, after `score`."""
        perform(self.branch_at, self, mixture, log_weight)
