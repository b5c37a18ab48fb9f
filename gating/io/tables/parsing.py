"""Let pandas parse delimited text whose rows are all of one width."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gating.io.tables import dates, layout
from gating.io.tables.numbers import MISSING

_CELLS = 1 << 18  # that are parsed at once
_SINGLY = 4  # columns that are spelled out one at a time, before all the rest are
_MISSING = sorted(
    {"NaN", "-NaN", "NaT", *(form(word) for word in MISSING for form in (str, str.upper, str.title))}
)


class Cells:
    """A table's columns. Those of plain numbers or ISO dates are typed, and text is parsed only if it is wanted."""

    def __init__(
        self, data: bytes, start: int, count: int, first: list[str], separator: str, mark: str
    ) -> None:
        """``first`` holds the cells of the first of the ``count`` rows, which begins at byte ``start``."""
        self._data, self._start, self._separator = data, start, separator
        self._count, self._width, self._first = count, len(first), first
        self._typed = self._parse(mark)
        self._spelled: dict[int, NDArray[Any]] = {}

    def __call__(self, index: int, spelled: bool) -> NDArray[Any]:
        if not spelled and index in self._typed:
            return self._typed[index]
        if index not in self._spelled:
            rest = [own for own in range(self._width) if own not in self._spelled]
            self._spelled |= self._spell([index] if len(self._spelled) < _SINGLY else rest)
        return self._spelled[index]

    def _blocks(self, **options: Any) -> Iterator[tuple[slice, pd.DataFrame]]:
        source, size = io.BytesIO(self._data), max(_CELLS // self._width, 2000)
        source.seek(self._start)
        with pd.read_csv(
            source,
            sep=r"\s+" if self._separator == layout.WHITESPACE else self._separator,
            header=None,
            skipinitialspace=b" " in self._data,  # it slows the parser by a quarter
            skip_blank_lines=False,
            low_memory=False,
            chunksize=size,
            **options,
        ) as reader:
            for k, block in enumerate(reader):
                yield slice(k * size, (k + 1) * size), block

    def _parse(self, mark: str) -> dict[int, NDArray[Any]]:
        typed: dict[int, NDArray[Any]] = {}
        open_ = list(range(self._width))
        dated = [index for index in open_ if dates.is_iso(self._first[index])]
        missing = {index: _MISSING + ["now", "today"] * (index in dated) for index in open_}
        options = {"na_values": missing, "parse_dates": dated, "date_format": "ISO8601"}
        for rows, block in self._blocks(decimal=mark, keep_default_na=False, **options):
            for index in open_:
                if (values := _typed(block[index], self._first[index])) is not None:
                    whole = typed[index] if rows.start else np.empty(self._count, values.dtype)
                    if (whole.dtype.kind == "M") == (values.dtype.kind == "M"):
                        typed[index] = whole.astype(np.result_type(whole, values), copy=False)
                        typed[index][rows] = values
                        continue
                typed.pop(index, None)
            open_ = list(typed)
        return typed

    def _spell(self, indices: list[int]) -> dict[int, NDArray[Any]]:
        spelled: dict[int, NDArray[Any]] = {
            index: np.empty(self._count, np.dtypes.StringDType()) for index in indices
        }
        for rows, block in self._blocks(usecols=indices, dtype=object, na_filter=False):
            for index, column in spelled.items():
                column[rows] = block[index].to_numpy()
        return spelled


def _typed(column: pd.Series[Any], first: str) -> NDArray[Any] | None:
    """None for cells that need a closer look."""
    if column.dtype.kind in "if":
        return None if np.isinf(values := column.to_numpy()).any() else values
    if column.dtype.kind == "M":
        return dates.vetted(pd.DatetimeIndex(column), first)
    if dates.is_iso(first) and pd.api.types.infer_dtype(column) == "string":
        return None if column.hasnans else dates.from_iso(column.tolist(), first)
    return None
