"""Input that spoils the statistics: held values and coarse rounding."""

from __future__ import annotations

import numpy as np

from gating._base.arguments import Bools, Floats
from gating._base.printing import number, percent
from gating.diagnostics.sample import Sample
from gating.innovations import Innovations

_FEWEST = 10  # values needed for a remark on the data
_HELD_SHARE = 0.2  # the share of repeated rows that suggests sample-and-hold
_LOOKED_AT = 20_000  # rows searched for quantisation


def _held(sample: Sample) -> str | None:
    log = sample.log
    values = (
        log._measured
        if log._measured is not None
        else sample.nis[:, None]
        if sample.z is None
        else log.residual
    )
    assert values is not None
    same = ((values[1:] == values[:-1]) | np.isnan(values[1:])).all(axis=1) & ~np.isnan(sample.nis[1:])
    if same.mean() < _HELD_SHARE:
        return None
    return (
        f"Held values: {percent(same.mean())} of the rows repeat the row before exactly. If the logger holds "
        "each reading, the same error counts several times and no test here is valid: keep only new readings"
        + (
            "."
            if log._measured is None or log._lines is None
            else ", as --skip-held does in gating filter and tune."
        )
    )


def _grid(values: Floats, std: float) -> float | None:
    """The step of a grid that the values lie on, if it is coarser than their noise."""
    changes = abs(np.diff(values[~np.isnan(values)]))
    moves = changes[changes > 0.1 * std]
    if len(moves) < _FEWEST or len(moves) > 0.98 * len(changes):
        return None
    step = float(np.quantile(moves, 0.05))
    multiples = moves[moves < 10 * step] / step
    on_grid = (abs(multiples - np.round(multiples)) < 0.1).mean() > 0.9
    return step if on_grid and step > std else None


def _rounded(sample: Sample) -> str | None:
    measured, S = sample.log._measured, sample.log.S
    if measured is None or S is None:
        return None
    steps = []
    for component in range(measured.shape[1]):
        variances = S[:_LOOKED_AT, component, component]
        std = float(np.sqrt(np.fmin.reduce(variances)))
        if step := _grid(measured[:_LOOKED_AT, component], std):
            steps.append(f"{sample.label(component)} moves in steps of {number(step)}")
    if not steps:
        return None
    return (
        f"Coarse rounding: {' and '.join(steps)}, more than the noise. Such errors are neither Gaussian nor "
        "independent. Log more digits, or keep R above step²/12."
    )


def warnings(sample: Sample) -> list[str]:
    """A sentence for each flaw of the input."""
    if len(sample.nis) < _FEWEST:
        return []
    return [note for note in (_held(sample), _rounded(sample)) if note]


def ends(log: Innovations, rows: Bools) -> tuple[Floats, Floats]:
    """The least and the greatest that NIS over dof can have been, in these rows of one sensor's log."""
    root, step = np.sqrt(log.nis[rows] / log.dof[rows]), log._sources[0].step
    return np.maximum(root - step / 2, 0) ** 2, (root + step / 2) ** 2
