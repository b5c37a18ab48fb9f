"""What an autopilot's log says besides its innovations: its parameters, and what happened when."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from gating._base.arguments import Bools, Floats
from gating._base.notes import About, Note

NOT_IN_USE = Note("It was not in use.", About.DISUSE)
Kind = Literal["armed", "disarmed", "takeoff", "landing", "reset", "warning", "change"]


@dataclass(frozen=True)
class Knob:
    """A parameter that sets a source's noise or gate."""

    name: str
    value: float | None
    """None where the log does not hold it."""
    times: float = 1.0
    """The standard deviation, or the gate's width in σ, is the value times this."""
    floor: bool = False
    """A larger accuracy that the sensor reports is used in its place."""
    squared: bool = False
    """The value is a variance."""
    since: float = float("-inf")
    """When it was last changed."""
    most: float = float("inf")
    """The greatest value that the autopilot allows."""
    blend: str = ""
    """Another parameter, with which it is blended by the reading's quality."""


@dataclass(frozen=True, eq=False)
class Aid:
    """One source's updates, while it was in use."""

    name: str
    """Without the number of the estimator's instance."""
    device: str
    """The hardware behind it, which several sources may share."""
    t: Floats
    residual: Floats
    S: Floats
    """Both (N, m): measured minus predicted, and the variance that the estimator claims for it."""
    size: Floats
    """What the gate tests, in σ."""
    rejected: Bools
    sigmas: float | None = None
    noise: tuple[Knob, ...] = ()
    """For each axis, if a parameter is known."""
    gate: Knob | None = None
    R: Floats | None = None
    """(N, m), where it is logged."""
    unit: str = ""
    down: int | None = None
    """The axis that is positive downwards."""
    routine: bool = False
    """Its rejections are part of ordinary flight."""
    instance: int | None = None


@dataclass(frozen=True)
class Mark:
    """Something that happened, at a time in seconds on the log's clock."""

    t: float
    kind: Kind
    text: str


@dataclass(frozen=True, eq=False)
class Flight:
    autopilot: str
    marks: tuple[Mark, ...] = ()
    """In time order."""

    def armed(self, start: float, end: float) -> bool:
        """Whether the vehicle was armed at some time between these. A log that never arms counts as armed."""
        switches = [own for own in self.marks if own.kind in ("armed", "disarmed")]
        if not switches:
            return True
        before = [own.kind == "armed" for own in switches if own.t <= start]
        at_start = before[-1] if before else switches[0].kind == "disarmed"
        return at_start or any(start < own.t <= end for own in switches)
