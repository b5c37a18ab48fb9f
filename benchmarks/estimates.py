"""Estimates against a reference: error rates, and speed beside evo. Run: python -m benchmarks.estimates"""

from benchmarks.timing import best, header, row  # isort: skip

import numpy as np
from evo.core import metrics, sync
from evo.core.trajectory import PoseTrajectory3D
from scipy.spatial.transform import Rotation

import gating as g
from trials import alignment as trials


def rates():
    rng = np.random.default_rng(0)
    header("Alignment", "Runs", "False alarms", "Covariances ×¼ are found")
    for align, runs in ((None, 1000), ("rigid", 1000), ("clock,yaw", 200)):
        shares = trials.flagged(rng, runs, align), trials.flagged(rng, runs // 5, align, variance=4)
        row(align or "None", str(runs), *(f"{own:.1%}" for own in shares))


def speed(count=1_000_000):
    rng, t = np.random.default_rng(0), np.arange(count) / 100
    x, attitude = (
        rng.normal(size=(count, 3)).cumsum(axis=0),
        Rotation.from_rotvec(rng.normal(size=(count, 3))),
    )
    z, q = x + rng.normal(size=x.shape), attitude.as_quat()[:, [3, 0, 1, 2]]

    def ours():
        estimates = g.Estimates(t, z, 1.0, states=(*"xyz",), attitude=attitude, attitude_cov=1e-4)
        return g.check(estimates, truth=g.Reference(t, x, (*"xyz",), attitude=attitude)).accuracy.rmse

    def theirs(paired=False):
        ape, paths = (
            metrics.APE(metrics.PoseRelation.translation_part),
            [PoseTrajectory3D(own, q, t) for own in (x, z)],
        )
        ape.process_data(paths if paired else sync.associate_trajectories(*paths, max_diff=0.001))
        return ape.get_statistic(metrics.StatisticsType.rmse)

    own, peer, bare = best(ours, theirs, lambda: theirs(paired=True), rounds=1)
    print(
        f"A million poses take {own / peer:.2f} of evo's time, and {own / bare:.2f} if evo is given the pairs.\n"
    )


if __name__ == "__main__":
    speed()
    rates()
