"""Monte Carlo trials of `check` and `Monitor`. The tests run them small, and benchmarks/ in full."""

import numpy as np

import gating as g
from gating.comparing.measures import profiles
from gating.comparing.sensors import Rules, regressions
from trials.simulate import STD, Q, base_model, positions, spoil, wander

R = STD**2
GATES = {
    "no gate": None,
    **{f"{p} {mode}": g.Gate(p, mode) for p in (0.99, 0.95) for mode in ("inflate", "coast")},
}


def causes(verdict):
    return [finding.cause for finding in verdict.findings]


def flagged(verdict):
    """Any finding but a lock-out, which is real whenever it is reported."""
    return any(cause != "lockout" for cause in causes(verdict))


def blames_tuning(verdict):
    return any(cause[:2] in ("q_", "r_") or cause.endswith("confident") for cause in causes(verdict))


def base(rng, *, q=1.0, r=1.0, true_r=1.0, outliers=0.0, gate=None):
    """The base case, with the filter's Q and R, or the true R, multiplied."""
    z = spoil(rng, positions(rng, r=R * true_r), outliers)
    return g.estimate(base_model(Q * q, R * r), z, gate=gate)


def correct(rng, m, steps, q, gate):
    model = g.Model(g.ConstantVelocity(m, q), g.Position(std=STD))
    return g.estimate(model, positions(rng, steps, q, ndim=m), gate=gate)


def fusion_data(rng, steps=1000, bias=0.0):
    """A position sensor and a distant radar, at irregular times. ``bias`` is on x, in standard deviations."""
    dt = rng.exponential(0.5, steps)
    t, x = np.cumsum(dt), wander(rng, dt)
    gps = rng.random(steps) < 0.5
    station = x[:, :2].mean(axis=0) - [3 * np.ptp(x[:, 0]) + 1000, 0]
    offset = x[:, :2] - station
    distance = np.hypot(*offset.T)
    polar = np.column_stack(
        [distance, np.arctan2(offset[:, 1], offset[:, 0]), (offset * x[:, 2:]).sum(axis=1) / distance]
    )
    std = np.array([3.0, 3.0 / distance.mean(), 0.5])
    fixes = x[:, :2] + STD * (rng.normal(size=(steps, 2)) + np.array([bias, 0]))
    polar += std * rng.normal(size=polar.shape)
    model = g.Model(
        g.ConstantVelocity(2, Q), {"gps": g.Position(std=STD), "radar": g.Radar(station, std=std)}
    )
    return model, g.Measurements({"gps": (t[gps], fixes[gps]), "radar": (t[~gps], polar[~gps])})


def fusion(rng, bias=0.0, gate=None):
    return g.estimate(*fusion_data(rng, bias=bias), gate=gate)


def walk(rng, q, r):
    """A random walk with Q = R = 1, under a filter that has others."""
    z = np.cumsum(rng.normal(size=1000)) + rng.normal(size=1000)
    return g.estimate(g.Model(g.RandomWalk(1, q), g.Position(cov=r)), z)


def first_is(cause):
    return lambda verdict: causes(verdict)[:1] == [cause]


def names(cause):
    return lambda verdict: cause in causes(verdict)


# Each is (make a run, judge its verdict, the least or the most share of runs that may be so judged).
FALSE_ALARMS = {
    "Correct two-sensor EKF, irregular time": (fusion, flagged, 0.07),
    "The same, gate 0.99": (lambda rng: fusion(rng, gate=0.99), flagged, 0.07),
    "2% outliers behind a 0.99 gate: Q or R blamed": (
        lambda rng: base(rng, outliers=0.02, gate=0.99),
        blames_tuning,
        0.08,
    ),
}
POWER = {
    "True R ×1.25: flagged": (lambda rng: base(rng, true_r=1.25), flagged, 0.9),
    "True R ×1.25, gate 0.99: flagged": (lambda rng: base(rng, true_r=1.25, gate=0.99), flagged, 0.9),
    "Q ×0.1: `q_too_small` first": (lambda rng: base(rng, q=0.1), first_is("q_too_small"), 0.9),
    "Q ×10: `q_too_large` first": (lambda rng: base(rng, q=10), first_is("q_too_large"), 0.9),
    "R ×¼: `r_too_small` first": (lambda rng: base(rng, r=0.25), first_is("r_too_small"), 0.9),
    "R ×4: `r_too_large` first": (lambda rng: base(rng, r=4), first_is("r_too_large"), 0.9),
    "Right mean, Q ×0.1 and R ×4.68: flagged": (lambda rng: base(rng, q=0.1, r=4.68), flagged, 0.95),
    "Right mean, Q ×10 and R ×0.603: flagged": (lambda rng: base(rng, q=10, r=0.603), flagged, 0.95),
    "Right mean, random walk with Q ×0.16, R ×3.1": (lambda rng: walk(rng, 7 / 45, 28 / 9), flagged, 0.95),
    "Right mean, random walk with Q ×2.3, R ×0.28": (lambda rng: walk(rng, 126 / 55, 28 / 99), flagged, 0.95),
    "2% outliers at 10σ: `outliers`": (lambda rng: base(rng, outliers=0.02), names("outliers"), 0.9),
    "Bias of 1σ in one of two sensors: `bias`": (lambda rng: fusion(rng, bias=1.0), names("bias"), 0.9),
}


def share(rng, make, judge, runs):
    return sum(judge(g.check(make(rng))) for _ in range(runs)) / runs


def run_length(rng, alarms, *, gate=None, steps=2000, **settings):
    """Updates between a monitor's false alarms on a correct filter. A filter that locks out is replaced."""
    monitor, updates, raised = g.Monitor(2, gate=gate, **settings), 0, 0
    while raised < alarms:
        for nis in correct(rng, 2, steps, Q, gate).innovations.nis[2:].tolist():
            updates += 1
            if alarm := monitor.update(nis):
                if alarm.cause == "lockout":
                    break
                raised += 1
    return updates / raised


def delay(rng, runs, true_r, *, gate=None, before=200, **settings):
    """Updates from a change in the true R to the next alarm."""
    delays = []
    while len(delays) < runs:
        z = wander(rng, np.ones(before + 600))[:, :2]
        z += (
            STD * np.where(np.arange(len(z)) < before, 1, np.sqrt(true_r))[:, None] * rng.normal(size=z.shape)
        )
        monitor = g.Monitor(2, gate=gate, **settings)
        values = g.estimate(base_model(), z, gate=gate).innovations.nis.tolist()
        first = next((alarm.index for alarm in map(monitor.update, values) if alarm), len(z))
        if first >= before:
            delays.append(first - before + 1)
    return float(np.mean(delays))


def regression_alarms(rng, runs, **change):
    """How often `assert_consistent` fails, and how often a run is worse than a fresh baseline."""
    failed = np.zeros(2)
    for _ in range(runs):
        old, new = base(rng, gate=0.99), base(rng, gate=0.99, **change)
        try:
            g.testing.assert_consistent(new)
        except AssertionError:
            failed[0] += 1
        failed[1] += bool(
            regressions(profiles(old.innovations), profiles(new.innovations), Rules(0.001, 1.1))
        )
    return failed / runs
