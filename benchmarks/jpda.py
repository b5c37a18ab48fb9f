"""JPDA beside Stone Soup's and beside enumeration: python -m benchmarks.jpda [RUNS [SEED]]"""

from benchmarks.timing import best, header, row, settings, spread  # isort: skip

import copy
import time

import numpy as np

import gating as g
from gating.association import marginals
from trials import jpda as trials


def scene(rng, start, density):
    truth, scans = trials.scene(rng, start, density)
    found = (
        trials.ours(scans, density, "gnn"),
        trials.ours(scans, density),
        trials.stone_soup(scans, density, start),
    )
    return [trials.judge(truth, own) for own in found]


def accuracy(runs, seed):
    header("Scene, clutter per m²", "Nearest neighbour", "JPDA", "Stone Soup's JPDA")
    for name, cell in trials.SCENES.items():
        row(
            name,
            *(
                f"{gospa:.2f}, {kept:.1%}"
                for gospa, kept in np.mean(spread(scene, [cell] * runs, seed), axis=0)
            ),
        )


def propagation(seed):
    header("Spacing of 10 targets", "Mean error of β", "Greatest in a cluster, median", "Greatest")
    for spacing in (5, 10, 20):
        rng, errors = np.random.default_rng(seed), []
        for _ in range(200):
            psi = trials.cluster(rng, 10, spacing)
            (track, measurement), psi = np.nonzero(psi), psi[psi > 0]
            assert len(psi) * 2**10 <= marginals.EXACT
            exact = marginals.marginals(track, measurement, np.log(psi), 10)[0]
            errors.append(abs(marginals.propagate(track, measurement, psi, np.ones(len(psi)))[0] - exact))
        worst = [own.max() for own in errors]
        row(
            f"{spacing} m",
            f"{np.concatenate(errors).mean():.3f}",
            f"{np.median(worst):.2f}",
            f"{max(worst):.2f}",
        )


def crowd(rng, targets, spacing=160.0, density=2e-4):
    """A call that takes ten scans in clutter with established tracks, the scans, and where the targets then start."""
    side, t = spacing * targets**0.5, np.arange(-20.0, 10)
    start = np.hstack([rng.uniform(0, side, (targets, 2)), rng.normal(0, 1, (targets, 2))])
    scans = [(own, rng.normal(start[:, :2] + own * start[:, 2:], trials.STD)) for own in t]
    tracker = g.Tracker(
        trials.MODEL,
        birth=trials.BIRTH,
        detection_probability=trials.PD,
        clutter_density=density,
        association="jpda",
    )
    tracker.run(scans[:20])
    false = (rng.uniform(0, side, (rng.poisson(density * side**2), 2)) for _ in t)
    scans = [(own, np.vstack([z[rng.random(targets) < trials.PD], next(false)])) for own, z in scans[20:]]
    return lambda: copy.copy(tracker).run(scans), scans, start


def speed(seed):
    rng = np.random.default_rng(seed)
    (small, scans, start), large, dense = crowd(rng, 20), crowd(rng, 200)[0], crowd(rng, 200, spacing=10.0)[0]
    mine, tenfold, packed = best(small, large, dense, clock=time.process_time)
    for kind in ("JPDAwithEHM2", "JPDAwithLBP"):
        (theirs,) = best(
            lambda kind=kind: trials.stone_soup(scans, 2e-4, start, kind), rounds=1, clock=time.process_time
        )
        print(
            f"20 targets, 100 false detections: {mine * 100:.1f} ms a scan, {theirs / mine:.0f}× Stone Soup's {kind}."
        )
    print(
        f"Ten times the scene takes {tenfold / mine:.1f}× the time; 200 targets 10 m apart, {packed / mine:.1f}×."
    )


if __name__ == "__main__":
    runs, seed = settings(100)
    speed(seed)
    propagation(seed)
    accuracy(runs, seed)
