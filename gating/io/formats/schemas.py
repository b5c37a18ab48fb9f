"""The TOML sections that describe a model and a tracker, in whatever kind of file they appear."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pydantic
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator, model_validator
from pydantic_core import PydanticCustomError

from gating._base.printing import listed
from gating.errors import GatingError
from gating.gate import Gate
from gating.gaussian import Gaussian
from gating.io.formats.documents import Section, within
from gating.models import Model, parameters
from gating.models.motions.base import BaseMotion
from gating.models.motions.switching import Switching
from gating.models.outliers import Outliers
from gating.models.part import Part, registered
from gating.models.sensors.base import BaseSensor
from gating.models.wander import Wander


def expecting(what: str) -> WrapValidator:
    """One message for a value that may take several forms, in place of one for each form."""

    def check(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            result = handler(value)
        except ValidationError:
            raise PydanticCustomError("form", "should be {what}", {"what": what}) from None
        if isinstance(result, list) and len({len(row) for row in result if isinstance(row, list)}) > 1:
            raise PydanticCustomError("form", "should have rows of equal length")
        return result

    return WrapValidator(check)


Positive = Annotated[float, Field(gt=0)]
Spread = Annotated[float, Field(ge=0)]
Margin = Annotated[float, Field(ge=1)]
Method = Literal["extended", "unscented"]
Count = Annotated[int, Field(ge=1)]
Matrix = Annotated[list[list[float]], expecting("a matrix, as a list of rows")]
Deviations = Annotated[Spread | list[Spread], expecting("a number or a list of numbers, none negative")]
Numbers = Annotated[float | list[float], expecting("a number or a list of numbers")]
Tau = Annotated[float, Field(gt=0, allow_inf_nan=True), expecting("a positive number of seconds, or inf")]
Covariance = Annotated[float | list[float] | list[list[float]], expecting("a number, a list or a matrix")]
ByMode = Annotated[Positive | list[Positive], expecting("a positive number, or one for each mode")]
Chance = Annotated[float, Field(gt=0, le=1)]
BySensor = Annotated[
    Positive | dict[str, Positive], expecting("a positive number, or a table of them by sensor")
]

SWITCHING = "switching"
_TURN_RATE = 0.1
"""In rad/s: twice an aircraft's standard rate of turn."""
_GATHERING = 10.0
"""The seconds in which a target may gain its speed."""


def unstated_std(state: str, speed: float) -> float | None:
    """For a turn rate or an acceleration of which a file says nothing, given a typical speed."""
    return _TURN_RATE if state == "omega" else speed / _GATHERING if state in ("ax", "ay", "az") else None


@functools.cache
def _own_keys(kind: Any) -> type[Section]:
    """The schema of a motion's or a sensor's ``_keys``."""
    forms = {parameters.Covariance: Covariance, list[list[float]]: Matrix}
    fields: dict[str, Any] = {}
    for key, form in kind._keys.items():
        if key == "ndim":
            fields[key] = (int, Field(2, ge=1, le=100))
        elif form is float and key in getattr(kind, "_noise_keys", ()):
            fields[key] = (Spread, None)
        else:
            fields[key] = (forms.get(form, form), None)
    return pydantic.create_model(kind.__name__, __base__=Section, **fields)


