"""Estimates against a reference: error rates, and speed beside evo. Run: python -m benchmarks.estimates"""

from benchmarks.timing import best, header, row  # isort: skip

import numpy as np
from evo.core import metrics
from evo.core.trajectory import PoseTrajectory3D
from scipy.spatial.transform import Rotation

import gating as g
from trials import alignment as trials


def rates():
    rng = np.random.default_rng(0)
    header("Alignment", "Runs", "False alarms", "Covariances ×¼ are found")
    for align, runs in ((None, 1000), ("rigid", 1000), ("clock,yaw", 200)):
        shares = trials.flagged(rng, runs, align), trials.flagged(rng, runs // 5, align, variance=4)
        row(align or "None", runs, *(f"{own:.1%}" for own in shares))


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

    def theirs():
        ape = metrics.APE(metrics.PoseRelation.translation_part)
        ape.process_data((PoseTrajectory3D(x, q, t), PoseTrajectory3D(z, q, t)))
        return ape.get_statistic(metrics.StatisticsType.rmse)

    assert np.isclose(ours(), theirs())
    own, peer = best(ours, theirs, rounds=1)
    print(
        f"\nA million poses: the whole verdict takes {own / peer:.2f} times as long as evo's error on given pairs."
    )


if __name__ == "__main__":
    speed()
    rates()
