"""How near a tracker's estimates are to the truth."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from gating._base import covariance
from gating._base.arguments import Bools, Floats, Ints, collected, floats, real, rows
from gating._base.printing import Printable, number, table
from gating.association.assignment import most_saving
from gating.association.candidates import Candidates
from gating.errors import GatingError

__all__ = ["evaluate", "gospa", "ospa"]

_HUGE = 1e150
"""A coordinate past this cannot be squared. Its point is paired with nothing."""


@dataclass(frozen=True)
class Gospa:
    """``distance`` to the power p is the sum of the three parts."""

    distance: float
    localisation: float
    missed: float
    false: float


def _cut_off(c: float, p: float) -> tuple[float, float]:
    c, p = real(c, "c", above=0), real(p, "p", least=1)
    if max(p, 2) * math.log(c) > 2 * math.log(_HUGE):
        raise GatingError(f"c = {c:g} is too large to raise to the power {max(p, 2):g}. Lower c or p.")
    return c, p


def _distances(near: Floats, k: Floats, n: Floats, m: Floats, c: float, p: float) -> dict[str, Floats]:
    """For each scan, from the Σ dᵖ of its k pairs among n targets and m estimates."""
    missed, false, most = c**p / 2 * (n - k), c**p / 2 * (m - k), np.maximum(n, m)
    return {
        "gospa": (near + missed + false) ** (1 / p),
        "localisation": near,
        "missed": missed,
        "false": false,
        "ospa": ((near + c**p * (most - k)) / np.maximum(most, 1)) ** (1 / p),
    }


def _of_sets(truth: ArrayLike, estimates: ArrayLike, c: float, p: float) -> dict[str, float]:
    a, b = floats(truth, "truth"), floats(estimates, "estimates")
    width = next((own.shape[1] for own in (a, b) if own.ndim > 1 and own.size), 1)
    sets = rows(a, "truth", width), rows(b, "estimates", width)
    first, second = ([(np.arange(len(own)), own)] for own in sets)
    return evaluate(first, second, c, p, width).summary


def gospa(truth: ArrayLike, estimates: ArrayLike, c: float, p: float = 2) -> Gospa:
    """GOSPA with α = 2 between two sets of points, (N, d) and (M, d). Points ``c`` or more apart are not paired."""
    found = _of_sets(truth, estimates, c, p)
    return Gospa(found["gospa"], found["localisation"], found["missed"], found["false"])


def ospa(truth: ArrayLike, estimates: ArrayLike, c: float, p: float = 2) -> float:
    """OSPA between two sets of points, with cut-off ``c``."""
    return _of_sets(truth, estimates, c, p)["ospa"]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Printable):
    """A run's metrics.

    Attributes
    ----------
    summary : dict
        Means over scans of ``gospa``, its parts ``localisation``, ``missed`` and ``false``, and ``ospa``;
        the count of identity ``switches``; ``rmse`` of position and mean ``nees`` over matched tracks.
    gospa, nees_total, matched, switches : ndarray
        By scan: GOSPA, the sum of NEES, how many tracks that sum covers, and the identity switches.
    mota : float
        1 less the misses, false tracks and switches for each true row.
    idf1 : float
        The share of all rows, true and tracked, that agree when each target is given one track for the whole run.
    """

    summary: dict[str, float]
    gospa: Floats = field(repr=False)
    nees_total: Floats = field(repr=False)
    matched: Floats = field(repr=False)
    switches: Floats = field(repr=False)
    mota: float
    idf1: float
    _nees: tuple[Ints, Floats] = field(repr=False)
    """The true rows that have a NEES, counted over all scans, and those values."""

    def __str__(self) -> str:
        return table(("metric", "value"), ((name, number(value)) for name, value in self.summary.items()))


class _Side(NamedTuple):
    """The rows of all scans, end to end."""

    scan: Ints
    name: Ints
    x: Floats
    P: Floats
    """NaN where there is none. It has no columns if no scan has one."""

    @classmethod
    def of(cls, scans: Sequence[Any], ndim: int) -> _Side:
        counts = [len(own[0]) for own in scans]
        given: list[Any] = [
            (rows(own[1], f"states of scan {k}"), *own[2:], None) for k, own in enumerate(scans) if counts[k]
        ]
        n = max((own[0].shape[1] for own in given), default=ndim)
        scan, codes = np.repeat(np.arange(len(scans)), counts), dict[Any, int]()
        names = [codes.setdefault(name, len(codes)) for own in scans for name in np.asarray(own[0]).tolist()]
        if sum(len(own[0]) for own in given) != len(names) or any(own[0].shape[1] != n for own in given):
            raise GatingError("Each identity needs one state, and all states must have the same length.")
        x, n = (
            np.concatenate([np.empty((0, n)), *(own[0] for own in given)]),
            n * any(own[1] is not None for own in given),
        )
        P = [np.full((len(own[0]), n, n), np.nan) if own[1] is None else own[1] for own in given]
        return cls(scan, np.array(names, np.int64), x, np.concatenate([np.empty((0, n, n)), *P]))


def _pairs(a: _Side, b: _Side, c: float, ndim: int) -> Candidates:
    """Those of one scan that lie within ``c``, in the order of the truth's rows."""
    i, j = (np.flatnonzero((abs(own.x[:, :ndim]) < _HUGE * min(c, 1)).all(axis=1)) for own in (a, b))
    if len(i) and len(j) and a.x[:, :ndim].shape[1] != b.x[:, :ndim].shape[1]:
        raise GatingError(f"The truth and the tracks both need {ndim} states of position.")
    trees = (KDTree(np.column_stack([own.x[k, :ndim] / c, 2.0 * own.scan[k]])) for own, k in ((a, i), (b, j)))
    near = (
        next(trees).sparse_distance_matrix(next(trees), 1 + 1e-9, output_type="ndarray")
        if len(i) and len(j)
        else None
    )
    if near is None:
        return Candidates(i[:0], j[:0], np.empty((0, ndim)), np.empty(0))
    near = near[np.lexsort((near["j"], near["i"]))]
    error = b.x[j[near["j"]], :ndim] - a.x[i[near["i"]], :ndim]
    pairs = Candidates(i[near["i"]], j[near["j"]], error, (error**2).sum(axis=1))
    return pairs[pairs.nis <= c * c]


