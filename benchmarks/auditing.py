"""False alarms of the assertions, and the cost of reading a log: python benchmarks/auditing.py [RUNS] [SEED]"""

from timing import best, peak_memory, settings, spread  # isort: skip

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import trials

import gating as g

RUNS, SEED = settings(runs=5000)


def main():
    rates = np.mean(spread(trials.regression_alarms, [(RUNS // 10,)] * 10, SEED), axis=0)
    print(
        f"A correct filter fails assert_consistent in {rates[0]:.2%} of runs, and a baseline in {rates[1]:.2%}."
    )
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{rows}.csv") for rows in (100_000, 1_000_000)]
        for path in paths:
            frame = pd.DataFrame(
                np.random.default_rng(0).normal(size=(int(path.stem), 2)), columns=["y0", "y1"]
            )
            frame.assign(t=frame.index, S00=1.25, S01=0.125, S11=1.5).to_csv(
                path, index=False, float_format="%.6g"
            )
        reads = [partial(g.read_innovations, path) for path in paths]
        small, large, peer = best(*reads, partial(pd.read_csv, paths[1]), rounds=2)
        less, more = (peak_memory(read)[1] for read in reads)
    print(
        f"A million rows read in {large:.1f} s and {more / 1e6:.0f} MB: {large / small:.1f}× the time and "
        f"{more / less:.1f}× the memory of 100,000, and {large / peer:.0f}× the time of pandas.read_csv."
    )


if __name__ == "__main__":
    main()
