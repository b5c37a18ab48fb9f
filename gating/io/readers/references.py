"""From a table of true states to a `Reference` on the measurements' clock and plane."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gating._base import time
from gating._base.printing import counted, listed
from gating.errors import GatingError
from gating.io.formats.model_file import DataSpec, ReferenceColumns
from gating.io.readers import gps_time
from gating.io.readers.fixes import clock_of
from gating.io.readers.geodesy import check_degrees
from gating.io.readers.recording import IDENTITY, Recording, Series
from gating.io.readers.usual import usual_columns
from gating.io.tables import times
from gating.io.tables.numbers import CellError
from gating.io.tables.table import Table, fold
from gating.io.tables.units import ANGLE, of_state
from gating.io.text import quoted
from gating.models import Model
from gating.reference import Reference

_FIX = ("latitude", "longitude")
_TURNING = ("heading", "omega")
_OTHER_NAMES = {"heading": ("yaw",), "omega": ("turn_rate", "yaw_rate")}
_FEW_TWICE = 0.1  # under this share, rows with one time are one object's, unless they lie over a step apart
_HOW = "--reference-columns, or columns under [reference]"


@dataclass(frozen=True, eq=False)
class TruthTable:
    """A reference file's rows. The first two ``values`` are degrees if it is ``geodetic``."""

    table: Table
    t: NDArray[Any]
    values: NDArray[np.float64]
    states: tuple[str, ...]
    geodetic: bool
    variances: list[float] | None
    groups: NDArray[Any] | None
    source: str
    """A sentence on the columns that were read."""
    notes: tuple[str, ...]
    by: str | int | None = None
    """The column that tells targets apart, if the model file names it."""

    def targets(self, series: Series, model: Model) -> pd.DataFrame:
        """The truth for scans, as a table of ``t``, ``target`` and the position."""
        names, table = model.state_names[: model.motion._axes or 2], self.table
        if absent := [name for name in names if name not in self.states]:
            raise GatingError(
                f"{table.path}: no column holds {listed(absent)}. Give {_HOW}. {table.describe_columns()}"
            )
        column = self.by or table.find(["target", "target_id", *IDENTITY])
        if column is None and len(np.unique(self.t)) < len(self.t):
            raise GatingError(
                f"{table.path}: rows share a time, but no column says which target each is. Name it target, or give "
                f"by under [reference]. {table.describe_columns()}"
            )
        groups = np.zeros(len(self.t), object) if column is None else np.array(table.labels(column), object)
        own, parts = replace(self, groups=groups), []
        for name in dict.fromkeys(groups[~np.isnan(self.values).any(axis=1)]):
            found = own._rows_of(replace(series, name=name))
            parts.append(pd.DataFrame(found.values, columns=[*found.states]).assign(t=found.t, target=name))
        self._check_covers(series, np.concatenate([own["t"] for own in parts]))
        return pd.concat(parts, ignore_index=True)

    def _check_covers(self, series: Series, t: NDArray[Any], covers: bool | None = None) -> None:
        """By default it is enough that the spans overlap."""
        stamps = np.concatenate([own.t for own in series.readings.values()])
        if not (t.min() <= stamps.max() and stamps.min() <= t.max() if covers is None else covers):
            whose = "" if self.groups is None else f" of {quoted(series.name)}"
            raise GatingError(
                f"{self.table.path}: the reference{whose} covers no measurement. It has {counted(len(t), 'row')} "
                f"{_span(t)}, and the measurements go {_span(stamps)}. "
                "Check --reference-epoch, or time_unit and epoch under [reference] in a model file. "
                "Long gaps are not bridged, and fewer than ten rows count only at their own times."
            )

    def of(self, series: Series) -> Reference:
        """The truth for one run."""
        reference, stamps = self._rows_of(series), np.concatenate([own.t for own in series.readings.values()])
        self._check_covers(series, reference.t, not np.isnan(reference._at(stamps)[0]).all())
        return reference

    def _rows_of(self, series: Series) -> Reference:
        path, whose = self.table.path, "" if self.groups is None else f" of {quoted(series.name)}"
        rows = np.arange(len(self.t)) if self.groups is None else np.flatnonzero(self.groups == series.name)
        rows = rows[~np.isnan(self.values[rows]).any(axis=1)]
        if not len(rows):
            raise GatingError(f"{path}: no row{whose} has a value for each of {listed(self.states, 20)}.")
        rows = rows[np.argsort(self.t[rows], kind="stable")]
        t, values = self.t[rows], self.values[rows]
        steps, twice = np.linalg.norm(np.diff(values, axis=0), axis=1), t[1:] == t[:-1]
        usual = np.median(steps[~twice]) if twice.sum() < _FEW_TWICE * len(twice) else 0.0
        if (clash := twice & (steps > usual)).any():
            first, second = self.table.lines[rows[clash.argmax() :][:2]]
            raise GatingError(
                f"{path}: lines {first} and {second} give different states for one time. "
                "If they are different objects, give --by. Otherwise remove one."
            )
        if self.geodetic:
            if series.plane is None:
                raise GatingError(
                    f"{path}: the measurements{whose} have no fix to give its degrees an origin."
                )
            J = series.plane.turns(values[:, :2])
            if {"vx", "vy"} <= {*self.states}:
                v = [self.states.index(own) for own in ("vx", "vy")]
                values[:, v] = (J @ values[:, v, None])[..., 0]
            if "heading" in self.states:
                values[:, self.states.index("heading")] += np.arctan2(J[:, 1, 0], J[:, 0, 0])
            values[:, :2] = series.plane.to_metres(values[:, :2])[:, :2]
        return Reference(t, values, self.states, cov=self.variances)


