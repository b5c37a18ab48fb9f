"""What to say of an event, and what to do about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from gating._base.printing import listed, number
from gating.diagnostics.flight_health import Event
from gating.diagnostics.flights.events import NEAR, Episode, upset
from gating.diagnostics.flights.noise import described
from gating.innovations.flight import Aid, Flight, Mark

_BESIDE = 5.0  # seconds before an event, and after its start, in which the autopilot's words belong to it
_SUSPECTS = {
    "GNSS": "Look at the satellites and the reported accuracy then, for multipath or interference, and at vibration.",
    "barometer": "Look for airflow or light on the barometer, and at vibration.",
    "magnetometer": "Look for motor currents or steel near the compass, and calibrate it again.",
    "range finder": "Look for a step in the ground, a slung load or a surface that does not reflect.",
    "vision": "Look for lost tracking, a jump of the frame or a wrong delay.",
    "optical flow": "Look for poor light or texture, and for a wrong height above the ground.",
    "airspeed": "Look for a blocked or leaking pitot tube.",
}
_SEVERAL = (
    "Several sensors disagreed with the estimator at once, so suspect its prediction before them: an impact, "
    "vibration or a clipping accelerometer. Look at the IMU and at what the vehicle did."
)


def _rejections(own: Sequence[Episode], at: Callable[[float], str]) -> str:
    """One source's part in an event, over all instances."""
    longest = max(own, key=lambda one: len(one.rows))
    aid, start, end = longest.aid, min(one.start for one in own), max(one.end for one in own)
    count = sum(len(one.rows) for one in own if one.aid is aid)
    worst = number(max(float(one.aid.size[one.rows].max()) for one in own), 2)
    if count == 1:
        return f"{aid.name} was rejected once, at {at(start)} and {worst}σ."
    until = "its last update" if end >= aid.t[-1] else at(end)
    times = "twice" if count == 2 else f"{count:,} times"
    return f"{aid.name} was rejected {times} from {at(start)} to {until}, at up to {worst}σ."


def _advice(group: Sequence[Episode], devices: set[str]) -> str:
    first = max(group, key=lambda own: (own.lasting, own.end - own.start))
    aid = first.aid
    advice = _SEVERAL if len(devices) > 1 else _SUSPECTS.get(aid.device, f"Look at the {aid.device} then.")
    if knobs := list(dict.fromkeys(described(own) for own in (*aid.noise, aid.gate) if own)):
        advice += f" One event is no reason to retune, so leave {' and '.join(knobs)}."
    worst = math.ceil(float(aid.size[first.rows].max()))
    if len(devices) == 1 and aid.gate and aid.sigmas and aid.sigmas < worst <= 2 * aid.sigmas:
        advice += (
            f" If the sensor proves right and this recurs, {aid.gate.name} = {worst / aid.gate.times:g} "
            "would let it in."
        )
    return advice


def event_of(
    group: Sequence[Episode], aids: Sequence[Aid], flight: Flight, at: Callable[[float], str]
) -> Event:
    """``at`` writes a time."""
    start, end = min(own.start for own in group), max(own.end for own in group)
    ranked = sorted(group, key=lambda own: own.start - own.end)
    names = list(dict.fromkeys(own.aid.name for own in ranked))
    sentences = [_rejections([own for own in group if own.aid.name == name], at) for name in names]
    devices = {own.aid.device for own in group}
    for aid in aids:
        if aid.name not in names and (worst := upset(aid, start, end)):
            sentences.append(f"{aid.name} reached {number(worst, 2)}σ, and was still fused.")
            names.append(aid.name)
            devices.add(aid.device)
    touched = sorted({own.aid.instance for own in group if own.aid.instance is not None})
    if len(touched) < len({own.instance for own in aids} - {None}):
        sentences.append(f"Of the estimator's instances, only {listed(touched)} rejected anything.")

    def marks(kind: str, since: float, until: float) -> list[Mark]:
        found = [own for own in flight.marks if own.kind == kind and since <= own.t <= until]
        return sorted({own.text: own for own in reversed(found)}.values(), key=lambda own: own.t)

    if resets := marks("reset", start - NEAR, end + NEAR):
        sentences.append(
            f"The estimator reset its {listed([f'{own.text} at {at(own.t)}' for own in resets])}."
        )
    warnings = marks("warning", start - _BESIDE, start + _BESIDE)
    if warnings:
        sentences.append(
            f"The autopilot warned: {listed([f'“{own.text}” at {at(own.t)}' for own in warnings])}."
        )
    return Event(start, end, tuple(names), tuple(warnings), " ".join(sentences), _advice(group, devices))
