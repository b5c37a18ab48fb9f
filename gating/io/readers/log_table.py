"""From a table of NIS values, or of residuals and S, to an innovation log."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gating._base import covariance
from gating._base.arguments import Bools, Floats, Ints
from gating._base.printing import counted, listed
from gating.errors import GatingError
from gating.gate import Gate
from gating.innovations import Innovations, silent_tails
from gating.innovations.clutter import CLUTTER
from gating.innovations.joining import described, joined
from gating.io.formats import log_format
from gating.io.readers.log_columns import LogColumns, find_columns
from gating.io.tables.table import Table, fold
from gating.io.text import quoted

_TRUE = {"1", "1.0", "1,0", "true", "t", "yes", "y"}  # spellings in a column of flags
_FALSE = {"0", "0.0", "0,0", "false", "f", "no", "n"}


@dataclass(frozen=True)
class Reading:
    """What the caller knows that the file does not say."""

    dof: int | Mapping[str, int] | None
    gate: Gate | None
    columns: Mapping[str, Any]
    time_unit: str | None
    date_order: str | None
    thinned: bool


def flags(table: Table, column: str, needed: Bools | bool = True) -> Bools:
    codes, words = pd.factorize(np.array(table.text(column), object))
    true, false = (np.array([word.lower() in known for word in words])[codes] for known in (_TRUE, _FALSE))
    if (bad := ~true & ~false & needed).any():
        raise table.fault(int(bad.argmax()), column, "is not a flag. Write 1 or 0, or true or false.")
    return np.asarray(true | ~false)


def _refuse(table: Table, bad: Bools, column: Any, cause: str) -> None:
    if bad.any():
        raise table.fault(int(bad.argmax()), column, cause)


def _residuals(table: Table, columns: LogColumns) -> tuple[Floats, Floats]:
    """Residuals, and S as matrices or, if only its diagonal is there, as variances."""
    residual = np.array([table.numbers(column) for column in columns.residuals.values()]).T
    present, m = ~np.isnan(residual), residual.shape[1]
    S = np.moveaxis(np.full((m, m, len(table)), np.nan), -1, 0)  # so that each entry is filled in one run
    for (i, j), column in columns.S.items():
        S[:, i, j] = values = table.numbers(column)
        if (j, i) not in columns.S:
            S[:, j, i] = values
        used = present[:, i] & present[:, j]
        _refuse(
            table,
            used & np.isnan(values),
            column,
            "has no value, though its residual has. Is the row cut short?",
        )
        _refuse(table, used & (i == j) & (values <= 0), column, "is not a variance, which must be positive.")
    if len(columns.S) == m:
        return residual, np.diagonal(S, axis1=1, axis2=2)
    if np.isnan(covariance.masked(S, present)).any():
        raise GatingError(
            f"{table.path}: S lacks some entries. Give its diagonal, one triangle, or all of it."
        )
    return residual, S


def _refuse_indefinite(table: Table, columns: LogColumns, residual: Floats, S: Floats) -> None:
    """By its line, which the log itself does not know."""
    if S.ndim == 3:
        bad = ~covariance.roots(covariance.masked(S, ~np.isnan(residual)))[1]
        column = next(name for (i, j), name in columns.S.items() if i != j)
        _refuse(
            table,
            bad,
            column,
            "is in an S that is not symmetric and positive definite. Check the columns, or log more digits.",
        )


def _nis(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    _refuse(table, values < 0, column, "is negative, and NIS cannot be.")
    return values


def _stated_dof(table: Table, reading: Reading, name: str) -> int:
    stated = reading.dof
    if isinstance(stated, Mapping):
        stated = next((value for key, value in stated.items() if fold(key) == fold(name)), None)
    if stated is None:
        flag = "--dof 2" if name == "sensor" else f"--dof {name}=2"
        raise GatingError(
            f"{table.path}: NIS needs its degrees of freedom, the number of components measured. "
            f"Give them, as in {flag} (in Python, dof=), or add a column named dof."
        )
    return stated


def _groups(table: Table, column: str | None) -> dict[str, Ints]:
    if column is None:
        return {"sensor": np.arange(len(table))}
    spelt, spellings = pd.factorize(np.array(table.labels(column), object))
    same = pd.factorize(np.array([fold(name) for name in spellings], object))[0]  # gps and GPS are one sensor
    codes, names = same[spelt], spellings[np.unique(same, return_index=True)[1]]
    if len(names) > 200:
        raise GatingError(
            f"{table.path}: column {quoted(column)} has {len(names):,} values, too many for sensors."
        )
    return {str(name): np.flatnonzero(codes == code) for code, name in enumerate(names)}


def _refuse_divergence(
    table: Table, columns: LogColumns, known: Bools, accepted: Bools | None, dof: Floats | None
) -> None:
    """NaN is a missing measurement, unless the filter says that it used it, or writes nothing else to the end."""
    if known.all():
        return
    column = next(
        iter([*columns.residuals.values(), *columns.nis_by_sensor.values()] or [columns.single["nis"]])
    )
    lost = ~known & (np.array(table.text(column)) != "") & (True if dof is None else dof != 0)
    tail = np.logical_and.accumulate(lost[::-1])[::-1]
    bad = (tail & (tail.sum() >= 10)) | (lost & accepted if accepted is not None else False)
    _refuse(
        table,
        bad,
        column,
        "suggests that the filter diverged here. For a missing measurement leave the cell empty.",
    )


def _refuse_wrong_gate(table: Table, log: Innovations) -> None:
    gate = log._sources[0].gate
    if gate is not None and gate._sigmas is None and log._sources[0].covariance != "diagonal":
        beyond = log.nis[log.accepted] > 1.01 * gate._limit(log.dof[log.accepted])
        if beyond.sum() > max(2, 0.002 * len(beyond)):
            raise GatingError(
                f"{table.path}: {beyond.sum():,} accepted rows lie beyond the stated gate, with NIS up to "
                f"{np.nanmax(log.nis[log.accepted]):.3g}. Give the filter's real gate, or none to have it inferred."
            )


def _with_empty_tail(log: Innovations, table: Table, known: Bools) -> Innovations:
    """With no time column, a row of NaN is written as an empty one. A silence of them must stay in the log."""
    heard = np.zeros(table.lines[-1] + table.empty_tail + 1, bool)
    heard[table.lines[known]] = True
    if not silent_tails(heard).any():
        return log
    steps = np.arange(1, table.empty_tail + 1)
    longer = log._take(np.minimum(np.arange(len(log) + len(steps)), len(log) - 1))
    fill: dict[str, Any] = {"nis": np.nan, "residual": np.nan, "S": np.nan, "dof": 0, "accepted": False}
    fill |= {"t": len(table) - 1 + steps, "_lines": table.lines[-1] + steps}
    columns = {name: own.copy() for name, own in longer._columns().items() if name in fill}
    for name, column in columns.items():
        column[len(log) :] = fill[name]
    return replace(longer, **columns)


def _stopped(table: Table, values: Floats, known: Bools, runs: Ints | None) -> tuple[str, ...]:
    """A note on a wide table's column that falls silent while others go on."""
    silent = silent_tails(~np.isnan(values), runs)
    if not (silent & known).any():
        return ()
    rows, start = counted(int(silent.sum()), "row"), table.lines[silent.argmax()]
    where = f"{table.place} {start}"
    return (f"There is no measurement in the last {rows}, from {where}. Nothing was tested there.",)


