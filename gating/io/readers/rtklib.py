"""RTKLIB's solutions (.pos): a table under ``%`` comments, whose time takes two cells."""

from __future__ import annotations

import re
from itertools import combinations
from typing import Any

import numpy as np
import pymap3d
from numpy.typing import NDArray

from gating._base.printing import counted
from gating.errors import GatingError
from gating.io.files import File
from gating.io.readers.fixes import MOST_CORRELATED, fixes
from gating.io.readers.gps_time import GPST, UTC, converted, from_week
from gating.io.readers.seam import Reader, one_table
from gating.io.tables.table import Table
from gating.io.text import fault

Columns = dict[str, NDArray[Any]]

_HEADER = re.compile(r"%[ \t]*(GPST|UTC|JST)[ \t,;]+(latitude|[a-z]-ecef|e-baseline)\(")
_AXES = {"e": "east", "n": "north", "u": "up"}
_DEGREES = ("latitude(deg)", "longitude(deg)")
_SEXAGESIMAL = "(d'\")"


def _cells(line: str) -> list[str]:
    return line.replace(",", " ").replace(";", " ").split()


def _ends_mid_number(rows: dict[int, list[str]], end: int) -> bool:
    """RTKLIB ends each line, and gives a column the same number of decimals in every row."""
    decimals = [len(rows[line][-1].partition(".")[2]) for line in (end - 1, end) if line in rows]
    return len(decimals) == 2 and decimals[1] < decimals[0]


def _as_written(file: File, notes: list[str]) -> Table:
    """The file's cells. The time's are ``date`` and the clock's name."""
    lines = file.text().split("\n")
    headers = {tuple(_cells(line.lstrip("% "))): k for k, line in enumerate(lines, 1) if _HEADER.match(line)}
    if len(headers) != 1:
        raise GatingError(f"{file.path}: it needs one header of columns, and has {len(headers)}. Split it.")
    names = ["date"]
    header = next(iter(headers))
    for name in header:
        name = "sdun(m)" if name == "sdue(m)" and "sdeu(m)" in header else name  # RTKLIB's own slip
        stem = name.removesuffix(_SEXAGESIMAL)
        names += [name] if stem == name else [f"{stem}({unit})" for unit in "d'\""]
    rows = {k: cells for k, line in enumerate(lines, 1) if (cells := _cells(line)) and cells[0][0] != "%"}
    if rows and (len(rows[last := max(rows)]) < len(names) or _ends_mid_number(rows, len(lines))):
        del rows[last]
        notes.append(f"Left out line {last}, which is cut short.")
    for line, cells in rows.items():
        if len(cells) != len(names):
            found = counted(len(cells), "cell")
            raise fault(file.path, line, f"the row has {found}, but the header calls for {len(names)}.")
    columns = np.array([*rows.values()], np.dtypes.StringDType()).reshape(-1, len(names)).T
    return Table.of(file.path, dict(zip(names, columns, strict=True)), [*rows], decimal=".")


def _covariance(c: Columns, form: str, axes: str) -> NDArray[np.float64] | None:
    """From deviations, and cross terms that are written as the root of their size, with their sign."""
    P = np.empty((len(c["time"]), 3, 3))
    for i, j in np.ndindex(3, 3):
        pairs = [axes[i]] if i == j else [axes[i] + axes[j], axes[j] + axes[i]]
        if (root := next((c[name] for pair in pairs if (name := form.format(pair)) in c), None)) is None:
            return None
        P[:, i, j] = root * abs(root)
    return P


def _stated(c: Columns, P: NDArray[np.float64] | None, prefix: str, size: int) -> dict[str, list[str]]:
    """Add the columns of a covariance in east, north and up, and give a sensor's keys for them."""
    if P is None or not P.any():
        return {}
    std, axes = np.sqrt(abs(np.diagonal(P, axis1=1, axis2=2))), [*_AXES.values()]
    c |= {f"std_{prefix}{axis}": std[:, k] for k, axis in enumerate(axes)}
    for i, j in combinations(range(3), 2):
        r = np.divide(P[:, i, j], scale := std[:, i] * std[:, j], out=np.zeros(len(P)), where=scale > 0)
        c[f"corr_{prefix}{axes[i]}_{axes[j]}"] = r.clip(-MOST_CORRELATED, MOST_CORRELATED)
    return {
        "std_columns": [f"std_{prefix}{axis}" for axis in axes[:size]],
        "correlation_columns": [f"corr_{prefix}{a}_{b}" for a, b in combinations(axes[:size], 2)],
    }


