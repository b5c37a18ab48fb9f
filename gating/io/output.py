"""Write results whole or not at all, and never over something that matters."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import pandas as pd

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
        safe = frame.copy(deep=False)
        for name, column in frame.items():
            if column.dtype.kind == "O":
                safe[name] = column.map({cell: _inert(cell) for cell in column.dropna().unique()})
        with self.open() as file:
            safe.to_csv(file, index=False, header=[str(_inert(name)) for name in frame], lineterminator="\n")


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


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = plain(cell)
    return (
        "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text
    )
