"""Whether a filter's estimates trail the reference, or run ahead of it.

An honest filter's error is uncorrelated with all that it has seen, and so with the rate v at which its own estimate
has been moving. A delay d adds −d·v to the error. The likelihood of the reference cannot serve as this test: any
filter knows the recent past better than the present, so it always favours a slight delay.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from gating._base import time
from gating._base.arguments import Floats
from gating.filtering.batch import Run
from gating.reference import Reference, errors_against

_BASELINE = 10
"""Rows of each sensor over which v is taken."""
_BATCHES = 20


def _pulls(run: Run, reference: Reference) -> Floats:
    """eᵀP⁻¹v, vᵀP⁻¹v and eᵀP⁻¹e, as (3, rows), at each row that has them."""
    errors = errors_against(reference, run.t, run.x, run.P, run.model)
    back, axes = _BASELINE * len(run.model.sensors), reference._axes(run.model.state_names)
    moved, dt = run.x[back:] - run.x[:-back], time.elapsed(run.t[back:], run.t[:-back])
    angles = list(run.model.motion._angles())
    moved[:, angles] = np.angle(np.exp(1j * moved[:, angles]))
    kept = errors.known[back:] & errors.known[:-back] & (dt > 0)
    v = moved[kept][:, axes] / dt[kept, None]
    e = errors.error[back:][kept]
    weighted = np.linalg.solve(errors.cov[back:][kept], np.dstack([v, e]))
    return np.array([(weighted[:, :, i] * own).sum(axis=1) for i, own in ((0, e), (0, v), (1, e))])


def _totals(runs: Sequence[Run], references: Sequence[Reference]) -> Floats:
    return np.asarray(np.hstack([_pulls(*pair) for pair in zip(runs, references, strict=True)]).sum(axis=1))


def lag_share(runs: Sequence[Run], references: Sequence[Reference]) -> float:
    """The share of the sum of NEES that `lag` accounts for."""
    pull, weight, nees = _totals(runs, references)
    return float(pull**2 / weight / nees) if pull else 0.0


def lag(runs: Sequence[Run], references: Sequence[Reference]) -> float:
    """The further delay, in seconds, that would leave the errors uncorrelated with v."""
    pull, weight, _ = _totals(runs, references)
    return float(-pull / weight) if weight else 0.0


def lag_p_value(runs: Sequence[Run], references: Sequence[Reference]) -> float:
    """By Student's t on the means of batches, since neighbouring errors are alike."""
    pulls = np.concatenate([_pulls(*pair)[0] for pair in zip(runs, references, strict=True)])
    if len(pulls) < _BATCHES:
        return 1.0
    means = np.array([batch.mean() for batch in np.array_split(pulls, _BATCHES)])
    error = means.std(ddof=1) / np.sqrt(_BATCHES)
    return float(2 * stdtr(_BATCHES - 1, -abs(means.mean()) / error)) if error else 1.0
