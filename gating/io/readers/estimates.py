"""`read_estimates` and `read_reference`: poses, and their covariances, from any table."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gating._base.arguments import Floats, assign, floats
from gating._base.printing import listed
from gating.errors import GatingError
from gating.estimates import Estimates
from gating.io.readers.geodesy import LocalPlane, check_degrees
from gating.io.readers.poses import MATRIX, named
from gating.io.readers.registry import read_table
from gating.io.tables.table import Table, fold
from gating.io.tables.times import USUAL_NAMES
from gating.io.tables.units import LENGTH
from gating.reference import Reference

_ROUNDED = 0.01  # how far from 1 the length of a quaternion, or of a rotation's row, may be
_AXES = {"x": "east", "y": "north", "z": "up"}
_ROS = ("pose.pose.orientation.", "pose.orientation.", "transform.rotation.", "orientation.")
Source = str | os.PathLike[str]


class Poses(NamedTuple):
    table: Table
    t: Any
    x: Floats
    states: tuple[str, ...]
    attitude: Any
    notes: list[str]


def _refuse(table: Table, rows: Any, what: str) -> None:
    if rows.any():
        raise GatingError(f"{table.title}, {table.place} {table.lines[rows.argmax()]}: {what}")


def _columns(table: Table, names: Sequence[str]) -> Floats:
    return np.column_stack([table.numbers(own) for own in names])


def _times(table: Table, times: Source | None, time_unit: str | None) -> Any:
    if column := table.find(USUAL_NAMES):
        return table.seconds(column, time_unit)
    if times is None and not (table.has(MATRIX) and (times := table.path.with_name("times.txt")).is_file()):
        raise GatingError(
            f"{table.title}: there is no column of time. Name it t, or give a file of times in --times. "
            + table.describe_columns()
        )
    stamps = read_table(times)
    if len(stamps) != len(table):
        raise GatingError(
            f"{stamps.title} has {len(stamps):,} times, and {table.title} has {len(table):,} poses."
        )
    return stamps.times(stamps.find(USUAL_NAMES) or 1, time_unit)


def _metres(table: Table) -> list[str]:
    """The columns of x, y and z, as far as it has them."""
    if offered := table.offers.get("position", {}).get("columns"):
        return list(offered)
    forms = ("{}", "p{}", "t{}", "p_{}", "pos_{}", "position_{}", "position.{}", "p_rs_r_{}")
    found = [table.find([*(form.format(axis) for form in forms), word]) for axis, word in _AXES.items()]
    return [str(own) for own in found[: [*found, None].index(None)]]


def _degrees(table: Table) -> list[str]:
    found = [table.find(["lat", "latitude"]), table.find(["lon", "lng", "long", "longitude"])]
    return [str(own) for own in found if all(found)]


def _attitude(table: Table, known: Any) -> Any:
    from scipy.spatial.transform import Rotation

    if table.has(MATRIX):
        M = np.where(known[:, None, None], _columns(table, MATRIX).reshape(-1, 3, 3), np.eye(3))
        skewed = ~(abs(M @ M.swapaxes(1, 2) - np.eye(3)).max(axis=(1, 2)) < 2 * _ROUNDED) | (
            np.linalg.det(M) < 0
        )
        _refuse(table, skewed, "the first three columns of this matrix are not a rotation.")
        return Rotation.from_matrix(M)
    names = [table.find([own + axis for own in ("q", "q_", "quat_", "q_rs_", *_ROS)]) for axis in "xyzw"]
    if None in names or not (q := _columns(table, [*map(str, names)]))[known].any():
        return None
    q[~known] = 0, 0, 0, 1
    length = np.linalg.norm(q, axis=1)
    wrong = ~(abs(length - 1) < _ROUNDED)
    _refuse(table, wrong, f"the quaternion's length is {length[wrong.argmax()]:.4g}, and not 1.")
    return Rotation.from_quat(q)


def _poses(table: Table, origin: Any, times: Source | None, time_unit: str | None) -> Poses:
    metres, degrees, notes = _metres(table), _degrees(table), list(table.notes)
    if degrees and (origin is not None or not metres):
        if (at := floats(() if origin is None else origin, "origin")).shape != (2,):
            raise GatingError(
                f"{table.title} is in latitude and longitude. Give origin=(latitude, longitude)."
            )
        notes += check_degrees(table, [*degrees], fixes := np.column_stack([*map(table.degrees, degrees)]))
        x = LocalPlane(*at.tolist()).to_metres(fixes)[:, :2]
    elif not metres:
        raise GatingError(
            f"{table.title}: no column holds a position. Name them x, y and z. {table.describe_columns()}"
        )
    else:
        x = np.column_stack([table.quantity(own, LENGTH) for own in metres])
    if not (known := np.asarray(~np.isnan(x).any(axis=1))).any():
        raise GatingError(f"{table.title}: no row has a whole position.")
    if (column := table.find(USUAL_NAMES)) and not (kept := table.timed(column, ~known)).all():
        table, x, known = table.take(kept), x[kept], known[kept]
    return Poses(
        table, _times(table, times, time_unit), x, tuple(_AXES)[: x.shape[1]], _attitude(table, known), notes
    )


def _stated(table: Table, prefix: str, size: int) -> Floats | None:
    """From columns such as cov_x_y, var_x or std_x. A filter that has not started may state an infinite one."""

    def column(*names: str) -> Floats | None:
        spellings = [(prefix + own).replace("_", gap) for own in names for gap in ("_", " ", "-", ".", "")]
        if (name := table.find(spellings)) is None:
            return None
        cells = table.column(name)
        values = np.asarray(cells, float) if cells.dtype.kind == "f" else table.numbers(name)
        # With no unit of its own, it has the position's.
        power, metres = 1 + (not re.search("std|sigma|^s[dxyz]", fold(name))), _metres(table)
        shared = table.unit(metres[0], LENGTH) if metres and not prefix else None
        return values * (own.factor if (own := table.unit(name)) else shared.factor**power if shared else 1.0)

    P = np.zeros((len(table), size, size))
    for i, j in zip(*np.triu_indices(size), strict=True):
        a, b = "xyz"[i], "xyz"[j]
        found = column(f"cov_{a}_{b}", f"cov_{a}{b}", f"p_{a}_{b}", f"p_{a}{b}", f"p{a}{b}", f"p_{i}_{j}")
        if found is None and i == j and (found := column(f"var_{a}", f"{a}_var", f"variance_{a}")) is None:
            words = (a, _AXES[a], *{"x": ["longitude"], "y": ["latitude"]}.get(a, ()))
            forms = ("std_{}", "{}_std", "sigma_{}", "{}_sigma", "sd_{}", "s{}")
            if (std := column(*(form.format(word) for word in words for form in forms))) is None:
                return None
            found = std * abs(std)
        P[:, i, j] = P[:, j, i] = 0.0 if found is None else found
    return P


def _covariances(poses: Poses) -> tuple[Floats | None, Floats | None]:
    """Of the position, and of the attitude in the body frame."""
    table, n = poses.table, len(poses.states)
    for flat in ([f"{own}[{i}]" for i in range(36)] for own in ("pose.covariance", "covariance")):
        if table.has(flat):  # ROS states the attitude's about the fixed axes, and zeros where it has none
            whole = _columns(table, flat).reshape(-1, 6, 6)
            P, A = (
                own if (np.diagonal(own, axis1=1, axis2=2) > 0).all(axis=1).any() else None
                for own in (whole[:, :n, :n], whole[:, 3:, 3:])
            )
            C = None if poses.attitude is None else poses.attitude.as_matrix()
            return P, None if A is None or C is None else C.swapaxes(1, 2) @ A @ C
    return _stated(table, "", n), None if poses.attitude is None else _stated(table, "attitude_", 3)


def _is_positive(cov: Floats) -> Any:
    """By its leading minors."""
    with np.errstate(all="ignore"):
        std = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))
        unit = np.nan_to_num(cov / std[:, :, None] / std[:, None, :])
    minors = (np.linalg.det(unit[:, :k, :k]) > 0 for k in range(2, cov.shape[1] + 1))
    return np.all([(std > 0).all(axis=1), *minors], axis=0)


def estimates_of(poses: Poses) -> Estimates:
    (P, A), x, table = _covariances(poses), poses.x.copy(), poses.table
    for what, cov in (("position", P), ("attitude", A)):
        if cov is not None:
            if not np.isfinite(cov).all(axis=(1, 2)).any():
                raise GatingError(
                    f"{table.title}: no row has a whole covariance of the {what}. Fill in its columns, or remove them."
                )
            x[~np.isfinite(cov).all(axis=(1, 2))] = np.nan
            cov[np.isnan(x).any(axis=1)] = np.eye(cov.shape[1])
            _refuse(table, ~_is_positive(cov), f"the covariance of the {what} is not positive definite.")
    notes = [f"{table.title}: {own}" for own in poses.notes]
    if len(gaps := table.lines[np.isnan(x).any(axis=1)]):
        notes.append(
            f"{table.title}: rows with no whole estimate were left out: {table.place} {listed(gaps.tolist())}."
        )
    found = Estimates(poses.t, x, P, states=poses.states, attitude=poses.attitude, attitude_cov=A)
    assign(found, _notes=tuple(notes))
    return found


def table_of(path: Source | pd.DataFrame, topic: str | None) -> Table:
    return named(read_table(path if isinstance(path, pd.DataFrame) else Path(path), topic=topic))


def origin_for(table: Table) -> tuple[float, float] | None:
    """A place among its fixes, if it has latitudes and no metres."""
    if _metres(table) or not (degrees := _degrees(table)):
        return None
    fixes = np.column_stack([*map(table.degrees, degrees)])
    plane = (
        LocalPlane.amid(fixes[known]) if (known := np.isfinite(fixes).all(axis=1)).any() else LocalPlane(0, 0)
    )
    return plane.latitude, plane.longitude


def read_estimates(
    path: Source | pd.DataFrame,
    *,
    topic: str | None = None,
    times: Source | None = None,
    time_unit: str | None = None,
    origin: tuple[float, float] | None = None,
) -> Estimates:
    """Read an estimator's positions and attitudes, with any covariances.

    Parameters
    ----------
    path : path-like or DataFrame
        A TUM, OpenVINS, EuRoC or KITTI file, a ROS bag, or any table with ``t``, ``x``, ``y`` and perhaps ``z``.
    topic : str, optional
        The topic or sheet, in a file that has several.
    times : path-like, optional
        A file with a time for each row, as KITTI needs. By default it is ``times.txt`` beside the poses.
    time_unit : {"s", "ms", "us", "ns", "min", "h", "d"}, optional
    origin : (float, float), optional
        For latitudes and longitudes: those at which x and y are 0. Give the reference the same.
    """
    return estimates_of(_poses(table_of(path, topic), origin, times, time_unit))


def reference_of(table: Table, origin: Any, times: Source | None, time_unit: str | None) -> Reference:
    poses = _poses(table, origin, times, time_unit)
    return Reference(poses.t, poses.x, poses.states, attitude=poses.attitude)


def read_reference(
    path: Source | pd.DataFrame,
    *,
    topic: str | None = None,
    times: Source | None = None,
    time_unit: str | None = None,
    origin: tuple[float, float] | None = None,
) -> Reference:
    """Read true positions and attitudes. The arguments are those of `read_estimates`."""
    return reference_of(table_of(path, topic), origin, times, time_unit)
