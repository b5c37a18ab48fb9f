"""From findings to a verdict: the status and the headline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from gating._base.notes import About, Note, about, detail
from gating._base.printing import counted, listed, number
from gating.diagnostics.cause import headline_of
from gating.diagnostics.finding import TOO_SURE, Doubt, Finding
from gating.diagnostics.resolve import resolve
from gating.diagnostics.verdict import SensorSummary, Status, Verdict
from gating.innovations import Innovations

_ABSURD = 1000  # mean NIS at this multiple of the expected is seldom a matter of tuning
_BLIND = 3.0
"""A sensor whose log could hide an error of this factor has not been checked."""


def _beside(findings: tuple[Finding, ...], sensors: Mapping[str, SensorSummary]) -> Iterator[str]:
    """Notes on what the table shows beside findings."""
    if not findings[0]._headline and any(own.mean_nis > _ABSURD * own.expected for own in sensors.values()):
        yield "Errors this large are seldom tuning. Check the units and the wrapping of angles, and add a gate."
    too_sure = {own.sensor for own in findings if own.cause in TOO_SURE}
    if hidden := [
        k for k, own in sensors.items() if k in too_sure and own.rejected and own.mean_nis < own.expected
    ]:
        yield Note(
            f"The mean NIS of {listed(hidden)} is low because it leaves out the rejected rows.", About.TABLE
        )


def _passed(
    seen: Mapping[str, SensorSummary], notes: list[str], tolerance: float, margin: float
) -> Iterator[str]:
    """Notes on a log that passes."""
    worst = number(max(own.detectable for own in seen.values()))
    yield detail(f"Misses with {worst} times the claimed variance would have been caught.", About.TABLE)
    low = {name: own.bounds[0] * (margin == 1) for name, own in seen.items()}
    if strays := [name for name, own in seen.items() if not low[name] <= own.mean_nis <= own.bounds[1]]:
        reasons = {About.START_UP: "that the start-up is left out", About.CROWDING: "the clutter"}
        usual = "the number of tests made" if tolerance == 1 else f"the tolerance of ×{tolerance:g}"
        reason = next((text for subject, text in reasons.items() if subject in map(about, notes)), usual)
        yield Note(
            f"The mean NIS of {listed(strays)} is outside its range, but passes, given {reason}.", About.TABLE
        )


def _too_short(sensors: Mapping[str, SensorSummary]) -> Doubt:
    most, rejected = max(own.count for own in sensors.values()), sum(own.rejected for own in sensors.values())
    advice = (
        f"The gate rejected {rejected:,}, so the filter may be far too confident: try it with no gate."
        if rejected > max(most, 2)
        else "That could hide a threefold error in variance. Log about 100 measurements or more."
    )
    return Doubt(f"only {counted(most, 'row')} could be tested" if most else "no row could be tested", advice)


def conclude(
    log: Innovations,
    findings: Iterable[Finding],
    sensors: Mapping[str, SensorSummary],
    notes: Iterable[str],
    alpha: float,
    tolerance: float,
    *,
    lacking: Mapping[str, Doubt] | None = None,
    doubt: Doubt | None = None,
) -> Verdict:
    """Say what the findings, or their absence, amount to.

    ``lacking`` says, by sensor, why it could not be judged, where that is not for want of rows. ``doubt``
    says why the log as a whole cannot pass.
    """
    lacking, ranked, remarks, margin = lacking or {}, resolve(findings), list(notes), log._margin
    seen = {name: own for name, own in sensors.items() if own.detectable / tolerance <= _BLIND}
    status: Status = "inconsistent" if ranked else "consistent" if seen and not doubt else "inconclusive"
    if status == "inconclusive":
        reason = doubt or next(iter(lacking.values()), None) or _too_short(sensors)
        headline, remarks = reason.headline, [Note(reason.note, About.TABLE), *remarks]
    elif ranked:
        first = ranked[0]
        named = len(sensors) > 1 and first.sensor and first.cause not in ("q_too_small", "q_too_large")
        headline = (first._headline or headline_of(first.cause)) + f" ({first.sensor})" * bool(named)
        remarks = [
            *([f"Besides, {doubt.headline}. " * doubt.voids + doubt.note] if doubt else []),
            *remarks,
            *_beside(ranked, sensors),
        ]
    else:
        headline = "the filter predicts its measurements as well as it claims"
        headline += ", or better" * (margin > 1) + f", within ×{number(tolerance)}" * (tolerance > 1)
        remarks += _passed(seen, remarks, tolerance, margin)
    if status != "inconclusive":
        remarks += [f"{name} was not judged. {own.note}" for name, own in lacking.items()]
        judged = {*seen, *(own.sensor for own in ranked), *lacking}
        if blind := [name for name in sensors if name not in judged]:
            remarks.append(Note(f"Too few rows to judge {listed(blind)}.", About.TABLE))
    notes = tuple(dict.fromkeys(remarks))
    return Verdict(
        status, ranked, sensors, notes, alpha, tolerance, f"{headline}.", log, doubt, margin=margin
    )