class _PartSpec(Section, extra="allow"):
    """A table whose ``type`` names a registered class. Its extra keys are that class's arguments."""

    _base: ClassVar[type[Part]]
    type: str

    @property
    def kind(self) -> Any:
        """The class."""
        return self._kinds()[self.type]

    @classmethod
    def _kinds(cls) -> dict[str, Any]:
        return registered(cls._base)

    @classmethod
    def _known_keys(cls) -> list[str]:
        keys = (key for kind in registered(cls._base).values() for key in kind._keys)
        return list(dict.fromkeys(["type", *keys, *cls.model_fields]))

    @pydantic.field_validator("type", mode="before")
    @classmethod
    def _check_type(cls, name: Any) -> Any:
        names: Any = Literal[tuple(cls._kinds())]
        return pydantic.TypeAdapter(names).validate_python(name)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        schema = SwitchingKeys if self.type == SWITCHING else _own_keys(self.kind)
        given, keys = self.model_extra or {}, schema.model_fields.keys()
        own = schema.model_validate({key: given[key] for key in keys & given})
        needed = {p.name for p in inspect.signature(self.kind).parameters.values() if p.default is p.empty}
        if missing := (keys & needed) - {"ndim", *given}:
            raise ValueError(f"type {self.type!r} needs {listed(sorted(missing))}.")
        if unused := given.keys() - keys:
            raise ValueError(f"type {self.type!r} takes no {listed(sorted(unused))}.")
        self.__pydantic_extra__ = own.model_dump(exclude_unset=True)
        return self

    def _construct(self, **more: Any) -> Any:
        default = {"ndim": 2} if "ndim" in self.kind._keys else {}
        return self.kind(**default | (self.model_extra or {}), **more)


class ModeSpec(_PartSpec):
    """``[motion.modes.NAME]``."""

    _base = BaseMotion


class SwitchingKeys(Section):
    """Those of ``[motion]`` with ``type = "switching"``."""

    modes: dict[str, ModeSpec] = Field(default={})
    dwell: ByMode | None = None
    share: ByMode | None = None
    transition: Matrix | None = None
    sensor_scale: ByMode = 1.0

    @model_validator(mode="after")
    def _check_modes(self) -> Self:
        if len(self.modes) < 2:
            raise ValueError(f"type {SWITCHING!r} needs two or more [motion.modes.NAME] tables.")
        return self


class MotionSpec(_PartSpec):
    """``[motion]``."""

    _base = BaseMotion

    @classmethod
    def _kinds(cls) -> dict[str, Any]:
        return {**super()._kinds(), SWITCHING: Switching}

    @classmethod
    def _known_keys(cls) -> list[str]:
        return [*super()._known_keys(), *SwitchingKeys.model_fields]

    @property
    def modes(self) -> dict[str, ModeSpec]:
        """Those of a motion that switches, by name."""
        tables = (self.model_extra or {}).get("modes", {})
        return {label: ModeSpec.model_validate(table) for label, table in tables.items()}

    def _construct(self, **more: Any) -> Any:
        if self.type != SWITCHING:
            return super()._construct(**more)
        motions = {}
        for label, mode in self.modes.items():
            with within(f"mode {label!r}"):
                motions[label] = mode._construct()
        return Switching(
            motions, **{key: own for key, own in (self.model_extra or {}).items() if key != "modes"}
        )

    def with_sensors(self, specs: Mapping[str, SensorSpec], method: str, margin: float) -> Model:
        """The whole model. An error names its table."""
        with within("[motion]"):
            motion = self._construct()
        sensors = {}
        for name, spec in specs.items():
            with within(f"[sensors.{name}]"):
                sensors[name] = spec.build(motion)
        return Model(motion, sensors, method=method, margin=margin)


class _Uncertain(Section):
    std: Deviations | None = None
    cov: Covariance | None = None

    @model_validator(mode="after")
    def _check_noise(self) -> Self:
        if (self.std is None) == (self.cov is None):
            raise ValueError("needs exactly one of std and cov.")
        return self


class WanderSpec(Section):
    """A sensor's ``wander``."""

    std: Deviations
    tau: Tau


class OutliersSpec(Section):
    """A sensor's ``outliers``."""

    share: Annotated[float, Field(gt=0, lt=1)]
    factor: Annotated[float, Field(gt=1)]


