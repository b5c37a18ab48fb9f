"""Coverage of the intervals on sensor errors: python -m benchmarks.settings [RUNS] [SEED]"""

from benchmarks.timing import header, row, settings  # isort: skip

import numpy as np

from trials import setting as trials

RUNS, SEED = settings(runs=100)

if __name__ == "__main__":
    header("Parameter", "The 95% interval is bounded and covers")
    for kind in trials.TRUTH:
        for name, share in trials.covered(np.random.default_rng(SEED), kind, RUNS).items():
            row(name, f"{share:.0%}")
