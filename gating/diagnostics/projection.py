"""Errors after an alignment, in a form that can be held to the filter's own covariances.

Least squares treats all rows alike, so it moves error to the rows where P is small, and NEES may then grow severalfold.
The same fit with each row weighed by its P can only lower the sum of NEES, whatever the errors' correlation.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gating._base import time
from gating._base.arguments import Floats
from gating.diagnostics.matching import POSITION
from gating.reference import Errors, Reference

_Z = np.eye(3)[2:]
_STEP = 1e-4  # seconds, for rates


def _slopes(kinds: tuple[str, ...], t: Any, truth: Reference, turned: bool) -> list[Floats]:
    """Of the true states and the true attitude, by row and component, along each parameter of the alignment."""
    true, states, attitude = truth._at(t)[0], truth.states, truth._attitude_at(t) if turned else None
    at = [states.index(name) for name in POSITION if name in states]
    turns = (
        np.eye(3)
        if "rigid" in kinds and len(at) == 3
        else _Z[: len(at) > 1 and bool({"yaw", "rigid"} & {*kinds})]
    )
    shifts = len(at) * bool({*kinds} - {"clock"})
    J, A = (np.zeros((len(t), size, shifts + len(turns) + ("clock" in kinds))) for size in (len(states), 3))
    J[:, at[:shifts], range(shifts)] = 1
    places = np.pad(true[:, at] - true[:, at].mean(axis=0), ((0, 0), (0, 3 - len(at))))
    for k, axis in enumerate(turns, shifts):
        J[:, at, k] = np.cross(axis, places)[:, : len(at)]
        J[:, np.isin(states, ("heading", "yaw")), k] = axis[2]
        A[:, :, k] = 0 if attitude is None else attitude.apply(np.array(axis), inverse=True)
    if "clock" in kinds:
        later = time.earlier(t, -_STEP)
        J[:, at, -1] = np.nan_to_num(truth._at(later)[0] - true)[:, at] / _STEP
        A[:, :, -1] = (
            0 if attitude is None else (attitude.inv() * truth._attitude_at(later)).as_rotvec() / _STEP
        )
    return [J, A]


def reweighed(
    kinds: tuple[str, ...], t: Any, truth: Reference, blocks: list[Errors]
) -> list[tuple[Errors, int]]:
    """``blocks`` has the states' errors, and perhaps the attitude's. Each comes back with the parameters it lost."""
    known = blocks[0].known
    slopes = _slopes(kinds, t[known], truth, len(blocks) > 1)[: len(blocks)]
    found = []
    for own, J in zip(blocks, slopes, strict=True):
        W, error = np.linalg.solve(own.cov[known], J), own.error.copy()
        error[known] -= (
            J @ np.linalg.lstsq(np.einsum("nip,niq->pq", J, W), np.einsum("nip,ni->p", W, error[known]))[0]
        )
        found.append((own._replace(error=error), int(J.any(axis=(0, 1)).sum())))
    return found
