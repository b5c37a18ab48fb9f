"""All the tests on one sensor, in an order that makes each fault one finding."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gating._base.notes import About, Note, detail
from gating._base.printing import number
from gating.diagnostics import causes, quality, zeros
from gating.diagnostics.cause import REGISTRY, Audit
from gating.diagnostics.coarse import coarse_audit
from gating.diagnostics.finding import Doubt, Finding
from gating.diagnostics.level import Level, summarise
from gating.diagnostics.resolve import shared
from gating.diagnostics.sample import sample_of
from gating.diagnostics.suspects import put_down_to
from gating.diagnostics.verdict import SensorSummary
from gating.innovations import Innovations, Source

_DROPPED_TOLERANCE = 1.1
"""What hidden rejections can do to the mean of a correct filter that coasts."""
_PER_DETECTION, _CROWDED = 1.0, 1.5
"""What each other detection in a gate can do to the level of NIS, and how many leave nothing to test."""
_CLUTTER_LEVEL = 1.5
"""Mean NIS over its honest value, about halfway to that of tracks with no target. The allowance may pass even those."""
_APPROXIMATE = 0.5
"""The part of its budget that is spent on a filter with modes, whose residuals are only nearly Gaussian."""
_ON_SCANS = Note(
    "gating.diagnose on the scans, or gating tune with --birth-speed, allows for clutter.", About.SCANS
)

causes.load()


class Audited(NamedTuple):
    summary: SensorSummary
    findings: list[Finding]
    notes: list[str]
    lacking: Doubt | None = None
    """Why the sensor could not be judged."""


def _allowances(source: Source) -> tuple[float, list[str]]:
    """The tolerance that selected rows call for, and notes on it."""
    tolerance, notes = 1 + _PER_DETECTION * source.crowding, list[str]()
    if source.dropped:
        rest = "They pass for misses." if source.associated else "Log every row, with an accepted flag."
        text = f"Rejected rows left no trace, so errors within ×{_DROPPED_TOLERANCE} pass. {rest}"
        notes.append(Note(text, detail=source.associated))
    if tolerance > 1.02:
        text = f"A gate holds {number(source.crowding, 2)} other detections. Errors within ×{number(tolerance)} pass."
        notes += [detail(text, About.CROWDING), detail(_ON_SCANS, About.SCANS)]
    return tolerance * _DROPPED_TOLERANCE**source.dropped, notes


def audit(log: Innovations, budget: float, alpha: float, tolerance: float) -> Audited:
    """Test one sensor's log with a false-alarm rate of ``budget``. Intervals have confidence 1 − ``alpha``."""
    whole = sample_of(log)
    if not len(whole.nis) and not (source := whole.source).unjudged:
        return Audited(summarise(whole, alpha, math.inf), [], [])
    if not len(whole.nis):
        doubt = Doubt("no sensor could be judged", source.unjudged)
        return Audited(summarise(whole, alpha, math.inf), [], [*source.notes], doubt)
    if (source := whole.source).step:
        return Audited(*coarse_audit(whole, budget, alpha, tolerance), [*source.notes])
    if source.crowding > _CROWDED:
        reason = f"Besides its own, a track's gate holds {number(source.crowding, 2)} detections on average."
        doubt = Doubt("the clutter is too dense to judge the filter", reason)
        return Audited(summarise(whole, alpha, math.inf), [], [_ON_SCANS], doubt)
    slack, notes = _allowances(source)
    tests = [own() for own in REGISTRY]
    weights = {name: weight for own in tests for name, weight in own.weights(whole).items()}
    levels = shared(budget * _APPROXIMATE**source.approximate, weights)
    state = Audit(whole, whole, levels, alpha, tolerance * slack, np.ones(len(whole.nis), bool))
    for own in tests:
        own.prepare(state)
    for own in tests:
        own.test(state)
    findings = [zeros.without_factor(put_down_to(source.suspect, own), source) for own in state.findings]
    findings = zeros.without_symptoms(findings, state.sample)
    notes = [*source.notes, *quality.warnings(whole), *notes, *zeros.caution(source, findings), *state.notes]
    total = Level.of(state.sample)
    summary = summarise(
        whole, alpha, total.detectable(levels["level"], state.tolerance) if total else math.inf
    )
    if source.associated and not findings and summary.count < min(30, log.accepted.sum() / 4):
        doubt = Doubt("tracks miss too often to judge the filter", "Few rows follow a run of hits.")
        return Audited(summary, findings, [_ON_SCANS, *notes], doubt)
    if source.crowding and not findings and summary.mean_nis > _CLUTTER_LEVEL * tolerance * summary.expected:
        doubt = Doubt(
            "the tracks may follow clutter", "Their NIS is as high as false detections alone would make it."
        )
        return Audited(replace(summary, detectable=math.inf), findings, [_ON_SCANS, *notes], doubt)
    return Audited(summary, findings, notes)
