"""The one place where a filter's steps are put in order, and where the gate decides.

A log, a live filter, the tuner and the tracker all come through `update`, unless a settled gain serves.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from gating._base.arguments import ABSURD
from gating._kernels.algebra import copy, copy_vector, dot, square
from gating._kernels.calls import allow_interrupt, release_gil, take_gil
from gating._kernels.compile import inline, kernel, part
from gating._kernels.fields import ONE, Array, Integer, Link, M, N, Pointer, Vector
from gating._kernels.function import Function
from gating._kernels.lowering import general
from gating._kernels.structs import Struct
from gating.filters.seam import (
    ACCEPTED,
    MISSING,
    OVERFLOW,
    RECOVERED,
    REJECTED,
    SAME_STEP,
    STARTED,
    UNUSABLE,
    Belief,
    Filter,
    Row,
)

_HUGE_PAGE = 2**21 // 8  # in numbers
_DOUBLINGS = 200
"""Of P, before a recovery is given up."""


class Limits(Struct):
    """A gate. Its vectors are indexed by degrees of freedom."""

    threshold = Vector(M + ONE)
    near_miss = Vector(M + ONE)  # a rejection below this NIS inflates P
    inflation = Vector(M + ONE)  # by this c
    per_axis = Integer()
    recover_after = Integer()
    streaks = Pointer()  # by sensor: rejections in a row

    @inline
    def passes(self, kf: Filter, dof: int) -> bool:
        if not self.per_axis:
            # NIS ≤ γ, the χ² quantile
            return bool(kf.nis <= self.threshold[dof])
        # νᵢ² ≤ γ Sᵢᵢ on every axis
        inside = True
        for i in range(self.m):
            inside &= kf.residual[i] ** 2 <= self.threshold[dof] * dot(kf.S_root[i], kf.S_root[i], i + 1)
        return inside


class Driver(Struct):
    """A filter, with its sensors, its gate and the row in hand. Beliefs are passed to it."""

    kf = Link(Filter, (N, M))
    sensors = Link(Function, (N, M))
    gate = Link(Limits, (N, M))
    row = Link(Row, (N, M))
    spare = Link(Belief)
    u = Pointer()  # the motion's ``arg``
    apart = Integer()  # `run` lets other threads go on
    moving = Integer()  # how many states are the motion's; the sensors' wander follows them
    unscored = Integer()  # how many more measurements have gone into the prior already

    @inline
    def load(self, sensor: int, z: Array, width: int) -> None:
        """Take a measurement, with its sensor's own noise. Finish with ``row.count()``."""
        row = self.row
        row.sensor = sensor
        for i in range(self.m):
            row.z[i] = z[i] if i < width else math.nan
        copy(self.sensors[sensor].noise, row.R_root, self.m, self.m)

    @inline
    def update(self, belief: Belief, residual: Array, S: Array) -> tuple[int, float, float]:
        """Gate the row and use it. Returns the outcome, NIS and the log-likelihood, and writes ν and S."""
        kf, row, gate, h = self.kf, self.row, self.gate, self.sensors[self.row.sensor]
        outcome = ACCEPTED if row.dof else MISSING
        if outcome == ACCEPTED and belief.unknowns:
            outcome = UNUSABLE if _cap(general(row)) else kf.start(belief, h, row)
        if outcome == ACCEPTED:
            outcome = kf.expect(belief, h, row)
        if outcome != ACCEPTED:
            _write_innovation(kf, row, False, residual, S)
            return outcome, math.nan, 0.0
        kf.score(h, row)
        if not kf.nis < ABSURD and gate.threshold[1] < math.inf and _cap(general(row)):
            kf.score(h, row)
        nis, log_likelihood = kf.nis, kf.log_likelihood
        if not log_likelihood > -math.inf:
            return OVERFLOW, math.nan, 0.0
        _write_innovation(kf, row, not self.unscored, residual, S)
        if self.unscored:
            self.unscored -= 1
            if gate.passes(kf, row.dof):
                kf.correct(belief)
            return STARTED, math.nan, 0.0
        if not gate.passes(kf, row.dof):
            return general(self).reject(general(belief)), nis, log_likelihood
        gate.streaks[row.sensor] = 0
        kf.correct(belief)
        return ACCEPTED, nis, log_likelihood

    @inline
    def repeat(self, belief: Belief, dt: float) -> bool:
        """Take the step and the row with the settled gain, if they are as the last were and the gate passes them."""
        kf, limit = self.kf, min(self.gate.threshold[self.m], ABSURD)
        usual = abs(dt - kf.settled) <= SAME_STEP * dt and self.row.dof == self.m and not self.unscored
        return bool(usual and kf.repeat(belief, self.sensors[0], self.row, dt, limit))

    @part
    def reject(self, belief: Belief) -> int:
        """Coast, inflate or recover, as the gate asks."""
        kf, row, gate = self.kf, self.row, self.gate
        gate.streaks[row.sensor] += 1
        if gate.streaks[row.sensor] == gate.recover_after:
            gate.streaks[row.sensor] = 0
            return RECOVERED if self.recover(belief) else REJECTED
        if kf.nis < gate.near_miss[row.dof]:
            kf.inflate(belief, gate.inflation[row.dof])
        return REJECTED

    @part
    def recover(self, belief: Belief) -> bool:
        """Double the motion's part of P until the measurement is an ordinary one, and use it.

        A wander that grew too would take up the miss, and hold the position off for as long as it lasts.
        """
        kf, row, h, trial = self.kf, self.row, self.sensors[self.row.sensor], self.spare
        carry(belief, trial, kf.slots)
        for _ in range(_DOUBLINGS):
            widen(trial, math.sqrt(2), kf.slots, self.moving)
            if kf.expect(trial, h, row) != ACCEPTED:
                break
            kf.score(h, row)
            if kf.nis <= row.dof:
                kf.correct(trial)
                carry(trial, belief, kf.slots)
                return True
        return False


