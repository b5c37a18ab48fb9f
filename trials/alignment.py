"""Estimates with slow errors, and references that do not match."""

import warnings

import numpy as np
from scipy.signal import lfilter

import gating as g


def turn(degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[c, -s], [s, c]])


def slow_errors(rng, rows=2000, variance=1.0, keep=0.98):
    """Estimates along a winding path, whose errors have ``variance`` times the P that they claim, and their truth."""
    t = np.arange(rows) / 10
    heading = np.cumsum(rng.normal(0, 0.05, rows))
    x = np.cumsum(
        (1 + np.sin(t / 7)[:, None] / 2) * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0
    )
    kicks, std = rng.normal(size=(rows, 2)), np.geomspace(0.1, 1, rows)[:, None]
    kicks[1:] *= np.sqrt(1 - keep**2)
    error = std * np.sqrt(variance) * lfilter([1], [1, -keep], kicks, axis=0)
    return g.Estimates(t, x + error, np.repeat(std**2, 2, axis=1)), g.Reference(t, x)


def flagged(rng, runs, align=None, variance=1.0):
    pairs = (slow_errors(rng, variance=variance) for _ in range(runs))
    return np.mean([bool(g.check(own, truth=truth, align=align).findings) for own, truth in pairs])


def called_misaligned(log):
    """Of a real log under its first guess: with its own reference, with that 18 s late, and with it turned by 26°."""
    with warnings.catch_warnings(action="ignore"):
        run = g.estimate(log.guess, log.z, **log.given)
    t, x = log.truth.t, log.truth.values
    truths = log.truth, g.Reference(t + 18, x), g.Reference(t, x @ turn(26).T)
    return ["misaligned" in [own.cause for own in g.check(run, truth=truth).findings[:1]] for truth in truths]
