"""Verdicts on Stone Soup's trackers. Run it as ``python -m trials.stonesoup [RUNS]``."""

import sys
from collections import Counter
from datetime import datetime, timedelta

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.dataassociator.probability import JPDA
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.hypothesiser.probability import PDAHypothesiser
from stonesoup.initiator.simple import SinglePointInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetMixtureTracker, MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.types.track import Track
from stonesoup.updater.kalman import KalmanUpdater

import gating as g
from trials.health import outcome, paths

START, REACH = datetime(2024, 1, 1), 30.0


class NoBirths(SinglePointInitiator):
    def initiate(self, detections, timestamp, **kwargs):
        return set()


def tracked(seed, density, true_r=1.0, joint=False, steps=200, targets=2):
    """Established targets with Pd 0.9, in clutter that reaches 30 m around each. The tracker assumes a std of 3."""
    rng, sensor = np.random.default_rng(seed), LinearGaussian(4, (0, 2), 9 * np.eye(2))
    truth, scans = paths(rng, [[0, 5000 * k, 5, 0] for k in range(targets)], steps + 1, 0.05), []
    for k, x in enumerate(truth[1:], 1):
        z = (x[:, :2] + rng.normal(0, 3 * true_r**0.5, (targets, 2)))[rng.random(targets) < 0.9]
        around = np.repeat(x[:, :2], rng.poisson(density * 4 * REACH**2, targets), axis=0)
        z, t = np.vstack([z, around + rng.uniform(-REACH, REACH, around.shape)]), START + timedelta(seconds=k)
        scans.append((t, {Detection(row, timestamp=t, measurement_model=sensor) for row in z}))
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(0.05)] * 2))
    updater, P = KalmanUpdater(sensor), np.diag([4, 0.25, 4, 0.25])
    if joint:
        kind, associator = (
            MultiTargetMixtureTracker,
            JPDA(PDAHypothesiser(predictor, updater, density, 0.9, 0.99)),
        )
    else:
        kind = MultiTargetTracker
        associator = GNNWith2DAssignment(DistanceHypothesiser(predictor, updater, Mahalanobis(), 4))
    starts = truth[0][:, [0, 2, 1, 3]] + rng.normal(size=(targets, 4)) * np.sqrt(P.diagonal())
    tracks = [Track([GaussianState(x, P, START)]) for x in starts]
    tracker = kind(NoBirths(tracks[0].state), UpdateTimeStepsDeleter(5), scans, associator, updater)
    tracker.tracks.update(tracks)
    for _ in tracker:
        pass
    return tracks


if __name__ == "__main__":
    for density, true_r, joint in ((5e-4, 1, False), (5e-4, 2.5, False), (5e-4, 1, True), (2e-3, 1, False)):
        found = {
            "as a filter": Counter(),
            "no density": Counter(),
            "density": Counter(),
            "hits only": Counter(),
        }
        for seed in range(int(sys.argv[1]) if sys.argv[1:] else 20):
            tracks = tracked(seed, density, true_r, joint)
            log = g.stonesoup.to_innovations(tracks, clutter_density=density)
            rows = np.flatnonzero(log.accepted)[np.argsort(log.track[log.accepted], kind="stable")]
            arrays, more = (log.residual[rows], log.S[rows]), {"t": log.t[rows], "track": log.track[rows]}
            logs = (
                g.Innovations.from_arrays(*arrays),
                g.stonesoup.to_innovations(tracks),
                log,
                g.Innovations.from_arrays(*arrays, **more, clutter_density=density),
            )
            for counts, own in zip(found.values(), logs, strict=True):
                counts[outcome(g.check(own))] += 1
        print(f"{'JPDA' if joint else 'GNN'}, density {density}, R × {true_r}")
        print("\n".join(f"  {name}: {dict(counts)}" for name, counts in found.items()), flush=True)
