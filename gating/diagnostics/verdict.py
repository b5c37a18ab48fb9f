"""The answer that a check gives."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from gating._base.arguments import Floats
from gating._base.printing import Printable, counted, number, paragraph, percent, span
from gating._base.results import Summarised
from gating.diagnostics.alignment import Alignment
from gating.diagnostics.finding import Doubt, Finding
from gating.diagnostics.flight_health import FlightHealth, Health
from gating.diagnostics.remedy import applied

Status = Literal["consistent", "inconsistent", "inconclusive"]


@dataclass(frozen=True)
class SensorSummary:
    """One sensor's time-averaged NIS.

    Attributes
    ----------
    count : int
        The rows that were averaged. Behind a gate, those accepted and not just after a rejection.
    mean_nis : float
    expected : float
        What an honest filter averages over such rows.
    bounds : (float, float)
        Where its average falls with probability 1 − alpha.
    rejected : int
    detectable : float
        The factor by which S would have had to be too small, to be flagged nine times in ten.
    """

    count: int
    mean_nis: float
    expected: float
    bounds: tuple[float, float]
    rejected: int
    detectable: float


@dataclass(frozen=True, eq=False)
class NeesSummary:
    """The normalised estimation error squared, against the truth.

    Attributes
    ----------
    runs : int
    mean : float
        Over all runs and steps.
    expected : int
        The number of states.
    by_step : ndarray
        Each step's average across the runs.
    bounds : (float, float)
        Where one step's average falls with probability 1 − alpha.
    """

    runs: int
    mean: float
    expected: int
    by_step: Floats = field(repr=False)
    bounds: tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False)
class Accuracy(Printable):
    """How near the estimates are to the truth, and how near they claim to be.

    Attributes
    ----------
    states : tuple of str
        Those that the truth covers.
    count : int
        The rows that were compared.
    effective : float
        The number of independent rows that they are worth.
    rmse : float
        Of the position: x, y and z, as far as the truth has them. If it has none, of all its states.
    rmse_by_state : dict of float
    coverage : float
        The share of rows whose truth is inside the filter's 95% ellipse.
    factor : float
        The variance of the errors over the claimed one: mean NEES over the number of states.
    interval : (float, float)
        A confidence interval for the factor.
    detectable : float
        The factor that would have been flagged nine times in ten.
    """

    states: tuple[str, ...]
    count: int
    effective: float
    rmse: float
    rmse_by_state: Mapping[str, float]
    coverage: float
    factor: float
    interval: tuple[float, float]
    detectable: float
    _runs: tuple[Any, ...]

    def _sentences(self, in_degrees: bool = False) -> str:
        each = ", ".join(f"{name} {number(rmse)}" for name, rmse in self.rmse_by_state.items())
        rmse = (
            f"RMSE is {number(math.degrees(self.rmse))}°"
            if in_degrees
            else f"RMSE is {number(self.rmse)} ({each})"
        )
        if math.isnan(self.factor):
            return f"{rmse}, over {counted(self.count, 'row')}."
        return (
            f"{rmse}, and the 95% ellipse holds the truth in "
            f"{percent(self.coverage)} of {counted(self.count, 'row')}. These are worth "
            f"{(worth := number(self.effective, 2))} independent row{'s' * (worth != '1')}. NEES averages "
            f"{number(self.factor * len(self.states))}, which is {number(self.factor)} times the honest value "
            f"({span(self.interval)})."
        )

    def __str__(self) -> str:
        return paragraph(self._sentences(), "Truth: ")


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Summarised):
    """Whether a filter is honest and, if not, what is wrong. Test `status`: it has no truth value.

    Attributes
    ----------
    status : {"consistent", "inconsistent", "inconclusive"}
    findings : tuple of Finding
        Worst first.
    sensors : dict of SensorSummary
    notes : tuple of str
        What limits or qualifies the verdict.
    alpha : float
        The chance of any finding at all when the filter is right.
    tolerance : float
    margin : float
        What S was divided by before it was tested. The sensors' mean NIS is that many times the logged one.
    nees : NeesSummary or None
    accuracy : Accuracy or None
        Both, if the truth was given.
    attitude : Accuracy or None
        In radians, if `Estimates` and their reference both have attitudes.
    alignment : Alignment or None
        What ``align`` found. Of pooled runs, each is aligned on its own, and this is the first's.
    health : {"healthy", "fault", "unknown"} or None
    flight : FlightHealth or None
        Both, for an autopilot's log: whether its estimator misbehaved, when, and what to change.
    """

    status: Status
    findings: tuple[Finding, ...]
    sensors: Mapping[str, SensorSummary]
    notes: tuple[str, ...]
    alpha: float
    tolerance: float
    _headline: str
    _log: Any
    _doubt: Doubt | None = None
    """Why the log cannot pass, whatever its findings."""
    nees: NeesSummary | None = None
    accuracy: Accuracy | None = None
    health: Health | None = None
    flight: FlightHealth | None = None
    margin: float = 1.0
    attitude: Accuracy | None = None
    alignment: Alignment | None = None
    _subject: Any = None
    """What was judged, for pictures."""
    _fit: Any = None
    """Behind a verdict of `diagnose`."""
    _presenter = "verdicts"

    def __bool__(self) -> bool:
        raise TypeError(
            'A Verdict has three outcomes and no truth value. Test verdict.status == "consistent".'
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_subject": None}

    def apply(self, model: Any) -> Any:
        """Return the `Model` with every finding's remedy made. Where several scale one noise, the largest holds."""
        return applied((own.remedy for own in self.findings if own.remedy), model)

    @property
    def _order(self) -> tuple[float, float]:
        """Sorts the worst first."""
        if self.flight is not None:
            return 0, -self.flight._harm
        return self.findings[0]._order if self.findings else (0, 0.0)

    def _as_written(self, radians: Mapping[str, Floats], command: str | None = None) -> Verdict:
        """Only the words change. A finding's size stays in radians."""
        return replace(self, findings=tuple(own._as_written(radians, command) for own in self.findings))
