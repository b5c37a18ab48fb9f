"""Logs with one known sensor error, and whether the intervals of `tune` cover it."""

import numpy as np
from scipy.signal import lfilter

import gating as g
from trials.simulate import wander

TRUTH = {
    "delay": {"delay[b]": 0.23},
    "offset": {"offset[b]": 1.5},
    "scale": {"scale[b]": 1.02},
    "wander": {"wander[b][std]": 2.0, "wander[b][tau]": 8.0},
}


def pair(**errors):
    return g.Model(g.ConstantVelocity(1, 1), {"a": g.Position(std=1), "b": g.Position(std=1, **errors)})


def log(rng, kind=None, count=400):
    """Two position sensors report in turn, once a second each. The second has the error."""
    t, second = 1 + np.arange(2 * count) / 2, np.arange(2 * count) % 2 == 1
    x = wander(rng, np.diff(t - 0.23 * second * (kind == "delay"), prepend=0), 1)[:, 0]
    keep = np.exp(-1 / 8)
    kicks = rng.normal(0, 2, count) * np.r_[1, np.full(count - 1, np.sqrt(1 - keep**2))]
    errors = {"offset": 1.5, "scale": 0.02 * x[second], "wander": lfilter([1], [1, -keep], kicks)}
    z = x + rng.normal(0, 1, len(x))
    return {"a": (t[~second], z[~second]), "b": (t[second], z[second] + errors.get(kind, 0))}


def covered(rng, kind, runs):
    """For each parameter, the share of runs whose interval is bounded and holds the truth."""
    hits = []
    for _ in range(runs):
        found = g.tune(pair(), log(rng, kind), free=[f"{kind}[b]"]).parameters
        ends = [(*found[name].interval, value) for name, value in TRUTH[kind].items()]
        hits.append([-np.inf < low < value < high < np.inf for low, high, value in ends])
    return dict(zip(TRUTH[kind], np.mean(hits, axis=0).tolist(), strict=True))
