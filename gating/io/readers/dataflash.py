"""Read the estimator's messages out of an ArduPilot DataFlash log."""

from __future__ import annotations

import contextlib
import io
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from gating._base.notes import About, Note
from gating.errors import GatingError
from gating.innovations import Innovations
from gating.io.files import File
from gating.io.readers import ardupilot
from gating.io.readers.seam import Reader, optional

_START = b"\xa3\x95\x80"  # of a message that describes a format, with which every log opens
_LONGEST = 255  # bytes in a message


def _parse(library: Any, raw: bytes) -> tuple[dict[str, ardupilot.Columns], bool]:
    """The wanted messages by type, and whether the file is cut short or damaged."""

    class Log(library.DFReader_binary):  # type: ignore[misc]
        init_arrays_fast = library.DFReader_binary.init_arrays  # the one in C ends the process on a bad byte

        def init_clock(self) -> None:
            """Times since boot are all that is needed, and finding the date may read the whole file."""
            self.clock = None

    rows, said, end = defaultdict(list), io.StringIO(), len(raw.rstrip(b"\0\xff"))
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
    ):
        path = Path(folder, "log.bin")
        path.write_bytes(raw[: end + _LONGEST])  # without the padding of flash memory
        with Log(str(path)) as log:
            last, size = max((own[-1], log.formats[kind].len) for kind, own in enumerate(log.offsets) if own)
            while (message := log.recv_match(type=ardupilot.MESSAGES)) is not None:
                rows[message.get_type()].append(message.to_dict())
    columns = {
        kind: {name: np.array([row[name] for row in own]) for name in own[0]} for kind, own in rows.items()
    }
    return columns, bool(said.getvalue()) or not end <= last + size <= len(raw)


def read_dataflash(file: File) -> Innovations:
    library, raw = optional(file, "pymavlink.DFReader", "ardupilot"), file.data
    if not raw.startswith(_START):
        raise GatingError(
            f"{file.path}: {'this is not an ArduPilot DataFlash log' if raw else 'the file is empty'}."
        )
    try:
        messages, cut = _parse(library, raw)
    except Exception as error:  # pymavlink lets out whatever a damaged byte leads to
        raise GatingError(f"{file.path}: the DataFlash log is truncated or damaged ({error}).") from None
    try:
        return ardupilot.flight(
            messages,
            (Note("The file is truncated or damaged. All that could be read is used.", About.DAMAGE),) * cut,
        )
    except KeyError as error:
        raise GatingError(
            f"{file.path}: a message lacks the field {error}, so this version is not read."
        ) from None
    except GatingError as error:
        raise GatingError(f"{file.path}: {error}{' The file is truncated.' * cut}") from None


READER = Reader(
    "an ArduPilot flight log",
    lambda file: file.head.startswith(_START) or file.suffix == ".bin",
    innovations=read_dataflash,
)
