"""The answer that a check gives."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from gating._display import Printable, counted, number, paragraph, table
from gating._time import stamp

Status = Literal["consistent", "inconsistent", "inconclusive"]
FORMAT = 1
_SHOWN = 5


@dataclass(frozen=True, repr=False)
class Finding(Printable):
    """One fault.

    Attributes
    ----------
    cause : str
        ``q_too_small``, ``q_too_large``, ``r_too_small``, ``r_too_large``, ``overconfident``,
        ``underconfident``, ``correlated``, ``bias``, ``outliers``, ``lockout`` or ``drift``.
    sensor : str or None
    factor : float or None
        What to multiply the covariance by, where that is the fix.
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
    """

    count: int
    mean_nis: float
    expected: float
    bounds: tuple[float, float]
    rejected: int


def as_json(value: Any) -> Any:
    """The same data in types that strict JSON has. NaN and infinity become None."""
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
class Verdict(Printable):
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
    """

    status: Status
    findings: tuple[Finding, ...]
    sensors: Mapping[str, SensorSummary]
    notes: tuple[str, ...]
    alpha: float
    tolerance: float

    def __bool__(self) -> bool:
        raise TypeError(
            'A Verdict has three outcomes and no truth value. Test verdict.status == "consistent".'
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as data that `json.dumps` can write."""
        return dict(as_json({"format": FORMAT, **asdict(self)}))

    def __str__(self) -> str:
        headline = {
            "consistent": "the filter's errors are as large as it says they are.",
            "inconsistent": f"{counted(len(self.findings), 'finding')}.",
            "inconclusive": "there are too few rows to tell.",
        }[self.status]
        lines = [paragraph(f"{self.status.upper()}: {headline}")]
        for rank, finding in enumerate(self.findings[:_SHOWN], 1):
            lines.append(paragraph(finding._sentence(named=len(self.sensors) > 1), f"{rank}. "))
        rows = (
            (name, f"{s.count:,}", f"{s.rejected:,}", number(s.mean_nis), " to ".join(map(number, s.bounds)))
            for name, s in self.sensors.items()
        )
        lines += ["", table(("sensor", "rows", "rejected", "mean NIS", "expected"), rows)]
        return "\n".join([*lines, *(paragraph(note, "Note: ") for note in self.notes)])
