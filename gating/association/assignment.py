"""The cheapest one-to-one assignment, in which a miss is an option with a finite cost."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gating import _covariance
from gating._display import Printable, listed
from gating._validation import Floats, Ints, floats, frozen, one_of, rows
from gating.association.candidates import Candidates, find, reach
from gating.errors import GatingError
from gating.gate import Gate, as_gate

Cost = Literal["likelihood", "nis"]


@dataclass(frozen=True, eq=False, repr=False)
class Assignment(Printable):
    """The outcome of `associate`, as indices in ascending order.

    Attributes
    ----------
    pairs : ndarray, shape (K, 2)
        Rows of (track, measurement).
    missed : ndarray
        Tracks that got no measurement.
    unassigned : ndarray
        Measurements that went to no track.
    """

    pairs: Ints
    missed: Ints
    unassigned: Ints

    def __str__(self) -> str:
        pairs = [f"{track}←{measurement}" for track, measurement in self.pairs]
        parts = (pairs, list(self.missed), list(self.unassigned))
        return "Assignment: track←measurement {}; missed {}; unassigned {}".format(
            *(listed(part, 10) or "none" for part in parts)
        )


def _clusters(pairs: Candidates) -> Ints:
    """Label each pair, so that pairs which compete, however indirectly, share a label."""
    offset = pairs.track.max() + 1
    size = offset + pairs.measurement.max() + 1
    links = coo_array((np.ones(len(pairs.nis)), (pairs.track, pairs.measurement + offset)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][pairs.track], dtype=np.int64)


def choose(pairs: Candidates, track_cost: Floats, threshold: float) -> Candidates:
    """The best set of pairs, from those that passed the gate.

    A pair costs its NIS plus its track's ``track_cost``. A miss costs ``threshold`` plus the largest
    ``track_cost`` among the tracks that compete, so any pair in the gate is better than none.
    """
    contested = (np.bincount(pairs.track)[pairs.track] > 1) | (
        np.bincount(pairs.measurement)[pairs.measurement] > 1
    )
    chosen = ~contested
    if contested.any():
        index = np.flatnonzero(contested)
        labels = _clusters(pairs[index])
        order = np.argsort(labels, kind="stable")
        for members in np.split(index[order], np.flatnonzero(np.diff(labels[order])) + 1):
            nis, extra = pairs.nis[members], track_cost[pairs.track[members]]
            saving = (max(threshold, nis.max()) - nis) + (extra.max() - extra)
            chosen[members[_solve(pairs.track[members], pairs.measurement[members], saving)]] = True
    return pairs[chosen]


def _solve(track: Ints, measurement: Ints, saving: Floats) -> Ints:
    """The pairs of one cluster that save most over misses. A cell with no pair saves nothing: it is a miss."""
    i, j = (np.unique(ends, return_inverse=True)[1] for ends in (track, measurement))
    shape = (i.max() + 1, j.max() + 1)
    savings, number = np.zeros(shape), np.full(shape, -1)
    savings[i, j], number[i, j] = saving, np.arange(len(saving))
    taken = number[linear_sum_assignment(savings, maximize=True)]
    return np.asarray(taken[taken >= 0])


def track_costs(roots: Floats, cost: Cost) -> Floats:
    """What a track adds to the cost of each of its pairs."""
    return _covariance.log_determinant(roots) if cost == "likelihood" else np.zeros(len(roots))


def miss_cost(gate: Gate | None, m: int) -> float:
    """The gate's threshold on NIS. With no gate, `choose` prices a miss at the worst pair."""
    return 0.0 if gate is None else gate.threshold(m) * (1 if gate._sigmas is None else m)


def associate(
    predicted: ArrayLike,
    S: ArrayLike,
    z: ArrayLike,
    *,
    gate: Gate | float | None = 0.99,
    cost: Cost = "likelihood",
    angles: Iterable[int] = (),
) -> Assignment:
    """Gate every pair of a track and a measurement, then find the cheapest assignment.

    Parameters
    ----------
    predicted : array_like, shape (T, m)
        Each track's expected measurement.
    S : array_like
        Innovation covariances: (T, m, m), (T, m) variances, or one for all tracks.
    z : array_like, shape (D, m)
        The scan. It may be empty.
    gate : Gate or float or None
    cost : {"likelihood", "nis"}
        ``"likelihood"`` prices a pair at NIS + ln det S, so that a vague, coasting track does not
        steal from a sharp one. A miss costs the gate's threshold, plus the largest ln det S among
        the tracks that compete.
    angles : sequence of int
        The components that are angles in radians.

    Returns
    -------
    Assignment
    """
    one_of(cost, "cost", ("likelihood", "nis"))
    gate, wrapped = as_gate(gate), tuple(angles)
    expected, scan, cov = floats(predicted, "predicted"), floats(z, "z"), floats(S, "S")
    widths = [a.shape[1] for a in (expected, scan) if a.ndim > 1 and a.shape[1]]
    m = widths[0] if widths else cov.shape[-1] if cov.ndim > 1 else 1
    if not set(wrapped) <= set(range(m)):
        raise GatingError(f"angles must be indices below {m}, got {wrapped}.")
    expected, scan = rows(expected, "predicted", m), rows(scan, "z", m)
    pairs = np.empty((0, 2), np.int64)
    if len(expected):
        roots = _covariance.root(_covariance.expand_rows(cov, "S", len(expected), m), "S")
        near = find(expected, roots, scan, reach(gate, roots), wrapped)
        best = choose(near[near.inside(gate, roots)], track_costs(roots, cost), miss_cost(gate, m))
        pairs = np.column_stack([best.track, best.measurement])
    missed, unassigned = (
        np.setdiff1d(np.arange(len(a)), pairs[:, k]) for k, a in enumerate((expected, scan))
    )
    return Assignment(frozen(pairs), frozen(missed), frozen(unassigned))
