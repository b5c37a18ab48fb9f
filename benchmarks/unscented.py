"""The unscented filter against filterpy's, on the lidar and radar file: GATING_DATA=... python -m benchmarks.unscented

filterpy is handed each step's Q ready made, and lean functions for the model and its angles.
"""

from benchmarks.timing import best  # isort: skip

import math
import os
from pathlib import Path

import numpy as np
from filterpy.kalman import MerweScaledSigmaPoints, UnscentedKalmanFilter
from unscented_oracle import by_unscented_filterpy, lidar_radar_ctrv

import gating as g

model, (*given, noise) = lidar_radar_ctrv(Path(os.environ["GATING_DATA"]))
prior, rows = given[2:4]
z = g.Measurements(
    {
        name: tuple(zip(*((row.t, row.z) for row in rows if row.sensor == name), strict=True))
        for name in model.sensors
    }
)
made = []
by_unscented_filterpy(*given, lambda x, dt: made.append(noise(x, dt)) or made[-1])


def ours():
    return g.estimate(model, z, prior=prior, t0=0)


def ctrv(x, dt):
    px, py, speed, heading, omega = x.tolist()
    half = omega * dt / 2
    chord = speed * dt * (math.sin(half) / half if half else 1.0)
    return [
        px + chord * math.cos(heading + half),
        py + chord * math.sin(heading + half),
        speed,
        heading + 2 * half,
        omega,
    ]


def short_way(a, b):
    """For the radar's bearing. Sigma points never wrap the heading, so the state needs no such care."""
    difference = a - b
    difference[1] = (difference[1] + math.pi) % math.tau - math.pi
    return difference


def mean_reading(points, weights):
    mean = weights @ points
    mean[1] = points[0, 1] + weights @ ((points[:, 1] - points[0, 1] + math.pi) % math.tau - math.pi)
    return mean


def peer():
    kf = UnscentedKalmanFilter(5, 3, 1, None, ctrv, MerweScaledSigmaPoints(5, alpha=1, beta=2, kappa=0))
    kf.x, kf.P, t = prior.mean.copy(), prior.cov.copy(), 0.0
    for row, kf.Q in zip(rows, made, strict=True):
        kf.predict(row.t - t)
        kf.residual_z, kf.z_mean = (short_way, mean_reading) if row.sensor == "radar" else (np.subtract, None)
        kf.update(row.z, given[1][row.sensor].R, hx=given[1][row.sensor].h)
        t = row.t
    return kf.x


mine, theirs = best(ours, peer, rounds=10)
print(f"The last estimates differ by at most {np.abs(ours().x[-1] - peer())[:3].max():.1g}.")
print(
    f"{mine / len(rows) * 1e6:.2f} µs a step, filterpy {theirs / len(rows) * 1e6:.0f}: {theirs / mine:.0f}×."
)
