"""What the caller holds fixed, frees or bounds, carried over from the given model to each candidate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gating.fitting.space import Freedom
from gating.models.model import Model


def _size(model: Model, sensor: str | None) -> float:
    """Of a sensor's R or, for None, of the first Q."""
    cov = model.motion._parameters()[0].start if sensor is None else model.sensors[sensor].cov
    return float(cov.diagonal().max())


@dataclass(frozen=True, eq=False)
class Constraints:
    given: Model
    freedom: Freedom
    robust: bool = True
    only: frozenset[str] | None = None
    """The extensions that may be tried, if not all."""

    @classmethod
    def none(cls, given: Model) -> Constraints:
        return cls(given, Freedom("scale", "scale"))

    @property
    def holds_motion(self) -> bool:
        """Another motion has another Q, to which a bound on this one could not apply."""
        return self.freedom.Q == "fixed" or any(name.startswith("Q") for name in self.freedom.bounds or {})

    def R(self, name: str) -> str:
        """How much of a sensor's R is free."""
        asked = self.freedom.R
        mode = asked if isinstance(asked, str) else asked.get(name, "scale")
        return mode if self.given.sensors[name].cov.any() else "fixed"

    def holds_noise(self, name: str) -> bool:
        return self.R(name) == "fixed" or any(
            own.startswith(f"R[{name}]") for own in self.freedom.bounds or {}
        )

    def asks_for(self, item: str) -> bool:
        """Whether the caller frees a sensor error such as ``"delay[gps]"``, or a part of it."""
        return any(own.startswith(item) or own == item.partition("[")[0] for own in self.freedom.free)

    def factor(self, model: Model, sensor: str | None) -> float:
        """A candidate's R, or Q, over the given one."""
        return _size(model, sensor) / _size(self.given, sensor)

    def bounds(self, model: Model) -> dict[str, Any]:
        """The caller's, with each factor on the given noise turned into one on this model's."""
        found = dict(self.freedom.bounds or {})
        scaled: dict[str, str | None] = {f"R[{own}]": own for own in model.sensors if self.R(own) == "scale"}
        for name, sensor in (scaled | ({"Q": None} if self.freedom.Q == "scale" else {})).items():
            if name in found:
                found[name] = tuple(own and own / self.factor(model, sensor) for own in found[name])
        return found
