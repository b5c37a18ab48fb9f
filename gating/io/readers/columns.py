"""From a table's columns to each sensor's measurements."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gating._base.arguments import ABSURD
from gating._base.printing import counted, listed
from gating.controls import CONTROLS
from gating.errors import GatingError
from gating.io.formats.documents import within
from gating.io.formats.model_file import ControlColumns, DataSpec, ModelFile, SensorColumns
from gating.io.readers.geodesy import EARTH, check_degrees
from gating.io.readers.recording import Pointing, Readings, Recording
from gating.io.readers.registry import Contents
from gating.io.readers.selection import select
from gating.io.readers.usual import usual_columns
from gating.io.tables.table import MOUNT, Table
from gating.io.tables.times import USUAL_NAMES, doubt_about, looks_like_date
from gating.io.tables.units import ANGLE, LENGTH, Dimension, of_state
from gating.io.text import quoted
from gating.models import Model


def _completed(table: Table, sensor: SensorColumns, components: tuple[str, ...]) -> SensorColumns:
    """With the columns that the file suggests, where none are named."""
    if sensor.latitude is not None:
        return sensor
    if sensor.columns is not None:
        offer = usual_columns(table, sensor.type, components) if sensor.type in table.offers else {}
        if offer.get("columns") != sensor.columns:
            return sensor
    usual = usual_columns(table, sensor.type, components)
    if sensor.std_columns is not None:
        usual = {key: own for key, own in usual.items() if key not in ("std_columns", "correlation_columns")}
    return sensor.model_copy(update=usual)


def _with_place(table: Table, sensor: SensorColumns, spec: ModelFile, name: str) -> SensorColumns:
    """Among detections of position, the usual columns give the sensor's place, from which its reach is measured."""
    tracker = getattr(spec, "tracker", None)
    if (
        sensor.type != "position"
        or sensor.place_columns
        or not tracker
        or not (tracker.birth or tracker.birth_speed)
    ):
        return sensor
    found = [own for axis in "xyz" if (own := table.find([f"at_{axis}"]))]
    if found[1:] and sensor.latitude is None and not any(np.isnan(table.numbers(own)).any() for own in found):
        return sensor.model_copy(update={"at_columns": found})
    if sensor.latitude is not None and not spec.data.origin and tracker.max_range:
        raise GatingError(f"max_range needs the place of sensor {name}: give at_latitude and at_longitude.")
    return sensor