def _identities(a: _Side, b: _Side, pairs: Candidates, saving: Floats) -> tuple[Bools, Bools]:
    """The pairs that CLEAR MOT matches, and those of them at which a target switches track."""
    kept, switched, last = np.ones(len(saving), bool), np.zeros(len(saving), bool), dict[int, int]()
    named = list(zip(a.name[pairs.track].tolist(), b.name[pairs.measurement].tolist(), strict=True))
    rivals = np.bincount(pairs.track)[pairs.track] + np.bincount(pairs.measurement)[pairs.measurement] > 2
    contested = set((scan := a.scan[pairs.track])[rivals].tolist())
    numbers, starts = np.unique(scan, return_index=True)
    for k, start, end in zip(
        numbers.tolist(), starts.tolist(), [*starts[1:].tolist(), len(scan)], strict=False
    ):
        if k in contested:
            own = np.arange(start, end)
            kept[own] = _kept(
                pairs[own], saving[own], np.array([pair in last.items() for pair in named[start:end]])
            )
        for i in range(start, end):
            if kept[i]:
                target, track = named[i]
                switched[i], last[target] = last.get(target, track) != track, track
    return kept, switched


def _idf1(a: _Side, b: _Side, pairs: Candidates) -> float:
    both, overlap = np.unique([a.name[pairs.track], b.name[pairs.measurement]], axis=1, return_counts=True)
    links = Candidates(both[0].copy(), both[1].copy(), np.empty((len(overlap), 0)), overlap.astype(float))
    total = len(a.name) + len(b.name)
    return 2 * float(overlap[most_saving(links, links.nis)].sum()) / total if total else math.nan


def _kept(pairs: Candidates, saving: Floats, carried: Bools) -> Bools:
    """As in CLEAR MOT, a target keeps its last track, even after a gap, if that is within the cut-off.

    Of two targets that last had the same track, the first listed keeps it. The rest are joined in as many
    pairs as can be. Both rules are those of motmetrics.
    """
    claims = np.flatnonzero(carried)
    carried = np.zeros_like(carried)
    carried[claims[np.unique(pairs.measurement[claims], return_index=True)[1]]] = True
    taken = np.isin(pairs.track, pairs.track[carried]) | np.isin(
        pairs.measurement, pairs.measurement[carried]
    )
    chosen = carried.copy()
    chosen[~taken] = most_saving(pairs[~taken], saving[~taken] + saving.sum())
    return chosen


