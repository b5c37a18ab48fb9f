"""From a topic's serialised messages to columns, named as ROS names the fields."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating._base.printing import plain
from gating.errors import GatingError

ZSTD = b"\x28\xb5\x2f\xfd"  # how what it packs begins
_LONGEST = 81  # an array of fixed length, up to a 9 × 9 covariance
_FRAMES = ("header.frame_id", "child_frame_id")


def decoder(connection: Any, sample: bytes) -> tuple[Any, Any]:
    """The store of a topic's types, and what decodes its messages. A standard type may be an earlier ROS 2's."""
    definition, ros2 = connection.msgdef, hasattr(connection.ext, "serialization_format")
    for distribution in ("LATEST", "ROS2_HUMBLE", "LATEST"):
        store = _typestore(connection.msgtype, definition.format.name, definition.data, distribution)
        decode = store.deserialize_cdr if ros2 else store.deserialize_ros1
        with suppress(Exception):  # damage surfaces as almost any type
            decode(sample, connection.msgtype)
            break
    return store, decode


@lru_cache(maxsize=32)
def _typestore(msgtype: str, kind: str, text: str, distribution: str) -> Any:
    """With only this topic's definitions, so that another's cannot get in the way. Older .db3 files have none."""
    from rosbags import typesys

    if kind != "MSG" and msgtype in (store := typesys.get_typestore(typesys.Stores[distribution])).types:
        return store
    store, types = typesys.get_typestore(typesys.Stores.EMPTY), {}
    if kind == "MSG":
        types = typesys.get_types_from_msg(text, msgtype)
    elif kind == "IDL":
        for section in filter(None, text.split("=" * 80 + "\n")):
            types |= typesys.get_types_from_idl(
                section.partition("\n")[2] if section[:4] == "IDL:" else section
            )
    store.register(types)
    return store


def _leaves(store: Any, msgtype: str, prefix: str = "") -> Iterator[tuple[str, int]]:
    """Each numeric field, with its length if it is an array, or else 0."""
    for name, (node, details) in store.fielddefs[msgtype][1]:
        if node.name == "NAME":
            yield from _leaves(store, details, f"{prefix}{name}.")
        elif node.name == "BASE" and "string" not in details[0]:
            yield prefix + name, 0
        elif node.name == "ARRAY":
            (inner, element), length = details
            if inner.name == "BASE" and "string" not in element[0] and 0 < length <= _LONGEST:
                yield prefix + name, length


class Fields:
    """Collects one topic's numbers, without keeping its messages."""

    def __init__(self, connection: Any, where: str, sample: bytes) -> None:
        if bytes(sample[:4]) == ZSTD:
            raise GatingError(
                f"{where} holds compressed messages. Give the bag's folder, with its metadata.yaml."
            )
        self.msgtype, (store, self._decode) = connection.msgtype, decoder(connection, sample)
        if self.msgtype not in store.types:
            raise GatingError(
                f"{where} is of type {plain(self.msgtype)}, which the bag does not define and is not standard."
            )
        self._leaves = dict(_leaves(store, self.msgtype))
        self._getters = [(attrgetter(name), length) for name, length in self._leaves.items()]
        top = [name for name, _ in store.fielddefs[self.msgtype][1]]
        stamped = "header.stamp.sec" in self._leaves
        self._frames: dict[str, list[str]] = {
            name: [] for name in _FRAMES if stamped and name.partition(".")[0] in top
        }
        self._numbers = array("d")
        self.recorded: list[int] = []
        """When the recorder got each message, in nanoseconds."""

    def add(self, data: bytes, recorded: int) -> None:
        message = self._decode(data, self.msgtype)
        row: list[float] = []
        for get, length in self._getters:
            row += get(message).tolist() if length else [get(message)]
        for name, frames in self._frames.items():
            frames.append(sys.intern(attrgetter(name)(message)))
        self._numbers.extend(row)
        self.recorded.append(recorded)

    def columns(self) -> dict[str, NDArray[Any]]:
        """An array field has two dimensions."""
        numbers, start = np.frombuffer(self._numbers).reshape(len(self.recorded), -1), 0
        found: dict[str, NDArray[Any]] = {}
        for name, length in self._leaves.items():
            found[name] = numbers[:, start : start + length] if length else numbers[:, start]
            start += length or 1
        return found | {name: np.array(own, np.dtypes.StringDType()) for name, own in self._frames.items()}
