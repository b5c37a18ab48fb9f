"""The model file: a model, and where in a table its measurements are."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from gating._base.printing import listed
from gating.errors import GatingError
from gating.gate import Gate
from gating.gaussian import Gaussian
from gating.io.formats.documents import Document, Section, read_document, within
from gating.io.formats.schemas import (
    SWITCHING,
    GateSpec,
    GaussianSpec,
    Margin,
    Method,
    MotionSpec,
    Positive,
    SensorSpec,
    Spread,
    TrackerSpec,
    expecting,
)
from gating.models import Model
from gating.models.motions.base import BaseMotion

Column = Annotated[str | int, expecting("a column's name or position")]
Label = Annotated[str | int, expecting("text or a whole number")]
TimeUnit = Literal["s", "ms", "us", "ns", "min", "h", "d"]

"""The usual label of a long table's rows of control input."""
_TURN_RATES = ("omega", "turn_rate")


def _radians(names: Sequence[str], angles: Sequence[int] = ()) -> NDArray[np.float64]:
    """The factors that take angles and rates of turn from degrees, and leave the rest alone."""
    return np.array(
        [np.pi / 180 if i in angles or name in _TURN_RATES else 1.0 for i, name in enumerate(names)]
    )


class DataSpec(Section):
    """``[data]``."""

    time: Column | None = None
    time_unit: TimeUnit | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    by: Column | None = None
    sensor: Column | None = None
    skip_held: bool = False
    origin: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.origin and not (abs(self.origin[0]) <= 90 and -180 <= self.origin[1] <= 360):
            raise ValueError(f"origin should be [latitude, longitude] in degrees, not {self.origin}.")
        return self


class SensorColumns(SensorSpec):
    """``[sensors.NAME]``, with the columns that feed it."""

    columns: list[Column] | None = None
    latitude: Column | None = None
    longitude: Column | None = None
    at_columns: Annotated[list[Column], Field(min_length=2)] | None = None
    at_latitude: Column | None = None
    at_longitude: Column | None = None
    std_columns: list[Column] | None = None
    correlation_columns: list[Column] | None = None
    row_scale: Positive = 1.0
    degrees: bool = False
    time: Column | None = None
    label: Label | None = None
    topic: str | None = None
    file: str | None = None

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("needs latitude and longitude together.")
        if self.latitude is not None and (self.columns is not None or not self.kind._geodetic):
            raise ValueError("takes latitude and longitude only for type 'position', in place of columns.")
        if (self.at_latitude is None) != (self.at_longitude is None):
            raise ValueError("needs at_latitude and at_longitude together.")
        if self.place_columns and "at" not in self.kind._keys and self.type != "position":
            raise ValueError(f"type {self.type!r} has no place to read from columns.")
        if (
            sum(
                key is not None
                for key in (self.at_columns, self.at_latitude, (self.model_extra or {}).get("at"))
            )
            > 1
        ):
            raise ValueError(
                "takes its place from only one of at, at_columns, and at_latitude with at_longitude."
            )
        return self

    @property
    def place_columns(self) -> list[str | int]:
        """The columns that hold each row's place, if any do."""
        return self.at_columns or [own for own in (self.at_latitude, self.at_longitude) if own is not None]

    def to_radians(self, sensor: Any, motion: BaseMotion) -> NDArray[np.float64]:
        """What to multiply a row of values by."""
        names = sensor._component_names(motion)
        return _radians(names, sensor._angles()) if self.degrees else np.ones(len(names))

    def build(self, motion: BaseMotion) -> Any:
        """The sensor model, in radians."""
        sensor = super().build(motion)
        if self.degrees:
            scale = self.to_radians(sensor, motion)
            if not (angular := np.count_nonzero(scale != 1)):
                raise GatingError(f"type {self.type!r} has no bearing to be in degrees.")
            if (sensor._stated_width() or angular) != len(scale):
                raise GatingError(
                    f"with degrees, std or cov needs a value for each of the {len(scale)} components."
                )
            if self.cov is None:
                sensor = replace(sensor, std=sensor.std * scale, cov=None)
            else:
                square = np.outer(scale, scale) if np.ndim(self.cov) == 2 else np.square(scale)
                sensor = replace(sensor, cov=sensor.cov * square)
            sensor = replace(sensor, std=None, **self._errors_in_radians(sensor, scale))
        return replace(sensor, std=None, row_scale=self.row_scale)

    def _errors_in_radians(self, sensor: Any, units: NDArray[np.float64]) -> dict[str, Any]:
        def converted(key: str, value: Any) -> Any:
            if np.ndim(value) == 0 and not (value and np.ptp(units)):
                return value * float(units[0])
            if np.shape(value) != units.shape:
                raise GatingError(
                    f"with degrees, {key} needs a value for each of the {len(units)} components."
                )
            return value * units

        wander = sensor.wander and replace(sensor.wander, std=converted("std of wander", sensor.wander.std))
        return {"offset": converted("offset", sensor.offset), "wander": wander}


