"""Two established targets in clutter, for our tracker and for Stone Soup's JPDA."""

import datetime
import itertools

import numpy as np
from scipy.optimize import linear_sum_assignment

import gating as g

Q, STD, PD, CLEAN, SCANS, CUT_OFF = 0.05, 3.0, 0.85, 30, 50, 20.0
MODEL, BIRTH = (
    g.Model(g.ConstantVelocity(2, Q), g.Position(std=STD)),
    g.Gaussian(np.zeros(4), [1, 1, 100, 100]),
)
CROSSING, PARALLEL = [[0, -55, 8, 1], [0, 55, 8, -1]], [[0, -7.5, 8, 0], [0, 7.5, 8, 0]]
SCENES = {
    "Crossing, 2e-4": (CROSSING, 2e-4),
    "Crossing, 2e-3": (CROSSING, 2e-3),
    "Parallel, 2e-3": (PARALLEL, 2e-3),
}


def scene(rng, start, density, scans=SCANS):
    """Clean scans of straight paths come first. Then the paths have process noise, in a box of clutter 60 m wider."""
    start, t = np.array(start, float), np.arange(CLEAN + scans, dtype=float)
    truth = start[:, :2] + t[:, None, None] * start[:, 2:]
    kicks = rng.multivariate_normal([0, 0], Q * np.array([[1 / 3, 1 / 2], [1 / 2, 1]]), truth[CLEAN:].shape)
    truth[CLEAN:] += np.cumsum(kicks[..., 0] + np.cumsum(kicks[..., 1], axis=0) - kicks[..., 1], axis=0)
    low, high = truth[CLEAN:].min(axis=(0, 1)) - 60, truth[CLEAN:].max(axis=(0, 1)) + 60
    found = []
    for k, z in enumerate(truth + rng.normal(0, STD, truth.shape)):
        if k >= CLEAN:
            false = rng.uniform(low, high, (rng.poisson(density * np.prod(high - low)), 2))
            z = np.vstack([z[rng.random(len(z)) < PD], false])
        found.append((t[k], z))
    return truth, found


def ours(scans, density, association="jpda", **settings):
    """Each scan's tracks, as positions by ID."""
    tracker = g.Tracker(
        MODEL,
        birth=BIRTH,
        detection_probability=PD,
        clutter_density=density,
        association=association,
        **settings,
    )
    steps = (tracker.step(*scan) for scan in scans)
    return [dict(zip(step.track.tolist(), step.x[:, :2], strict=True)) for step in steps]


def stone_soup(scans, density, start, kind="JPDA"):
    """The same, from tracks that are given their true start, and that are never added to or deleted."""
    from stonesoup.dataassociator import probability
    from stonesoup.functions import gm_reduce_single
    from stonesoup.hypothesiser.probability import PDAHypothesiser
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
    from stonesoup.predictor.kalman import KalmanPredictor
    from stonesoup.types.array import StateVectors
    from stonesoup.types.detection import Detection
    from stonesoup.types.state import GaussianState
    from stonesoup.types.track import Track
    from stonesoup.updater.kalman import KalmanUpdater

    sensor, zero = LinearGaussian(4, (0, 2), STD**2 * np.eye(2)), datetime.datetime(2020, 1, 1)
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(Q)] * 2))
    updater = KalmanUpdater(sensor)
    associator = getattr(probability, kind)(
        PDAHypothesiser(predictor, updater, density, prob_detect=PD, prob_gate=0.99)
    )
    P = np.diag([STD**2, 1.0] * 2)
    tracks, found = [Track([GaussianState([x, vx, y, vy], P, zero)]) for x, y, vx, vy in start], []
    for t, z in scans:
        when = zero + datetime.timedelta(seconds=t)
        chances = associator.associate(set(tracks), {Detection(point, when, sensor) for point in z}, when)
        for track in tracks:
            states = [updater.update(own) if own else own.prediction for own in chances[track]]
            mean, cov = gm_reduce_single(
                StateVectors([own.state_vector for own in states]),
                np.stack([own.covar for own in states], axis=2),
                np.array([float(own.probability) for own in chances[track]]),
            )
            track.append(GaussianState(mean, cov, when))
        found.append({k: np.ravel(track.state_vector)[::2].astype(float) for k, track in enumerate(tracks)})
    return found


def judge(truth, tracks):
    """Mean GOSPA over the scans in clutter, and the share of targets whose first track is still on them at the end."""
    gospa = [
        g.metrics.gospa(x, np.reshape(list(own.values()), (-1, 2)), CUT_OFF).distance
        for x, own in zip(truth[CLEAN:], tracks[CLEAN:], strict=True)
    ]

    def owners(k):
        ids, distance = (
            list(tracks[k]),
            np.linalg.norm(truth[k][:, None] - np.reshape(list(tracks[k].values()), (-1, 2)), axis=2),
        )
        pairs = zip(*linear_sum_assignment(np.minimum(distance, CUT_OFF)), strict=True)
        return {(i, ids[j]) for i, j in pairs if distance[i, j] < CUT_OFF}

    return np.mean(gospa), len(owners(CLEAN - 1) & owners(-1)) / truth.shape[1]


def enumerated(psi):
    """β and β₀, by listing every assignment. ``psi`` is tracks by detections, and 0 outside the gates."""
    total = np.zeros((len(psi), psi.shape[1] + 1))
    for choice in itertools.product(*([*np.flatnonzero(row), -1] for row in psi)):
        taken = [(i, j) for i, j in enumerate(choice) if j >= 0]
        if len({j for _, j in taken}) == len(taken):
            total[np.arange(len(psi)), choice] += np.prod([psi[pair] for pair in taken])
    total /= total.sum(axis=1, keepdims=True)
    return total[:, :-1], total[:, -1]


def cluster(rng, tracks, spacing=10.0, density=2e-3, S=15.0):
    """ψ for one scan of targets that stand about ``spacing`` apart, in clutter."""
    side = spacing * tracks**0.5
    x = rng.uniform(0, side, (tracks, 2))
    false = rng.uniform(-15, side + 15, (rng.poisson(density * (side + 30) ** 2), 2))
    z = np.vstack([rng.normal(x, S**0.5)[rng.random(tracks) < PD], false])
    nis = ((x[:, None] - z) ** 2).sum(axis=2) / S
    return PD * np.exp(-nis / 2) / (2 * np.pi * S * density * (1 - 0.99 * PD)) * (nis < 9.21)
