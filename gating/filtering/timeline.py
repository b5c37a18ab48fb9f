"""Merge the caller's measurements into one sequence of rows, in time order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gating._base import covariance, time
from gating._base.arguments import Floats, Ints, floats, rows
from gating._base.printing import counted, listed
from gating._base.time import Times
from gating.controls import Controls
from gating.errors import GatingError
from gating.filtering import frames
from gating.filtering.steps import Steps, steps
from gating.measurements import Measurements, Stream, column_names
from gating.models.model import Model

_OWN_TIMES = "For inputs at their own times, give Controls(t, u)."
_NOT_MEASURED = 1e38
"""A variance from here up, such as the largest float of 32 or 64 bits, is how drivers say "not measured"."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows in the order of filtering, padded with NaN to the widest sensor.

    ``dt``, ``u``, ``index`` and ``split`` are by step, as in `Steps`. ``noise`` and ``args`` are as in `driver.Rows`.
    """

    names: tuple[str, ...]
    t: Times
    dt: Floats
    sensor: Ints
    z: Floats
    noise: Floats
    args: Floats
    objects: list[Any]
    u: Floats
    index: Ints
    split: Floats
    lines: Ints | None
    given: Ints | None
    """Each row's index in its sensor's input, where that is not simply its own index."""
    notes: tuple[str, ...]
    controls: Controls | Floats
    t0: Any

    def delayed(self, delays: Sequence[float]) -> Steps:
        """The steps when each sensor's rows are so many seconds older than their stamps."""
        t, controls = time.elapsed(self.t, self.t[0]), self.controls
        start = None if self.t0 is None else float(time.elapsed(time.times(self.t0, "t0", 1)[0], self.t[0]))
        if isinstance(controls, Controls):
            controls = Controls(time.elapsed(controls.t, self.t[0]), controls.u)
        elif len(controls):
            controls = Controls(np.r_[start or 0.0, t[:-1]], controls)
        earliest = (
            start if start is not None else controls.t[0] if isinstance(controls, Controls) else -np.inf
        )
        t = np.maximum(t - np.take(delays, self.sensor), earliest)
        order = np.argsort(t, kind="stable")
        found = steps(t[order], controls, start)
        ends = np.where(found.ends < 0, -1, order[found.ends]) if len(found.ends) else order
        return found._replace(ends=ends)

    def with_own_noise(self) -> list[str]:
        """The sensors of which some row carries its own R."""
        found = np.unique(self.sensor[~np.isnan(self.noise[:, 0, 0])]) if len(self.noise) else ()
        return [self.names[index] for index in found]

    def where(self, k: int) -> str:
        """Name a row as its author knows it."""
        row = f"row {k if self.given is None else self.given[k]}"
        label = row if self.lines is None else f"line {self.lines[k]}"
        return label if len(self.names) == 1 else f"{label} (sensor {self.names[self.sensor[k]]!r})"


def _streams(model: Model, z: Any, t: Any) -> dict[int, Stream]:
    """The input by sensor index."""
    if isinstance(z, Mapping):
        z = Measurements(z)
    if isinstance(z, Measurements):
        if t is not None:
            raise GatingError("Measurements carry their own times, so leave t out.")
        wanted = {name: own for name, own in z._streams.items() if len(own.t) and name not in model._dropped}
        return {model._index(name): stream for name, stream in wanted.items()}
    if len(model.sensors) > 1:
        raise GatingError(
            f"The model has several sensors ({', '.join(model.sensors)}), "
            "so give z as Measurements({name: (t, z)})."
        )
    values = frames.values(z, len(next(iter(model.sensors.values())).cov))
    stamps = np.arange(len(values), dtype=float) if t is None else time.times(t, count=len(values))
    return {0: Stream(stamps, values, names=column_names(z))} if len(values) else {}


def row_noise(stream: Stream, name: str) -> tuple[Floats, Floats, list[str]]:
    """The measurements, the root of each row's own R (NaN where it has none), and notes on placeholders."""
    assert stream.cov is not None
    variances = np.diagonal(stream.cov, axis1=1, axis2=2)
    huge, notes = variances >= _NOT_MEASURED, []
    z = np.where(huge, np.nan, stream.z)
    unused = np.isnan(z) & (huge | np.isnan(variances) | (variances == 0))
    zero = (variances == 0) & ~unused
    placeholder = (zero | unused | np.isnan(z)).all(axis=1) & zero.any(axis=1)
    for found, what in (
        (placeholder, "a variance of 0, which is a placeholder for unknown. The sensor's own noise was used"),
        (zero.any(axis=1) & ~placeholder, "a variance of 0 for one component, which was taken as exact. "
         "If that is a placeholder for unknown, give a real variance"),
        ((huge & ~np.isnan(stream.z)).any(axis=1), "a huge variance, so that component was taken as not measured"),
    ):  # fmt: skip
        if (index := np.flatnonzero(found)).size:
            places = (
                f"row {listed(index.tolist(), 10)}"
                if stream.lines is None
                else f"line {listed(stream.lines[index].tolist(), 10)}"
            )
            notes.append(f"Sensor {name!r} has {counted(len(index), 'row')} with {what}: {places}.")
    own = ~((np.isnan(variances) | unused).all(axis=1) | placeholder)[:, None]
    roots = covariance.root(
        covariance.masked(stream.cov, own & ~unused), f"cov of sensor {name!r}", singular=True
    )
    return z, np.where(own[:, :, None], roots, np.nan), notes


