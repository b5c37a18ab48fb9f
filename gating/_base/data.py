"""Results as plain data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from gating._base.time import stamp

FORMAT = 1  # the version of the JSON


def as_json(value: Any) -> Any:
    """The same data in types that strict JSON has. NaN and infinity become None."""
    if is_dataclass(value):
        value = {item.name: getattr(value, item.name) for item in fields(value) if item.name[0] != "_"}
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_json(item) for item in value]
    if isinstance(value, np.datetime64):
        return stamp(value)
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
