"""Where sensors and their readings lie in the plane."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating._base.arguments import Floats
from gating.filtering.batch import Run, true_order
from gating.models import Model
from gating.models.sensors.placed import Placed
from gating.simulation.simulation import Simulation
from gating.tracking.results import Tracking


def in_plane(model: Model, index: int, z: Floats, at: Any = None) -> Floats:
    """Where measurements lie. A sensor that does not give a place has none. ``at`` replaces the sensor's own."""
    sensor = list(model.sensors.values())[index]
    points = np.asarray(sensor._places(z))
    return points if at is None or not len(points) else points - sensor.at[:2] + np.asarray(at)[..., :2]


def of_scan(model: Model, index: int, z: Floats, args: Any) -> Floats:
    """Where a scan's measurements lie, seen from the place in its ``args``."""
    name, sensor = list(model.sensors.items())[index]
    if args is not None and isinstance(sensor, Placed):
        sensor = sensor._with(at=sensor._arguments([args], name, [])[0, :3])
    return np.asarray(sensor._places(z))


def row_places(result: Any, index: int, sensor: Any) -> Floats | None:
    """Each row's (x, y), for a sensor whose rows have places of their own."""
    if isinstance(result, Simulation):
        name = list(result._model.sensors)[index]
        found = [own.at[:2] for own in result._moments if own.sensor == name and own.at is not None]
        return np.array(found) if found else None
    if isinstance(result, Tracking) and isinstance(sensor, Placed):
        given = (own.scan.args for own in result._records if own.sensor == index)
        found = [np.ravel(args)[:2].tolist() for args in given if args is not None]
        return np.array(found) if found else None
    if (
        not isinstance(result, Run)
        or not isinstance(sensor, Placed)
        or not result._problem.timeline.args.size
    ):
        return None
    line = result._problem.timeline
    at = line.args[line.sensor == index, :2]
    return None if np.isnan(at).all() else at


def stations_of(result: Any, model: Model) -> dict[str, Floats]:
    """Where each sensor, or its landmark, has been. The latest place is the last."""
    found = {}
    for index, (name, sensor) in enumerate(model.sensors.items()):
        at = row_places(result, index, sensor)
        if at is None and getattr(sensor, "at", None) is not None:
            at = sensor.at[None, :2]
        if at is not None:
            found[name] = at[::-1][np.sort(np.unique(at[::-1], axis=0, return_index=True)[1])][::-1]
    return found


def measured_places(run: Run) -> Floats:
    """Where each row's measurement lies. NaN where its sensor gives no place."""
    line = run._problem.timeline
    places = np.full((len(line.sensor), 2), np.nan)
    for index, sensor in enumerate(run.model.sensors.values()):
        rows = line.sensor == index
        if (
            len(found := in_plane(run.model, index, line.z[rows], row_places(run, index, sensor)))
            == rows.sum()
        ):
            places[rows] = found
    return np.asarray(places[true_order(run._problem)])
