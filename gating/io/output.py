"""Write results whole or not at all, and never over something that matters."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from gating._base.printing import plain
from gating.errors import GatingError

_FORMATS = {
    ".toml",
    ".csv",
    ".yaml",
    ".yml",
    ".json",
    ".xml",
    ".html",
    ".xlsx",
    ".parquet",
    ".npz",
    ".mat",
    ".gz",
}
_QUOTED = re.compile('[,"\\r\\n]')
_ROWS = 20_000  # that one thread writes at a time
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


@dataclass(frozen=True)
class Destination:
    """A file that may be written. Get one from `claim`, before the work starts."""

    path: Path
    force: bool

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Write beside the file, and take its name only when all is written."""
        target = Path(os.path.realpath(self.path))
        draft = target.with_name(f".gating-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                if not self.force:  # It appeared while we worked.
                    raise _exists(self.path)
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        except OSError as error:
            raise GatingError(f"{self.path}: cannot write the file: {error.strerror}.") from None
        finally:
            draft.unlink(missing_ok=True)

    def write_csv(self, frame: pd.DataFrame) -> None:
        """Write a table in which no text can run as a spreadsheet formula."""
        columns = [_cells(column) for _, column in frame.items()]
        texts = (
            text for own in columns if pa.types.is_dictionary(own.type) for text in own.dictionary.tolist()
        )
        options = csv.WriteOptions(
            include_header=False, quoting_style="needed" if any(map(_QUOTED.search, texts)) else "none"
        )

        def lines(start: int) -> Any:
            sink, part = pa.BufferOutputStream(), [own[start : start + _ROWS] for own in columns]
            csv.write_csv(pa.table(part, [""] * len(part)), sink, options)
            return sink.getvalue()

        with self.open() as file, ThreadPoolExecutor() as pool:
            frame[:0].to_csv(
                file, index=False, header=[str(_inert(own)) for own in frame], lineterminator="\n"
            )
            file.flush()
            file.buffer.writelines(pool.map(lines, range(0, len(frame), _ROWS)))


def claim(path: Path, *, force: bool = False, inputs: Iterable[Path] = (), kind: str = "") -> Destination:
    """Check that ``path`` can be written.

    Parameters
    ----------
    path : Path
    force : bool
        Whether an existing file may be replaced.
    inputs : iterable of Path
        Files that may never be replaced, under any of their names.
    kind : str
        The suffix of what will be written. A name that promises another format is refused.
    """
    if kind and path.suffix.lower() in _FORMATS - {kind}:
        raise GatingError(f"{path}: this output is {kind[1:].upper()}, so end its name with {kind}.")
    try:
        if path.exists():
            if any(_is_same(path, source) for source in inputs):
                raise GatingError(
                    f"{path}: this is an input, which is never overwritten. Choose another name."
                )
            if not path.is_file():
                raise GatingError(f"{path}: this is a folder or a device. Give the name of a file.")
            if not force:
                raise _exists(path)
    except OSError as error:
        raise GatingError(f"{path}: cannot write the file: {error.strerror}.") from None
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise GatingError(f"{path}: the folder {path.parent} does not exist.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise GatingError(f"{path}: the folder {path.parent} is not writable.")
    return Destination(path, force)


def _is_same(path: Path, source: Path) -> bool:
    if str(source) == "-":
        return os.path.samestat(path.stat(), os.fstat(0))
    return source.exists() and path.samefile(source)


def _exists(path: Path) -> GatingError:
    return GatingError(f"{path}: the file exists. Choose another name, or replace it with --force.")


def _cells(column: pd.Series[Any]) -> Any:
    """Numbers as they are, and anything else as pandas spells it."""
    if column.dtype.kind in "iuf":
        return pa.array(column.to_numpy() if isinstance(column.dtype, np.dtype) else column, from_pandas=True)
    codes, kinds = column.factorize()
    texts = kinds.astype(str) if column.dtype.kind == "M" else [str(_inert(own)) for own in kinds]
    return pa.DictionaryArray.from_arrays(codes, pa.array(list(texts), pa.string()), mask=codes < 0)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = plain(cell)
    return (
        "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text
    )
