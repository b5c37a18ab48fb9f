"""The causes that only a tracker's tracks show. The files beside this one hold their tests."""

from __future__ import annotations

from typing import Any, ClassVar

from gating.diagnostics.cause import Cause
from gating.diagnostics.finding import Basis, Finding, Rank

FOLLOWS = "That may follow from the first finding, so mend that one and check again."
ON_SCANS = "Let gating.diagnose on the scans, or gating tune with --birth-speed, tell which."
_HARM = {"misregistration": 3.0, "blind": 2.5, "manoeuvres": 2.0, "narrow_gate": 1.0}


def of_tracks(cause: str, chance: float, leads: bool = True) -> dict[str, Any]:
    """A finding's fields. One that ``leads`` upsets the residuals, and so comes before what they show."""
    rank, harm = (Rank.TRACKS, _HARM[cause]) if leads else (Rank.USUAL, 0.05)
    return {
        "cause": cause,
        "factor": None,
        "_rank": rank,
        "_harm": harm,
        "_basis": Basis.TRACKS,
        "_chance": chance,
    }


class BrokenTracks(Cause):
    headlines: ClassVar = {
        "misregistration": "the sensors disagree on where the targets are",
        "blind": "a sensor is blind where the tracker expects it to see",
        "manoeuvres": "tracks break where the targets manoeuvre",
        "narrow_gate": "the gates are too narrow, and tracks lose their own detections",
    }

    @staticmethod
    def explain(mine: Finding, other: Finding) -> tuple[Finding, Finding | None]:
        """The worst fault of the tracks explains the others. Fitted factors stand, but for a Q amid manoeuvres."""
        if other._basis is Basis.TRACKS or other.cause == mine.cause:
            return mine, None
        if mine._rank is not Rank.TRACKS or mine.cause == "blind":  # which leaves the residuals alone
            return mine, other
        averaged = mine.cause == "manoeuvres" and other._basis is Basis.FIT  # over them and the calm
        if averaged and other.cause == "q_too_large":
            return mine, None
        follows = other._basis is Basis.LOG or (averaged and other.cause == "q_too_small")
        return mine, other._withheld(FOLLOWS) if follows else other
