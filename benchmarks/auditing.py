"""False alarms of the assertions: python -m benchmarks.auditing [RUNS] [SEED]"""

from benchmarks.timing import settings, spread  # isort: skip

import numpy as np

from trials import check as trials

RUNS, SEED = settings(runs=5000)


def main():
    rates = np.mean(spread(trials.regression_alarms, [(RUNS // 10,)] * 10, SEED), axis=0)
    print(
        f"A correct filter fails assert_consistent in {rates[0]:.2%} of runs, and a baseline in {rates[1]:.2%}."
    )


if __name__ == "__main__":
    main()
