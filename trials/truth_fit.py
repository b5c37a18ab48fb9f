"""Monte Carlo trials of `tune` and `diagnose` against a reference."""

import numpy as np
from scipy.signal import lfilter

import gating as g

Q, STD, STEP, FINE = 0.5, 1.0, 0.5, 5


def drive(rng, rows=1000, delay=0.0, wander=0.0, tau=20.0, offset=0.0, scale=1.0):
    """Positions of a target with white acceleration, their times, and a reference at five times their rate."""
    dt, count = STEP / FINE, (rows + 40) * FINE
    root = np.linalg.cholesky(Q * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]]))
    w = rng.normal(size=(count, 2, 2)) @ root.T
    v = np.cumsum(w[:, :, 1], axis=0)
    x, clock = np.cumsum((v - w[:, :, 1]) * dt + w[:, :, 0], axis=0), np.arange(count) * dt
    taken = (20 + np.arange(rows)) * FINE
    keep = np.exp(-STEP / tau)
    slow = lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(0, wander, (rows + 200, 2)), axis=0)[200:]
    z = scale * x[taken] + offset + slow + rng.normal(0, STD, (rows, 2))
    return z, clock[taken] + delay, g.Reference(clock, x)


def model(q=Q, std=STD):
    return g.Model(g.ConstantVelocity(2, q), {"gps": g.Position(std=std)})


def coverage(runs, seed=0, delay=0.0):
    """How often each interval holds the true value."""
    rng, true = np.random.default_rng(seed), {"Q": 1.0, "R[gps]": 1.0, "delay[gps]": delay}
    hits = []
    for _ in range(runs):
        z, t, reference = drive(rng, delay=delay)
        fit = g.tune(model(), z, t=t, truth=reference, free=["delay"] if delay else [])
        hits.append([p.interval[0] <= true[name] <= p.interval[1] for name, p in fit.parameters.items()])
    return dict(zip(true, np.mean(hits, axis=0).tolist(), strict=False))


def first_causes(runs, seed=0, **fault):
    """The first cause that `diagnose` names in each run, or None."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(runs):
        z, t, reference = drive(rng, **fault)
        findings = g.diagnose(model(), z, t=t, truth=reference).findings
        found.append(findings[0].cause if findings else None)
    return found
