"""An exact start with no prior.

The state is x + L e + D δ, where e is standard normal and δ has infinite variance. A measured
component that depends on δ determines one entry of it, which is then eliminated. Whether it
depends on δ is judged by cancellation alone, so neither origin nor units matter.
"""

from __future__ import annotations

import math

from gating._kernels import layout as at
from gating._kernels.algebra import clear, copy, copy_vector, multiply, retriangularise
from gating._kernels.compile import part
from gating._kernels.dynamics import evaluate_sensor
from gating._kernels.equations import innovate, wrap_state
from gating._kernels.layout import Array, Core, unpack

_CANCELLED = 1e-10


@part
def _project(A: Array, D: Array, out: Array, rows: int, n: int, columns: int) -> bool:
    """out = A D, with sums that cancel set to zero. Returns whether anything is left."""
    any_left = False
    for i in range(rows):
        for j in range(columns):
            total, size = 0.0, 0.0
            for k in range(n):
                total += A[i, k] * D[k, j]
                size += abs(A[i, k] * D[k, j])
            out[i, j] = total if abs(total) > _CANCELLED * size else 0.0
            any_left |= out[i, j] != 0.0
    return any_left


@part
def _subtract_row(A: Array, row: int, factor: float, source: Array, count: int, noise: float) -> None:
    for k in range(count):
        rest = A[row, k] - factor * source[k]
        A[row, k] = rest if abs(rest) > noise * abs(A[row, k]) else 0.0


@part
def _drop_determined(core: Core) -> None:
    """Remove the columns of D that have become zero, and keep the others near unit size."""
    M, _, n, _ = unpack(core)
    D, kept = M[at.UNKNOWN], 0
    for j in range(core.setup[at.UNKNOWNS]):
        largest = 0.0
        for i in range(n):
            largest = max(largest, abs(D[i, j]))
        if largest > 0.0:
            for i in range(n):
                D[i, kept] = D[i, j] / largest
            kept += 1
    core.setup[at.UNKNOWNS] = kept


@part
def move_unknown(core: Core) -> None:
    """D ← F D."""
    M, _, n, _ = unpack(core)
    unknowns = core.setup[at.UNKNOWNS]
    _project(M[at.TRANSITION], M[at.UNKNOWN], M[at.SPARE], n, n, unknowns)
    copy(M[at.SPARE], M[at.UNKNOWN], n, unknowns)
    _drop_determined(core)


@part
def mark_unknown(core: Core, P: Array) -> None:
    """Give each undetermined state an infinite variance."""
    M, _, n, _ = unpack(core)
    for i in range(n):
        for j in range(core.setup[at.UNKNOWNS]):
            if M[at.UNKNOWN, i, j] != 0.0:
                for k in range(n):
                    P[i, k], P[k, i] = 0.0, 0.0
                P[i, i] = math.inf


@part
def condition(core: Core, H: Array, noise: Array, m: int, targets: int) -> None:
    """Condition the state on H x + noise · e, where the state may be diffuse and S singular.

    Each column of TARGETS is a residual, and the same column of SHIFTS receives K times it.
    WIDE receives a factor of the new covariance, with n + m columns, and D is reduced.
    """
    M, _, n, _ = unpack(core)
    A, W, HD, D = M[at.WIDE_MEASURED], M[at.WIDE], M[at.PROJECTED_UNKNOWN], M[at.UNKNOWN]
    T, shifts, sizes = M[at.TARGETS], M[at.SHIFTS], M[at.SPARE, 0]
    unknowns, width = core.setup[at.UNKNOWNS], n + m
    _project(H, D, HD, m, n, unknowns)
    multiply(H, M[at.ROOT], A, m, n)
    clear(W, n, width)
    copy(M[at.ROOT], W, n, n)
    clear(shifts, n, targets)
    for i in range(m):
        for j in range(m):
            A[i, n + j] = noise[i, j]
        sizes[i] = _dot(A[i], A[i], width)
    for i in range(m):
        pivot = -1
        for j in range(unknowns):
            if HD[i, j] != 0.0 and (pivot < 0 or abs(HD[i, j]) > abs(HD[i, pivot])):
                pivot = j
        variance = _dot(A[i], A[i], width)
        if pivot < 0 and variance <= 1e-24 * sizes[i]:
            continue  # this component only repeats earlier ones
        for k in range(i + 1, m):
            factor = HD[k, pivot] / HD[i, pivot] if pivot >= 0 else _dot(A[k], A[i], width) / variance
            _subtract_row(HD, k, factor, HD[i], unknowns, _CANCELLED)
            _subtract_row(A, k, factor, A[i], width, 0.0)
            _subtract_row(T, k, factor, T[i], targets, 0.0)
        for k in range(n):
            factor = D[k, pivot] / HD[i, pivot] if pivot >= 0 else _dot(W[k], A[i], width) / variance
            _subtract_row(D, k, factor, HD[i], unknowns, _CANCELLED)
            _subtract_row(W, k, factor, A[i], width, 0.0)
            _subtract_row(shifts, k, -factor, T[i], targets, 0.0)
    _drop_determined(core)


@part
def _dot(a: Array, b: Array, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += a[k] * b[k]
    return total


@part
def locate(core: Core, sensor: int) -> bool:
    """Choose POINT: for a polar sensor, the position that it reports. False if it reports none."""
    _, V, n, _ = unpack(core)
    copy_vector(V[at.STATE], V[at.POINT], n)
    kind, z = core.tally[sensor, at.KIND], V[at.MEASURED]
    if kind == at.RANGE_BEARING or kind == at.RADAR:
        if math.isnan(z[0] + z[1]):
            return False
        sign = -1.0 if z[0] < 0 else 1.0  # noise can make a short range negative
        V[at.POINT, 0] = V[at.AT, 0] + sign * z[0] * math.cos(z[1])
        V[at.POINT, 1] = V[at.AT, 1] + sign * z[0] * math.sin(z[1])
    return True


@part
def absorb(core: Core, sensor: int) -> None:
    """Condition on the measurement, after `evaluate_sensor` at a POINT that need not be the state."""
    M, V, n, m = unpack(core)
    innovate(core, sensor)
    for i in range(m):
        M[at.TARGETS, i, 0] = V[at.RESIDUAL, i]
        for j in range(n):
            M[at.TARGETS, i, 0] -= M[at.OBSERVATION, i, j] * (V[at.STATE, j] - V[at.POINT, j])
    condition(core, M[at.OBSERVATION], M[at.NOISE], m, 1)
    retriangularise(M[at.WIDE], M[at.ROOT], n, n + m)
    for i in range(n):
        V[at.STATE, i] += M[at.SHIFTS, i, 0]
    wrap_state(core)


@part
def start(core: Core, sensor: int) -> int:
    """Use a measurement to determine unknown states. Returns ACCEPTED if it sees none of them."""
    M, V, n, m = unpack(core)
    located = locate(core, sensor)
    if not evaluate_sensor(core, sensor):
        return at.UNDEFINED
    for i in range(m):
        if math.isnan(V[at.MEASURED, i]):
            for j in range(n):
                M[at.OBSERVATION, i, j] = 0.0
    if not _project(M[at.OBSERVATION], M[at.UNKNOWN], M[at.SPARE], m, n, core.setup[at.UNKNOWNS]):
        return at.ACCEPTED
    if not located:
        return at.TOO_EARLY
    absorb(core, sensor)
    return at.STARTED
