"""The baseline file: how a filter did on a log when someone last approved it."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from gating._base.arguments import fraction, real
from gating.comparing.measures import BATCHES
from gating.comparing.result import Comparison
from gating.comparing.sensors import Rules
from gating.comparing.snapshot import Snapshot
from gating.comparing.versions import Pair, concluded
from gating.diagnostics.silence import divergence
from gating.errors import GatingError
from gating.io.formats.documents import Document, Section, read_document
from gating.io.output import claim

_IN_USE = 0.99
"""A flight's source with this share of its rows scored was in use throughout."""


class _MeanSquare(Section):
    mean: float = Field(ge=0)
    dof: float = Field(gt=0)


class _Truth(Section):
    states: list[str]
    rows: int
    recording: int | None
    errors: dict[str, _MeanSquare]
    level: _MeanSquare | None


class _Sketch(Section):
    t: list[float]
    changes: list[float]


class _Baseline(Document):
    format: Literal[1, 2, 3] = 1
    kind: Literal["baseline"]
    sensors: dict[str, dict[str, list[float]]]
    truth: _Truth | None = None
    in_use: bool = False
    """Of a flight: only the sources in use were scored."""
    tracks: dict[str, float] | None = None
    sketches: dict[str, _Sketch] = Field(default_factory=dict)
    recording: int | None = None

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        for name, values in (item for profile in self.sensors.values() for item in profile.items()):
            if len(values) != (1 if name in ("rows", "longest run") else BATCHES):
                raise ValueError(f"{name!r} has the wrong number of values. Make the baseline again.")
        parts = ({"spread", "misfit", "dof"} - own.keys() for own in self.sensors.values() if "spread" in own)
        lacking = {"tracks", "length", "held"} - self.tracks.keys() if self.tracks is not None else None
        if any(parts) or lacking or any(len(own.t) != len(own.changes) for own in self.sketches.values()):
            raise ValueError("some of its values are missing. Make the baseline again.")
        return self


def _rounded(values: list[float]) -> list[float]:
    return [float(f"{own:.6g}") for own in values]


def store(new: Snapshot, path: Path) -> None:
    """Write a baseline. It replaces no file but another baseline."""
    if new.log is not None and (silence := divergence(new.log)):
        raise GatingError(f"No baseline was stored. {silence.note}")
    if new.log is not None and not any("level" in profile for profile in new.sensors.values()):
        raise GatingError(f"A baseline needs at least {BATCHES} scored rows of one sensor.")
    if path.exists():
        try:
            read_document(path, _Baseline, "JSON")
        except GatingError as error:
            raise GatingError(
                f"{error} It is not a baseline that can be updated, so it is left as it is."
            ) from None
    sensors = {
        name: {key: _rounded(own) for key, own in profile.items()} for name, profile in new.sensors.items()
    }
    document = {"format": 3, "kind": "baseline", "sensors": sensors, "in_use": True}
    document |= {
        key: getattr(new, key) for key in ("truth", "tracks", "recording", "sketches") if getattr(new, key)
    }
    with claim(path, force=True).open() as file:
        file.write(json.dumps(document) + "\n")


def _in_use(old: Snapshot, new: Snapshot) -> Snapshot:
    """A flight's format 1 scored sources while they were not in use too. Of those, only a rise in the level counts."""
    sensors = dict(old.sensors)
    for name, profile in old.sensors.items() if new.log is not None and new.log._sources[0].flight else ():
        if new.log is not None and name in new.sensors and (new.log[name].dof > 0).mean() <= _IN_USE:
            now = new.sensors[name].get("level")
            risen = now and "level" in profile and sum(now) > sum(profile["level"])
            sensors[name] = {"level": profile["level"]} if risen else {}
    return replace(old, sensors=sensors)


def against(
    path: Path,
    take: Callable[[Snapshot | None], Snapshot],
    alpha: float,
    tolerance: float,
    update: bool,
    how: str,
) -> Comparison:
    """Compare with a baseline, after writing it if ``update``. ``take`` makes the snapshot, given the stored one.

    ``how`` says how a user updates it.
    """
    rules = Rules(fraction(alpha, "alpha"), real(tolerance, "tolerance", least=1))
    if update:
        store(new := take(None), path)
        return concluded([Pair("", new, new, True, [], [])], rules)
    if not path.exists():
        raise GatingError(f"{path}: there is no baseline yet. Make it with {how}, and commit it.")
    stored = read_document(path, _Baseline, "JSON").model_dump()
    recording = stored["recording"] or (stored["truth"] or {}).get("recording")
    new = take(
        old := Snapshot(stored["sensors"], stored["truth"], stored["tracks"], stored["sketches"], recording)
    )
    return concluded([Pair.of("", old if stored["in_use"] else _in_use(old, new), new, rules)], rules)
