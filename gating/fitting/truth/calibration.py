"""Whether a sensor's offset or scale accounts for a filter's errors against the reference.

An honest filter's error e is uncorrelated with all that it has seen, and so with s, the slope of its estimate in a
sensor's offset or scale. A wrong setting adds a multiple of s to the error. `lag` does the same for a delay.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from gating._base.arguments import Floats
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.extensions.offset import Offset
from gating.fitting.rows.stated import variances
from gating.fitting.truth.tuning import runs_of
from gating.models.model import Model
from gating.reference import Reference, errors_against

_STEP = 1e-5
"""In standard deviations of the sensor, and so small that the gate hardly ever changes its mind."""
_BATCHES = 20


class Miscalibration(NamedTuple):
    kind: str
    sensor: str
    share: float
    """Of the sum of NEES, that mending it would remove."""
    p: float


def _errors(
    problems: Sequence[Problem], references: Sequence[Reference], model: Model
) -> tuple[Floats, Floats]:
    """Of each row, which is NaN where there is nothing to compare, and their covariances."""
    pairs = zip(runs_of(problems, model), references, strict=True)
    found = [errors_against(reference, run.t, run.x, run.P, model) for run, reference in pairs]
    error = np.concatenate([np.where(own.known[:, None], own.error, np.nan) for own in found])
    return error, np.concatenate([own.cov for own in found])


def _regression(error: Floats, cov: Floats, slopes: Floats) -> tuple[float, float]:
    """The share of NEES that the slopes explain, and its p-value by Hotelling's T² on the sums of batches."""
    kept = np.isfinite(error).all(axis=1) & np.isfinite(slopes).all(axis=(1, 2))
    if kept.sum() < _BATCHES:
        return 0.0, 1.0
    columns = np.dstack([error[kept], slopes[kept]])
    products = columns.transpose(0, 2, 1) @ np.linalg.solve(cov[kept], columns)
    total = products.sum(axis=0)
    sums = np.array([batch.sum(axis=0) for batch in np.array_split(products[:, 0, 1:], _BATCHES)])
    pull, scatter = total[0, 1:], np.atleast_2d(np.cov(sums.T))
    if not 0 < (k := int(np.linalg.matrix_rank(scatter))) < _BATCHES:
        return 0.0, 1.0
    T2 = pull @ np.linalg.pinv(scatter) @ pull / _BATCHES
    share = pull @ np.linalg.pinv(total[1:, 1:]) @ pull / total[0, 0]
    return float(share), float(fdtrc(k, _BATCHES - k, T2 * (_BATCHES - k) / (k * (_BATCHES - 1))))


def miscalibrations(
    problems: list[Problem], references: Sequence[Reference], model: Model
) -> Iterator[Miscalibration]:
    """The evidence on each sensor's offset, and on its scale."""
    error, cov = _errors(problems, references, model)
    for name in runs.paces(problems):
        sensor, lines = model.sensors[name], [own.timeline for own in problems]
        z = np.concatenate([line.z[line.sensor == model._index(name), : len(sensor.cov)] for line in lines])
        std = np.nan_to_num(np.sqrt(variances(problems, model, name)))
        size = np.maximum(np.median(abs(np.nan_to_num(z)), axis=0), std + np.finfo(float).tiny)
        for kind, steps in (
            (k, own.steps(std, size)) for k, own in SENSOR_ERRORS.items() if isinstance(own, Offset)
        ):
            nudged = (getattr(sensor, kind) + step for step in np.diag(_STEP * steps))
            models = (model._with_sensor(name, **{kind: value}) for value in nudged)
            slopes = np.dstack([_errors(problems, references, own)[0] - error for own in models]) / _STEP
            yield Miscalibration(kind, name, *_regression(error, cov, slopes))
