"""What a log knows of each sensor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from gating.gate import Gate
from gating.innovations.flight import Aid, Flight


@dataclass(frozen=True)
class Suspect:
    """Something known of the filter that looks like a wrong Q or R, and is to be ruled out before them."""

    fact: str
    fix: str
    cautious: bool = False
    """It can only look like too large a Q."""


@dataclass(frozen=True)
class Source:
    """What a log knows about one of its sensors. This decides which tests are valid."""

    name: str
    components: tuple[str, ...]
    gate: Gate | None = None
    covariance: Literal["full", "diagonal", "absent"] = "full"
    margin: float = 1.0
    """S is meant to be this many times the scatter of the residuals."""
    dropped: bool = False
    """Rejected rows were left out without trace."""
    thinned: bool = False
    """Neighbouring rows are not neighbouring updates."""
    associated: bool = False
    """A tracker chose the rows, so a missing one may be a rejection."""
    crowding: float = 0.0
    """How many detections besides its own a track's 0.99 gate holds, on average."""
    seconds: bool = False
    """Its times are known to be seconds."""
    notes: tuple[str, ...] = ()
    """What a verdict should pass on."""
    zero_R: tuple[str, ...] = ()
    """The components that the model is known to give no noise."""
    zero_Q: bool = False
    """The model is known to have no process noise."""
    suspect: Suspect | None = None
    unobserved: Callable[[], tuple[str, ...]] | None = field(default=None, compare=False, repr=False)
    """Gives the notes on states that the run's sensors do not observe."""
    signs: tuple[Any, ...] = ()
    doubts: tuple[Any, ...] = ()
    """What a tracker's tracks show, as findings that have yet to pass their test, and as doubts."""
    runs: int = 1
    """How many runs those are from."""
    approximate: bool = False
    """The filter merges modes, so that its residuals are only nearly Gaussian."""
    unjudged: str = ""
    """Why none of its rows is scored, if that is on purpose."""
    step: float = 0.0
    """√(NIS / dof) was cut down to a multiple of this. The log holds the middle of each step."""
    aid: Aid | None = field(default=None, repr=False)
    flight: Flight | None = field(default=None, repr=False)
    """Both, in an autopilot's log."""
