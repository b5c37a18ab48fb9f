"""A topic as a table, with the times of its messages."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating._base.printing import counted, listed
from gating.io.readers.ros_fields import Fields
from gating.io.readers.ros_frames import Frames
from gating.io.readers.ros_sensors import Topic
from gating.io.tables.table import Table
from gating.io.text import quoted

_SECOND = 10**9
_DATES = 10**8 * _SECOND  # a clock that has run for less, about three years, began at boot or in a simulator
_SKEW = 0.5  # seconds; recording alone delays a topic by up to about 0.1


def _times(nanoseconds: NDArray[np.int64]) -> NDArray[Any]:
    return nanoseconds.astype("M8[ns]" if np.median(nanoseconds) > _DATES else "m8[ns]")


def tabulated(
    path: Path, name: str, fields: Fields, lags: dict[str, float], notes: list[str], tree: Frames
) -> Table:
    """``lags`` holds, for each topic read so far, how long after its stamps it was recorded. This one is added."""
    columns, recorded = fields.columns(), np.array(fields.recorded, np.int64)
    seconds, rest = (columns.pop(f"header.stamp.{unit}", 0 * recorded) for unit in ("sec", "nanosec"))
    stamps, remarks = seconds.astype(np.int64) * _SECOND + rest.astype(np.int64), {}
    keep = np.ones(len(stamps), bool)
    if not stamps.any() or (len(stamps) > 1 and not np.ptp(stamps)):
        stamps = recorded
        remarks["timestamp"] = (
            f"The header stamps of {name} are missing, zero or all alike, so its times are those of recording, "
            "which are late by a varying amount."
        )
    elif np.count_nonzero(stamps == 0) > (stamps[0] == 0 and stamps[1] < _SECOND):  # a simulator begins at 0
        keep = stamps != 0
        lines = listed((np.flatnonzero(~keep) + 1).tolist())
        notes.append(
            f"Left out {counted(int((~keep).sum()), 'message')} of {name} with a zero stamp: {lines}."
        )
    lag = float(np.median((recorded - stamps)[keep])) / _SECOND
    for other in [other for other in lags if abs(lags[other] - lag) > _SKEW][:1]:
        skew = lags[other] - lag
        remarks["timestamp"] = (
            f"The stamps of {name} are {abs(skew):,.1f} s {'ahead of' if skew > 0 else 'behind'} those of {other}, "
            "among messages recorded together, so they may be on different clocks. "
            'To use the recorder\'s clock for all, give time = "bag_time" under [data].'
        )
    lags[name] = lag
    if not keep.all():
        columns = {key: own[keep] for key, own in columns.items()}
    for key in ("header.frame_id", "child_frame_id"):
        if len(frames := sorted({*columns[key].tolist()} if key in columns else ())) > 1:
            notes.append(
                f"The {key} of {name} varies: {listed([*map(quoted, frames)])}. The first one's transform is applied."
            )
    topic = Topic(name, columns, remarks, tree)
    topic.interpret(fields.msgtype.rpartition("/")[2])
    table = {"timestamp": _times(stamps[keep]), "bag_time": _times(recorded[keep])}
    table |= {key: own for key, own in columns.items() if own.ndim == 1}
    for key, own in columns.items():
        table |= {f"{key}[{i}]": cells for i, cells in enumerate(own.T)} if own.ndim == 2 else {}
    return Table.of(
        path,
        table,
        np.flatnonzero(keep) + 1,
        place="message",
        part=name,
        notes=tuple(notes),
        offers=topic.offers,
        frames=topic.frames,
        remarks=remarks,
    )
