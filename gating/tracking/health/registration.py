"""Sensors that disagree on where the same targets are.

A filter takes up part of an offset, so its residuals understate it. Here a short stretch of each track is fitted
afresh by a parabola, and the offset is what the sensors' detections then leave between them.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc, stdtr, stdtrit

from gating._base import chi2
from gating._base.arguments import Floats, Ints
from gating._base.printing import counted, listed
from gating.diagnostics.finding import Finding
from gating.diagnostics.remedy import SetSensor
from gating.tracking.health.causes import of_tracks
from gating.tracking.health.gates import near_misses
from gating.tracking.health.history import History, Rows
from gating.tracking.health.offset import Misregistration, Offset

_STRETCH, _FEWEST, _MOST = 8, 5, 1500  # detections in a stretch, and the numbers of stretches to use
_SCANS, _TRACKS, _NEAREST = 200, 10, 3  # how far the search for a starved track's detections goes
_SLIGHT = 0.5
"""An offset of fewer standard deviations of the noise breaks no track, and is left to the test of bias."""
_PRICE = 8.0
"""The χ² that each component of an offset must explain."""
_LASTING = 0.8
"""An offset holds for this share of a track's life. Another target keeps pace only for a while."""
_UNSTEADY = 5.0
"""Past this dispersion, detections beside a track are another target's."""


class Fit(NamedTuple):
    sensor: int
    components: list[int]
    explained: float
    """χ², less the price of the components."""
    offset: Floats
    """In typical standard deviations of the noise, as is its error."""
    error: Floats
    stretches: int
    dispersion: float
    """The variance of the offset between stretches, over what the noise would give."""


