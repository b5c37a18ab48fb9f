"""The one way in: find a file's reader, and the table in it that is wanted."""

from __future__ import annotations

import importlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gating._base.printing import plain
from gating.errors import GatingError
from gating.io.files import File
from gating.io.readers.seam import Part, Reader
from gating.io.tables.frame import from_frame
from gating.io.tables.table import Table, fold
from gating.io.text import quoted

# Modules of this package, each with a READER. The first that owns a file reads it.
_READERS = [
    "ros",
    "ulog",
    "dataflash",
    "npz",
    "xlsx",
    "parquet",
    "mat",
    "gpx",
    "rtklib",
    "nmea",
    "poses",
    "text_table",
]
_LISTED = 40  # parts in a message


def reader_of(file: File) -> Reader:
    readers = (importlib.import_module(f"gating.io.readers.{name}").READER for name in _READERS)
    found: Reader = next(reader for reader in readers if reader.owns(file))
    return found


class Absent(GatingError):
    """A file has no such part, though another of those given may."""


@dataclass(frozen=True)
class Contents:
    """A file's tables. Each is read once."""

    path: Path
    parts: Mapping[str, Part]
    decimal: str | None = None
    _read: dict[str, Table] = field(default_factory=dict)

    def table(self, topic: str | None = None, kind: str = "position", how: str = "--topic") -> Table:
        """The part of that name, or else the obvious one for a type of sensor. ``how`` tells the user to name it."""
        name = self._obvious(kind, how) if topic is None else self._named(topic)
        if name not in self._read:
            self._read[name] = replace(self.parts[name].read(), decimal=self.decimal)
        return self._read[name]

    def _named(self, topic: str) -> str:
        if "" in self.parts:
            raise Absent(f"{self.path}: this file is one table, so it has no topic {quoted(topic)}.")
        alike = [name for name in self.parts if fold(name).lstrip("/") == fold(topic).lstrip("/")]
        if topic not in self.parts and len(alike) != 1:
            raise Absent(f"{self.path}: there is no {quoted(topic)}. {self._listing()}")
        return topic if topic in self.parts else alike[0]

    def _obvious(self, kind: str, how: str) -> str:
        fitness = {name: part.suits.get(kind, 0) for name, part in self.parts.items()}
        best = [name for name in fitness if fitness[name] == max(fitness.values())]
        if len(best) != 1:
            error = GatingError if any(fitness.values()) else Absent
            raise error(f"{self.path}: which topic or table should be read? Give {how}. {self._listing()}")
        return best[0]

    def _listing(self) -> str:
        lines = [plain(f"{name}: {part.description}") for name, part in self.parts.items()]
        more = [f"and {len(lines) - _LISTED:,} more"] * (len(lines) > _LISTED)
        return "\n  ".join(["It holds:", *lines[:_LISTED], *more]) if lines else "It holds no table."


def contents_of(source: str | os.PathLike[str] | File | pd.DataFrame, decimal: str | None = None) -> Contents:
    """``decimal`` is the decimal mark, for a file whose numbers leave it in doubt."""
    if isinstance(source, pd.DataFrame):
        name = Path("DataFrame")
        return Contents(name, {"": Part(lambda: from_frame(name, source))}, decimal)
    file = source if isinstance(source, File) else File(Path(source))
    reader = reader_of(file)
    if reader.parts is None:
        raise GatingError(
            f"{file.path}: this is {reader.kind}. It holds a filter's innovations, and no measurements to filter "
            f"or fit. Audit it with: gating check {file.path}"
        )
    return Contents(file.path, reader.parts(file), decimal)


def read_table(source: Any, *, decimal: str | None = None, topic: str | None = None) -> Table:
    """A file's one table, or the part that ``topic`` names."""
    return contents_of(source, decimal).table(topic)
