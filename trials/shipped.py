"""Filters that can only be run."""

import warnings

import numpy as np

import gating as g
from trials.regressions import inertial, log_of
from trials.simulate import STD, Q, positions


def wrapped(z, **options):
    def run(values):
        return g.estimate(
            g.Model(g.ConstantVelocity(2, values["q"]), g.Position(std=values["std"])), z, **options
        )

    return run


def coverage(rng, runs, **options):
    """From starts that are off by up to ten times: the shares of intervals that hold q and std, and the mean runs."""
    found = []
    for _ in range(runs):
        start = dict(zip(("q", "std"), [Q, STD] * 10 ** rng.uniform(-1, 1, 2), strict=True))
        fit = g.tune(wrapped(positions(rng), **options), start, white=True)
        inside = (
            own.interval[0] <= true <= own.interval[1]
            for own, true in zip(fit.parameters.values(), (Q, STD), strict=True)
        )
        found.append([*inside, fit.runs])
    return np.mean(found, axis=0)


def drive(data):
    """The inertial example on the real drive: its module, its data, and itself as a function."""
    module = inertial()
    loaded = module.load(data / "imu")
    return module, loaded, lambda values: log_of(module.run(*loaded, values))


def as_function(log):
    """A real log's first guess, with factors on the deviations of its Q and R as its parameters."""

    def model(values):
        return log.guess._times(
            {"Q": values["Q"] ** 2} | {f"R[{name}]": values[name] ** 2 for name in log.guess.sensors}
        )

    def run(values):
        with warnings.catch_warnings(action="ignore"):
            return g.estimate(model(values), log.z, **log.given)

    return run, dict.fromkeys(["Q", *log.guess.sensors], 1.0), model
