"""The seam through which an extension enters, and what it is told of the logs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from gating._base.arguments import Floats, frozen
from gating.diagnostics.finding import Finding
from gating.fitting.parameters import Parameter
from gating.fitting.search import Move
from gating.models.model import Model
from gating.models.parameters import Setting

STEP = 1e-3
"""For differences, in standard deviations of the residual, in steps of time, or in log-variance."""
REGISTRY: list[Extension] = []


class Pace(NamedTuple):
    """Of a sensor's rows, in seconds."""

    step: float
    duration: float

    @property
    def longest_delay(self) -> float:
        """Twenty steps or 2 s, but a small part of the log."""
        return min(max(20 * self.step, 2.0), self.duration / 20)


@dataclass(frozen=True)
class Scope:
    """What the logs hold, and what the caller allows."""

    paces: Mapping[str, Pace]
    variances: Callable[[Model, str], Floats]
    """Of a sensor's components under a model."""
    asks_for: Callable[[str], bool]
    """Whether the caller frees an item such as ``"delay[gps]"``."""
    fixed_R: frozenset[str]
    holds_motion: bool
    robust: bool
    has_reference: bool
    has_inputs: bool
    has_prior: bool

    @property
    def anchored(self) -> bool:
        """With one sensor and nothing else to go by, its time and its zero are the target's own."""
        return self.has_reference or len(self.paces) > 1


@dataclass(frozen=True)
class Probe:
    """Score tests on one sensor, at the best Q and R."""

    sensor: Any
    pace: Pace
    std: Floats
    """Of its residuals."""
    size: Floats
    """Of its largest readings."""
    relative: bool
    """Whether it has another sensor or an input to be compared with."""
    gains: Callable[..., Floats]
    """What each row's log-likelihood gains when the sensor has the given settings."""
    test: Callable[..., tuple[float, float]]
    """For a list of such gains: χ² of what Q and R cannot stand in for, and the sign of the first."""


class Lead(NamedTuple):
    """What a score test says of an extension."""

    dof: int
    statistic: float
    p: float
    start: Mapping[str, Any] = {}
    """The sensor's settings from which to fit it."""


class Extension:
    """``class Name(Extension, name="name")`` enters the registry."""

    name: ClassVar[str]
    order: ClassVar[int] = 100
    """In which candidates are tried."""

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None:
            cls.name = name
            REGISTRY.append(cls())

    def richer(self, model: Model, free: tuple[str, ...], scope: Scope) -> Iterator[Move]:
        """The models that add it, for `improve` to try."""
        raise NotImplementedError

    def poorer(self, model: Model, move: Move, given: Model, scope: Scope) -> Iterator[Move]:
        """The models that take it back."""
        raise NotImplementedError


def with_errors(model: Model, name: str, white: float = 1.0, **errors: Any) -> Model:
    """With a sensor's errors set, and its R multiplied by ``white``."""
    own = model.sensors[name]
    return model._with_sensor(
        name, std=None, cov=frozen(own.cov * white), row_scale=own.row_scale * white, **errors
    )


class SensorError(Extension):
    """An error that any one sensor may have. ``name`` is the sensor's attribute, and its word in ``free=``."""

    needs_another: ClassVar[bool] = False
    """With no reference, it shows only relative to another sensor."""
    noise: ClassVar[bool] = False
    """It is part of the sensor's noise, so it is fitted wherever the model has it."""
    stands_in: ClassVar[bool] = False
    """It can pass for other faults, and for manoeuvres."""

    mimics: ClassVar[tuple[str, ...]] = ()
    """Other errors that some logs cannot tell from it. Neither is then applied."""

    def suits(self, model: Model, name: str) -> bool:
        """Whether this sensor can have it."""
        return True

    def of(self, sensor: Any) -> dict[str, Any]:
        """The sensor's attributes that hold it."""
        return {self.name: getattr(sensor, self.name)}

    def choices(self, sensor: Any) -> list[dict[str, Any]]:
        """For an error that comes in steps: the attributes of each alternative, which no climb would reach."""
        return []

    @property
    def is_continuous(self) -> bool:
        """Whether it has a size, and no `choices`."""
        return type(self).choices is SensorError.choices

    def settings(self, sensor: Any, name: str, components: tuple[str, ...], pace: Pace) -> list[Setting]:
        """Its parameters."""
        raise NotImplementedError

    def first_guess(self, sensor: Any, pace: Pace) -> Any:
        """The sensor with some of this error, if a fit cannot start from none."""
        return sensor

    def starts(self, model: Model, name: str, scope: Scope) -> list[Model]:
        """From the best of which `improve` fits it. None at all, where it is not worth trying."""
        return []

    def lead(self, probe: Probe) -> Lead | None:
        """Its score test, if `diagnose` is to look for it."""
        return None

    def finding(
        self, name: str, fitted: Sequence[Parameter], model: Model, given: Model, against: str
    ) -> Finding:
        """On what was fitted in ``model``, against the other sensors or the reference."""
        raise NotImplementedError

    def item(self, sensor: str) -> str:
        return f"{self.name}[{sensor}]"

    def part(self, sensor: str, model: Model) -> str:
        """Its name among those that `improve` adds."""
        return self.name if len(model.sensors) == 1 else f"{self.name} on {sensor}"

    def richer(self, model: Model, free: tuple[str, ...], scope: Scope) -> Iterator[Move]:
        for name in scope.paces:
            sensor = model.sensors[name]
            lacking = (
                sensor.cov.any()
                and self.suits(model, name)
                and self.item(name) not in free
                and self.name not in sensor._errors()
                and not scope.asks_for(self.item(name))
            )
            if lacking and (starts := self.starts(model, name, scope)):
                yield Move(self.part(name, model), tuple(starts), (*free, self.item(name)), error=self.name)

    def poorer(self, model: Model, move: Move, given: Model, scope: Scope) -> Iterator[Move]:
        for name in scope.paces:
            item, own = self.item(name), given.sensors[name]
            if item in move.free and not scope.asks_for(item) and self.name not in own._errors():
                start = with_errors(model, name, **self.of(own))
                yield Move(
                    self.part(name, model), (start,), tuple(k for k in move.free if k != item), move.floors
                )


def written(parameter: Parameter) -> str:
    """As code, with the digits that its interval warrants."""
    width = parameter.interval[1] - parameter.interval[0]
    ratio = abs(parameter.value) / width if 0 < width < math.inf else 1.0
    return f"{parameter.value:.{min(2 + max(math.ceil(math.log10(max(ratio, 1))), 1), 12)}g}"


def argument(values: Sequence[str]) -> str:
    return values[0] if len(values) == 1 else f"[{', '.join(values)}]"
