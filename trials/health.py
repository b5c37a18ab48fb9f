"""How often the verdict on a tracker names each fault. Run it as ``python -m trials.health [RUNS [WORD]]``."""

import sys
from collections import Counter

import numpy as np

import gating as g

BIRTH = g.Gaussian(np.zeros(4), np.diag([1e10, 1e10, 900.0, 900.0]))


def paths(rng, starts, steps, q, dt=1.0):
    """Constant-velocity states, as (step, target, state)."""
    root = np.linalg.cholesky(q * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(2)))
    F, states = np.kron([[1, dt], [0, 1]], np.eye(2)), [np.array(starts, float)]
    for _ in range(steps - 1):
        states.append(states[-1] @ F.T + rng.normal(size=states[0].shape) @ root.T)
    return np.array(states)


def two_positions(seed, off=200.0, offset=0.0, clutter=0, **options):
    """Two position sensors in turn, of which the second is off."""
    rng, scans = np.random.default_rng(seed), []
    for k, x in enumerate(paths(rng, [[0, 0, 10, 5]], 200, 0.05)):
        z = x[:, :2] + rng.normal(0, 10, (1, 2)) + [off * (k % 2), 0]
        false = x[0, :2] + rng.uniform(-2000, 2000, (rng.poisson(clutter), 2))
        scans.append((float(k), np.vstack([z, false]), "ab"[k % 2]))
    sensors = {"a": g.Position(std=10), "b": g.Position(std=10, offset=offset)}
    return g.Tracker(g.Model(g.ConstantVelocity(ndim=2, q=0.05), sensors), birth=BIRTH, **options).run(scans)


def own_targets(seed):
    """Two aligned sensors, each of which sees a target that the other does not."""
    rng = np.random.default_rng(seed)
    z = paths(rng, [[0, 0, 10, 5], [0, 300, 10, 5]], 200, 0.05)[..., :2] + rng.normal(0, 10, (200, 2, 2))
    model = g.Model(g.ConstantVelocity(ndim=2, q=0.05), {name: g.Position(std=10) for name in "ab"})
    return g.Tracker(model, birth=BIRTH).run([(float(k), z[k, k % 2, None], "ab"[k % 2]) for k in range(200)])


def two_radars(seed, bias=0.009, offset=0.0, targets=3, biased=1):
    """Two radars 40 km apart, of which one has a bias in bearing."""
    rng, scans, places = np.random.default_rng(seed), [], np.array([[0.0, 0.0], [40e3, 0.0]])
    starts = rng.uniform([0, 10e3, -100, -30], [40e3, 50e3, 100, 100], (targets, 4))
    for k, x in enumerate(paths(rng, starts, 150, 1.0, 2.0)):
        dx, dy = (x[:, :2] - places[k % 2]).T
        z = np.column_stack([np.hypot(dx, dy), np.arctan2(dy, dx) + bias * (k % 2 == biased)])
        z += rng.normal(size=z.shape) * [50, 0.003]
        scans.append((2.0 * k, z[rng.random(targets) < 0.95], "ab"[k % 2]))
    sensors = {
        name: g.RangeBearing(std=[50, 0.003], at=places[k], offset=offset if k == biased else 0.0)
        for k, name in enumerate("ab")
    }
    birth = g.Gaussian(np.zeros(4), np.diag([1e10, 1e10, 1e4, 1e4]))
    return g.Tracker(g.Model(g.ConstantVelocity(ndim=2, q=1.0), sensors), birth=birth).run(scans)


def wrong_convention(seed):
    """Those radars, aligned, of which the second gives compass bearings that the model takes for its own."""
    sound = two_radars(seed, 0)
    scans = [
        (own.t, [0, np.pi / 2] + own.scan.z * [1, -1] if own.sensor else own.scan.z, "ab"[own.sensor])
        for own in sound._records
    ]
    return g.Tracker(sound._model, birth=g.Gaussian(np.zeros(4), np.diag([1e10, 1e10, 1e4, 1e4]))).run(scans)


