"""Poses as TUM, OpenVINS, EuRoC and KITTI write them: bare numbers in a fixed order, under any comments."""

from __future__ import annotations

import re
from dataclasses import replace

from gating.io.files import File
from gating.io.readers.seam import Reader, one_table
from gating.io.tables.delimited import from_text
from gating.io.tables.table import Table

_UPPER = ("x_x", "x_y", "x_z", "y_y", "y_z", "z_z")
_TUM, _EUROC = ("t", "x", "y", "z", "qx", "qy", "qz", "qw"), ("t", "x", "y", "z", "qw", "qx", "qy", "qz")
MATRIX = tuple(f"r{i}{j}" for i in "123" for j in "123")
_BY_WIDTH = {
    8: _TUM,
    12: (*MATRIX[:3], "x", *MATRIX[3:6], "y", *MATRIX[6:], "z"),
    17: (*_EUROC, "vx", "vy", "vz", *(f"{name}_bias_{axis}" for name in ("gyro", "accel") for axis in "xyz")),
    20: (*_TUM, *(f"attitude_cov_{own}" for own in _UPPER), *(f"cov_{own}" for own in _UPPER)),
}
_NANOSECONDS = 1e17  # a larger time counts them since 1970
_COMMENTS = re.compile(rb"\A(?:\xef\xbb\xbf)?(?:[ \t]*(?:#.*)?\r?\n)*")
_QUATERNION = re.compile(rb"\bq\w*?([wx])\b", re.I)


def _owns(file: File) -> bool:
    """The first row has a known width, with a quaternion of unit length in its place."""
    head = file.head.replace(b"\r", b"\n")
    first = head[_COMMENTS.match(head).end() :].partition(b"\n")[0]  # type: ignore[union-attr]
    try:
        cells = [float(own) for own in re.split(rb"[\s,;]+", first.strip())]
    except ValueError:
        return False
    return len(cells) in (8, 17, 20) and abs(sum(own * own for own in cells[4:8]) - 1) < 0.01


def named(table: Table, comments: bytes = b"") -> Table:
    """A table with no header gets the names of the format that has its width. A comment may put qw first."""
    if table.has_header or (names := _BY_WIDTH.get(len(table.names))) is None:
        return table
    if names[0] == "t" and (first := _QUATERNION.search(comments.strip().rpartition(b"\n")[2])):
        names = (*(_EUROC if first[1].lower() == b"w" else _TUM), *names[8:])
    if names[0] == "t" and table.numbers(1)[0] > _NANOSECONDS:
        names = ("timestamp_ns", *names[1:])
    return replace(table, names=names, has_header=True)


def _table(file: File) -> Table:
    text = file.utf8()
    comments = _COMMENTS.match(text)[0]  # type: ignore[index]
    return named(from_text(file.path, b"\n" * comments.count(b"\n") + text[len(comments) :]), comments)


READER = Reader("a file of poses", _owns, one_table(_table))
