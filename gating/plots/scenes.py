"""Tracks in the plane, with their detections, their gates and the truth."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gating._base.arguments import Bools, Floats, floats, rows
from gating.errors import GatingError
from gating.filtering import Run
from gating.models import Model
from gating.models.sensors.landmark import Landmark
from gating.plots.places import in_plane, of_scan, row_places, stations_of
from gating.plots.style import BLUE, CYCLE, GREEN, GREY, ORANGE, PINK, RED, SKY, axes, finish, text
from gating.simulation.simulation import Simulation
from gating.tracking.detections import unpacked
from gating.tracking.results import Tracking

_POINTS = 20_000  # about the most detections drawn
_GATES = 60  # about the most gates drawn
_LABELS = 40  # the most tracks that get an ID and an arrow
_FRAMES = 200  # the most frames in an animation
_ARROW = [(1, 0), (-0.8, 0.6), (-0.4, 0), (-0.8, -0.6), (1, 0)]  # a head that points along x
_BY_SENSOR = (SKY, ORANGE, PINK, GREEN, GREY, BLUE)
_TAIL = 25  # scans of a track's history shown in a frame


def _paths(steps: Any, width: int = 2) -> dict[int, Floats]:
    """From (identities, states) by scan, to the first ``width`` states of each identity."""
    names, places = [np.empty(0, int)], [np.empty((0, width))]
    for identities, states in steps:
        names.append(np.asarray(identities, int))
        places.append(np.reshape(states, (len(identities), -1))[:, :width] if len(identities) else places[0])
    every, points = np.concatenate(names), np.concatenate(places)
    order, stride = np.argsort(every, kind="stable"), len(every) // (5 * _POINTS) + 1
    unique, starts = np.unique(every[order], return_index=True)
    paths = dict(zip(unique.tolist(), np.split(points[order], starts[1:]), strict=False))
    return {name: np.vstack([path[::stride], path[-1:]]) for name, path in paths.items()}


def _inside(points: Floats, box: Floats | None) -> Bools:
    if box is None:
        return np.ones(len(points), bool)
    return np.asarray(((points[:, :2] >= box[:, 0]) & (points[:, :2] <= box[:, 1])).all(axis=1))


def _shown(model: Model, record: Any, box: Floats | None) -> Any:
    """The rows of a scan's log whose gate took a detection, and can be drawn in the region."""
    taken = np.flatnonzero(record.log.accepted)
    centres = of_scan(model, record.sensor, record.log.expected[taken], record.scan.args)
    return taken[np.flatnonzero(_inside(centres, box))]


