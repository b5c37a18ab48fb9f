"""Truth and measurements for tests and calibration, in plain numpy."""

import numpy as np

import gating as g

Q, STD = 0.5, 2.0


def base_model(q=Q, r=STD**2):
    """The base case: constant velocity in the plane, seen by one position sensor."""
    return g.Model(g.ConstantVelocity(2, q), g.Position(cov=r))


def wander(rng, dt, q=Q, ndim=2):
    """Positions and velocities under white acceleration, after each step of ``dt``."""
    dt = np.asarray(dt, float)[:, None]
    kick, extra = np.sqrt(q * dt) * rng.normal(size=(2, len(dt), ndim))
    velocity = np.cumsum(kick, axis=0)
    position = np.cumsum(dt * (velocity - kick / 2 + extra / np.sqrt(12)), axis=0)
    return np.hstack([position, velocity])


def positions(rng, steps=1000, q=Q, r=STD**2, ndim=2):
    """Noisy positions of one target, a second apart."""
    return wander(rng, np.ones(steps), q, ndim)[:, :ndim] + np.sqrt(r) * rng.normal(size=(steps, ndim))


def spoil(rng, z, share, sigmas=10.0, std=STD):
    """Add noise of ``sigmas`` standard deviations to a share of the rows."""
    hit = rng.random(len(z)) < share
    return z + hit[:, None] * sigmas * std * rng.normal(size=z.shape)
