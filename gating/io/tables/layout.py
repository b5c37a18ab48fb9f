"""Work out from a table's first lines what separates its cells and where its header is."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from gating.errors import GatingError
from gating.io.tables.numbers import MISSING
from gating.io.tables.units import parsed
from gating.io.text import fault

WHITESPACE = " "  # as a separator, any run of blanks

# A number or a date, in any spelling: enough to tell data from names.
_VALUE = re.compile(
    r"[-+−(]?[.,]?\d[-+\d\s.,:/TZeE)]*|\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}.*|-?\d+ days?,? \+?\d+:.*"
)
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|min|max|count):?", re.I)
# A cell in a row of units.
_UNIT = re.compile(r"\[.*\]|\(.*\)|-|%|°|kg|units?", re.I)
_DECIMAL_COMMAS = re.compile(r"\s*[-+]?\d+(,\d+)?(\s+[-+]?\d+(,\d+)?)+\s*")  # a line like 1,5 2,25


class Row(NamedTuple):
    """The cells of one record, and the line on which it starts."""

    line: int
    cells: list[str]


def is_remark(line: str) -> bool:
    """Whether a line is a comment. ``#N/A`` and ``#12`` are cells."""
    return line.startswith(("# ", "##", "% ", "%%", "```")) or line.rstrip() in ("#", "%")


def find_separator(lines: Sequence[str]) -> str:
    """Of tab, ``;``, ``|`` and ``,``, the first that splits most lines into the most values; otherwise whitespace."""
    if declared := re.fullmatch(r"sep=([,;|\t])\s*", lines[0], re.I):
        return declared[1]
    filled = [line for line in lines if line.strip() and not is_remark(line)]
    body = [re.sub(r'"[^"]*"', "q", line) for line in filled[(len(filled) - 1) // 2 :]]
    # The first line breaks a tie.
    if found := [
        own
        for own in "\t;|,"
        if 2 * sum(own in line for line in body) + (own in "".join(filled[:1])) > len(body)
    ]:
        separator = max(found, key=lambda own: sum(_count_numbers(line.split(own)) for line in body))
        return WHITESPACE if separator == "," and all(map(_DECIMAL_COMMAS.fullmatch, body)) else separator
    return next((s for s in "\t;|," if 0 < len(filled) < 3 and s in filled[0]), WHITESPACE)


def split_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The records that are not empty. A quoted cell may span lines."""
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            text = "".join(cells)
            # An unclosed quote would swallow the rows after it in silence.
            if reader.line_num > line and swallows_rows(cells, separator):
                raise open_quote(path, line)
            if text.strip():
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise fault(path, line, 'a cell is too long to be data. Is a quote (") left open?') from None


def open_quote(path: Path, line: int) -> GatingError:
    return fault(path, line, 'a quote (") opens here and runs over other rows. Close it.')


def swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether the line breaks in quoted cells seem to part rows of data."""
    later = (part for cell in cells for part in cell.split("\n")[1:])
    return separator == WHITESPACE or any(
        separator in part and _count_values(part.split(separator)) >= 2 for part in later
    )


def _count_values(cells: Iterable[str]) -> int:
    return sum(bool(_VALUE.fullmatch(cell.strip())) for cell in cells)


def _count_numbers(cells: Iterable[str]) -> int:
    """Values, but for any that are several numbers with commas between."""
    return _count_values(cell for cell in cells if cell.count(",") < 2 or ":" in cell)


def _filled(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip().lower() not in MISSING]


def _uncommented(cells: list[str]) -> list[str]:
    """A header may be written as a comment, as ``numpy.savetxt`` does."""
    if cells[0] in ("#", "%"):
        return cells[1:] if len(cells) > 1 else [""]
    return [cells[0].lstrip("#").removeprefix("% "), *cells[1:]]


def find_header(rows: Sequence[Row]) -> tuple[list[str] | None, int, Row | None]:
    """The column names if there are any, the index of the first row of data, and any row of units.

    The header is the row of pure text, above the first full row of values, that best fits the table's
    width. Titles and export details lie above it.
    """
    counts = [0 if is_remark(row.cells[0]) else _count_values(row.cells) for row in rows]
    data = [i for i, count in enumerate(counts) if count]
    if not data:
        return rows[0].cells, 1, None
    body = data[len(data) // 2 :]
    usual = median_low(counts[i] for i in body)
    width = median_low(len(rows[i].cells) for i in body)
    used = median_low(len(_filled(rows[i].cells)) for i in body)
    first = next(i for i in data if counts[i] >= usual)

    found: list[tuple[bool, int, int, list[str]]] = []
    units = None
    for i, row in enumerate(rows[:first]):
        cells = row.cells if len(row.cells) == width and row.cells[0] == "#" else _uncommented(row.cells)
        names = _filled(cells)
        if (
            found
            and found[-1][2] == i - 1
            and names
            and all(_UNIT.fullmatch(own) or parsed(own) for own in names)
        ):
            units = i
        elif not _count_values(cells) and len(names) >= max(min(used, 2), used / 2):
            found.append((len(cells) == width, min(len(names), width), i, cells))
    if not found:
        return None, data[0], None
    *_, index, header = max(found)
    return (header, index + 2, rows[index + 1]) if units == index + 1 else (header, index + 1, None)


def is_summary(cells: Iterable[str]) -> bool:
    """Whether a row begins with a word such as Total."""
    return bool(_SUMMARY.fullmatch("".join(_filled(cells)[:1])))


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether cells are rising whole numbers, as row labels are."""
    return all(re.fullmatch(r"\d{1,9}", cell) for cell in cells) and all(
        int(a) < int(b) for a, b in pairwise(cells)
    )


def numbers_columns(rows: Sequence[list[str]]) -> bool:
    """Whether the first row is pandas' header 0,1,2, since the rows below are spelt or run otherwise."""
    top, body = rows[0], rows[1:]
    names = top[1:] if top[0] == "" else top
    if not body or names != [str(k) for k in range(len(names))] or any(len(row) != len(top) for row in body):
        return False
    columns = list(zip(*body, strict=True))
    if top[0] == "":
        return counts_rows(columns[0])
    # pandas writes a float as 2.0, and so would whatever wrote these rows have written the first.
    floats = [
        column for column in columns if all("." in cell or not cell.lstrip("-").isdigit() for cell in column)
    ]
    if any(cell.endswith(".0") for column in floats for cell in column):
        return True
    if len(top) < 2:
        return False
    try:
        first, second = (float(cell) for cell in columns[0][:2])
    except ValueError:
        return len(top) > 2 and len(body) > 1
    in_step = first > 0 and 0.5 < (second - first) / first < 2  # The first row may be that of time 0.
    return (len(top) > 2 or len(floats) == 2) and not in_step and (bool(floats) or first == 0 != second)
