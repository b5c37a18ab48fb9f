"""Tune on reports that come one at a time: sort them into tracks, fit to those, and sort them again."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gating._base import time
from gating._base.arguments import Floats
from gating._base.notes import About, without
from gating.diagnostics.finding import Doubt
from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting import budget
from gating.fitting.evidence import Evidence, model_warning
from gating.fitting.objectives.innovations import Likelihood
from gating.fitting.optimiser import maximise
from gating.fitting.rows.stated import Stated
from gating.fitting.rows.tuning import Asked, search_logs
from gating.fitting.scans.handover import WIDE_GATE, Scene
from gating.fitting.scans.registration import LADDER
from gating.fitting.space import Space
from gating.measurements import Measurements
from gating.models.model import Model
from gating.tracking.results import Tracking

_ROUNDS, _SHORTEST, _FEWEST, _MOST_REPORTS = 6, 5, 20, 5_000
_LEAST_HELD = 0.8
"""With a smaller share of the reports in tracks, those are a selected sample."""


def _merit(tracking: Tracking) -> float:
    """The log-likelihood ratio of the tracks' reports, against reports that fall anywhere."""
    total = 0.0
    for index, name in enumerate(tracking._model.sensors):
        if name in tracking.innovations.sensors and (log := tracking.innovations[name]).accepted.any():
            z = np.concatenate([own.scan.z for own in tracking._records if own.sensor == index])
            m, span = z.shape[1], np.subtract(*np.nanpercentile(z, [99, 1], axis=0))
            assert log.S is not None
            spread = np.linalg.slogdet(2 * math.pi * log.S[log.accepted][:, :m, :m])[1]
            total += (np.log(span[span > 0]).sum() - (log.nis[log.accepted] + spread) / 2).sum()
    return total


def _best_step(merit: Callable[[float], float]) -> float:
    """Go up the ladder, or else down it, until the tracks get worse."""
    best, top = 0.0, merit(0.0)
    for steps in (np.sort(LADDER[LADDER > 0]), -np.sort(-LADDER[LADDER < 0])):
        for step in steps.tolist():
            if (height := merit(step)) > top:
                best, top = step, height
            elif top > 0:
                break
        if best and top > 0:
            break
    return best


def track_logs(model: Model, tracking: Tracking) -> list[Problem]:
    """Each track's own reports."""
    names, rows = list(model.sensors), defaultdict[int, dict[str, list[Any]]](dict)
    for record, tracks in zip(tracking._records, tracking.assignments, strict=True):
        scan, sensor = record.scan, tracking._model.sensors[names[record.sensor]]
        t = time.earlier(scan.t, -sensor.delay)[()]
        for k in np.flatnonzero(tracks >= 0):
            cov = (
                scan.noise[k] @ scan.noise[k].T / sensor.row_scale if len(scan.noise) else sensor.cov * np.nan
            )
            place = getattr(sensor, "at", None) if scan.args is None else scan.args
            rows[tracks[k]].setdefault(names[scan.sensor], []).append((t, scan.z[k], cov, place, scan.args))
    problems = []
    for own in rows.values():
        if sum(map(len, own.values())) >= _SHORTEST:
            columns = {name: list(zip(*found, strict=True)) for name, found in own.items()}
            z = Measurements(
                {name: (np.array(c[0]), np.array(c[1])) for name, c in columns.items()},
                cov={name: np.array(c[2]) for name, c in columns.items() if not np.isnan(c[2]).all()},
                args={name: c[3] for name, c in columns.items() if any(arg is not None for arg in c[4])},
            )
            problems.append(Problem.of(model, z, None, None, None, None, None))
    return problems


def gather_reports(
    space: Space,
    scans: Sequence[Any],
    settings: dict[str, Any],
    theta: Floats,
    asked: Asked,
    white: bool,
) -> Evidence:
    """``settings`` are the `Tracker`'s, and ``theta`` is where to start."""
    advance = asked.advance
    wide: dict[str, Any] = {**settings, "gate": WIDE_GATE}

    def tracked(point: Floats, count: int = _MOST_REPORTS) -> Tracking:
        advance()
        return Scene(scans[:count], wide | {"model": space.model(point)}).before

    def scaled(step: float) -> Floats:
        return np.asarray(np.clip(theta + step * space.is_variance, *space.bounds.T))

    theta, last = scaled(_best_step(lambda step: _merit(tracked(scaled(step), _MOST_REPORTS // 10)))), None
    for _ in range(_ROUNDS):
        tracking = tracked(theta)
        owners, problems = np.concatenate(tracking.assignments), track_logs(space.start, tracking)
        if (held := sum(len(own.timeline.z) for own in problems)) < _FEWEST:
            raise GatingError(
                "No target can be followed through these reports. Check that birth covers the targets' speeds, "
                "and that max_coast and confirm_within span several reports of one target."
            )
        if settled := last is not None and (owners != last).mean() < 0.01:
            break
        optimum = maximise(Likelihood(problems, space, advance).gaussian(), theta)
        settled, theta, last = abs(optimum.theta - theta).max() < 0.05, optimum.theta, owners
        if settled or budget.spent():
            break
    stated = None if white else Stated.by(space.given, problems)
    evidence, lacking = search_logs(space, problems, asked, stated).conclude(), None
    if held < _LEAST_HELD * len(owners):
        lacking = Doubt(
            f"tracks hold only {held / len(owners):.0%} of the reports",
            "With max_coast the fit makes no allowance for clutter, and needs targets that last.",
        )
    warnings = [f"Do not trust this fit: {lacking.headline}. {lacking.note}"] if lacking else []
    warnings += ["The tracks still changed with each fit, so it may be rough."] * (not settled)
    warnings += [f"Only the first {_MOST_REPORTS:,} scans were used."] * (len(scans) > _MOST_REPORTS)
    left = without(evidence.fit.warnings, {About.MODEL}) + model_warning(evidence.fit.after, space)
    fit = replace(evidence.fit, warnings=(*warnings, *left))
    return replace(evidence, fit=fit, lacking=lacking)