def read_recording(files: Sequence[Contents], spec: ModelFile, model: Model) -> Recording:
    """Read each sensor's columns, as a model file directs."""
    notes: list[str] = []
    readings, sources, stating, topics = {}, [], {}, {}
    frames, mounts = dict[str, str](), dict[str, list[float]]()
    whole, shares, input_rows = select(files, spec, notes)
    for name, rows in shares.items():
        table, fitted = whole.take(rows), model.sensors[name]
        components = fitted._component_names(model.motion)
        sensor = _completed(table, spec.sensors[name], components)
        sensor = _with_place(table, sensor, spec, name)
        units, columns = (
            sensor.to_radians(fitted, model.motion),
            _measured(table, name, sensor, len(components)),
        )
        kinds = [ANGLE if k in fitted._angles() else of_state(own) for k, own in enumerate(components)]
        if sensor.latitude is None:
            z = _quantities(table, columns, kinds, units, notes)
        else:
            z = np.column_stack([table.degrees(column) for column in columns])
        time = _time_column(table, sensor, spec.data, [*columns, *sensor.place_columns])
        if time is not None and not (kept := table.timed(time, np.asarray(np.isnan(z).all(axis=1)))).all():
            table, rows, z = table.take(kept), rows[kept], z[kept]
        t, timed = _times(table, rows, time, spec.data, notes)
        if spec.sensors[name].columns is None and sensor.type in table.frames:
            frames[name] = table.frames[sensor.type]
        notes += table.remarks_on([*columns, *(sensor.std_columns or ())])
        notes += [table.remarks[sensor.type]] if sensor.type in table.remarks else []
        if sensor.latitude is not None:
            notes += check_degrees(table, columns, z)
        for column, empty in zip(columns, np.atleast_1d(np.isnan(z).all(axis=0)), strict=True):
            if empty:
                notes.append(f"Column {quoted(table.name(column))} has no values for sensor {name}.")
        variances = _variances(
            table,
            sensor,
            np.diag(fitted.cov) / fitted.row_scale,
            units,
            kinds if sensor.latitude is None else [LENGTH] * 2,
            columns,
        )
        at = _places(table, name, sensor, fitted, z)
        readings[name] = Readings(
            rows,
            t,
            z,
            variances,
            sensor.latitude is not None,
            at,
            sensor.at_latitude is not None,
            _pointing(fitted, sensor.at_latitude is not None),
        )
        # In a wide file, empty means "not now".
        if (len(spec.sensors) > 1 or spec.controls) and spec.data.sensor is None:
            readings[name] = readings[name].take(np.flatnonzero(~np.isnan(z).all(axis=1)))
        placed = "" if at is None else f"; place from {_named(table, sensor.place_columns)}"
        if (mount := table.offers.get(MOUNT)) and fitted._takes_mount(model.motion) and fitted.mount is None:
            sensor, mounts[name] = sensor.model_copy(update=mount), mount["mount"]
            placed += f"; mount {mount['mount']} from the static transforms"
        if sensor.std_columns or name in mounts or sensor.place_columns != spec.sensors[name].place_columns:
            stating[name] = sensor
        if sensor.std_columns:
            placed += f"; accuracy from {_named(table, sensor.std_columns)}"
        if table.place == "message":
            topics[name] = table.part
        sources.append(f"{name}: {_named(table, columns)}{_of(table, files)}{placed}{timed}")

    _check_frames(whole, frames, spec)
    inputs = None
    if spec.controls is not None:
        table, controls = whole.take(input_rows), spec.controls
        if controls.columns is None:
            if not (usual := usual_columns(table, CONTROLS, model.motion._input_names)):
                raise GatingError(f"[controls] needs columns. {table.describe_columns()}")
            controls = controls.model_copy(update=usual)
        inputs, timed = _inputs(table, input_rows, controls, spec.data, model, notes)
        sources.append(f"{CONTROLS}: {_named(table, controls.columns or [])}{_of(table, files)}{timed}")
    readings = {name: own for name, own in readings.items() if len(own.rows)}
    if all(np.isnan(own.z).all() for own in readings.values()):
        empty = f"{whole.path}: the measured columns hold no values ({'; '.join(sources)})."
        raise GatingError(
            " ".join([empty, *(note for note in dict.fromkeys(notes) if "has no values" not in note)])
        )
    clocks = {own.t.dtype for own in [*readings.values(), inputs] if own is not None and len(own.t)}
    if len(clocks) > 1:
        mixed = f"{whole.path}: some sensors' times are dates and some are not. Use one clock."
        raise GatingError(" ".join([mixed, *dict.fromkeys(notes)]))
    remarks = tuple(dict.fromkeys(notes))
    return Recording(whole, spec.data, readings, tuple(sources), remarks, inputs, stating, topics, mounts)


def _quantities(
    table: Table, columns: list[str | int], kinds: list[Dimension | None], defaults: Any, notes: list[str]
) -> NDArray[np.float64]:
    """In metres, radians and seconds, with a note on what the file's own units changed."""
    given = list(zip(columns, kinds, defaults, strict=True))
    changed = [
        f"{table.name(column)} from {unit.name}"
        for column, kind, default in given
        if (unit := table.unit(column, kind)) and not math.isclose(unit.factor, default)
    ]
    notes += [f"Converted {listed(changed, 20)}. The model is in metres, radians and seconds."] * bool(
        changed
    )
    return np.column_stack([table.quantity(*own) for own in given])


