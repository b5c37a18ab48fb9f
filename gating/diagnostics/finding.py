"""The one record of a fault."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple, Self

from gating._base.arguments import Floats
from gating._base.printing import Printable, paragraph
from gating.diagnostics.remedy import Remedy

TOO_SURE = ("q_too_small", "r_too_small", "overconfident")  # the causes of a high NIS
CAUTIOUS = ("underconfident", "q_too_large", "r_too_large")  # the causes of a low NIS


class Rank(IntEnum):
    """What must be mended first. Within a rank, findings go by their harm."""

    SLIGHT = auto()
    CAUTION = auto()
    USUAL = auto()
    MODEL = auto()
    """A fault that distorts the factors on Q and R."""
    LOCKOUT = auto()
    TRUTH = auto()
    SENSOR = auto()
    TRACKS = auto()
    FRAME = auto()
    """A reference that does not match."""
    ZERO = auto()
    """A noise of 0, which no factor mends."""


class Basis(Enum):
    """What showed a fault."""

    LOG = auto()
    TRACKS = auto()
    TRUTH = auto()
    FIT = auto()
    TUNED = auto()
    """The log of the filter with the best Q and R."""


@dataclass(frozen=True, repr=False)
class Finding(Printable):
    """One fault.

    Attributes
    ----------
    cause : str
        Such as ``q_too_small``, ``outliers`` or ``delay``. The manual lists them all.
    sensor : str or None
        None for a finding against the truth, or one that no one sensor has.
    factor : float or None
        What to multiply the covariance by, where that is the fix. From `check` it is the factor on S;
        Q or R alone must move at least as far. Without the truth, `check` gives none below 1.
    size : float
        How large the fault is: the factor if there is one, otherwise in the units that `evidence` states.
    interval : (float, float)
        A confidence interval for the size.
    evidence, advice : str
        What was seen, and what to do. They are for people, and no code reads them.
    component : str or None
        The measured component, if the fault lies in one.
    start : float or datetime64 or None
        When the fault began, if it has a beginning.
    remedy : Remedy or None
        The change that mends it, where the data settle one.
    """

    cause: str
    sensor: str | None
    factor: float | None
    size: float
    interval: tuple[float, float]
    evidence: str
    advice: str
    component: str | None = None
    start: Any = None
    remedy: Remedy | None = None
    _rank: Rank = field(default=Rank.USUAL, compare=False)
    _harm: float = field(default=0.0, compare=False)
    """Roughly the log of how far the filter overstates its accuracy."""
    _basis: Basis = field(default=Basis.LOG, compare=False)
    _chance: float = field(default=0.0, compare=False)
    """Of so strong a sign when all is well, for one that rides in a log and has yet to pass its test."""
    _headline: str = field(default="", compare=False)
    """In place of its cause's own."""
    _against: str = field(default="", compare=False)
    """What its picture sets the residuals against, where that is not time."""

    @property
    def _order(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return -self._rank, -self._harm

    def _withheld(self, advice: str, **changes: Any) -> Self:
        """With other advice, and neither a factor nor a remedy."""
        return replace(self, advice=advice, factor=None, remedy=None, **changes)

    def _as_written(self, radians: Mapping[str, Floats], command: str | None) -> Finding:
        """Worded for a file whose sensors may be in degrees, and for the command that tunes it."""
        return self

    def _sentence(self, named: bool) -> str:
        name = f"{self.sensor}: " if named and self.sensor is not None else ""
        return f"{name}{self.evidence} {self.advice} [{self.cause}]"

    def __str__(self) -> str:
        return paragraph(self._sentence(named=True))


class Doubt(NamedTuple):
    """Why a log cannot pass, though it proves no fault."""

    headline: str
    note: str
    voids: bool = False
    """Whether it leaves the residuals meaningless too."""
    unless: str = ""
    """A cause that would account for it."""
