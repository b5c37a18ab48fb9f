"""Thresholds' rates, and speed against scikit-learn: python -m benchmarks.distances [RUNS] [SEED]

With 0 runs, only speed is measured.
"""

from benchmarks.timing import best, header, row, settings, spread  # isort: skip

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import chi2
from sklearn.covariance import EmpiricalCovariance, MinCovDet

import gating as g
from trials import mahalanobis as trials

RUNS, SEED = settings(runs=500)


def distances():
    X = trials.correlated(np.random.default_rng(SEED), 1_000_000, 10)
    ours, theirs = g.mahalanobis.fit(X[:1000]), EmpiricalCovariance().fit(X[:1000])
    mine, peer = best(
        lambda: ours.squared_distance(X), lambda: theirs.mahalanobis(X), clock=time.process_time
    )
    print(f"A million distances at p = 10: {mine:.3f} s, scikit-learn {peer:.3f} s, {peer / mine:.1f}×.\n")


def command(count=100_000, p=5, wild=3000):
    """The whole command in a new process, against scikit-learn's fit alone, by processor time."""
    rng = np.random.default_rng(SEED)
    X = trials.correlated(rng, count, p)
    X[:wild] += rng.normal(0, 10, (wild, p))
    X, printed = X.round(5), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        np.savetxt(path, X, "%.5f", ",", header=",".join(f"v{i}" for i in range(p)), comments="")
        # As in an installed package, the modules have bytecode. The first run writes it.
        env = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        line = [sys.executable, "-m", "gating", "outliers", path, "--json"]
        (mine,) = best(
            lambda: printed.append(subprocess.run(line, capture_output=True, env=env, check=True).stdout),
            rounds=3,
            clock=lambda: os.times().children_user + os.times().children_system,
        )
    start = time.process_time()
    peer = MinCovDet(random_state=0).fit(X)
    theirs = time.process_time() - start
    ours = np.isin(np.arange(count) + 2, [own["line"] for own in json.loads(printed[-1])["outliers"]])
    flagged = peer.dist_ > chi2.ppf(0.975, p)
    header(f"MCD on {count:,} rows × {p}", "Time", f"Flagged of {wild:,} wild rows", "Of clean rows")
    for name, seconds, found in (("`gating outliers`", mine, ours), ("`MinCovDet.fit`", theirs, flagged)):
        row(name, f"{seconds:.1f} s", f"{found[:wild].mean():.1%}", f"{found[wild:].mean():.2%}")
    print(f"\nThat is {theirs / mine:.1f}×. They agree on {(ours == flagged).mean():.2%} of rows.\n")


def main():
    distances()
    command()
    if not RUNS:
        return
    cells = [
        ("sample", 20, 8, 10 * RUNS),
        ("mcd", 75, 3, RUNS),
        ("mcd", 30, 5, RUNS),
        ("mcd", 400, 10, RUNS // 5),
    ]
    cells += [
        (method, n, p, RUNS)
        for method in ("ledoit-wolf", "ridge", "diagonal")
        for n, p in ((100, 8), (20, 30))
    ]
    cells += [("sparse", 100, 8, RUNS // 5), ("pinv", 100, 8, RUNS, {"rank": 3})]
    cells += [("mcd", 20, 2, RUNS), ("mcd", 10, 4, RUNS)]
    header("Method", "Rows × columns", "Runs", "Clean fitted rows", "Clean new rows", "New rows 6σ off")
    for cell, shares in zip(cells, spread(trials.flagged, cells, SEED), strict=True):
        row(
            f"`{cell[0]}`" + ", rank 3" * (len(cell) > 4),
            f"{cell[1]} × {cell[2]}",
            f"{cell[3]:,}",
            *(f"{share:.1%}" for share in shares),
        )

    cells = [(n, p, wild, RUNS) for n, p, wild in ((20, 2, 4), (12, 2, 2), (30, 5, 5))]
    print()
    header("Rows × columns", "Outliers", "Runs", "All found", "Clean rows flagged")
    for (n, p, wild, runs), shares in zip(cells, spread(trials.unmasked, cells, SEED), strict=True):
        row(f"{n} × {p}", str(wild), f"{runs:,}", *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    main()
