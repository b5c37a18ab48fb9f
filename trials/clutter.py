"""Monte Carlo trials in clutter. The tests run them small, and benchmarks/ in full."""

import numpy as np

import gating as g
from trials.check import blames_tuning, causes
from trials.simulate import STD, Q, base_model, wander

BIRTH = g.Gaussian(np.zeros(4), [1, 1, 25, 25])
GATE_AREA = np.pi * 9.21 * g.estimate(base_model(), np.zeros((50, 2))).innovations.S[-1, 0, 0]


def scans(rng, per_gate, true_r=1.0, targets=5, steps=200, half=70.0):
    """Far-apart targets of the base case at Pd 0.9. Clutter falls only near them, where it matters."""
    paths = np.stack([wander(rng, np.ones(steps))[:, :2] + 1e5 * k for k in range(targets)], axis=1)
    for t, places in enumerate(paths):
        seen = places[rng.random(targets) < 0.9]
        false = np.repeat(places, rng.poisson(per_gate / GATE_AREA * (2 * half) ** 2, targets), axis=0)
        z = seen + STD * np.sqrt(true_r) * rng.normal(size=seen.shape)
        yield t, rng.permutation(np.vstack([z, false + rng.uniform(-half, half, false.shape)]))


def checked(rng, per_gate, runs, true_r=1.0, scores=False):
    """The shares of runs in which `check` blames Q or R, finds anything, and is inconclusive."""
    known = {"detection_probability": 0.9, "clutter_density": per_gate / GATE_AREA} if scores else {}
    verdicts = [
        g.check(g.Tracker(base_model(), birth=BIRTH, **known).run(scans(rng, per_gate, true_r)))
        for _ in range(runs)
    ]
    return np.mean(
        [(blames_tuning(v), bool(v.findings), v.status == "inconclusive") for v in verdicts], axis=0
    )


def diagnosed(rng, per_gate, runs, true_r=1.0, scene=scans):
    """The shares of runs in which `diagnose` finds anything, finds R too small, and is inconclusive."""
    verdicts = [g.diagnose(base_model(), scene(rng, per_gate, true_r), birth=BIRTH) for _ in range(runs)]
    return np.mean(
        [(bool(v.findings), "r_too_small" in causes(v), v.status == "inconclusive") for v in verdicts], axis=0
    )


def tuned(rng, per_gate, runs):
    """Fitted over true q, r, Pd and density, from starts wrong by ×10."""
    ratios = []
    for _ in range(runs):
        wrong = rng.choice([0.1, 10], 2)
        fit = g.tune(base_model(*(wrong * [Q, STD**2])), scans(rng, per_gate), birth=BIRTH)
        ratios.append(
            np.array([p.value for p in fit.parameters.values()]) * [*wrong, 1 / 0.9, GATE_AREA / per_gate]
        )
    return np.array(ratios)


def crossing(rng, per_gate, true_r=1.0, pairs=3, steps=160, half=70.0):
    """Pairs of targets that meet halfway, 30° to 90° apart, at Pd 0.9. Clutter is even within ``half`` of either."""
    t, paths = np.arange(steps) - steps // 2, []
    for k in range(pairs):
        for angle in (0, rng.uniform(np.pi / 6, np.pi / 2)):
            own = wander(rng, np.ones(steps))
            steer = 10 * np.array([np.cos(angle), np.sin(angle)]) - own[steps // 2, 2:]
            paths.append(own[:, :2] - own[steps // 2, :2] + np.outer(t, steer) + 1e5 * k)
    for when, places in enumerate(np.stack(paths, axis=1)):
        seen = places[rng.random(len(places)) < 0.9]
        source = np.repeat(
            np.arange(len(places)), rng.poisson(per_gate / GATE_AREA * 4 * half**2, len(places))
        )
        false = places[source] + rng.uniform(-half, half, (len(source), 2))
        twice = (source % 2 == 1) & (abs(false - places[source - 1]) < half).all(axis=1)
        z = seen + STD * np.sqrt(true_r) * rng.normal(size=seen.shape)
        yield when, rng.permutation(np.vstack([z, false[~twice]]))
