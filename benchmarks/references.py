"""False alarms and power of the test against a reference: python -m benchmarks.references [RUNS] [SEED]"""

from benchmarks.timing import settings  # isort: skip

import numpy as np

from trials import reference as trials

RUNS, SEED = settings(runs=300)

print(
    "| Correct filter | Any finding | One against the truth | Interval covers | ×3 found |\n|---|---|---|---|---|"
)
for kind in trials.KINDS:
    shares = trials.rates(np.random.default_rng(SEED), kind, RUNS)
    print(f"| {kind.capitalize()} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
