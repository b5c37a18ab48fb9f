"""The filter against statsmodels, filterpy and kalman-py: python -m benchmarks.filtering

Each peer is handed its matrices ready made, and each result is compared with ours before it is timed.
"""

import math

from benchmarks.timing import best, header, peak_memory, row  # isort: skip

import filterpy.kalman
import numba
import numpy as np
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

import gating as g

rng = np.random.default_rng(0)
STEPS, SLOW_STEPS = 100_000, 10_000
Q_DENSITY, STD = 0.5, 2.0


def matrices(dt, order, ndim):
    """F and Q of a chain of integrators, for each step."""
    i, j = np.indices((order, order))
    dt = np.reshape(dt, (-1, 1, 1))
    factorial = np.vectorize(math.factorial)
    F = np.where(j >= i, dt ** abs(j - i) / factorial(abs(j - i)), 0)
    power = 2 * order - 1 - i - j
    Q = Q_DENSITY * dt**power / (power * factorial(order - 1 - i) * factorial(order - 1 - j))
    return np.kron(F, np.eye(ndim)), np.kron(Q, np.eye(ndim))


def statsmodels_filter(z, F, Q, H, prior):
    n = len(prior.mean)
    kf = KalmanFilter(len(H), n, n)
    kf.bind(z.copy())
    kf["design"], kf["obs_cov"], kf["selection"] = H, STD**2 * np.eye(len(H)), np.eye(n)
    for name, stack in (("transition", F), ("state_cov", Q)):
        kf[name] = (
            stack[0] if len(stack) == 1 else np.asfortranarray(np.roll(stack, -1, 0).transpose(1, 2, 0))
        )
    kf.initialize_known(prior.mean, prior.cov)
    return lambda: kf.filter().filtered_state[:, -1]


def filterpy_filter(kind, prior, R):
    kf = kind(len(prior.mean), len(R))
    kf.x, kf.P, kf.R = prior.mean.copy(), prior.cov.copy(), R
    return kf


def compare(work, steps, ours, peer_name, peer):
    np.testing.assert_allclose(ours(), peer(), rtol=1e-5, atol=1e-6)
    mine, theirs = best(ours, peer, rounds=4)
    mine, theirs = mine / steps * 1e6, theirs / steps * 1e6
    row(work, f"{mine:.3g}", f"{peer_name} {theirs:.3g}", f"{theirs / mine:.1f}×")


def linear(order, ndim, H, steps, regular=False):
    motion = (g.ConstantVelocity if order == 2 else g.ConstantAcceleration)(ndim, Q_DENSITY)
    model = g.Model(motion, g.LinearSensor(H, std=STD))
    t = np.arange(steps, dtype=float) if regular else np.cumsum(rng.uniform(0.5, 1.5, steps))
    z, prior = rng.normal(size=(steps, len(H))), g.Gaussian(np.zeros(order * ndim), 100.0)
    F, Q = matrices(1.0 if regular else np.diff(t, prepend=t[0]), order, ndim)
    return model, t, z, prior, F, Q


def irregular_steps():
    H = np.eye(2, 4)
    model, t, z, prior, F, Q = linear(2, 2, H, STEPS)

    def ours():
        return g.estimate(model, z, t=t, prior=prior).x[-1]

    def peer():
        kf = filterpy_filter(filterpy.kalman.KalmanFilter, prior, STD**2 * np.eye(2))
        kf.H = H
        return kf.batch_filter(z, Fs=F, Qs=Q)[0][-1]

    work = "4 states, 2 measurements, irregular steps"
    compare(work, STEPS, ours, "statsmodels", statsmodels_filter(z, F, Q, H, prior))
    compare(work, STEPS, ours, "filterpy", peer)


def constant_step():
    import jax
    import kalman_py

    jax.config.update("jax_enable_x64", True)
    H = np.eye(2, 4)
    model, t, z, prior, F, Q = linear(2, 2, H, STEPS, regular=True)

    def ours():
        return g.estimate(model, z, t=t, prior=prior).x[-1]

    kf = kalman_py.KalmanFilter(F[0], H, Q[0], STD**2 * np.eye(2), prior.mean, prior.cov)

    def peer():
        return np.asarray(kf.filter(z, backend="jax").means)[-1]

    work = "The same, constant step"
    compare(work, STEPS, ours, "statsmodels", statsmodels_filter(z, F, Q, H, prior))
    compare(work, STEPS, ours, "kalman-py on JAX", peer)


def large_state():
    H = rng.normal(size=(6, 15))
    model, t, z, prior, F, Q = linear(3, 5, H, 2 * SLOW_STEPS)
    peer = statsmodels_filter(z, F, Q, H, prior)
    work = "15 states, 6 measurements, irregular steps"
    compare(work, len(t), lambda: g.estimate(model, z, t=t, prior=prior).x[-1], "statsmodels", peer)


