"""The columns that a type of sensor reads, where a model file does not say."""

from __future__ import annotations

from typing import Any

from gating.controls import CONTROLS
from gating.io.tables.table import Table
from gating.models.part import registered
from gating.models.sensors.base import BaseSensor


def usual_columns(table: Table, kind: str, components: tuple[str, ...] = ()) -> dict[str, Any]:
    """The keys of a sensor section that the table's names suggest; empty if they suggest none."""
    if (offer := table.offers.get(kind)) is not None:
        size = len(components) or (2 if kind == "position" else None)
        if size and size < len(offer.get("columns", ())):  # a planar model leaves out the height
            pairs = size * (size - 1) // 2
            return {key: own[: pairs if key == "correlation_columns" else size] for key, own in offer.items()}
        return dict(offer)
    if kind == CONTROLS:
        return {}
    sensor, size = registered(BaseSensor)[kind], len(components) or None
    for names in [components] if sensor._columns is None else sensor._columns:
        found = [table.find([name]) for name in names]
        while found and found[-1] is None:
            found.pop()
        if found and None not in found[:size] and len(found) >= (size or 1):
            return {"columns": found[:size]}
    latitude, longitude = table.find(["lat", "latitude"]), table.find(["lon", "lng", "long", "longitude"])
    if sensor._geodetic and size in (2, None) and latitude and longitude:
        return {"latitude": latitude, "longitude": longitude}
    return {"columns": [1]} if len(table.names) == 1 and size in (1, None) else {}


def position_keys(columns: list[Any]) -> dict[str, Any]:
    """A sensor's keys for these columns. Two that are called latitude and longitude are those."""
    named = {str(own).lower()[:3]: own for own in columns}
    if len(columns) == 2 and "lat" in named and {"lon", "lng"} & {*named}:
        return {"latitude": named.pop("lat"), "longitude": named.popitem()[1]}
    return {"columns": columns}
