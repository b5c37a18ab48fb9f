"""A model's parameters, each as a piece of a vector θ in which every value gives a valid model.

θ = 0 is the model as it stands. A variance is its starting value times exp θ, so θ has no units.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gating._base.arguments import Floats

RANGE = 70.0
"""A log-variance may move this far from its start."""
_CORRELATION = 6.0
"""The limit on a correlation's θ, at which it is within 2·10⁻⁵ of ±1."""


def shaped(cov: Floats, like: Any, mode: str) -> Any:
    """A covariance in the plainest form that holds it: the caller's own, where that will do."""
    if mode == "full" or (mode == "scale" and np.ndim(like) == 2):
        return cov
    return float(cov[0, 0]) if mode == "scale" and np.ndim(like) == 0 else cov.diagonal()


@dataclass(frozen=True, eq=False)
class Covariance:
    """Q, or one sensor's R. A Q that is a function is ``relative``: its ``start`` is the identity."""

    name: str
    start: Floats
    components: tuple[str, ...]
    coupled: int
    """How many of the first components may be correlated."""
    write: Callable[[Floats, str], dict[str, Any]]
    """The attributes of its owner, for a covariance and a mode."""
    relative: bool = False
    mode: str = "scale"
    sensor: str | None = None
    within: Callable[[Any, dict[str, Any]], dict[str, Any]] | None = None
    """For a part inside another: the outer one's attributes, for that one and the inner one's."""

    @property
    def bounds(self) -> Floats:
        return np.outer(np.where(np.arange(len(self.names)) < self.variances, RANGE, _CORRELATION), [-1, 1])

    @property
    def kinds(self) -> list[str]:
        first = "factor" if self.mode == "scale" or self.relative else "variance"
        return [first] * self.variances + ["correlation"] * len(self._pairs)

    @property
    def powers(self) -> list[float]:
        """A margin of c multiplies each parameter by c to this power."""
        return [1.0] * self.variances + [0.0] * len(self._pairs)

    def theta_for(self, index: int, value: float) -> float | None:
        """None for a correlation that has no θ of its own."""
        if index >= self.variances:
            alone = sum(self._pairs[index - self.variances][0] == i for i, _ in self._pairs) == 1
            return math.atanh(max(min(value, 1 - 1e-15), 1e-15 - 1)) if alone else None
        return math.log(value / self.values(np.zeros(len(self.names)))[index]) if value > 0 else -math.inf

    def attributes(self, part: Any, theta: Floats) -> dict[str, Any]:
        own = self.write(self.cov(theta), self.mode)
        return self.within(part, own) if self.within else own

    @cached_property
    def _free(self) -> list[int]:
        return [int(i) for i in np.flatnonzero(self.start.diagonal())]

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        coupled = [i for i in self._free if i < self.coupled and self.mode == "full"]
        return [(i, j) for j, i in itertools.combinations(coupled, 2)]

    @cached_property
    def variances(self) -> int:
        """How many of its parameters are log-variances. Correlations follow them."""
        return 1 if self.mode == "scale" else len(self._free)

    @cached_property
    def names(self) -> list[str]:
        if self.mode == "scale":
            return [self.name]
        labels = [self.components[i] for i in self._free]
        labels += [f"{self.components[j]},{self.components[i]}" for i, j in self._pairs]
        return [f"{self.name}[{label}]" for label in labels]

    def cov(self, theta: Floats) -> Floats:
        if self.mode == "scale":
            return self.start * math.exp(theta[0])
        lower, std = np.eye(len(self.start)), np.sqrt(self.start.diagonal())
        std[self._free] *= np.exp(theta[: self.variances] / 2)
        for pair, value in zip(self._pairs, theta[self.variances :], strict=True):
            lower[pair] = math.sinh(value)
        root = lower * (std / np.linalg.norm(lower, axis=1))[:, None]
        return np.asarray(root @ root.T)

    def values(self, theta: Floats) -> Floats:
        """A factor; or variances, and then correlations."""
        if self.mode == "scale":
            return np.exp(theta)
        cov = self.cov(theta)
        std = np.sqrt(cov.diagonal())
        return np.array([*cov.diagonal()[self._free], *(cov[i, j] / std[i] / std[j] for i, j in self._pairs)])


@dataclass(frozen=True, eq=False)
class Setting:
    """One number, which is ``start + unit · θ`` or, if ``logarithmic``, ``start · exp(unit · θ)``."""

    name: str
    kind: str
    start: float
    unit: float
    limits: tuple[float, float]
    write: Callable[[Any, float], dict[str, Any]]
    """The attributes of its owner, for the owner and a value."""
    logarithmic: bool = False
    variances: int = 0
    """1 if θ is the logarithm of a variance."""
    sensor: str | None = None
    power: float = 0.0
    """A margin of c multiplies it by c to this power."""

    shifts_time: bool = False
    """It moves the times at which rows are taken."""
    lost: float | None = None
    """The standard error of its θ at which the data leave it open. By default, an interval half its range wide."""
    horizon: float | None = None
    """For a time constant: the length of the log, beyond which all values are alike."""

    @property
    def powers(self) -> list[float]:
        return [self.power]

    @property
    def names(self) -> list[str]:
        return [self.name]

    @property
    def kinds(self) -> list[str]:
        return [self.kind]

    @property
    def bounds(self) -> Floats:
        return np.array([[self.theta_for(0, limit) for limit in self.limits]])

    def theta_for(self, index: int, value: float) -> float:
        if not self.logarithmic:
            return (value - self.start) / self.unit
        return math.log(value / self.start) / self.unit if value > 0 else -math.inf

    def values(self, theta: Floats) -> Floats:
        step = self.unit * theta
        return np.asarray(
            self.start * np.exp(np.where(step < math.inf, step.clip(max=700), step))
            if self.logarithmic
            else self.start + step
        )

    def attributes(self, part: Any, theta: Floats) -> dict[str, Any]:
        return self.write(part, float(self.values(theta)[0]))


Block = Covariance | Setting
