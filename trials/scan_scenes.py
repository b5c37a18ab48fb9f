"""Scans with a fault, or a feature, that a fit on scans must deal with. Each comes with its model."""

import numpy as np

import gating as g
from trials.simulate import base_model, wander

BIRTH = g.Gaussian(np.zeros(4), [1, 1, 900, 900])


def paths(rng, starts, steps, q, dt=1.0):
    """Places, as (step, target, axis)."""
    t = dt * np.arange(steps)[:, None]
    return np.stack(
        [wander(rng, np.full(steps, dt), q)[:, :2] + x[:2] + t * x[2:] for x in np.array(starts)], 1
    )


def two_positions(rng, off=200.0, clutter=0):
    """Two position sensors in turn, of which the second is off in x."""
    scans = []
    for k, x in enumerate(paths(rng, [[0, 0, 10, 5]], 200, 0.05)):
        false = x + rng.uniform(-1000, 1000, (rng.poisson(clutter), 2))
        scans.append((k, np.vstack([x + rng.normal(0, 10, 2) + [off * (k % 2), 0], false]), "ab"[k % 2]))
    return g.Model(g.ConstantVelocity(2, 0.05), {name: g.Position(std=10) for name in "ab"}), scans


def polar(rng, x, at, std):
    dx, dy = (x - at).T
    return np.column_stack([np.hypot(dx, dy), np.arctan2(dy, dx)]) + rng.normal(size=x.shape) * std


def two_radars(rng, bias=0.009):
    """Two radars 40 km apart, of which the second is biased in bearing."""
    places, std = {"a": [0, 0], "b": [40e3, 0]}, [50, 0.003]
    starts = rng.uniform([0, 10e3, -50, -30], [40e3, 50e3, 50, 50], (3, 4))
    scans = [
        (2 * k, polar(rng, x, places["ab"[k % 2]], std) + np.array([0, bias * (k % 2)]), "ab"[k % 2])
        for k, x in enumerate(paths(rng, starts, 150, 1.0, 2.0))
    ]
    sensors = {name: g.RangeBearing(std=std, at=at) for name, at in places.items()}
    return g.Model(g.ConstantVelocity(2, 1.0), sensors), scans


def turning(rng):
    """One target at 30 m/s, which turns by 0.8 rad every 30 s."""
    heading = np.repeat(np.cumsum(0.8 * rng.choice([-1, 1], 20)), 30)
    z = np.cumsum(30 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
    return base_model(0.05, 9), list(enumerate((z + rng.normal(0, 3, z.shape))[:, None]))


def reports(rng, true_r=1.0, targets=12, steps=50):
    """Targets of the base case, which report one at a time."""
    x = paths(rng, [[2000 * k, 0, 0, 0] for k in range(targets)], steps, 0.5)
    z = x + 2 * np.sqrt(true_r) * rng.normal(size=x.shape)
    return base_model(), [(k + j / targets, z[k, j : j + 1]) for k in range(steps) for j in range(targets)]


def from_a_ship(rng, true_r=1.0):
    """A radar that moves, and that states each detection's covariance. Five false detections a scan."""
    scans = []
    for k, x in enumerate(paths(rng, [[2000, 1000, 0, 5], [1000, -2000, 5, 0]], 200, 0.05)):
        at, false = [300 * np.sin(k / 20), 4.0 * k], rng.uniform([500, -2], [4000, 2], (5, 2))
        std = np.array([5, 0.004]) * rng.uniform(0.5, 3, (7, 1))
        z = np.vstack([polar(rng, x, at, std[:2] * np.sqrt(true_r)), false])
        scans.append((k, z, None, {"cov": std[:, None] ** 2 * np.eye(2), "args": at}))
    return g.Model(g.ConstantVelocity(2, 0.05), g.RangeBearing(std=[1, 0.001])), scans
