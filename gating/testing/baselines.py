"""The baseline file: how a filter did on a log when someone last approved it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from gating._base.arguments import fraction, real
from gating.diagnostics.accuracy_change import accuracy_profile, accuracy_regressions
from gating.diagnostics.checking import log_of
from gating.diagnostics.comparison import BATCHES, profiles, regressions
from gating.diagnostics.nees import compared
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
    level: _MeanSquare


class _Baseline(Document):
    format: Literal[1, 2] = 1
    kind: Literal["baseline"]
    sensors: dict[str, dict[str, list[float]]]
    truth: _Truth | None = None
    in_use: bool = False
    """Of a flight: only the sources in use were scored. A file has format 2 only if it has this or ``truth``."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        for name, values in (item for profile in self.sensors.values() for item in profile.items()):
            if len(values) != (1 if name in ("rows", "longest run") else BATCHES):
                raise ValueError(f"{name!r} has the wrong number of values. Make the baseline again.")
        return self


def store(log: Any, path: Path, truth: Any = None) -> None:
    """Write a baseline. It replaces no file but another baseline."""
    subject, log = log, log_of(log)
    if silence := divergence(log):
        raise GatingError(f"No baseline was stored. {silence.note}")
    found = profiles(log)
    if not any("level" in profile for profile in found.values()):
        raise GatingError(f"A baseline needs at least {BATCHES} scored rows of one sensor.")
    if path.exists():
        try:
            read_document(path, _Baseline, "JSON")
        except GatingError as error:
            raise GatingError(
                f"{error} It is not a baseline that can be updated, so it is left as it is."
            ) from None
    rounded = {
        s: {name: [float(f"{v:.6g}") for v in own] for name, own in p.items()} for s, p in found.items()
    }
    document = {"format": 1, "kind": "baseline", "sensors": rounded}
    if log._sources[0].flight is not None:
        document |= {"format": 2, "in_use": True}
    if truth is not None:
        document |= {"format": 2, "truth": accuracy_profile(compared(subject, truth))}
    with claim(path, force=True).open() as file:
        file.write(json.dumps(document) + "\n")


def compare(
    log: Any, path: Path, alpha: float, tolerance: float, how_to_update: str, truth: Any = None
) -> list[str]:
    """A sentence for each way in which the log is worse than the baseline."""
    alpha, tolerance = fraction(alpha, "alpha"), real(tolerance, "tolerance", least=1)
    if not path.exists():
        raise GatingError(f"{path}: there is no baseline yet. Make it with {how_to_update}, and commit it.")
    old, scored = read_document(path, _Baseline, "JSON"), log_of(log)
    new, flight = profiles(scored), scored._sources[0].flight
    if flight is not None and not old.in_use and truth is None:
        # It also scored sources while they were not in use, so of those only a rise in the level can be told.
        whole = {
            k: own for k, own in old.sensors.items() if k not in new or (scored[k].dof > 0).mean() > _IN_USE
        }
        parts = {
            k: {"level": own["level"]}
            for k, own in old.sensors.items()
            if k not in whole and "level" in own.keys() & new[k].keys()
        }
        return regressions(whole, new, alpha, tolerance) + regressions(
            parts, new, alpha, tolerance, cautious=True
        )
    if old.truth is None and truth is None:
        return regressions(old.sensors, new, alpha, tolerance)
    if old.truth is None:
        found = ["The baseline was made without the truth, so the errors against it cannot be compared."]
    elif truth is None:
        found = [
            "The baseline was made against the truth, but none is given now, so RMSE is untested. Pass truth=."
        ]
    else:
        now = accuracy_profile(compared(log, truth))
        found = accuracy_regressions(old.truth.model_dump(), now, alpha / 2, tolerance)
    return found + regressions(old.sensors, new, alpha / 2, tolerance, cautious=truth is not None)
