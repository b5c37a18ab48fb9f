"""How one version of a filter did on a log. A baseline file holds one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gating.comparing.accuracy import accuracy_profile, accuracy_regressions
from gating.comparing.difference import Difference
from gating.comparing.measures import Profile, profiles
from gating.comparing.replay import (
    Changes,
    Sketch,
    error_changes,
    is_replay,
    recording_of,
    residual_changes,
    sketch_of,
)
from gating.comparing.sensors import Rules, regressions
from gating.comparing.tracks import track_profile, track_regressions
from gating.diagnostics.checking import log_of
from gating.diagnostics.nees import compared, mismatches
from gating.errors import GatingError
from gating.estimates import are_estimates
from gating.innovations import Innovations


@dataclass(frozen=True)
class Snapshot:
    sensors: Mapping[str, Profile]
    truth: Mapping[str, Any] | None = None
    tracks: Mapping[str, float] | None = None
    sketches: Mapping[str, Sketch] = field(default_factory=dict)
    recording: int | None = None
    log: Innovations | None = None
    changes: Mapping[str, Changes] = field(default_factory=dict)
    """These two are not stored."""

    @classmethod
    def of(cls, subject: Any, truth: Any = None, like: Snapshot | None = None) -> Snapshot:
        """``like`` is one that it will be compared with, whose cut-off for GOSPA it takes."""
        runs = list(subject) if isinstance(subject, list | tuple) else [subject]
        log, errors, tracks = None if are_estimates(subject) else log_of(subject), None, None
        changes = {} if log is None else {name: residual_changes(log[name]) for name in log.sensors}
        if all(hasattr(own, "_records") for own in runs):
            truths = None if truth is None else list(truth) if isinstance(subject, list | tuple) else [truth]
            tracks = track_profile(runs, truths, ((like and like.tracks) or {}).get("cutoff"))
        elif truth is not None:
            errors = accuracy_profile(found := compared(subject, truth))
            if wrong := mismatches(found):
                raise GatingError(
                    f"The reference does not match the estimates. {wrong[0].evidence} {wrong[0].advice}"
                )
            changes = changes or error_changes(found[0])
        elif log is None:
            raise GatingError(
                "Estimates can be compared only against the truth. Give truth=, or --reference."
            )
        sketches = {name: sketch_of(*own) for name, own in changes.items()}
        return cls(
            {} if log is None else profiles(log), errors, tracks, sketches, recording_of(runs), log, changes
        )

    def is_replayed_in(self, new: Snapshot) -> bool:
        return (new.recording is not None and new.recording == self.recording) or is_replay(
            self.sketches, new.changes
        )

    def regressions_in(self, new: Snapshot, rules: Rules) -> list[Difference]:
        """On what this one holds."""
        found, judged = list[Difference](), self.truth is not None or self.tracks is not None
        rules = rules._replace(alpha=rules.alpha / (1 + judged), cautious=new.truth is not None)
        if self.truth is not None and new.truth is not None:
            found += accuracy_regressions(self.truth, new.truth, rules)
        elif self.truth is not None:
            text = (
                "The baseline was made against the truth, but none is given now. Give truth=, or --reference"
            )
            found.append(Difference("truth", None, 1, 0, text, True))
        elif new.truth is not None:
            text = "The baseline was made without the truth, so make it anew, with --update-baseline"
            return [Difference("truth", None, 0, 1, text, True)]
        if self.tracks is not None and new.tracks is not None:
            found += track_regressions(self.tracks, new.tracks, rules)
        elif self.tracks is not None:
            text = "The baseline has a tracker's tracks, so give the tracker's result and not its log alone"
            found.append(Difference("tracks", None, 1, 0, text, True))
        return found + regressions(self.sensors, new.sensors, rules)

    def gains_in(self, new: Snapshot, rules: Rules) -> list[Difference]:
        """What would be worse if the new one came first."""
        lost = new.regressions_in(self, rules)
        return [replace(own, before=own.after, after=own.before) for own in lost if not own._lost]


def by_log(snapshots: list[Snapshot], others: list[Snapshot]) -> Snapshot:
    """With one value for each log in place of the batches, wherever its partner in ``others`` has that measure too."""
    sensors: dict[str, Profile] = {}
    for own, other in zip(snapshots, others, strict=True):
        for sensor in (name for name in own.sensors if name in other.sensors):
            profile, partner = own.sensors[sensor], other.sensors[sensor]
            for name in (name for name in profile if name in partner and len(profile[name]) > 1):
                if name not in ("misfit", "dof") or "spread" in profile.keys() & partner.keys():
                    sensors.setdefault(sensor, {}).setdefault(name, []).append(float(np.mean(profile[name])))
    return Snapshot(sensors)
