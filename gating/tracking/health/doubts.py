"""What keeps a tracker from passing, though it proves no fault: no tracks, sensors apart, a density too high."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gating._base.arguments import Bools
from gating._base.printing import counted, listed, number
from gating.diagnostics.finding import Doubt
from gating.tracking.health.history import History
from gating.tracking.sensing import volume_of

_ENOUGH = 20  # chances to share a track, or false detections that the density promises
_BRIEF, _LASTING = 5, 10  # turns between sensors that make a short track a shared one, and any track
_DECLINED, _FEWEST = 0.05, 5  # the share and the number of declined detections that select the rest
_OVERSTATED = 10.0  # the stated density over that seen
_REACH = 30.0  # of the search for a detection's neighbours, in standard deviations of the noise
_SAMPLE = 100  # scans, and detections in each


def _in_view(history: History, sensor: int) -> Bools:
    """Which hits lie where the sensor can see, from where it next scans."""
    hits, scans = history.hits, np.flatnonzero(history.sensor == sensor)
    if not len(scans):
        return np.zeros(len(hits.x), bool)
    return history.sees(sensor, scans[np.searchsorted(scans, hits.scan).clip(max=len(scans) - 1)], hits.x)


def unshared(history: History) -> Iterator[Doubt]:
    """Sensors that could take turns with others at feeding a track, and do not."""
    if len(active := np.unique(history.sensor)) < 2:
        return
    track, source = history.hits.track, history.sensor[history.hits.scan]
    views, apart = np.array([_in_view(history, k) for k in active]), []
    for k, sees in zip(active, views, strict=True):
        share, ours = float((history.sensor == k).mean()), source == k
        chances = np.bincount(track, sees & (views.sum(axis=0) > 1)) * min(share, 1 - share)
        turns = np.bincount(track[1:], ours[1:] & ~ours[:-1] & (np.diff(track) == 0), len(chances))
        shared = (turns >= _LASTING) | ((turns >= _BRIEF) & (turns >= chances / 4))
        detections = (history.sensor[history.scan] == k).sum()
        if min(chances.sum(), detections) >= _ENOUGH and turns.sum() < chances.sum() / 4 and not shared.any():
            apart.append(history.sources[k].name)
    if apart:
        yield Doubt(
            f"the sensors {listed(apart[:-1])} and {apart[-1]} never share a track"
            if len(apart) == len(active)
            else f"the other sensors never share a track with {listed(apart)}",
            f"No track is shared with {apart[-1]}. Check each sensor's angle convention (compass, degrees), its place "
            "(at) and its offset. If they see different targets, give each its field_of_view.",
            unless="misregistration",
        )


def _overstated(history: History, sensor: int) -> bool:
    """Whether detections have far fewer neighbours than the density promises. Patchy clutter gives them more."""
    density, scans = history.sensing[sensor].density, np.flatnonzero(history.sensor == sensor)
    std = history.std[history.sensor[history.scan] == sensor, : (m := len(history.sensors[sensor].cov))]
    if density is None or not len(std) or np.isnan(std).any():
        return False
    sides = 2 * _REACH * np.median(std, axis=0)
    sides /= max(density * sides.prod(), 1) ** (1 / m)  # so that the box should hold at most one
    seen, promised = 0, 0.0
    for scan in scans[:: len(scans) // _SAMPLE + 1]:
        z = history.records[scan].scan.z
        centres = z[:: len(z) // _SAMPLE + 1]
        seen += int((abs(z - centres[:, None]) <= sides / 2).all(axis=2).sum()) - len(centres)
        promised += len(centres) * density * sides.prod()
    return promised >= max(_ENOUGH, _OVERSTATED * seen)


def untested(history: History) -> Iterator[Doubt]:
    """No track was confirmed, or the stated clutter made tracks decline their own detections."""
    tracked = len(history.hits.x) > 0
    for k, source in enumerate(history.sources):
        logs = [record.log for record in history.records if record.sensor == k]
        declined, taken = sum(len(log.declined) for log in logs), sum(log.accepted.sum() for log in logs)
        if (not tracked or declined >= max(_FEWEST, _DECLINED * taken)) and _overstated(history, k):
            effect = (
                f"{counted(declined, 'time')} a track had a detection in its gate and declined it as clutter, "
                "so neither the gate nor Q and R can be judged"
            )
            yield Doubt(
                f"the clutter density{f' of {source.name}' * (len(history.sources) > 1)}, "
                f"{number(history.sensing[k].density or 0)}, looks too high",
                f"The scans hold far fewer detections, and {effect if tracked else 'no track was confirmed'}. Give "
                f"the count in a scan over the volume scanned, in {volume_of(history.model, source.name)}, or let "
                "gating tune estimate it.",
                voids=True,
            )
            return
    if not tracked and history.records:
        yield Doubt(
            f"no track was confirmed in {counted(len(history.records), 'scan')}",
            "Check that birth (on the command line, --birth-speed) covers the targets' speeds, that any clutter "
            "density is not too high, and that Q and R are not far too small.",
            voids=True,
        )