class SensorSpec(_Uncertain, _PartSpec, extra="allow"):
    """``[sensors.NAME]``, without the columns that feed it."""

    _base = BaseSensor
    field_of_view: Matrix | None = None
    delay: float = 0.0
    offset: Numbers = 0.0
    scale: Numbers = 1.0
    wander: WanderSpec | None = None
    outliers: OutliersSpec | None = None
    jitter: Spread = 0.0

    @property
    def reading_offset(self) -> float | list[float]:
        """What is added to each reading."""
        return self.offset

    def build(self, motion: BaseMotion) -> Any:
        """The sensor model, for this motion."""
        return self._construct(
            std=self.std,
            cov=self.cov,
            delay=self.delay,
            offset=self.reading_offset,
            scale=self.scale,
            wander=self.wander and Wander(self.wander.std, self.wander.tau),
            outliers=self.outliers and Outliers(self.outliers.share, self.outliers.factor),
            jitter=self.jitter,
        )


class GaussianSpec(_Uncertain):
    """``[prior]`` and ``[tracker.birth]``."""

    mean: list[float]

    def build(self, model: Model) -> Gaussian:
        """The distribution over the model's state, with or without its sensors' wander."""
        names, k = model.state_names, model.motion._size
        if len(self.mean) not in (k, len(names)):
            added = f", which {listed(names[k:], 20)} may follow" if names[k:] else ""
            raise GatingError(
                f"mean has {len(self.mean)} values, but the state is {listed(names[:k], 20)}{added}."
            )
        return Gaussian(self.mean, np.square(self.std or 0.0) if self.cov is None else self.cov)


class GateSpec(Section):
    """``[gate]``."""

    probability: Annotated[float, Field(gt=0, lt=1), expecting("a probability between 0 and 1, such as 0.99")]
    on_reject: Literal["inflate", "coast"] = "inflate"
    recover_after: Count | None = None

    def build(self) -> Gate:
        """The gate."""
        return Gate(self.probability, on_reject=self.on_reject, recover_after=self.recover_after)


class TrackerSpec(Section):
    """``[tracker]``."""

    birth_speed: Positive | None = None
    birth: GaussianSpec | None = None
    confirm: list[Count] = Field(default=[3, 5], min_length=2, max_length=2)
    max_misses: int = 5
    confirm_within: Positive | None = None
    max_coast: Positive | None = None
    detection_probability: (
        Annotated[Chance | dict[str, Chance], expecting("a probability over 0, or a table of them by sensor")]
        | None
    ) = None
    clutter_density: BySensor | None = None
    max_range: BySensor | None = None
    association: Literal["gnn", "jpda"] = "gnn"
    max_delay: Positive | None = None
    target_density: Positive | None = None

    @model_validator(mode="after")
    def _check_birth(self) -> Self:
        if self.birth is not None and self.birth_speed is not None:
            raise ValueError("takes birth or birth_speed, not both.")
        return self

    def arguments(self, model: Model) -> dict[str, Any]:
        """The keyword arguments of a ``Tracker``, but for its gate."""
        life = self.model_dump(exclude={"birth", "birth_speed", "confirm"})
        return {"birth": self._birth(model), "confirm": tuple(self.confirm), **life}

    def _birth(self, model: Model) -> Gaussian:
        if self.birth is not None:
            return self.birth.build(model)
        axes = model.motion._axes or 0
        positions, rest = model.state_names[:axes], model.motion._state_names()[axes:]
        locates = all(sensor._locates for sensor in model.sensors.values())
        further = [unstated_std(name, self.birth_speed or 0.0) for name in rest[axes:]]
        moves = axes and rest[:axes] == tuple(f"v{name}" for name in positions)
        if (rest and not moves) or None in further or not locates:
            raise GatingError("this model needs [tracker.birth], the mean and std of a new track's state.")
        std = [1.0] * axes  # The first detection replaces the position.
        if rest:
            if self.birth_speed is None:
                raise GatingError(
                    "a new track's speed is unknown. Give its standard deviation on each axis: "
                    "birth_speed under [tracker] or, for gating track, --birth-speed."
                )
            std += [self.birth_speed] * axes + [own or 0.0 for own in further]
        return Gaussian(np.zeros(len(std)), np.square(std))
