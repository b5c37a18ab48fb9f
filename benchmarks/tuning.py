"""Accuracy of `tune` and `diagnose`, and speed against statsmodels: python -m benchmarks.tuning [RUNS] [SEED]

With 0 runs, only speed is measured.
"""

from benchmarks.timing import best, header, row, settings, spread  # isort: skip

import time

import numpy as np
from statsmodels.tsa.statespace.mlemodel import MLEModel

import gating as g
from trials import tuning as trials
from trials.simulate import STD, base_model, wander

RUNS, SEED = settings(runs=1000)
READINGS = ("The fitted values", "Printed, with intervals, warnings and verdicts")


class Peer(MLEModel):
    """The same model, over log q and log r, with its matrices made once."""

    def __init__(self, z, dt, prior):
        super().__init__(z, k_states=4)
        dt, zero = np.roll(dt, -1), np.zeros(len(dt))
        blocks = ([[zero + 1, dt], [zero, zero + 1]], [[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        F, self.unit = (np.kron(np.moveaxis(block, 2, 0), np.eye(2)).transpose(1, 2, 0) for block in blocks)
        self["design"], self["selection"], self["transition"] = np.eye(2, 4), np.eye(4), F
        self["state_cov"] = self.unit
        self.ssm.initialize_known(prior.mean, prior.cov)

    def update(self, params, **options):
        q, r = np.exp(super().update(params, **options))
        self["state_cov"], self["obs_cov"] = q * self.unit, r * np.eye(2)


def speed():
    rng = np.random.default_rng(SEED)
    dt = rng.uniform(0.5, 1.5, 10_000)
    z, t = wander(rng, dt)[:, :2] + rng.normal(0, STD, (len(dt), 2)), np.cumsum(dt)
    prior = g.Gaussian(np.zeros(4), 100.0)
    peer = Peer(z, dt, prior)

    def ours():
        return g.tune(base_model(1, 1), z, t=t, prior=prior)

    def theirs():
        return np.exp(peer.fit([0, 0], disp=False).params)

    np.testing.assert_allclose(values(ours()), theirs(), rtol=1e-3)
    *mine, peers = best(lambda: values(ours()), lambda: str(ours()), theirs, clock=time.process_time)
    header("Two parameters, 10,000 irregular steps", "`tune`", "statsmodels", "Ratio")
    for name, own in zip(READINGS, mine, strict=True):
        row(name, f"{own:.3f} s", f"{peers:.2f} s", f"{peers / own:.1f}×")
    print()


def values(fit):
    return [own.value for own in fit.parameters.values()]


def sensors():
    """Sensors take turns to measure one path. Each has its own noise, from half to twice the std that is given."""
    rng = np.random.default_rng(SEED)
    dt = rng.uniform(0.5, 1.5, 10_000)
    path, t, noise = wander(rng, dt)[:, :2], np.cumsum(dt), rng.normal(size=(len(dt), 2))

    def fitting(count):
        stds = STD * np.geomspace(0.5, 2, count)[rng.permutation(count)]
        streams = {f"s{i}": (t[i::count], (path + std * noise)[i::count]) for i, std in enumerate(stds)}
        model = g.Model(base_model(1, 1).motion, dict.fromkeys(streams, g.Position(std=STD)))
        return lambda: g.tune(model, g.Measurements(streams), prior=g.Gaussian(np.zeros(4), 100.0))

    fits = fitting(10), fitting(100)
    header("10,000 rows, an R for each sensor", "10 sensors", "100 sensors", "Ratio")
    for name, read in zip(READINGS, (values, str), strict=True):
        calls = (lambda fit=fit, read=read: read(fit()) for fit in fits)
        few, many = best(*calls, rounds=3, clock=time.process_time)
        row(name, f"{few:.3f} s", f"{many:.2f} s", f"{many / few:.1f}×")
    print()


def main():
    speed()
    sensors()
    if not RUNS:
        return
    header("Filter", "`diagnose` gives exactly the true causes")
    cells = [(name, RUNS) for name in trials.FAULTS]
    for name, share in zip(trials.FAULTS, spread(trials.named_rightly, cells, SEED), strict=True):
        row(name, f"{share:.1%}")
    print()
    header("Data", "Median bias, q", "r", "90th-percentile error, q", "r", "Coverage, q", "r")
    results = spread(trials.fits, [(0, RUNS), (0.05, RUNS)], SEED + 1)
    for name, (ratios, covered) in zip(("Clean", "5% outliers at 10σ"), results, strict=True):
        figures = (
            *np.median(ratios - 1, axis=0),
            *np.quantile(abs(ratios - 1), 0.9, axis=0),
            *covered.mean(axis=0),
        )
        row(name, *(f"{figure:.1%}" for figure in figures))


if __name__ == "__main__":
    main()
