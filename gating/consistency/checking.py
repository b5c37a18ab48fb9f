"""`check`: judge a filter from its innovation log."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gating._base.arguments import fraction, real
from gating._base.printing import listed
from gating.consistency.audit import audit
from gating.consistency.caution import without_cuts
from gating.consistency.conclusion import conclude
from gating.consistency.flights.judging import with_health
from gating.consistency.nees import compared, judge_states, weighed
from gating.consistency.silence import divergence, outage
from gating.consistency.symptoms import doubt_of, with_symptoms
from gating.consistency.verdict import CAUTIOUS, Finding, Status, Verdict
from gating.errors import GatingError
from gating.innovations import Innovations, pooled

_TRUTH_SHARE = 0.3  # the NEES test's part of the false-alarm rate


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


def _merged(findings: list[Finding]) -> list[Finding]:
    """Make one finding of a fault that several sensors show: a wrong Q, one's noise, or an offset between two."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: -finding._harm):
        for i, first in enumerate(kept):
            if first.sensor == finding.sensor:
                continue
            if (first.cause, finding.cause) == ("r_too_small", "q_too_small"):
                kept[i] = replace(
                    first, evidence=f"{first.evidence} That noise may be what upsets {finding.sensor}."
                )
                break
            if first.cause != finding.cause:
                continue
            if finding.cause.startswith("q_"):
                kept[i] = replace(first, evidence=f"{first.evidence} {finding.sensor} shows the same.")
                break
            same = first.component == finding.component and not str(finding.component).isdigit()
            if finding.cause == "bias" and same and first.size * finding.size < 0:
                kept[i] = replace(
                    first,
                    evidence=f"{first.evidence} {finding.sensor} is off the other way, by {finding.size:+.2f}σ.",
                    advice="The two sensors disagree, and either may hold the offset. Calibrate one against "
                    "the other, or add a bias state.",
                )
                break
        else:
            kept.append(finding)
    return kept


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
) -> Verdict:
    """Judge a filter from its innovations and, if it is given, against the truth.

    Each sensor is tested for the level of its NIS, in total and by component, and for correlation,
    bias, outliers, lock-outs and drift. The tests allow for the gate and for what the log holds.
    A log that ends in a long run of NaN does not pass, since the filter may have diverged.
    A tracker's log is also judged by its tracks: whether they break, double, or split between sensors.
    An autopilot's log also gets a ``health``, which says whether its estimator misbehaved.

    Parameters
    ----------
    log_or_run : Innovations, or anything with ``.innovations``, or a list of them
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

    Returns
    -------
    Verdict
    """
    log = log_of(log_or_run, margin)
    cautious = log._sources[0].margin > 1
    alpha, tolerance = fraction(alpha, "alpha"), real(tolerance, "tolerance", least=1)
    active = max(len(np.flatnonzero(np.bincount(log._codes[log.dof > 0]))), 1)
    budget = alpha * (1 if truth is None else 1 - _TRUTH_SHARE) / active
    parts = {name: log[name] for name in log.sensors}
    audits = {name: audit(part, budget, alpha, tolerance) for name, part in parts.items()}
    findings = _merged([finding for result in audits.values() for finding in result.findings])
    findings = with_symptoms(
        log, [own for own in findings if not (cautious and own.cause in CAUTIOUS)], alpha
    )
    silence = divergence(log)
    sources: dict[str, list[str]] = {}
    for name, result in audits.items():
        for note in result.notes + ([] if silence else outage(parts[name])):
            sources.setdefault(note, []).append(name)
    notes = [note if len(audits) == 1 else f"{listed(names)}: {note}" for note, names in sources.items()]
    sensors = {name: result.summary for name, result in audits.items()}
    lacking = {name: result.lacking for name, result in audits.items() if result.lacking}
    silence = silence or doubt_of(log, findings)
    judge = partial(
        conclude, log, sensors=sensors, alpha=alpha, tolerance=tolerance, lacking=lacking, silence=silence
    )
    if (flight := log._sources[0].flight) is not None and truth is None:
        return with_health(judge(findings, notes=notes), flight, silence)
    if truth is None:
        return without_cuts(judge(findings, notes=notes + _unobserved(log)))
    nees, accuracy, finding = judge_states(
        compared(log_or_run, truth), alpha * _TRUTH_SHARE, alpha, tolerance
    )
    if cautious and finding is not None and finding.cause in CAUTIOUS:
        finding = None
    both = weighed(accuracy, finding, findings, tolerance)
    verdict = replace(judge(both.findings, notes=both.notes + notes, nees=nees), accuracy=accuracy)
    if both.summary is None or verdict.status != "consistent":
        return verdict
    status: Status = "inconclusive" if both.doubtful else "consistent"
    return replace(verdict, status=status, notes=(*both.notes, *notes), _headline=both.summary)
