"""Blame neither Q nor R for what a known trait of the filter may cause."""

from __future__ import annotations

from gating.diagnostics.finding import CAUTIOUS, TOO_SURE, Finding
from gating.innovations import Suspect


def put_down_to(suspect: Suspect | None, finding: Finding) -> Finding:
    """The finding, with the suspect in place of its advice on Q and R if the suspect can explain it."""
    cause = finding.cause
    if suspect is None or cause not in (*CAUTIOUS, *TOO_SURE, "correlated"):
        return finding
    like_large_q = finding.size < 0 if cause == "correlated" else cause in ("q_too_large", "underconfident")
    if suspect.cautious and not like_large_q:
        return finding
    cause = "underconfident" if cause in CAUTIOUS else "overconfident" if cause in TOO_SURE else cause
    return finding._withheld(f"{suspect.fact} {suspect.fix}", cause=cause, _headline="")
