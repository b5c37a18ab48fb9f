"""What a simulation's known truth adds to a verdict: targets that lie outside their tracks' ellipses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv

from gating._base import chi2
from gating._base.arguments import Bools, Ints
from gating._base.printing import number, percent
from gating.diagnostics import Verdict
from gating.diagnostics.conclusion import conclude
from gating.diagnostics.finding import Basis, Finding, Rank
from gating.metrics import Evaluation
from gating.simulation.simulation import Simulation
from gating.tracking.health.causes import of_tracks

_TAIL, _ALLOWED = 0.001, 0.02
"""The share that an honest filter leaves outside the ellipse, and the share that wrong associations may make it."""
_AT_ONSET = 0.1
"""The same in a manoeuvre, which no filter sees as it begins."""
_CHANCE = 0.01
_SHARP, _AFTER = 5.0, 8
"""A manoeuvre is a change of velocity of this many medians. Its effect lasts for so many scans."""


def _manoeuvring(simulation: Simulation) -> tuple[Ints, Bools]:
    """For each true row: its target, and whether that is in a manoeuvre or just out of one."""
    moments, motion = simulation._moments, simulation._model.motion
    target = np.concatenate([own.targets for own in moments])
    rates = [own for own in motion._rates()[: motion._axes] if own >= 0]
    if not rates:
        return target, np.zeros(len(target), bool)
    t = np.repeat([own.t for own in moments], [len(own.targets) for own in moments])
    steps = pd.DataFrame(np.column_stack([t, np.vstack([own.states for own in moments])[:, rates]]))
    dt, *change = steps.groupby(target).diff().to_numpy().T
    size = pd.Series(np.linalg.norm(change, axis=0) / np.sqrt(np.where(dt > 0, dt, np.nan)))
    sharp = size > _SHARP * size.median() + 1e-9 * abs(steps.to_numpy()[:, 1:]).max()
    recent = sharp.groupby(target).transform(lambda own: own.rolling(_AFTER, 1).max())
    return target, recent.to_numpy(bool)


def _excess(outside: Bools, target: Ints, allowed: float) -> tuple[float, float] | None:
    """An interval for the share of rows that are outside, if it is clearly more than is allowed.

    Errors last, so a spell of rows outside the ellipse is worth half a row, and the rows inside no more.
    """
    if not outside.size or (share := outside.mean()) <= allowed:
        return None
    order = np.argsort(target, kind="stable")
    spells = (outside[order] & ~np.r_[False, outside[order][:-1] & (np.diff(target[order]) == 0)]).sum()
    k, rest = (spells + 1) / 2, (spells + 1) / 2 * (1 - share) / share + 1
    low, high = betaincinv(k, rest, [0.025, 0.975]).tolist()
    return (min(low, float(share)), max(high, float(share))) if betainc(k, rest, allowed) < _CHANCE else None


def with_truth(verdict: Verdict, simulation: Simulation, scores: Evaluation, states: int) -> Verdict:
    """``states`` is the number that NEES covers."""
    rows, nees = scores._nees
    if not (outside := nees > chi2.isf(_TAIL, states)).any():
        return verdict
    target, turning = _manoeuvring(simulation)
    target, turning = target[rows], turning[rows]
    share, calm = float(outside.mean()), outside[~turning].sum() / max((~turning).sum(), 1)
    evidence = f"The truth lies outside the {100 * (1 - _TAIL):g}% ellipse in {percent(share)} of the rows"
    interval, fields = _excess(outside, target, _ALLOWED), dict[str, Any]()
    lagging = _excess(outside[turning], target[turning], max(_AT_ONSET, calm))
    if lagging or (interval and turning.any() and outside[turning].mean() > 2 * calm):
        share, interval = (float(outside[turning].mean()), lagging) if lagging else (share, interval)
        evidence += f", and in {percent(outside[turning].mean())} of those in a manoeuvre."
        advice = (
            "Use Switching, with a mode for the manoeuvres, and a gate of 0.9999. gating improve can fit one."
        )
        if simulation._model.motion._mode_count > 1:
            advice = "Raise the largest q of the modes, and widen the gate to 0.9999."
        fields = of_tracks("manoeuvres", 0.0) | {"_headline": "the filter lags where the targets manoeuvre"}
    elif verdict.findings or not interval:
        return verdict
    else:
        evidence += f", and NEES averages {number(nees.mean())}."
        advice = "The residuals do not show it. Look for tracks that swap targets, or for a sensor's offset."
        fields = {"cause": "overconfident", "factor": None, "_rank": Rank.TRUTH, "_basis": Basis.TRUTH}
    assert interval is not None
    finding = Finding(sensor=None, size=share, interval=interval, evidence=evidence, advice=advice, **fields)
    notes = verdict.notes if verdict.findings else ()
    found = conclude(
        verdict._log, [*verdict.findings, finding], verdict.sensors, notes, verdict.alpha, verdict.tolerance
    )
    return replace(
        verdict, status=found.status, findings=found.findings, notes=found.notes, _headline=found._headline
    )
