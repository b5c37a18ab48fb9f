"""A first guess of a sensor's offset, which may be too large for its detections to reach any gate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gating._base.arguments import ABSURD, Floats
from gating.errors import GatingError
from gating.fitting.space import Space
from gating.gaussian import Gaussian
from gating.models.model import Model
from gating.models.parameters import Setting
from gating.models.sensors.position import Position
from gating.tracking import Tracker
from gating.tracking.bank import Bank
from gating.tracking.detections import Detections, in_true_order, unpacked

LADDER = np.log([1, 10, 0.1, 100, 0.01, 1e3, 1e-3, 1e4, 1e5, 1e6])
"""The factors on all noise that are tried in turn, as θ."""
_MOST_PAIRS, _MOST_LOOKS, _FEWEST_VOTES = 20_000, 300, 8
_RADIUS = 2.0  # in standard deviations


def _differences(
    model: Model, scans: Sequence[Any], name: str, anchors: list[str], tracker: Tracker
) -> tuple[Floats, Floats]:
    """Each of a sensor's detections less each track that the anchors alone hold, and the typical √S."""
    bank, found, roots, pairs = Bank(model), [], [], 0
    for number, item in enumerate(in_true_order(model, scans)):
        t, z, sensor, more = unpacked(item, number)
        if sensor in anchors:
            tracker.step(t, z, sensor, **more)
        if sensor != name:
            continue
        scan = Detections.of(model, number, t, z, sensor, more.get("cov"), more.get("args"))
        tracks, seen = tracker.predict(scan.t), scan.z[(abs(scan.z) < ABSURD).all(axis=1)]
        if len(tracks.x) and len(seen):
            beliefs = [
                bank.engine.start(Gaussian(x, P)).memory for x, P in zip(tracks.x, tracks.P, strict=True)
            ]
            bank.aim(scan)
            expected, root = bank.predict(np.array(beliefs), np.zeros(len(beliefs)), scan.sensor)
            found.append((seen[:, None] - expected).reshape(-1, seen.shape[1]))
            roots.append(np.linalg.norm(root, axis=2))
            if (pairs := pairs + len(found[-1])) > _MOST_PAIRS or len(found) == _MOST_LOOKS:
                break
    if not found:
        return np.empty((0, 1)), np.ones(1)
    every, angles = np.concatenate(found), list(model.sensors[name]._angles())
    every[:, angles] = np.angle(np.exp(1j * every[:, angles]))
    every = every[np.isfinite(every).all(axis=1)]
    return every[:: 1 + len(every) // (2 * _MOST_PAIRS)], np.median(np.concatenate(roots), axis=0)


def _mode(differences: Floats, std: Floats) -> Floats | None:
    """A target's own pairs agree on the offset, and the others scatter. None if no value stands out."""
    if len(differences) < _FEWEST_VOTES or not std.all():
        return None
    tree = KDTree(points := differences / std)
    votes = np.asarray(
        tree.query_ball_point(points[:: (stride := 1 + len(points) // 2000)], _RADIUS, return_length=True)
    )
    centre = points[stride * votes.argmax()]
    for _ in range(5):
        centre = points[tree.query_ball_point(centre, _RADIUS)].mean(axis=0)
    return np.asarray(centre * std) if votes.max() >= _FEWEST_VOTES else None


def check_anchored(space: Space) -> None:
    """Refuse offsets for which targets in other places would do as well."""
    sensors = space.start.sensors
    free = [
        {own.removeprefix(f"offset[{name}]") for own in space.names if own.startswith(f"offset[{name}]")}
        for name in sensors
    ]
    alike = len(sensors) == 1 or all(isinstance(own, Position) for own in sensors.values())
    if alike and set.intersection(*free):
        raise GatingError(
            "Scans show only how these sensors' offsets differ, so they cannot all be free. "
            "Leave out a sensor that you trust: name each of the others, as in 'offset[NAME]'."
        )


def first_offsets(space: Space, scans: Sequence[Any], settings: dict[str, Any]) -> Floats:
    """The θ at which each sensor with a free offset agrees with the tracks of those that have none.

    If every sensor's is free, the first stands for those. ``settings`` are the `Tracker`'s.
    """
    theta, names = space.origin, list(space.start.sensors)
    free = [(own, part) for own, part in space.parts if isinstance(own, Setting) and own.kind == "offset"]
    anchors = [name for name in names if all(own.sensor != name for own, _ in free)] or names[:1]
    for name in (name for name in names if name not in anchors):
        for step in LADDER:
            model = space.model(np.clip(theta + step * space.is_variance, *space.bounds.T))
            settings = settings | {"model": model}
            shift = _mode(*_differences(model, scans, name, anchors, Tracker(**settings)))
            if shift is not None:
                components = model.sensors[name]._component_names(model.motion)
                for own, part in free:
                    for component, value in zip(components, shift, strict=True):
                        if own.name in (f"offset[{name}]", f"offset[{name}][{component}]"):
                            theta[part] += value / own.unit
                break
    return np.asarray(np.clip(theta, *space.bounds.T))
