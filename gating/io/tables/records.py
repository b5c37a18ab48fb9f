"""Find the records in delimited text, and their lines, without splitting them into cells."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gating.io.tables import layout

_BLOCK = 1 << 19  # bytes that are scanned at once
_REMARK = rb" *(?:[#%] |##|%%|```)"


@dataclass(frozen=True, eq=False)
class Records:
    """A record is a line, or more where a quoted cell spans them."""

    data: bytes
    masked: bytes
    """The same, with each quoted cell made of letters."""
    separator: bytes
    bounds: NDArray[np.int32]
    """Where each record starts, and where the last one ends."""
    widths: NDArray[np.int32]
    """How many cells each has. Empty rows and remarks have none."""
    lines: NDArray[np.int64]

    def cells(self, record: int) -> list[bytes]:
        """As masked."""
        line = self.masked[self.bounds[record] : self.bounds[record + 1] - 1]
        return line.split(None if self.separator == b" " else self.separator)

    def text(self, record: int) -> bytes:
        return self.data[self.bounds[record] : self.bounds[record + 1]]

    def squared(self, width: int) -> tuple[bytes, int]:
        """Text in which every record has that many cells, and where in it the first one starts."""
        odd = np.flatnonzero(self.widths != width)
        if not len(odd):
            return self.data, int(self.bounds[0])
        empty = b' ""' if self.separator == b" " else self.separator
        square, data, done = bytearray(), memoryview(self.data), int(self.bounds[0])
        spans = (own[odd].data for own in (self.bounds, self.bounds[1:], self.widths))
        for start, stop, own in zip(*spans, strict=True):
            square += data[done:start]
            if own > width:
                extra = self.masked[start:stop].split(self.separator, width)[-1]
                square += self.data[start : stop - len(extra) - 1] + b"\n"
            elif own:
                square += self.data[start : stop - 1] + empty * (width - own) + b"\n"
            done = stop
        square += data[done:]
        return bytes(square), 0


def find_records(path: Path, data: bytes, line: int, separator: str) -> Records:
    """Those of UTF-8 text that ends in a line break, from that line on."""
    start = 0
    for _ in range(line - 1):
        start = data.index(b"\n", start) + 1
    masked, breaks = _masked(path, data, start, separator)
    bounds, widths = _scan(masked, start, separator)
    lines = np.arange(line, line + len(widths), dtype=np.int64)
    if breaks:
        lines += np.searchsorted(breaks, bounds[:-1])

    mark = re.escape(separator.encode())
    blank = rb"(?:[ \t\x0b\x0c\x1a%b]|\xc2\xa0)*(?:\n|$)" % mark
    void = re.compile(rb"%b|%b| *[#%%][ \t]*[\n%b]" % (blank, _REMARK, mark)).match
    suspect = np.zeros(256, bool)
    suspect[list(b" \t\n\x0b\x0c\x1a\xc2#%`" + separator.encode())] = True
    suspects = np.flatnonzero(suspect[np.frombuffer(masked, np.uint8)[bounds[:-1]]])
    widths[suspects[[bool(void(masked, at)) for at in bounds[suspects].tolist()]]] = 0
    return Records(data, masked, separator.encode(), bounds, widths, lines)


def _masked(path: Path, data: bytes, start: int, separator: str) -> tuple[bytes, list[int]]:
    """Also where the line breaks are that lie within quotes."""
    breaks: list[int] = []
    if data.find(b'"', start) < 0:
        return data, breaks
    edge = b" \t\n" if separator == layout.WHITESPACE else separator.encode() + b"\n"
    masked, remark = bytearray(data), re.compile(_REMARK).match
    quote, at = re.compile(rb'"[^"]*+(?:""[^"]*+)*+(")?').search, start
    remarks = any(data.find(sign, start) >= 0 for sign in b"#%`")
    while match := quote(data, at):
        first, at = match.span()
        before = first - 1
        while data[before] == ord(" ") and data[before] not in edge:
            before -= 1
        # A quote opens a cell only at its start, and not in a remark.
        if data[before] not in edge or (remarks and remark(masked, masked.rfind(b"\n", 0, first) + 1)):
            at = first + 1
            continue
        if b"\n" in (cell := match[0]):
            if not match[1] or layout.swallows_rows([cell.decode().strip('"')], separator):
                raise layout.open_quote(path, data.count(b"\n", 0, first) + 1)
            breaks += [first + own.start() for own in re.finditer(b"\n", cell)]
        filled = separator == layout.WHITESPACE or cell.strip(b'" \t')
        masked[first:at] = (b"q" if filled else b" ") * len(cell)
    return bytes(masked), breaks


def _counts_before(marked: NDArray[np.bool_], places: NDArray[np.intp]) -> NDArray[np.int32]:
    """As a cumulative sum would give them, but 64 at a time."""
    words = np.zeros(len(marked) // 64 + 1, "<u8")
    words.view(np.uint8)[: (len(marked) + 7) // 8] = np.packbits(marked, bitorder="little")
    word, bit = places >> 6, (places & 63).astype(np.uint8)
    return np.asarray(
        np.bitwise_count(words).cumsum(dtype=np.int32)[word] - np.bitwise_count(words[word] >> bit)
    )


def _scan(data: bytes, start: int, separator: str) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The bounds of the lines, and how many cells each has."""
    bounds, widths = [np.array([start], np.int32)], [np.empty(0, np.int32)]
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        block = np.frombuffer(data, np.uint8, stop - start, start)
        breaks = block == ord("\n")
        ends = np.flatnonzero(breaks)
        if spaced := separator == layout.WHITESPACE:
            blank = breaks | (block == ord(" ")) | (block == ord("\t"))
            marked = blank[1:] & ~blank[:-1]
        else:
            marked = block == ord(separator)
        bounds.append((ends + (start + 1)).astype(np.int32))
        widths.append(np.diff(_counts_before(marked, ends), prepend=0).astype(np.int32) + (not spaced))
        start = stop
    return np.concatenate(bounds), np.concatenate(widths)
