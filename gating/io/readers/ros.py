"""ROS 1 and ROS 2 bags. Each topic is a table, and only those that are wanted are read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from gating._base.printing import counted, plain
from gating.errors import GatingError
from gating.io.files import File
from gating.io.readers.ros_fields import ZSTD, Fields, decoder
from gating.io.readers.ros_frames import Frames
from gating.io.readers.ros_sensors import SUITS
from gating.io.readers.ros_topic import tabulated
from gating.io.readers.seam import Part, Reader, optional
from gating.io.tables.table import Table
from gating.io.text import read_text

# Of one topic. The bag itself may be of any size.
MESSAGE_LIMIT = 1_000_000
BYTE_LIMIT = 500_000_000

_MOST_STATIC, _LONGEST = 10_000, 10_000_000  # messages of static transforms, and bytes of metadata
_METADATA = "metadata.yaml"
# By suffix: how such a file begins, its class in rosbags, and the remedy for one whose recorder was killed.
_STORAGES = {
    ".bag": (b"#ROSBAG V", "rosbag1", "Reader", "rosbag reindex"),
    ".mcap": (b"\x89MCAP0\r\n", "rosbag2.storage_mcap", "McapReader", "mcap recover"),
    ".db3": (b"SQLite format 3\0", "rosbag2.storage_sqlite3", "Sqlite3Reader", "sqlite3's .recover"),
}


def _owns(file: File) -> bool:
    if file.path.is_dir():
        return (file.path / _METADATA).is_file() or bool(_pieces(file.path))
    return (
        file.suffix in _STORAGES
        or file.path.name.lower().endswith((".db3.zstd", ".mcap.zstd"))
        or file.head.startswith((_STORAGES[".bag"][0], _STORAGES[".mcap"][0], b"rosbag2_bagfile_information"))
        or (file.head.startswith(_STORAGES[".db3"][0]) and b"CREATE TABLE topics" in file.head)
        or file.path.name == _METADATA
    )


def _pieces(folder: Path) -> list[Path]:
    """A ROS 2 bag's files, with _9 before _10."""
    found = [*folder.glob("*.db3"), *folder.glob("*.mcap")]
    return sorted(found, key=lambda path: (len(path.name), path.name))


def _is_compressed(path: Path) -> bool:
    """Whether the metadata beside one file of a bag list it, and say that it or its messages are packed."""
    text = read_text(own, _LONGEST) if (own := path.parent / _METADATA).is_file() and path.is_file() else ""
    return path.name in text and bool(re.search(r"compression_format: *['\"]?\w", text))


def _siblings(path: Path) -> list[Path]:
    """The other files of a bag that was split as it was recorded, such as run_1.db3 beside run_0.db3."""
    if not (match := re.fullmatch(r"(.+_)\d+(\.(bag|db3|mcap)(\.zstd)?)", path.name)):
        return []
    alike = re.compile(rf"{re.escape(match[1])}\d+{re.escape(match[2])}").fullmatch
    return sorted(own for own in path.parent.iterdir() if alike(own.name) and own.name != path.name)


def _storage(file: File, path: Path) -> tuple[Any, str]:
    """A reader of one file that is not yet open, and what may repair that file."""
    if not path.is_file():
        raise GatingError(f"{path}: a bag must be a file on disk.")
    with path.open("rb") as stream:
        head = stream.read(16)
    for magic, module, name, remedy in _STORAGES.values():
        if head.startswith(magic):
            return getattr(optional(file, f"rosbags.{module}", "ros"), name)(path), remedy
    if head.startswith(ZSTD):
        raise GatingError(
            f"{path}: this bag is compressed. Give its folder, with its metadata.yaml, or run unzstd."
        )
    if not head:
        raise GatingError(f"{path}: the file is empty.")
    raise GatingError(
        f"{path}: this does not begin as a ROS bag does. "
        "If it is packed, unpack it. If it is of another format, give it that format's suffix."
    )


