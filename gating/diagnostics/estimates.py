"""Judge any estimator's output against the truth."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from gating._base.printing import number, span
from gating.diagnostics.cause import headline_of
from gating.diagnostics.causes.misaligned import other_convention
from gating.diagnostics.finding import Finding
from gating.diagnostics.nees import compared, judge_states, mismatches, with_matches
from gating.diagnostics.resolve import resolve
from gating.diagnostics.truth import FEW, SUSPECT
from gating.diagnostics.verdict import Accuracy, Status, Verdict
from gating.errors import GatingError


def _of(what: str, found: Finding, as_given: bool) -> Finding:
    high = found.size > 1
    unaligned = high and as_given
    return replace(
        found,
        component=what,
        evidence=f"The {what}'s errors have {number(found.size)} times the claimed variance ({span(found.interval)}).",
        advice=f"{'Raise' if high else 'Lower'} the noise variances that drive it by about ×{number(found.size, 2)}, "
        "or fit them with gating tune --reference, and --run for your own program."
        + " First rule out a small lag or turn, with --align clock,yaw."
        * unaligned,
        _headline=f"the {what} is {'less' if high else 'more'} accurate than the filter claims",
    )


def _doubt(own: Accuracy, tolerance: float) -> str | None:
    if own.factor > SUSPECT * tolerance or own.effective * len(own.states) < FEW:
        return "Pool more runs, or longer ones, so that the errors are worth more independent rows."
    return None


def check_estimates(subject: Any, truth: Any, alpha: float, tolerance: float) -> Verdict:
    """The states and the attitude share alpha."""
    if truth is None:
        raise GatingError("Estimates can be judged only against the truth. Give truth=, or --reference.")
    runs = compared(subject, truth)
    blocks = {"position" if {*runs[0].errors.states} <= {*"xyz"} else "state": runs}
    if len(turned := [own.attitude for own in runs if own.attitude]) == len(runs):
        blocks["attitude"] = turned
    claimed = [what for what, own in blocks.items() if all(each.claimed for each in own)]
    judged = {
        what: judge_states(own, alpha / max(len(claimed), 1), alpha, tolerance)
        for what, own in blocks.items()
    }
    judged_as_given = "none" in getattr(runs[0].truth, "_asked", ())
    conventions = [other_convention(own.plain[own.errors.known]) for own in turned[:1] if not judged_as_given]
    findings = resolve(
        [
            *mismatches(runs),
            *filter(None, conventions),
            *(
                _of(what, found, not runs[0].match.alignment)
                for what, (_, _, found) in judged.items()
                if found
            ),
        ]
    )
    doubts = [text for what in claimed if (text := _doubt(judged[what][1], tolerance))][:1]
    status: Status = (
        "inconsistent" if findings else "consistent" if claimed and not doubts else "inconclusive"
    )
    headline = "against the truth, the filter is as accurate as it claims"
    if findings:
        headline, doubts = findings[0]._headline or headline_of(findings[0].cause), []
    elif doubts:
        headline = "the true errors are too few or too slow to judge"
    elif not claimed:
        headline = "the estimates have no covariances, so only their errors are given"
    notes = (*doubts, *dict.fromkeys(note for own in runs for note in own.run._notes))
    (nees, accuracy, _), *rest = judged.values()
    verdict = Verdict(status, findings, {}, notes, alpha, tolerance, f"{headline}.", None, _subject=subject)
    nees_or_none, attitude = nees if runs[0].claimed else None, rest[0][1] if rest else None
    return with_matches(replace(verdict, nees=nees_or_none, accuracy=accuracy, attitude=attitude), runs)
