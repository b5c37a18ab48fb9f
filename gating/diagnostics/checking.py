"""`check`: judge a filter from its innovation log."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gating._base.arguments import fraction, real
from gating._base.notes import prefixed
from gating._base.printing import listed
from gating.diagnostics.audit import audit
from gating.diagnostics.causes.level import without_cut
from gating.diagnostics.conclusion import conclude
from gating.diagnostics.estimates import check_estimates
from gating.diagnostics.finding import CAUTIOUS, Doubt, Finding
from gating.diagnostics.flights.judging import with_health
from gating.diagnostics.matching import asking
from gating.diagnostics.nees import compared, judge_states, mismatches, with_matches
from gating.diagnostics.resolve import TRACKS_SHARE, TRUTH_SHARE
from gating.diagnostics.silence import divergence, outage
from gating.diagnostics.truth import Weighed, weighed
from gating.diagnostics.verdict import Verdict
from gating.errors import GatingError
from gating.estimates import are_estimates
from gating.innovations import Innovations, pooled

_TRACK_TESTS = 3
"""Not counting that for a blind sensor, which no sound tracker comes near."""


def log_of(subject: Any, margin: float | None = None) -> Innovations:
    """The log of a run, a filter, a tracker or a list of them, or the log itself. ``margin`` replaces its own."""
    if margin is not None:
        return log_of(subject)._with_margin(real(margin, "margin", least=1))
    if isinstance(subject, list | tuple) and subject:
        return pooled([log_of(item) for item in subject])
    log = getattr(subject, "innovations", subject)
    if not isinstance(log, Innovations):
        one = next(iter(log), None) if isinstance(log, set | frozenset) else log
        if any(kind.__module__.startswith("stonesoup.") for kind in type(one).__mro__):
            raise GatingError("For Stone Soup's tracks, check gating.stonesoup.to_innovations(tracks).")
        raise GatingError(
            f"Expected a run or an Innovations, got {type(log).__name__}. "
            "For a file use read_innovations(path). "
            "For bare values use Innovations.from_nis(values, dof) or Innovations.from_arrays(residuals, S)."
        )
    return log


def of_tracks(log: Innovations, alpha: float) -> list[Finding]:
    """What a tracker's tracks show, beyond chance. In pooled runs, each cause's clearest sign stands for all."""
    level, found = alpha * TRACKS_SHARE / _TRACK_TESTS / log._sources[0].runs, dict[str, Finding]()
    for own in sorted((own for source in log._sources for own in source.signs), key=lambda own: own._chance):
        if own._chance < level:
            found.setdefault(own.cause, own)
    return list(found.values())


def doubt_of(log: Innovations, findings: list[Finding] | tuple[Finding, ...]) -> Doubt | None:
    """Why a tracker's log cannot pass, unless a finding accounts for that."""
    doubts = (own for source in log._sources for own in source.doubts)
    return next((own for own in doubts if all(found.cause != own.unless for found in findings)), None)


def _unobserved(log: Innovations) -> list[str]:
    """What the run behind a log says of states that its sensors do not observe."""
    return list(dict.fromkeys(note for own in log._sources if own.unobserved for note in own.unobserved()))


def check(
    log_or_run: Any,
    *,
    alpha: float = 0.05,
    tolerance: float = 1.0,
    truth: Any = None,
    margin: float | None = None,
    align: str | Iterable[str] | None = None,
) -> Verdict:
    """Judge a filter from its innovations and, if it is given, against the truth.

    Each sensor is tested for the level of its NIS, in total and by component, and for correlation,
    bias, outliers, lock-outs and drift. The tests allow for the gate and for what the log holds.
    A log that ends in a long run of NaN does not pass, since the filter may have diverged.
    A tracker's log is also judged by its tracks: whether they break, double, or split between sensors.
    An autopilot's log also gets a ``health``, which says whether its estimator misbehaved.

    Parameters
    ----------
    log_or_run : Innovations, anything with ``.innovations``, or Estimates; or a list of them
        A list is taken as independent runs of one filter.
    alpha : float
        The chance of any finding when the filter is right, over all tests and sensors. A real
        lock-out is reported even then.
    tolerance : float
        Accept errors within this factor on a variance, such as 1.2. A long log otherwise shows
        errors that are too small to matter.
    truth : Reference, array_like of shape (N, n), or a list of them, optional
        The true states of each run. Adds RMSE, coverage and a test of NEES, which is valid on one run. Small
        innovations are then a fault only if the errors against the truth are small too.
    margin : float, optional
        The filter's Q and R are this many times what the scatter needs, as in a `Model`. S is divided by it, and
        caution is then no fault. A run of a `Model` knows its own.
    align : str or sequence of str, optional
        Fit the reference's ``"clock"``, and its frame by a ``"shift"``, a ``"yaw"`` with a shift, or any ``"rigid"``
        move. ``"none"`` takes it as it is, even if it plainly does not match.

    Returns
    -------
    Verdict
    """
    alpha, tolerance = fraction(alpha, "alpha"), real(tolerance, "tolerance", least=1)
    truth = asking(truth, align)
    if are_estimates(log_or_run):
        return check_estimates(log_or_run, truth, alpha, tolerance)
    log = log_of(log_or_run, margin)
    active = max(len(np.flatnonzero(np.bincount(log._codes[log.dof > 0]))), 1)
    rest = 1 - TRUTH_SHARE * (truth is not None) - TRACKS_SHARE * log._sources[0].associated
    parts = {name: log[name] for name in log.sensors}
    audits = {name: audit(part, alpha * rest / active, alpha, tolerance) for name, part in parts.items()}
    findings = [*(own for result in audits.values() for own in result.findings), *of_tracks(log, alpha)]
    allowed, silence = CAUTIOUS if log._margin > 1 else (), divergence(log)
    doubt = silence or doubt_of(log, findings)
    findings = [own for own in findings if own.cause not in allowed and not (doubt and doubt.voids)]
    whose: dict[str, list[str]] = {}
    for name, result in audits.items():
        for note in result.notes + ([] if silence else outage(parts[name])):
            whose.setdefault(note, []).append(name)
    notes = [note if len(audits) == 1 else prefixed(listed(names), note) for note, names in whose.items()]
    sensors = {name: result.summary for name, result in audits.items()}
    lacking = {name: result.lacking for name, result in audits.items() if result.lacking}
    judge = partial(
        conclude, log, sensors=sensors, alpha=alpha, tolerance=tolerance, lacking=lacking, doubt=doubt
    )
    if (flight := log._sources[0].flight) is not None and truth is None:
        return with_health(judge(findings, notes=notes), flight, silence)
    if truth is None:
        return replace(judge(map(without_cut, findings), notes=notes + _unobserved(log)), _subject=log_or_run)
    nees, accuracy, level = judge_states(
        runs := compared(log_or_run, truth), alpha * TRUTH_SHARE, alpha, tolerance
    )
    both = weighed(accuracy, None if level is None or level.cause in allowed else level, findings, tolerance)
    if wrong := mismatches(runs):
        both = Weighed([*wrong, *map(without_cut, findings)], [])
    verdict = judge(both.findings, notes=both.notes + notes, doubt=doubt or both.doubt)
    if verdict.status == "consistent":
        bound = "at least as accurate" if log._margin > 1 else "as accurate"
        verdict = replace(verdict, _headline=f"against the truth, the filter is {bound} as it claims.")
    return with_matches(replace(verdict, nees=nees, accuracy=accuracy, _subject=log_or_run), runs)