def radar_h(x):
    distance = math.hypot(x[0], x[1])
    return np.array([distance, math.atan2(x[1], x[0]), (x[0] * x[2] + x[1] * x[3]) / distance])


def radar_jacobian(x):
    px, py, vx, vy = x.tolist()
    r = math.hypot(px, py)
    swing = (px * vy - py * vx) / r**3
    return np.array(
        [[px / r, py / r, 0, 0], [-py / r**2, px / r**2, 0, 0], [-py * swing, px * swing, px / r, py / r]]
    )


def radar_tuple(x):
    distance = math.hypot(x[0], x[1])
    return distance, math.atan2(x[1], x[0]), (x[0] * x[2] + x[1] * x[3]) / distance


def coast(x, dt):
    return np.array([x[0] + dt * x[2], x[1] + dt * x[3], x[2], x[3]])


def coast_tuple(x, dt):
    return x[0] + dt * x[2], x[1] + dt * x[3], x[2], x[3]


def radar():
    std, prior = np.array([2.0, 0.01, 0.5]), g.Gaussian([1000, 500, 0, 0], 100.0)
    z = radar_h(prior.mean) + std * rng.normal(size=(SLOW_STEPS, 3))
    (F,), (Q,) = matrices(1.0, 2, 2)
    built_in = g.Model(g.ConstantVelocity(2, Q_DENSITY), g.Radar(std=std))
    functions = g.Model(
        g.Motion(lambda x, dt: F @ x, Q, jacobian=lambda x, dt: F),
        g.Sensor(radar_h, radar_jacobian, angles=[1], std=std),
    )

    def wrapped(a, b):
        residual = a - b
        residual[1] = (residual[1] + math.pi) % (2 * math.pi) - math.pi
        return residual

    def peer():
        kf = filterpy_filter(filterpy.kalman.ExtendedKalmanFilter, prior, np.diag(std**2))
        kf.F, kf.Q = F, Q
        for measured in z:
            kf.predict()
            kf.update(measured, radar_jacobian, radar_h, residual=wrapped)
        return kf.x

    def jitted(h, f=None):
        motion = g.Motion(numba.njit(f), Q) if f else built_in.motion
        return g.Model(motion, g.Sensor(numba.njit(h), angles=[1], std=std))

    for work, model in (
        ("built-in models", built_in),
        ("Python functions", functions),
        ("jitted h, no Jacobian", jitted(radar_h)),
        ("jitted f and h, no Jacobians", jitted(radar_h, coast)),
        ("the same, returning tuples", jitted(radar_tuple, coast_tuple)),
    ):

        def ours(model=model):
            return g.estimate(model, z, prior=prior, t0=-1).x[-1]

        compare(f"Radar EKF, {work}", SLOW_STEPS, ours, "filterpy", peer)


def step_by_step():
    H = np.eye(2, 4)
    model, _, z, prior, (F,), (Q,) = linear(2, 2, H, SLOW_STEPS, regular=True)

    def ours():
        kf = g.Filter(model, prior)
        for measured in z:
            kf.predict(1.0)
            nis = kf.update(measured).nis
        return nis

    def peer():
        kf = filterpy_filter(filterpy.kalman.KalmanFilter, prior, STD**2 * np.eye(2))
        kf.F, kf.Q, kf.H = F, Q, H
        for measured in z:
            kf.predict()
            kf.update(measured)
            nis = kf.y @ kf.SI @ kf.y
        return nis

    compare("`Filter.predict` and `update`, with NIS", SLOW_STEPS, ours, "filterpy", peer)


def scaling():
    model = g.Model(g.ConstantVelocity(2, Q_DENSITY), g.Position(std=STD))
    t, z = np.cumsum(rng.uniform(0.5, 1.5, 10 * STEPS)), rng.normal(size=(10 * STEPS, 2))
    short, long = best(lambda: g.estimate(model, z[:STEPS], t=t[:STEPS]), lambda: g.estimate(model, z, t=t))
    run, peak = peak_memory(lambda: g.estimate(model, z, t=t))
    log = run.innovations
    returned = sum(
        a.nbytes for a in (run.t, run.x, run.P, log.nis, log.dof, log.accepted, log.residual, log.S)
    )
    print(f"\nTen times the steps take {long / short:.1f}× the time.")
    print(f"Peak memory is {peak / returned:.2f}× the arrays returned.")


if __name__ == "__main__":
    header("Work", "Ours, µs a step", "Peer, µs a step", "Ratio")
    for benchmark in (irregular_steps, constant_step, large_state, radar, step_by_step, scaling):
        benchmark()