class ControlColumns(Section):
    """``[controls]``: the columns that hold the motion's input."""

    columns: Annotated[list[Column], Field(min_length=1)] | None = None
    degrees: bool = False
    time: Column | None = None
    label: Label | None = None
    topic: str | None = None
    file: str | None = None

    def to_radians(self, motion: BaseMotion) -> NDArray[np.float64]:
        """What to multiply a row of inputs by. Refuses a motion that they do not fit."""
        names = motion._input_names
        if not names:
            raise GatingError(f"[controls] motion type {motion._type or SWITCHING!r} takes no control input.")
        if self.columns is not None and len(self.columns) != len(names):
            raise GatingError(
                f"[controls] needs a column for each input ({listed(names)}), but has {len(self.columns)}."
            )
        return _radians(names) if self.degrees else np.ones(len(names))


class ReferenceColumns(Section):
    """``[reference]``: how to read the table that ``--reference`` gives."""

    columns: dict[str, Column] = Field(default={})
    """By state, or by ``latitude`` and ``longitude``."""
    topic: str | None = None
    time: Column | None = None
    time_unit: TimeUnit | None = None
    epoch: Annotated[str | datetime | date, expecting("a date, such as 2024-01-31")] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    by: Column | None = None
    degrees: bool | None = None
    compass: bool | None = None
    std: (
        Annotated[
            Spread | dict[str, Spread], expecting("a number, or a table of numbers by state, none negative")
        ]
        | None
    ) = None


class ModelFile(Document):
    """Everything that a model file may hold."""

    format: Literal[1] = 1
    method: Method = "extended"
    margin: Margin = 1.0
    motion: MotionSpec
    sensors: Annotated[dict[str, SensorColumns], Field(min_length=1)]
    controls: ControlColumns | None = None
    data: DataSpec = DataSpec()
    reference: ReferenceColumns = ReferenceColumns()
    prior: GaussianSpec | None = None
    gate: GateSpec | None = None
    tracker: TrackerSpec = TrackerSpec()

    def build_model(self) -> Model:
        """The motion and the sensors."""
        return self.motion.with_sensors(self.sensors, self.method, self.margin)

    def views(self) -> dict[str, Any] | None:
        """Each sensor's field of view, in radians, if any has one."""
        views, model = {}, self.build_model()
        for name, sensor in model.sensors.items():
            if (view := (own := self.sensors[name]).field_of_view) is not None:
                if own.degrees and len(view) != len(sensor.cov):
                    raise GatingError(
                        f"field_of_view of sensor {name!r} needs [low, high] for each component."
                    )
                views[name] = (
                    np.transpose(view or 0) * (own.to_radians(sensor, model.motion) if own.degrees else 1.0)
                ).T
        return views or None

    def build_prior(self, model: Model) -> Gaussian | None:
        """The state at the first time, if the file gives it."""
        with within("[prior]"):
            return self.prior.build(model) if self.prior else None

    def build_gate(self) -> Gate | None:
        """The gate, if the file asks for one."""
        return self.gate.build() if self.gate else None


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model from a TOML file.

    Parameters
    ----------
    path : path-like
        A file with a ``[motion]`` table and at least one ``[sensors.NAME]`` table.

    Returns
    -------
    Model
        Its sensors keep the file's names. Angles are in radians, whatever the file uses.

    Raises
    ------
    GatingError
        Naming the file and the key at fault.
    """
    document = read_document(Path(path), ModelFile)
    with within(path):
        return document.build_model()
