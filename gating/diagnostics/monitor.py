"""Watch NIS as it comes, in constant memory."""

from __future__ import annotations

import copy
import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gating._base import chi2
from gating._base.arguments import ABSURD, real, whole
from gating._base.printing import Printable, counted, number, span
from gating.diagnostics.distribution import SumOfNis
from gating.diagnostics.limits import Step, cusum_limit, window_limits
from gating.diagnostics.rejections import lockout_length
from gating.diagnostics.sample import SKIP
from gating.errors import GatingError
from gating.gate import Gate, as_gate
from gating.innovations import LONGER
from gating.innovations.wording import nis_text

_LONGEST = 1e10  # the greatest average run length that can be asked for
_SILENCE = 100
"""NaN in a row that raise an alarm. It is more than `check` needs, since a gap that is under way may yet end."""
_RARE, _SHAKEN = 0.0101, 1.1
"""If a coasting gate rejects less than this share, the rows soon after a rejection have about this scale."""


@dataclass(frozen=True, repr=False)
class Alarm(Printable):
    """A `Monitor`'s warning.

    Attributes
    ----------
    cause : {"overconfident", "underconfident", "lockout", "silence"}
    index : int
        The update that raised it, counted from 0 over the monitor's life.
    start : int
        The update at which the fault seems to have begun.
    factor : float or None
        The mean NIS since then over its degrees of freedom. It is rough: it tends to overstate with
        no gate, and behind one it understates a large fault.
    """

    cause: str
    index: int
    start: int
    factor: float | None
    _capped: bool = False
    _absurd: bool = False

    def __str__(self) -> str:
        what = "the gate has rejected every measurement"
        if self.cause == "silence":
            what = "every NIS has been NaN, so the filter may have diverged"
        if self._absurd:
            what = f"NIS has been {nis_text(ABSURD)}, so the filter may have diverged"
        elif self.factor is not None:
            bound = "at least" if self._capped else "about"
            what = f"the errors have had {bound} {number(self.factor, 2)} times the expected variance"
        return f"Alarm at update {self.index:,}: since update {self.start:,}, {what}. [{self.cause}]"


class _Cusum:
    """Page's test for a variance of ``ratio`` times S. It passes over the ``skip`` rows after a rejection."""

    def __init__(self, step: Step, ratio: float, run_length: float, skip: int) -> None:
        self.skip, self.evidence = skip, step.evidence(ratio)
        self.shaken = tuple(a - b for a, b in zip(self.evidence, step.evidence(_SHAKEN), strict=True))
        self.limit = cusum_limit(step, ratio, run_length * (1 - step.rejection) ** skip)
        self.clear()

    def clear(self) -> None:
        self.height, self.total, self.count, self.start = 0.0, 0.0, 0, 0

    def add(self, value: float, rejected: bool, shaken: bool, index: int) -> tuple[int, float] | None:
        """On an alarm, when the fault began and the mean since."""
        slope, offset, beyond = self.shaken if shaken else self.evidence
        if self.height <= 0:
            self.height, self.total, self.count, self.start = 0.0, 0.0, 0, index
        self.height += beyond if rejected else slope * value + offset
        self.total += value
        self.count += 1
        return (self.start, self.total / self.count) if self.height > self.limit else None


class _Window:
    """A sliding average between two limits or, with one side, under the upper one."""

    def __init__(self, step: Step, size: int, run_length: float, skip: int, sides: int) -> None:
        self.skip, scored = skip, run_length * sides / 2 * (1 - step.rejection) ** skip
        low, self.high = window_limits(step, size, max(scored, 2 * size))
        self.low = low if sides == 2 else -math.inf
        self.rows: deque[tuple[int, float]] = deque(maxlen=size)
        self.clear()

    def clear(self) -> None:
        self.rows.clear()
        self.total = 0.0

    def add(self, value: float, rejected: bool, shaken: bool, index: int) -> tuple[int, float] | None:
        rows = self.rows
        self.total += value - (rows[0][1] if len(rows) == rows.maxlen else 0.0)
        rows.append((index, value))
        mean = self.total / len(rows)
        return (rows[0][0], mean) if len(rows) == rows.maxlen and not self.low <= mean <= self.high else None


