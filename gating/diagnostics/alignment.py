"""The clock and the frame in which a reference's path best matches an estimate's, by least squares.

The frame is that of Umeyama, *Least-Squares Estimation of Transformation Parameters Between Two Point Patterns*, 1991.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gating._base import time
from gating._base.arguments import Floats
from gating._base.printing import Printable, number
from gating._base.rotations import from_matrix
from gating.errors import GatingError
from gating.reference import ANGLES, Reference

FRAMES = ("shift", "yaw", "rigid")
_COARSE, _FINE = 200, 20_000  # the most rows that the search for the clock, and its refinement, look at
_NEAR = np.arange(-60, 60.1, 0.5)  # the shifts of the clock, in seconds, that are always tried
_FAR = 300  # and how many more, over all that leave an overlap
_OVERLAP = 0.4  # the least share of the shorter path that a shift must leave in common


def kinds_of(align: str | Iterable[str] | None, name: str = "align") -> tuple[str, ...]:
    given = (
        [] if align is None else align.replace(",", " ").split() if isinstance(align, str) else list(align)
    )
    kinds = tuple(dict.fromkeys(str(own).lower() for own in given))
    if kinds != ("none",) and ({*kinds} - {"clock", *FRAMES} or len({*kinds} & {*FRAMES}) > 1):
        raise GatingError(
            f'{name} takes "clock", and one of "shift", "yaw" and "rigid"; or "none". It is {align!r}.'
        )
    return kinds


@dataclass(frozen=True, eq=False, repr=False)
class Alignment(Printable):
    """How the reference lay against the estimates: reference(t + clock) = rotation @ estimate(t) + shift.

    Attributes
    ----------
    kinds : tuple of str
        What was fitted.
    clock : float
        The seconds by which the reference's stamps are late.
    rotation : ndarray
        A matrix, with a row for each axis of the position.
    shift : ndarray
    yaw, angle : float
        In radians: the rotation about z, and its whole angle.
    """

    kinds: tuple[str, ...]
    clock: float
    rotation: Floats
    shift: Floats
    _scale: float = 1.0
    yaw: float = field(init=False)
    angle: float = field(init=False)

    def __post_init__(self) -> None:
        M = np.eye(3)
        M[: len(self.shift), : len(self.shift)] = self.rotation
        yaw = math.atan2(M[1, 0] - M[0, 1], M[0, 0] + M[1, 1])
        vars(self).update(yaw=yaw, angle=math.acos(np.clip((np.trace(M) - 1) / 2, -1, 1)))

    def _undo(self, places: Floats) -> Floats:
        return np.asarray((places - self.shift) @ self.rotation / self._scale)

    def _moves(self) -> list[str]:
        turn = f"turned by {number(math.degrees(self.yaw))}° about z"
        if "rigid" in self.kinds and len(self.shift) == 3:
            turn = f"turned through {number(math.degrees(self.angle))}° in all"
        return [
            *[f"{number(abs(self.clock), 4)} s {'late' if self.clock > 0 else 'early'}"]
            * ("clock" in self.kinds),
            *[turn] * bool({"yaw", "rigid"} & {*self.kinds}),
            *[f"moved by ({', '.join(number(own, 4) for own in self.shift)})"]
            * bool({*self.kinds} - {"clock"}),
        ]

    def __str__(self) -> str:
        *first, last = self._moves()
        return f"The reference is {', '.join(first)}{' and ' * bool(first)}{last}."


def _frame(ours: Floats, theirs: Floats, frame: str | None) -> tuple[Floats, Floats, float]:
    """Besides `FRAMES`, "mirror" may also reflect, and "scale" may do that and stretch."""
    M, scale = np.eye(k := ours.shape[1]), 1.0
    if frame is None:
        return M, np.zeros(k), scale
    a, b = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    if frame != "shift":
        n = min(k, 2) if frame == "yaw" else k
        U, spread, Vt = np.linalg.svd(b[:, :n].T @ a[:, :n])
        U[:, -1] *= np.sign(np.linalg.det(U @ Vt)) if frame in FRAMES else 1
        M[:n, :n] = U @ Vt
        scale = float((b**2).sum() / spread.sum()) if frame == "scale" and spread.any() else 1.0
    return M, theirs.mean(axis=0) - scale * M @ ours.mean(axis=0), scale


@dataclass(frozen=True, eq=False)
class Paths:
    """An estimate's positions, at seconds since the reference's start. ``axes`` index the reference's states."""

    s: Floats
    places: Floats
    reference: Reference
    axes: list[int]

    def thinned(self, most: int) -> Paths:
        some = slice(None, None, len(self.s) // most + 1)
        return Paths(self.s[some], self.places[some], self.reference, self.axes)

    def paired(self, clock: float) -> tuple[Floats, Floats]:
        left, right, w, known = self.reference._around(self.s + clock)
        first, last = (self.reference.values[own[known]][:, self.axes] for own in (left, right))
        return self.places[known], first + w[known, None] * (last - first)

    def fit(self, frame: str | None, clock: float | None, trim: bool = False) -> tuple[Alignment, Floats]:
        """With the distances that remain. ``trim`` leaves the worst tenth of the rows out of the fit."""
        ours, theirs = self.paired(clock or 0.0)
        kinds, kept = (
            ("clock",) * (clock is not None) + (frame,) * (frame is not None),
            np.ones(len(ours), bool),
        )
        for _ in range(1 + trim):
            M, shift, scale = _frame(ours[kept], theirs[kept], frame if len(ours) else None)
            distances = np.linalg.norm(ours - (theirs - shift) @ M / scale, axis=1)
            kept = distances <= np.quantile(distances, 0.9) if trim and len(ours) else kept
        return Alignment(tuple(map(str, kinds)), clock or 0.0, M, shift, scale), distances

    def _cost(self, frame: str | None, clock: float) -> float:
        """The mean square distance. It is infinite where too little is left in common."""
        ours, theirs = self.paired(clock)
        shorter = min(self.reference._seconds[-1] / (np.ptp(self.s) or 1.0), 1.0)
        if len(ours) < max(_OVERLAP * shorter * len(self.s), 3):
            return math.inf
        M, shift, scale = _frame(ours, theirs, frame)
        return float(((ours - (theirs - shift) @ M / scale) ** 2).sum(axis=1).mean())

    def clock(self, frame: str | None) -> float | None:
        """Each of the best few dips on a grid is refined. Of shifts that fit alike, as laps do, the least wins."""
        from scipy.optimize import minimize_scalar

        few, fine = self.thinned(_COARSE), self.thinned(_FINE)
        grid = np.union1d(_NEAR, np.linspace(-self.s[-1], self.reference._seconds[-1] - self.s[0], _FAR))
        costs = np.array([math.inf, *(few._cost(frame, own) for own in grid), math.inf])
        dips = np.flatnonzero(np.isfinite(costs[1:-1]) & (costs[1:-1] <= np.minimum(costs[:-2], costs[2:])))

        def refined(paths: Paths, low: float, high: float) -> tuple[float, float]:
            found = minimize_scalar(
                lambda own: min(paths._cost(frame, low + own), 1e100),
                bounds=(0, high - low),
                options={"xatol": 1e-4},
            )
            return float(found.fun), low + float(found.x)

        best = {
            *dips[np.argsort(costs[1:-1][dips])[:4]].tolist(),
            *dips[np.argsort(abs(grid[dips]))[:1]].tolist(),
        }
        if not (found := [refined(few, grid[max(i - 1, 0)], grid[min(i + 1, len(grid) - 1)]) for i in best]):
            return None
        clock = min((own for cost, own in found if cost <= 1.5 * min(found)[0]), key=abs)
        return refined(fine, clock - 0.25, clock + 0.25)[1]


def aligned(reference: Reference, found: Alignment, axes: list[int]) -> Reference:
    """The reference on the estimate's clock and in its frame. Velocities, headings and attitudes turn too."""
    names, turn, values = reference.states, np.eye(len(reference.states)), reference.values.copy()
    values[:, axes] -= found.shift
    for prefix in ("", "v", "a"):
        if {*(own := [prefix + names[i] for i in axes])} <= {*names}:
            turn[np.ix_(*[[names.index(name) for name in own]] * 2)] = found.rotation.T
    values = values @ turn.T - found.yaw * np.isin(names, ANGLES)
    changes: dict[str, Any] = {"t": time.earlier(reference.t, found.clock), "values": values}
    if reference.cov is not None:
        changes["cov"] = turn @ reference.cov @ turn.T
    if reference.attitude is not None:
        changes["attitude"] = from_matrix(found.rotation).inv() * reference.attitude
    return reference._with(**changes)