def _stranded(history: History, sensor: int) -> Rows:
    """Detections that lie at one common offset from tracks that only other sensors feed."""
    hits, m = history.hits, len(history.sensors[sensor].cov)
    size, ours = history.owners.max() + 2, history.sensor[hits.scan] == sensor
    fed, others = (np.bincount(hits.track[which], minlength=size) for which in (ours, ~ours))
    usual = (history.sensor == sensor).sum() / max((history.sensor != sensor).sum(), 1)
    starved, lonely = (others >= _FEWEST) & (fed < usual * others / 4), others * usual <= fed / 4
    scans = np.flatnonzero(history.sensor == sensor) if starved.any() else np.empty(0, int)
    parts, chances = [], 0
    for scan in scans[:: len(scans) // _SCANS + 1]:
        record = history.records[scan]
        free = history.first[scan] + np.flatnonzero(lonely[record.owners])
        which = np.flatnonzero(starved[record.serial] & (record.detection < 0))[:_TRACKS]
        if len(free) and len(which):
            x = record.x[which, : hits.x.shape[1]]
            parts.append((Rows(record.serial[which], np.full(len(x), scan), which, x), free))
    if len(parts) < _FEWEST:
        return hits[:0]
    expected = history.expected(
        *(np.concatenate([getattr(p, key) for p, _ in parts]) for key in ("scan", "x"))
    )
    pairs, gaps, scales = [], [], []
    for (rows, free), h in zip(
        parts, np.split(expected, np.cumsum([len(p.x) for p, _ in parts])), strict=False
    ):
        gap = history.wrapped(rows.scan, history.z[free] - h[:, None])[..., :m]
        seen = np.flatnonzero(history.sensing[sensor].sees(h[:, :m]))
        nearest = np.argsort(np.nansum((gap / history.std[free, :m]) ** 2, axis=2))[seen, :_NEAREST]
        track = np.repeat(seen, nearest.shape[1])
        pairs.append(Rows(rows.track[track], rows.scan[track], free[nearest.ravel()], rows.x[track]))
        gaps.append(gap[track, nearest.ravel()])
        scales.append(history.std[free[nearest.ravel()], :m])
        chances += min(len(seen), len(free))
    found = Rows(*(np.concatenate(column) for column in zip(*(vars(p).values() for p in pairs), strict=True)))
    gap, std = np.concatenate(gaps), np.concatenate(scales)
    if not len(gap):
        return hits[:0]
    for widening in (2.0, 5.0, 12.0):  # the other sensors may be the coarser
        reach = widening**2 * chi2.isf(0.05, m)
        centres = gap[:: len(gap) // 150 + 1]
        near = (((gap - centres[:, None]) / std) ** 2).sum(axis=2) < reach
        if not near.any():
            continue
        centre = np.median(gap[near[near.sum(axis=1).argmax()]], axis=0)
        inside, mirrored = ((((gap - c) / std) ** 2).sum(axis=1) < reach for c in (centre, -centre))
        count, control = int(inside.sum()), int(mirrored.sum())
        if count >= max(chances / 3, 3 * control) and bdtrc(count - 1, count + control, 0.5) < 1e-3:
            beside = found[inside]
            if _duration(beside) >= _LASTING * _duration(found[np.isin(found.track, beside.track)]):
                return beside
    return hits[:0]


def _duration(rows: Rows) -> int:
    """The scans from each track's first row to its last, in all."""
    rows = rows.by_track()
    return int(np.diff(rows.scan)[np.diff(rows.track) == 0].sum())


def _fits(history: History, rows: Rows) -> list[Fit]:
    """Each sensor's offset that best explains the rows alone. Errors come from the scatter between stretches."""
    rows = rows.by_track()
    place = np.arange(len(rows.track)) - np.searchsorted(rows.track, rows.track)
    index = np.flatnonzero(place % _STRETCH == _STRETCH - 1)[:, None] + np.arange(1 - _STRETCH, 1)
    index = index[np.ptp(history.sensor[rows.scan[index]], axis=1) > 0]
    if len(index) < _FEWEST:
        return []
    rows = rows[index[:: len(index) // _MOST + 1].ravel()]
    count, m, (residual, H) = len(rows.x) // _STRETCH, history.m, history.linearised(rows)
    H = H.reshape(count, _STRETCH, m, -1)
    x, t = rows.x[:, : history.axes].reshape(count, _STRETCH, -1), history.t[rows.scan].reshape(count, -1)
    y = residual.reshape(count, -1) + np.einsum("wkma,wka->wkm", H, x - x[:, :1]).reshape(count, -1)
    tau = (t - t.mean(axis=1, keepdims=True)) / np.maximum(np.ptp(t, axis=1, keepdims=True), 1e-9)
    path = np.concatenate([H * tau[..., None, None] ** power for power in range(3)], axis=3)
    path = path.reshape(count, _STRETCH * m, -1)
    leave = np.eye(_STRETCH * m) - path @ np.linalg.pinv(path, rcond=1e-8)
    y, fits = np.einsum("wij,wj->wi", leave, y), []
    for sensor in np.unique(history.sensor[rows.scan]).tolist():
        ours = (history.sensor[rows.scan] == sensor).reshape(count, _STRETCH, 1) & H.any(axis=3)
        weights = np.where(
            ours, _typical(history, sensor) / history.std[rows.detection].reshape(ours.shape), 0
        )
        B = leave @ (weights[..., None] * np.eye(m)).reshape(count, -1, m)
        information, pull = B.mT @ B, np.einsum("wim,wi->wm", B, y)
        usable = np.flatnonzero(information.sum(axis=0).diagonal() > 1).tolist()
        options = [
            _solved(sensor, list(own), information, pull)
            for size in (1, 2, 3)
            for own in combinations(usable, size)
        ]
        fits += sorted((own for own in options if own.stretches >= _FEWEST), key=lambda f: -f.explained)[:1]
    return fits


def _typical(history: History, sensor: int) -> Floats:
    return np.asarray(np.median(history.std[history.sensor[history.scan] == sensor], axis=0))


def _solved(sensor: int, components: list[int], information: Floats, pull: Floats) -> Fit:
    whole = information, pull
    information, pull = information[:, components][:, :, components], pull[:, components]
    inverse = np.linalg.pinv(information.sum(axis=0))
    offset, count = inverse @ pull.sum(axis=0), int((information.trace(axis1=1, axis2=2) > 1e-6).sum())
    scatter = (((pull - information @ offset) @ inverse) ** 2).sum(axis=0) * count / max(count - 1, 1)
    error = np.sqrt(np.maximum(scatter, inverse.diagonal()))
    inflation = float(np.mean(error**2 / np.maximum(inverse.diagonal(), 1e-300)))
    explained = float(offset @ pull.sum(axis=0)) - _PRICE * len(components) * inflation
    left, inverses = whole[1] - whole[0][:, :, components] @ offset, np.linalg.pinv(whole[0], rcond=1e-6)
    freedom = np.einsum("wij,wji->", inverses, whole[0])
    dispersion = float(np.einsum("wi,wij,wj->", left, inverses, left) / max(freedom, 1))
    return Fit(sensor, components, explained, offset, error, count, dispersion)


def misregistered(history: History) -> Iterator[Finding]:
    if len(np.unique(history.sensor)) < 2 or any(own.wander for own in history.sensors):
        return
    near = near_misses(history)
    stranded = (_stranded(history, k) for k in range(len(history.sensors)))
    guesses = [near[:0], *(own for own in stranded if len(own.x))]
    found = [symptom for own in guesses for symptom in _tested(history, near, own, len(guesses))]
    yield from sorted(found, key=lambda own: own._chance)[:1]


def _tested(history: History, near: Rows, stranded: Rows, guesses: int) -> Iterator[Finding]:
    """The best offset, if the ``stranded`` detections belong to the tracks that they run beside."""
    rows = history.hits + near
    if len(stranded.x):  # what such tracks took from the sensor that passes them by was clutter
        ours = history.sensor[rows.scan] == history.sensor[stranded.scan[0]]
        twins = history.owners[stranded.detection]
        stray = np.where(ours, np.isin(rows.track, stranded.track), np.isin(rows.track, twins))
        rows = rows[~stray] + stranded
    if not (fits := _fits(history, rows)):
        return
    most = max(own.explained for own in fits)
    *rivals, fit = (own for own in fits if own.explained >= most - _PRICE / 2 - 1e-6 * abs(most))
    if len(stranded.x) and fit.dispersion > _UNSTEADY:
        return
    worst = int(np.argmax((abs(fit.offset) - _SLIGHT) / fit.error))
    chance = 2 * stdtr(fit.stretches - 1, (_SLIGHT - abs(fit.offset[worst])) / fit.error[worst])
    yield _described(
        history, fit, worst, float(chance) * history.m * len(fits) * guesses, rivals, stranded.track
    )


def _described(
    history: History, fit: Fit, worst: int, chance: float, rivals: list[Fit], starved: Ints
) -> Finding:
    source, sensor = history.sources[fit.sensor], history.sensors[fit.sensor]
    std = _typical(history, fit.sensor)[fit.components]
    offset, half = fit.offset * std, stdtrit(fit.stretches - 1, 0.975) * fit.error * std
    intervals = [(float(b - h), float(b + h)) for b, h in zip(offset, half, strict=True)]
    whole = np.zeros(len(sensor.cov)) + sensor.offset
    whole[fit.components] += offset
    names = [source.components[k] for k in fit.components]
    remarks = ""
    if count := len(np.unique(starved)):
        first = int(np.searchsorted(history.hits.track, starved[0]))
        remarks += f" That leaves {counted(count, 'track')} unfed by it, first {history.where(first)}."
    if rivals:
        others = listed([history.sources[own.sensor].name for own in rivals])
        remarks += f" An offset in {others} fits as well, and only a reference can tell which sensor is off."
    found = Offset(
        source.name,
        listed([own.name for own in history.sources if own is not source]),
        tuple(zip(fit.components, names, offset.tolist(), half.tolist(), strict=True)),
        tuple(whole.tolist()),
        sensor._angles(),
        remarks,
    )
    fields: dict[str, Any] = of_tracks("misregistration", chance) | found.words()
    return Misregistration(
        sensor=source.name,
        size=float(offset[worst]),
        interval=intervals[worst],
        component=source.components[fit.components[worst]],
        remedy=SetSensor(source.name, "offset", whole),
        _offset=found,
        **fields,
    )
