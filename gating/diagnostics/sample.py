"""One sensor's rows as the tests see them: what the log holds decides what each test may use."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gating._base import chi2, covariance, time
from gating._base.arguments import ABSURD, Bools, Floats, Ints
from gating.diagnostics.artefacts import without_artefacts
from gating.diagnostics.distribution import SumOfNis
from gating.gate import Gate
from gating.innovations import Innovations, Source

SKIP = 8
"""Rows after a rejection that are not scored, because the filter is still off balance."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Scored rows, track by track, in the order of filtering."""

    log: Innovations
    gate: Gate | None
    nis: Floats
    """NIS or, where only S's diagonal is known or gated, the sum of ν²/σ²."""
    z: Floats | None
    """Each component's ν/σ, as (m, N)."""
    outside: Bools
    """Past the gate."""
    eligible: Bools
    """Not left out, and not just after a rejection."""
    exact: bool
    """Whether ``nis`` allows for the correlation between components."""
    margin: float = 1.0
    """What has been divided out of S."""
    cut: float = np.inf
    """With no gate: the limit on ν²/σ², or on bare NIS, past which outliers were left out."""

    @property
    def source(self) -> Source:
        return self.log._sources[0]

    @cached_property
    def kept(self) -> Bools:
        """The rows that follow the truncated χ² law if the filter is honest."""
        return self.eligible & ~self.outside

    @cached_property
    def relative(self) -> Floats:
        """NIS over its median for an honest filter."""
        return np.asarray(self.nis / self.quantile(0.5))

    def quantile(self, tail: float) -> Floats:
        """For each row, the NIS that an honest filter exceeds with this probability."""
        return np.asarray(chi2.isf(tail, np.arange(self.log.dof.max(initial=0) + 1))[self.log.dof])

    def without(self, rows: Bools, *, aftermath: bool = False) -> Sample:
        """Leave out these rows and, on request, those that they disturb."""
        eligible = self.eligible & ~rows
        return replace(self, eligible=eligible & calm(rows, self.log.track) if aftermath else eligible)

    def centred(self, offsets: Floats) -> Sample:
        """Take a bias, in standard deviations, out of each component."""
        assert self.z is not None
        assert self.log.S is not None
        z = white = self.z - offsets[:, None]
        if self.exact:
            std = np.sqrt(np.diagonal(self.log.S, axis1=1, axis2=2))
            white = covariance.whiten_rows(z.T * std, self.log.S, "S").T
        return replace(self, z=z, nis=np.where(np.isnan(self.nis), np.nan, np.nansum(white**2, axis=0)))

    def values(self, component: int | None = None) -> tuple[Floats, SumOfNis]:
        """The kept NIS values, or one component's ν²/σ², and the law of their total."""
        rows, values = self.kept, self.nis
        if component is not None:
            assert self.z is not None
            values = self.z[component] ** 2
            rows = rows & ~np.isnan(values)
        counts = np.bincount(self.log.dof[rows])
        dof = np.flatnonzero(counts)
        if self.gate is None:
            limit, per_axis = np.full(len(dof), self.cut), self.z is not None and self.cut < np.inf
        else:
            limit, per_axis = self.gate._limit(dof), self.gate._sigmas is not None
        spread = 1.0 if self.exact or component is not None else self._spread()
        return values[rows], SumOfNis(dof, counts[dof], limit, per_axis, component is not None, spread)

    def _spread(self) -> float:
        """Components with correlations ρ give Σ ν²/σ² a variance of 2 Σ ρᵢⱼ², in place of 2m."""
        if self.z is None or not self.kept.any():
            return 1.0
        z = np.nan_to_num(self.z[:, self.kept])
        products = z @ z.T
        size = np.sqrt(np.maximum(products.diagonal(), 1e-300))
        return max(float(((products / np.outer(size, size)) ** 2).sum()) / len(z), 1.0)

    def time(self, row: Any) -> str:
        """A row's time, for a sentence."""
        t = self.log.t[row]
        if self.source.seconds:
            return f"{time.stamp(t)} s"
        return time.stamp(t) if time.is_date(self.log.t) else f"t = {time.stamp(t)}"

    def place(self, row: Any) -> str:
        """A row's line in its file, or else its time."""
        return self.time(row) if self.log._lines is None else f"line {self.log._lines[row]}"

    def label(self, component: int) -> str:
        name = self.source.components[component]
        return f"component {name}" if name.isdigit() else name


def calm(upset: Bools, track: Ints | None) -> Bools:
    """Rows with no upset among the `SKIP` rows before them in their track."""
    result = np.ones(len(upset), bool)
    if upset.any():
        for lag in range(1, SKIP + 1):
            result[lag:] &= ~upset[:-lag] if track is None else ~upset[:-lag] | (track[lag:] != track[:-lag])
    return result


def _inferred_gate(log: Innovations) -> Gate | None:
    """The threshold that the flags imply, if they follow from NIS at all."""
    inside, beyond = log.nis[log.accepted], log.nis[log.rejected]
    if not len(beyond) or not len(inside) or (beyond <= inside.max()).any() or not inside.any():
        return None
    # Whatever the real threshold, every accepted value is under this one and every rejected value over it.
    return Gate.from_nis(float(inside.max()), "coast")


def sample_of(log: Innovations) -> Sample:
    """Prepare one sensor's log."""
    margin, log = log._sources[0].margin, without_artefacts(log._at_scatter())
    (source,) = log._sources
    if log.track is not None:
        log = log._take(np.argsort(log.track, kind="stable"))
    eligible = calm(~log.accepted if source.associated else log.rejected, log.track)
    if not (scored := log.dof > 0).all():
        log, eligible = log._take(np.flatnonzero(scored)), eligible[scored]
    gate = source.gate or _inferred_gate(log)
    per_axis = gate is not None and gate._sigmas is not None
    nis = np.minimum(log.nis, ABSURD)  # the tests square it
    z, exact = None, source.covariance != "diagonal" or len(source.components) == 1
    if log.residual is not None and log.S is not None:
        z = np.ascontiguousarray((log.residual / np.sqrt(np.diagonal(log.S, axis1=1, axis2=2))).T)
        z = z.clip(-(ABSURD**0.5), ABSURD**0.5)
        if per_axis and len(z) > 1:
            nis, exact = np.where(np.isnan(nis), np.nan, np.nansum(z**2, axis=0)), False
    outside = np.isnan(nis) if gate is None else log.rejected
    return Sample(log, gate, nis, z, outside, eligible, exact, margin)
