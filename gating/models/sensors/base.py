"""What every sensor tells the rest of the package."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from gating._base import covariance
from gating._base.arguments import Floats, assign, frozen, instance, real
from gating._kernels.function import Function
from gating.errors import GatingError
from gating.models import arguments
from gating.models.motions.base import BaseMotion
from gating.models.outliers import Outliers
from gating.models.parameters import Covariance
from gating.models.part import Inputs, Part
from gating.models.wander import Wander


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseSensor(Part):
    """What every sensor has: noise, and a way to be fitted to a motion's state."""

    std: Any = field(default=None, repr=False)
    cov: Any = None
    row_scale: float = field(default=1.0, repr=False)
    """Multiplies the covariance of rows that carry their own."""
    delay: float = field(default=0.0, repr=False)
    """The seconds by which a reading is older than its time stamp."""
    offset: Any = field(default=0.0, repr=False)
    scale: Any = field(default=1.0, repr=False)
    wander: Wander | None = field(default=None, repr=False)
    """The reading is scale · h(x(t − delay)) + offset + wander + noise."""
    outliers: Outliers | None = field(default=None, repr=False)
    jitter: float = field(default=0.0, repr=False)
    """The standard deviation of the error in each time stamp, in seconds."""
    _locates: ClassVar[bool] = False
    """Whether one reading gives the target's place."""
    _columns: ClassVar[tuple[tuple[str, ...], ...] | None] = None
    """The usual names of its columns in a table, likeliest first. By default, those of its components."""
    _geodetic: ClassVar[bool] = False
    """Whether a table may give its readings as latitude and longitude."""

    def __post_init__(self) -> None:
        if (self.std is None) == (self.cov is None):
            raise GatingError(
                f"{type(self).__name__} needs its noise as either std= (standard deviations) or "
                f"cov= (variances or a matrix), but got {'neither' if self.std is None else 'both'}."
            )
        if self.std is not None:
            std = arguments.kept(self.std, "std")
            if np.ndim(std) > 1 or np.any(np.less(std, 0)):
                raise GatingError(f"std must be one number or one for each component, none negative: {std}.")
            assign(self, std=std, cov=np.square(std))
        assign(
            self, cov=arguments.noise(self.cov, "cov"), row_scale=real(self.row_scale, "row_scale", above=0)
        )
        assign(
            self,
            delay=real(self.delay, "delay"),
            **{key: arguments.kept(getattr(self, key), key) for key in ("offset", "scale")},
        )
        if not np.all(self.scale):
            raise GatingError("scale must not be 0, since the sensor would then measure nothing.")
        if self.wander is not None:
            instance(self.wander, "wander", Wander)
        if self.outliers is not None:
            instance(self.outliers, "outliers", Outliers)
        assign(self, jitter=real(self.jitter, "jitter", least=0))

    def _errors(self) -> dict[str, Any]:
        """Those of delay, offset, scale, wander, outliers, jitter and mount that it has."""
        given = {key: getattr(self, key) for key in ("delay", "offset", "scale")}
        found = {key: value for key, value in given.items() if np.any(value != (key == "scale"))}
        found |= {} if (mount := getattr(self, "mount", None)) is None else {"mount": mount}
        return found | {
            key: getattr(self, key) for key in ("wander", "outliers", "jitter") if getattr(self, key)
        }

    def _is_distorted(self) -> bool:
        return not (type(self.offset) is type(self.scale) is float and self.offset == 0 and self.scale == 1)

    def _stated_width(self) -> int | None:
        return len(self.cov) if np.ndim(self.cov) else None

    def _component_names(self, motion: BaseMotion) -> tuple[str, ...]:
        """What the sensor measures of this motion. Refuses a motion that it does not fit."""
        raise NotImplementedError

    def _angles(self) -> tuple[int, ...]:
        return ()

    def _function(self, motion: BaseMotion, m: int, inputs: Inputs, name: str) -> Function:
        """h with H, padded to m components."""
        raise NotImplementedError

    def _ideal(self, motion: BaseMotion, x: Floats) -> Floats:
        """Its readings of rows of true states, without noise. It shares no arithmetic with `_function`."""
        raise NotImplementedError

    def _starts_exactly(self, motion: BaseMotion) -> bool:
        """Whether, with no prior, it can be linearised in the right place from its own reading."""
        return True

    def _notes(self, motion: BaseMotion) -> tuple[str, ...]:
        """What a verdict should say of it."""
        return ()

    def _places(self, z: Floats) -> Floats:
        """Where in the plane rows of readings lie. Empty if they give no place."""
        return np.empty((0, 2))

    def _arguments(self, args: Any, name: str, objects: list[Any]) -> Floats:
        """Rows' arguments as the numbers that `_function` reads. It may add to ``objects``."""
        raise GatingError(f"Sensor {name!r} is a {type(self).__name__}, which takes no args.")

    def _takes_mount(self, motion: BaseMotion) -> bool:
        """Whether it can be given a ``mount``, its place on the vehicle."""
        return False

    def _place(self, args: Any) -> Floats | None:
        """Where it stands, given a scan's argument or None. None if that is not known."""
        return None

    def _parameters(self, motion: BaseMotion) -> list[Covariance]:
        """What can be tuned, R first."""

        def write(cov: Floats, mode: str) -> dict[str, Any]:
            factor = cov.trace() / self.cov.trace() if mode == "scale" else 1.0
            return {"std": None, "cov": frozen(cov), "row_scale": float(self.row_scale * factor)}

        return [Covariance("R", self.cov, self._component_names(motion), len(self.cov), write)]

    def _fitted(self, motion: BaseMotion) -> Self:
        """The sensor with its covariance as the full matrix for this motion."""
        names = self._component_names(motion)
        if self._stated_width() not in (None, len(names)):
            raise GatingError(
                f"{type(self).__name__} measures {len(names)} components ({', '.join(names)}), "
                f"but its noise is given for {self._stated_width()}."
            )
        for key, value in (
            ("offset", self.offset),
            ("scale", self.scale),
            ("wander", self.wander.std if self.wander else 0),
        ):
            if np.shape(value) not in ((), (len(names),)):
                raise GatingError(
                    f"{key} must be one number, or one for each of ({', '.join(names)}), got {value}."
                )
        if self.jitter and max(motion._rates()[: motion._axes]) < 0:
            raise GatingError(
                "jitter needs a motion with velocities among its states, named vx, vy and so on."
            )
        return self._with(cov=frozen(covariance.expand(self.cov, "cov", len(names))))