def _scans_of(frame: Any, times: Any, position: list[str]) -> list[tuple[Any, Floats]]:
    """A table's identities and positions at each of these times."""
    if not len(frame):
        return [([], np.empty((0, len(position))))] * len(times)
    identity = "track" if "track" in frame.columns or "target" not in frame.columns else "target"
    if missing := [name for name in ("t", identity, *position) if name not in frame.columns]:
        raise GatingError(
            f"A table has no column {missing[0]!r}. It needs t, track and {', '.join(position)}."
        )
    frame = frame.dropna(subset=position)
    if frame.duplicated(["t", identity]).any() and "scan" not in frame.columns:
        raise GatingError("A table has one track twice at the same time.")
    by_time = dict(list(frame.drop_duplicates(["t", identity], keep="last").groupby("t")))
    if stray := set(by_time) - set(times):
        raise GatingError(f"A table has t = {min(stray)}, which is not the time of a scan.")
    found = (by_time.get(t, frame[:0]) for t in times)
    return [(own[identity].to_numpy(), own[position].to_numpy(float)) for own in found]


def evaluate(truth: Any, tracks: Any, c: float, p: float = 2, ndim: int = 2) -> Evaluation:
    """Score a run.

    Parameters
    ----------
    truth : iterable
        For each scan, ``(identities, states)``. Or a table with ``t``, ``target``, ``x`` and ``y``.
    tracks : iterable
        For each scan, ``(identities, states)`` or ``(identities, states, covariances)``. Or such a table,
        with ``track``.
    c, p : float
        The cut-off distance and the order.
    ndim : int
        How many of the first states are the position.
    """
    if hasattr(truth, "columns") != hasattr(tracks, "columns"):
        raise GatingError("Give truth and tracks both as tables, or both as lists of scans.")
    if hasattr(truth, "columns"):
        times = sorted({*truth.get("t", ()), *tracks.get("t", ())})
        truth, tracks = (_scans_of(frame, times, list("xyz"[:ndim])) for frame in (truth, tracks))
    truth, tracks = collected(truth), collected(tracks)
    if len(truth) != len(tracks) or not truth:
        raise GatingError(
            f"truth has {len(truth):,} scans and tracks has {len(tracks):,}. Give the same scans."
        )
    c, p = _cut_off(c, p)
    a, b = _Side.of(truth, ndim), _Side.of(tracks, ndim)
    pairs = _pairs(a, b, c, ndim)

    def by_scan(scan: Ints, weights: Any = None) -> Floats:
        return np.bincount(scan, weights, len(truth)).astype(float)

    best = pairs[most_saving(pairs, saving := c**p - pairs.nis ** (p / 2))]
    near, k = by_scan(a.scan[best.track], best.nis ** (p / 2)), by_scan(a.scan[best.track])
    steps = _distances(near, k, by_scan(a.scan), by_scan(b.scan), c, p)
    kept, switched = _identities(a, b, pairs, saving)
    matched, switches = pairs[kept], int(switched.sum())
    known = matched[np.isfinite(b.P[matched.measurement]).all(axis=(1, 2)) & bool(b.P.size)]
    nees = np.empty(0)
    if len(known.track):
        with np.errstate(over="ignore", invalid="ignore"):  # a huge error has an infinite NEES
            error = b.x[known.measurement] - a.x[known.track]
            nees = np.nansum(covariance.whiten_rows(error, b.P[known.measurement], "P") ** 2, axis=1)
    summary = {name: float(own.mean()) for name, own in steps.items()} | {
        "switches": switches,
        "rmse": math.sqrt(matched.nis.mean()) if kept.any() else math.nan,
        "nees": float(nees.mean()) if len(nees) else math.nan,
    }
    errors = len(a.name) + len(b.name) - 2 * int(kept.sum()) + switches
    return Evaluation(
        summary,
        steps["gospa"],
        by_scan(a.scan[known.track], nees),
        by_scan(a.scan[known.track]),
        by_scan(a.scan[pairs.track[switched]]),
        1 - errors / len(a.name) if len(a.name) else math.nan,
        _idf1(a, b, pairs),
        (known.track, nees),
    )