def from_table(table: Table, reading: Reading) -> Innovations:
    columns, ours = find_columns(table, reading.columns), log_format.is_ours(table)
    single, count = columns.single, len(table)
    if {"track", "line", "nis"} <= set(table.names) and "accepted" not in single:
        raise GatingError(
            f"{table.path}: this is a list of detections from gating track. It lacks the misses that a valid "
            "test needs, so read the verdict that gating track prints."
        )
    t = (
        table.times(single["time"], reading.time_unit, reading.date_order)
        if "time" in single
        else np.arange(count)
    )
    residual, S = _residuals(table, columns) if columns.residuals else (None, None)
    wide = {name: _nis(table, column) for name, column in columns.nis_by_sensor.items()}
    nis = _nis(table, single["nis"]) if residual is None and not wide else None
    values: Any = residual if residual is not None else np.column_stack([*wide.values()] or [np.asarray(nis)])
    known = np.asarray(~np.isnan(values).all(axis=1))
    if not known.any():
        raise GatingError(f"{table.path}: the columns of NIS or residuals hold no values.")
    accepted, dof = None, table.numbers(single["dof"]) if "dof" in single else None
    if key := next((key for key in (*reading.columns, *single) if key in ("accepted", "rejected")), None):
        accepted = flags(table, single[key], known) ^ (key == "rejected")
        accepted |= ~known & (np.array(table.text(single[key])) == "")
    if dof is not None:
        dof = np.where(known, dof, np.nan_to_num(dof))
        _refuse(
            table,
            (dof % 1 != 0) | (dof < known) | (dof > 1e6),
            single["dof"],
            "is not a number of components.",
        )
        accepted = None if accepted is None else accepted | (dof == 0)  # a missing row is no rejection
    if not ours:
        _refuse_divergence(
            table, columns, known, flags(table, single[key], False) if key == "accepted" else None, dof
        )
    runs = pd.factorize(np.array(table.labels(single["run"]), object))[0] if "run" in single else None
    lines = (
        None
        if table.path.suffix.lower() == ".npz"
        else table.numbers("line").astype(np.int64)
        if ours
        else table.lines
    )
    measured = np.column_stack([table.numbers(f"measured_{i}") for i in columns.residuals]) if ours else None

    groups = {name: np.flatnonzero(~np.isnan(own)) for name, own in wide.items()} or _groups(
        table, single.get("sensor")
    )
    if wide:  # an empty cell is no row of that sensor, but a silence of them all must stay in the log
        busiest = max(groups, key=lambda name: len(groups[name]))
        groups[busiest] = np.union1d(groups[busiest], np.flatnonzero(silent_tails(known, runs)))
    if isinstance(reading.dof, Mapping) and (
        extra := [k for k in reading.dof if fold(k) not in map(fold, groups)]
    ):
        raise GatingError(
            f"{table.path}: dof names {quoted(extra[0])}, but the sensors are {listed([*groups], 20)}."
        )
    logs, tracked = {}, "track" in fold(single.get("run", "")) and not ours
    for name, index in groups.items():
        gate, labels = log_format.stated(table, index[0]) if ours else (None, ())
        rows = slice(None) if len(index) == count else index  # which spares copies
        shared: dict[str, Any] = {"t": t[rows], "gate": reading.gate or gate, "thinned": reading.thinned}
        shared["accepted"] = None if accepted is None else accepted[rows]
        if residual is None or S is None:
            degrees = _stated_dof(table, reading, name) if dof is None else dof[rows]
            log = Innovations.from_nis((wide[name] if nis is None else nis)[rows], degrees, **shared)
        else:
            used = np.arange(len(labels)) if ours else np.flatnonzero(~np.isnan(residual[rows]).all(axis=0))
            used = used if len(used) else np.arange(1)
            part = slice(None) if len(used) == residual.shape[1] else used
            own = S[rows][:, part][..., part] if S.ndim == 3 else S[rows][:, part, None] * np.eye(len(used))
            try:
                log = Innovations.from_arrays(residual[rows][:, part], own, **shared)
            except GatingError:
                _refuse_indefinite(table, columns, residual, S)
                raise
            log = described(
                replace(log, _measured=None if measured is None else measured[rows][:, used]),
                components=labels or tuple(list(columns.residuals)[i] or "0" for i in used),
                covariance="full" if S.ndim == 3 or len(used) == 1 else "diagonal",
            )
        extras: dict[str, Any] = {"track": runs, "_lines": lines}
        log = replace(log, **{key: column[rows] for key, column in extras.items() if column is not None})
        _refuse_wrong_gate(table, log)
        stopped = _stopped(table, wide[name], known, runs) if wide else ()
        logs[name] = described(log, notes=table.notes + stopped, suspect=CLUTTER if tracked else None)
    log = joined(logs, groups)._with_margin(log_format.margin_of(table) if ours else 1.0)
    return _with_empty_tail(log, table, known) if table.empty_tail and "time" not in single else log
