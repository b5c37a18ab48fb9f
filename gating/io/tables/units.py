"""The units that a file may state: after a column's name, in brackets there, or in a row of their own."""

from __future__ import annotations

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

Dimension = tuple[int, int, int]
"""The powers of length, angle and time."""
LENGTH, ANGLE, TIME, SPEED, TURNING = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, -1), (0, 1, -1)


class Unit(NamedTuple):
    name: str
    dimension: Dimension
    factor: float
    """To metres, radians and seconds."""


_SECONDS = "sec(?:ond)?s?"
_METRES = "met(?:er|re)s?"
_TABLE = {
    Unit("ns", TIME, 1e-9): f"ns|nanos|n(?:ano)?{_SECONDS}",
    Unit("us", TIME, 1e-6): f"[uμ]s|micros|(?:[uμ]|micro){_SECONDS}",
    Unit("ms", TIME, 1e-3): f"ms|millis|m(?:illi)?{_SECONDS}",
    Unit("s", TIME, 1.0): f"s|{_SECONDS}",
    Unit("min", TIME, 60.0): "min(?:ute)?s?",
    Unit("h", TIME, 3600.0): "h|hrs?|hours?",
    Unit("d", TIME, 86400.0): "d|days",
    Unit("mm", LENGTH, 1e-3): f"mm|milli{_METRES}",
    Unit("cm", LENGTH, 1e-2): f"cm|centi{_METRES}",
    Unit("m", LENGTH, 1.0): f"m|{_METRES}",
    Unit("km", LENGTH, 1e3): f"km|kilo{_METRES}",
    Unit("inch", LENGTH, 0.0254): "inch(?:es)?",
    Unit("ft", LENGTH, 0.3048): "ft|feet|foot",
    Unit("yd", LENGTH, 0.9144): "yds?|yards?",
    Unit("mi", LENGTH, 1609.344): "mi|miles?",
    Unit("nautical miles", LENGTH, 1852.0): "nmi?|nautical.miles?",
    Unit("mrad", ANGLE, 1e-3): "mrad",
    Unit("rad", ANGLE, 1.0): "rad|radians?",
    Unit("deg", ANGLE, math.pi / 180): "deg|degs|degrees?|°",
    Unit("m/s", SPEED, 1.0): "mps",
    Unit("km/h", SPEED, 1 / 3.6): "km?ph|kmh",
    Unit("mph", SPEED, 0.44704): "mph",
    Unit("knots", SPEED, 1852 / 3600): "kn|kts?|knots?",
    Unit("deg/s", TURNING, math.pi / 180): "dps",
    Unit("rad/s", TURNING, 1.0): "radps",
}
TIMES = {unit.name: spelling for unit, spelling in _TABLE.items() if unit.dimension == TIME}
NANOSECONDS = {unit.name: round(unit.factor * 1e9) for unit in _TABLE if unit.dimension == TIME}
_ANY, _TIME = "|".join(_TABLE.values()), "|".join(TIMES.values())
_POWER = r"(?:\^|\*\*)?2"
PATTERN = (
    rf"(?P<unit>{_ANY})(?P<squared>{_POWER})?(?:(?:/|[_ ]per[_ ]|[_ ])(?P<per>{_TIME})(?P<twice>{_POWER})?)?"
)
"""Such as ft, m^2, deg/s, km_h and m/s2."""


@lru_cache(1024)
def parsed(text: str) -> Unit | None:
    """The unit that this text is, with or without brackets."""
    text = unicodedata.normalize("NFKC", text).casefold().strip().strip("()[]").strip().removeprefix("in ")
    if not (match := re.fullmatch(PATTERN, "inch" if text == "in" else text)):
        return None
    unit, per = (
        next((own for own, spelling in _TABLE.items() if re.fullmatch(spelling, match[key] or "")), None)
        for key in ("unit", "per")
    )
    assert unit is not None
    up, down = 1 + bool(match["squared"]), bool(per) + bool(match["twice"])
    length, angle, time = (up * own for own in unit.dimension)
    factor = unit.factor**up / (per.factor**down if per else 1.0)
    return Unit(unit.name if (up, down) == (1, 0) else text, (length, angle, time - down), factor)


@lru_cache(1024)
def in_name(name: str) -> Unit | None:
    """As in ``x (ft)``, ``x [km]``, ``bearing_deg``, ``yaw_rate_deg_s`` and ``Bearing°``."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    if match := re.search(r"[(\[]([^()\[\]]*)[)\]]$|(°)$", name):
        return parsed(match[1] or match[2] or "")
    match = re.fullmatch(rf".+?[_ ]({PATTERN})", name)
    return parsed(match[1]) if match else None


def of_state(name: str) -> Dimension | None:
    """Of a state, a component or an input with one of the usual names."""
    if name in ("x", "y", "z", "range"):
        return LENGTH
    if name in ("vx", "vy", "vz", "speed", "range_rate"):
        return SPEED
    if name in ("heading", "bearing", "azimuth", "elevation"):
        return ANGLE
    return TURNING if name in ("omega", "turn_rate") else None
