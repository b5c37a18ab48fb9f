"""Switching against filterpy's IMM, and `check` on modes and outliers: python -m benchmarks.switching [RUNS] [SEED]"""

import time

from benchmarks.timing import best, header, row, settings  # isort: skip

import numpy as np

import gating as g
from trials import mode as trials

RUNS, SEED = settings(runs=1000)
STEPS, SLOW_STEPS = 50_000, 1000


def against_filterpy(rng, qs, share):
    model, z = trials.with_modes(rng, steps=STEPS)
    motion = g.Switching([g.ConstantVelocity(2, q) for q in qs], dwell=trials.DWELL, share=share)
    model, prior = g.Model(motion, model.sensors), g.Gaussian(np.zeros(4), 100)
    t = np.arange(1.0, STEPS + 1)

    def ours():
        return g.estimate(model, z, t=t, prior=prior, t0=0)

    def peer():
        return trials.follow(trials.filterpy_imm(prior, qs, share), z[:SLOW_STEPS])

    run = ours()
    gaps = [abs(a[:SLOW_STEPS] - b).max() for a, b in zip((run.x, run.P, run.modes), peer(), strict=True)]
    mine, theirs = np.divide(best(ours, peer, clock=time.process_time), (STEPS, SLOW_STEPS)) * 1e6
    row(
        str(len(qs)), f"{mine:.3g}", f"{theirs:.3g}", f"{theirs / mine:.0f}×", *(f"{gap:.0e}" for gap in gaps)
    )


if __name__ == "__main__":
    rng = np.random.default_rng(SEED)
    header(
        "Modes", "Ours, µs a step", "filterpy", "Ratio", "Largest difference in x", "In P", "In the weights"
    )
    against_filterpy(rng, trials.QS, trials.SHARE)
    against_filterpy(rng, [0.01, 0.2, 4.0], np.array([0.5, 0.3, 0.2]))
    print()
    header("Data", "Gate", "False alarms", "Rows rejected", "R × 1.5 found")
    for name, make in (("Two modes", trials.with_modes), ("Outliers", trials.with_outliers)):
        for gate in (None, 0.99):
            alarms, rejected = trials.rates(rng, make, RUNS, gate=gate)
            found, _ = trials.rates(rng, make, RUNS, true_r=1.5, gate=gate)
            row(name, str(gate), f"{alarms:.1%}", f"{rejected:.2%}" if gate else "", f"{found:.1%}")
    print()
    header("Squared error (and claimed variance)", "Filter", "Smoother", "Smoother with one mode")
    for name, make in (("Two modes", trials.own_modes), ("Turning aircraft", trials.turning)):
        cells = trials.smoothing(np.random.default_rng(SEED), make, 100)
        row(name, *(f"{error:.3g} ({claim:.3g})" for error, claim in cells))