def _from_ecef(c: Columns) -> list[NDArray[np.float64] | None]:
    """Add degrees and local velocities, and give both covariances in east, north and up."""
    lat, lon, c["height(m)"] = map(np.atleast_1d, pymap3d.ecef2geodetic(*(c[f"{a}-ecef(m)"] for a in "xyz")))
    c |= zip(_DEGREES, (lat, lon), strict=True)
    R = np.transpose([pymap3d.ecef2enuv(*axis, lat, lon) for axis in np.eye(3)]).reshape(-1, 3, 3)
    if all(name in c for name in ("vx(m/s)", "vy(m/s)", "vz(m/s)")):
        v = np.einsum("nij,jn->in", R, [c[f"v{axis}(m/s)"] for axis in "xyz"])
        c |= {f"v{axis}(m/s)": own for axis, own in zip(_AXES, v, strict=True)}
    stated = (_covariance(c, form, "xyz") for form in ("sd{}(m)", "sdv{}"))
    return [None if P is None else R @ P @ R.mT for P in stated]


def _offers(c: Columns) -> dict[str, dict[str, Any]]:
    for stem in ("latitude", "longitude") if "latitude(d)" in c else ():
        d, m, s = (c.pop(f"{stem}({unit})") for unit in "d'\"")
        c[f"{stem}(deg)"] = np.copysign(abs(d) + m / 60 + s / 3600, d)
    P, V = _from_ecef(c) if "x-ecef(m)" in c else (_covariance(c, f, "enu") for f in ("sd{}(m)", "sdv{}"))
    offers: dict[str, dict[str, Any]]
    if "e-baseline(m)" in c:
        offers = {"position": {"columns": [f"{axis}-baseline(m)" for axis in _AXES], **_stated(c, P, "", 3)}}
    else:
        offers = {"position": {"latitude": _DEGREES[0], "longitude": _DEGREES[1], **_stated(c, P, "", 2)}}
    if "ve(m/s)" in c:
        offers["velocity"] = {"columns": [f"v{axis}(m/s)" for axis in _AXES], **_stated(c, V, "v_", 3)}
    return offers


def read_solution(file: File) -> Table:
    """The file's own columns in their own places, then those that are derived."""
    notes: list[str] = []
    raw = _as_written(file, notes)
    stated = raw.names[1]
    t = from_week(raw, "date", stated) if raw.text("date")[0].isdigit() else raw.times(stated)
    if t.dtype.kind != "M":
        raise raw.fault(0, "date", "is neither a date like 2024/01/31 nor a GPS week.")
    columns = {"time": t - np.timedelta64(9 * (stated == "JST"), "h"), stated: t}
    columns |= {name: raw.numbers(name) for name in raw.names[2:]}
    clock = GPST if stated == GPST else UTC
    columns |= {own: converted(columns["time"], clock, own) for own in (GPST, UTC)}
    if clock == GPST:
        ahead = (t[0] - columns[UTC][0]) // np.timedelta64(1, "s")
        notes.append(f"Times are GPS time, {ahead} s ahead of UTC. The column UTC has them in UTC.")
    try:
        offers = _offers(columns)
    except KeyError as error:
        raise GatingError(f"{file.path}: this RTKLIB solution lacks the column {error}.") from None
    return fixes(file.path, columns, raw.lines, notes=tuple(notes), offers=offers)


def _owns(file: File) -> bool:
    return bool(_HEADER.search(file.head.replace(b"\0", b"").decode("latin-1")))


READER = Reader("an RTKLIB solution", _owns, one_table(read_solution), measurements_only=True)
