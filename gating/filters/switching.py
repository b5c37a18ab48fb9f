"""The interacting multiple model filter, in square-root form and in logarithms.

Each mode j is a filter of its own, with a belief and a probability μⱼ. The first slot sums the beliefs up. While the
state is not determined yet, one mode leads and the others copy it.
"""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

from gating._kernels.algebra import dot, retriangularise, triangularise, wrap
from gating._kernels.compile import inline
from gating._kernels.fields import ONE, Integer, Link, M, Matrix, N, Number, Pointer, Scratch
from gating._kernels.function import Function
from gating._kernels.structs import Struct
from gating.filters.mixture import Mixture, log_add
from gating.filters.seam import ACCEPTED, Belief, Filter, Row
from gating.models.model import Model

_NEGLIGIBLE = 1e-280
"""A mode that is less likely than this is not mixed into, and keeps its own logarithm."""
_SLIGHT = 1e-17
"""A belief with less weight than this adds nothing to a mixture but rounding."""


class Mode(Struct):
    kf = Link(Filter, (N, M))
    row = Link(Row, (N, M))
    spread = Number()  # the root of its factor on R
    log_prior, log_posterior = Number(), Number()  # of the mode, before the row in hand and after it
    nis = Number()


class Room(Struct):
    W = Scratch(N, M)