def _pointing(sensor: Any, placed: bool) -> Pointing:
    if sensor._type == "velocity" and len(sensor.cov) > 1:
        return Pointing(vector=True)
    # A landmark's bearing is from the vehicle's heading, and not from north.
    if sensor._type == "heading" or (placed and hasattr(sensor, "compass") and sensor._type != "landmark"):
        return Pointing(angle=sensor._angles()[0], clockwise=sensor.compass)
    return Pointing()


def _check_frames(table: Table, frames: dict[str, str], spec: ModelFile) -> None:
    """With an origin, the user has tied a map to the Earth."""
    found = {own for own in frames.values() if not (own == EARTH and spec.data.origin)}
    if len(found) > 1 or (EARTH in frames.values() and any("odom" in own for own in found)):
        each = listed([f"{name} is in {quoted(own)}" for name, own in frames.items()], 20)
        raise GatingError(
            f"{table.path}: {each}, and no static transform joins those frames. Give wheel odometry as [controls], "
            "or as types speed and turn-rate. If the frames do agree, name the sensors' columns."
        )


def _of(table: Table, files: Sequence[Contents]) -> str:
    """Which file or topic, if there was a choice."""
    names = [own.title if files[1:] else own.part for own in getattr(table, "tables", [table])]
    return f" of {listed(names)}" if any(names) else ""


def _named(table: Table, columns: list[str | int]) -> str:
    return listed([table.name(column) for column in columns], 20)


def _times(
    table: Table,
    rows: NDArray[np.intp],
    time: str | int | None,
    data: DataSpec,
    notes: list[str],
) -> tuple[NDArray[Any], str]:
    """The times of a table that was cut down to ``rows``, and a clause on where they came from."""
    if time is None:
        notes.append("There is no time column, so rows are 1 s apart.")
        return rows.astype(np.float64), ""
    t = table.seconds(time, data.time_unit, data.date_order)
    notes += table.remarks_on([time])
    if (
        not (data.time_unit or table.time_unit(time))
        and len(t)
        and (doubt := doubt_about(t, table.name(time)))
    ):
        notes += [] if looks_like_date(str(table.column(time)[0])) else doubt
    return t, f"; time from {table.name(time)}"


def _inputs(
    table: Table,
    rows: NDArray[np.intp],
    controls: ControlColumns,
    data: DataSpec,
    model: Model,
    notes: list[str],
) -> tuple[Readings, str]:
    """The rows in which the controls are filled in."""
    units, columns = controls.to_radians(model.motion), controls.columns or []
    if len({table.index(column) for column in columns}) < len(units):
        raise GatingError(f"[controls] is given the same column twice: {listed(columns)}.")
    u = _quantities(table, columns, [*map(of_state, model.motion._input_names)], units, notes)
    notes += table.remarks_on(columns)
    filled = np.asarray(~np.isnan(u).all(axis=1))
    for row, place in np.argwhere(np.isnan(u) & filled[:, None])[:1]:
        cause = "leaves the control input incomplete. Fill in all of a row's inputs, or none."
        raise table.fault(row, columns[place], cause)
    t, timed = _times(
        table.take(filled), rows[filled], _time_column(table, controls, data, columns), data, notes
    )
    return Readings(rows[filled], t, u[filled]), timed


def _places(
    table: Table, name: str, sensor: SensorColumns, fitted: Any, z: NDArray[np.float64]
) -> NDArray[np.float64] | None:
    """Each row's place. Every row that holds a reading needs one."""
    if not (columns := sensor.place_columns):
        if "at" in fitted._keys and fitted.at is None:
            raise GatingError(
                f"[sensors.{name}] type {sensor.type!r} needs its place: give at or at_columns."
            )
        return None
    with within(f"[sensors.{name}] cannot take a place of {len(columns)} columns"):
        fitted._arguments(np.zeros((1, len(columns))), name, [])
    at = np.column_stack(
        [
            table.degrees(own) if sensor.at_latitude else table.quantity(own, LENGTH if k < 3 else None)
            for k, own in enumerate(columns)
        ]
    )
    for row, place in np.argwhere(np.isnan(at) & ~np.isnan(z).all(axis=1, keepdims=True))[:1]:
        raise table.fault(
            row,
            columns[place],
            f"leaves a reading of sensor {name} with no place. Fill it in, or remove the reading.",
        )
    if sensor.at_latitude is not None:
        check_degrees(table, columns, at, placeholders=False)
    # A row with no reading borrows a neighbour's place, which changes no estimate.
    return np.array(pd.DataFrame(at).ffill().bfill().fillna(0.0), np.float64)


