"""Excel workbooks, through openpyxl. Each sheet is a table, laid out as a CSV may be."""

from __future__ import annotations

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, takewhile
from typing import Any

import numpy as np

from gating._base.printing import listed
from gating.errors import GatingError
from gating.io.files import SIZE_LIMIT, File
from gating.io.readers.seam import Part, Reader
from gating.io.tables import layout
from gating.io.tables.table import Table
from gating.io.text import too_large

_SAMPLE = 400  # rows in which the header is sought
_OLD = b"\xd0\xcf\x11\xe0"  # how .xls files begin, and encrypted workbooks
_DAY_0, _EARLIEST = datetime.datetime(1899, 12, 31), datetime.datetime(1900, 2, 1)
_OPEN_DOCUMENT = b"opendocument.spreadsheet"


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl's are about styles and extensions.
            yield
    except GatingError:
        raise
    except Exception as error:  # Each layer, from zip to XML to a cell, has errors of its own.
        raise GatingError(
            f"{file.path}: this is not an .xlsx workbook, or it is damaged or cut short ({str(error)[:200]})."
        ) from None


def _spelled(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value < _EARLIEST:  # a time of day that has run past midnight
        return f"{(value - _DAY_0).days} days, {value.time()}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()  # A column of times of day may complete it.
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    return "" if value is None else str(value).strip()


def _rows(file: File, sheet: Any) -> Iterator[layout.Row]:
    """Those that are not empty."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    width = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [*map(_spelled, values)]
        while cells and not cells[-1]:
            cells.pop()
        if 8 * line * (width := max(width, len(cells), 1)) > SIZE_LIMIT:
            raise too_large(file.path, SIZE_LIMIT)
        if cells:
            yield layout.Row(line, cells)


def _table(file: File, sheet: Any, part: str) -> Table:
    with _reading(file):
        rows = list(_rows(file, sheet))
    width = max((len(row.cells) for row in rows), default=0)
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    header, first, units = layout.find_header(rows[:_SAMPLE]) if rows else (None, 0, None)
    body = [row for row in rows[first:] if not layout.is_remark(row.cells[0])]
    if not body:
        raise GatingError(f"{file.path}: {part or 'the workbook'} has no rows of data.")
    notes, summaries = [], [*takewhile(lambda row: layout.is_summary(row.cells), body[:0:-1])]
    if summaries and not layout.is_summary(body[0].cells):
        body = body[: -len(summaries)]
        notes.append(
            f"The summary below the data was ignored: row {listed([r.line for r in summaries[::-1]])}."
        )
    if header is None and first:
        notes.append(f"The text above the data was ignored: row {listed([r.line for r in rows[:first]])}.")
    cells = np.array([row.cells for row in body], np.dtypes.StringDType())
    return Table(
        file.path,
        tuple(name.strip() or str(k) for k, name in enumerate(header or [""] * width, 1)),
        np.array([row.line for row in body], np.int64),
        lambda index, _: cells[:, index],
        place="row",
        part=part,
        unit_row=units.cells if units else (),
        has_header=header is not None,
        notes=tuple(notes),
    )


def _sheets(file: File) -> dict[str, Part]:
    """Those that hold numbers. A sheet of remarks, or an empty one, need not be told from them."""
    if file.head.startswith(_OLD):
        raise GatingError(
            f"{file.path}: this is an old Excel file (.xls), or one with a password. "
            "Save it as .xlsx with no password, or as CSV."
        )
    if _OPEN_DOCUMENT in file.head or file.suffix in (".ods", ".xlsb"):
        kind = "a binary Excel workbook" if file.suffix == ".xlsb" else "an OpenDocument spreadsheet (.ods)"
        raise GatingError(f"{file.path}: this is {kind}. Save it as .xlsx or CSV.")
    import openpyxl

    with _reading(file):
        with zipfile.ZipFile(io.BytesIO(file.data)) as packed:
            if sum(member.file_size for member in packed.infolist()) > SIZE_LIMIT:
                raise too_large(file.path, SIZE_LIMIT)
        book = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=True, keep_links=False)
        heads = {sheet: list(islice(_rows(file, sheet), _SAMPLE)) for sheet in book.worksheets}
    filled = [
        sheet
        for sheet, rows in heads.items()
        if any(cell.lstrip("-−+.,")[:1].isdigit() for row in rows for cell in row.cells)
    ]
    if not filled:
        raise GatingError(f"{file.path}: no sheet of the workbook has rows of data.")
    return {
        sheet.title: Part(
            partial(_table, file, sheet, sheet.title if filled[1:] else ""),
            f"a sheet that begins {listed([cell[:30] for cell in heads[sheet][0].cells if cell])}",
        )
        for sheet in filled
    }


def _owns(file: File) -> bool:
    """Not by its name alone, since programs write text and call it .xls."""
    named = file.suffix in (".xlsx", ".xlsm", ".xlsb", ".ods")
    inside = any(
        mark in file.head for mark in (b"xl/workbook", b"xl/worksheets", b"xl/theme", _OPEN_DOCUMENT)
    )
    return file.head.startswith(_OLD) or (file.head.startswith(b"PK\x03\x04") and (named or inside))


READER = Reader("an Excel workbook", _owns, _sheets)
