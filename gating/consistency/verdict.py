"""The answer that a check gives."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

import numpy as np

from gating._base.arguments import Floats
from gating._base.pictures import Plottable
from gating._base.printing import Printable, counted, listed, number, paragraph, percent, span, table
from gating._base.time import stamp
from gating.consistency.flights.result import FlightHealth, Health
from gating.innovations.wording import nis_text

Status = Literal["consistent", "inconsistent", "inconclusive"]
FORMAT = 1  # the version of the JSON
TOO_SURE = ("q_too_small", "r_too_small", "overconfident")  # the causes of a high NIS
CAUTIOUS = ("underconfident", "q_too_large", "r_too_large")  # the causes of a low NIS
_SHOWN = 4  # findings printed in full


@dataclass(frozen=True, repr=False)
class Finding(Printable):
    """One fault.

    Attributes
    ----------
    cause : str
        ``q_too_small``, ``q_too_large``, ``r_too_small``, ``r_too_large``, ``overconfident``,
        ``underconfident``, ``correlated``, ``bias``, ``outliers``, ``lockout`` or ``drift``;
        for a tracker also ``misregistration``, ``manoeuvres`` or ``narrow_gate``;
        from `diagnose` also ``delay``, ``wander`` or ``duplicate``.
    sensor : str or None
        None for a finding against the truth, or one of `diagnose` that no one sensor has.
    factor : float or None
        What to multiply the covariance by, where that is the fix. From `check` it is the factor on S;
        Q or R alone must move at least as far. Without the truth, `check` gives none below 1.
    size : float
        How large the fault is: the factor if there is one, otherwise in the units that `evidence` states.
    interval : (float, float)
        A confidence interval for the size.
    evidence, advice : str
        What was seen, and what to change.
    component : str or None
        The measured component, if the fault lies in one.
    start : float or datetime64 or None
        When the fault began, if it has a beginning.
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
    _harm: float = field(default=0.0, compare=False)
    """Orders findings: roughly the log of how far the filter overstates its accuracy."""
    _zero: str = field(default="", compare=False)
    """A clause such as "Q is 0", if it is put down to that."""
    _against: str = field(default="", compare=False)
    """What its picture sets the residuals against, where that is not time: "measurement" for a wrong scale."""

    def __str__(self) -> str:
        return paragraph(self._sentence(named=True))

    def _sentence(self, named: bool) -> str:
        name = f"{self.sensor}: " if named and self.sensor is not None else ""
        return f"{name}{self.evidence} {self.advice} [{self.cause}]"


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

    def _sentences(self) -> str:
        each = ", ".join(f"{name} {number(rmse)}" for name, rmse in self.rmse_by_state.items())
        return (
            f"RMSE is {number(self.rmse)} ({each}), and the 95% ellipse holds the truth in "
            f"{percent(self.coverage)} of {counted(self.count, 'row')}. These are worth "
            f"{number(self.effective, 2)} independent rows. The errors have {number(self.factor)} times the "
            f"claimed variance ({span(self.interval)}). A factor of {number(self.detectable)} would be caught "
            "in nine logs of ten."
        )

    def __str__(self) -> str:
        return paragraph(self._sentences(), "Truth: ")


def as_json(value: Any) -> Any:
    """The same data in types that strict JSON has. NaN and infinity become None."""
    if is_dataclass(value):
        value = {item.name: getattr(value, item.name) for item in fields(value) if item.name[0] != "_"}
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_json(item) for item in value]
    if isinstance(value, np.datetime64):
        return stamp(value)
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Plottable):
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
    nees: NeesSummary | None
    _headline: str
    _log: Any
    _fit: Any = None
    """Behind a verdict of `diagnose`."""
    _silent: bool = False
    """The log ends in silence, so it cannot pass."""
    accuracy: Accuracy | None = None
    health: Health | None = None
    flight: FlightHealth | None = None
    margin: float = 1.0

    def __bool__(self) -> bool:
        raise TypeError(
            'A Verdict has three outcomes and no truth value. Test verdict.status == "consistent".'
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as data that `json.dumps` can write."""
        return {"format": FORMAT, "summary": self._headline, **as_json(self)}

    @property
    def _harm(self) -> float:
        if self.flight is not None:
            return self.flight._harm
        return self.findings[0]._harm if self.findings else 0.0

    def _brief(self) -> dict[str, object]:
        """One row of a table of verdicts."""
        if self.flight is not None:
            return {"health": self.health, "what": self.flight.summary, "statistically": self.status}
        named = len(self.sensors) > 1
        scored = {name: own for name, own in self.sensors.items() if own.count}
        blamed = [finding.sensor for finding in self.findings if finding.sensor in scored]
        shown = blamed[:1] if blamed and len(scored) > 2 else scored
        means = [f"{name} " * named + nis_text(scored[name].mean_nis, scored[name].count) for name in shown]
        return {
            "mean NIS": ", ".join(means) or "-",
            "rejected": sum(own.rejected for own in self.sensors.values()),
            "verdict": self.status,
            "first finding": self.findings[0].cause if self.findings else "",
        }

    def _table(self) -> tuple[list[str], list[tuple[str, ...]]]:
        header = [
            "sensor",
            "rows tested",
            "rejected",
            "mean NIS" if self.margin == 1 else f"mean NIS × margin of {number(self.margin)}",
            f"honest range ({percent(1 - self.alpha, 4)})",
        ]
        return header, [_row(name, summary) for name, summary in self.sensors.items()]

    def _statistically(self) -> str:
        """A flight's status and findings, in a sentence. Instances share their findings."""
        causes = dict.fromkeys(f"{str(own.sensor).partition('[')[0]} {own.cause}" for own in self.findings)
        return f"{self.status.upper()}{f' ({listed(list(causes), 12)})' * bool(causes)}."

    def __str__(self) -> str:
        if self.flight is not None:
            return f"{self.flight}\n{paragraph(self._statistically(), 'Statistical status: ')}"
        lines = [paragraph(f"{self.status.upper()}: {self._headline}")]
        for rank, finding in enumerate(self.findings[:_SHOWN], 1):
            lines.append(paragraph(finding._sentence(named=len(self.sensors) > 1), f"{rank}. "))
        if rest := self.findings[_SHOWN:]:
            causes = [f.cause if f.sensor is None else f"{f.sensor} {f.cause}" for f in rest]
            lines.append(paragraph(listed(causes, 12) + ".", "Also: "))
        lines += ["", table(*self._table())]
        if self.nees is not None:
            mean, runs = number(self.nees.mean), counted(self.nees.runs, "run")
            lines.append(f"  Mean NEES over {runs} is {mean}; an honest filter has {self.nees.expected}.")
        if self.accuracy is not None:
            lines.append(str(self.accuracy))
        return "\n".join([*lines, *(paragraph(note, "Note: ") for note in self.notes)])


def _row(name: str, summary: SensorSummary) -> tuple[str, ...]:
    level = (
        (nis_text(summary.mean_nis, summary.count), span(summary.bounds, 3)) if summary.count else ("-", "-")
    )
    return (name, f"{summary.count:,}", f"{summary.rejected:,}", *level)
