"""Targets that get a second track: one that begins where the first ends, or that runs beside it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, pdtrc

from gating._base.arguments import Floats, Ints
from gating._base.printing import counted, number, percent, span
from gating.diagnostics.finding import Finding
from gating.diagnostics.remedy import SetGate
from gating.tracking.health.causes import ON_SCANS, of_tracks
from gating.tracking.health.history import History

_LEG = 4
"""The hits over which a velocity is measured. A track with no more than that may be false, and is left out."""
_SHARP = 3.0
"""A change of velocity is a manoeuvre at this many times the median change within tracks."""
_LOSS, _SHARP_LOSS = 2e-3, 1e-4
"""For each hit, the second tracks that a correct tracker is allowed, and those at what looks like a manoeuvre."""
_ASTRAY = 0.25  # the share of the losses to clutter that look like a manoeuvre
_LOSS_IN_CLUTTER = 0.02  # the further second tracks, for each false detection in a gate
_NARROW = 0.025  # a gate that rejects more than this share of good detections
_TURNS = 10  # of two tracks on one target, that weigh as much as one break
_SAMPLE = 2000  # of the hits, for a median


class Breaks(NamedTuple):
    end: Ints
    """The last hit of each track that broke."""
    start: Ints
    """Its successor's first hit as a confirmed track."""
    by_chance: float
    """How many the births and deaths of unrelated targets would give."""


def _positions(history: History, rows: Ints) -> Floats:
    """Where these hits' detections lie. Unlike the track's states, they do not lag."""
    own = history.hits[rows]
    residual, H = history.linearised(own)
    return np.asarray(own.x[:, : history.axes] + (np.linalg.pinv(H) @ residual[..., None])[..., 0])


def _velocities(history: History, rows: Ints) -> Floats:
    """Over the leg that begins at each of these hits."""
    t = history.t[history.hits.scan]
    step = _positions(history, rows + _LEG) - _positions(history, rows)
    return np.asarray(step / np.maximum(t[rows + _LEG] - t[rows], 1e-9)[:, None])


def _breaks(history: History, first: Ints, last: Ints, noise: float) -> Breaks:
    """A break is a birth within a track's reach, around its last hit and while it still lived."""
    hits, records = history.hits, history.records
    t, x = history.t[hits.scan], hits.x[:, : history.axes]
    serials, earliest = np.unique(history.owners, return_index=True)
    born = history.t[history.scan[earliest[np.searchsorted(serials, hits.track[first])]]]
    alive = np.zeros(serials.max() + 1)
    for now, record in zip(history.t, records, strict=True):
        alive[record.serial] = now
    pairs, by_chance = {}, 0.0
    for own, end in enumerate(last.tolist()):
        leg = max(t[end] - t[end - _LEG], 1e-9)
        timely = (born >= t[end - _LEG]) & (born <= alive[hits.track[end]]) & (t[last] > t[end] + leg / 2)
        if not timely.any():
            continue
        velocity = (x[end] - x[end - _LEG]) / leg
        dt = t[first[timely]] - t[end]
        reach = 6 * noise + 1.5 * np.linalg.norm(velocity) * (abs(dt) + leg / _LEG)
        apart = np.linalg.norm(x[first[timely]] - x[end] - dt[:, None] * velocity, axis=1) / np.maximum(
            reach, 1e-9
        )
        elsewhen = ~timely & (np.arange(len(first)) != own)
        distances = np.sort(np.linalg.norm(x[first[elsewhen]] - x[end], axis=1))
        by_chance += min(float(np.searchsorted(distances, reach).sum()) / max(len(distances), 1), 1.0)
        if apart.min() < 1:
            pairs[int(first[timely][apart.argmin()])] = end
    start, ends = np.array(list(pairs), int), np.array(list(pairs.values()), int)
    order = np.argsort(hits.scan[ends], kind="stable")
    return Breaks(ends[order], start[order], by_chance)


def _side_by_side(history: History, noise: float) -> tuple[Ints, int]:
    """A hit for each pair of tracks that take turns, as two on one target must, and the turns in all."""
    from scipy.spatial import KDTree

    hits = history.hits
    if history.life.by_report or not noise:  # two targets' reports take turns too
        return np.empty(0, int), 0
    shown = history.shown
    serial, hit, scan, x = (
        shown.track,
        shown.detection >= 0,
        shown.scan,
        shown.x[:, : history.axes] / (5 * noise),
    )
    pairs = KDTree(np.column_stack([x, 2.0 * scan]), balanced_tree=False).query_pairs(
        1, output_type="ndarray"
    )
    keys, which = np.unique(serial[pairs] @ [serial.max() + 1, 1], return_inverse=True)
    outcomes = np.bincount(4 * which + hit[pairs] @ [2, 1], minlength=4 * len(keys)).reshape(-1, 4)
    _, younger, older, both = outcomes.T
    turns = (np.minimum(younger, older) >= 3) & (younger + older >= _TURNS) & (both <= (younger + older) / 10)
    found = np.searchsorted(hits.track, keys[turns] % (serial.max() + 1))
    return found[np.argsort(hits.scan[found], kind="stable")], int((younger + older)[turns].sum())


