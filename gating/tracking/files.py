"""A whole tracker, to and from a model file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gating.gate import USUAL_GATE, as_gate
from gating.io.formats.documents import read_document, within
from gating.io.formats.model_file import ModelFile
from gating.io.formats.schemas import GateSpec, TrackerSpec
from gating.tracking.reports import PACED_GATE
from gating.tracking.tracker import Tracker


def tracker_of(spec: ModelFile) -> Tracker:
    model = spec.build_model()
    gate = spec.build_gate() or (PACED_GATE if spec.tracker.target_density else USUAL_GATE)
    return Tracker(model, gate=gate, field_of_view=spec.views(), **spec.tracker.arguments(model))


def with_tracker(spec: ModelFile, settings: Mapping[str, Any]) -> ModelFile:
    """With the ``[gate]`` and ``[tracker]`` of a tracker that was fitted from this file's."""
    keys = spec.tracker.model_dump(include={"birth", "birth_speed"}, exclude_none=True)
    for key in TrackerSpec.model_fields:
        own = settings.get(key)
        if key != "birth" and own is not None:
            alone = isinstance(own, Mapping) and len(spec.sensors) == len(own) == 1
            keys[key] = next(iter(own.values())) if alone else list(own) if key == "confirm" else own
    gate = as_gate(settings["gate"])
    assert gate is not None
    section = GateSpec.model_validate({"probability": gate.probability, "on_reject": gate.on_reject})
    return spec.model_copy(update={"tracker": TrackerSpec(**keys), "gate": section})


def load_tracker(path: str | os.PathLike[str]) -> Tracker:
    """Read a tracker from a model file that has a ``[tracker]`` table, such as ``gating tune`` writes for scans.

    Returns
    -------
    Tracker
        With the file's model, gate, fields of view and track life. It has taken no scan.
    """
    spec = read_document(Path(path), ModelFile)
    with within(path):
        return tracker_of(spec)
