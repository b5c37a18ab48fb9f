"""Make one log of several sensors' logs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gating._base.arguments import Ints
from gating.errors import GatingError
from gating.innovations.clutter import chosen
from gating.innovations.log import Innovations


def described(log: Innovations, **facts: Any) -> Innovations:
    """One sensor's log, with more that is known of its `Source`."""
    return replace(log, _sources=(replace(log._sources[0], **facts),))


def _padded(column: Any, shape: tuple[int, ...]) -> Any:
    if column is not None and column.shape == shape:
        return column
    wide = np.full(shape, np.nan)
    if column is not None:
        wide[tuple(map(slice, column.shape))] = column
    return wide


def joined(logs: Mapping[str, Innovations], places: Mapping[str, Ints] | None = None) -> Innovations:
    """Interleave the rows by their ``places`` in a common order, or else by time."""
    parts, columns = list(logs.values()), {}
    m = max(len(log._sources[0].components) for log in parts)
    for name in {name for log in parts for name in log._columns()}:
        found = [getattr(log, name) for log in parts]
        if name in ("residual", "S", "_measured"):
            shape = (m, m) if name == "S" else (m,)
            found = [_padded(own, (len(log), *shape)) for own, log in zip(found, parts, strict=True)]
        columns[name] = np.concatenate(found) if found[1:] else found[0]
    columns["_codes"] = np.repeat(np.arange(len(parts)), [len(log) for log in parts])
    keys = columns["t"] if places is None else np.concatenate([places[name] for name in logs])
    sources = tuple(replace(log._sources[0], name=name) for name, log in logs.items())
    whole = Innovations(**columns, _sources=sources)
    return whole if len(parts) == 1 else whole._take(np.argsort(keys, kind="stable"))


def from_tracker(log: Innovations, density: float | Mapping[str, float] | None) -> Innovations:
    """The log, to be judged as a tracker's among so many false detections a scan in each unit of volume."""
    given = density if isinstance(density, Mapping) else dict.fromkeys(log.sensors, density)
    if set(given) != set(log.sensors):
        raise GatingError(
            f"clutter_density must be one number, or one for each of {', '.join(map(repr, log.sensors))}."
        )
    return joined({name: chosen(log[name], given[name]) for name in log.sensors})