def _at_the_gate(history: History, breaks: Breaks) -> Breaks:
    """Without those whose track next declined a detection inside its gate, which a wider gate would not mend."""
    hits, turn = history.hits, len(history.sensors)
    kept = [
        not any(hits.track[end] in own.log.declined for own in history.records[scan + 1 : scan + 1 + turn])
        for end, scan in zip(breaks.end, hits.scan[breaks.end], strict=True)
    ]
    return Breaks(breaks.end[kept], breaks.start[kept], breaks.by_chance)


def _poisson(count: int, mean: float) -> float:
    return float(pdtrc(count - 1, mean)) if count else 1.0


def _loss(history: History) -> float:
    """False detections in its gates lead a correct track astray, and start second tracks beside it."""
    return _LOSS + _LOSS_IN_CLUTTER * max(own.crowding for own in history.sources)


def broken(history: History) -> Iterator[Finding]:
    hits = history.hits
    _, first, lengths = np.unique(hits.track, return_index=True, return_counts=True)
    first, last = first[lengths > _LEG], (first + lengths - 1)[lengths > _LEG]
    if len(first) < 2:
        return
    noise = history.noise
    breaks, (twins, turns) = _breaks(history, first, last, noise), _side_by_side(history, noise)
    if len(breaks.end):
        yield from _manoeuvres(history, breaks)
    breaks = _at_the_gate(history, breaks)
    if not (count := len(breaks.end) + len(twins)):
        return
    seen = [f"{counted(len(breaks.end), 'time')} a track ends where another begins"] * bool(len(breaks.end))
    seen += [f"{counted(len(twins), 'time')} two tracks run side by side and take turns"] * bool(len(twins))
    row = min([*breaks.end[:1], *twins[:1]], key=lambda row: hits.scan[row])
    gate = history.sources[0].gate
    lost = 0.0 if gate is None else float(gate._rejection_rate(history.m))
    advice, narrow = f"Q or R is too small for the gates. {ON_SCANS}", lost > _NARROW
    if narrow:
        advice = f"The gate turns away {percent(lost)} of good detections, and they start tracks. Widen it to 0.999."
    chance = _poisson(len(breaks.end) + turns // _TURNS, breaks.by_chance + _loss(history) * len(hits.track))
    yield Finding(
        sensor=None,
        size=float(count),
        interval=(float(gammaincinv(count, 0.025)), float(gammaincinv(count + 1, 0.975))),
        evidence=f"Targets get second tracks: {', and '.join(seen)}, first {history.where(row)}.",
        advice=advice,
        start=history.records[hits.scan[row]].t,
        remedy=SetGate(0.999) if narrow else None,
        **of_tracks("narrow_gate", chance, leads=narrow),
    )


def _manoeuvres(history: History, breaks: Breaks) -> Iterator[Finding]:
    hits, apart = history.hits, _LEG + 2
    within = np.flatnonzero(hits.track[: -apart - _LEG] == hits.track[apart + _LEG :])
    if not len(within := within[:: len(within) // _SAMPLE + 1]):
        return
    usual = np.median(
        np.linalg.norm(_velocities(history, within + apart) - _velocities(history, within), axis=1)
    )
    change = np.linalg.norm(
        _velocities(history, breaks.start) - _velocities(history, breaks.end - _LEG), axis=1
    )
    sharp = change > _SHARP * usual
    if (count := int(sharp.sum())) < len(sharp) / 3:
        return
    ends, size = breaks.end[sharp], float(np.median(change[sharp]))
    ranked, rank = np.sort(change[sharp]), max(int(count / 2 - 0.98 * count**0.5), 0)
    interval = (float(ranked[rank]), float(ranked[-1 - rank]))
    t = history.t[hits.scan]
    dt = max(float(np.median(t[ends] - t[ends - _LEG])) / _LEG, 1e-9)
    q = f", about {number(size**2 / (4 * dt), 2)}," * (hits.x.shape[1] == 2 * history.axes)
    calm = max(float(np.diff(t)[np.diff(hits.track) == 0].sum()) / count, 2 * dt)
    share = float(f"{2 * dt / (calm + 2 * dt):.2g}")  # so that a manoeuvre lasts two steps
    advice = (
        f"Use Switching, with a second mode whose q{q} covers them, share=[{1 - share:.3g}, {share:.2g}], "
        f"dwell={2 * dt * (1 - share):.3g} s, and a gate of 0.9999."
        if history.model.motion._mode_count == 1
        else "Widen the gate to 0.9999. If tracks still break, raise the largest q of the modes."
    )
    yield Finding(
        sensor=None,
        size=size,
        interval=interval,
        evidence=f"{counted(count, 'time')} a track ends where another begins on a new course, first "
        f"{history.where(ends[0])}. The velocity changes there by {number(size, 2)} ({span(interval)}), "
        f"against {number(usual, 2)} within tracks.",
        advice=advice,
        start=history.records[hits.scan[ends[0]]].t,
        **of_tracks(
            "manoeuvres",
            _poisson(
                count, breaks.by_chance + (_SHARP_LOSS + _ASTRAY * (_loss(history) - _LOSS)) * len(hits.track)
            ),
        ),
    )
