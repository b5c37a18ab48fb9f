"""A Gaussian that knows how it was estimated."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gating._base import chi2
from gating._base.arguments import Floats, Ints, assign, fraction, frozen
from gating._base.printing import counted, listed, number, paragraph, table
from gating._base.results import Plottable
from gating.errors import GatingError, GatingWarning
from gating.gaussian import Gaussian, _mapped
from gating.mahalanobis.spectrum import Spectrum

Limit = Callable[[float, bool], float]
_OFF = 1e-5  # standard deviations off the subspace that are put down to rounding


class CovarianceFit(Plottable, Gaussian):
    """An estimated mean and covariance. It is a `Gaussian`, and can be given as any ``cov=``.

    Attributes
    ----------
    mean, cov : ndarray
    method : str
    law : str
        What its thresholds rest on.
    names : tuple of str
        The columns. A DataFrame that is given later is matched by them.
    count : int
        The rows that it was fitted to.
    rank : int
        The dimensions in which distance is measured.
    exact_fit : bool
        Whether MCD found that most rows lie exactly in a subspace.
    notes : tuple of str
    """

    method: str
    law: str
    names: tuple[str, ...]
    count: int
    rank: int
    exact_fit: bool
    notes: tuple[str, ...]
    _X: Floats
    _limit: Limit
    _named: bool

    def __init__(
        self,
        mean: Floats,
        cov: Floats,
        X: Floats,
        names: tuple[str, ...] | None,
        method: str,
        law: str,
        limit: Limit,
        rank: int,
        notes: tuple[str, ...] = (),
    ) -> None:
        super().__init__(mean, cov)
        assign(self, method=method, law=law, count=len(X), rank=rank, notes=notes, _X=frozen(X), _limit=limit)
        assign(self, names=column_names(names, len(mean)), _named=names is not None)
        assign(self, exact_fit=method == "mcd" and rank < len(mean))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return np.array(self.cov, dtype)

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum.of(self.mean, self.cov)

    @property
    def condition(self) -> float:
        """The condition number of the covariance, once each column is scaled by its variance."""
        values = self._spectrum.values
        return float(values[0] / values[-1]) if values[-1] else math.inf

    def _points(self, x: Any) -> Floats:
        labels = (
            x.columns
            if hasattr(x, "columns")
            else x.index
            if hasattr(x, "iloc") and len(self.mean) > 1
            else None
        )
        if self._named and labels is not None:
            labels = list(map(str, labels))
            if missing := [name for name in self.names if name not in labels]:
                raise GatingError(f"x lacks {listed(missing)}. The fit has {listed(self.names, 12)}.")
            x = x.take([labels.index(name) for name in self.names], axis=x.ndim - 1)
        return super()._points(x)

    @cached_property
    def _slack(self) -> float:
        """How far off the subspace is still on it: rounding, of the arithmetic or of the data's last digit."""
        off = self.off_subspace(self._X) if self.exact_fit else np.empty(0)
        slight = off[(off > _OFF) & (off < 0.01)]
        return 3 * float(np.median(slight)) if len(slight) > max(2, 0.05 * len(off)) else _OFF

    def _rotated(self, x: ArrayLike) -> Floats:
        return _mapped(lambda d: d / self._spectrum.scale @ self._spectrum.vectors, self._offsets(x))

    @np.errstate(over="ignore")
    def _white(self, x: ArrayLike) -> Floats:
        if self.rank == len(self.mean):
            return super().whiten(x)
        return self._rotated(x)[..., : self.rank] / np.sqrt(self._spectrum.values[: self.rank])

    def whiten(self, x: ArrayLike) -> Floats:
        """As for a `Gaussian`, in ``rank`` dimensions. It warns of a point that the subspace cannot hold."""
        if (
            self.rank == self._spectrum.rank < len(self.mean)
            and (off := np.max(self.off_subspace(x), initial=0)) > self._slack
        ):
            warnings.warn(
                f"A point lies {off:.4g} standard deviations off the subspace that the covariance spans, and its "
                "distance leaves that out. See off_subspace and is_outlier.",
                GatingWarning,
                stacklevel=3,
            )
        return self._white(x)

    def off_subspace(self, x: ArrayLike) -> Any:
        """Return how far a point lies from the subspace, with each column in units of its standard deviation."""
        with np.errstate(over="ignore"):
            return np.linalg.norm(self._rotated(x)[..., self.rank :], axis=-1)

    def threshold(self, p: float, new: bool = True) -> float:
        """Return the squared distance that a share ``p`` of clean rows stay within.

        ``new`` says that the rows were not among those fitted.
        """
        return self._limit(fraction(p, "p"), new)

    @np.errstate(over="ignore")
    def _judged(self, x: ArrayLike, p: float, new: bool) -> tuple[Any, float, Any]:
        """Squared distances, their limit, and which points are too far off the subspace."""
        squared, rest = (self._white(x) ** 2).sum(axis=-1), self._spectrum.values[self.rank :]
        if self.rank == len(self.mean):
            return squared, self.threshold(p, new), np.zeros(np.shape(squared), bool)
        off = self._slack**2
        if rest.any():  # two tests share the tail; Box's approximation serves for the dropped directions
            p, scale = math.sqrt(fraction(p, "p")), float(rest @ rest / rest.sum())
            off = scale * float(chi2.isf(1 - p, rest.sum() / scale))
            off *= (self.count / max(self.count - self.rank - 1, 1)) ** 2 if new else 1.0
        return squared, self.threshold(p, new), self.off_subspace(x) ** 2 > off

    def is_outlier(self, x: ArrayLike, p: float = 0.975) -> Any:
        """Return whether each new point is past the threshold, or off the subspace."""
        squared, limit, off = self._judged(x, p, True)
        return (squared > limit) | off

    def outliers(self, p: float = 0.975) -> Ints:
        """Return the positions, from 0, of the fitted rows that are past the threshold, or off the subspace."""
        squared, limit, off = self._judged(self._X, p, False)
        return np.flatnonzero((squared > limit) | off)

    def __str__(self) -> str:
        title = (
            f"Fit by {self.method}: {counted(self.count, 'row')}, rank {self.rank} of {len(self.mean)}, "
            f"condition number {number(self.condition)}. Thresholds: {self.law}."
        )
        rows = [
            (n, f"{m:.6g}", number(math.sqrt(v)))
            for n, m, v in zip(self.names, self.mean, self.cov.diagonal(), strict=True)
        ]
        notes = (paragraph(note, "Note: ") for note in self.notes)
        return "\n".join([paragraph(title), table(("column", "mean", "std"), rows[:20]), *notes])


def column_names(names: tuple[str, ...] | None, p: int) -> tuple[str, ...]:
    return names or tuple(f"column {i}" for i in range(p))