def _measured(table: Table, name: str, sensor: SensorColumns, size: int) -> list[str | int]:
    columns = sensor.columns
    if sensor.latitude is not None and sensor.longitude is not None:
        columns = [sensor.latitude, sensor.longitude]
    if columns is None:
        raise GatingError(
            f"{table.path}: which columns does sensor {name} measure? Give columns under [sensors.{name}]. "
            + (f"{table.remarks[sensor.type]} " if sensor.type in table.remarks else "")
            + table.describe_columns()
        )
    if len(columns) != size:
        raise GatingError(
            f"sensor {name} measures {counted(size, 'value')} in this model, "
            f"but is given {counted(len(columns), 'column')}. Check ndim under [motion]."
        )
    if len({table.index(column) for column in columns}) < size:
        raise GatingError(f"sensor {name} is given the same column twice: {listed(columns)}.")
    return columns


def _time_column(
    table: Table, sensor: SensorColumns | ControlColumns, data: DataSpec, used: list[str | int]
) -> str | int | None:
    for column in (sensor.time, data.time, table.find(USUAL_NAMES)):
        if column is not None:
            return column
    others = [column for column in (data.by, data.sensor) if column is not None]
    if len(table.names) > len({table.index(column) for column in used}) + table.numbered or others:
        raise GatingError(
            f"{table.path}: which column is the time? Give --time, or time under [data]. "
            + table.describe_columns()
        )
    return None


def _variances(
    table: Table,
    sensor: SensorColumns,
    default: NDArray[np.float64],
    units: NDArray[np.float64],
    kinds: list[Dimension | None],
    measured: list[str | int],
) -> NDArray[np.float64] | None:
    """Each row's variances or, with correlations, its covariance. With no unit of its own, a std has its reading's."""
    if not sensor.std_columns:
        return None
    if len(sensor.std_columns) not in (1, len(default)):
        raise GatingError(f"std_columns needs 1 column or {len(default)}, not {len(sensor.std_columns)}.")
    std = np.column_stack([table.numbers(column) for column in sensor.std_columns])
    for row, place in np.argwhere(std < 0)[:1]:
        cause = "is not a standard deviation. Make it positive, or empty to use the sensor's own."
        raise table.fault(row, sensor.std_columns[place], cause)
    stated = (
        table.unit(own, kind) or table.unit(reading, kind)
        for own, reading, kind in zip(itertools.cycle(sensor.std_columns), measured, kinds)
    )
    factors = [unit.factor if unit else own for unit, own in zip(stated, units, strict=True)]
    variances = np.where(np.isnan(std), default, np.square(np.minimum(std, ABSURD) * factors))
    if not (columns := sensor.correlation_columns):
        return variances
    j, i = np.tril_indices(m := len(default), -1)
    if len(columns) != len(i):
        raise GatingError(f"correlation_columns needs {counted(len(i), 'column')}, not {len(columns)}.")
    r = np.nan_to_num(np.column_stack([table.numbers(column) for column in columns]))
    for row, place in np.argwhere(abs(r) > 1)[:1]:
        raise table.fault(row, columns[place], "is not a correlation, from −1 to 1.")
    cov = variances[:, :, None] * np.eye(m)
    cov[:, i, j] = cov[:, j, i] = r * np.sqrt(variances[:, i]) * np.sqrt(variances[:, j])
    return cov
