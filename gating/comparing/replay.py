"""Whether two logs come from the same recording.

Whatever the filter, most of the change in its residual from one time to the next is the sensor's own noise. So on a
replay those changes go together, and on fresh data they do not.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from gating._base import time
from gating._base.arguments import Floats
from gating.diagnostics.nees import Compared
from gating.innovations import Innovations

_POINTS = 200
_ALIKE, _BEYOND_CHANCE = 0.5, 4.5
"""The least rank correlation of a replay, and the standard errors by which it must exceed 0."""
_SAME_TRUTH = "errors against "  # such a sketch needs only to be beyond chance
Changes = tuple[Floats, Floats]
Sketch = dict[str, list[float]]


def seconds(t: Any) -> Floats:
    return time.elapsed(t, np.datetime64(0, "s") if time.is_date(t) else 0.0)


def by_time(t: Any, values: Floats) -> tuple[Floats, Floats]:
    """The mean of the known values at each time."""
    times, which = np.unique(seconds(t[known := np.isfinite(values)]), return_inverse=True)
    return times, np.bincount(which, values[known], len(times)) / np.bincount(which, minlength=len(times))


def nearest(times: Floats, wanted: Any) -> Any:
    """The index of the nearest of these sorted times."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def changes_of(t: Any, values: Floats) -> Changes:
    times, means = by_time(t, values)
    return times[1:], np.diff(means)


def residual_changes(log: Innovations) -> Changes:
    """Of one sensor's log."""
    values = np.sqrt(log.nis) if log.residual is None else log.residual[:, 0]
    return changes_of(log.t, np.where(log.dof > 0, values, np.nan))


def error_changes(found: Compared) -> dict[str, Changes]:
    """Of estimates. Beside one and the same reference, their errors themselves count too, since those may be slow."""
    true = np.asarray(getattr(found.truth, "values", found.truth))
    t, errors = found.run.t, found.plain.sum(axis=1)
    return {
        "": changes_of(t, errors),
        f"{_SAME_TRUTH}{zlib.crc32(true.astype('<f8').tobytes())}": by_time(t, errors),
    }


def sketch_of(t: Floats, changes: Floats) -> Sketch:
    some = slice(None, None, len(t) // _POINTS + 1)
    return {"t": t[some].tolist(), "changes": [float(f"{own:.3g}") for own in changes[some]]}


def _ranks(values: Any) -> Floats:
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[which] - len(values) / 2
    return np.asarray(ranks / (np.linalg.norm(ranks) or 1.0))


def is_replay(sketches: Mapping[str, Sketch], new: Mapping[str, Changes]) -> bool:
    """Each log's times may count from a start of their own."""
    for name in sketches.keys() & new.keys():
        (t, changes), then = new[name], np.array(sketches[name]["t"])
        for start in (0.0, t[0] - then[0]) if len(t) and len(then) else ():
            alike = float(_ranks(changes[nearest(t, then + start)]) @ _ranks(sketches[name]["changes"]))
            if alike > min(
                max(_ALIKE * (not name.startswith(_SAME_TRUTH)), _BEYOND_CHANCE / np.sqrt(len(then))), 0.999
            ):
                return True
    return False


def recording_of(runs: list[Any]) -> int | None:
    """A checksum of the measured values, in any order, where the runs hold them."""
    if all(hasattr(own, "_problem") for own in runs):
        z = np.concatenate([own._problem.timeline.z.ravel() for own in runs])
    elif all(hasattr(own, "_records") and own._records for own in runs):
        z = np.concatenate([record.scan.z.ravel() for own in runs for record in own._records])
    else:
        return None
    return zlib.crc32(np.sort(z[np.isfinite(z)]).astype("<f8").tobytes())
