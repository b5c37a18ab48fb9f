"""Advice for a filter whose Q or R is 0, which no factor changes."""

from __future__ import annotations

from dataclasses import replace

from gating._base.notes import About, Note
from gating._base.printing import listed
from gating.diagnostics.causes.level import LETTERS, UNREAL, lags
from gating.diagnostics.finding import CAUTIOUS, Finding, Rank
from gating.diagnostics.sample import Sample
from gating.innovations import Source


def zero_noise(source: Source, letters: str = "QR", component: str | None = None) -> str:
    """A clause on which of these is 0, for one component or for any. Empty if none is."""
    exact = [name for name in source.zero_R if component in (None, name)]
    clauses = ["Q is 0"] if "Q" in letters and source.zero_Q else []
    if "R" in letters and exact:
        names = listed([f"component {name}" if name.isdigit() else name for name in exact])
        clauses.append("R is 0" if source.zero_R == source.components else f"R is 0 for {names}")
    return " and ".join(clauses)


def without_factor(finding: Finding, source: Source) -> Finding:
    """The finding, with no advice to multiply a noise that is 0."""
    cause, size = finding.cause, finding.size
    if cause == "correlated":  # a filter that lags lacks Q, and one that chases noise lacks R
        letters = "Q" if size > 0 else "R"
    elif finding.factor is not None and size >= UNREAL:
        letters = LETTERS[cause]
    else:
        return finding
    if not (zero := zero_noise(source, letters, finding.component)):
        return finding
    if cause in CAUTIOUS:
        advice = f"{zero}, and cannot be lower. Let tune fit the noise that is not 0."
        return finding._withheld(advice, cause="underconfident", _headline="")
    return _put_down_to(zero, finding)


def _put_down_to(zero: str, finding: Finding) -> Finding:
    advice = f"{zero}, and no factor mends zero. Give it a positive value, from which tuning can start."
    return finding._withheld(
        advice, _rank=Rank.ZERO, _headline=f"{zero}, and the errors do not bear that out"
    )


def without_symptoms(findings: list[Finding], sample: Sample) -> list[Finding]:
    """With no Q a filter falls ever further behind, which looks like a bias or a drift, or locks it out."""
    symptoms = [found for found in findings if found.cause in ("bias", "drift", "lockout")]
    if not sample.source.zero_Q or not symptoms:
        return findings
    if not (lags(sample) or any(found.cause == "lockout" for found in symptoms)):
        return findings
    kept = [found for found in findings if found.cause not in ("bias", "drift")]
    if any(found._rank is Rank.ZERO for found in kept):
        return kept
    worst = min(symptoms, key=lambda found: found._order)
    lead = _put_down_to("Q is 0", replace(worst, cause="q_too_small"))
    if worst.cause == "lockout":  # it stays a lock-out, with a likelier reason
        lead = replace(lead, cause="lockout")
    return [lead, *(found for found in kept if found is not worst)]


def to_blame(before: tuple[Finding, ...], after: tuple[Finding, ...]) -> list[Finding]:
    """The findings on a zero that the errors point to, or that the best of the other noise does not mend."""
    named, left = ([found for found in own if found._rank is Rank.ZERO] for own in (before, after))
    pointed = any(found.cause in ("q_too_small", "r_too_small") for found in named)
    return (named or left) if pointed or left else []


def caution(source: Source, findings: list[Finding]) -> list[str]:
    """A note, where other noise may be taking the blame for an R of 0."""
    zero = zero_noise(source, "R")
    if (
        not zero
        or any(found._rank is Rank.ZERO for found in findings)
        or not any(found.factor for found in findings)
    ):
        return []
    return [
        Note(
            f"{zero}. If those measurements have any noise, give it a positive value before you change Q.",
            About.ZERO,
        )
    ]
