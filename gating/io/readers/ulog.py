"""Read the estimator's topics out of a PX4 ULog file."""

from __future__ import annotations

import contextlib
import io
import struct
from collections import defaultdict
from typing import Any

import numpy as np

from gating._base.notes import About, Note
from gating.errors import GatingError
from gating.innovations import Innovations
from gating.io.files import File
from gating.io.readers import px4, px4_status
from gating.io.readers.px4_sources import AID_SOURCE
from gating.io.readers.seam import Reader

_HEADER = 16  # bytes before the first message
_NO_FLAGS = "The log holds no status flags, so a source may have been judged while it was not in use."


def _is_cut_short(raw: bytes) -> bool:
    """Whether the last message is incomplete, which pyulog passes over in silence."""
    place = _HEADER
    if raw[_HEADER + 2 : _HEADER + 3] == b"B" and len(raw) >= _HEADER + 43:  # where appended data begins
        place = max(place, *struct.unpack_from("<3Q", raw, _HEADER + 19))
    while place + 3 <= len(raw):
        place += 3 + raw[place] + 256 * raw[place + 1]
    return place != len(raw)


def _parse(raw: bytes) -> Any:
    from pyulog import ULog

    with contextlib.redirect_stdout(io.StringIO()):
        formats = ULog(io.BytesIO(raw), parse_header_only=True).message_formats
        wanted = [name for name in formats if name.startswith(AID_SOURCE)]
        return ULog(io.BytesIO(raw), [*wanted, *px4.OLDER, px4.OLDEST, *px4_status.TOPICS])


def read_ulog(file: File) -> Innovations:
    path, raw = file.path, file.data
    if not raw.startswith(b"ULog"):
        raise GatingError(f"{path}: {'this is not a ULog file' if raw else 'the file is empty'}.")
    cut = _is_cut_short(raw)
    try:
        ulog = _parse(raw)
    except Exception as error:  # pyulog lets out whatever a damaged byte leads to
        raise GatingError(f"{path}: the ULog file is truncated or damaged ({error}).") from None
    instances: dict[int, dict[str, Any]] = defaultdict(dict)
    for topic in ulog.data_list:
        # A source that only some instances use is numbered in order of first use, so its own field decides.
        instances[int(topic.data.get("estimator_instance", [topic.multi_id])[-1])][topic.name] = topic.data
    parameters = ulog.initial_parameters | {name: value for _, name, value in ulog.changed_parameters}
    changed = {name: stamp / 1e6 for stamp, name, _ in ulog.changed_parameters}
    statuses = {key: px4_status.Status(own, parameters, changed) for key, own in sorted(instances.items())}
    judged = [key for key, own in instances.items() if set(own) - set(px4_status.TOPICS)]
    found: dict[str, Innovations] = {}
    for key in sorted(judged):
        found |= px4.sources(statuses[key], key if judged[1:] else None)
    if not found:
        cause = "The file is truncated." if cut else "Turn on estimator logging in SDLOG_PROFILE."
        raise GatingError(f"{path}: the log holds no estimator innovations. {cause}")
    notes: list[str] = []
    if cut or ulog.file_corruption:
        end = max(own.t[-1] for own in found.values())
        notes.append(
            Note(f"The file is truncated or damaged. What could be read reaches {end:.1f} s.", About.DAMAGE)
        )
    if any(statuses[key].flag("gps", np.empty(0)) is None for key in judged):
        notes.append(_NO_FLAGS)
    return px4.flight(found, px4_status.marks(ulog, instances[min(instances)]), tuple(notes))


READER = Reader(
    "a PX4 flight log",
    lambda file: file.head.startswith(b"ULog\x01") or file.suffix in (".ulg", ".ulog"),
    innovations=read_ulog,
)
