"""Delimited text as a table. Every row keeps its line in the file."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gating._base.printing import counted, listed
from gating.errors import GatingError
from gating.io.files import SIZE_LIMIT
from gating.io.tables import dates, layout, numbers, times
from gating.io.tables.parsing import Cells
from gating.io.tables.records import Records, find_records
from gating.io.tables.table import NUL, Table
from gating.io.text import fault

_SAMPLE = 400  # lines from which the layout is guessed
_SUMMARIES = 5  # rows such as Total and Mean at the foot of a table


@dataclass
class _Top:
    """What the first lines say of a table."""

    separator: str
    header: list[str] | None
    rows: list[layout.Row]
    """The first rows of data."""
    notes: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    labelled: bool = False
    """Whether each row begins with a number that is no column."""


def from_text(path: Path, data: bytes) -> Table:
    """Read UTF-8 with cells between commas, semicolons, tabs, bars or whitespace. Lines end in ``\\n``."""
    if not data or data.isspace():
        raise GatingError(f"{path}: the file is empty.")
    if b"\0" in data:  # pandas would end the cell there in silence.
        data = data.replace(b"\0", NUL.encode())
    if cut := _cut_short(data):
        data = data[: data.rindex(b"\n")]
    data = data if data.endswith(b"\n") else data + b"\n"
    top = _read_top(path, data)
    separator, header = top.separator, top.header
    records = find_records(path, data, top.rows[0].line, separator)
    empty_tail = _empty_tail(records)
    notes = _drop_summaries(path, records, top)
    if not (kept := records.widths > 0).any():
        raise GatingError(f"{path}: the file has no rows of data.")
    if header is None:
        _check_kinds(path, records, kept)
    else:
        notes += _check_widths(path, records, header)
    names = header or [""] * int(records.widths.max())
    lines = records.lines if kept.all() else records.lines[kept]
    if len(lines) * len(names) > SIZE_LIMIT:
        raise GatingError(
            f"{path}: {len(lines):,} rows of {len(names):,} columns are too many. Split the file."
        )
    square = records.squared(len(names))
    del records, data

    mark = _usual_mark(top)
    first = [*top.rows[0].cells, *[""] * len(names)][: len(names)]
    cells, skip = Cells(*square, len(lines), first, separator, mark or "."), top.labelled
    return Table(
        path,
        tuple(name or str(i + 1) for i, name in enumerate(names[skip:])),
        lines,
        lambda index, spelled: cells(index + skip, spelled),
        has_header=header is not None,
        notes=(*notes, *top.notes, *cut),
        unit_row=top.units,
        usual_mark=mark,
        empty_tail=empty_tail,
        numbered=bool(header and not skip and not header[0] and _is_numbered(top)),
    )


def _cut_short(data: bytes) -> list[str]:
    """A note, if the file stops in a number that lacks the decimals which the 20 above it all have."""
    ends = [re.search(rb"\d*(\.\d*)?\Z", line[-40:]) for line in data[-20_000:].split(b"\n")[-21:]]
    *above, last = (len(own[1] or b"") if own and own[0] else -1 for own in ends)
    if len(above) < 20 or not 0 <= last < min(above) / (1 if min(above) == max(above) else 2):
        return []
    return ["The last line stops within a number, so it was left out as cut short."]


def _lines(text: bytes) -> Iterator[str]:
    return (line.decode() for line in io.BytesIO(text))


def _is_numbered(top: _Top) -> bool:
    return layout.counts_rows([row.cells[0] for row in top.rows])


def _read_top(path: Path, text: bytes) -> _Top:
    lines = list(islice(_lines(text), _SAMPLE))
    separator = layout.find_separator(lines)
    head = list(islice(layout.split_rows(path, _lines(text), separator), _SAMPLE))
    header, first, units = layout.find_header(head) if head else (None, 0, None)
    top = _Top(separator, header and [name.strip() for name in header], head[first:])
    top.rows = [row for row in top.rows if not layout.is_remark(row.cells[0])]
    if not top.rows:
        raise GatingError(f"{path}: the file has no rows of data.")
    top.units = units.cells if units else []
    cells = top.rows[0].cells
    if top.header is None:
        if skipped := [row.line for row in head[:first] if not layout.is_remark(row.cells[0])]:
            top.notes.append(f"The text above the data was ignored: line {listed(skipped)}.")
        if layout.numbers_columns([row.cells for row in top.rows]):
            line, top.labelled = top.rows.pop(0).line, cells[0] == ""
            top.notes.append(
                f"Line {line} only numbers the columns, and was ignored. Positions count from 1."
            )
        return top

    # R's write.table names no column for its row names.
    if all(len(row.cells) == len(top.header) + 1 and row.cells[-1].strip() for row in top.rows):
        if "".join(lines[top.rows[0].line - 1 :][:1]).startswith('"') and _is_numbered(top):
            top.header, top.labelled = ["", *top.header], True
        elif separator != "," and [row.cells[0] for row in top.rows] == [
            *map(str, range(1, len(top.rows) + 1))
        ]:
            top.header, top.labelled = ["", *top.header], True
            top.notes.append("Each row has a cell more than the header. The first was taken for its number.")
    timed = any(name.lower() in times.USUAL_NAMES for name in top.header)
    if not (timed or top.header[0] or top.labelled) and dates.is_date(cells[0]):  # pandas' index of dates
        top.header[0] = "time"
    return top


def _usual_mark(top: _Top) -> str | None:
    if top.separator == ",":
        return "."
    sample = [cell.strip() for row in top.rows for cell in row.cells]
    mark = numbers.decimal_mark(sample)
    if mark is None and top.separator == ";" and any("," in cell for cell in sample):
        return ","  # Semicolons are what spreadsheets write where the comma is taken.
    return mark


def _empty_tail(records: Records) -> int:
    """How many empty rows end the text."""
    last, blank = len(records.widths), b' \t\n"' + records.separator
    while last and not records.widths[last - 1] and not records.text(last - 1).strip(blank):
        last -= 1
    return len(records.widths) - last


def _drop_summaries(path: Path, records: Records, top: _Top) -> list[str]:
    """Leave out the last rows if they begin with a word such as Total, and other rows do not."""
    found = []
    for record in np.flatnonzero(records.widths)[:0:-1][:_SUMMARIES].tolist():
        rows = layout.split_rows(path, _lines(records.text(record)), top.separator)
        if not any(layout.is_summary(row.cells) for row in rows):
            break
        found.append(record)
    lines = sorted(records.lines[found].tolist())
    if not found or any(layout.is_summary(row.cells) for row in top.rows if row.line < lines[0]):
        return []
    records.widths[found] = 0
    return [f"The summary below the data was ignored: line {listed(lines)}."]


def _slipped(path: Path, records: Records, record: int, expected: str, advice: str) -> GatingError:
    """An error for a row whose cells may have slipped into the wrong columns."""
    if records.separator == b" " and not advice.startswith("Quote"):
        advice = "Between spaces a gap cannot be placed: write nan for a missing value."
    found = counted(int(records.widths[record]), "cell")
    return fault(path, int(records.lines[record]), f"the row has {found}, but {expected}. {advice}")


def _check_kinds(path: Path, records: Records, kept: NDArray[np.bool_]) -> None:
    """With no header, rows may differ in length where their first cell says what kind of row they are."""
    widths = records.widths[kept]
    if widths.min() == widths.max():
        return
    rows, spaced = np.flatnonzero(kept), records.separator == b" "
    kinds: dict[bytes, int] = {}
    for record, start, stop, width in zip(
        rows.tolist(),
        records.bounds[rows].tolist(),
        records.bounds[rows + 1].tolist(),
        widths.tolist(),
        strict=True,
    ):
        kind = records.data[start:stop].split(None if spaced else records.separator, 1)[0].strip(b' \t\n"')
        if (usual := kinds.setdefault(kind, width)) != width and spaced:
            raise _slipped(path, records, record, f"earlier rows like it have {usual}", "")
    if 2 * len(kinds) > len(rows) and not all(kind.decode()[:1].isalpha() for kind in kinds):
        usual = int(np.bincount(widths).argmax())
        advice = "Add a header, or an empty cell for each missing value."
        raise _slipped(path, records, rows[(widths != usual).argmax()], f"most rows have {usual}", advice)


def _check_widths(path: Path, records: Records, header: Sequence[str]) -> list[str]:
    """Refuse rows that run past the header, and note those that end early."""
    for record in np.flatnonzero(records.widths > len(header)).tolist():
        if b"".join(records.cells(record)[len(header) :]).strip():
            advice = "Quote any cell that holds the separator."
            raise _slipped(path, records, record, f"the header has {len(header)}", advice)
    named = max((i + 1 for i, name in enumerate(header) if name), default=0)
    short = np.flatnonzero((records.widths < named) & (records.widths > 0))
    if not len(short):
        return []
    if records.separator == b" ":
        raise _slipped(path, records, short[0], f"the header has {named}", "")
    lines = listed(records.lines[short].tolist())
    return [f"Rows that end early were read with their last cells missing: line {lines}."]