def _span(t: NDArray[Any]) -> str:
    return f"from {time.stamp(t.min())} to {time.stamp(t.max())}"


def read_truth(table: Table, spec: ReferenceColumns, recording: Recording, model: Model) -> TruthTable:
    """Read the columns that ``spec`` names or, if it names none, those with the states' usual names."""
    notes = [f"{table.path}: {note}" for note in table.notes]
    names, data = model.motion._state_names(), recording.data
    on_earth = bool(data.origin) or any(own.fixes() for own in recording.readings.values())
    columns = dict(spec.columns) or _usual(table, spec, model, on_earth, notes)
    if unknown := [key for key in columns if key not in (*names, *_FIX)]:
        raise GatingError(
            f"the reference is given a column for {quoted(unknown[0])}, but the states are {listed(names, 20)}."
        )
    if geodetic := bool(columns.keys() & _FIX):
        if len(names) < 2 or not columns.keys() >= {*_FIX} or columns.keys() & names[:2]:
            raise GatingError("the reference needs latitude and longitude together, in place of x and y.")
        if not on_earth:
            raise GatingError(
                f"{table.path} is in latitude and longitude, but the measurements are not. "
                "Give origin under [data]: the [latitude, longitude] at which x and y are 0."
            )
    elif on_earth and not data.origin and columns.keys() & names[:2]:
        raise GatingError(
            f"{table.path} is in metres, but the measurements are in latitude and longitude. "
            "Give origin under [data]: the [latitude, longitude] at which its x and y are 0."
        )
    keys = [key for key in (*_FIX, *names) if key in columns]
    if len({table.index(columns[key]) for key in keys}) < len(keys):
        raise GatingError(f"the reference is given the same column twice: {listed([*columns.values()], 20)}.")
    values = np.column_stack([_values(table, spec, key, columns[key]) for key in keys])
    if clock := spec.time or table.find(times.USUAL_NAMES):
        kept = table.timed(clock, np.asarray(np.isnan(values).all(axis=1)))
        table, values = table.take(kept), values[kept]
    for place in np.flatnonzero(np.isnan(values).all(axis=0))[:1]:
        raise GatingError(
            f"{table.path}: column {quoted(table.name(columns[keys[place]]))} has no values. "
            f"Name the columns to use: {_HOW}."
        )
    if geodetic:
        notes += check_degrees(table, [columns[key] for key in _FIX], values[:, :2])
    if len(partial := table.lines[np.isnan(values).any(axis=1)]):
        notes.append(
            f"{table.path}: rows with a missing value were left out: line {listed(partial.tolist())}."
        )
    states = (*names[:2], *keys[2:]) if geodetic else tuple(keys)
    if not spec.columns and (
        absent := [name for name in names[: model.motion._axes or 0] if name not in states]
    ):
        notes.append(f"{table.path}: no column holds {listed(absent)}, so the reference leaves that out.")
    t, column = _on_one_clock(table, spec, recording, notes)
    notes += table.remarks_on([column, *columns.values()])
    _check_clock(table, t, next(iter(recording.readings.values())).t)
    groups = None
    if data.by is not None:
        groups = np.array(table.labels(spec.by or recording.table.name(data.by)), object)
    read = listed([table.name(columns[key]) for key in keys], 20)
    source = f"reference: {listed(states, 20)} from {read}; time from {column}"
    return TruthTable(
        table, t, values, states, geodetic, _variances(spec, states), groups, source, tuple(notes), spec.by
    )


