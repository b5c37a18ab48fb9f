"""What PX4 says of itself: which sources are in use, its parameters, and the marks on a flight's timeline."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gating._base.arguments import Bools, Floats
from gating.innovations.flight import Kind, Knob, Mark
from gating.io.readers.px4_sources import MOST

Topic = Mapping[str, Any]
TOPICS = (
    "estimator_status",
    "estimator_status_flags",
    "estimator_selector_status",
    "actuator_armed",
    "vehicle_status",
    "vehicle_land_detected",
    "vehicle_local_position",
)
# Each flag's bit in estimator_status.control_mode_flags.
_BITS = {
    "gps": 2,
    "opt_flow": 3,
    "mag_hdg": 4,
    "mag_3d": 5,
    "baro_hgt": 9,
    "rng_hgt": 10,
    "gps_hgt": 11,
    "ev_pos": 12,
    "ev_yaw": 13,
    "ev_hgt": 14,
    "fuse_beta": 15,
    "fuse_aspd": 19,
    "gnss_yaw": 22,
    "ev_vel": 24,
    "gravity_vector": 34,
    "mag": 35,
    "aux_gpos": 38,
    "rng_terrain": 39,
    "gnss_vel": 44,
}
_ALSO_CALLED = {
    "gps": ("gnss_pos",),
    "gnss_vel": ("gps",),
    "gnss_yaw": ("gps_yaw",),
    "gps_hgt": ("gnss_hgt",),
}
_COUNTERS = {
    "xy": "position",
    "z": "height",
    "vxy": "velocity",
    "vz": "vertical velocity",
    "heading": "heading",
}
_WARNING = ord("4")  # syslog's level, as a ULog spells it. Graver ones are lower.
_TRIMMINGS = re.compile(r"^\[\w+\] |\x1b\[[\d;]*m")  # of a message: its module's name, and colours
_ARMED = 2  # in vehicle_status.arming_state


def seconds(topic: Topic) -> Floats:
    return np.asarray(np.divide(topic["timestamp"], 1e6), float)


@dataclass(frozen=True)
class Status:
    """Of one instance of the estimator."""

    topics: Mapping[str, Topic] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """As they were at the end."""
    changed: Mapping[str, float] = field(default_factory=dict)
    """When each was last changed, if it was."""

    def flag(self, name: str, t: Floats) -> Bools | None:
        """Its value at these times, or None if the log holds no flags."""
        if (topic := self.topics.get("estimator_status_flags")) is not None:
            spellings = (f"cs_{own}" for own in (name, *_ALSO_CALLED.get(name, ())))
            values = next((topic[own] != 0 for own in spellings if own in topic), None)
        elif "control_mode_flags" in (topic := self.topics.get("estimator_status", {})):
            bits = np.asarray(topic["control_mode_flags"], np.uint64)
            values = bits & np.uint64(1 << _BITS[name]) != 0
            if name == "gnss_vel" and not values.any():  # it long had no flag of its own
                return self.flag("gps", t)
        else:
            return None
        if values is None:
            return np.zeros(len(t), bool)
        return np.asarray(values[np.maximum(np.searchsorted(seconds(topic), t, "right") - 1, 0)])

    def knob(self, names: tuple[str, ...], **more: Any) -> Knob | None:
        """The first of these parameters that the log has, or else the first, with no value."""
        full = [f"EKF2_{name}" for name in names]
        if (name := next((own for own in full if own in self.parameters), None)) is None:
            return Knob(full[0], None, **more) if full else None
        return Knob(
            name,
            float(f"{self.parameters[name]:.6g}"),
            most=MOST.get(name.removeprefix("EKF2_"), np.inf),
            since=self.changed.get(name, -np.inf),
            **more,
        )


def _switches(topic: Topic, on: Any, kinds: tuple[Kind, Kind]) -> Iterator[Mark]:
    """A mark of the first kind where it turns on, and of the second where it turns off."""
    for row in np.flatnonzero(np.diff(np.r_[0, np.asarray(on, int)])):
        kind = kinds[0 if on[row] else 1]
        yield Mark(float(seconds(topic)[row]), kind, kind)


def _steps(topic: Topic, name: str) -> Iterator[tuple[float, int]]:
    """When a field changes, and to what."""
    for row in np.flatnonzero(np.diff(np.asarray(topic.get(name, ()), int))) + 1:
        yield float(seconds(topic)[row]), int(topic[name][row])


def marks(ulog: Any, topics: Mapping[str, Topic]) -> tuple[Mark, ...]:
    """From a parsed ULog, and the first instance of each of its topics."""
    found: list[Mark] = []
    if "armed" in (topic := topics.get("actuator_armed", {})):
        found += _switches(topic, topic["armed"] != 0, ("armed", "disarmed"))
    elif "arming_state" in (topic := topics.get("vehicle_status", {})):
        found += _switches(topic, topic["arming_state"] == _ARMED, ("armed", "disarmed"))
    if "landed" in (topic := topics.get("vehicle_land_detected", {})):
        found += _switches(topic, topic["landed"] == 0, ("takeoff", "landing"))
    for counter, state in _COUNTERS.items():
        steps = _steps(topics.get("vehicle_local_position", {}), f"{counter}_reset_counter")
        found += (Mark(t, "reset", state) for t, _ in steps)
    steps = _steps(topics.get("estimator_selector_status", {}), "primary_instance")
    found += (Mark(t, "change", f"instance {to} became the primary") for t, to in steps)
    for name in topics.get("estimator_status_flags", {}):
        if name.startswith("fs_") or (name.startswith("cs_") and name.endswith("_fault")):
            steps = _steps(topics["estimator_status_flags"], name)
            found += (Mark(t, "warning", f"estimator flag {name[3:]}") for t, to in steps if to)
    for said in ulog.logged_messages:
        if said.log_level <= _WARNING:
            found.append(Mark(said.timestamp / 1e6, "warning", _TRIMMINGS.sub("", said.message).strip()))
    for stamp, name, value in ulog.changed_parameters:
        if name.startswith("EKF2_") and re.search("NOISE|GATE|CTRL", name):
            found.append(Mark(stamp / 1e6, "change", f"{name} was set to {value:g}"))
    return tuple(sorted(found, key=lambda mark: mark.t))
