"""`tune` and `improve` on real logs, scored on rows that they never saw: python -m trials.real_log

It needs the public data in GATING_DATA.
"""

import os
from pathlib import Path

import numpy as np
from scipy import stats

import gating as g
from trials import datasets


def problem(data, name):
    """The guessed model, the measurements, the reference and the filter's options."""
    if name == "UWB":
        model, z, options = datasets.uwb_problem(data, one_sensor=True)
        return model, z, g.Reference(*datasets.uwb_reference(data)), options
    model, z, options = datasets.gnss_problem(data)
    return model, z, g.Reference(*datasets.gnss_reference(data)), options


def held_out(run, reference, holdout):
    """The times, position errors and claimed covariances of that last share of the rows."""
    t, own = ((times - reference.t[0]).astype(float) for times in (run.t, reference.t))
    rows = (np.arange(len(t)) >= (1 - holdout) * len(t)) & (t <= own[-1])
    truth = np.column_stack([np.interp(t, own, values) for values in reference.values.T])
    return run.t[rows], (run.x[:, :2] - truth)[rows], run.P[rows, :2, :2]


def scores(run, reference, holdout):
    """The RMSE, the share inside the 95% ellipse, and the errors' variance over the claimed one."""
    _, error, P = held_out(run, reference, holdout)
    nees = np.einsum("ni,nij,nj->n", error, np.linalg.inv(P), error)
    return np.sqrt((error**2).sum(axis=1).mean()), np.mean(nees < stats.chi2.ppf(0.95, 2)), nees.mean() / 2


if __name__ == "__main__":
    print(
        "| Log | Held out | The guess | After `tune` | After `improve` | `improve` adds |\n"
        + "|---" * 6
        + "|"
    )
    for name in ("UWB", "GNSS"):
        model, z, reference, options = problem(Path(os.environ["GATING_DATA"]), name)
        for holdout in (0.4, 0.2):
            tuned, better = (
                fit(model, z, truth=reference, holdout=holdout, **options) for fit in (g.tune, g.improve)
            )
            runs = (g.estimate(own, z, **options) for own in (model, tuned.model, better.model))
            cells = ["{:#.3g} m, {:.0%}, ×{:.1f}".format(*scores(run, reference, holdout)) for run in runs]
            added = " and ".join(better.added).capitalize() or "Nothing"
            print(f"| {name} | {holdout:.0%} | {' | '.join(cells)} | {added} |", flush=True)
