"""The tracker against Stone Soup, at scale, and on two cores: python -m benchmarks.tracking"""

from benchmarks.timing import best, peak_memory  # isort: skip

import copy
import datetime
import tempfile
import time
from pathlib import Path

import numpy as np
from joblib.externals.loky import get_reusable_executor
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.types.track import Track
from stonesoup.updater.kalman import KalmanUpdater

import gating as g
from gating.simulation.scenario import shipped

SETTLING, TIMED = 10, 10
"""The scans that establish the tracks of standing targets, and the scans that are then timed."""
ZERO = datetime.datetime(2020, 1, 1)


def standing(targets):
    """Targets that stand 300 m apart on average, and are all detected, among as many false detections a scan.

    Returns a call that takes the timed scans, those scans, and the confirmed tracks before them.
    """
    rng, side = np.random.default_rng(0), 300 * targets**0.5
    places = rng.uniform(0, side, (targets, 2))
    scans = [
        (float(t), rng.permutation(np.vstack([rng.normal(places, 2), rng.uniform(0, side, (targets, 2))])))
        for t in range(SETTLING + TIMED)
    ]
    model = g.Model(g.ConstantVelocity(2, 0.5), g.Position(std=2))
    tracker = g.Tracker(model, birth=g.Gaussian(np.zeros(4), 16), history=0)
    for scan in scans[:SETTLING]:
        settled = tracker.step(*scan)

    def call():
        twin = copy.copy(tracker)
        for scan in scans[SETTLING:]:
            last = twin.step(*scan)
        return last

    return call, scans[SETTLING:], settled


def stone_soup_parts():
    """Its sensor, updater and GNN associator, for the same model and gate. Its state is (x, vx, y, vy)."""
    sensor = LinearGaussian(4, (0, 2), 4 * np.eye(2))
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(0.5)] * 2))
    updater = KalmanUpdater(sensor)
    hypothesiser = DistanceHypothesiser(predictor, updater, Mahalanobis(), missed_distance=9.21**0.5)
    return sensor, updater, GNNWith2DAssignment(hypothesiser)


def feed_of(scans, sensor):
    times = [ZERO + datetime.timedelta(seconds=t) for t, _ in scans]
    return [(t, {Detection(point, t, sensor) for point in z}) for t, (_, z) in zip(times, scans, strict=True)]


def association_and_update(scans, settled):
    """Stone Soup on our confirmed tracks, with no births or deaths. Returns positions, and each scan's seconds."""
    (sensor, updater, associator), order = stone_soup_parts(), [0, 2, 1, 3]
    start = ZERO + datetime.timedelta(seconds=float(settled.t))
    tracks = [
        Track([GaussianState(x[order], P[order][:, order], start)])
        for x, P in zip(settled.x, settled.P, strict=True)
    ]
    seconds = []
    for t, detections in feed_of(scans, sensor):
        began = time.process_time()
        for track, own in associator.associate(set(tracks), detections, t).items():
            track.append(updater.update(own) if own else own.prediction)
        seconds.append(time.process_time() - began)
    return np.array([np.ravel(track.state_vector)[::2] for track in tracks], float), seconds


def swarm(scans):
    """The shipped swarm, without scores."""
    text = shipped()["swarm"].read_text().replace("duration = 40", f"duration = {scans}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "swarm.toml").write_text(text.replace("scores = true", ""))
        scenario = g.load_scenario(Path(folder, "swarm.toml"))
    return scenario, scenario.simulate()


def stone_soup(scans):
    """Its GNN tracker with the same model, gate, confirmation and deletion. Returns positions, and seconds."""
    sensor, updater, associator = stone_soup_parts()
    birth = GaussianState(np.zeros(4), np.diag([0, 16.0, 0, 16.0]))
    initiator = MultiMeasurementInitiator(
        birth, UpdateTimeStepsDeleter(3), associator, updater, sensor, min_points=3
    )
    tracker = MultiTargetTracker(
        initiator, UpdateTimeStepsDeleter(5), feed_of(scans, sensor), associator, updater
    )
    began = time.process_time()
    found = [
        np.reshape([np.ravel(track.state_vector)[::2] for track in tracks], (-1, 2)) for _, tracks in tracker
    ]
    return found, time.process_time() - began


def study(workers):
    """Run a study and end its workers, so that each call pays for their start-up."""
    g.monte_carlo("swarm", 400, workers=workers)
    get_reusable_executor(reuse=True).shutdown()


def one_scan():
    call, scans, settled = standing(100)
    (before,) = best(call, rounds=25, clock=time.process_time)
    places, seconds = association_and_update(scans, settled)
    (after,) = best(call, rounds=25, clock=time.process_time)
    mine, theirs, last = min(before, after) / TIMED, min(seconds), call()
    apart = np.linalg.norm(last.x[:, None, :2] - places, axis=2).min(axis=0)
    print(
        f"100 standing targets and 100 false detections: {mine * 1e3:.3f} ms a scan, Stone Soup's association and "
        f"update {theirs * 1e3:,.0f} ms, {theirs / mine:,.0f}×. "
        f"The tracks end a median of {np.median(apart):.1g} m apart."
    )


def at_scale():
    calls = [standing(targets)[0] for targets in (10_000, 100_000)]
    times, sizes = best(*calls, rounds=3, clock=time.process_time), [peak_memory(call)[1] for call in calls]
    print(
        f"100,000 and 100,000: {times[1] / TIMED * 1e3:.0f} ms a scan; "
        f"10,000 and 10,000: {times[0] / TIMED * 1e3:.1f} ms; "
        f"{times[1] / times[0]:.1f}× the time and {sizes[1] / sizes[0]:.1f}× the memory."
    )


def whole_trackers():
    scenario, run = swarm(20)
    (mine,), (found, theirs) = best(lambda: scenario.run(run), clock=time.process_time), stone_soup(run.scans)
    frame = scenario.run(run).to_frame()
    ours = [frame[frame.t == t][["x", "y"]] for t, _ in run.scans]
    gospa = [
        np.mean([g.metrics.gospa(x[:, :2], y, 20).distance for (_, x), y in zip(run.truth, own, strict=True)])
        for own in (ours, found)
    ]
    print(f"The swarm, a scan: {mine * 50:.2f} ms, Stone Soup {theirs * 50:,.0f} ms, {theirs / mine:,.0f}×.")
    print(f"GOSPA: {gospa[0]:.2f}, Stone Soup {gospa[1]:.2f}.")


def two_workers():
    times = best(lambda: study(1), lambda: study(2), rounds=3)
    print(
        f"A study of {times[0]:.0f} s on one worker is {times[0] / times[1]:.2f}× as fast on two, start-up included."
    )


if __name__ == "__main__":
    one_scan()
    at_scale()
    whole_trackers()
    two_workers()
