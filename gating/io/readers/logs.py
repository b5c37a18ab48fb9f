"""`read_innovations`: the way in for a filter that is written in another language."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gating._base.arguments import one_of, whole
from gating._base.notes import About, about
from gating.errors import GatingError, GatingWarning
from gating.gate import Gate, as_gate
from gating.innovations import Innovations
from gating.innovations.joining import from_tracker
from gating.io.files import File
from gating.io.readers import poses, px4
from gating.io.readers.log_table import Reading, flags, from_table
from gating.io.readers.px4_sources import AID_SOURCE
from gating.io.readers.px4_status import Status
from gating.io.readers.registry import read_table, reader_of
from gating.io.tables.table import Table, fold
from gating.io.tables.units import NANOSECONDS

# These columns mark a table as exported from PX4.
_PX4_FIELDS = ("timestamp", "innovation", "innovation_variance", "test_ratio")
_ALONE = "One topic does not say when its source was in use, nor hold the parameters. Give the whole ULog for those."


def _px4_export(table: Table) -> Innovations | None:
    """A topic as ``ulog2csv`` writes it."""
    fields = {fold(name).split("[")[0] for name in table.names}
    if {"timestamp", "vel_pos_innov", "vel_pos_innov_var"} <= fields:
        topics = {px4.OLDEST: {fold(name): table.numbers(name) for name in table.names}}
    elif set(_PX4_FIELDS) <= fields:
        topic: dict[str, Any] = {
            fold(n): table.numbers(n) for n in table.names if fold(n).split("[")[0] in _PX4_FIELDS
        }
        for name, values in topic.items():
            if name.startswith("innovation_variance") and (values < 0).any():
                raise table.fault(
                    int(np.argmax(values < 0)), name, "is not a variance, which must be positive."
                )
        topic |= {name: flags(table, name) for name in ("fused", "innovation_rejected") if name in fields}
        _, found, name = table.path.stem.rpartition("aid_src_")
        topics = {AID_SOURCE + (name.removesuffix("_0") if found else "sensor"): topic}
    else:
        return None
    if not (used := px4.sources(Status(topics))):
        raise GatingError(f"{table.path}: this PX4 topic holds no innovations, only zeros or NaN.")
    return px4.flight(used, notes=(_ALONE,))


def read_innovations(
    path: str | os.PathLike[str],
    *,
    dof: int | Mapping[str, int] | None = None,
    gate: Gate | float | None = None,
    columns: Mapping[str, Any] | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
    thinned: bool = False,
    clutter_density: float | Mapping[str, float] | None = None,
    topic: str | None = None,
) -> Innovations:
    """Read a filter's log from a table in any format, or from a flight log, of up to 500 MB.

    A PX4 file says all that is needed, and takes no other argument.

    Parameters
    ----------
    path : path-like
    dof : int or dict, optional
        For bare NIS: the number of components measured, or that number by sensor.
    gate : Gate or float, optional
        The gate that the filter used. A bare probability is a gate that coasts.
    columns : dict, optional
        Columns that do not have a usual name. ``time``, ``sensor``, ``nis``, ``dof``, ``accepted``,
        ``rejected`` and ``run`` take one column. ``residuals``, ``variances`` and ``S`` take a list.
    time_unit : {"s", "ms", "us", "ns", "min", "h", "d"}, optional
    date_order : {"dmy", "mdy"}, optional
    thinned : bool
        Whether only some of the filter's updates were logged.
    clutter_density : float or dict by sensor, optional
        For a tracker's log: the false detections a scan in each unit of the measurement's volume.
        The ``run`` column tells its tracks apart.
    topic : str, optional
        The sheet or topic, in a file that has several.

    Returns
    -------
    Innovations
    """
    path = Path(path)
    for value in dof.values() if isinstance(dof, Mapping) else () if dof is None else (dof,):
        whole(value, "dof")
    one_of(time_unit or "s", "time_unit", list(NANOSECONDS))
    one_of(date_order or "dmy", "date_order", ("dmy", "mdy"))
    reader = reader_of(file := File(path))
    if reader.innovations is not None:
        log = reader.innovations(file)
        if (first := log._sources[0].notes) and about(first[0]) is About.DAMAGE:
            warnings.warn(f"{path}: {first[0]}", GatingWarning, stacklevel=2)
        return log
    if reader.measurements_only:
        raise GatingError(
            f"{path}: this is {reader.kind}. It holds measurements, and no filter's innovations. "
            f"To fit a filter to them and judge it, run: gating improve {path}"
        )
    table = read_table(file, topic=topic)
    if not columns and reader.kind == poses.READER.kind:
        raise GatingError(f"{path}: this is {reader.kind}. To judge them, give the true ones in --reference.")
    if not columns and (export := _px4_export(table)) is not None:
        return export
    log = from_table(
        table, Reading(dof, as_gate(gate, "coast"), columns or {}, time_unit, date_order, thinned)
    )
    return log if clutter_density is None else from_tracker(log, clutter_density)
