"""Bring a command's table, model file and flags together."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gating._base.printing import counted, listed, plain
from gating._base.progress import doing
from gating.diagnostics.alignment import kinds_of
from gating.diagnostics.matching import asking
from gating.errors import GatingError
from gating.gate import Gate
from gating.gaussian import Gaussian
from gating.io.formats.documents import read_document, validate, within
from gating.io.formats.model_file import ModelFile
from gating.io.output import Destination, claim
from gating.io.readers.columns import read_recording
from gating.io.readers.geodesy import LocalPlane
from gating.io.readers.recording import Recording, Series
from gating.io.readers.references import TruthTable, read_truth
from gating.io.readers.registry import contents_of
from gating.io.readers.usual import position_keys, usual_columns
from gating.io.tables.table import Table, fold
from gating.io.tables.units import LENGTH
from gating.io.text import quoted
from gating.jobs.options import Inputs
from gating.models import Model
from gating.reference import Reference

_LONG, _MOST_SENSORS = 100_000, 20  # rows; and labels, of which more are no sensors'
CONSUMER_STD = 3.0
"""In metres on each axis: a phone's or a car's GNSS receiver under an open sky."""


@dataclass(frozen=True)
class Job:
    """Everything checked and read, before any filtering."""

    spec: ModelFile
    model: Model
    prior: Gaussian | None
    gate: Gate | None
    recording: Recording
    out: Destination | None
    reference: TruthTable | None = None
    align: tuple[str, ...] = ()

    def truth(self, series: Series) -> Reference | None:
        """What ``--reference`` holds for one run."""
        return None if self.reference is None else asking(self.reference.of(series), self.align)

    def unstated(self, flags: Inputs) -> bool:
        """Whether nobody has said how accurate the sensor is."""
        return flags.model is None and flags.std is None and not self.recording.stating

    @property
    def geodetic(self) -> bool:
        """Whether a sensor reads latitudes and longitudes."""
        return any(own.latitude is not None for own in self.spec.sensors.values())

    @property
    def group(self) -> str | None:
        """The name of the column that tells runs apart."""
        return None if self.spec.data.by is None else self.recording.table.name(self.spec.data.by)

    @property
    def has_birth(self) -> bool:
        """Whether the rows are unlabelled detections."""
        return self.spec.data.by is None and bool(self.spec.tracker.birth or self.spec.tracker.birth_speed)

    def runs(self) -> list[Series]:
        """One for each value of the ``by`` column, or else the whole table."""
        by = self.spec.data.by
        return [self.recording.whole()] if by is None else list(self.recording.split(by))

    def heading(self) -> str:
        """What was read, so that a wrongly guessed column is seen."""
        rows = counted(len(self.recording.table), "row")
        return "\n  ".join([f"Read {rows}.", *map(plain, self.recording.sources)])


def prepare(
    flags: Inputs, out: Path | None, force: bool, guess: bool = False, **overrides: Mapping[str, Any]
) -> Job:
    """Read the inputs. ``overrides`` are sections of the model file, whose keys they beat unless None.

    With ``guess``, noise that was not given starts at 1 or, for latitudes, at a consumer receiver's.
    """
    if not flags.data:
        raise GatingError("Missing argument DATA. Give a file of measurements, or a program in --run.")
    destination = (
        None
        if out is None
        else claim(out, force=force, inputs=flags.files, kind=".toml" if guess else ".csv")
    )
    columns = _columns(flags)
    if len({os.path.realpath(path) for path in flags.data}) < len(flags.data):
        raise GatingError("a file is given twice, so its rows would count twice.")
    doing(f"Reading {listed([str(path) for path in flags.data])}")
    if flags.model is None:
        files = [contents_of(path) for path in flags.data]
        sections = _from_flags(files[0].table(flags.topic), flags, columns, guess)
    else:
        sections = _from_file(flags.model, flags, columns)
        files = [contents_of(path, sections.get("data", {}).get("decimal")) for path in flags.data]
    if flags.method is not None:
        sections["method"] = flags.method
    if named := _reference_keys(flags):
        sections["reference"] = sections.get("reference", {}) | named
    for section, values in {"gate": {"probability": flags.gate}, **overrides}.items():
        if given := {key: value for key, value in values.items() if value is not None}:
            sections[section] = sections.get(section, {}) | given
            if "birth_speed" in given:
                sections[section].pop("birth", None)
    try:
        spec = validate(sections, ModelFile)
    except GatingError as error:  # The file passed alone, so the fault is in a flag.
        key, _, rest = str(error).partition(" ")
        flag = "gate" if key == "gate.probability" else key.split(".")[-1].replace("_", "-")
        raise GatingError(f"--{flag} {rest}") from None
    with within(flags.model) if flags.model else nullcontext():
        model = spec.build_model()
        prior = spec.build_prior(model)
        if spec.controls is None and (needed := model.motion._input_names):
            raise GatingError(
                f"motion type {spec.motion.type!r} needs [controls], with the columns of {listed(needed)}."
            )
    recording, reference = read_recording(files, spec, model), None
    spec = spec.model_copy(update={"sensors": spec.sensors | recording.completed})
    model = spec.build_model() if recording.mounts else model
    if flags.reference is not None:
        doing(f"Reading {flags.reference}")
        how = "--reference-topic, or topic under [reference]"
        truths = contents_of(flags.reference, spec.reference.decimal).table(spec.reference.topic, how=how)
        reference = read_truth(truths, spec.reference, recording, model)
        recording = replace(
            recording, sources=(*recording.sources, reference.source), notes=recording.notes + reference.notes
        )
    return Job(
        spec,
        model,
        prior,
        spec.build_gate(),
        recording,
        destination,
        reference,
        kinds_of(flags.align, "--align"),
    )


def begin(stage: str, parts: list[Series]) -> None:
    """Name the work on these runs. One pass over a long run is one call of a kernel, so it is announced first."""
    sizes = [len(series) for series in parts]
    doing(f"{stage} on {counted(sum(sizes), 'row')}", at_once=max(sizes, default=0) >= _LONG)


def with_degrees(frame: pd.DataFrame, plane: LocalPlane | None, model: Model) -> pd.DataFrame:
    """Add the latitude and longitude of the estimates, if the input had them."""
    if plane is None or model.motion._size < 2:
        return frame
    fixes = plane.to_degrees(frame[list(model.state_names[:2])].to_numpy(float))
    return frame.assign(latitude=fixes[:, 0], longitude=fixes[:, 1])


def origin_of(series: Series) -> list[float] | None:
    """The latitude and longitude at which x and y are zero."""
    return None if series.plane is None else [series.plane.latitude, series.plane.longitude]


def _columns(flags: Inputs) -> dict[str, Any]:
    if (flags.lat is None) != (flags.lon is None):
        raise GatingError("give --lat and --lon together.")
    if flags.lat is not None and flags.columns is not None:
        raise GatingError("give --columns, or --lat and --lon, but not both.")
    if flags.lat is not None:
        return {"latitude": flags.lat, "longitude": flags.lon}
    return {} if flags.columns is None else position_keys([name.strip() for name in flags.columns.split(",")])


def _reference_keys(flags: Inputs) -> dict[str, Any]:
    """The keys of ``[reference]`` that flags give."""
    given = {"epoch": flags.reference_epoch, "topic": flags.reference_topic}
    keys: dict[str, Any] = {key: own for key, own in given.items() if own is not None}
    for item in () if flags.reference_columns is None else flags.reference_columns.split(","):
        name, _, column = (part.strip() for part in item.partition("="))
        if not name or not column:
            raise GatingError(f"--reference-columns should be like time=stamp,x=E,y=N; not {quoted(item)}.")
        if name in ("t", "time"):
            keys["time"] = column
        else:
            keys.setdefault("columns", {})[name] = column
    if (keys or flags.align) and flags.reference is None:
        raise GatingError(
            "--reference-columns, --reference-topic, --reference-epoch and --align need --reference FILE."
        )
    return keys


def _noise(flags: Inputs, stated: float | None, guess: bool) -> tuple[list[float], list[float]]:
    """q and std. ``stated`` is the usual accuracy that the file's rows state."""
    q = flags.q or ("1" if guess else None)
    std = flags.std or (f"{stated:.3g}" if stated else "1" if guess else None)
    if q is None or std is None:
        raise GatingError(
            "there is no default noise. Give --q (process noise) and --std (measurement noise), or --model."
        )
    return _numbers("--q", q), _numbers("--std", std)


