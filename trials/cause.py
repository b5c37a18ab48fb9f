"""Monte Carlo trials of the causes that rival Q and R. The tests run them small, and benchmarks/ in full."""

import numpy as np
from scipy.signal import lfilter

import gating as g
from trials.simulate import STD, Q, base_model, positions, wander

ROWS, TAU = 600, 20.0
FAULTS = {  # the cause, and a size that about doubles the position's RMSE
    "delay": ("delay", 0.45),
    "offset": ("bias", 7.5),
    "scale": ("bias", 7.5),  # the RMS of what it adds, since targets travel very different distances
    "wander": ("wander", 5.3),
    "duplicate": ("duplicate", 1.0),
}


def pair_model(q=Q, std=STD):
    return g.Model(g.ConstantVelocity(2, q), {"a": g.Position(std=STD), "b": g.Position(std=std)})


def pair(rng, fault=None, rows=ROWS):
    """Two position sensors, half a second apart, of which b has the fault. Also a's truth, and the size."""
    size, t = FAULTS[fault][1] if fault else 0, 1.0 + np.arange(rows)
    times = np.r_[t, t + 0.5 - size * (fault == "delay")]
    order = np.argsort(times)
    x = wander(rng, np.diff(times[order], prepend=0))[np.argsort(order), :2]
    a, b = np.split(x + rng.normal(0, STD, x.shape), 2)
    if fault == "offset":
        b[:, 0] += size
    elif fault == "scale":
        size = 1 + size / np.sqrt((x**2).sum(axis=1).mean())
        b += (size - 1) * x[rows:]
    elif fault == "wander":
        kicks, keep = rng.normal(0, size, b.shape), np.exp(-1 / TAU)
        kicks[1:] *= np.sqrt(1 - keep**2)
        b += lfilter([1], [1, -keep], kicks, axis=0)
    elif fault == "duplicate":
        b = a
    return {"a": (t, a), "b": (t + 0.5, b)}, x[:rows], size


def error_growth(rng, fault, runs):
    """The median over runs of the position's RMSE with the fault, over that without."""

    def rmse(own):
        z, truth, _ = pair(rng, own)
        return np.sqrt(np.mean((g.estimate(pair_model(), z).x[::2, :2] - truth)[10:] ** 2))

    return np.median([rmse(fault) / rmse(None) for _ in range(runs)])


def found(rng, fault, runs):
    """The shares of runs with the right first cause, with its interval on the truth, and with no other finding."""
    cause, results = FAULTS[fault][0], []
    for _ in range(runs):
        z, _, size = pair(rng, fault)
        findings = g.diagnose(pair_model(), z).findings
        right = bool(findings) and (findings[0].cause, findings[0].sensor) == (cause, "b")
        right = right and fault in findings[0].advice + cause
        covered = right and findings[0].interval[0] <= size <= findings[0].interval[1]
        results.append((right, covered, right and len(findings) == 1))
    return np.mean(results, axis=0)


def false_alarms(rng, sensors, runs):
    cases = (
        (base_model(), positions(rng)) if sensors == 1 else (pair_model(), pair(rng)[0]) for _ in range(runs)
    )
    return np.mean([bool(g.diagnose(*case).findings) for case in cases])


def late_positions(rng):
    """Velocity at 10 Hz, and position at 5 Hz that is 0.2 s old, for 300 s."""
    t, x = np.arange(3000) / 10, wander(rng, np.full(3000, 0.1), 2)
    x += rng.normal(0, 0.05, x.shape)
    model = g.Model(g.ConstantVelocity(2, 2), {"speed": g.Velocity(std=0.05), "gps": g.Position(std=0.05)})
    return model, {"speed": (t, x[:, 2:]), "gps": (t[2::2], x[:-2:2, :2])}


def parked_and_moving(rng):
    """Eight times, 60 s of motion at q = 1 and then 240 s at rest."""
    steps = [np.diff(wander(rng, np.ones(61), 1)[:, :2], axis=0) for _ in range(8)]
    steps = [own - np.linspace(0, 1, 60)[:, None] * own[-1] for own in steps]  # so that it comes to a stop
    x = np.cumsum(np.vstack([np.vstack([own, np.zeros((240, 2))]) for own in steps]), axis=0)
    return x + rng.normal(0, STD, x.shape)


def uneven(rng, runs):
    """The share of such logs that lead with "no one Q fits" and offer no factor on Q."""
    verdicts = (g.diagnose(base_model(1), parked_and_moving(rng)) for _ in range(runs))
    return np.mean(
        ["no one Q fits" in str(v) and not any(f.cause[0] == "q" for f in v.findings) for v in verdicts]
    )
