"""Independent answers to compare with: textbook models, filterpy, and the dense joint Gaussian."""

from collections.abc import Callable
from math import factorial
from types import SimpleNamespace
from typing import Any, NamedTuple

import mpmath
import numpy as np
from filterpy.kalman import ExtendedKalmanFilter
from scipy.linalg import block_diag, expm

import gating as g


class Dynamics(NamedTuple):
    f: Callable
    F: Callable
    Q: Callable


class Observation(NamedTuple):
    h: Callable
    H: Callable
    R: np.ndarray
    angles: tuple = ()


class Row(NamedTuple):
    t: float
    z: np.ndarray
    sensor: str = "sensor"
    cov: Any = None
    args: Any = None
    u: Any = None


def wrap(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def covariance(rng, size, rank=None):
    """A random correlated covariance, singular if ``rank`` is below ``size``."""
    half = rng.normal(size=(size, size + 2 if rank is None else rank))
    return half @ half.T / size


def linear_dynamics(F, Q, B=None):
    """Each of F, Q and B is a matrix or a function of dt."""
    F, Q, B = (M if callable(M) else lambda dt, M=M: M for M in (F, Q, B))
    return Dynamics(
        lambda x, dt, u=None: F(dt) @ x + (0 if u is None else B(dt) @ u), lambda x, dt, u=None: F(dt), Q
    )


def kinematic(order, q, noise="continuous"):
    """A chain of ``order`` integrators on each axis of the matrix ``q``."""
    powers = np.arange(order)[::-1]
    scale = np.array([factorial(power) for power in powers])

    def Q(dt):
        if noise == "discrete":
            gain = np.array([dt**2 / 2, dt, 1.0])[:order]
            return np.kron(np.outer(gain, gain), q)
        total = np.add.outer(powers, powers) + 1
        return np.kron(dt**total / total / np.outer(scale, scale), q)

    def F(dt):
        chain = sum(np.eye(order, k=k) * dt**k / factorial(k) for k in range(order))
        return np.kron(chain, np.eye(len(q)))

    return linear_dynamics(F, Q)


def turn(q, q_turn):
    """A coordinated turn by the matrix exponential, differentiated by a complex step."""

    def f(x, dt):
        A = np.eye(4, k=2, dtype=x.dtype)
        A[2, 3], A[3, 2] = -x[4], x[4]
        return np.append(expm(A * dt) @ x[:4], x[4])

    def F(x, dt):
        return np.array([f(x + 1e-30j * axis, dt).imag / 1e-30 for axis in np.eye(5)]).T

    return Dynamics(f, F, lambda dt: block_diag(kinematic(2, q).Q(dt), q_turn * dt))


def linear_observation(H, R):
    return Observation(lambda x: H @ x, lambda x: H, R)


def polar(R, at=(0.0, 0.0)):
    """Range, bearing and, if R is 3×3, range rate."""

    def h(x, at=at):
        dx, dy = x[:2] - at
        r = np.hypot(dx, dy)
        return np.array([r, np.arctan2(dy, dx), (dx * x[2] + dy * x[3]) / r])[: len(R)]

    def H(x, at=at):
        dx, dy = x[:2] - at
        r, cross = np.hypot(dx, dy), x[2] * dy - x[3] * dx
        slope = np.zeros((3, len(x)))
        slope[:2, :2] = [[dx / r, dy / r], [-dy / r**2, dx / r**2]]
        slope[2, :4] = dy * cross / r**3, -dx * cross / r**3, dx / r, dy / r
        return slope[: len(R)]

    return Observation(h, H, R, (1,))


def _given(value):
    return () if value is None else (value,)


def draw_rows(rng, dynamics, observations, start, *, count=30, missing=0.2, extras=lambda name: {}):
    """A log at irregular times after 0. ``extras`` gives a row's ``cov``, ``args`` or ``u``."""
    x, t, rows = np.array(start, float), 0.0, []
    for _ in range(count):
        name, dt = str(rng.choice(list(observations))), rng.uniform(0.2, 1.5)
        sensor, t = observations[name], t + dt
        row = Row(t, None, name, **extras(name))
        x = rng.multivariate_normal(dynamics.f(x, dt, *_given(row.u)), dynamics.Q(dt))
        z = rng.multivariate_normal(sensor.h(x, *_given(row.args)), sensor.R if row.cov is None else row.cov)
        z[list(sensor.angles)] = wrap(z[list(sensor.angles)])
        rows.append(row._replace(z=np.where(rng.random(len(z)) < missing, np.nan, z)))
    return rows


def by_filterpy(dynamics, observations, prior, rows):
    """Filter from a prior at time 0. Missing components are cut out of z, H and R."""
    kf = ExtendedKalmanFilter(len(prior.mean), 1)
    kf.x, kf.P = prior.mean.copy(), prior.cov.copy()
    t, total, x, P, nis = 0.0, 0.0, [], [], []
    for row in rows:
        dt, t, sensor = row.t - t, row.t, observations[row.sensor]
        if dt > 0:
            moved = dynamics.f(kf.x, dt, *_given(row.u))
            kf.F, kf.Q = dynamics.F(kf.x, dt, *_given(row.u)), dynamics.Q(dt)
            kf.predict()
            kf.x = moved
        seen, value = ~np.isnan(row.z), np.nan
        if seen.any():
            _update(kf, sensor, row, seen)
            value = kf.y @ np.linalg.solve(kf.S, kf.y)
            total += kf.log_likelihood
        x.append(kf.x.copy())
        P.append(kf.P.copy())
        nis.append(value)
    return SimpleNamespace(x=np.array(x), P=np.array(P), nis=np.array(nis), log_likelihood=total)


def _update(kf, sensor, row, seen):
    args, is_angle = _given(row.args), np.isin(np.arange(len(seen)), sensor.angles)[seen]
    kf.dim_z = seen.sum()
    kf.update(
        row.z[seen],
        lambda x: sensor.H(x, *args)[seen],
        lambda x: sensor.h(x, *args)[seen],
        R=(sensor.R if row.cov is None else row.cov)[np.ix_(seen, seen)],
        residual=lambda a, b: np.where(is_angle, wrap(a - b), a - b),
    )


def by_estimate(model, prior, rows, gate=None):
    """`estimate`, with the rows split by sensor."""
    streams, cov, args = {}, {}, {}
    for name in model.sensors:
        if own := [row for row in rows if row.sensor == name]:
            streams[name] = ([row.t for row in own], [row.z for row in own])
            if any(row.cov is not None for row in own):
                absent = np.full_like(model.sensors[name].cov, np.nan)
                cov[name] = [absent if row.cov is None else row.cov for row in own]
            if own[0].args is not None:
                args[name] = [row.args for row in own]
    z = g.Measurements(streams, cov=cov, args=args)
    u = None if rows[0].u is None else [row.u for row in rows]
    return g.estimate(model, z, u=u, prior=prior, t0=None if prior is None else 0.0, gate=gate)


def by_steps(model, prior, rows, gate=None):
    """`Filter`, one row at a time."""
    kf, t, x, P = g.Filter(model, prior, gate=gate), 0.0, [], []
    for row in rows:
        kf.predict(row.t - t, row.u)
        kf.update(row.z, row.sensor, cov=row.cov, args=row.args)
        t = row.t
        x.append(kf.x)
        P.append(kf.P)
    return SimpleNamespace(x=np.array(x), P=np.array(P), innovations=kf.innovations)


def by_joint_gaussian(dynamics, observations, mean, cov, rows):
    """Smooth a linear model by conditioning all states on all rows at once, in 80 digits."""
    exact = np.vectorize(mpmath.mpf, otypes=[object])
    with mpmath.workdps(80):
        n, t, means, blocks = len(mean), 0.0, [], []
        x, P = exact(mean), exact(cov)
        for k, row in enumerate(rows):
            dt, t, F = row.t - t, row.t, exact(np.eye(n))
            if dt > 0:
                F = exact(dynamics.F(None, dt))
                x = F @ x + dynamics.f(np.zeros(n), dt, row.u)
                P = F @ P @ F.T + dynamics.Q(dt)
            means.append(x)
            blocks.append([*(F @ block for block in (blocks[-1] if k else ())), P])
        steps = range(len(rows))
        joint = np.block([[blocks[i][j] if j <= i else blocks[j][i].T for j in steps] for i in steps])
        z = np.concatenate([row.z for row in rows])
        seen, x = ~np.isnan(z), np.concatenate(means)
        H = block_diag(*(observations[row.sensor].H(None) for row in rows))[seen]
        R = block_diag(*(observations[row.sensor].R for row in rows))[np.ix_(seen, seen)]
        cross = joint @ H.T
        K = cross @ np.array(mpmath.inverse(mpmath.matrix((H @ cross + R).tolist())).tolist())
        x, joint = x + K @ (z[seen] - H @ x), joint - K @ cross.T
    P = [joint[k * n : (k + 1) * n, k * n : (k + 1) * n] for k in steps]
    return SimpleNamespace(x=x.astype(float).reshape(-1, n), P=np.array(P, float))


def assert_close(actual, expected, tolerance=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def assert_same_states(actual, expected, tolerance=1e-9):
    assert_close(actual.x, expected.x, tolerance)
    assert_close(actual.P, expected.P, tolerance)


def assert_same_runs(actual, expected):
    assert_same_states(actual, expected)
    for column in ("nis", "dof", "accepted", "residual", "S"):
        assert_close(getattr(actual.innovations, column), getattr(expected.innovations, column))
    np.testing.assert_array_equal(actual.innovations.sensor, expected.innovations.sensor)


def assert_matches_filterpy(model, dynamics, observations, prior, rows, tolerance=1e-9):
    """`estimate` gives filterpy's numbers, and `Filter` gives those of `estimate`."""
    run, expected = by_estimate(model, prior, rows), by_filterpy(dynamics, observations, prior, rows)
    assert_same_states(run, expected, tolerance)
    assert_close(run.innovations.nis, expected.nis, tolerance)
    assert_close(run.log_likelihood, expected.log_likelihood, tolerance)
    assert_same_runs(by_steps(model, prior, rows), run)