def turning(seed, turn=0.8, motion=None, **options):
    """One target at 30 m/s, which turns every 30 s."""
    rng = np.random.default_rng(seed)
    heading = np.repeat(np.cumsum(turn * rng.choice([-1, 1], 20)), 30)
    z = np.cumsum(30 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0) + rng.normal(
        0, 3, (600, 2)
    )
    model = g.Model(motion or g.ConstantVelocity(ndim=2, q=0.05), g.Position(std=3))
    options = options or {"max_coast": 10, "confirm_within": 10}
    return g.Tracker(model, birth=BIRTH, **options).run([(float(k), z[k : k + 1]) for k in range(600)])


def straight(seed, std=3.0, clutter=0, **options):
    """Three targets, far apart."""
    rng, scans = np.random.default_rng(seed), []
    for k, x in enumerate(paths(rng, [[0, 0, 5, 0], [0, 600, 5, 0], [0, 1200, 5, 0]], 150, 0.05)):
        z = (x[:, :2] + rng.normal(0, std, (3, 2)))[rng.random(3) < 0.95]
        scans.append((float(k), np.vstack([z, rng.uniform(-400, 1600, (rng.poisson(clutter), 2))])))
    model = g.Model(g.ConstantVelocity(ndim=2, q=0.05), g.Position(std=3))
    return g.Tracker(model, birth=g.Gaussian(np.zeros(4), np.diag([1e8, 1e8, 50, 50])), **options).run(scans)


def convoy(seed, std=3.0, apart=20.0):
    """Six ships report one at a time. Each joins beside the one before."""
    rng = np.random.default_rng(seed)
    x = paths(rng, [[0, apart * k, 5, 0] for k in range(6)], 100, 1e-4)
    z = x[..., :2] + rng.normal(0, std, (100, 6, 2)) + np.arange(6)[:, None] / 6 * x[..., 2:]
    scans = [(k + j / 6, z[k, j : j + 1]) for k in range(100) for j in range(6) if k >= 12 * j]
    model = g.Model(g.ConstantVelocity(ndim=2, q=1e-4), g.Position(std=3))
    birth = g.Gaussian([0, 0, 5, 0], np.diag([1e8, 1e8, 1, 1]))
    return g.Tracker(model, birth=birth, max_coast=10, confirm_within=10).run(scans)


SCENES = {
    "two position sensors, one 200 m off": two_positions,
    "the same, 30 m off": lambda seed: two_positions(seed, 30),
    "the same, 200 m off in clutter": lambda seed: two_positions(seed, clutter=10),
    "the same, aligned": lambda seed: two_positions(seed, 0),
    "two sensors with a target each": own_targets,
    "two radars, one biased by 0.009 rad": two_radars,
    "the same, one target": lambda seed: two_radars(seed, targets=1),
    "the same, the first by 0.05 rad": lambda seed: two_radars(seed, 0.05, biased=0),
    "the same, aligned radars": lambda seed: two_radars(seed, 0),
    "the same, with a wrong angle convention": wrong_convention,
    "turns, by report": turning,
    "turns, by scan": lambda seed: turning(seed, max_misses=5),
    "a gate of 0.8": lambda seed: straight(seed, gate=g.Gate(0.8, "coast")),
    "a gate of 0.8, by report": lambda seed: straight(seed, gate=0.8, max_coast=10),
    "R four times too small, in clutter": lambda seed: straight(seed, 6, 20),
    "correct, in clutter": lambda seed: straight(seed, 3, 20),
    "correct, by report": lambda seed: straight(seed, max_coast=10, confirm_within=10),
    "correct, a convoy by report": convoy,
    "R four times too small, a convoy": lambda seed: convoy(seed, 6, 200),
}


def shipped(name):
    def run(seed):
        scenario = g.load_scenario(name)
        return scenario.run(scenario.simulate(seed))

    return run


SCENES |= {
    f"shipped: {name}": shipped(name) for name in ("air-surveillance", "crossing", "formation", "swarm")
}


def outcome(verdict):
    return verdict.findings[0].cause if verdict.findings else verdict.status


def outcomes(scene, seeds):
    return Counter(outcome(g.check(scene(seed))) for seed in seeds)


if __name__ == "__main__":
    for name, scene in SCENES.items():
        if len(sys.argv) < 3 or sys.argv[2] in name:
            runs = int(sys.argv[1]) if sys.argv[1:] else 100
            print(f"{name}: {dict(outcomes(scene, range(runs)).most_common())}", flush=True)
