"""Write small PX4 ULog files, after the format's public description."""

import struct
from dataclasses import dataclass

import numpy as np

MAGIC = b"ULog\x01\x12\x35\x01"  # the last byte is the version
_TYPES = {"f4": "float", "f8": "double", "b1": "bool"} | {
    f"{kind}{size}": f"{name}{8 * size}_t"
    for kind, name in (("i", "int"), ("u", "uint"))
    for size in (1, 2, 4, 8)
}


@dataclass
class Topic:
    """One instance of a topic. ``t`` is in seconds, and each field is one value, (N,) or (N, m).

    A field keeps its dtype, so give ``np.float32`` for PX4's precision.
    """

    name: str
    t: np.ndarray
    fields: dict
    instance: int = 0

    def rows(self):
        columns = {"timestamp": microseconds(self.t)} | {k: np.asarray(v) for k, v in self.fields.items()}
        layout = [(name, own.dtype.newbyteorder("<"), own.shape[1:]) for name, own in columns.items()]
        rows = np.zeros(len(self.t), layout)
        for name, own in columns.items():
            rows[name] = own
        return rows


def microseconds(t):
    return np.round(np.asarray(t, float) * 1e6).astype(np.uint64)


def _message(kind, body):
    return struct.pack("<Hc", len(body), kind.encode()) + body


def _format(name, layout):
    fields = (
        f"{_TYPES[layout[field].base.str[1:]]}{''.join(f'[{n}]' for n in layout[field].shape)} {field};"
        for field in layout.names
    )
    return f"{name}:{''.join(fields)}".encode()


def _keyed(kind, name, value):
    if isinstance(value, str):
        packed = value.encode()
        key = f"char[{len(packed)}] {name}"
    elif isinstance(value, int):
        key, packed = f"int32_t {name}", struct.pack("<i", value)
    else:
        key, packed = f"float {name}", struct.pack("<f", value)
    return _message(kind, bytes([len(key)]) + key.encode() + packed)


def ulog(topics, *, parameters=None, info=None, messages=(), changes=()):
    """The bytes of a file, with its rows in time order.

    ``parameters`` and ``info`` are dicts. ``messages`` are ``(t, level, text)``, with a syslog level such as
    3 for an error or 6 for information. ``changes`` are ``(t, parameter, value)``.
    """
    formats, subscriptions, timed = {}, [], []
    for number, topic in enumerate(topics):
        rows = topic.rows()
        text = _format(topic.name, rows.dtype)
        if formats.setdefault(topic.name, text) != text:
            raise ValueError(f"The instances of {topic.name} need the same fields.")
        subscriptions.append(_message("A", struct.pack("<BH", topic.instance, number) + topic.name.encode()))
        timed += [
            (row["timestamp"], _message("D", struct.pack("<H", number) + row.tobytes())) for row in rows
        ]
    for t, level, text in messages:
        stamp = int(microseconds(t))
        timed.append((stamp, _message("L", struct.pack("<cQ", b"%d" % level, stamp) + text.encode())))
    timed += [(microseconds(t), _keyed("P", name, value)) for t, name, value in changes]
    return b"".join(
        [
            MAGIC + struct.pack("<Q", 0),
            _message("B", bytes(40)),  # no flags, and no appended data
            *(_keyed("I", *item) for item in (info or {}).items()),
            *(_message("F", text) for text in formats.values()),
            *(_keyed("P", *item) for item in (parameters or {}).items()),
            *subscriptions,
            *(message for _, message in sorted(timed, key=lambda pair: int(pair[0]))),
        ]
    )


def aid_source(source, t, innovation, variance, *, sigmas=5.0, instance=0, **fields):
    """An ``estimator_aid_src_*`` topic behind a gate on each axis. ``fields`` add to its own, or replace them."""
    innovation = np.asarray(innovation, np.float32)
    variance = np.broadcast_to(np.asarray(variance, np.float32), innovation.shape)
    ratio = innovation**2 / (np.float32(sigmas) ** 2 * variance)
    rejected = (ratio > 1).reshape(len(t), -1).any(axis=1)
    usual = {
        "timestamp_sample": microseconds(t),
        "innovation": innovation,
        "innovation_variance": variance,
        "test_ratio": ratio,
        "estimator_instance": np.uint8(instance),
        "innovation_rejected": rejected,
        "fused": ~rejected,
    }
    return Topic(f"estimator_aid_src_{source}", t, usual | fields, instance)