def _gates(result: Tracking, records: Any, most: int, box: Floats | None) -> list[Floats]:
    circle, found = np.exp(1j * np.linspace(0, 2 * np.pi, 40)), []
    places = [
        (r, k)
        for r in records[:: len(records) // 200 + 1]
        for k in _shown(result._model, r, box)[:most].tolist()
    ]
    for record, k in (
        places[i] for i in np.unique(np.linspace(0, len(places) - 1, most).astype(int))[: len(places)]
    ):
        source = result._sources[record.sensor]
        if source.gate is not None and (m := len(source.components)) > 1:
            shape = np.linalg.cholesky(record.log.S[k, :2, :2] * source.gate.threshold(m))
            outline = np.tile(record.log.expected[k, :m], (len(circle), 1))
            outline[:, :2] += np.column_stack([circle.real, circle.imag]) @ shape.T
            found.append(of_scan(result._model, record.sensor, outline, record.scan.args))
    return found


def _mark(ax: Any, model: Model, paths: dict[int, Floats], box: Floats | None, named: bool) -> int:
    """An arrow and an ID where each of the longest tracks is last in view. Returns how many are in view."""
    from matplotlib.markers import MarkerStyle
    from matplotlib.transforms import Affine2D

    seen = {name: own for name, path in paths.items() if len(own := path[_inside(path, box)])}
    states = model.state_names
    for name in sorted(seen, key=lambda name: -len(seen[name]))[:_LABELS]:
        last, colour = seen[name][-1], CYCLE[name % len(CYCLE)]
        if {"vx", "vy"} <= set(states):
            ahead = last[[states.index("vx"), states.index("vy")]]
        else:
            ahead = last[:2] - seen[name][-_TAIL // 3 :][0, :2]
        heading = np.arctan2(ahead[1], ahead[0])
        if ahead.any():
            head = MarkerStyle(_ARROW, transform=Affine2D().rotate(heading))
            ax.plot(*last[:2], marker=head, markersize=12, color=colour, markeredgewidth=0, zorder=5)
        if named:  # beside the arrow and a little behind, so that it is in view at the edge of a region
            _note(ax, str(name), last[:2], (10 * np.cos(heading + 2.2), 10 * np.sin(heading + 2.2)), "black")
    return len(seen)


def _note(ax: Any, label: str, at: Floats, away: tuple[float, float], colour: str) -> None:
    """Words so many points away from a place."""
    from matplotlib.patheffects import withStroke

    look = {"ha": "center", "va": "center", "fontsize": "x-small", "color": colour, "zorder": 6}
    halo = [withStroke(linewidth=2, foreground="white")]
    ax.annotate(label, at, away, textcoords="offset points", path_effects=halo, **look).set_in_layout(False)


def _tagged(sensor: int, places: Floats) -> Floats:
    """Rows of x, y and the sensor's index."""
    return np.column_stack([places, np.full(len(places), sensor)])


def _dots(ax: Any, names: list[str], points: Floats, far: int) -> None:
    """The detections, in a colour for each of a few sensors."""
    shown = points[:: len(points) // _POINTS + 1]
    groups = {"detections": (shown, GREY)}
    if 1 < len(names) <= len(_BY_SENSOR):
        groups = {
            f"detections by {text(name)}": (shown[shown[:, 2] == k], _BY_SENSOR[k])
            for k, name in enumerate(names)
        }
    size = 7 if len(shown) < 100 else 3 if len(shown) < 2000 else 1.5
    for label, (own, colour) in groups.items():
        if len(own):
            label, far = label + f" ({far:,} further off{' in all' * (len(groups) > 1)})" * bool(far), 0
            ax.plot(*own[:, :2].T, ".", color=colour, markersize=size, alpha=0.6, label=label, zorder=1)


def _draw(
    ax: Any,
    result: Any,
    model: Model,
    points: Floats,
    truth: Any,
    paths: dict[int, Floats],
    gates: list[Floats],
    box: Floats | None,
    unit: str | None,
    far: int = 0,
) -> Any:
    from matplotlib.collections import LineCollection

    _dots(ax, list(model.sensors), points, far)
    for lines, look in (
        (
            [path[:, :2] for path in paths.values()],
            {"colors": [CYCLE[k % len(CYCLE)] for k in paths] or BLUE, "linewidths": 2, "label": "tracks"},
        ),
        (
            list(_paths(truth).values()),
            {"colors": "black", "linewidths": 0.7, "linestyles": "--", "label": "truth", "zorder": 3},
        ),
        (gates, {"colors": "0.3", "linewidths": 0.5, "label": "gates", "zorder": 4}),
    ):
        if lines:
            ax.add_collection(LineCollection(lines, **look))
    stations, labelled = stations_of(result, model), set()
    for name, at in stations.items():
        kind = "landmark" if isinstance(model.sensors[name], Landmark) else "sensor"
        marker, label = "*" if kind == "landmark" else "^", None if kind in labelled else kind
        labelled.add(kind)
        if len(at) > _LABELS:  # the path of a platform
            ax.plot(*at[:: len(at) // _POINTS + 1].T, ".", color=RED, markersize=1)
        ax.plot(*(at[-1:] if len(at) > _LABELS else at).T, marker, color=RED, label=label)
    ax.autoscale_view()
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.locator_params(nbins=6)
    ax.set_aspect("equal", "datalim" if box is None else "box")
    if box is not None:
        ax.set(xlim=box[0], ylim=box[1])
    for name, at in stations.items() if len(model.sensors) > 1 else ():
        _note(ax, text(name), at[-1], (0, -9), RED)
    count = _mark(ax, model, paths, box, isinstance(result, Tracking))
    title = "Tracks" if paths else "Detections"
    title += f" (the longest {_LABELS} of {count:,} are marked)" * (count > _LABELS)
    labels = (f"{text(name)} ({text(unit or 'data units')})" for name in model.state_names[:2])
    return finish(ax, title, *labels)


def box_of(region: Any) -> Floats | None:
    """``[[x_min, x_max], [y_min, y_max]]``, from those four numbers."""
    if region is None:
        return None
    box = floats(region, "region")
    if box.shape not in ((4,), (2, 2)) or (np.diff(box := box.reshape(2, 2)) <= 0).any():
        raise GatingError(
            f"region must be x_min, x_max, y_min, y_max, with each least below its greatest, got {region}."
        )
    return box


def _far(points: Floats, lines: list[Floats], margin: float) -> Bools:
    """The points that would shrink the lines: outside their box by more than ``margin`` times its length."""
    if not lines:
        return np.zeros(len(points), bool)
    drawn = np.concatenate([line[:, :2] for line in lines])
    low, high = drawn.min(axis=0), drawn.max(axis=0)
    reach = margin * (high - low).max() or np.inf
    return np.asarray(((points < low - reach) | (points > high + reach)).any(axis=1))


def _parts(result: Any, scans: Any) -> tuple[Model, list[Floats], list[Any]]:
    if not isinstance(result, Tracking | Run | Simulation):
        raise GatingError(
            f"Expected the result of a tracker, a filter or a simulation, got {type(result).__name__}."
        )
    model = result.model if isinstance(result, Run) else result._model
    if (model.motion._axes or len(model.state_names)) < 2:
        raise GatingError("Tracks are drawn in a plane, and this model has one axis.")
    source = result if isinstance(result, Simulation) else scans
    points = []
    if isinstance(source, Simulation):
        for own in source._moments:
            points.append(_tagged(index := model._index(own.sensor), of_scan(model, index, own.z, own.at)))
        return model, points, source.truth
    for count, scan in enumerate(source or ()):
        _, z, name, more = unpacked(scan, count)
        z = rows(z, "z", len(list(model.sensors.values())[index := model._index(name)].cov))
        points.append(_tagged(index, of_scan(model, index, z, more.get("args"))))
    return model, points, []


def _unit(unit: str | None, *sources: Any) -> str | None:
    return unit or next((own._unit for own in sources if isinstance(own, Simulation)), None)


def tracks(
    result: Any, scans: Any = None, *, region: Any = None, unit: str | None = None, ax: Any = None
) -> Any:
    """The tracks of a tracker or a filter, seen from above, with their IDs, their direction and some of the gates.

    ``scans`` adds the detections. If it is a simulation, it adds the truth and the unit too.
    ``region`` is ``(x_min, x_max, y_min, y_max)``. ``unit`` names the unit of length on the axes.
    """
    (model, points, truth), box = _parts(result, scans), box_of(region)
    paths, gates = {}, []
    if isinstance(result, Tracking):
        paths = _paths(((r.track, r.x) for r in result._records), len(model.state_names))
        gates = _gates(result, result._records, _GATES, box)
    elif isinstance(result, Run):
        line, known = result._problem.timeline, np.isfinite(result.P[:, 0, 0])
        paths = _paths([(np.zeros(known.sum()), result.x[known])], len(model.state_names))
        points = points or [
            _tagged(i, in_plane(model, i, line.z[line.sensor == i], row_places(result, i, sensor)))
            for i, sensor in enumerate(model.sensors.values())
        ]
    seen = np.concatenate([np.empty((0, 3)), *points])
    seen = seen[_inside(seen, box)]
    # One filter may have lost its target, whose measurements then matter though they are well away.
    lines = [*paths.values(), *_paths(truth).values(), *gates] if box is None else []
    far, unit = _far(seen[:, :2], lines, 3 if isinstance(result, Run) else 0.5), _unit(unit, result, scans)
    return _draw(axes(ax), result, model, seen[~far], truth, paths, gates, box, unit, int(far.sum()))


def animate(
    result: Tracking, scans: Any = None, *, region: Any = None, unit: str | None = None, ax: Any = None
) -> Any:
    """`tracks`, scan by scan. Returns a matplotlib animation, for ``.save("tracks.gif")`` or ``.to_jshtml()``."""
    from matplotlib.animation import FuncAnimation

    if not isinstance(result, Tracking) or not result._records:
        raise GatingError("animate needs the result of Tracker.run, with at least one scan.")
    ax, model, records = (
        tracks(result, scans, region=region, unit=unit, ax=ax),
        result._model,
        result._records,
    )
    moments = scans._moments if isinstance(scans, Simulation) else ()
    ax.figure.draw_without_rendering()
    box = np.array([ax.get_xlim(), ax.get_ylim()])
    ax.figure.set_layout_engine("none")

    def show(k: int) -> Any:
        now, tail = records[k], records[max(k - _TAIL, 0) : k + 1]
        ax.clear()
        paths = _paths(((r.track, r.x) for r in tail), len(model.state_names))
        seen = np.empty((0, 2)) if scans is None else of_scan(model, now.sensor, now.scan.z, now.scan.args)
        truth = [(own.targets, own.states) for own in moments if tail[0].t <= own.t <= now.t]
        gates = _gates(result, [now], 200, box)
        _draw(
            ax,
            replace(result, _records=records[: k + 1]),
            model,
            _tagged(now.sensor, seen),
            truth,
            paths,
            gates,
            box,
            _unit(unit, scans),
        )
        ax.text(0.99, 0.02, f"scan {now.number}", transform=ax.transAxes, horizontalalignment="right")
        return ()

    return FuncAnimation(ax.figure, show, range(0, len(records), len(records) // _FRAMES + 1), interval=100)


def framed(result: Any, scans: Any, region: Any, unit: str | None, *, ax: Any) -> Any:
    """`tracks`, as a report asks for it."""
    return tracks(result, scans, region=region, unit=unit, ax=ax)
