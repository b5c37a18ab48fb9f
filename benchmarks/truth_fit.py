"""The errors of `tune` and `diagnose` against a reference. Run as ``python -m benchmarks.truth_fit [runs]``."""

import sys
from collections import Counter

from trials import truth_fit as trials

if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print("Intervals that cover:", trials.coverage(runs), flush=True)
    print("With a delay of 0.2 s:", trials.coverage(runs, delay=0.2), flush=True)
    for fault in ({}, {"delay": 0.2}, {"wander": 2.0}):
        print(
            "First cause with",
            fault or "no fault",
            dict(Counter(trials.first_causes(runs, **fault))),
            flush=True,
        )
