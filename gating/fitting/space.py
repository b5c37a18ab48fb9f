"""The parameters of a `Model` that are free, and the model at each θ."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gating._base.arguments import Bools, Floats, one_of
from gating._base.printing import listed
from gating.errors import GatingError
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.extensions.extension import Pace
from gating.fitting.intervals import Uncertainty
from gating.fitting.parameters import Parameter, Parameters
from gating.fitting.values import describe
from gating.models.model import Model
from gating.models.parameters import Block, Covariance, Setting

MODES = ("fixed", "scale", "diagonal", "full")


class Freedom(NamedTuple):
    """What may be fitted, as `tune` is told it."""

    Q: str
    R: str | Mapping[str, str]
    free: Iterable[str] = ()
    bounds: Mapping[str, Any] | None = None

    @classmethod
    def scaled(cls, model: Model) -> Freedom:
        """One factor for each of Q and R that is not 0."""
        modes = {name: "scale" if sensor.cov.any() else "fixed" for name, sensor in model.sensors.items()}
        return cls("scale" if model.motion._parameters()[0].start.any() else "fixed", modes)


def _covariances(model: Model, Q: str, R: str | Mapping[str, str]) -> list[Covariance]:
    one_of(Q, "Q", MODES)
    modes = dict.fromkeys(model.sensors, "scale" if isinstance(R, Mapping) else R)
    for name, mode in R.items() if isinstance(R, Mapping) else ():
        model._index(name)
        modes[name] = mode
    blocks = [replace(block, mode=Q) for block in model.motion._parameters()]
    if any(block.relative for block in blocks) and Q == "full":
        raise GatingError('This Q is a function, so it can be tuned only as "scale" or "diagonal".')
    for name, sensor in model.sensors.items():
        one_of(modes[name], "R", MODES)
        blocks.append(
            replace(sensor._parameters(model.motion)[0], name=f"R[{name}]", sensor=name, mode=modes[name])
        )
    for block in blocks:
        if block.mode != "fixed" and not block.start.any():
            raise GatingError(
                f'{block.name} is 0. Start it from any positive guess, or leave it "fixed" '
                f"(on the command line, --fit-{block.name[0].lower()} fixed)."
            )
    return [block for block in blocks if block.mode != "fixed"]


def _settings(model: Model, free: Iterable[str], paces: Mapping[str, Pace]) -> tuple[Model, list[Block]]:
    """The model with a first guess of each error that is to be fitted, and the settings that are named.

    A bare kind stands for every sensor's.
    """
    sensors, found = dict(model.sensors), dict[str, Block]()
    for item in [free] if isinstance(free, str) else free:
        if modal := [
            own for own in model.motion._settings() if item in (own.name, own.name.partition("[")[0])
        ]:
            found |= {setting.name: setting for setting in modal}
            continue
        kind = str(item).partition("[")[0]
        owners = [name for name in sensors if item == kind or str(item).startswith(f"{kind}[{name}]")]
        if kind not in SENSOR_ERRORS or not owners:
            modal_names = [own.name for own in model.motion._settings()]
            raise GatingError(
                f"free has {item!r}. Give one of {listed([*SENSOR_ERRORS], 20)} with a sensor, "
                f"as in 'delay[{next(iter(sensors))}]'. "
                f"The sensors are {listed([*sensors], 20)}."
                + (f" The modes have {listed(modal_names, 20)}." if modal_names else "")
            )
        suited = [name for name in owners if SENSOR_ERRORS[kind].suits(model, name)]
        if not suited:
            raise GatingError(f"free has {item!r}, but in this model {listed(owners)} cannot have a {kind}.")
        for name in suited:
            if name not in paces:
                raise GatingError(
                    f"{item} cannot be fitted: that needs rows of {name!r} at two times or more."
                )
            sensors[name] = SENSOR_ERRORS[kind].first_guess(sensors[name], paces[name])
            own = SENSOR_ERRORS[kind].settings(
                sensors[name], name, sensors[name]._component_names(model.motion), paces[name]
            )
            if not (named := [setting for setting in own if setting.name.startswith(item)]):
                raise GatingError(
                    f"free has {item!r}, but there is only {listed([one.name for one in own], 20)}."
                )
            found |= {setting.name: setting for setting in named}
    return model._with(model.motion, sensors), list(found.values())


class Space(Parameters):
    """``given`` is the caller's model, and ``start`` the one at θ = 0."""

    def __init__(
        self, model: Model, freedom: Freedom, paces: Mapping[str, Pace], more: Iterable[Block] = ()
    ) -> None:
        self.given, (self.start, own) = model, _settings(model, freedom.free, paces)
        if not (blocks := [*_covariances(model, freedom.Q, freedom.R), *own, *more]):
            raise GatingError(
                'Q and R are all "fixed", so there is nothing to tune. Use check to judge them.'
            )
        super().__init__(blocks, freedom.bounds)
        self._owned: dict[Any, list[tuple[Block, slice]]] = {}
        for block, part in self.parts:
            self._owned.setdefault(block.sensor, []).append((block, part))
        self._given: dict[Any, Any] = {None: self.start.motion, **self.start.sensors}
        self._built = np.full(len(self.names), math.nan), self._given
        """The last θ, and the model's parts at it."""

    def above(self, floors: Mapping[str, Floats]) -> Space:
        """With each component of R kept above so many times its start, unless the caller gave it a least value."""
        twin = copy.copy(self)
        twin.bounds, twin.limited = self.bounds.copy(), self.limited.copy()
        twin.limits, twin.floored = self.limits.copy(), self.floored.copy()
        for block, part in self.parts:
            if not isinstance(block, Covariance) or block.sensor is None:
                continue
            own, starts = floors[block.sensor], block.values(np.zeros(len(block.names)))
            for k, floor in enumerate([own.max()] if block.mode == "scale" else own[block._free]):
                low, high = self.bounds[i := part.start + k]
                if floor > 0 and not self.limited[i, 0] and (theta := min(math.log(floor), high)) > low:
                    twin.bounds[i, 0], twin.limits[i, 0] = theta, starts[k] * math.exp(theta)
                    twin.limited[i, 0] = twin.floored[i] = True
        return twin

    @property
    def takes_margin(self) -> bool:
        """Whether every noise may grow: none is fixed or bounded."""
        free = {block.sensor for block in self.blocks if isinstance(block, Covariance)}
        scaled = Freedom.scaled(self.start)
        assert isinstance(scaled.R, Mapping)
        noisy = {name for name, mode in [(None, scaled.Q), *scaled.R.items()] if mode != "fixed"}
        return noisy <= free and not self.limited[self.powers > 0].any()

    @property
    def frees_all_noise(self) -> bool:
        """Whether θ + c multiplies every noise of the model by exp c."""
        noisy = {None, *self.start.sensors}
        steady = not self.start._wanders() and not any(own.jitter for own in self.start.sensors.values())
        return steady and noisy == {block.sensor for block in self.blocks if isinstance(block, Covariance)}

    def model(self, theta: Floats) -> Model:
        """The model at θ. A part whose parameters have not moved is the same object as last time."""
        theta, (last, parts) = np.array(theta[: len(self.names)], float), self._built
        parts = dict(parts)
        for owner in dict.fromkeys(self.owners[i] for i in np.flatnonzero(theta != last).tolist()):
            parts[owner] = self._given[owner]
            for block, part in self._owned[owner]:
                parts[owner] = parts[owner]._with(**block.attributes(parts[owner], theta[part]))
        self._built, sensors = (theta, parts), dict(parts)
        return self.start._with(sensors.pop(None), sensors)

    @property
    def delays(self) -> list[str]:
        """The names of those that move rows in time."""
        return [block.name for block in self.blocks if isinstance(block, Setting) and block.shifts_time]

    def described(
        self,
        uncertainty: Uncertainty,
        exact: Bools,
        alpha: float,
        margin_for: Callable[[Model], float] | None = None,
    ) -> tuple[Model, dict[str, Parameter], list[str]]:
        """The model to hand over, its parameters, and warnings."""
        given = self.start.margin
        growth_at = None if margin_for is None else lambda theta: margin_for(self.model(theta)) / given
        theta, growth, parameters, warnings = describe(self, uncertainty, exact, alpha, growth_at)
        return self.model(theta)._with_margin(float(f"{growth * given:.12g}")), parameters, warnings
