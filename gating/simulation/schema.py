"""The scenario file. It holds data only."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gating.io.formats.documents import Document, Section
from gating.io.formats.model_file import SensorColumns
from gating.io.formats.schemas import (
    Covariance,
    Deviations,
    GateSpec,
    GaussianSpec,
    Margin,
    Matrix,
    Method,
    MotionSpec,
    Numbers,
    OutliersSpec,
    Positive,
    SensorSpec,
    Spread,
    Tau,
    TrackerSpec,
)
from gating.models.motions.base import BaseMotion

Share = Annotated[float, Field(ge=0, le=1)]


class _Spell(Section):
    """Something that holds from ``start`` up to ``end``, in seconds."""

    start: float = 0.0
    end: float | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.end is not None and self.end <= self.start:
            raise ValueError("end must come after start.")
        return self

    def holds(self, t: float) -> bool:
        return self.start <= t and (self.end is None or t < self.end)


class Turn(_Spell):
    degrees_per_second: float


class Input(Section):
    """A control input, which holds from ``start`` until the next."""

    start: float = 0.0
    u: list[float]


class Target(Section):
    """``[[targets]]``."""

    state: list[float]
    count: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    spread: list[Spread] | None = None
    birth: float = 0.0
    death: float | None = None
    turns: list[Turn] = Field(default=[])
    inputs: list[Input] = Field(default=[])
    input_period: Positive | None = None

    @model_validator(mode="after")
    def _check_life(self) -> Self:
        if self.death is not None and self.death <= self.birth:
            raise ValueError("death must come after birth.")
        starts = [own.start for own in self.inputs]
        if starts and (starts != sorted(set(starts)) or starts[0] > min(self.birth, 0)):
            raise ValueError(
                "inputs must be in order of start, and the first must hold from time 0 and from birth."
            )
        if self.input_period and not starts:
            raise ValueError("input_period needs inputs.")
        return self


class Sensor(SensorSpec):
    """``[sensors.NAME]``."""

    period: Positive = 1.0
    first_scan: Spread | None = None
    detection_probability: Annotated[float, Field(gt=0, le=1)] = 1.0
    clutter: Spread = 0.0
    places: Matrix | None = None
    """Values of ``at``, which its scans take in turn."""
    velocity: Annotated[list[float], Field(min_length=2, max_length=3)] | None = None
    """Of its platform, which is at ``at`` at time 0."""
    turns: list[Turn] = Field(default=[])
    latency: Deviations = 0.0
    """The seconds from a scan's stamp to its arrival, or the least and the most of them."""
    degrees: bool = False

    def as_in_a_model_file(self) -> SensorColumns:
        table = self.model_dump(exclude_unset=True, exclude=set(SCANNING))
        return SensorColumns.model_validate(table | {"offset": self.reading_offset})

    def build(self, motion: BaseMotion) -> Any:
        """The sensor model, in radians."""
        return self.as_in_a_model_file().build(motion) if self.degrees else super().build(motion)

    @property
    def start(self) -> float:
        """The time of its first scan, which ``offset`` also gives if it is one number."""
        return self.first_scan or (0.0 if isinstance(self.offset, list) else self.offset)

    @property
    def reading_offset(self) -> float | list[float]:
        return self.offset if isinstance(self.offset, list) else 0.0

    @model_validator(mode="after")
    def _check_offset(self) -> Self:
        number = "offset" in self.model_fields_set and not isinstance(self.offset, list)
        if number and (self.first_scan is not None or self.start < 0):
            raise ValueError(
                "offset as one number is the time of the first scan, so it cannot be negative or stand beside "
                "first_scan. For an offset of the readings, give a list with a value for each component."
            )
        return self

    @model_validator(mode="after")
    def _check_view(self) -> Self:
        if self.clutter and self.field_of_view is None:
            raise ValueError("clutter needs a field_of_view to fall in.")
        if self.places is not None:
            if "at" not in self.kind._keys:
                raise ValueError(f"type {self.type!r} takes no places.")
            if not self.places or "at" in (self.model_extra or {}):
                raise ValueError("takes either at, or places with at least one.")
        return self

    @model_validator(mode="after")
    def _check_platform(self) -> Self:
        if self.velocity is not None and "at" not in self.kind._keys:
            raise ValueError(f"type {self.type!r} has no place, so it takes no velocity.")
        if self.velocity is not None and self.places is not None:
            raise ValueError("takes either velocity or places.")
        if self.turns and self.velocity is None:
            raise ValueError("turns need a velocity.")
        if isinstance(self.latency, list) and (len(self.latency) != 2 or self.latency[0] > self.latency[1]):
            raise ValueError("latency should be a number of seconds, or [least, most].")
        return self


