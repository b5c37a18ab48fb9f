"""`read_measurements`: what the commands read, from Python."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gating.errors import GatingError, GatingWarning
from gating.io.formats.documents import read_document, validate, within
from gating.io.formats.model_file import ControlColumns, DataSpec, ModelFile, SensorColumns
from gating.io.readers.columns import read_recording
from gating.io.readers.registry import Contents, contents_of
from gating.io.readers.usual import position_keys, usual_columns
from gating.measurements import Measurements
from gating.models import Model
from gating.models.motions.random_walk import RandomWalk
from gating.models.sensors.position import Position


def read_measurements(
    path: Any,
    model: Model | str | os.PathLike[str] | None = None,
    *,
    columns: Sequence[str | int] | Mapping[str, Sequence[str | int]] | None = None,
    topic: str | Mapping[str, str] | None = None,
    time: str | int | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
    origin: Sequence[float] | None = None,
) -> Measurements:
    """Read a file of any format that the commands take, by the same rules. What was assumed is a warning.

    Parameters
    ----------
    path : path-like, DataFrame, or a list of them
    model : Model or path-like, optional
        A model file also says where each sensor's readings are. Without a model, positions are read for one sensor.
    columns : list, or dict by sensor, optional
        The measured columns, if they do not have the usual names. The key "controls" is for the motion's inputs.
    topic : str, or dict by sensor, optional
        The topic of a bag or the sheet of a workbook, if more than one would do.
    time : str or int, optional
        The column of times.
    time_unit : {"s", "ms", "us", "ns", "min", "h", "d"}, optional
    date_order : {"dmy", "mdy"}, optional
    origin : (float, float), optional
        The latitude and longitude at which x and y are 0. By default it lies among the fixes.

    Returns
    -------
    Measurements
        With each row's stated accuracy, the ``controls`` and the ``origin``, where there are any.
    """
    spec = read_document(Path(model), ModelFile) if isinstance(model, str | os.PathLike) else None
    sources = path if isinstance(path, list | tuple) else [path]
    if not sources:
        raise GatingError("There is nothing to read: the list of files is empty.")
    files = [contents_of(own, spec.data.decimal if spec else None) for own in sources]
    if spec is not None:
        with within(str(model)):
            model = spec.build_model()
    elif model is None:
        model = _positions(files[0], columns, topic)
    if not isinstance(model, Model):
        raise GatingError(f"model must be a Model or the path of a model file, got {type(model).__name__}.")
    spec = _directed(spec or _sections(model), {"columns": columns, "topic": topic})
    given: dict[str, Any] = {"time": time, "time_unit": time_unit, "date_order": date_order}
    given |= {"origin": None if origin is None else [*origin]}
    data = spec.data.model_dump() | {key: own for key, own in given.items() if own is not None}
    recording = read_recording(files, spec.model_copy(update={"data": validate(data, DataSpec)}), model)
    series = recording.whole()
    for note in (
        *recording.notes,
        *series.notes,
        *(
            f"The static transforms give {name!r} mount={own}, which the model lacks."
            for name, own in recording.mounts.items()
        ),
        *(
            ()
            if spec.tracker.model_fields_set
            else recording.doubt_about_identity("read each one's rows apart")
        ),
    ):
        warnings.warn(f"{files[0].path}: {note}", GatingWarning, stacklevel=2)
    with within(files[0].path):
        return series.measurements()


def _positions(file: Contents, columns: Any, topic: Any) -> Model:
    if isinstance(columns, Mapping) or isinstance(topic, Mapping):
        raise GatingError("columns and topic by sensor need a model, which names the sensors.")
    named = columns or usual_columns(file.table(topic, how="topic="), "position").get("columns")
    return Model(RandomWalk(1 if isinstance(named, str) else len(named or "xy"), 1.0), Position(std=1))


def _sections(model: Model) -> ModelFile:
    """A model file that says nothing of columns. A sensor of the user's own has no usual names, as a linear one."""
    sensors = {
        name: SensorColumns.model_construct(type=own._type or "linear") for name, own in model.sensors.items()
    }
    return ModelFile.model_construct(
        sensors=sensors, controls=ControlColumns() if model.motion._input_names else None
    )


def _directed(spec: ModelFile, keys: Mapping[str, Any]) -> ModelFile:
    """With the keys that were given as arguments."""
    sections: dict[str, Any] = spec.sensors | ({"controls": spec.controls} if spec.controls else {})
    for key, given in keys.items():
        if given is None:
            continue
        if not isinstance(given, Mapping):
            if len(spec.sensors) > 1 and key == "columns":
                raise GatingError("The model has several sensors, so give columns as a dict by sensor.")
            given = dict.fromkeys(spec.sensors, given)
        for name, value in given.items():
            if name not in sections:
                raise GatingError(f"{key} names {name!r}, but the model has only {list(sections)}.")
            changes = _columns(sections[name], value) if key == "columns" else {key: value}
            sections[name] = sections[name].model_copy(update=changes)
    sensors = {name: sections[name] for name in spec.sensors}
    return spec.model_copy(update={"sensors": sensors, "controls": spec.controls and sections["controls"]})


def _columns(section: SensorColumns | ControlColumns, given: Any) -> dict[str, Any]:
    """A section's keys for these columns. Those that are called latitude and longitude are degrees."""
    columns = [given] if isinstance(given, str) else [*given]
    if isinstance(section, ControlColumns):
        return {"columns": columns}
    keys = position_keys(columns) if section.type == "position" else {"columns": columns}
    return {"columns": None, "latitude": None, "longitude": None} | keys
