"""Changes of the kinds that engineers really make, to the inertial example and to a tracker."""

import types
from pathlib import Path

import numpy as np

import gating as g

SOURCE = (Path(__file__).parents[1] / "examples/inertial/inertial.py").read_text(encoding="utf-8")
TUNED = {"accel": 0.05, "gyro": 3e-3, "accel_walk": 1e-3, "gyro_walk": 1e-5, "gnss": 1.0}


def _reading(edit):
    return "    p, v, accel_bias =", f"    {edit}\n    p, v, accel_bias ="


def _noise(edit):
    return "    first, C, gyro_bias =", f"    noise = noise | {edit}\n    first, C, gyro_bias ="


EDITS = {
    "yaw gyro's sign": _reading("readings[:, 5] *= -1"),
    "sign of the attitude's Jacobian": ("= -cross(force) * dt", "= cross(force) * dt"),
    "sign of the gyro bias's Jacobian": ("F[ATTITUDE, GYRO] = -C", "F[ATTITUDE, GYRO] = C"),
    "sign of the accelerometer's bias": ("reading[:3] - accel_bias", "reading[:3] + accel_bias"),
    "yaw gyro's scale 10% off": _reading("readings[:, 5] *= 1.1"),
    "all gyros' scale 20% off": _reading("readings[:, 3:] *= 0.8"),
    "accelerometer's x scale 30% off": _reading("readings[:, 0] *= 1.3"),
    "accelerometer's y scale 30% off": _reading("readings[:, 1] *= 0.7"),
    "IMU 50 ms later": _noise('{"lag": -0.05}'),
    "IMU 200 ms later": _noise('{"lag": -0.2}'),
    "gyro's noise in degrees": _noise('{"gyro": np.degrees(noise["gyro"])}'),
    "accelerometer's noise in g": _noise('{"accel": noise["accel"] / 9.81}'),
    "gyro bias's noise in deg/h": _noise('{"gyro_walk": noise["gyro_walk"] * 3600}'),
    "gyro bias's noise 100 times higher": _noise('{"gyro_walk": noise["gyro_walk"] * 100}'),
    "two gyro axes swapped": _reading("readings[:, 3:5] = readings[:, 4:2:-1].copy()"),
    "attitude corrected in the body frame": (
        "rotation(error[ATTITUDE]) @ C",
        "C @ rotation(error[ATTITUDE])",
    ),
    "attitude's correction dropped": ("rotation(error[ATTITUDE]) @ C", "C"),
    "gyro's bias dropped": ("reading[3:] - gyro_bias", "reading[3:]"),
    "half of each turn dropped": ("Q * dt\n            C = C @ half_turn", "Q * dt"),
    "dt dropped from Q": ("Q * dt", "Q"),
    "deviations for variances in Q": ("densities**2", "densities"),
    "variances for deviations in Q": ("densities**2", "densities**4"),
    "deviations for variances in R": ("fix[4:7]) ** 2", "fix[4:7])"),
}
HARMLESS = {
    "readings rounded to single precision": _reading("readings = readings.astype(np.float32).astype(float)"),
    "P rounded to single precision": (
        "        R = np.diag",
        "        P = P.astype(np.float32).astype(float)\n        R = np.diag",
    ),
    "another order of sums": ("F @ P @ F.T + Q * dt", "dt * Q + F @ (P @ F.T)"),
    "all noises 2% higher": _noise("{name: 1.02 * own for name, own in noise.items()}"),
    "IMU 50 ms earlier, which is a gain": _noise('{"lag": 0.05}'),
}


def inertial(edit=None):
    """The example's module, with one piece of its source replaced."""
    assert edit is None or SOURCE.count(edit[0]) == 1
    module = types.ModuleType("inertial")
    exec(SOURCE.replace(*edit) if edit else SOURCE, vars(module))
    return module


def log_of(result, rows=slice(None)):
    return g.Innovations.from_arrays(result.residual[rows], result.S[rows], t=result.t[rows])


def passes(log, baseline, **options):
    try:
        g.testing.assert_no_worse(log, baseline, **options)
    except AssertionError:
        return False
    return True


def cut_up(result, count=20):
    return [log_of(result, rows) for rows in np.array_split(np.arange(len(result.t)), count)]


def scene(rng, targets=8, steps=150, clutter=6):
    """Scans of targets at a nearly constant velocity, with σ = 5 and Pd = 0.9, and the truth at each."""
    kicks = rng.multivariate_normal([0, 0], 0.5 * np.array([[1 / 3, 1 / 2], [1 / 2, 1]]), (steps, targets, 2))
    velocity = rng.normal(0, 8, (targets, 2)) + kicks[..., 1].cumsum(axis=0)
    paths = rng.uniform(-800, 800, (targets, 2)) + (kicks[..., 0] + velocity - kicks[..., 1]).cumsum(axis=0)
    scans = []
    for t, places in enumerate(paths):
        seen = (places + rng.normal(0, 5, places.shape))[rng.random(targets) < 0.9]
        scans.append((float(t), np.vstack([seen, rng.uniform(-2000, 2000, (rng.poisson(clutter), 2))])))
    return scans, [(np.arange(targets), own) for own in paths]


def tracked(scans, q=0.5, std=5.0, speed=15.0, scan=lambda t, z: (t, z), **options):
    model = g.Model(g.ConstantVelocity(2, q), g.Position(std=std))
    birth = g.Gaussian(np.zeros(4), np.array([1e4, 1e4, speed, speed]) ** 2)
    return g.Tracker(model, birth=birth, **{"gate": 0.999} | options).run([scan(*own) for own in scans])


TRACKER_EDITS = {
    "a variance for the deviation": {"std": 25.0},
    "a deviation for the variance": {"std": 5**0.5},
    "q 100 times smaller": {"q": 0.005},
    "q 100 times larger": {"q": 50.0},
    "times in tenths of a second": {"scan": lambda t, z: (10 * t, z)},
    "times in minutes": {"scan": lambda t, z: (t / 60, z)},
    "a gate of 0.8": {"gate": 0.8},
    "birth speed ten times too small": {"speed": 1.5},
    "birth speed ten times too large": {"speed": 150.0},
    "tracks end at the first miss": {"max_misses": 1},
    "tracks coast for 60 scans": {"max_misses": 60},
    "the first detection of a scan dropped": {"scan": lambda t, z: (t, z[1:])},
    "an offset of 8 m": {"scan": lambda t, z: (t, z + np.array([8, 0]))},
}
TRACKER_HARMLESS = {
    "detections rounded to 1 mm": {"scan": lambda t, z: (t, z.round(3))},
    "detections in another order": {"scan": lambda t, z: (t, z[::-1])},
    "all noises 2% higher": {"q": 0.5 * 1.02**2, "std": 5.1},
}


def same_on_fresh_data(rng, runs, logs=1, rows=500):
    """The share of comparisons of one filter with itself, on fresh data, that say so."""
    model = g.Model(g.RandomWalk(2, 1), g.Position(std=2))

    def version():
        walks = rng.normal(size=(logs, rows, 2)).cumsum(axis=1) + rng.normal(0, 2, (logs, rows, 2))
        return [g.estimate(model, z, gate=0.99).innovations for z in walks]

    return np.mean([g.compare(version(), version()).status == "same" for _ in range(runs)])