def _numbers(flag: str, text: str) -> list[float]:
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = [math.nan]
    if not all(0 <= value < 1e150 for value in values):
        raise GatingError(
            f"{flag} should be a number, or one for each axis, none negative; not {quoted(text)}."
        )
    return values


def _from_flags(table: Table, flags: Inputs, columns: dict[str, Any], guess: bool) -> dict[str, Any]:
    columns, stated = columns or usual_columns(table, "position"), None
    if flags.std is not None:
        columns = {key: own for key, own in columns.items() if key != "correlation_columns"}
        if "std_columns" in table.offers.get("position", ()):
            columns["std_columns"] = []
    elif "std_columns" in columns:
        stds = np.concatenate([table.quantity(column, LENGTH) for column in columns["std_columns"]])
        stated = float(np.median(stds[stds > 0])) if (stds > 0).any() else None
    q, std = _noise(flags, stated or (CONSUMER_STD if guess and "latitude" in columns else None), guess)
    if not columns:
        raise GatingError(
            f"{table.path}: which columns are measured? Give --columns, or --lat and --lon. "
            + table.describe_columns()
        )
    ndim = len(columns["columns"]) if "columns" in columns else 2
    for flag, values in (("--q", q), ("--std", std)):
        if len(values) not in (1, ndim):
            raise GatingError(f"{flag} has {len(values)} values for {counted(ndim, 'measured column')}.")
    columns |= {"topic": table.part} if table.part else {}
    kind = str(flags.motion or "constant-velocity")
    sensor = {"type": "position", "std": std if len(std) > 1 else std[0], **columns}
    column, labels = _sensor_labels(table, columns.get("columns") or [columns["latitude"]])
    return {
        "motion": {"type": kind, "ndim": ndim, "q": q if len(q) > 1 else q[0]},
        "sensors": {name: dict(sensor) for name in labels or ["sensor"]},
        **({"data": {"sensor": column}} if labels else {}),
    }


