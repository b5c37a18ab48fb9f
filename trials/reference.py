"""Trials of the test against a reference, on one run."""

import numpy as np
from scipy.signal import lfilter

import gating as g

# By name: q, the wander's tau in rows, and the degrees of freedom of Student's t for the sensor's noise.
KINDS = {
    "quick filter": (1.0, None, None),
    "slow filter": (1e-4, None, None),
    "wander of 60 rows": (0.01, 60, None),
    "wander of 1,000 rows": (0.01, 1000, None),
    "constant offset": (0.01, np.inf, None),
    "heavy tails": (1.0, None, 5),
}


def markov(rng, rows, std, tau):
    a = np.exp(-1 / tau)
    kicks = std * rng.normal(size=(rows, 2))
    kicks[1:] *= np.sqrt(1 - a * a)
    return lfilter([1], [1, -a], kicks, axis=0)


def path(rng, rows, q):
    """Positions at a nearly constant velocity, from a unit prior, in steps of 1."""
    kicks = rng.multivariate_normal([0, 0], q * np.array([[1 / 3, 1 / 2], [1 / 2, 1]]), (rows, 2))
    kicks[0] = rng.normal(size=(2, 2))
    v = np.cumsum(kicks[..., 1], axis=0)
    return np.cumsum(kicks[..., 0] + np.r_[np.zeros((1, 2)), v[:-1]], axis=0)


def correct(rng, kind, rows=2000):
    """A correct filter's run, and its true positions."""
    q, tau, tails = KINDS[kind]
    x = path(rng, rows, q)
    noise = rng.standard_t(tails, x.shape) * np.sqrt(1 - 2 / tails) if tails else rng.normal(size=x.shape)
    z = x + noise + (markov(rng, rows, 3, tau) if tau else 0)
    model = g.Model(g.ConstantVelocity(2, q), g.Position(std=1, wander=g.Wander(3, tau) if tau else None))
    return g.estimate(model, z, t=np.arange(rows), prior=g.Gaussian(np.zeros(4), 1)), x


def against_truth(verdict):
    return [found.cause for found in verdict.findings if found.sensor is None]


def outcome(rng, kind, rows=2000):
    """Any finding; one against the truth; the interval covers; errors of three times the variance are found."""
    run, x = correct(rng, kind, rows)
    verdict = g.check(run, truth=g.Reference(run.t, x))
    tripled = g.check(run, truth=g.Reference(run.t, run.x[:, :2] + np.sqrt(3) * (x - run.x[:, :2])))
    low, high = verdict.accuracy.interval
    found = against_truth(tripled) == ["overconfident"]
    return bool(verdict.findings), bool(against_truth(verdict)), low <= 1 <= high, found


def rates(rng, kind, runs, rows=2000):
    return np.mean([outcome(rng, kind, rows) for _ in range(runs)], axis=0)