class Interacting(Filter):
    modes = Link(Mode, (N, M))
    count, lead = Integer(), Integer()
    mixture = Link(Mixture)
    mixed = Link(Belief, (N, 0 * M))  # one for each mode
    room = Link(Room)  # to merge the modes in
    W = Matrix(N + M, 2 * N + 2 * M + ONE)
    chain = Pointer()  # each rate λ, and then each matrix A, of the transition matrix Π(dt) = Σ exp(λ dt) A
    transition = Pointer()  # Π, by rows
    joint = Pointer()  # the chance of mode i before a step and j after it, at i K + j
    weights = Pointer()
    dt = Number()
    guided = Integer()
    guide = Pointer()  # the chance of each mode in each step, in the place of Π

    @classmethod
    def over(cls, filters: list[Filter], lead: int) -> Self:
        kf, count = cls(filters[0].n, filters[0].m), len(filters)
        kf.modes, kf.mixed, kf.mixture = (
            Mode(kf.n, kf.m, count),
            Belief(kf.n, count=count),
            Mixture.of(2 * count, kf.m),
        )
        kf.room = Room(kf.n, count * (kf.n + 1))
        for j, own in enumerate(filters):
            kf.modes[j].kf, kf.modes[j].row, own.quiet = own, Row(kf.n, kf.m), True
        kf.count, kf.slots, kf.lead, kf.angles = count, count + 1, lead, filters[0].angles
        kf.transition, kf.joint, kf.weights = np.zeros(count**2), np.zeros(count**2), np.zeros(count)
        return kf

    def parts(self) -> list[Filter]:
        return [self.modes[j].kf for j in range(self.count)]

    def load(self, model: Model) -> None:
        super().load(model)
        self.mixture.widening = math.sqrt(model.margin)
        if self.kept.get("motion") is not (motion := model.motion):
            self.chain, self.dt, self.kept["motion"] = motion._chain(), math.nan, motion
            for j, scale in enumerate(motion.sensor_scale):
                self.modes[j].spread = math.sqrt(scale)

    def spread(self, beliefs: Any) -> None:
        slots = beliefs.reshape(len(beliefs), self.slots, Belief.size_for(self.n))
        slots[:, 1:] = slots[:, :1]
        with np.errstate(divide="ignore"):
            slots[:, 1:, -1] = np.log(self.kept["motion"].share)  # log_weight is a belief's last field

    def learn(self, history: Belief, moved: Any) -> None:
        """From now on, take the modes' chances in each step that ``moved`` from a smoothed history.

        A filter that expects a switch at any time forgets its past, and no backward pass brings that back.
        """
        slots = history.memory.reshape(-1, self.slots, Belief.size_for(self.n))[: len(moved)]
        self.guided, self.guide = True, np.exp(slots[moved, 1:, -1]).ravel()

    @inline
    def merge(self, beliefs: Belief, into: Belief) -> None:
        """Give one belief the mean and covariance of the others' mixture, in the shares that ``weights`` holds."""
        # x = Σ wᵢ xᵢ  and  P = Σ wᵢ (Pᵢ + (xᵢ − x)(xᵢ − x)ᵀ). The means are gathered one at a time.
        n, W, whole, total, used, column = self.n, self.room.W, 0.0, 0.0, 0, 0
        for k in range(self.count):
            whole, used = whole + self.weights[k], used + (not self.weights[k] < _SLIGHT)
        for k in range(self.count):
            other = beliefs[k]
            if self.weights[k] < _SLIGHT:
                continue
            share, root = self.weights[k] / (total + self.weights[k]), math.sqrt(self.weights[k] / whole)
            spread = self.mixture.widening * math.sqrt(total * share / whole)
            for i in range(n):
                if column:
                    d = wrap(other.x[i] - into.x[i]) if self.angles[i] else other.x[i] - into.x[i]
                    into.x[i], W[i, column - 1] = into.x[i] + share * d, spread * d
                else:
                    into.x[i] = other.x[i]
                for j in range(i + 1):
                    W[i, used - 1 + used * j + column] = root * other.L[i, j]
            total, column = total + self.weights[k], column + 1
        if used:
            triangularise(W, into.L, n, 2 * used - 1, used, True)
        into.wrap(self.angles)

    @inline
    def sum_up(self, belief: Belief) -> None:
        if not self.quiet or belief.unknowns:
            for j in range(self.count):
                self.weights[j] = math.exp(belief[1 + j].log_weight)
            self.merge(belief[1], belief)

    @inline
    def follow(self, belief: Belief) -> None:
        """Every mode takes the first slot's state."""
        for j in range(self.count):
            log_weight = belief[1 + j].log_weight
            belief[1 + j].take(belief)
            belief[1 + j].log_weight = log_weight

    @inline
    def mix(self, belief: Belief, dt: float) -> None:
        """Fill ``mixed`` with the belief before a step, given each mode after it, and with that mode's chance."""
        K = self.count
        if self.guided:
            for i in range(K * K):
                self.transition[i] = self.guide[int(belief.log_weight) * K + i % K]
        elif dt != self.dt:
            self.dt = dt
            for k in range(K):
                decay = math.exp(self.chain[k] * dt)
                for i in range(K * K):
                    self.transition[i] = (self.transition[i] if k else 0.0) + decay * self.chain[
                        K + k * K * K + i
                    ]
        for i in range(K):
            weight = math.exp(belief[1 + i].log_weight)
            for j in range(K):
                self.joint[i * K + j] = weight * max(self.transition[i * K + j], 0.0)
        for j in range(K):
            # cⱼ = Σ μᵢ Πᵢⱼ,  and mode i has the share μᵢ Πᵢⱼ / cⱼ in mode j's start
            c = 0.0
            for i in range(K):
                c += self.joint[i * K + j]
            if c < _NEGLIGIBLE:
                self.mixed[j].take(belief[1 + j])
                self.mixed[j].log_weight += math.log(max(self.transition[j * K + j], _NEGLIGIBLE))
                continue
            for i in range(K):
                self.weights[i] = self.joint[i * K + j] / c
            self.merge(belief[1], self.mixed[j])
            self.mixed[j].log_weight, self.mixed[j].unknowns = math.log(c), 0

    def predict(self, belief: Belief, dt: float) -> None:
        if belief.unknowns:
            self.modes[self.lead].kf.predict(belief, dt)
            self.follow(belief)
        else:
            self.mix(belief, dt)
            for j in range(self.count):
                belief[1 + j].take(self.mixed[j])
                self.modes[j].kf.predict(belief[1 + j], dt)
            self.sum_up(belief)
        belief.log_weight += self.guided  # the first slot needs no weight, so this counts the steps

    def expect(self, belief: Belief, h: Function, row: Row) -> int:
        for j in range(self.count):
            mode = self.modes[j]
            mode.row.take(row, mode.spread)
            mode.log_prior = mode.log_posterior = belief[1 + j].log_weight
            mode.nis = math.inf
            outcome: int = mode.kf.expect(belief[1 + j], h, mode.row)
            if outcome != ACCEPTED:
                return outcome
        if not self.quiet:
            self.match_moments(h, row)
        return ACCEPTED

    @inline
    def match_moments(self, h: Function, row: Row) -> None:
        # ẑ = Σ μⱼ ẑⱼ  and  S = Σ μⱼ (Sⱼ + (ẑⱼ − ẑ)(ẑⱼ − ẑ)ᵀ)
        m, W, total = self.m, self.W, 0.0
        for k in range(self.count):
            kf, weight = self.modes[k].kf, math.exp(self.modes[k].log_prior)
            if weight < _SLIGHT:
                continue
            first, total = total == 0.0, total + weight
            a, b = math.sqrt(1 - weight / total), math.sqrt(weight / total)
            for i in range(m):
                d = 0.0 if first or math.isnan(row.z[i]) else kf.expected[i] - self.expected[i]
                d = wrap(d) if h.angles[i] else d
                self.expected[i], W[i, 0] = (
                    kf.expected[i] if first else self.expected[i] + b * b * d,
                    self.mixture.widening * a * b * d,
                )
                for j in range(i + 1):
                    W[i, 1 + 2 * j], W[i, 2 + 2 * j] = (
                        0.0 if first else a * self.S_root[i, j],
                        b * kf.S_root[i, j],
                    )
            triangularise(W, self.S_root, m, 3, 2, False)
        self.log_det = 0.0
        for i in range(m):
            self.log_det += 2 * math.log(self.S_root[i, i])

    def score(self, h: Function, row: Row) -> None:
        # p(z) = Σ μⱼ pⱼ(z),  and afterwards  μⱼ ← μⱼ pⱼ(z) / p(z)
        total = -math.inf
        for j in range(self.count):
            mode = self.modes[j]
            mode.kf.score(h, row)
            mode.log_posterior, mode.nis = mode.log_prior + mode.kf.evidence, mode.kf.nis / row.dof
            total = (
                log_add(total, mode.log_posterior) if mode.log_posterior == mode.log_posterior else math.nan
            )
        self.log_likelihood, self.outlier, self.nis = -math.inf if self.margin > 1.0 else total, 0.0, 0.0
        for j in range(self.count):
            mode = self.modes[j]
            if self.margin > 1.0:
                self.log_likelihood = log_add(self.log_likelihood, mode.log_prior + mode.kf.log_likelihood)
            mode.log_posterior -= total
            self.outlier += math.exp(mode.log_posterior) * mode.kf.outlier if mode.kf.outlier else 0.0
            if not self.quiet:
                mode.kf.branch(self.mixture, mode.log_prior)
        if not self.quiet:
            self.nis = self.mixture.residuals(row.z, self.S_root, self.residual)

    def correct(self, belief: Belief) -> None:
        for j in range(self.count):
            self.modes[j].kf.correct(belief[1 + j])
            belief[1 + j].log_weight = self.modes[j].log_posterior
        self.sum_up(belief)

    def inflate(self, belief: Belief, c: float) -> None:
        """A near miss speaks for the wider modes, and widens each no more than it surprised it."""
        for j in range(self.count):
            self.modes[j].kf.inflate(belief[1 + j], min(c, max(self.modes[j].nis - 1, 0.0)))
            belief[1 + j].log_weight = self.modes[j].log_posterior
        self.sum_up(belief)

    def start(self, belief: Belief, h: Function, row: Row) -> int:
        lead = self.modes[self.lead]
        lead.row.take(row, lead.spread)
        outcome: int = lead.kf.start(belief, h, lead.row)
        self.follow(belief)
        return outcome

    def smooth(self, belief: Belief, later: Belief, dt: float) -> None:
        """Smooth each pair of a mode i now and a mode j later, and merge over j: Barber's expectation correction."""
        K = self.count
        if belief.unknowns:
            self.modes[self.lead].kf.smooth(belief, later, dt)
            for j in range(K):
                belief[1 + j].log_weight = later[1 + j].log_weight
            self.follow(belief)
            return
        self.mix(belief, dt)
        for j in range(K):
            # The chance of i before j, given all rows, is in proportion to μᵢ Πᵢⱼ and to how well i leads to j's state.
            pair, total = self.mixed[j], -math.inf
            for i in range(K):
                self.weights[i] = -math.inf
                if self.transition[i * K + j] > 0.0:
                    pair.take(belief[1 + i])
                    self.modes[j].kf.predict(pair, dt)
                    self.weights[i] = belief[1 + i].log_weight + math.log(self.transition[i * K + j])
                    self.weights[i] += self.log_overlap(pair, later[1 + j])
                total = log_add(total, self.weights[i])
            for i in range(K):
                share = self.weights[i] - total if total > -math.inf else -math.inf
                self.joint[i * K + j] = math.exp(share + later[1 + j].log_weight)
        for i in range(K):
            total = 0.0
            for j in range(K):
                total += self.joint[i * K + j]
            for j in range(K):
                self.weights[j] = self.joint[i * K + j] / total if total > _NEGLIGIBLE else 1.0 * (i == j)
                self.mixed[j].take(belief[1 + i])
                self.modes[j].kf.smooth(self.mixed[j], later[1 + j], dt)
            self.merge(self.mixed, belief[1 + i])
            belief[1 + i].log_weight = math.log(max(total, _NEGLIGIBLE))
        self.sum_up(belief)

    @inline
    def log_overlap(self, a: Belief, b: Belief) -> float:
        """ln N(x₂; x₁, P₁ + P₂) but for a constant, over the directions that have variance. It overwrites ``a``."""
        n, total = self.n, 0.0
        for i in range(n):
            for j in range(n):
                self.W[i, j], self.W[i, n + j] = a.L[i, j], b.L[i, j]
        retriangularise(self.W, a.L, n, 2 * n)
        for i in range(n):
            d = wrap(b.x[i] - a.x[i]) if self.angles[i] else b.x[i] - a.x[i]
            a.x[i] = 0.0
            if a.L[i, i] ** 2 > _SLIGHT * dot(a.L[i], a.L[i], i):
                a.x[i] = (d - dot(a.L[i], a.x, i)) / a.L[i, i]
                total -= self.margin * a.x[i] ** 2 / 2 + math.log(a.L[i, i])
        return total
