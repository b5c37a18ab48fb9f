"""What is said of a filter's run, or a tracker's."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from gating.diagnostics import Verdict
from gating.filtering import Run
from gating.presenting import verdicts
from gating.presenting.summary import Part, Summary, picture
from gating.tracking.results import Tracking


class Scene(NamedTuple):
    """Scans, with how their picture is framed. The fields are arguments of `gating.plots.tracks`."""

    scans: Any = None
    region: Any = None
    unit: str | None = None


def of_run(subject: Any, verdict: Verdict, scene: Scene) -> Summary:
    """A verdict, with the pictures of the run or the tracks that it judged."""
    summary = verdicts.summarise(replace(verdict, _subject=subject))
    first, last = list[Part](), list[Part]()
    if isinstance(subject, Tracking | Run):
        model = subject.model if isinstance(subject, Run) else subject._model
        framed = isinstance(subject, Tracking) or scene.region is not None
        if framed and (model.motion._axes or 0) > 1:
            texts = [f"{subject}."] * isinstance(subject, Tracking)
            first.append(Part("Tracks", texts, picture("scenes.framed", subject, *scene)))
    if isinstance(subject, Run) and subject.modes is not None:
        last.append(
            Part("Modes", ["Each band is the chance of one mode."], picture("switching.modes", subject))
        )
    return replace(summary, parts=[*first, *summary.parts, *last])
