"""What `monte_carlo` returns."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from gating._base import chi2
from gating._base.arguments import Floats
from gating._base.data import FORMAT, as_json
from gating._base.printing import counted, number, paragraph, percent, span, table
from gating._base.results import Plottable
from gating.diagnostics.distribution import SumOfNis
from gating.simulation.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

_ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean over runs, and its 95% interval."""

    mean: float
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Series:
    """Each scan's average across runs, and where an honest filter's falls 95% of the time."""

    mean: Floats = field(repr=False)
    low: Floats = field(repr=False)
    high: Floats = field(repr=False)

    @property
    def inside(self) -> float:
        """The share of scans whose average is within its bounds."""
        known = ~np.isnan(self.mean)
        return (
            float(((self.mean >= self.low) & (self.mean <= self.high))[known].mean())
            if known.any()
            else math.nan
        )


@dataclass(frozen=True)
class Failure:
    """A run that raised an error. ``scenario.simulate(seed)`` makes it again."""

    seed: int
    setting: Mapping[str, Any]
    error: str


@dataclass(frozen=True, eq=False)
class Result:
    """A study's figures at one setting.

    Attributes
    ----------
    setting : dict
        The value of each swept key. Empty with no sweep.
    runs : int
        Those that did not fail.
    metrics : dict of Estimate
        Named as in `gating.metrics.evaluate`.
    verdicts : dict
        The share of runs by their first finding's cause or, with no finding, their status.
    as_expected : float or None
        The share of runs that got the file's expected verdict.
    gospa : ndarray
        By scan.
    nis, nees : Series
    differences : dict of Estimate
        For each named filter but the first: its metrics less the first's, paired run by run.
    """

    setting: Mapping[str, Any]
    runs: int
    metrics: Mapping[str, Estimate]
    verdicts: Mapping[str, float]
    as_expected: float | None
    gospa: Floats = field(repr=False)
    nis: Series
    nees: Series
    differences: Mapping[str, Estimate] = field(default_factory=dict)

    def _label(self, keys: slice = slice(None)) -> str:
        return ", ".join(f"{name} = {value}" for name, value in list(self.setting.items())[keys])


def _estimate(values: Floats, least: float = 0.0) -> Estimate:
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, (math.nan, math.nan))
    mean, half = float(values.mean()), float(stdtrit(len(values) - 1, 1 - _ALPHA / 2) * values.std(ddof=1))
    return Estimate(mean, (max(mean - half / len(values) ** 0.5, least), mean + half / len(values) ** 0.5))


