"""False alarms, power and accuracy in clutter: python -m benchmarks.clutter [RUNS] [SEED]"""

from benchmarks.timing import header, row, settings, spread  # isort: skip

import numpy as np

from trials import clutter as trials

RUNS, SEED = settings(runs=400)


def shared(trial, seed, per_gate, runs, *rest):
    return spread(trial, [(per_gate, runs // 4, *rest)] * 4, SEED + seed)


def main():
    header("False detections a gate", "True R", "Runs", "Any finding", "`r_too_small`", "Inconclusive")
    cells = (0.05, 1, RUNS), (0.2, 1, RUNS), (0.33, 1, RUNS // 4), (1, 1, RUNS // 10), (0.2, 1.5, RUNS // 4)
    cells += (1.4, 1, RUNS // 20), (1, 2, RUNS // 20)
    for seed, (per_gate, true_r, runs) in enumerate(cells):
        shares = np.mean(shared(trials.diagnosed, seed, per_gate, runs, true_r), axis=0)
        row(f"{per_gate}", f"×{true_r}", f"{runs}", *(f"{share:.1%}" for share in shares))
    print()
    header(
        "Crossing, false detections a gate", "True R", "Runs", "Any finding", "`r_too_small`", "Inconclusive"
    )
    for seed, (per_gate, true_r) in enumerate([(0.2, 1), (0.2, 2), (1, 1), (1, 2)], 30):
        shares = np.mean(
            shared(trials.diagnosed, seed, per_gate, RUNS // 10, true_r, trials.crossing), axis=0
        )
        row(f"{per_gate}", f"×{true_r}", f"{RUNS // 10}", *(f"{share:.1%}" for share in shares))
    print()
    header("False detections a gate", "Tracker", "True R", "Q or R blamed", "Any finding", "Inconclusive")
    cells = (
        (0.01, 1, False),
        (0.05, 1, False),
        (0.05, 1, True),
        (0.2, 1, False),
        (0.2, 1, True),
        (0.05, 1.5, True),
    )
    for seed, (per_gate, true_r, scores) in enumerate(cells, 10):
        shares = np.mean(shared(trials.checked, seed, per_gate, RUNS // 2, true_r, scores), axis=0)
        row(
            f"{per_gate}",
            "scores" if scores else "3 of 5",
            f"×{true_r}",
            *(f"{share:.1%}" for share in shares),
        )
    errors = np.quantile(abs(np.vstack(shared(trials.tuned, 20, 0.2, RUNS // 2)) - 1), 0.9, axis=0)
    print("\n90th-percentile errors: q {:.1%}, r {:.1%}, Pd {:.1%}, density {:.1%}.".format(*errors))


if __name__ == "__main__":
    main()
