"""From findings to a verdict: their order, the status and the headline."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from gating._base.printing import counted, listed, number
from gating.consistency.verdict import TOO_SURE, Finding, NeesSummary, SensorSummary, Status, Verdict

_ABSURD = 1000  # mean NIS at this multiple of the expected is seldom a matter of tuning
_BLIND = 3.0
"""A sensor whose log could hide an error of this factor has not been checked."""
_HEADLINES = {  # by cause; {} takes a hedge
    "q_too_small": "the process noise Q is {}too small",
    "q_too_large": "the process noise Q is {}too large",
    "r_too_small": "the measurement noise R is {}too small",
    "r_too_large": "the measurement noise R is {}too large",
    "overconfident": "the filter is less accurate than it claims",
    "underconfident": "the filter is more accurate than it claims",
    "correlated": "the filter's errors follow a pattern that it could have predicted",
    "bias": "the measurements are biased against the prediction",
    "outliers": "the measurements hold outliers",
    "lockout": "the gate locked the filter out of its measurements",
    "drift": "the size of the errors changes over time",
    "delay": "the measurements are older or newer than their time stamps say",
    "wander": "the measurements hold a slow error that the model lacks",
    "duplicate": "one source of measurements is counted twice",
    "misregistration": "the sensors disagree on where the targets are",
    "manoeuvres": "tracks break where the targets manoeuvre",
    "narrow_gate": "the gates are too narrow, and tracks lose their own detections",
}


def headline_of(cause: str, hedge: str) -> str:
    return _HEADLINES[cause].format(hedge)


def _gate_hides(summary: SensorSummary) -> bool:
    return bool(summary.rejected) and summary.mean_nis < summary.expected


def _strays(summary: SensorSummary, margin: float) -> bool:
    return summary.mean_nis > summary.bounds[1] or (margin == 1 and summary.mean_nis < summary.bounds[0])


def conclude(
    log: Any,
    findings: Iterable[Finding],
    sensors: Mapping[str, SensorSummary],
    notes: Iterable[str],
    alpha: float,
    tolerance: float,
    *,
    nees: NeesSummary | None = None,
    hedge: str = "likely ",
    lacking: Mapping[str, str] | None = None,
    silence: str | None = None,
) -> Verdict:
    """Rank the findings, and say what they, or their absence, amount to.

    ``lacking`` says, by sensor, why it could not be judged, where that is not for want of rows. ``silence``
    says why the log as a whole cannot pass.
    """
    lacking, margin = lacking or {}, log._sources[0].margin
    ranked, remarks = tuple(sorted(findings, key=lambda finding: -finding._harm)), list(notes)
    seen = {name: s for name, s in sensors.items() if s.detectable / tolerance <= _BLIND}
    status: Status = "inconsistent" if ranked else "consistent" if seen and not silence else "inconclusive"
    if ranked:
        remarks = [silence, *remarks] if silence else remarks
        first = ranked[0]
        where = f" ({first.sensor})" if len(sensors) > 1 and first.sensor and first.cause[0] != "q" else ""
        headline = f"{headline_of(first.cause, hedge)}{where}."
        if first._zero:
            headline = f"{first._zero}{where}, and the filter's errors do not bear that out."
        elif any(summary.mean_nis > _ABSURD * summary.expected for summary in sensors.values()):
            remarks.append(
                "Errors this large are seldom tuning: look for an unwrapped angle, wrong units or a wild row."
            )
        too_sure = dict.fromkeys(own.sensor or "" for own in ranked if own.cause in TOO_SURE)
        if hidden := [name for name in too_sure if name in sensors and _gate_hides(sensors[name])]:
            remarks.append(
                f"The table's mean NIS of {listed(hidden)} is low because it leaves out the rows that the gate "
                "rejected. The finding counts them too."
            )
    elif silence:
        headline = silence[0].lower() + silence[1:]
    elif seen:
        worst = number(max(summary.detectable for summary in seen.values()))
        within = "" if tolerance == 1 else f", within a tolerance of ×{number(tolerance)}"
        headline = (
            f"the filter predicts its measurements as well as it claims{within}, and its misses show no pattern. "
            f"Misses with {worst} times the claimed variance would have been caught."
        )
        if strays := [name for name, s in seen.items() if _strays(s, margin)]:
            reason = "the number of tests made" if tolerance == 1 else f"the tolerance of ×{tolerance:g}"
            if any("selected sample" in remark for remark in remarks):
                reason = "the clutter"
            if any("Start-up transient" in remark for remark in remarks):
                reason = "that the start-up is left out"
            remarks.append(
                f"The mean NIS of {listed(strays)} is outside its range, but passes, given {reason}."
            )
    elif lacking:
        reason = next(iter(lacking.values()))
        headline = reason[0].lower() + reason[1:]
    else:
        most = max(summary.count for summary in sensors.values())
        rejected = sum(summary.rejected for summary in sensors.values())
        headline = (
            f"only {counted(most, 'row')} could be tested, too few to show even a threefold error in variance. "
            if most
            else "no row could be tested. "
        ) + (
            f"The gate rejected {rejected:,}, so the filter may be far too confident: try it with no gate."
            if rejected > max(most, 2)
            else "Log about 100 measurements or more."
        )
    judged = {*seen, *(finding.sensor for finding in ranked), *lacking}
    if status != "inconclusive":
        remarks += [f"{name} was not judged. {reason}" for name, reason in lacking.items()]
    if status != "inconclusive" and (blind := [name for name in sensors if name not in judged]):
        remarks.append(f"Too few rows to judge {listed(blind)}.")
    return Verdict(
        status=status,
        findings=ranked,
        sensors=sensors,
        notes=tuple(remarks),
        alpha=alpha,
        tolerance=tolerance,
        nees=nees,
        margin=margin,
        _headline=headline,
        _log=log,
        _silent=bool(silence),
    )