@contextmanager
def _opened(file: File) -> Iterator[list[Any]]:
    """Readers that have ``connections`` and ``messages``. A killed recorder leaves a folder with no metadata."""
    path = file.path.parent if file.head.startswith(b"rosbag2_") or file.path.name == _METADATA else file.path
    if _is_compressed(path) and not _siblings(path):
        path = path.parent
    if not path.is_dir():
        readers = [_storage(file, path)]
    elif (path / _METADATA).is_file():
        readers = [(optional(file, "rosbags.rosbag2", "ros").Reader(path), "ros2 bag reindex")]
    else:
        readers = [_storage(file, piece) for piece in _pieces(path)]
    with ExitStack() as stack:
        for reader, remedy in readers:
            try:
                reader.open()
            except Exception as error:  # damage surfaces as almost any type
                raise GatingError(
                    f"{reader.path}: this bag cannot be opened ({_cause(error)}). "
                    f"If it was cut short or the recorder was killed, try {remedy} on a copy."
                ) from None
            stack.callback(reader.close)
        yield [reader for reader, _ in readers]


def _cause(error: Exception) -> str:
    return plain(str(error).partition("\n")[0][:200].rstrip(".")) or type(error).__name__


def _static(readers: list[Any]) -> Frames:
    transforms = []
    for reader in readers:
        mine = [
            own
            for own in reader.connections
            if own.topic.endswith("/tf_static") and "tfmessage" in own.msgtype.lower()
        ]
        try:
            for connection, _, data in islice(reader.messages(mine) if mine else (), _MOST_STATIC):
                transforms += decoder(connection, data)[1](data, connection.msgtype).transforms
        except Exception as error:
            raise GatingError(
                f"{reader.path}: its static transforms cannot be read ({_cause(error)})."
            ) from None
    return Frames.of(transforms)


def _parts(file: File) -> dict[str, Part]:
    """Topics that can serve a sensor come first."""
    topics: dict[str, list[tuple[str, int]]] = {}
    with _opened(file) as readers:
        for own in (own for reader in readers for own in reader.connections):
            topics.setdefault(own.topic, []).append((own.msgtype, own.msgcount))
        tree = _static(readers)
    parts: dict[str, Part] = {}
    lags: dict[str, float] = {}
    for topic, found in sorted(topics.items()):
        types, count = sorted({own for own, _ in found}), sum(count for _, count in found)
        kind = types[0].rpartition("/")[2]
        parts[topic] = Part(
            partial(_table, file, topic, types, count, lags, tree),
            f"{' and '.join(own.rpartition('/')[2] for own in types)}, {counted(count, 'message')}",
            SUITS.get(kind, {}) if count else {},
        )
    if not parts:
        raise GatingError(f"{file.path}: this bag holds no messages.")
    return dict(sorted(parts.items(), key=lambda item: not item[1].suits))


def _table(
    file: File, topic: str, types: list[str], count: int, lags: dict[str, float], tree: Frames
) -> Table:
    where = f"{file.path}: topic {plain(topic)}"
    if not count:
        raise GatingError(f"{where} has no messages.")
    if types[1:]:
        raise GatingError(f"{where} mixes messages of {len(types)} types, so it is not one table.")
    too_big = GatingError(
        f"{where} is over the limit for one topic, of {MESSAGE_LIMIT:,} messages and {BYTE_LIMIT // 10**6} MB. "
        "Cut out the stretch that you need, with rosbag filter or ros2 bag convert."
    )
    if count > MESSAGE_LIMIT:
        raise too_big
    fields, size, notes = None, 0, []
    with _opened(file) as readers:
        try:
            for reader in readers:
                mine = [own for own in reader.connections if own.topic == topic]
                for connection, recorded, data in reader.messages(mine) if mine else ():
                    if (size := size + len(data)) > BYTE_LIMIT:
                        raise too_big
                    fields = fields or Fields(connection, where, data)
                    fields.add(data, recorded)
        except GatingError:
            raise
        except Exception as error:
            if fields is None or not fields.recorded:
                raise GatingError(f"{where} cannot be read ({_cause(error)}).") from None
    if fields is None:
        raise GatingError(f"{where} lists {counted(count, 'message')}, but none is in the bag's files.")
    if (read := len(fields.recorded)) < count:
        notes.append(
            f"The bag is damaged: only the first {read:,} of {count:,} messages of {topic} were read."
        )
    if others := _siblings(file.path):
        whole = "all of them" if file.suffix == ".bag" else "their folder"
        notes.append(
            f"This is one of {len(others) + 1} files of a split bag. To read the whole bag, give {whole}."
        )
    return tabulated(file.path, topic, fields, lags, notes, tree)


READER = Reader("a ROS bag", _owns, _parts, measurements_only=True)
