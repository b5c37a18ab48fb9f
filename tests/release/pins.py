"""Turn results into plain data, and say where today's differ from the release's. Additions are no difference."""

import inspect
import json
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import gating as g

FOLDER = Path(__file__).parent / "a22c08c"
SENTENCES = {"summary", "evidence", "advice", "notes", "warnings", "worse", "law"}
"""Their wording is free, and so is the number of them in a list."""
WHOLE = 24
"""A longer array is pinned by its shape, its sums and this many of its values."""


def stored(name):
    return json.loads((FOLDER / name).read_text(encoding="utf-8"))


def is_ours(value):
    return any(kind.__module__.partition(".")[0] == "gating" for kind in type(value).__mro__)


def attributes(value, only=None):
    """The public attributes that are not methods."""
    found = {
        name: getattr(value, name) for name in dir(value) if name[0] != "_" and (not only or name in only)
    }
    return {name: own for name, own in found.items() if not inspect.isroutine(own)}


def _array(values):
    flat = values.ravel()
    if flat.size <= WHOLE:
        return plain(values.tolist())
    some = flat[np.linspace(0, flat.size - 1, WHOLE).astype(int)]
    digest = {"shape": list(values.shape), "some": plain(some.tolist())}
    if values.dtype.kind in "biuf":
        size = np.where(np.isfinite(flat), abs(flat.astype(float)), 0)
        weights = np.arange(1, flat.size + 1)  # so that order counts
        digest |= plain({"finite": np.isfinite(flat).sum(), "sum": size.sum(), "moment": size @ weights})
    return digest


def plain(value, like=None):
    """The same in JSON's types. Attributes that the pinned value, ``like``, does not have are not read."""
    parts = like if isinstance(like, dict) else dict(enumerate(like)) if isinstance(like, list) else {}
    if isinstance(value, g.Run):  # until a state is determined, its value means nothing
        known = np.isfinite(value.P).all(axis=(1, 2))
        return plain(
            attributes(value, parts) | {"x": value.x[known], "P": value.P[known], "determined": known}, like
        )
    if isinstance(value, pd.DataFrame):
        return {name: _array(np.asarray(column)) for name, column in value.items()}
    if isinstance(value, Mapping):
        return {str(key): plain(own, parts.get(str(key))) for key, own in value.items()}
    if isinstance(value, np.ndarray | pd.Series):
        array = np.asarray(value)
        return _array(array.astype("M8[ns]").astype(str) if array.dtype.kind == "M" else array)
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(np.datetime64(value, "ns"))
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float):
        return float(f"{value:.11g}") if math.isfinite(value) else str(value)
    if isinstance(value, str):  # a note is one
        return str(value)
    if is_ours(value):
        return plain(attributes(value, parts), like)
    if isinstance(value, list | tuple):
        return [plain(own, parts.get(k)) for k, own in enumerate(value)]
    return value


def differences(old, new, rtol, place=""):
    """A line for each value that is lost or changed. With no ``rtol``, only keys and types count."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, own in old.items():
            if key not in new:
                yield f"{place}.{key} is lost"
            elif key == "factor" and new[key] is None and (own or 1) < 1:  # as the changelog says
                yield from differences(own, new["size"], rtol, f"{place}.size")
            elif (
                key == "detectable" and own and rtol
            ):  # it follows the share of alpha that the level's test gets
                yield from differences(own, new[key], max(rtol, 0.05), f"{place}.{key}")
            elif key not in SENTENCES:
                yield from differences(own, new[key], rtol, f"{place}.{key}")
            elif type(own) is not type(new[key]):
                yield f"{place}.{key} has another type"
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new) and (rtol or not new):
            yield f"{place} had {len(old)} items, and has {len(new)}"
        for k, (a, b) in enumerate(zip(old, new, strict=False)):
            yield from differences(a, b, rtol, f"{place}[{k}]")
    elif not _same(old, new, rtol):
        yield f"{place} was {old!r}, and is {new!r}"


def _same(old, new, rtol):
    if not rtol:
        return type(old) is type(new)
    if type(old) is float and type(new) in (int, float):
        return math.isclose(old, new, rel_tol=rtol, abs_tol=rtol / 100)
    return old == new and isinstance(old, bool) == isinstance(new, bool)
