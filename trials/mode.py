"""Data from a model's own modes or outliers, in plain numpy, and the trials of `check` on them."""

import numpy as np
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy.linalg import expm

import gating as g
from trials.check import flagged
from trials.oracles import kinematic
from trials.simulate import STD, base_model, positions, wander

QS, DWELL, SHARE = np.array([0.01, 4.0]), 30.0, np.array([0.7, 0.3])
OUTLIERS = g.Outliers(0.05, 100)


def switching_model(**sensor):
    motion = g.Switching([g.ConstantVelocity(2, q) for q in QS], dwell=DWELL, share=SHARE)
    return g.Model(motion, g.Position(std=STD, **sensor))


def filterpy_imm(prior, qs=QS, share=SHARE):
    """The switching model in filterpy, for steps of a second."""
    filters = [KalmanFilter(4, 2) for _ in qs]
    for kf, q in zip(filters, qs, strict=True):
        motion = kinematic(2, q * np.eye(2))
        kf.x, kf.P, kf.F, kf.Q = prior.mean.copy(), prior.cov.copy(), motion.F(None, 1.0), motion.Q(1.0)
        kf.H, kf.R = np.eye(2, 4), STD**2 * np.eye(2)
    return IMMEstimator(filters, share, expm((share - np.eye(len(qs))) / DWELL))


def follow(imm, z):
    """filterpy's x, P and mode weights after each row."""
    found = []
    for row in z:
        imm.predict()
        imm.update(row)
        found.append((imm.x_post, imm.P_post, imm.mu))
    return [np.array(own) for own in zip(*found, strict=True)]


def switching_truth(rng, steps=1000):
    """Each step's mode, and the states, a second apart."""
    stay = expm((np.tile(SHARE, (2, 1)) - np.eye(2)) / DWELL)[:, 1]
    modes, luck = [int(rng.random() < SHARE[1])], rng.random(steps - 1).tolist()
    for draw in luck:
        modes.append(int(draw < stay[modes[-1]]))
    return np.array(modes), wander(rng, np.ones(steps), QS[modes][:, None])


def with_modes(rng, true_r=1.0, steps=1000):
    return switching_model(), switching_truth(rng, steps)[1][:, :2] + rng.normal(
        0, STD * true_r**0.5, (steps, 2)
    )


def with_outliers(rng, true_r=1.0, steps=1000):
    spread = np.where(rng.random((steps, 1)) < OUTLIERS.share, OUTLIERS.factor, 1) ** 0.5
    z = positions(rng, steps, r=0) + spread * rng.normal(0, STD * true_r**0.5, (steps, 2))
    return g.Model(base_model().motion, g.Position(std=STD, outliers=OUTLIERS)), z


def rates(rng, make, runs, true_r=1.0, gate=None):
    """The share of runs with a finding, and of rows that the gate rejects."""
    logs = [g.estimate(*make(rng, true_r), gate=gate).innovations for _ in range(runs)]
    return np.mean([flagged(g.check(log)) for log in logs]), np.mean(
        [log.rejected[2:].mean() for log in logs]
    )


def own_modes(rng):
    """The true positions, the model, and a q that suits one mode alone: the modes' mean."""
    return switching_truth(rng, 500)[1][:, :2], switching_model(), SHARE @ QS


def turning(rng):
    """An aircraft at 200 m/s with turns of 3 and 6 degrees a second. It follows no model's own law."""
    heading = np.cumsum(np.radians(np.repeat([0, 3, 0, -6, 0], [60, 30, 60, 30, 60])))
    motion = g.Switching([g.ConstantVelocity(2, 0.1), g.CoordinatedTurn(5, 1e-3)], dwell=30)
    x = np.cumsum(200 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
    return x, g.Model(motion, g.Position(std=50)), 200


def smoothing(rng, make, runs):
    """The mean squared error of a coordinate and its claimed variance: filtered, smoothed, and smoothed by one mode."""
    found = []
    for _ in range(runs):
        x, model, q = make(rng)
        R = model.sensors["sensor"].cov
        run = g.estimate(model, z := x + rng.normal(0, R[0, 0] ** 0.5, x.shape))
        three = run, g.smooth(run), g.smooth(g.estimate(base_model(q, R), z))
        found.append(
            [(((own.x[5:, :2] - x[5:]) ** 2).mean(), own.P[5:, [0, 1], [0, 1]].mean()) for own in three]
        )
    return np.mean(found, axis=0)
