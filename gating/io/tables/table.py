"""What every reader yields: columns with names and types, and a place to cite for each row."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gating._base.printing import listed
from gating.errors import GatingError
from gating.io.tables import clocks, dates, numbers, times, units
from gating.io.tables.numbers import CellError
from gating.io.text import quoted

MOUNT = "mount"  # the key of `Table.offers` that says where on the vehicle a position is measured
NUL = "␀"  # stands in a cell for a byte of 0
_PACKED = re.compile(r"(19|20)\d{6}(\d{4}.*)?")  # a date such as 20240314, which Unix time is too long to be
_WRAPPING = re.compile(r"^%|^field\.(pose\.)*(position\.|point\.)?(?!id$)")


def fold(name: str) -> str:
    """A name without the differences that a reader does not see: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True, eq=False)
class Table:
    """A column is given by its name, in any letter case, or by its position from 1."""

    path: Path
    names: tuple[str, ...]
    """The header, or "1", "2", ... where there is none."""
    lines: NDArray[np.int64]
    """Where each row is in the file."""
    cells: Callable[[int, bool], NDArray[Any]]
    """A whole column, as numbers, dates or text, given its index from 0 and whether its spelling matters."""
    _: KW_ONLY
    place: str = "line"
    """What ``lines`` counts, such as "row" or "message"."""
    part: str = ""
    """The topic or sheet, in a file that has several."""
    has_header: bool = True
    notes: tuple[str, ...] = ()
    """What was passed over or assumed in reading."""
    offers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What the format says of its columns. By sensor type, or "controls": the keys of that section of a model file."""
    remarks: Mapping[str, str] = field(default_factory=dict)
    """By column: a note that matters only if that column is read. By sensor type: one for such a sensor."""
    unit_row: Sequence[str] = ()
    """The cells of a row of units under the header."""
    frames: Mapping[str, str] = field(default_factory=dict)
    """By sensor type: the frame, fixed to the world, in which it reads, where the format says."""
    decimal: str | None = None
    """The decimal mark that the user gave."""
    usual_mark: str | None = None
    """The mark that most of the file uses."""
    empty_tail: int = 0
    """How many empty rows were skipped at the end of the file."""
    numbered: bool = False
    """Whether the first column has no name and only counts the rows, as pandas' index does."""
    rows: NDArray[np.intp] | None = None
    """Those of ``cells`` that this table has, if not all."""

    @classmethod
    def of(
        cls, path: Path, columns: Mapping[str, ArrayLike], lines: ArrayLike | None = None, **more: Any
    ) -> Table:
        """From columns of one length. Without ``lines``, rows count from 1."""
        arrays = [np.asarray(column) for column in columns.values()]
        if not arrays or not len(arrays[0]):
            raise GatingError(f"{path}: {more.get('part') or 'the file'} has no rows of data.")
        lines = np.arange(1, len(arrays[0]) + 1) if lines is None else np.asarray(lines, np.int64)
        return cls(path, tuple(columns), lines, lambda index, _: arrays[index], **more)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def title(self) -> str:
        return f"{self.path}, {self.part}" if self.part else str(self.path)

    def take(self, rows: NDArray[Any]) -> Table:
        """The rows that a mask or an array of indices picks."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(rows) == len(self) and (rows[1:] > rows[:-1]).all():
            return self
        return replace(self, lines=self.lines[rows], rows=rows if self.rows is None else self.rows[rows])

    def column(self, column: str | int, spelled: bool = False) -> NDArray[Any]:
        """A column as the reader typed it."""
        overruled = self.decimal not in (None, self.usual_mark or ".")
        cells = self.cells(self.index(column), spelled or overruled)
        return cells if self.rows is None else cells[self.rows]

    def find(self, usual: Iterable[str]) -> str | None:
        """The column with the first of these names, bare or with a unit as in ``x_m`` and ``x (m)``."""
        meanings = {own: self._meaning(own) for own in self.names}
        for name in usual:
            unit = rf"[_ ](utc|{units.PATTERN})|°| ?[(\[].*[)\]]"
            if name in ("time", "timestamp"):  # TimeUS
                unit += rf"|(?=..)({'|'.join(units.TIMES.values())})"
            for form in (words := re.escape(name).replace("_", "[_ ]"), rf"{words}({unit})"):
                if found := [own for own, meaning in meanings.items() if re.fullmatch(form, meaning)]:
                    return found[0]
        return None

    def _meaning(self, name: str) -> str:
        """A name, folded, without what MATLAB or ``rostopic echo -p`` puts around it."""
        if name == "%time" and any(own.startswith("field") for own in self.names):
            return "time_ns"
        if name in ("field.stamp", "field.header.stamp"):  # A sender may leave it at 0.
            stamps = self.cells(self.names.index(name), False)
            return "timestamp_ns" if stamps.dtype.kind in "iuf" and stamps.any() else name
        return fold(_WRAPPING.sub("", name))

    def index(self, column: str | int) -> int:
        """A column's place, from 0. An unknown name is an error that suggests the nearest."""
        name = str(column)
        if isinstance(column, int) and 1 <= column <= len(self.names) and name not in self.names:
            return column - 1
        found = [i for i, own in enumerate(self.names) if own == name]
        found = found or [i for i, own in enumerate(self.names) if fold(own) == fold(name)]
        if len(found) > 1:
            places = listed([i + 1 for i in found])
            raise GatingError(
                f"{self.title}: columns {places} are all named {quoted(name)}. Give a position."
            )
        if found:
            return found[0]
        if re.fullmatch(r"\d{1,9}", name) and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        folded = {fold(own): own for own in self.names}
        near = difflib.get_close_matches(fold(name), folded, 1)
        near = near or [own for own in folded if own.startswith(fold(name))]
        hint = f" Did you mean {quoted(folded[near[0]])}?" if near else ""
        raise GatingError(f"{self.title}: there is no column {quoted(name)}.{hint} {self.describe_columns()}")

    def has(self, columns: Iterable[str | int]) -> bool:
        names = {*map(fold, self.names), *map(str, range(1, len(self.names) + 1))}
        return all(fold(str(column)) in names for column in columns)

    def name(self, column: str | int) -> str:
        """A column's name as the file spells it."""
        return self.names[self.index(column)]

    def remarks_on(self, columns: Iterable[str | int]) -> list[str]:
        """What a user of these columns should know."""
        names = [self.name(column) for column in columns] if self.remarks else []
        return [*dict.fromkeys(self.remarks[name] for name in names if name in self.remarks)]

    def describe_columns(self) -> str:
        """A sentence that lists the columns."""
        if self.has_header:
            return f"The columns are {listed([quoted(name) for name in self.names], 25)}."
        return f"The file has no header, so give columns by position, 1 to {len(self.names)}."

    def text(self, column: str | int) -> list[str]:
        """A column's cells, stripped of spaces."""
        cells = self.column(column, True)
        return [cell.strip() for cell in cells.astype(np.dtypes.StringDType()).tolist()]

    def labels(self, column: str | int) -> list[str]:
        """A column of identities. No cell may be empty."""
        cells = [
            unicodedata.normalize("NFC", cell).replace("\u00a0", " ").rstrip(NUL)  # C pads names with zeros.
            for cell in self.text(column)
        ]
        if "" in cells:
            raise self.fault(cells.index(""), column, "names nothing. Fill it in, or remove the row.")
        return cells

    def numbers(self, column: str | int) -> NDArray[np.float64]:
        """A column as floats, with NaN where a value is missing. Other text is an error."""
        cells = self.column(column)
        if cells.dtype.kind in "biuf":
            if np.isinf(cells).any():
                raise self.fault(int(np.isinf(cells).argmax()), column, "is not finite.")
            return np.asarray(cells, np.float64)
        with self._locating(column):
            return numbers.to_floats(self._standard(self.text(column)))

    def unit(self, column: str | int, wanted: units.Dimension | None = None) -> units.Unit | None:
        """What the file states for a column, if that is of the ``wanted`` dimension or, with none, no time."""
        index = self.index(column)
        found = units.parsed(self.unit_row[index]) if self.unit_row[index:] else None
        found = found or units.in_name(self.names[index])
        return (
            found
            if found and (found.dimension == wanted if wanted else found.dimension != units.TIME)
            else None
        )

    def quantity(
        self, column: str | int, wanted: units.Dimension | None, default: float = 1.0
    ) -> NDArray[np.float64]:
        """A column in metres, radians and seconds. ``default`` is the factor where the file states no unit."""
        factor = unit.factor if (unit := self.unit(column, wanted)) else default
        return self.numbers(column) if factor == 1 else self.numbers(column) * factor

    def degrees(self, column: str | int) -> NDArray[np.float64]:
        """A column of latitudes or longitudes."""
        unit = self.unit(column, units.ANGLE)
        return (
            self.numbers(column)
            if unit is None or unit.name == "deg"
            else np.degrees(self.quantity(column, None))
        )

    def time_unit(self, column: str | int) -> str | None:
        """What the file states for a column of times."""
        name, below = self.name(column), self.unit_row and self.unit(column, units.TIME)
        return below.name if below else times.unit_in_name(self._meaning(name)) or times.unit_in_name(name)

    def seconds(self, column: str | int, unit: str | None = None, order: str | None = None) -> NDArray[Any]:
        """`times`, where their unit matters. Bare numbers that make no sense as seconds are refused."""
        t = self.times(column, unit, order)
        stated = unit or self.time_unit(column) or len(t) < 2 or self.column(column).dtype.kind in "Mm"
        if not stated and (guess := times.not_seconds(t, self.name(column))):
            first = self.take(np.arange(2)).text(column)
            if not times.looks_like_date(first[0]) and not (
                t.dtype.kind == "M" and _PACKED.fullmatch(first[0])
            ):
                raise GatingError(
                    f"{self.title}: column {quoted(self.name(column))} states no unit, and its steps make no sense as "
                    f"seconds. Give --time-unit {guess} (or s), or time_unit under [data]."
                )
        return t

    def timed(self, column: str | int, blank: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """All rows but the ``blank`` ones that have no time either."""
        kept = ~blank
        if blank.any():
            kept[blank] = [cell.lower() not in numbers.MISSING for cell in self.take(blank).text(column)]
        return kept

    def times(self, column: str | int, unit: str | None = None, order: str | None = None) -> NDArray[Any]:
        """A column as float seconds, or as ``datetime64[ns]`` if it holds dates or Unix time.

        Times of day are joined to the column named ``date``, if there is one.

        Parameters
        ----------
        column : str or int
        unit : {"s", "ms", "us", "ns", "min", "h", "d"}, optional
            The unit of numbers. By default, the one in the column's name, or else seconds.
        order : {"dmy", "mdy"}, optional
            How to read 01/02/2024, where no other row settles it.
        """
        typed = self.column(column)
        if typed.dtype.kind in "Mm" and not np.isnat(typed).any():
            return (
                typed.astype("M8[ns]", copy=False)
                if typed.dtype.kind == "M"
                else typed / np.timedelta64(1, "s")
            )
        unit = unit or self.time_unit(column)
        if typed.dtype.kind in "iuf" and typed.itemsize == 8 and len(typed) and np.isfinite(typed).all():
            with self._locating(column):
                return times.from_numbers(typed, unit, lambda: self._standard(self.text(column)))
        cells = self.text(column)
        with self._locating(column):
            for row, cell in enumerate(cells):
                if cell.lower() in numbers.MISSING:
                    raise CellError(
                        row, "is not a time, and every row needs one. Fill it in, or remove the row."
                    )
            if not cells:
                return np.empty(0)
            if clocks.is_clock(cells[0]) and (date := self.find(["date"])):
                days = self.text(date)
                if days[0] != cells[0] and dates.is_date(days[0]):
                    cells = [f"{day} {cell}" for day, cell in zip(days, cells, strict=True)]
            if any(map(times.looks_like_date, cells[:3])):
                return times.from_dates(cells, order, unit)
            standard = self._standard(cells)
            return times.from_numbers(numbers.to_floats(standard), unit, lambda: standard)

    def fault(self, row: int, column: str | int, cause: str) -> GatingError:
        """An error that names the file, line, column and value of one cell."""
        (value,) = self.take(np.array([row])).text(column)
        where = f"{self.title}, {self.place} {self.lines[row]}, column {quoted(self.name(column))}"
        return GatingError(f"{where}: {quoted(value) if value else 'the empty cell'} {cause}")

    def _standard(self, cells: list[str]) -> list[str]:
        return numbers.standardise(cells, self.decimal, self.usual_mark)

    @contextmanager
    def _locating(self, column: str | int) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise self.fault(error.row, column, str(error)) from None
