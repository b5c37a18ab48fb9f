"""Each sensor's rows of a file, as one series or as one for each vehicle."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gating._base.printing import counted, listed
from gating._base.time import stamp
from gating.controls import Controls
from gating.errors import GatingError
from gating.io.formats.model_file import DataSpec, SensorColumns
from gating.io.readers.clock import reset_in
from gating.io.readers.geodesy import REACH, LocalPlane
from gating.io.tables.table import Table
from gating.io.text import quoted
from gating.measurements import Measurements

# Usual names of a column that tells targets apart.
IDENTITY = ("mmsi", "icao24", "id", "track", "track_id", "target", "vehicle", "vehicle_id", "ship")
_SLIGHT = 1e-3  # a turn, in radians, that changes no covariance enough to matter
_APART = (
    5.0  # objects differ if the steps from one's row to another's are this many times those of each alone
)


class Pointing(NamedTuple):
    """Which of a sensor's components are measured from the local north: the first two, or one ``angle``."""

    vector: bool = False
    angle: int | None = None
    clockwise: bool = False


@dataclass(frozen=True, eq=False)
class Readings:
    """One sensor's rows. ``rows`` index the table; ``z`` is in degrees while ``geodetic``."""

    rows: NDArray[np.intp]
    t: NDArray[Any]
    z: NDArray[np.float64]
    variances: NDArray[np.float64] | None = None
    geodetic: bool = False
    at: NDArray[np.float64] | None = None
    """Each row's place, in degrees while ``at_geodetic``."""
    at_geodetic: bool = False
    pointing: Pointing = Pointing()  # noqa: RUF009

    def turned(self, J: NDArray[np.float64]) -> Readings:
        """From each row's own east and north into the plane, by `LocalPlane.turns`."""
        z, cov, (vector, angle, clockwise) = self.z.copy(), self.variances, self.pointing
        if vector:
            z[:, :2] = np.where(
                np.isnan(z[:, :2]).any(axis=1, keepdims=True), z[:, :2], (J @ z[:, :2, None])[..., 0]
            )
        if angle is not None:
            z[:, angle] += np.arctan2(J[:, 1, 0] - J[:, 0, 1], J[:, 0, 0] + J[:, 1, 1]) * (
                -1 if clockwise else 1
            )
        if cov is not None and angle is None and abs(J - np.eye(2)).max(initial=0) > _SLIGHT:
            whole = np.tile(np.eye(z.shape[1]), (len(z), 1, 1))
            whole[:, :2, :2] = J
            cov = whole @ (cov if cov.ndim == 3 else cov[:, :, None] * np.eye(z.shape[1])) @ whole.mT
        return replace(self, z=z, variances=cov)

    def take(self, which: NDArray[Any]) -> Readings:
        """Some of the rows."""
        variances, at = (None if own is None else own[which] for own in (self.variances, self.at))
        return replace(
            self, rows=self.rows[which], t=self.t[which], z=self.z[which], variances=variances, at=at
        )

    def fixes(self) -> list[NDArray[np.float64]]:
        """Whatever is still latitude and longitude."""
        return [self.z] if self.geodetic else [self.at] if self.at is not None and self.at_geodetic else []

    def fresh(self) -> Readings:
        """Without the rows that repeat the reading before them in time."""
        order = np.argsort(self.t, kind="stable")
        order = order[~np.isnan(self.z[order]).all(axis=1)]
        values = self.z if self.at is None else np.hstack([self.z, self.at])
        now, before = values[order[1:]], values[order[:-1]]
        held = ((now == before) | (np.isnan(now) & np.isnan(before))).all(axis=1)
        return self.take(np.delete(np.arange(len(self.t)), order[1:][held]))


@dataclass(frozen=True, eq=False)
class Series:
    """The rows of one ship or vehicle, or of the whole file, in the model's units."""

    name: str | None
    table: Table
    readings: dict[str, Readings]
    plane: LocalPlane | None
    notes: tuple[str, ...]
    controls: Controls | None = None

    def __len__(self) -> int:
        return sum(len(own.rows) for own in self.readings.values())

    def measurements(self) -> Measurements:
        """The rows as the filter takes them, with their lines in the file."""
        found = self.readings.items()
        if (identity := None if self.name else self.table.find(IDENTITY)) is not None:
            labels = pd.factorize(np.array(self.table.text(identity), object))[0]
            if any(_are_apart(own, labels[own.rows]) for own in self.readings.values()):
                raise GatingError(
                    f"column {identity} names {labels.max() + 1:,} objects, whose rows do not make one path. "
                    f"Give --by {identity}, or in Python read each one's rows apart."
                )
        for own in self.readings.values() if identity is None else ():
            if (row := reset_in(own.t, own.z, own.at)) is not None:
                table = self.table.take(own.rows[row : row + 1])
                raise GatingError(
                    f"at {table.place} {table.lines[0]}{f' of {table.title}' * (table.title != self.table.title)} "
                    f"the time goes back from {stamp(own.t[row - 1])} to {stamp(own.t[row])}, and the rows after it "
                    "do not fit between those before. The clock was set back, or they are another run or vehicle. "
                    "Split the file there, or add a column that tells the runs apart and give --by."
                )
        return Measurements(
            {name: (own.t, own.z) for name, own in found},
            cov={name: own.variances for name, own in found if own.variances is not None},
            args={name: list(own.at) for name, own in found if own.at is not None},
            lines={name: self.table.lines[own.rows] for name, own in found},
            controls=self.controls,
            origin=(self.plane.latitude, self.plane.longitude) if self.plane else None,
        )