class Monitor(Printable):
    """Raise an alarm when one sensor's NIS becomes too large or too small.

    By default it is a two-sided CUSUM, tuned for twice and half the expected variance.

    Parameters
    ----------
    dof : int
        The number of components measured.
    run_length : float
        The mean number of updates between false alarms.
    window : int, optional
        Use the average of this many updates instead.
    gate : Gate or float, optional
        The filter's gate. A bare probability is a gate that inflates, as in `estimate`; for any other
        filter give ``Gate(0.99, "coast")``. Pass rejected values to `update` too.
    margin : float
        That of the filter's `Model`. NIS is multiplied by it, and a low NIS then raises no alarm.
    """

    def __init__(
        self,
        dof: int,
        *,
        run_length: float = 10_000,
        window: int | None = None,
        gate: Gate | float | None = None,
        margin: float = 1.0,
    ) -> None:
        self._dof, self._margin, gate = whole(dof, "dof"), real(margin, "margin", least=1), as_gate(gate)
        self._gate = gate and replace(gate, _margin=self._margin)
        run_length = real(run_length, "run_length", least=50)
        if run_length > _LONGEST:
            raise GatingError(f"run_length must be at most {_LONGEST:g}, got {run_length:g}.")
        if window is not None and run_length < 5 * whole(window, "window", 5):
            raise GatingError(f"run_length must be at least five windows ({5 * window}), got {run_length:g}.")
        if self._gate is not None and self._gate._sigmas is not None and self._dof > 1:
            raise GatingError(
                "NIS alone does not show what a per-axis gate rejected. Give each axis a Monitor(1, gate=...) "
                "of its own or, if the gate is 4σ or wider, leave it out."
            )
        self._step = step = Step(self._dof, math.inf if self._gate is None else self._gate.threshold(dof))
        self._coasts = self._gate is not None and self._gate.on_reject == "coast"
        self._lockout = lockout_length(self._gate, self._dof, 0.01 / run_length)
        skip = SKIP * self._coasts
        # A large fault rejects so often that an upward test must score the rows between rejections.
        brief = min(skip, 1) if step.rejection < _RARE else skip
        sides = [(2.0, brief), (0.5, skip)] if self._margin == 1 else [(2.0, brief)]
        self._tests: list[_Cusum | _Window] = (
            [_Cusum(step, ratio, len(sides) * run_length, rows) for ratio, rows in sides]
            if window is None
            else [_Window(step, window, run_length, skip, len(sides))]
        )
        self._index, self._streak, self._calm = -1, 0, SKIP
        self._absurd_at = -1
        self._gap, self._gap_start, self._longest_gap = 0, 0, 0
        self._count, self._total = 0, 0.0

    def __copy__(self) -> Self:
        """A copy goes its own way."""
        return copy.deepcopy(self)

    def update(self, nis: Any, dof: int | None = None) -> Alarm | None:
        """Take one NIS value. After an alarm the monitor starts afresh.

        None is a missing measurement. So is NaN, but a long run of NaN raises an alarm, since a filter that
        has diverged gives nothing else. Infinity counts as a huge value.
        Give ``dof`` for a row that lacks some components.
        """
        value = nis if isinstance(nis, float) and 0 <= nis < ABSURD else self._read(nis)
        self._index += 1
        if value != value:
            return None if nis is None else self._silence()
        if self._gap:
            self._gap, self._longest_gap = 0, max(self._longest_gap, self._gap)
        if value >= ABSURD:
            self._absurd_at = self._index
        step, value = self._step, value * self._margin
        rejected = value > step.limit
        if dof is not None and whole(dof, "dof") != self._dof:  # the value with the same tail probability
            rejected = self._gate is not None and value > self._gate.threshold(dof)
            value = min(float(chi2.isf(max(chi2.sf(value, dof), 1e-300), self._dof)), step.limit)
        calm = self._calm
        self._calm, self._streak = (0, self._streak + 1) if rejected else (calm + 1, 0)
        if calm >= SKIP and not rejected:
            self._count += 1
            self._total += value
        if self._streak >= self._lockout:
            return self._raise("lockout", self._index - self._streak + 1, None)
        value, shaken = step.stand_in if rejected else value, self._coasts and calm < SKIP
        for test in self._tests:
            if calm >= test.skip and (found := test.add(value, rejected, shaken, self._index)):
                factor = found[1] / self._dof
                return self._raise("overconfident" if factor > 1 else "underconfident", found[0], factor)
        return None

    def _silence(self) -> Alarm | None:
        """Count one more NaN. Each run of them raises one alarm at most."""
        if not self._gap:
            self._gap_start = self._index
        self._gap += 1
        due = self._gap == max(_SILENCE, LONGER * self._longest_gap + 1)
        return self._raise("silence", self._gap_start, None) if due else None

    @staticmethod
    def _read(nis: Any) -> float:
        missing = nis is None or (isinstance(nis, float | np.floating) and math.isnan(nis))
        if isinstance(nis, float | np.floating) and float(nis) >= ABSURD:
            return ABSURD
        return math.nan if missing else real(nis, "nis", least=0)

    def _raise(self, cause: str, start: int, factor: float | None) -> Alarm:
        for test in self._tests:
            test.clear()
        absurd = factor is not None and self._absurd_at >= start
        self._count, self._total = 0, 0.0
        self._streak = 0 if cause == "lockout" else self._streak
        return Alarm(
            cause, self._index, start, factor, self._gate is not None and cause == "overconfident", absurd
        )

    @property
    def count(self) -> int:
        """The values averaged since the last alarm: those accepted, and not just after a rejection."""
        return self._count

    @property
    def mean_nis(self) -> float:
        """Their mean."""
        return self._total / self._count if self._count else math.nan

    @property
    def bounds(self) -> tuple[float, float]:
        """Where an honest filter's mean lies, at any one moment, with 95% probability."""
        if not self._count:
            return math.nan, math.nan
        law = SumOfNis(np.array([self._dof]), np.array([self._count]), np.array([self._step.limit]))
        return law.quantile(0.025) / self._count, law.quantile(0.975) / self._count

    def __str__(self) -> str:
        title = f"Monitor after {counted(self._index + 1, 'update')}"
        if not self._count:
            return title
        return (
            f"{title}: mean NIS {nis_text(self.mean_nis, self._count)}, honest range {span(self.bounds, 3)}"
        )
