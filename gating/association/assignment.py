"""The cheapest one-to-one assignment, in which a miss is an option with a finite cost."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from gating._base import covariance
from gating._base.arguments import Bools, Floats, Ints, floats, frozen, one_of, rows
from gating._base.printing import Printable, listed
from gating._kernels.compile import kernel
from gating.association.candidates import Candidates, find, reach, threshold_of
from gating.errors import GatingError
from gating.gate import Gate, as_gate

Cost = Literal["likelihood", "nis"]
_BATCH = 200  # about how many pairs go to the solver at a time
_LARGE = 250_000
"""A sprawling cluster with more cells than this is solved as a sparse graph."""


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


@kernel
def _unite(track: Any, measurement: Any, parent: Any, holder: Any) -> None:
    """Union-find over tracks. Each ends up pointing at the lowest track of its cluster."""
    for p in range(len(track)):
        if holder[measurement[p]] < 0:
            holder[measurement[p]] = track[p]
        a, b = track[p], holder[measurement[p]]
        while parent[a] != parent[b]:  # Rem's algorithm
            if parent[a] < parent[b]:
                a, b = b, a
            above, parent[a] = parent[a], parent[b]
            a = above
    for k in range(len(parent)):
        parent[k] = parent[parent[k]]


def clusters(track: Ints, measurement: Ints) -> Ints:
    """Label each pair, so that pairs which compete, however indirectly, share a label. ``track`` is sorted."""
    parent = np.arange(track[-1] + 1)
    _unite(
        np.ascontiguousarray(track),
        np.ascontiguousarray(measurement),
        parent,
        np.full(measurement.max() + 1, -1),
    )
    return parent[track]


def _assign(pairs: Candidates, savings: Callable[[Ints, Ints], Floats]) -> Bools:
    """Pairs that nothing contests are taken as they are. ``savings`` gets the others, and their clusters."""
    contested = (np.bincount(pairs.track)[pairs.track] > 1) | (
        np.bincount(pairs.measurement)[pairs.measurement] > 1
    )
    chosen = ~contested
    if (index := contested.nonzero()[0]).size:
        labels = clusters(pairs.track[index], pairs.measurement[index])
        saving = savings(index, labels)
        if len(index) <= _BATCH:
            chosen[index[_solve(pairs.track[index], pairs.measurement[index], saving)]] = True
            return chosen
        # Small clusters go to the solver several at a time, which costs less than a call for each.
        order = np.argsort(labels, kind="stable")
        batches = np.searchsorted(labels[order], labels[order]) // _BATCH
        for part in np.split(order, np.flatnonzero(np.diff(batches)) + 1):
            members = index[part]
            chosen[members[_solve(pairs.track[members], pairs.measurement[members], saving[part])]] = True
    return chosen


def most_saving(pairs: Candidates, saving: Floats) -> Bools:
    """Which pairs to take, one to one, given what each saves over leaving both its ends free."""
    chosen = saving > 0
    worthwhile = saving[chosen]
    if 0 < len(worthwhile) <= _BATCH:  # too few to be worth splitting into clusters
        index, chosen = chosen.nonzero()[0], np.zeros(len(saving), bool)
        chosen[index[_solve(pairs.track[index], pairs.measurement[index], worthwhile)]] = True
        return chosen
    chosen[chosen.copy()] = _assign(pairs[chosen], lambda index, _: worthwhile[index])
    return chosen


def choose(pairs: Candidates, spread: Floats, threshold: float) -> Bools:
    """Which pairs to take, from those that passed the gate.

    A pair costs its NIS plus its ``spread``. A miss costs ``threshold`` plus the largest
    ``spread`` among the pairs that compete, so any pair in the gate is better than none.
    """

    def savings(index: Ints, labels: Ints) -> Floats:
        costs = np.column_stack([pairs.nis[index], spread[index]])
        most = np.empty((labels.max() + 1, 2))
        most[:] = threshold, -np.inf
        np.maximum.at(most, labels, costs)
        return np.asarray((most[labels] - costs).sum(axis=1))

    return _assign(pairs, savings)


@kernel
def _rank(ends: Any, order: Any, out: Any) -> int:
    count = 0
    for k in range(len(order)):
        count += k == 0 or ends[order[k]] != ends[order[k - 1]]
        out[order[k]] = count - 1
    return count


def ranks(ends: Ints) -> tuple[Ints, int]:
    """Number the distinct values from 0, in order, and count them. `numpy.unique` costs several times as much."""
    ends, out = np.ascontiguousarray(ends), np.empty(len(ends), np.int64)
    return out, int(_rank(ends, ends.argsort(), out))


def _solve(track: Ints, measurement: Ints, saving: Floats) -> Ints:
    """The pairs that save most over misses. A cell with no pair saves nothing: it is a miss."""
    (i, height), (j, width) = ranks(track), ranks(measurement)
    shape = height, width
    if shape[0] * shape[1] > max(_LARGE, 10 * len(saving)):
        own = np.arange(shape[0])  # each track has a miss of its own; no weight may be 0
        cells = np.r_[i, own], np.r_[j, shape[1] + own]
        weights = coo_array((np.r_[saving + 1, np.ones(len(own))], cells))
        return np.flatnonzero(min_weight_full_bipartite_matching(weights.tocsr(), maximize=True)[1][i] == j)
    savings, number = np.zeros(shape), np.full(shape, -1)
    savings[i, j], number[i, j] = saving, np.arange(len(saving))
    taken = number[linear_sum_assignment(savings, maximize=True)]
    return np.asarray(taken[taken >= 0])


def miss_cost(gate: Gate | None, m: int) -> float:
    """The gate's threshold on NIS. With no gate, `choose` prices a miss at the worst pair."""
    return 0.0 if gate is None else threshold_of(gate, m) * (1 if gate._sigmas is None else m)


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
        roots = covariance.root(covariance.expand_rows(cov, "S", len(expected), m), "S")
        near = find(expected, roots, scan, reach(gate, roots), wrapped)
        near = near[near.inside(gate, roots[near.track])]
        spread = covariance.log_determinant(roots)[near.track] * (cost == "likelihood")
        best = near[choose(near, spread, miss_cost(gate, m))]
        pairs = np.column_stack([best.track, best.measurement])
    missed, unassigned = (
        np.setdiff1d(np.arange(len(a)), pairs[:, k]) for k, a in enumerate((expected, scan))
    )
    return Assignment(frozen(pairs), frozen(missed), frozen(unassigned))