@dataclass(frozen=True, eq=False)
class Recording:
    """A whole table's measurements, with a sentence for each sensor on the columns that were read."""

    table: Table
    data: DataSpec
    readings: dict[str, Readings]
    sources: tuple[str, ...]
    notes: tuple[str, ...]
    inputs: Readings | None = None
    """The rows of control input."""
    completed: dict[str, SensorColumns] = field(default_factory=dict)
    """The sections of the sensors whose rows state their own accuracy or place, with their columns filled in."""
    topics: dict[str, str] = field(default_factory=dict)
    """Of the sensors that were read from a bag."""
    mounts: dict[str, list[float]] = field(default_factory=dict)
    """What a bag's static transforms give for the position sensors that have none."""

    @property
    def stating(self) -> bool:
        """Whether some sensor's rows state their accuracy."""
        return any(own.std_columns for own in self.completed.values())

    def whole(self) -> Series:
        """All rows as one series."""
        return self._driven(self._series(None, self.readings), self.inputs)

    def doubt_about_identity(self, advice: str | None = None) -> tuple[str, ...]:
        """A note, if a column suggests that the rows are of several objects."""
        column = self.table.find(IDENTITY)
        if (
            column is None
            or not 1 < (count := len(set(self.table.text(column)) - {""})) <= len(self.table) / 2
        ):
            return ()
        return (
            f"Column {column} has {count:,} values. If they are different objects, {advice or f'give --by {column}'}.",
        )

    def split(self, by: str | int) -> Iterator[Series]:
        """A series for each value of a column, in order of first appearance."""
        codes, names = pd.factorize(np.array(self.table.labels(by), object))
        groups = {
            sensor: pd.Series(own.rows).groupby(codes[own.rows]).indices
            for sensor, own in self.readings.items()
        }
        for code in range(len(names)):
            own = {
                s: self.readings[s].take(np.asarray(rows[code])) for s, rows in groups.items() if code in rows
            }
            if own:
                inputs = self.inputs and self.inputs.take(codes[self.inputs.rows] == code)
                yield self._driven(self._series(str(names[code]), own), inputs)

    def _driven(self, series: Series, inputs: Readings | None) -> Series:
        if inputs is None:
            return series
        if not len(inputs.rows):
            whose = "" if series.name is None else f" of {quoted(series.name)}"
            raise GatingError(f"{self.table.path}: no row{whose} holds the inputs that [controls] names.")
        notes = series.notes
        if (inputs.t[1:] < inputs.t[:-1]).any():
            notes += ("The controls were not in time order, and were sorted.",)
            inputs = inputs.take(np.argsort(inputs.t, kind="stable"))
        return replace(series, controls=Controls(inputs.t, inputs.z), notes=notes)

    def _series(self, name: str | None, readings: dict[str, Readings]) -> Series:
        notes = []
        if self.data.skip_held:
            given, readings = readings, {sensor: own.fresh() for sensor, own in readings.items()}
            if held := sum(len(given[sensor].t) - len(own.t) for sensor, own in readings.items()):
                notes.append(f"Left out {counted(held, 'held reading')}.")
        fixes = np.concatenate([np.empty((0, 2)), *(f for own in readings.values() for f in own.fixes())])
        fixes = fixes[np.isfinite(fixes).all(axis=1)]
        if not len(fixes) and not self.data.origin:
            blank = {s: replace(own, z=own.z * np.nan) for s, own in readings.items() if own.geodetic}
            return Series(name, self.table, readings | blank, None, tuple(notes))
        plane = LocalPlane(*self.data.origin) if self.data.origin else LocalPlane.amid(fixes)
        readings = {sensor: _in_plane(own, readings, plane) for sensor, own in readings.items()}
        local, far = dict(readings), []
        for sensor, own in readings.items():
            for degrees in own.fixes():
                metres = plane.to_metres(degrees)
                if own.geodetic:
                    local[sensor] = replace(own, z=metres[:, :2], geodetic=False)
                else:
                    local[sensor] = replace(own, at=metres[:, :2], at_geodetic=False)
                far += self.table.lines[own.rows[np.linalg.norm(metres, axis=1) > REACH]].tolist()
        if far:
            notes.append(
                f"Over {REACH / 1000:g} km from the origin, where local metres are distorted: line {listed(far)}."
            )
        return Series(name, self.table, local, plane, tuple(notes))


def _are_apart(own: Readings, labels: NDArray[Any]) -> bool:
    """Whether rows in time order leap between objects. Rows from places of their own, as from anchors, may."""
    order = np.argsort(own.t, kind="stable")
    order = order[np.isfinite(own.z[order]).all(axis=1)]
    grouped = order[np.argsort(labels[order], kind="stable")]
    between, within = (
        np.linalg.norm(np.diff(own.z[rows], axis=0), axis=1)[(np.diff(labels[rows]) != 0) == leaps]
        for rows, leaps in ((order, True), (grouped, False))
    )
    return own.at is None and len(between) > 0 < len(within) and np.median(between) > _APART * within.mean()


def _in_plane(own: Readings, readings: dict[str, Readings], plane: LocalPlane) -> Readings:
    """A velocity or a heading is taken where the latest fix was, and a bearing where its sensor stood."""
    source = own if own.fixes() else next((each for each in readings.values() if each.geodetic), None)
    points = own.pointing != Pointing() and (own.at is None or own.at_geodetic)
    if source is None or not (points or (own.geodetic and own.variances is not None)):
        return own
    (fixes,) = source.fixes()
    if not len(known := np.flatnonzero(np.isfinite(fixes).all(axis=1))):
        return own
    known = known[np.argsort(source.t[known], kind="stable")]
    nearest = known[(np.searchsorted(source.t[known], own.t, "right") - 1).clip(0)]
    if source is own:
        nearest[known] = known
    return own.turned(plane.turns(fixes[nearest]))