def _controls(u: Any, count: int) -> Floats:
    if isinstance(u, tuple) and len(u) == 2 and np.ndim(u[0]) == 1 and np.ndim(u[1]) == 2:
        raise GatingError(f"u is a pair of times and inputs. {_OWN_TIMES}")
    values = floats(u, "u")
    if values.ndim == 0 or (values.ndim == 1 and (len(values) != count or count == 1)):
        return np.tile(values, (count, 1))
    values = rows(values, "u")
    if len(values) != count:
        raise GatingError(
            f"u must have one row for each of the {count:,} measurements, but has {len(values):,}. {_OWN_TIMES}"
        )
    return values.copy()


def merge(model: Model, z: Any, t: Any = None, u: Any = None, t0: Any = None) -> Timeline:
    """Check the input against the model, and put it in time order."""
    streams, names = _streams(model, z, t), tuple(model.sensors)
    if u is None and isinstance(z, Measurements):
        u = z.controls
    if not streams:
        raise GatingError("There are no measurements: z is empty.")
    if len({time.is_date(stream.t) for stream in streams.values()}) > 1:
        raise GatingError(
            "Some sensors' times are datetimes and others' are numbers. Use one kind throughout."
        )
    times = [stream.t for stream in streams.values()]
    stamps = np.concatenate(times) if times[1:] else times[0]
    count, m = len(stamps), max(len(sensor.cov) for sensor in model.sensors.values())
    sensor, values = np.empty(count, np.int64), np.empty((count, m))
    noise, args = np.empty((0, m, m)), np.empty((0, 0))
    objects: list[Any] = []
    notes: list[str] = []
    start, doubts = 0, frames.doubts_on_times(z, t)
    for index, stream in streams.items():
        name, part = names[index], slice(start, start + len(stream.t))
        width, start = len(model.sensors[name].cov), part.stop
        if stream.z.shape[1] != width:
            raise GatingError(
                f"Sensor {name!r} measures {width} components, but its z has {stream.z.shape[1]}."
            )
        stream = frames.by_name(stream, model.sensors[name]._component_names(model.motion), name, doubts)
        doubts += time.doubt_about_unit(stream.t)
        sensor[part], values[part, :width], values[part, width:] = index, stream.z, np.nan
        if stream.cov is not None:
            noise = noise if len(noise) else np.full((count, m, m), np.nan)
            noise[part] = 0
            values[part, :width], noise[part, :width, :width], remarks = row_noise(stream, name)
            notes += remarks
        if stream.args is not None:
            own = model.sensors[name]._arguments(stream.args, name, objects)
            args = np.pad(
                args,
                [(0, count - len(args)), (0, max(own.shape[1] - args.shape[1], 0))],
                constant_values=np.nan,
            )
            args[part, : own.shape[1]] = own
        if (late := np.flatnonzero(stream.t[1:] < stream.t[:-1]) + 1).size:
            first = f"row {late[0]}" if stream.lines is None else f"line {stream.lines[late[0]]}"
            notes.append(
                f"Sensor {name!r} has {counted(len(late), 'row')} out of time order, the first at {first}. "
                "The rows were sorted by time."
            )
    numbered = [stream.lines for stream in streams.values() if stream.lines is not None]
    lines = np.concatenate(numbered) if len(numbered) == len(streams) else None
    controls = np.empty((0, 0)) if u is None or isinstance(u, Controls) else _controls(u, count)
    given = None
    if notes or len(streams) > 1:
        order = np.argsort(stamps, kind="stable")
        given = np.concatenate([np.arange(len(stream.t)) for stream in streams.values()])[order]
        stamps, sensor, values = stamps[order], sensor[order], values[order]
        noise, args = (part[order] if len(part) else part for part in (noise, args))
        lines = None if lines is None else lines[order]
        controls = controls[order] if len(controls) and len(streams) == 1 else controls
    notes += dict.fromkeys(doubts)
    if isinstance(u, Controls):
        notes += u._notes
        span, after = (float(time.elapsed(stamps[-1], own)) for own in (stamps[0], u.t[-1]))
        if len(u) > 20 and after > max(span / 2, float(time.elapsed(u.t[-1], u.t[0]))):
            notes.append(
                f"The controls end {after:g} s before the last measurement, and the last input was held."
            )
    dt, inputs, ends, split = steps(stamps, u if isinstance(u, Controls) else controls, t0)
    return Timeline(
        names,
        stamps,
        dt,
        sensor,
        values,
        noise,
        args,
        objects,
        inputs,
        ends,
        split,
        lines,
        given,
        tuple(notes),
        u if isinstance(u, Controls) else controls,
        t0,
    )