def _usual(
    table: Table, spec: ReferenceColumns, model: Model, on_earth: bool, notes: list[str]
) -> dict[str, str | int]:
    names, axes = model.motion._state_names(), model.motion._axes or 0
    found: dict[str, Any] = {name: table.find([fold(name), *_OTHER_NAMES.get(name, ())]) for name in names}
    found |= zip(names[:axes], usual_columns(table, "position").get("columns", ()), strict=False)
    fix = table.find(["lat", "latitude"]), table.find(["lon", "lng", "long", "longitude"])
    if "position" in table.offers:  # its other columns may be in another frame
        found = {name: found[name] for name in names[:axes]}
    if all(fix) and len(names) > 1 and (on_earth or not found[names[0]]):
        found |= dict.fromkeys(names[:2]) | dict(zip(_FIX, fix, strict=True))
    for name in _TURNING if all(fix) and spec.compass is None else ():
        if column := found.pop(name, None):
            notes.append(
                f"{table.path}: column {quoted(column)} was not used, since it may run clockwise. "
                "Give compass = true or false under [reference]."
            )
    if not any(found.values()):
        raise GatingError(
            f"{table.path}: which columns hold {listed(names, 20)}? Give {_HOW}. {table.describe_columns()}"
        )
    return {name: column for name, column in found.items() if column}


def _values(table: Table, spec: ReferenceColumns, state: str, column: str | int) -> NDArray[np.float64]:
    """A column in the model's units. A compass runs clockwise from north."""
    if state in _FIX:
        return table.degrees(column)
    values = table.quantity(
        column, of_state(state), np.pi / 180 if spec.degrees and state in _TURNING else 1.0
    )
    if state == "omega" and not spec.degrees and (unit := table.unit(column, ANGLE)):  # as in yaw_rate_deg
        values = values * unit.factor
    if state not in _TURNING:
        return values
    return (np.pi / 2 if state == "heading" else 0.0) - values if spec.compass else values


def _variances(spec: ReferenceColumns, states: tuple[str, ...]) -> list[float] | None:
    if spec.std is None:
        return None
    std = (
        spec.std
        if isinstance(spec.std, dict)
        else dict.fromkeys({*states} & {"x", "y", "z"} or states, spec.std)
    )
    if unknown := [name for name in std if name not in states]:
        raise GatingError(
            f"[reference] std has {quoted(unknown[0])}, but the reference holds {listed(states, 20)}."
        )
    return [std.get(name, 0.0) * std.get(name, 0.0) for name in states]


def _on_one_clock(
    table: Table, spec: ReferenceColumns, recording: Recording, notes: list[str]
) -> tuple[NDArray[Any], str]:
    """The times and their column, moved between GPS time and UTC if both files tell which they keep."""
    clock: str | None
    first = next(iter(recording.readings.values()))
    told = spec.time or spec.epoch or table.find(times.USUAL_NAMES) or not time.is_date(first.t)
    if not told and (week := gps_time.week_columns(table)):
        t, column, clock = gps_time.from_week(table, *week), week[1], gps_time.GPST
    else:
        t, column = _times(table, spec, recording.data)
        clock = clock_of(table, t)
        week = None
    wanted = clock_of(recording.table.take(first.rows), first.t)
    if clock and wanted and clock != wanted:
        notes.append(f"{table.path}: its times were moved from {clock} to {wanted}, the measurements' clock.")
        return gps_time.converted(t, clock, wanted), column
    if week and not wanted:
        notes.append(f"{table.path}: its times are GPS time, and the measurements' were taken to be so too.")
    return t, column


def _times(table: Table, spec: ReferenceColumns, data: DataSpec) -> tuple[NDArray[Any], str]:
    """The times, and the name of their column. What the file leaves open is as for the measurements."""
    shared = table.find([fold(data.time)]) if isinstance(data.time, str) else None
    if (column := spec.time or shared or table.find(times.USUAL_NAMES)) is None:
        raise GatingError(
            f"{table.path}: which column is the time? Give --reference-columns time=COLUMN, "
            f"or time under [reference]. {table.describe_columns()}"
        )
    name = table.name(column)
    unit = spec.time_unit or table.time_unit(column) or data.time_unit
    t = table.seconds(column, unit, spec.date_order or data.date_order)
    if spec.epoch is None:
        return t, name
    if time.is_date(t):
        raise GatingError(f"{table.path}: column {quoted(name)} holds dates, so it takes no epoch.")
    try:
        epoch = times.from_dates([str(spec.epoch)], None)
    except CellError:
        epoch = np.empty(0)
    if not time.is_date(epoch):
        raise GatingError(
            f"the reference's epoch should be a date like 2024-01-31, not {quoted(spec.epoch)}."
        )
    return time.earlier(epoch, -t), name


def _check_clock(table: Table, t: NDArray[Any], measured: NDArray[Any]) -> None:
    if time.is_date(t) and not time.is_date(measured):
        raise GatingError(
            f"{table.path}: its times are dates, {_span(t)}, but the measurements' are seconds, "
            f"{_span(measured)}. Put both on one clock."
        )
    if time.is_date(measured) and not time.is_date(t):
        raise GatingError(
            f"{table.path}: its times are seconds, {_span(t)}, but the measurements' are dates. "
            "Give the date at which they are 0: --reference-epoch, or epoch under [reference]."
            + " A spreadsheet's dates take time_unit = 'd' and epoch = 1899-12-30 there."
            * bool(times.doubt_about(t, "t"))
        )
