"""Audit a Kalman tracker that is written in Stone Soup. Stone Soup itself is never imported."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gating._base.arguments import whole
from gating.errors import GatingError
from gating.gate import Gate
from gating.innovations import Innovations
from gating.innovations.joining import from_tracker, joined

__all__ = ["to_innovations"]


def _hit(state: Any) -> Any:
    """The hypothesis with the state's detection, or None for a miss. Of several, it is the likeliest."""
    hypothesis: Any = getattr(state, "hypothesis", None)
    if hasattr(hypothesis, "single_hypotheses"):
        hypothesis = max(hypothesis, key=lambda own: own.weight)
    return hypothesis or None


def _sensor(detection: Any, key: str | None) -> str:
    if key is None:
        return "sensor" if detection.measurement_model is None else type(detection.measurement_model).__name__
    if key not in detection.metadata:
        raise GatingError(f"The detection at {detection.timestamp} has no {key!r} in its metadata.")
    return str(detection.metadata[key])


def _rows(track: Any, key: str | None, skip: int) -> Iterator[tuple[str, Any, Any, Any]]:
    """The sensor, time, residual and S of each state. A miss names no sensor, and goes to the last one heard."""
    hits = [(state, _hit(state)) for state in track.states]
    updated, count, last = {state.timestamp for state, hit in hits if hit is not None}, 0, None
    for state, hit in hits:
        if hit is None:
            if last is not None and state.timestamp not in updated:
                yield last[0], state.timestamp, last[1] * np.nan, last[2]
            continue
        count, expected = count + 1, hit.measurement_prediction
        if count <= skip or expected is None:
            continue
        if not hasattr(expected, "covar") or hasattr(expected, "particles"):
            raise GatingError(f"Expected a Kalman tracker, but it predicts a {type(expected).__name__}.")
        # Stone Soup's angles wrap when they are subtracted.
        residual = np.asarray(hit.measurement.state_vector - expected.mean, float).ravel()
        last = _sensor(hit.measurement, key), residual, np.asarray(expected.covar, float)
        yield last[0], state.timestamp, last[1], last[2]


def to_innovations(
    tracks: Iterable[Any],
    *,
    clutter_density: float | Mapping[str, float] | None = None,
    gate: Gate | float | None = None,
    sensor: str | None = None,
    skip: int = 3,
) -> Innovations:
    """Return the innovation log of Stone Soup tracks, for `check`.

    Parameters
    ----------
    tracks : Track, or an iterable of them
        From a Kalman, extended or unscented updater. Include those that were deleted. Of a PDA or JPDA
        update, the likeliest detection is logged.
    clutter_density : float or dict by sensor, optional
        The false detections a scan in each unit of the measurement's volume, or 0 for none. Without it,
        a verdict names clutter as a suspect and gives no factor for Q or R.
    gate : Gate or float, optional
        The tracker's gate: ``Gate.from_nis(d**2)`` for a Mahalanobis ``missed_distance`` of d, or ``prob_gate``.
        By default it is taken from the largest NIS.
    sensor : str, optional
        The key in each detection's metadata that names its sensor. By default, each class of measurement
        model is one sensor.
    skip : int
        Leave out each track's first so many detections, which were selected to confirm it.

    Returns
    -------
    Innovations
        Its ``track`` counts from 0, in order of the tracks' first times.
    """
    skip = whole(skip, "skip", 0)
    given: list[Any] = (
        list(tracks) if isinstance(tracks, Iterable) and not hasattr(tracks, "states") else [tracks]
    )
    if not all(hasattr(track, "states") for track in given):
        raise GatingError(
            "Expected Stone Soup tracks. Gather them from a tracker with: "
            "tracks = {track for _, live in tracker for track in live}."
        )
    if any(hasattr(state, "precision") for track in given for state in track.states):
        raise GatingError(
            "These tracks come from an information updater, which keeps no S. Track with a KalmanUpdater, "
            "which gives the same estimates."
        )
    rows, distinct = defaultdict(list), {id(track): track for track in given if track.states}.values()
    if any(state.timestamp is None for track in distinct for state in track.states):
        raise GatingError("Every state of a track needs a timestamp.")
    ordered = sorted(
        distinct, key=lambda own: (own.states[0].timestamp, *map(float, own.states[0].mean.flat))
    )
    for number, track in enumerate(ordered):
        for name, *row in _rows(track, sensor, skip):
            rows[name].append((number, *row))
    if not rows:
        raise GatingError(
            f"No track has an update after its first {skip} detections. "
            "Tracks must hold the states that the updater returned, with their hypotheses."
        )
    logs = {}
    for name, own in rows.items():
        numbers, t, residuals, S = zip(*own, strict=True)
        if len({len(residual) for residual in residuals}) > 1:
            raise GatingError(
                f"The detections of {name!r} differ in length. Give sensor=, the metadata key that tells them apart."
            )
        log = Innovations.from_arrays(np.array(residuals), np.array(S), t=list(t), gate=gate)
        logs[name] = replace(log, track=np.array(numbers))
    return from_tracker(joined(logs), clutter_density)