class Totals:
    """Sums over runs, added in the order of their seeds, so that no figure depends on who ran what."""

    def __init__(self, setting: Mapping[str, Any], scans: int) -> None:
        self.setting, self.steps, self.limits = setting, np.zeros((scans, 6)), np.zeros((scans, 2))
        self.summaries: list[dict[str, float]] = []
        self.seeds: list[int] = []
        self.outcomes: Counter[str] = Counter()
        self.expected: Counter[bool] = Counter()

    def add(self, trial: Trial, seed: int) -> None:
        self.seeds.append(seed)
        self.steps += trial.steps
        self.limits = np.maximum(self.limits, trial.limits)
        self.summaries.append(trial.summary)
        self.outcomes.update([trial.outcome] if trial.outcome else [])
        self.expected.update([] if trial.as_expected is None else [trial.as_expected])

    def _less(self, first: Totals) -> dict[str, Estimate]:
        theirs = dict(zip(first.seeds, first.summaries, strict=True))
        pairs = [
            (own, theirs[seed])
            for seed, own in zip(self.seeds, self.summaries, strict=True)
            if seed in theirs
        ]
        names = [name for name in pairs[0][0] if name in pairs[0][1]] if pairs else []
        return {
            name: _estimate(np.array([a[name] - b[name] for a, b in pairs], float), -math.inf)
            for name in names
        }

    def result(self, states: int, first: Totals | None = None) -> Result:
        runs = len(self.summaries)
        names = self.summaries[0] if runs else ()
        metrics = {name: _estimate(np.array([own[name] for own in self.summaries], float)) for name in names}
        gospa, taken, nees, matched, nis, scored = self.steps.T
        taken, matched, scored = (np.where(count > 0, count, np.nan) for count in (taken, matched, scored))
        bounds, tails = np.full((2, len(nis)), np.nan), (_ALPHA / 2, 1 - _ALPHA / 2)
        kinds = np.column_stack([self.limits, scored])
        for dof, limit, count in np.unique(kinds[scored > 0], axis=0):
            law = SumOfNis(np.array([int(dof)]), np.array([int(count)]), np.array([limit]))
            bounds[:, (kinds == (dof, limit, count)).all(axis=1)] = [
                [law.quantile(tail) / count] for tail in tails
            ]
        return Result(
            self.setting,
            runs,
            metrics,
            {outcome: count / runs for outcome, count in self.outcomes.most_common()},
            self.expected[True] / runs if self.expected else None,
            gospa / taken,
            Series(nis / scored, *bounds),
            Series(nees / matched, *(chi2.isf(1 - tail, matched * states) / matched for tail in tails)),
            {} if first is None else self._less(first),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Study(Plottable):
    """Many runs of a scenario.

    Attributes
    ----------
    scenario : str
    t : ndarray
        The time of each scan.
    results : tuple of Result
        One for each setting of the sweep, with the last key changing fastest. With no sweep there is one,
        whose attributes can be read from the study itself.
    failures : tuple of Failure
    """

    scenario: str
    t: Floats
    results: tuple[Result, ...]
    failures: tuple[Failure, ...]

    def __getattr__(self, name: str) -> Any:
        if name not in Result.__dataclass_fields__:
            raise AttributeError(f"A Study has no attribute {name!r}.")
        if len(self.results) > 1:
            raise AttributeError(f"This study is a sweep. Use .results[i].{name}.")
        return getattr(self.results[0], name)

    def to_dict(self) -> dict[str, Any]:
        """Return the study as data that `json.dumps` can write."""
        return {"format": FORMAT, **as_json(self)}

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each setting and metric, with ``mean``, ``low`` and ``high``."""
        import pandas as pd

        return pd.DataFrame(
            {
                **result.setting,
                "metric": name,
                "mean": own.mean,
                "low": own.interval[0],
                "high": own.interval[1],
            }
            for result in self.results
            for name, own in (
                *result.metrics.items(),
                *((f"{k} difference", v) for k, v in result.differences.items()),
            )
        )

    def _groups(self) -> dict[str, list[Result]]:
        """The results by the first of two swept keys. With fewer, they are one group with no name."""
        groups: dict[str, list[Result]] = {}
        for result in self.results:
            groups.setdefault(result._label(slice(-1)), []).append(result)
        return groups

    @staticmethod
    def _table(results: list[Result]) -> tuple[list[str], list[list[str]]]:
        def cell(own: Estimate | None) -> str:
            if own is None or math.isnan(own.mean):
                return "-"
            return number(own.mean) + (
                f" ({span(own.interval)})" if own.interval[1] > own.interval[0] else ""
            )

        def share(value: float | None) -> str:
            return "-" if value is None or math.isnan(value) else percent(value)

        rows = [
            [name, *(cell(r.metrics.get(name)) for r in results)]
            for name in dict.fromkeys(n for r in results for n in r.metrics)
        ]
        rows += [
            [f"{name} less the first's", *(cell(r.differences.get(name)) for r in results)]
            for name in ("gospa", "switches", "rmse")
            if any(r.differences for r in results)
        ]
        rows.append(["scans with NIS in bounds", *(share(r.nis.inside) for r in results)])
        rows.append(["scans with NEES in bounds", *(share(r.nees.inside) for r in results)])
        for outcome in dict.fromkeys(outcome for r in results for outcome in r.verdicts):
            rows.append([f"verdict: {outcome}", *(share(r.verdicts.get(outcome, 0.0)) for r in results)])
        if any(r.as_expected is not None for r in results):
            rows.append(["verdict as expected", *(share(r.as_expected) for r in results)])
        return ["", *(result._label(slice(-1, None)) or "mean" for result in results)], rows

    def _failures(self) -> list[str]:
        shown = [f"Seed {failure.seed} failed: {failure.error}" for failure in self.failures[:5]]
        return shown + ([f"{len(self.failures) - 5:,} more failed."] if len(self.failures) > 5 else [])

    def __str__(self) -> str:
        title = f"{self.scenario}: {counted(max(result.runs for result in self.results), 'run')}, with 95% intervals."
        tables = [
            (f"\n{paragraph(f'With {name}:')}\n" if name else "") + table(*self._table(own))
            for name, own in self._groups().items()
        ]
        return "\n".join([paragraph(title), *tables, *map(paragraph, self._failures())])
