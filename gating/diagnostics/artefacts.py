"""What someone else's logger did to a log without saying so: zeros for missing values, and an unstated gate."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gating._base import chi2
from gating._base.printing import counted, listed, number
from gating.gate import Gate
from gating.innovations import Innovations
from gating.innovations.joining import described

_FEWEST = 20
"""Rows that must all be 0, before a component is a placeholder."""
_HEAP = 5
"""Rounding puts about as many values on one step as on the next. A heap has this many times more."""
_CHANCE = 1e-4
"""Of so low a largest NIS, at which it is a ceiling."""
_NARROWEST = 0.11
"""No gate rejects a greater share of honest rows, so a lower ceiling is one of bounded noise."""


def _noted(log: Innovations, note: str, **facts: object) -> Innovations:
    return described(log, notes=(*log._sources[0].notes, note), **facts)


def _without_zero_components(log: Innovations) -> Innovations:
    if log.residual is None or (abs(log.residual[-1:]) > 0).all():
        return log
    seen = ~np.isnan(log.residual)
    zero = ((log.residual == 0) | ~seen).all(axis=0) & (seen.sum(axis=0) >= _FEWEST)
    if not zero.any() or (zero | ~seen.any(axis=0)).all():
        return log
    dof = np.maximum(log.dof - seen[:, zero].sum(axis=1), 0)
    residual, nis = np.where(zero, np.nan, log.residual), np.where(dof > 0, log.nis, np.nan)
    names = listed(np.compress(zero, log._sources[0].components).tolist())
    note = f"The residual of component {names} is always 0, so it was left out as a placeholder."
    return _noted(replace(log, residual=residual, nis=nis, dof=dof, accepted=log.accepted & (dof > 0)), note)


def _without_zero_rows(log: Innovations) -> Innovations:
    zero, positive = log.nis == 0, log.nis[log.nis > 0]
    if not zero.any() or len(positive) < _FEWEST or zero.sum() < _HEAP * (positive == positive.min()).sum():
        return log
    residual = None if log.residual is None else np.where(zero[:, None], np.nan, log.residual)
    kept = replace(
        log, nis=np.where(zero, np.nan, log.nis), dof=log.dof * ~zero, accepted=log.accepted & ~zero
    )
    note = f"NIS is exactly 0 in {counted(int(zero.sum()), 'row')}, which were left out as placeholders."
    return _noted(replace(kept, residual=residual), note)


def _with_ceiling(log: Innovations) -> Innovations:
    """Values that stop short of what their own mean calls for were cut off, or clipped, by a gate."""
    nis, dof = log.nis[log.accepted], log.dof[log.accepted]
    if log.rejected.any() or len(nis) < _FEWEST or np.ptp(dof) or not (top := float(nis.max())) > 0:
        return log
    tail = float(chi2.sf(top / nis.mean() * dof[0], dof[0]))
    if (1 - tail) ** len(nis) > _CHANCE or chi2.sf(top, dof[0]) > _NARROWEST or nis.min() == top:
        return log
    below, clipped = nis[nis < top], log.nis == top
    note = f"NIS never exceeds {number(top)}, which was taken for a gate."
    if clipped.sum() < _HEAP * (below == below.max()).sum():
        return _noted(log, note, gate=Gate.from_nis(top, "coast"), dropped=True)
    return _noted(replace(log, accepted=log.accepted & ~clipped), note, gate=Gate.from_nis(top, "coast"))


def without_artefacts(log: Innovations) -> Innovations:
    """One sensor's log as its filter saw it. Our own runs and an autopilot's log say what became of each row."""
    (source,) = log._sources
    if source.flight is not None:
        return log
    log = _without_zero_components(log)
    if log._measured is not None:
        return log
    log = _without_zero_rows(log)
    return _with_ceiling(log) if source.gate is None and not source.associated else log