SCANNING = frozenset(Sensor.model_fields.keys() - SensorColumns.model_fields.keys()) | {"field_of_view"}
"""A sensor's keys that say how it scans, and are no part of its model."""

_FAULT_KEYS = {
    "Q": {"factor"},
    "R": {"factor"},
    "bias": {"offset"},
    "place": {"offset"},
    "outliers": {"share", "sigmas"},
    "delay": {"delay"},
    "scale": {"scale"},
    "wander": {"std", "tau"},
}


class Fault(_Spell):
    """``[[faults]]``: a way in which the world differs from the model."""

    type: Literal["Q", "R", "bias", "place", "outliers", "delay", "scale", "wander"]
    sensor: str | None = None
    factor: Spread = 1.0
    offset: list[float] = Field(default=[])
    share: Share = 0.0
    sigmas: Spread = 0.0
    delay: float = 0.0
    scale: Numbers = 1.0
    std: Deviations = 0.0
    tau: Tau = 1.0

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.type == "Q" and self.sensor is not None:
            raise ValueError("type 'Q' is a fault of the motion, and takes no sensor.")
        needed = _FAULT_KEYS[self.type]
        if self.model_fields_set - {"type", "start", "end", "sensor"} != needed:
            raise ValueError(
                f"type {self.type!r} needs {' and '.join(sorted(needed))}, and no other type's keys."
            )
        if self.type == "place" and (self.sensor is None or len(self.offset) not in (2, 3)):
            raise ValueError("type 'place' needs a sensor, and an offset of [x, y] or [x, y, z].")
        return self


class Tracker(TrackerSpec):
    """``[tracker]``. With ``scores``, it is told each sensor's true Pd and clutter density."""

    scores: bool = False

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        if self.scores and (self.detection_probability or self.clutter_density):
            raise ValueError(
                "takes scores = true, or detection_probability with clutter_density, but not both."
            )
        return self


class Metrics(Section):
    cutoff: Positive = 20.0
    order: Annotated[float, Field(ge=1, le=10)] = 2.0


Metric = Literal["gospa", "localisation", "missed", "false", "ospa", "switches", "rmse", "nees"]


class Expected(Section):
    """``[expected]``: the verdict that most runs should get, and bounds on the metrics."""

    by: Literal["check", "diagnose"] = "check"
    status: Literal["consistent", "inconsistent", "inconclusive"] | None = None
    at_most: dict[Metric, float] = Field(default_factory=dict)
    at_least: dict[Metric, float] = Field(default_factory=dict)
    cause: (
        Literal[
            "q_too_small", "q_too_large", "r_too_small", "r_too_large", "overconfident", "underconfident",
            "correlated", "bias", "outliers", "lockout", "drift", "delay", "wander", "duplicate", "mount", "sign",
            "misregistration", "blind", "manoeuvres", "narrow_gate",
        ]
        | None
    ) = None  # fmt: skip


class Noise(Section):
    """``[filters.NAME.sensors.NAME]``: what a filter believes of a sensor, in the sensor's own units."""

    std: Deviations | None = None
    cov: Covariance | None = None
    outliers: OutliersSpec | None = None


class Filter(Section):
    """``[filters.NAME]``. What it leaves out is as in the rest of the file, which alone makes the world."""

    method: Method | None = None
    margin: Margin | None = None
    motion: MotionSpec | None = None
    sensors: dict[str, Noise] = Field(default={})
    gate: GateSpec | None = None
    tracker: dict[str, Any] = Field(default={})


class ScenarioFile(Document):
    format: Literal[1] = 1
    description: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    duration: Positive
    unit: str = "m"
    """Of length. It labels pictures, and changes no number."""
    method: Method = "extended"
    margin: Margin = 1.0
    motion: MotionSpec
    sensors: Annotated[dict[str, Sensor], Field(min_length=1)]
    targets: Annotated[list[Target], Field(min_length=1)]
    faults: list[Fault] = Field(default=[])
    prior: GaussianSpec | None = None
    gate: GateSpec | None = None
    tracker: Tracker | None = None
    filters: dict[str, Filter] = Field(default={})
    metrics: Metrics = Metrics()
    expected: Expected | None = None

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        starts = [("fault", fault.start) for fault in self.faults] + [
            ("birth", own.birth) for own in self.targets
        ]
        starts += [("change of input", piece.start) for own in self.targets for piece in own.inputs]
        for what, start in starts + [("turn", turn.start) for own in self.targets for turn in own.turns]:
            if start >= self.duration:
                raise ValueError(f"a {what} at {start:g} s comes after the duration of {self.duration:g} s.")
        return self
