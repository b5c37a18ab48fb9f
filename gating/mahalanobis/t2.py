"""Hotelling's T²: the test of a mean, and the control chart."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtrc

from gating._base.arguments import Floats, assign, fraction, frozen, whole
from gating._base.printing import Printable, counted, number, paragraph, table
from gating._base.results import Plottable
from gating.errors import GatingError
from gating.mahalanobis import limits
from gating.mahalanobis.estimators import fit, known
from gating.mahalanobis.fitted import column_names
from gating.mahalanobis.geometry import culprits
from gating.mahalanobis.observations import moments, observations, refuse_huge
from gating.mahalanobis.spectrum import refuse_singular


@dataclass(frozen=True, repr=False)
class HotellingTest(Printable):
    """``statistic`` is T², and ``f`` the same as an F value with ``dof`` degrees of freedom."""

    statistic: float
    pvalue: float
    f: float
    dof: tuple[int, int]

    def __str__(self) -> str:
        return f"Hotelling's T² = {self.statistic:.4g}, F{self.dof} = {self.f:.4g}, p = {self.pvalue:.3g}"


def hotelling(X: ArrayLike, mean: ArrayLike) -> HotellingTest:
    """Test whether the rows of ``X`` come from a Gaussian with this mean."""
    values, names = observations(X)
    refuse_huge(X, values)
    refuse_singular(*moments(values), len(values), column_names(names, values.shape[1]), False)
    sample = fit(X)
    n, p = sample.count, sample.rank
    offset = sample._offsets(np.full(p, mean) if np.ndim(mean) == 0 else mean)
    if offset.size != p:
        raise GatingError(f"mean must have {p} values, but has {offset.size}.")
    statistic = n * float(sample.squared_distance(sample.mean + offset.ravel()))
    f = statistic * (n - p) / (p * (n - 1))
    return HotellingTest(statistic, float(fdtrc(p, n - p, f)), f, (p, n - p))


@dataclass(frozen=True)
class Signal:
    """A point past the limit, and the variables behind it."""

    index: int
    statistic: float
    variables: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Chart(Plottable):
    """T² for each row or subgroup, its upper ``limit``, and the ``alarms``."""

    phase: int
    statistic: Floats
    limit: float
    alarms: tuple[Signal, ...]

    def _title(self) -> str:
        return (
            f"T² chart, phase {'I' * self.phase}: {counted(len(self.alarms), 'alarm')} in "
            f"{counted(len(self.statistic), 'point')}, at a limit of {number(self.limit)}."
        )

    def _table(self, most: int) -> tuple[list[str], list[tuple[object, ...]]]:
        return ["point", "T²", "variables"], [
            (a.index, number(a.statistic), ", ".join(a.variables)) for a in self.alarms[:most]
        ]

    def __str__(self) -> str:
        return paragraph(self._title()) + ("\n" + table(*self._table(20)) if self.alarms else "")


class T2Chart(Plottable):
    """A control chart for several variables, with exact limits.

    Parameters
    ----------
    X : array_like or DataFrame
        Reference rows. With ``subgroup``, each so many in turn form one; or give (groups, size, p).
    alpha : float
        The chance of an alarm at each point that is in control.
    subgroup : int

    Attributes
    ----------
    reference : Chart
        Phase I: the reference rows against their own limit. Remove any alarm that has a cause, and build again.
    limit : float
        The limit of phase II, which `monitor` applies.
    """

    def __init__(self, X: Any, *, alpha: float = 0.0027, subgroup: int | None = None) -> None:
        stacked, level = np.ndim(X) == 3, 1 - fraction(alpha, "alpha")
        self._size = size = whole(subgroup or (np.shape(X)[1] if stacked else 1), "subgroup")
        values, names = observations(np.reshape(X, (-1, np.shape(X)[2])) if stacked else X)
        refuse_huge(X, values)
        means, (n, p) = self._means(values), values.shape
        mean, cov = moments(values if size == 1 else values - np.repeat(means, size, axis=0))
        dof, m = n - (1 if size == 1 else len(means)), len(means)
        if m < (least := p + 2 if size == 1 else 2):
            raise GatingError(f"This chart needs at least {least} rows or subgroups, but X has {m}.")
        refuse_singular(mean, cov, dof + 1, column_names(names, p), False, " within a subgroup" * (size > 1))
        self._fit = known(means.mean(axis=0), cov * (n - 1) / dof / size)
        assign(self._fit, names=column_names(names, p), _named=names is not None)
        first = (
            limits.sample(level, m, p, False) if size == 1 else (m - 1) / m * limits.wishart(level, dof, p)
        )
        self.limit = (m + 1) / m * limits.wishart(level, dof, p)
        self.reference = self._chart(1, means, first)

    def _means(self, values: Floats) -> Floats:
        if len(values) % self._size:
            raise GatingError(f"{counted(len(values), 'row')} do not make whole subgroups of {self._size}.")
        shares = values.reshape(-1, self._size, values.shape[1]) / self._size  # so that no sum overflows
        with np.errstate(over="ignore"):
            return np.asarray(np.nan_to_num(shares.sum(axis=1)))

    def _chart(self, phase: int, means: Floats, limit: float) -> Chart:
        statistic = frozen(self._fit.squared_distance(means))
        past = np.flatnonzero(statistic > limit)
        signals = map(
            Signal, past.tolist(), statistic[past].tolist(), culprits(self._fit, means[past], limit)
        )
        return Chart(phase, statistic, limit, tuple(signals))

    def monitor(self, X: Any) -> Chart:
        """Phase II: chart new rows or subgroups."""
        offsets = self._fit._offsets(np.reshape(X, (-1, np.shape(X)[2])) if np.ndim(X) == 3 else X)
        return self._chart(2, self._means(np.atleast_2d(offsets)) + self._fit.mean, self.limit)

    def __str__(self) -> str:
        return f"{self.reference}\nThe limit for new points is {number(self.limit)}."
