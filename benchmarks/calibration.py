"""False-alarm rates and power of `check` and `Monitor`: python -m benchmarks.calibration [RUNS] [SEED]"""

from benchmarks.timing import best, header, row, settings, spread  # isort: skip

import itertools

import numpy as np

import gating as g
from trials import check as trials

RUNS, SEED = settings(runs=1000)


def correct_cell(rng, m, steps, q, gate):
    return trials.share(
        rng, lambda rng: trials.correct(rng, m, steps, q, trials.GATES[gate]), trials.flagged, RUNS
    )


def listed_trial(rng, name):
    make, judge, _ = (trials.FALSE_ALARMS | trials.POWER)[name]
    return trials.share(rng, make, judge, RUNS)


def monitor_row(rng, gate, window):
    own = {"gate": trials.GATES[gate], "window": window}
    return trials.run_length(rng, RUNS, **own), *(trials.delay(rng, RUNS, r, **own) for r in (2, 4, 0.25))


def main():
    shape = (1, 2, 3, 6), (50, 1000, 10_000), (0.005, 0.5, 50), tuple(trials.GATES)
    cells = list(itertools.product(*shape))
    rates = np.reshape(spread(correct_cell, cells, SEED), [len(axis) for axis in shape])
    header("Rows", *trials.GATES)
    for i, steps in enumerate(shape[1]):
        row(
            f"{steps:,}",
            *(f"{rates[:, i, :, k].mean():.1%} ({rates[:, i, :, k].max():.1%})" for k in range(5)),
        )
    print(f"\nWorst of {rates.size} cells: {rates.max():.1%} at {cells[rates.argmax()]}.\n")

    header("Trial", "Share of runs")
    listed = trials.FALSE_ALARMS | trials.POWER
    for name, rate in zip(listed, spread(listed_trial, [(name,) for name in listed], SEED + 1), strict=True):
        row(name, f"{rate:.1%}")

    print()
    header("Monitor", "Gate", "Run length", "Delay, R ×2", "R ×4", "R ×¼")
    cells = list(itertools.product(("no gate", "0.99 inflate", "0.99 coast"), (None, 50)))
    for (gate, window), figures in zip(cells, spread(monitor_row, cells, SEED + 2), strict=True):
        row(f"`window={window}`" if window else "CUSUM", gate, *(f"{value:,.0f}" for value in figures))

    rng = np.random.default_rng(SEED)
    small, large = (trials.correct(rng, 2, steps, 0.5, 0.99) for steps in (100_000, 1_000_000))
    times = best(lambda: g.check(small), lambda: g.check(large))
    print(
        f"\n`check` takes {times[1]:.2f} s on a million rows, {times[1] / times[0]:.1f}× its time on 100,000."
    )


if __name__ == "__main__":
    main()