@inline
def carry(source: Belief, target: Belief, slots: int) -> None:
    for slot in range(slots):
        target[slot].take(source[slot])


@part
def widen(belief: Belief, factor: float, slots: int, states: int) -> None:
    """Multiply the standard deviations of the first so many states."""
    for slot in range(slots):
        for i in range(states):
            for j in range(i + 1):
                belief[slot].L[i, j] *= factor


@part
def _cap(row: Row) -> bool:
    """Cut z to a size whose square exists, so that the gate can reject it. Returns whether that was needed."""
    found = False
    for i in range(row.m):
        if abs(row.z[i]) > ABSURD:
            row.z[i], found = math.copysign(ABSURD, row.z[i]), True
    return found


@inline
def _write_innovation(kf: Filter, row: Row, scored: bool, residual: Array, S: Array) -> None:
    """With NaN for whatever was not measured."""
    if len(residual):
        copy_vector(kf.residual, residual, kf.m)
        square(kf.S_root, S, kf.m)
        for i in range(0 if scored and row.dof == kf.m else kf.m):
            if not scored or math.isnan(row.z[i]):
                residual[i] = math.nan
                for j in range(kf.m):
                    S[i, j], S[j, i] = math.nan, math.nan


class Rows(NamedTuple):
    """A log, as steps in time order. An optional array that is not in use has length 0."""

    dt: Any
    u: Any  # optional: each step's control input
    index: Any  # optional: the row that ends each step, or −1 for none; by default, the step's own number
    sensor: Any
    z: Any
    noise: Any  # optional: each row's root of R; NaN for the sensor's own
    args: Any  # optional: each row's sensor argument


class Output(NamedTuple):
    """Where `run` writes, by row. Each group may have length 0."""

    x: Any
    P: Any
    modes: Any
    nis: Any
    dof: Any
    outcome: Any
    residual: Any  # without the log, these two hold one empty row
    S: Any
    terms: Any  # of the log-likelihood
    outlier: Any


