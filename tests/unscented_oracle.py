"""filterpy's unscented filter with our sigma points, and a textbook CTRV to run it on."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from filterpy.kalman import MerweScaledSigmaPoints, UnscentedKalmanFilter

import gating as g
from trials import datasets, oracles


def circular(angles):
    """The difference and the mean of vectors in which these components are angles."""
    angles = list(angles)

    def difference(a, b):
        result = a - b
        result[..., angles] = oracles.wrap(result[..., angles])
        return result

    return difference, lambda points, weights: points[0] + weights @ difference(points, points[0])


def by_unscented_filterpy(dynamics, observations, prior, rows, state_angles=(), noise=None):
    """From a prior at time 0. Missing components are cut out. ``noise(x, dt)`` replaces ``dynamics.Q``."""
    n, (difference, mean) = len(prior.mean), circular(state_angles)
    points = MerweScaledSigmaPoints(n, alpha=1, beta=2, kappa=0)
    kf = UnscentedKalmanFilter(n, 1, 1, None, dynamics.f, points, x_mean_fn=mean, residual_x=difference)
    kf.x, kf.P = prior.mean.copy(), prior.cov.copy()
    t, found = 0.0, []
    for row in rows:
        dt, t, sensor, seen, nis = row.t - t, row.t, observations[row.sensor], ~np.isnan(row.z), np.nan
        kf.Q = dynamics.Q(dt) if noise is None else noise(kf.x, dt)
        kf.predict(dt)
        if not found and not np.allclose(kf.sigmas_f, points.sigma_points(kf.x, kf.P)):
            pytest.skip("this filterpy's UKF leaves Q out of its sigma points")
        if seen.any():
            kf.residual_z, kf.z_mean = circular(np.flatnonzero(np.isin(np.flatnonzero(seen), sensor.angles)))
            kf.update(
                row.z[seen], sensor.R[np.ix_(seen, seen)], hx=lambda x, h=sensor.h, seen=seen: h(x)[seen]
            )
            nis = kf.y @ kf.SI @ kf.y
        kf.x = difference(kf.x, 0)
        found.append((kf.x, kf.P.copy(), nis, dt, kf.Q))
    x, P, nis, dts, Qs = map(np.array, zip(*found, strict=True))

    def smoothed():
        """filterpy's smoother reads one Q from the filter, so it takes a step at a time."""
        xs, Ps = x.copy(), P.copy()
        for k in range(len(x) - 2, -1, -1):
            kf.Q = Qs[k + 1]
            pair = kf.rts_smoother(xs[k : k + 2], Ps[k : k + 2], [kf.Q] * 2, [dts[k + 1]] * 2)
            xs[k], Ps[k] = pair[0][0], pair[1][0]
        return SimpleNamespace(x=xs, P=Ps)

    return SimpleNamespace(x=x, P=P, nis=nis, smoothed=smoothed)


def ctrv(x, dt):
    px, py, speed, heading, omega = x
    chord = speed * dt * np.sinc(omega * dt / 2 / math.pi)
    middle = heading + omega * dt / 2
    return np.array(
        [px + chord * np.cos(middle), py + chord * np.sin(middle), speed, heading + omega * dt, omega]
    )


def ctrv_noise(x, dt, q=0.1, q_turn=0.02):
    """The integral over the step of what a kick to the speed, or to the turn rate, becomes by its end."""
    Q, (nodes, weights) = np.zeros((5, 5)), np.polynomial.legendre.leggauss(6)
    for s, weight in zip(dt * (nodes + 1) / 2, dt * weights / 2, strict=True):
        for kick, density in zip(1e-4 * np.eye(5)[[2, 4]], (q, q_turn), strict=True):
            effect = (ctrv(ctrv(x, s) + kick, dt - s) - ctrv(ctrv(x, s) - kick, dt - s)) / 2e-4
            Q += weight * density * np.outer(effect, effect)
    return Q


def radar(x):
    r = math.hypot(x[0], x[1])
    return np.array([r, math.atan2(x[1], x[0]), x[2] * (x[0] * math.cos(x[3]) + x[1] * math.sin(x[3])) / r])


def lidar_radar_ctrv(data):
    """Our model, and the arguments of `by_unscented_filterpy`."""
    (_, t0, first, _), *rest = datasets.lidar_radar(data)
    rows = [oracles.Row((t - t0) / np.timedelta64(1, "s"), z, name) for name, t, z, _ in rest]
    R = {"lidar": 0.0225 * np.eye(2), "radar": np.diag([0.09, 0.0009, 0.09])}
    sensors = {"lidar": g.Position(cov=R["lidar"]), "radar": g.Radar(cov=R["radar"])}
    observations = {
        "lidar": oracles.Observation(lambda x: x[:2], None, R["lidar"]),
        "radar": oracles.Observation(radar, None, R["radar"], (1,)),
    }
    prior = g.Gaussian([*first, 3, 0, 0], [0.0225, 0.0225, 4, 0.25, 0.25])
    return g.Model(g.CTRV(0.1, 0.02), sensors, method="unscented"), (
        oracles.Dynamics(ctrv, None, None),
        observations,
        prior,
        rows,
        [3],
        ctrv_noise,
    )
