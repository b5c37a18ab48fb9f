"""The tracker against Stone Soup, at scale, and on two cores: python benchmarks/tracking.py"""

from timing import best, peak_memory  # isort: skip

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
from stonesoup.updater.kalman import KalmanUpdater

import gating as g
from gating.simulation.scenario import shipped


def swarm(targets, scans):
    """The shipped swarm at another size, and the same density."""
    text = shipped()["swarm"].read_text().replace("duration = 40", f"duration = {scans}")
    text = text.replace("count = 100", f"count = {targets}").replace(
        "clutter = 100.0", f"clutter = {targets}"
    )
    for length in (3000.0, 1500.0, 1300.0):
        text = text.replace(str(length), f"{length * (targets / 100) ** 0.5:.3f}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "swarm.toml").write_text(text.replace("scores = true", ""))
        scenario = g.load_scenario(Path(folder, "swarm.toml"))
    return scenario, scenario.simulate()


def stone_soup(scans):
    """Its GNN tracker with the same model, gate, confirmation and deletion. Returns positions, and seconds."""
    sensor, start = LinearGaussian(4, (0, 2), 4 * np.eye(2)), datetime.datetime(2020, 1, 1)
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(0.5)] * 2))
    updater = KalmanUpdater(sensor)
    associator = GNNWith2DAssignment(
        DistanceHypothesiser(predictor, updater, Mahalanobis(), missed_distance=9.21**0.5)
    )
    birth = GaussianState(np.zeros(4), np.diag([0, 16.0, 0, 16.0]))
    initiator = MultiMeasurementInitiator(
        birth, UpdateTimeStepsDeleter(3), associator, updater, sensor, min_points=3
    )
    times = [start + datetime.timedelta(seconds=t) for t, _ in scans]
    feed = [(t, {Detection(point, t, sensor) for point in z}) for t, (_, z) in zip(times, scans, strict=True)]
    tracker, began = (
        MultiTargetTracker(initiator, UpdateTimeStepsDeleter(5), feed, associator, updater),
        time.perf_counter(),
    )
    found = [
        np.reshape([np.ravel(track.state_vector)[::2] for track in tracks], (-1, 2)) for _, tracks in tracker
    ]
    return found, time.perf_counter() - began


def study(workers):
    """Run a study and end its workers, so that each call pays for their start-up."""
    g.monte_carlo("swarm", 400, workers=workers)
    get_reusable_executor(reuse=True).shutdown()


def main():
    scenario, run = swarm(100, 20)
    (mine,), (found, theirs) = best(lambda: scenario.run(run)), stone_soup(run.scans)
    frame = scenario.run(run).to_frame()
    ours = [frame[frame.t == t][["x", "y"]] for t, _ in run.scans]
    gospa = [
        np.mean([g.metrics.gospa(x[:, :2], y, 20).distance for (_, x), y in zip(run.truth, own, strict=True)])
        for own in (ours, found)
    ]
    print(
        f"100 targets, a scan: {mine * 50:.2f} ms, Stone Soup {theirs * 50:,.0f} ms, {theirs / mine:,.0f}×."
    )
    print(f"GOSPA: {gospa[0]:.2f}, Stone Soup {gospa[1]:.2f}.")

    calls = [lambda own=own: own[0].run(own[1]) for own in (swarm(1000, 20), swarm(10_000, 20))]
    times, sizes = best(*calls, rounds=3), [peak_memory(call)[1] for call in calls]
    print(
        f"10,000 targets: {times[1] * 50:.0f} ms a scan; "
        f"{times[1] / times[0]:.1f}× the time and {sizes[1] / sizes[0]:.1f}× the memory of 1,000."
    )

    times = best(lambda: study(1), lambda: study(2), rounds=3)
    print(
        f"A study of {times[0]:.0f} s on one worker is {times[0] / times[1]:.2f}× as fast on two, start-up included."
    )


if __name__ == "__main__":
    main()