def _empty(*shape: int) -> Any:
    """A large array starts on a huge page, and so spares thousands of page faults. What is untouched costs nothing."""
    if (size := math.prod(shape)) < _HUGE_PAGE // 2:
        return np.empty(shape)
    block = np.empty(size + 2 * _HUGE_PAGE)  # numpy asks for huge pages only from that size up
    return block[-(block.ctypes.data // 8) % _HUGE_PAGE :][:size].reshape(shape)


def room(count: int, n: int, m: int, *, log: bool = False, states: bool = False, modes: int = 0) -> Output:
    """For the groups of results that are asked for."""
    a, b, shape = count * states, count * log, (count, m) if log else (1, 0)
    return Output(
        x=_empty(a, n),
        P=_empty(a, n, n),
        modes=np.empty((a, modes)),
        nis=_empty(b),
        dof=np.empty(b, np.int64),
        outcome=np.empty(b, np.int8),
        residual=_empty(*shape),
        S=_empty(*shape, m),
        terms=np.empty(0),
        outlier=np.empty(0),
    )


@inline
def _load_input(driver: Driver, rows: Rows, step: int) -> None:
    if len(rows.u):
        copy_vector(rows.u[step], driver.u, rows.u.shape[1])


@inline
def _write_state(belief: Belief, out: Output, k: int) -> None:
    belief.write(out.x[k], out.P[k])
    for j in range(out.modes.shape[1]):
        out.modes[k, j] = math.exp(belief[1 + j].log_weight)


@inline
def load_row(driver: Driver, rows: Rows, k: int) -> None:
    h, row, m = driver.sensors[rows.sensor[k]], driver.row, driver.m
    driver.load(rows.sensor[k], rows.z[k], m)
    if len(rows.noise) and not math.isnan(rows.noise[k, 0, 0]):
        for i in range(m):
            for j in range(m):
                row.R_root[i, j] = rows.noise[k, i, j] * h.row_scale
    if len(rows.args):
        copy_vector(rows.args[k], h.arg, rows.args.shape[1])
    row.count()


@kernel
def run(
    driver: Driver, belief: Belief, rows: Rows, out: Output, history: Belief, keep: bool
) -> tuple[int, int, float]:
    """Filter every row. Returns an error outcome or 0, the row reached, and the log-likelihood.

    With ``keep``, ``history`` receives the belief after each step.
    """
    kf, total, logged, k, failure = driver.kf, 0.0, len(out.nis) > 0, 0, 0
    thread = release_gil() if driver.apart else 0
    for step in range(len(rows.dt)):
        if not thread:
            allow_interrupt(step)
        dt, ends = rows.dt[step], rows.index[step] if len(rows.index) else step
        _load_input(driver, rows, step)
        if ends >= 0:
            k = ends
            load_row(driver, rows, k)
        repeated = kf.settled > 0 and ends >= 0 and driver.repeat(belief, dt)
        if dt > 0 and not repeated:
            kf.predict(belief, dt)
        if ends >= 0:
            residual, S = out.residual[k * logged], out.S[k * logged]
            if repeated:
                outcome, nis, term = ACCEPTED, kf.nis, kf.log_likelihood
                _write_innovation(kf, driver.row, True, residual, S)
            else:
                outcome, nis, term = driver.update(belief, residual, S)
            if outcome < 0:
                failure = outcome
                break
            total += term
            if len(out.terms):
                out.terms[k], out.outlier[k] = term, 0.0 if math.isnan(nis) else kf.outlier
            if logged:
                out.nis[k], out.dof[k], out.outcome[k] = (
                    nis,
                    0 if math.isnan(nis) else driver.row.dof,
                    outcome,
                )
            if len(out.x):
                _write_state(belief, out, k)
        if keep:
            carry(belief, history[step * kf.slots], kf.slots)
    if thread:
        take_gil(thread)
    return failure, k, total


@kernel
def smooth(driver: Driver, rows: Rows, out: Output, history: Belief) -> None:
    """Replace ``history``, ``out.x`` and ``out.P`` by their smoothed values, last step first."""
    kf, slots, jumped = driver.kf, driver.kf.slots, True
    for step in range(len(rows.dt) - 1, -1, -1):
        allow_interrupt(step)
        belief, later = history[step * slots], history[(step + 1) * slots]
        if not jumped:  # what follows a jump says nothing of what went before
            if rows.dt[step + 1] > 0:
                _load_input(driver, rows, step + 1)
                kf.smooth(belief, later, rows.dt[step + 1])
            else:
                carry(later, belief, slots)
        k = rows.index[step] if len(rows.index) else step
        jumped = k >= 0 and out.outcome[k] == RECOVERED
        if k >= 0:
            _write_state(belief, out, k)


@kernel
def predict_one(driver: Driver, belief: Belief, dt: float) -> None:
    driver.kf.predict(belief, dt)


@kernel
def update_one(
    driver: Driver, belief: Belief, sensor: int, width: int, own: bool, block: Any
) -> tuple[int, float, int]:
    """Update on the last row of ``block``, which receives S and ν above it. Returns outcome, NIS and dof.

    ``own`` says that the block comes with the row's own root of R, in the place of S.
    """
    m = driver.m
    driver.load(sensor, block[m + 1], width)
    copy_vector(driver.row.z, block[m + 1], m)
    if own:
        copy(block, driver.row.R_root, m, m)
    driver.row.count()
    outcome, nis, _ = driver.update(belief, block[m], block)
    return outcome, nis, 0 if math.isnan(nis) else driver.row.dof


@kernel
def read_state(belief: Belief, x: Any, P: Any) -> None:
    belief.write(x, P)
