"""A fit together with the likelihood behind it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from gating._base.arguments import Bools
from gating._base.notes import About, Note
from gating.diagnostics.causes.level import LETTERS
from gating.diagnostics.finding import Basis, Doubt, Finding, Rank
from gating.diagnostics.verdict import Verdict
from gating.fitting.fit import Fit
from gating.fitting.intervals import Uncertainty
from gating.fitting.space import Space

IMPROVE = "Let gating improve look for a better model."
OF_THE_MODEL = ("outliers", "drift", "bias", "correlated")
"""The causes that no Q and R mend."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """A fit, with what `diagnose` needs to test the start against it."""

    fit: Fit
    space: Space
    uncertainty: Uncertainty
    exact: Bools
    lacking: Doubt | None = None
    """Why the fit proves nothing."""
    among_clutter: bool = False


def model_warning(after: Verdict, space: Space, pooled: bool = False) -> list[str]:
    """What to do, if Q and R were not the whole trouble."""
    if after.status != "inconsistent":
        return []
    first, advice = after.findings[0], IMPROVE
    if first._basis is Basis.TRACKS or first._rank is Rank.ZERO:
        advice = first.advice
    elif any(own.component is not None and own.cause in LETTERS for own in after.findings):
        advice = f'Try R="diagonal" (--fit-r diagonal). {IMPROVE}'
    elif len(space.blocks) <= len(space.start.sensors):
        advice = f"Free the noise that is fixed. {IMPROVE}"
    elif pooled:
        advice = f"Tune each run on its own. {IMPROVE}"
    return [model_note(advice)]


def model_note(advice: str) -> Note:
    return Note(f"The model is at fault, since no Q and R mend this. {advice}", About.MODEL)


def beyond_tuning(left: Finding) -> Finding:
    """A finding on the tuned filter, with no advice to multiply Q or R."""
    if left._rank is Rank.ZERO or left._basis is Basis.TRACKS:
        return left
    if left.cause not in (*LETTERS, "correlated", "drift"):
        return replace(left, _basis=Basis.TUNED)
    cause = (
        left.cause if left.cause not in LETTERS else "overconfident" if left.size > 1 else "underconfident"
    )
    shape = left.component is not None and left.cause in LETTERS
    advice = 'R or Q has the wrong shape, so tune with R="diagonal" (--fit-r diagonal).' if shape else IMPROVE
    return left._withheld(advice, cause=cause, _headline="", _basis=Basis.TUNED)
