"""NMEA 0183 logs, through pynmea2. The sentences that share a time make one row."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gating._base.printing import counted, listed
from gating.errors import GatingError
from gating.io.files import File
from gating.io.readers.fixes import DEGREES, MOST_CORRELATED, fixes
from gating.io.readers.seam import Part, Reader
from gating.io.tables.table import Table

_KINDS = ("GGA", "GNS", "RMC", "GLL", "GST", "ZDA", "VTG")  # the first to give a value wins
_SENTENCE = re.compile(rf"\$[A-OQ-Z][A-Z](?:{'|'.join(_KINDS)}),[-+.,\w ]*(\*[0-9A-Fa-f]{{2}})?", re.A)
# Any sentence, unless it is a quoted cell of a table.
_ANY = re.compile(r'(?<!")[$!][A-Z]{5},[^$*\r\n]*\*[0-9A-Fa-f]{2}|^\$G[A-Z]{4},', re.M)
_SATELLITES = "GNSS"  # One receiver speaks as GP, GN, GL and so on.
_DAY = 86_400_000  # milliseconds
_PAUSE, _WEEKS = 60_000, 1024 * 7 * _DAY
_KNOT = 1852 / 3600  # metres a second
_COLUMNS = (
    *(*DEGREES, "altitude", "speed", "course", "hdop", "satellites", "quality"),
    *("std_east", "std_north", "std_up", "corr_east_north"),
)
# Why sentences are left out.
_DAMAGED, _NO_FIX, _NO_TIME = "with a bad checksum, or cut short", "with no fix", "with no time"


def _ascii(raw: bytes) -> str:
    """Sentences are ASCII, and receivers mix binary messages among them."""
    return raw.replace(b"\0", b"").decode("latin-1")


def _number(field: Any) -> float:
    return math.nan if field in (None, "") else float(field)


def _has_fix(s: Any) -> bool:
    """Dead reckoning (6, E) and a position that was typed in (7, M) are no measurements."""
    if not (s.lat and s.lon and s.lat_dir in ("N", "S") and s.lon_dir in ("E", "W")):
        return False
    if s.sentence_type == "GGA":
        return s.gps_qual not in (0, 6, 7)
    if s.sentence_type == "GNS":
        return bool(s.mode_indicator.strip("NEM"))
    mode = s.mode_indicator if s.sentence_type == "RMC" else s.faa_mode
    return s.status != "V" and mode not in ("N", "E", "M")


def _accuracy(s: Any) -> dict[str, float]:
    """The correlation is that of the error ellipse, whose major axis is given clockwise from north."""
    a2, b2 = np.square([_number(s.std_dev_major), _number(s.std_dev_minor)]).tolist()
    angle = math.radians(_number(s.orientation))
    sin, cos = math.sin(angle), math.cos(angle)
    scale = math.sqrt((a2 * sin**2 + b2 * cos**2) * (a2 * cos**2 + b2 * sin**2))
    return {
        "std_east": _number(s.std_dev_longitude),
        "std_north": _number(s.std_dev_latitude),
        "std_up": _number(s.std_dev_altitude),
        "corr_east_north": (a2 - b2) * sin * cos / scale if scale else math.nan,
    }


def _of_day(at: Any) -> int:
    """In milliseconds."""
    return int(1000 * (3600 * at.hour + 60 * at.minute + at.second) + round(at.microsecond / 1000))


def _values(s: Any) -> dict[str, float] | str:
    """What a sentence says, or why it is left out. A date is in milliseconds of Unix time."""
    kind, values = s.sentence_type, {}
    if kind == "VTG":  # it has no time, and goes with the sentence before it
        if s.faa_mode in ("N", "E", "M") or s.spd_over_grnd_kts is None:
            return _NO_FIX
        return {"speed": _number(s.spd_over_grnd_kts) * _KNOT, "course": _number(s.true_track)}
    if kind not in ("GST", "ZDA"):
        if not _has_fix(s):
            return _NO_FIX
        values = {"latitude": s.latitude, "longitude": s.longitude}
    if s.timestamp is None:
        return _NO_TIME if values else _NO_FIX
    if kind in ("GGA", "GNS"):
        values |= {"altitude": _number(s.altitude), "satellites": _number(s.num_sats)}
        values["hdop"] = _number(s.horizontal_dil if kind == "GGA" else s.hdop)
    if kind == "GGA":
        values["quality"] = _number(s.gps_qual)
    if kind == "RMC":
        values |= {"speed": _number(s.spd_over_grnd) * _KNOT, "course": _number(s.true_course)}
    if (kind == "RMC" and s.datestamp) or (kind == "ZDA" and s.year and 1980 <= s.year < 2200):
        values["date"] = (s.datestamp.toordinal() - 719_163) * _DAY
    return values | (_accuracy(s) if kind == "GST" else {})


def _sentences(file: File) -> tuple[pd.DataFrame, list[str]]:
    """A row for each sentence of use, and notes on those that were left out."""
    import pynmea2

    lines = re.split(r"\r*\n|\r", _ascii(file.data))
    found = [(k, match) for k, line in enumerate(lines, 1) for match in _SENTENCE.finditer(line)]
    summed = 2 * sum(bool(match[1]) for _, match in found) > len(found)
    rows, left, clock, reckoned = list[dict[str, Any]](), defaultdict(list), None, None
    for line, match in found:
        try:
            s = pynmea2.parse(match[0], check=summed or line == len(lines))
            values = _values(s)
        except (ValueError, TypeError, AttributeError):  # A field that pynmea2 cannot convert stays text.
            values = _DAMAGED
        if values != _DAMAGED and s.sentence_type != "VTG":
            clock = getattr(s, "timestamp", None)
            if s.sentence_type == "GGA" and s.gps_qual in (6, 7):  # its other sentences may not say so
                reckoned = clock
                while rows and rows[-1]["at"] == clock:
                    left[_NO_FIX].append(rows.pop()["line"])
        if not isinstance(values, str) and (clock is None or clock == reckoned):
            values = _NO_TIME if clock is None else _NO_FIX
        if isinstance(values, str):
            left[values].append(line)
            continue
        reckoned, values["clock"] = None, _of_day(clock)
        talker = _SATELLITES if s.talker[0] == "G" or s.talker in ("BD", "QZ") else s.talker
        rows.append(
            {"line": line, "at": clock, "talker": talker, "rank": _KINDS.index(s.sentence_type), **values}
        )
    frame = pd.DataFrame(rows, columns=["line", "talker", "rank", "clock", "date", *_COLUMNS])
    reasons = {f"{counted(len(own), 'sentence')} {why}": own for why, own in left.items()}
    if frame["latitude"].isna().all():
        cause = f"It has {listed([*reasons])}." if left else "It has no GGA, RMC, GLL or GNS sentence."
        raise GatingError(f"{file.path}: this NMEA log holds no fix with a time. {cause}")
    return frame, [f"Left out {reason}: line {listed(own)}." for reason, own in reasons.items()]


def _milliseconds(file: File, frame: pd.DataFrame) -> NDArray[np.int64]:
    """Since 1970 if any sentence has a date, and otherwise since the first midnight."""
    step = frame["clock"].diff()
    # A sentence from just before midnight may come just after it.
    days = ((step < -_DAY / 2).astype(int) - (step > _DAY - 60_000)).cumsum() * _DAY
    # An outing's first sentences may come before its first date, so dates spread within outings first.
    outing = ((step + days.diff()).abs() > _PAUSE).cumsum()
    start = (frame["date"] - days).groupby(outing).ffill().groupby(outing).bfill().ffill().bfill().fillna(0)
    # An old receiver's count of weeks runs out, and its date falls by 1,024 of them.
    falls = (start.diff() == -_WEEKS).cumsum()
    t = np.asarray(start + falls * _WEEKS + days + frame["clock"], np.int64)
    undated = frame["date"].isna().groupby(outing).transform("all").to_numpy()
    if (back := (np.diff(t) < -_PAUSE) & undated[1:]).any():
        raise GatingError(
            f"{file.path}: at line {frame['line'].iloc[back.argmax() + 1]} the time goes back, and no date says by how "
            "much. If another outing begins there, split the file."
        )
    return t


def _table(file: File, frame: pd.DataFrame, dated: bool, notes: list[str], part: str) -> Table:
    placed = frame.dropna(subset="latitude").drop_duplicates(["t", "rank", *DEGREES])
    if len(again := placed["line"][placed.duplicated(["t", "rank"])]):
        what = f"{counted(len(again), 'sentence')} with another position for an earlier time"
        notes = [*notes, f"Left out {what}: line {listed(again.tolist())}."]
    rows = frame.sort_values("rank", kind="stable").groupby("t").first()
    rows = rows.dropna(subset="latitude").sort_values("line", kind="stable")
    t = rows.index.to_numpy()
    columns = {"time": t.astype("M8[ms]").astype("M8[ns]") if dated else t / 1000}
    columns |= {name: rows[name].to_numpy(float) for name in _COLUMNS}
    columns["corr_east_north"] = columns["corr_east_north"].clip(-MOST_CORRELATED, MOST_CORRELATED)
    course = np.radians(np.where(columns["speed"] == 0, 0, columns["course"]))
    columns |= {"vx": columns["speed"] * np.sin(course), "vy": columns["speed"] * np.cos(course)}
    position: dict[str, Any] = dict(DEGREES)
    if (columns["std_east"] * columns["std_north"] > 0).any():
        position["std_columns"] = ["std_east", "std_north"]
        if not np.isnan(columns["corr_east_north"]).all():
            position["correlation_columns"] = ["corr_east_north"]
    lines = rows["line"].to_numpy()
    return fixes(file.path, columns, lines, notes=tuple(notes), offers={"position": position}, part=part)


def _parts(file: File) -> dict[str, Part]:
    """One table, or one for each talker where instruments repeat the receiver's fixes."""
    frame, notes = _sentences(file)
    frame["t"] = _milliseconds(file, frame)
    if not (dated := bool(frame["date"].notna().any())):
        notes.append("No sentence has a date, so times are seconds since the first day's midnight, in UTC.")
    talkers = frame.dropna(subset="latitude").groupby("talker")["t"].nunique()
    parts = {}
    for talker, count in talkers.items():
        name = str(talker) if len(talkers) > 1 else ""
        read = partial(_table, file, frame[frame["talker"] == talker], dated, notes, name)
        suits = dict.fromkeys(("position", "velocity", "speed"), 1 + (talker == _SATELLITES))
        parts[name] = Part(read, f"positions at {counted(int(count), 'time')}", suits)
    return parts


def _owns(file: File) -> bool:
    return len(_ANY.findall(_ascii(file.head))) >= (1 if file.suffix in (".nmea", ".nma") else 2)


READER = Reader("an NMEA log", _owns, _parts, measurements_only=True)
