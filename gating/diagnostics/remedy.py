"""What mends a fault, as data. A remedy asks the model to change, and knows nothing of how it is built."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Remedy:
    """``kind`` names the type in JSON."""

    kind: str = field(init=False)

    def apply(self, model: Any) -> Any:
        """Return the model with this change made."""
        return model


@dataclass(frozen=True)
class Scale(Remedy):
    """Multiply noises. ``factors`` are named as a fit's parameters are: ``"Q"``, ``"R[gps]"``, ``"R[gps][x]"``.

    ``margin`` is what the result then holds, if that changes.
    """

    kind: str = field(default="scale", init=False)
    factors: Mapping[str, float] = field(hash=False)
    margin: float | None = None

    def apply(self, model: Any) -> Any:
        return model._times(self.factors, self.margin)


@dataclass(frozen=True)
class SetSensor(Remedy):
    """Give a sensor's ``setting``, such as ``"delay"``, this value. Angles are in radians."""

    kind: str = field(default="set", init=False)
    sensor: str
    setting: str
    value: Any = field(hash=False)

    def apply(self, model: Any) -> Any:
        return model._with_sensor(self.sensor, **{self.setting: self.value})


@dataclass(frozen=True)
class DropSensor(Remedy):
    """Take a sensor out. The new model passes over any rows of it."""

    kind: str = field(default="drop", init=False)
    sensor: str

    def apply(self, model: Any) -> Any:
        return model._without(self.sensor)


@dataclass(frozen=True)
class SetGate(Remedy):
    """Run the filter behind this gate. A gate is no part of a model, so the model stays as it is."""

    kind: str = field(default="gate", init=False)
    probability: float | None
    """None to keep the gate's threshold."""
    recover_after: int | None = None


@dataclass(frozen=True)
class SetReach(Remedy):
    """Give the tracker this ``max_range`` for a sensor. The model stays as it is."""

    kind: str = field(default="reach", init=False)
    sensor: str
    max_range: float


@dataclass(frozen=True)
class Align(Remedy):
    """Give ``align=`` these. The reference is ``clock`` seconds late, turned by ``angle`` radians, and moved."""

    kind: str = field(default="align", init=False)
    align: tuple[str, ...]
    clock: float
    angle: float
    shift: tuple[float, ...]


def applied(remedies: Iterable[Remedy], model: Any) -> Any:
    """Where several remedies scale one noise, it is scaled once, by the largest factor."""
    remedies, factors = list(remedies), dict[str, float]()
    scales = [own for own in remedies if isinstance(own, Scale)]
    for name, factor in (item for own in scales for item in own.factors.items()):
        factors[name] = max(factor, factors.get(name, 0.0))
    model = Scale(factors, max((own.margin for own in scales if own.margin), default=None)).apply(model)
    for remedy in (own for own in remedies if not isinstance(own, Scale)):
        model = remedy.apply(model)
    return model
