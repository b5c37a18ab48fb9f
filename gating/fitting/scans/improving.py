"""`improve` on scans: sort the detections into tracks, and improve the model on those."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from gating.diagnostics.resolve import MODEL_SHARE
from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting import budget
from gating.fitting.fit import Fit
from gating.fitting.improving.result import Improvement
from gating.fitting.scans.handover import (
    WIDE_GATE,
    Scene,
    breaks_more,
    paced,
    with_gate,
    with_model,
)
from gating.fitting.scans.reports import track_logs
from gating.fitting.scans.tuning import judged

_GATE = 0.9999
"""A manoeuvre shows only after it has begun, so a track with modes needs a wide gate to see it."""
_MOST_ROWS = 6000


def _some(problems: list[Problem]) -> list[Problem]:
    """Tracks from all over a long scene."""
    return problems[:: 1 + sum(len(own.timeline.z) for own in problems) // (_MOST_ROWS + 1)]


def improve_scans(
    scene: Scene, tuned: Fit, improved: Callable[[list[Problem]], Improvement], alpha: float
) -> Improvement:
    """``tuned`` is the fit of Q, R and the clutter, and ``improved`` searches the models on each track's own rows."""
    assert tuned.tracks is not None
    given, base = scene.own["model"], dict(tuned.tracks.settings)
    if base["max_coast"] is not None:  # a model learns to swap targets from tracks that do
        base = paced(scene.reaching, scene.before)
    tracking = scene.run(with_gate(base, WIDE_GATE))
    for _ in range(2):
        if not (problems := _some(track_logs(given, tracking))):
            raise GatingError("No track is long enough to improve the model on. Check the birth, Q and R.")
        found = improved(problems)
        settings = with_gate(with_model(base, found.model), _GATE)
        # Tracks that no longer break hold the manoeuvres that broke them, so the model is fitted to those.
        if base["max_coast"] is not None or budget.spent():
            break
        if not breaks_more(tracking, tracking := scene.run(with_gate(settings, WIDE_GATE))):
            break
    if not found.added:  # the fit that allows for clutter is the better one
        settings, found = (
            base | {"model": tuned.model},
            replace(found, model=tuned.model, parameters=tuned.parameters),
        )
    tracks, after = scene.hand_over(settings)
    sensing = {
        name: own
        for name, own in tuned.parameters.items()
        if own.kind in ("density", "distance") or name.startswith("Pd[")
    }
    return replace(
        found,
        parameters={**found.parameters, **sensing},
        outliers=(),
        after=judged(after, alpha * MODEL_SHARE),
        tracks=tracks,
        _before=tuned._before,
        _logs=(),
    )
