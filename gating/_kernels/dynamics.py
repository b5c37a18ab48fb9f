"""The built-in motions and sensors, and the switch that picks one or calls a user's function."""

from __future__ import annotations

import math

from gating._kernels import layout as at
from gating._kernels.algebra import clear, copy
from gating._kernels.compile import call_python, inline, part
from gating._kernels.layout import Array, Core, unpack

_R3, _R5 = math.sqrt(3), math.sqrt(5)


@inline
def _spread(G: Array, q: Array, axes: int, row: int, column: int, weight: float) -> None:
    """Set one block of G = Γ ⊗ root(q)."""
    for i in range(axes):
        for j in range(i + 1):
            G[row * axes + i, column * axes + j] = weight * q[i, j]


@inline
def _kinematic(F: Array, G: Array, q: Array, n: int, axes: int, order: int, discrete: int, dt: float) -> None:
    """F and G for a chain of ``order`` integrators on each axis. Their other entries stay zero."""
    for i in range(n):
        F[i, i] = 1.0
    for i in range((order - 1) * axes):
        F[i, i + axes] = dt
    for i in range((order - 2) * axes):
        F[i, i + 2 * axes] = dt * dt / 2
    s = math.sqrt(dt)
    if order == 1:
        _spread(G, q, axes, 0, 0, s)
    elif discrete:
        _spread(G, q, axes, 0, 0, dt * dt / 2)
        _spread(G, q, axes, 1, 0, dt)
        if order == 3:
            _spread(G, q, axes, 2, 0, 1.0)
    elif order == 2:  # the Cholesky factor of [[dt³/3, dt²/2], [dt²/2, dt]]
        _spread(G, q, axes, 0, 0, s * dt * (1 / _R3))
        _spread(G, q, axes, 1, 0, s * (_R3 / 2))
        _spread(G, q, axes, 1, 1, s / 2)
    else:  # and of [[dt⁵/20, dt⁴/8, dt³/6], [dt⁴/8, dt³/3, dt²/2], [dt³/6, dt²/2, dt]]
        _spread(G, q, axes, 0, 0, s * dt * dt * (_R5 / 10))
        _spread(G, q, axes, 1, 0, s * dt * (_R5 / 4))
        _spread(G, q, axes, 2, 0, s * (_R5 / 3))
        _spread(G, q, axes, 1, 1, s * dt * (_R3 / 12))
        _spread(G, q, axes, 2, 1, s * (1 / _R3))
        _spread(G, q, axes, 2, 2, s / 3)


@part
def _turn(x: Array, moved: Array, F: Array, dt: float) -> None:
    """Fly a circle at constant speed. The state is (x, y, vx, vy, ω)."""
    vx, vy, turn = x[2], x[3], x[4] * dt
    sin, cos = math.sin(turn), math.cos(turn)
    # a = sin(θ)/θ and b = (1 − cos θ)/θ, with their derivatives, which cancel badly near θ = 0
    if abs(turn) < 1e-2:
        t2 = turn * turn
        a, da = 1 - t2 / 6 * (1 - t2 / 20), -turn / 3 * (1 - t2 / 10 * (1 - t2 / 28))
        b, db = turn / 2 * (1 - t2 / 12 * (1 - t2 / 30)), 0.5 - t2 / 8 * (1 - t2 / 18)
    else:
        a, b = sin / turn, 2 * math.sin(turn / 2) ** 2 / turn
        da, db = (cos - a) / turn, (sin - b) / turn
    moved[0], moved[1] = x[0] + dt * (a * vx - b * vy), x[1] + dt * (b * vx + a * vy)
    moved[2], moved[3], moved[4] = cos * vx - sin * vy, sin * vx + cos * vy, x[4]
    F[0, 2], F[0, 3], F[0, 4] = dt * a, -dt * b, dt * dt * (da * vx - db * vy)
    F[1, 2], F[1, 3], F[1, 4] = dt * b, dt * a, dt * dt * (db * vx + da * vy)
    F[2, 2], F[2, 3], F[2, 4] = cos, -sin, -dt * moved[3]
    F[3, 2], F[3, 3], F[3, 4] = sin, cos, dt * moved[2]


@inline
def load_step(core: Core, steps: Array, index: int) -> None:
    """Take F and G from a table, for a motion that is given by matrices. Built-in ones have none."""
    if len(steps):
        M, _, n, _ = unpack(core)
        copy(steps[index, 0], M[at.TRANSITION], n, n)
        copy(steps[index, 1], M[at.PROCESS], n, n)


@inline
def evaluate_motion(core: Core, dt: float) -> None:
    """Fill in f(x), F and G for a step of ``dt``."""
    M, V, n, _ = unpack(core)
    F, x, moved = M[at.TRANSITION], V[at.STATE], V[at.MOVED]
    kind, axes = core.setup[at.MOTION], core.setup[at.AXES]
    changed = dt != V[at.SCALARS, at.DT]
    V[at.SCALARS, at.DT] = dt
    if changed and (kind == at.KINEMATIC or kind == at.TURN):
        order = 1 if n == axes else 3 if n == 3 * axes else 2
        _kinematic(F, M[at.PROCESS], M[at.INTENSITY], n, axes, order, core.setup[at.DISCRETE], dt)
    if kind == at.PYTHON:
        call_python(core.setup[at.CALLBACK], at.MOVE)
    elif kind == at.TURN:
        M[at.PROCESS, n - 1, n - 1] = math.sqrt(dt) * M[at.INTENSITY, 2, 2]
        _turn(x, moved, F, dt)
    else:
        for i in range(n):
            total = 0.0
            for j in range(n):
                total += F[i, j] * x[j]
            moved[i] = total


@inline
def _polar(x: Array, origin: Array, expected: Array, H: Array, with_rate: bool) -> bool:
    """Range, bearing and range rate. False at range 0, where they have no derivative."""
    dx, dy = x[0] - origin[0], x[1] - origin[1]
    distance = math.sqrt(dx * dx + dy * dy)
    if distance == 0.0:
        return False
    inverse = 1.0 / distance
    ux, uy = dx * inverse, dy * inverse
    expected[0], expected[1] = distance, math.atan2(dy, dx)
    H[0, 0], H[0, 1] = ux, uy
    H[1, 0], H[1, 1] = -uy * inverse, ux * inverse
    if with_rate:
        expected[2] = ux * x[2] + uy * x[3]
        swing = (ux * x[3] - uy * x[2]) * inverse
        H[2, 0], H[2, 1], H[2, 2], H[2, 3] = -uy * swing, ux * swing, ux, uy
    return True


@inline
def evaluate_sensor(core: Core, sensor: int) -> bool:
    """Fill in h and H at POINT. False where they do not exist."""
    M, V, n, m = unpack(core)
    H, x, expected = M[at.OBSERVATION], V[at.POINT], V[at.EXPECTED]
    kind = core.tally[sensor, at.KIND]
    if kind == at.LINEAR:
        copy(core.sensors[sensor, at.SENSOR_MATRIX], H, m, n)
        for i in range(m):
            total = 0.0
            for j in range(n):
                total += H[i, j] * x[j]
            expected[i] = total
        return True
    clear(H, m, n)
    if kind == at.PYTHON:
        call_python(core.setup[at.CALLBACK], sensor)
        return True
    return _polar(x, V[at.AT], expected, H, kind == at.RADAR)