def _sensor_labels(table: Table, measured: list[Any]) -> tuple[str | None, list[str]]:
    """The column that says which of several sensors made each row, and those that have readings."""
    if (column := table.find(["sensor", "sensor_id", "sensor_name"])) is None:
        return None, []
    labels = np.array(table.text(column), object)
    found = {
        fold(own): own for own in sorted(set(labels[~np.isnan(table.numbers(measured[0]))]), reverse=True)
    }
    return column, sorted(found.values()) if 1 < len(found) <= _MOST_SENSORS and all(labels) else []


def _from_file(path: Path, flags: Inputs, columns: dict[str, Any]) -> dict[str, Any]:
    if any(flag is not None for flag in (flags.motion, flags.q, flags.std)):
        raise GatingError("give the model in --model, or in --motion, --q and --std, but not in both.")
    sections = read_document(path, ModelFile).model_dump(exclude_unset=True)
    if flags.topic is not None:
        for section in sections["sensors"].values():
            section.setdefault("topic", flags.topic)
            if len(sections["sensors"]) == 1:
                section["topic"] = flags.topic
    if columns:
        sensor, *others = sections["sensors"].values()
        if others or ("latitude" in columns and sensor["type"] != "position"):
            raise GatingError(f"{path}: for this model, give the columns under [sensors.NAME], not in flags.")
        sensor.update({"columns": None, "latitude": None, "longitude": None} | columns)
    return sections
