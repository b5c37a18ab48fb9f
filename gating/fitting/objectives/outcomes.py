"""The likelihood of what one run of a user's filter gave: each row's residual and S, or its true error and P.

Two runs are compared on the same footing. A row that is wild in the better one so far counts in neither, and a row that
a run lacks costs as much as the worst of either. So rejecting or dropping hard rows gains nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gating._base import chi2, covariance, time
from gating._base.arguments import Bools, Floats
from gating.diagnostics.nees import Compared
from gating.errors import GatingError
from gating.innovations import Innovations

_GATED, _UNGATED = (1e-4, 1.0), (1e-6, 10.0)
"""A wild row's NIS is beyond a tail of χ² times a factor. With no gate a filter must bear all but the absurd ones."""
_BURST = 3  # more wild rows in a row than this are a filter that has lost its track
_RIPPLE = 15  # the rows that a gate's change of mind upsets


@dataclass(frozen=True, eq=False)
class Block:
    """The rows of one sensor in one log. A missing component has a residual of 0 and a variance of 1."""

    t: Floats
    residual: Floats
    S: Floats
    dof: Any
    rejected: Bools
    gated: bool = False

    @cached_property
    def whitener(self) -> Floats:
        return np.asarray(np.linalg.inv(covariance.root(self.S, "S")), float)

    @cached_property
    def white(self) -> Floats:
        return np.asarray((self.whitener @ self.residual[..., None])[..., 0])

    @cached_property
    def terms(self) -> Floats:
        log_det = -2 * np.log(np.diagonal(self.whitener, axis1=1, axis2=2)).sum(axis=1)
        return np.asarray(-((self.white**2).sum(axis=1) + log_det + self.dof * np.log(2 * np.pi)) / 2)

    @cached_property
    def wild(self) -> Bools:
        """In units of the typical row, so that a start which is far off does not make every row wild."""
        nis, sizes = (self.white**2).sum(axis=1), np.arange(1, self.S.shape[1] + 1)
        tail, factor = _GATED if self.gated else _UNGATED
        scale = max(float(np.median(nis / chi2.isf(0.5, sizes)[self.dof - 1])), 1.0) if len(nis) else 1.0
        far = nis > scale * factor * chi2.isf(tail, sizes)[self.dof - 1]
        spell = np.cumsum(~far)
        return np.asarray(far & (np.bincount(spell, far)[spell] <= _BURST))

    def shared_with(self, other: Block) -> tuple[Any, Any]:
        """The rows of each that are the same measurement. A parameter may move every stamp."""
        _, mine, theirs = np.intersect1d(_keys(self.t), _keys(other.t), return_indices=True)
        if len(self.t) == len(other.t) and len(mine) < len(self.t) / 2:
            return slice(None), slice(None)
        return mine, theirs


def _keys(t: Floats) -> Any:
    """Each row's time, with its place among the rows of that time."""
    order = np.argsort(t, kind="stable")
    return t + 1j * (np.arange(len(t)) - np.searchsorted(t[order], t[order]))[np.argsort(order)]


def _block(t: Any, residual: Floats, S: Floats, rows: Bools, rejected: Bools, gated: bool) -> Block:
    seen = ~np.isnan(residual)
    rows = rows & seen.any(axis=1)
    seconds = time.elapsed(t[rows], np.datetime64(0, "s") if time.is_date(t) else 0.0)
    S = np.where(seen[:, :, None] & seen[:, None, :], S, np.eye(seen.shape[1]))[rows]
    return Block(seconds, np.nan_to_num(residual[rows]), S, seen[rows].sum(axis=1), rejected[rows], gated)


def of_log(log: Innovations, rows: Bools) -> Iterator[tuple[str, Block]]:
    for name in log.sensors:
        own = log._take(rows)[name]
        if own.residual is None or own.S is None:
            raise GatingError(
                f"The filter gave only the NIS of {name}, which any huge S would lower. Give residuals and S."
            )
        gated = own._sources[0].gate is not None or bool(own.rejected.any())
        yield name, _block(own.t, own.residual, own.S, own.dof > 0, own.rejected, gated)


def of_errors(found: Compared) -> Iterator[tuple[str, Block]]:
    """With no covariances, the mean square error stands for them, so that the fit is by least squares."""
    for name, own in (("position", found), ("attitude", found.attitude)):
        if own is not None:
            error, cov, known = own.errors.error, own.errors.cov, own.errors.known
            cov = cov if own.claimed else cov * max(float(np.mean(error[known] ** 2)), 1e-300)
            yield name, _block(own.run.t, error, cov, known, np.zeros(len(known), bool), False)


@dataclass(frozen=True, eq=False)
class Outcome:
    """One run: its values, what it gave for each log, and those rows by log and sensor."""

    values: Floats
    given: Sequence[Any]
    blocks: dict[tuple[int, str], Block]
    robust: bool = True

    def counted(self, block: Block) -> Bools:
        return ~block.wild if self.robust else np.ones(len(block.t), bool)

    @property
    def log_likelihood(self) -> float:
        return float(sum(own.terms[self.counted(own)].sum() for own in self.blocks.values()))

    def gain_of(self, new: Outcome) -> float:
        """How much likelier the new run is than this one."""
        gain = 0.0
        for key, old in self.blocks.items():
            if not len(old.t):
                continue
            if (other := new.blocks.get(key)) is None or other.S.shape[1:] != old.S.shape[1:]:
                return -np.inf
            kept, theirs_kept, (mine, theirs) = self.counted(old), new.counted(other), old.shared_with(other)
            theirs_kept[theirs] = kept[mine]
            terms = other.terms[theirs_kept], old.terms[kept]
            worst = min(own.min(initial=np.inf) for own in terms)
            gain += float((terms[0] - worst).sum() - (terms[1] - worst).sum())
        return gain

    def is_same(self, other: Outcome) -> bool:
        return self.blocks.keys() == other.blocks.keys() and all(
            np.array_equal(own.residual, other.blocks[key].residual)
            and np.array_equal(own.S, other.blocks[key].S)
            for key, own in self.blocks.items()
        )

    def slopes(self, nudged: Outcome, step: float) -> dict[tuple[int, str], tuple[Floats, Floats]]:
        """L⁻¹ν̇ and L⁻¹ṠL⁻ᵀ by row, where S = LLᵀ. They are 0 just after a row on which the runs' gates differ."""
        found = {}
        for key, own in self.blocks.items():
            rate, growth = np.zeros_like(own.residual), np.zeros_like(own.S)
            if (
                (other := nudged.blocks.get(key)) is not None
                and other.S.shape[1:] == own.S.shape[1:]
                and len(own.t)
            ):
                (mine, theirs), differs = own.shared_with(other), np.ones(len(own.t), bool)
                rate[mine], growth[mine] = (
                    other.residual[theirs] - own.residual[mine],
                    other.S[theirs] - own.S[mine],
                )
                differs[mine] = (own.rejected[mine] != other.rejected[theirs]) | (
                    own.dof[mine] != other.dof[theirs]
                )
                upset = np.convolve(differs, np.ones(_RIPPLE))[: len(differs)] > 0
                upset = upset if upset.mean() < 0.5 else differs
                rate[upset], growth[upset] = 0, 0
            W = own.whitener
            found[key] = (W @ rate[..., None])[..., 0] / step, W @ growth @ W.swapaxes(1, 2) / step
        return found
