"""ArduPilot's EKF2 and EKF3 messages as innovation logs, one for each source.

No variance is logged. With a gate of g σ on d axes, the log holds s = √(Σν² / (g² ΣS)), cut down to 0.01, so
NIS lies between d g² s² and d g² (s + 0.01)². Rows come at a fixed rate, and hold their values between fusions.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gating._base.arguments import Bools, Floats, Ints
from gating.errors import GatingError
from gating.gate import Gate
from gating.innovations import Innovations
from gating.innovations.flight import NOT_IN_USE, Aid, Flight, Kind, Knob, Mark
from gating.innovations.joining import described, joined

Columns = dict[str, Any]
MESSAGES = ["XKF3", "XKF4", "XKF8", "XKF9", "NKF3", "NKF4", "NKF8", "NKF9"]
MESSAGES += [
    "PARM",
    "MSG",
    "ERR",
    "EV",
    "ARM",
    "GPS",
    "GPA",
    "BARO",
    "MAG",
    "RFND",
    "XKFS",
    "ARSP",
    "VISP",
    "VISV",
]
_STEP = 0.01
_SOON = 0.25  # seconds within which a row of the estimator must follow a sensor's message
_TIMEOUT = 15.0  # seconds for which GNSS still counts as in use, while it is rejected
_CONSTANT_POSITION, _ON_GNSS = 1 << 7, 1 << 4 | 1 << 13  # bits of the solution's status
_EVENTS: dict[int, tuple[Kind, str]] = {
    10: ("armed", "armed"),
    11: ("disarmed", "disarmed"),
    28: ("takeoff", "takeoff"),
    18: ("landing", "landing"),
    60: ("reset", "height"),
    62: ("reset", "heading"),
}
_ERRORS = {3: "compass", 11: "GPS", 12: "crash check", 16: "EKF check", 17: "EKF failsafe", 18: "barometer"}
_ERRORS |= {25: "thrust loss", 29: "vibration failsafe"}
_WARNS = (
    "fail|error|variance|glitch|crash|unhealthy|vibration|anomaly|lane switch|emergency|stopped aiding|bad "
)


class _Kind(NamedTuple):
    device: str
    message: str
    """Each of these messages is one update."""
    ratio: str
    innovations: tuple[str, ...]
    gate: str
    noise: tuple[str, ...]
    unit: str
    floor: bool = False
    times: float = 1.0


_POSITION = _Kind("GNSS", "GPS", "SP", ("IPN", "IPE"), "POS_I_GATE", ("POSNE_M_NSE",) * 2, "m", True)
_VELOCITY = _Kind(
    "GNSS",
    "GPS",
    "SV",
    ("IVN", "IVE", "IVD"),
    "VEL_I_GATE",
    ("VELNE_M_NSE", "VELNE_M_NSE", "VELD_M_NSE"),
    "m/s",
    True,
)
_BARO = _Kind("barometer", "BARO", "SH", ("IPD",), "HGT_I_GATE", ("ALT_M_NSE",), "m")
_HEIGHTS = {  # by EK3_SRC1_POSZ, which is EK2_ALT_SOURCE + 1
    1: ("baro_hgt", _BARO),
    2: ("rng_hgt", _BARO._replace(device="range finder", message="RFND", noise=("RNG_M_NSE",))),
    3: (
        "gnss_hgt",
        _BARO._replace(device="GNSS", message="GPS", noise=("POSNE_M_NSE",), floor=True, times=1.5),
    ),
}
_HEIGHTS[6] = "ev_hgt", _Kind("vision", "VISP", "SH", (), "HGT_I_GATE", (), "m")
_MAG = _Kind("magnetometer", "MAG", "SM", (), "MAG_I_GATE", ("MAG_M_NSE",), "gauss")
_YAW = _Kind("GNSS", "GPS", "SM", (), "YAW_I_GATE", (), "rad")
_AIRSPEED = _Kind("airspeed", "ARSP", "SVT", (), "EAS_I_GATE", ("EAS_M_NSE",), "m/s")
_GNSS, _EXTERNAL = 3, 6
_CHOICES: dict[str, dict[int, tuple[str, _Kind]]] = {  # by the value of EK3_SRCn_POSXY and so on
    "POSXY": {
        _GNSS: ("gnss_pos", _POSITION),
        _EXTERNAL: ("ev_pos", _Kind("vision", "VISP", "SP", (), "POS_I_GATE", (), "m")),
    },
    "VELXY": {
        _GNSS: ("gnss_vel", _VELOCITY),
        _EXTERNAL: ("ev_vel", _Kind("vision", "VISV", "SV", (), "VEL_I_GATE", (), "m/s")),
    },
    "POSZ": _HEIGHTS,
    "YAW": {
        1: ("mag", _MAG),
        2: ("gnss_yaw", _YAW),
        3: ("gnss_yaw", _YAW),
        _EXTERNAL: ("ev_yaw", _YAW._replace(device="vision", message="VISP")),
    },
}
_UNREAD = {4: "beacons", 5: "optical_flow", 7: "wheel_odometry"}
_MOST = {"VELNE_M_NSE": 5.0, "VELD_M_NSE": 5.0, "POSNE_M_NSE": 10.0, "MAG_M_NSE": 0.5}


def _seconds(message: Columns) -> Floats:
    return np.asarray(message["TimeUS"] / 1e6, float)


def _rows(message: Columns, which: Any) -> Columns:
    return {name: own[which] for name, own in message.items()}


def _primary(messages: Mapping[str, Columns], letter: str) -> Columns:
    """The ratios and innovations of whichever core was the primary."""
    parts = []
    # Older logs give each core's messages their own names.
    for core, (first, second) in enumerate([("F3", "F4"), ("F8", "F9")]):
        if (ratios := messages.get(f"{letter}K{second}")) is None:
            continue
        innovations = messages.get(f"{letter}K{first}", ratios)  # EK3_LOG_LEVEL 1 and 2 leave them out
        keys = [own["TimeUS"] * 8 + own.get("C", 0) for own in (innovations, ratios)]
        _, i, j = np.intersect1d(*keys, return_indices=True)
        both = _rows(innovations, i) | _rows(ratios, j)
        primary = np.maximum(both.get("PI", np.zeros(len(i))), 0)
        parts.append(_rows(both, primary == both.get("C", core)))
    whole = {name: np.concatenate([own[name] for own in parts]) for name in parts[0]} if parts else {}
    return _rows(whole, np.argsort(whole.get("TimeUS", ()), kind="stable"))


@dataclass(frozen=True)
class _Estimator:
    prefix: str
    rows: Columns
    messages: Mapping[str, Columns]

    def knob(self, name: str, **more: Any) -> Knob:
        stated = self.messages.get("PARM", {"Name": np.empty(0, str)})
        if not len(rows := np.flatnonzero(stated["Name"] == self.prefix + name)):
            return Knob(self.prefix + name, None, **more)
        values = stated["Value"][rows]
        changes = rows[1:][values[1:] != values[:-1]]
        since = float(_seconds(stated)[changes[-1]]) if len(changes) else -np.inf
        return Knob(
            self.prefix + name, float(f"{values[-1]:.6g}"), since=since, most=_MOST.get(name, np.inf), **more
        )

    def setting(self, name: str, default: int) -> int:
        return default if (value := self.knob(name).value) is None else int(value)

    def updates(self, name: str) -> Ints:
        """The first row after each of a sensor's messages."""
        if (message := self.messages.get(name)) is None and name.startswith("VIS"):  # its logging may be off
            return np.unique(np.round(_seconds(self.rows), 1), return_index=True)[1]
        if message is None:
            return np.empty(0, np.int64)
        if name == "GPS":  # a 3-D fix, from a receiver that is in use
            message = _rows(message, (message["Status"] >= 3) & (message.get("U", 1) != 0))
        elif len(instances := np.asarray(message.get("I", message.get("Instance", ())))):
            message = _rows(message, instances == instances.min())
        t, stamps = _seconds(self.rows), _seconds(message)
        rows = np.searchsorted(t, stamps).clip(max=len(t) - 1)
        return np.unique(rows[(t[rows] >= stamps) & (t[rows] - stamps < _SOON)])

    def accuracy(self, t: Floats) -> Floats:
        """The speed accuracy that the receiver last stated, or 0."""
        if "SAcc" not in (stated := self.messages.get("GPA", {})):
            return np.zeros(len(t))
        stated = _rows(stated, (instances := stated.get("I", 0 * stated["SAcc"])) == instances.min())
        return np.asarray(stated["SAcc"][(np.searchsorted(_seconds(stated), t, "right") - 1).clip(0)], float)

    def choice(self, key: str, default: int) -> Ints:
        """For each row, the value of EK3_SRCn_KEY in the set of sources that was then in use."""
        values = np.array([self.setting(f"SRC{n}_{key}", default if n == 1 else 0) for n in (1, 2, 3)])
        if "SS" not in (sets := self.messages.get("XKFS", {})) or self.prefix != "EK3_":
            return np.full(len(self.rows["SS"]), values[0])
        latest = (np.searchsorted(_seconds(sets), _seconds(self.rows), "right") - 1).clip(0)
        return np.asarray(values[sets["SS"][latest].clip(0, 2)])

    def on_gnss(self) -> Bools:
        """With no aiding the horizontal measurements are made up, and with optical flow they are stale."""
        t, status = _seconds(self.rows), self.rows["SS"]
        last = np.maximum.accumulate(np.where(status & _ON_GNSS != 0, t, -np.inf))
        return np.asarray((status & _CONSTANT_POSITION == 0) & (t - last < _TIMEOUT))

    def kinds(self) -> dict[str, tuple[_Kind, Bools]]:
        """Each source, and when it is in use. The usual four are always there."""
        mode, found = self.setting("GPS_TYPE", 0), dict[str, tuple[_Kind, Bools]]()
        vertical = mode == 0 and bool((self.choice("VELZ", _GNSS) == _GNSS).any())
        vertical &= bool(np.any(self.messages.get("GPA", {}).get("VV", 1)))
        aided = np.asarray(self.rows["SS"] & _CONSTANT_POSITION == 0)
        defaults = {
            "POSXY": _GNSS * (mode < 3),
            "VELXY": _GNSS * (mode < 2),
            "POSZ": self.setting("ALT_SOURCE", 0) + 1,
            "YAW": 1,
        }
        for key, default in defaults.items():
            chosen, level = self.choice(key, default), key.endswith("XY")
            usual = [_GNSS] if level else [1] * (key == "YAW" or not chosen.any())
            for value in dict.fromkeys([*usual, *chosen.tolist()]):
                used = (
                    (chosen == value) & (self.on_gnss() if value == _GNSS else aided)
                    if level
                    else chosen == value
                )
                if value in _CHOICES[key]:
                    name, kind = _CHOICES[key][value]
                    kind = (
                        kind._replace(innovations=kind.innovations[: 2 + vertical])
                        if kind is _VELOCITY
                        else kind
                    )
                    found[name] = kind, used | found.get(name, (kind, False))[1]
                elif value in _UNREAD and key != "YAW" and used.any():
                    found[_UNREAD[value]] = _Kind(_UNREAD[value], "", "SP", (), "POS_I_GATE", (), ""), used
        if np.any(self.rows.get("SVT", 0)):
            found["airspeed"] = _AIRSPEED, np.ones(len(aided), bool)
        return found

    def source(self, name: str, kind: _Kind, used: Bools | bool) -> Innovations:
        gate = self.knob(kind.gate, times=0.01)
        rows = self.updates(kind.message)
        rows = rows[_seconds(self.rows)[rows] >= gate.since]
        logged = len(rows) > 0 and gate.value is not None
        if not logged:
            rows = np.arange(1)
        own, g, d = _rows(self.rows, rows), max((gate.value or 0) / 100, 1), len(kind.innovations)
        in_use = np.broadcast_to(used, len(self.rows["SS"]))
        t, s, mine = _seconds(own), np.round(own[kind.ratio] / _STEP) * _STEP, in_use[rows] & logged
        size, rejected = g * (s + _STEP / 2), s >= 1
        noise = tuple(self.knob(knob, floor=kind.floor, times=kind.times) for knob in kind.noise[: d or 1])
        fields = [field for field in kind.innovations if field in own]
        residual = -np.array([own[field] for field in fields], float).reshape(len(fields), len(t)).T
        S, share = np.full(residual.shape, _variance(residual[mine], size[mine], noise)), 1.0
        if kind.ratio == "SV" and d and noise[0].value:
            # The gate takes VELNE_M_NSE on every axis. The update takes each one's own, or a greater sAcc.
            R = np.maximum([knob.value or noise[0].value for knob in noise], self.accuracy(t)[:, None]) ** 2
            gated = float(S[0, 0]) if S.size else noise[0].value ** 2
            whole = max(gated - noise[0].value ** 2, 0) + R
            S, share = whole[:, : len(fields)], min(gated / float(np.median(whole.mean(axis=1))), 1.0)
        aid = Aid(
            name,
            kind.device,
            t[mine],
            residual[mine],
            S[mine],
            size[mine],
            rejected[mine],
            sigmas=g,
            noise=noise,
            gate=gate,
            unit=kind.unit,
        )
        dof = d or 1
        log = Innovations.from_nis(
            share * dof * size**2,
            dof,
            t=t,
            accepted=~rejected,
            gate=Gate.from_nis(share * dof * g**2, "coast"),
            thinned=True,
        )
        unjudged = ""
        if not kind.message:
            unjudged = "It was in use, and is not judged."
        elif not in_use.any():
            unjudged = NOT_IN_USE
        elif not logged:
            unjudged = (
                f"The log lacks {kind.message if gate.value is not None else gate.name}, which is needed."
            )
        elif not mine.any():
            unjudged = NOT_IN_USE
        elif not d:
            unjudged = "Only its rejections count" + (
                ", since its ratio is the greatest of three axes' and the yaw's." if kind is _MAG else "."
            )
        scored = mine & (not unjudged)
        log = replace(log, dof=log.dof * scored, accepted=log.accepted & scored)
        return described(log, seconds=True, step=g * _STEP * share**0.5, aid=aid, unjudged=unjudged)


def _variance(residual: Floats, size: Floats, noise: tuple[Knob, ...]) -> float:
    """The S of each axis that makes the ratios fit the innovations, if it is constant."""
    if not residual.any():
        return (noise[0].times * (noise[0].value or 1)) ** 2 if noise else 1.0
    return float((residual**2).sum() / (size**2).sum() / residual.shape[1])


def _marks(messages: Mapping[str, Columns], rows: Columns) -> tuple[Mark, ...]:
    def each(kind: str, *fields: str) -> Iterator[Any]:
        if (message := messages.get(kind)) is not None:
            yield from zip(
                _seconds(message).tolist(), *(message[own].tolist() for own in fields), strict=True
            )

    found = [Mark(t, *_EVENTS[number]) for t, number in each("EV", "Id") if number in _EVENTS]
    if not any(own.kind in ("armed", "disarmed") for own in found):
        found += (Mark(t, *_EVENTS[10 if armed else 11]) for t, armed in each("ARM", "ArmState"))
    for t, system, code in each("ERR", "Subsys", "ECode"):
        if code and system in _ERRORS:  # 0 says that it cleared
            found.append(Mark(t, "warning", f"{_ERRORS[system]} error {code}"))
    for t, text in each("MSG", "Message"):
        if re.search(_WARNS, str(text), re.IGNORECASE) and "cleared" not in str(text).lower():
            found.append(Mark(t, "warning", str(text)))
    t, core = _seconds(rows), rows.get("PI", np.zeros(1))
    found += (
        Mark(t[k], "change", f"core {core[k]} became the primary") for k in np.flatnonzero(np.diff(core)) + 1
    )
    moved = np.diff([rows.get(own, np.zeros(len(t))) for own in ("OFN", "OFE")]).any(axis=0)
    found += (Mark(own, "reset", "position") for own in t[1:][moved].tolist())
    return tuple(sorted(found, key=lambda mark: mark.t))


def flight(messages: Mapping[str, Columns], notes: tuple[str, ...]) -> Innovations:
    """The estimator that flew the vehicle, where both are logged. ``notes`` are on the whole file."""
    logged = {
        number: own
        for number, letter in ((3, "X"), (2, "N"))
        if len((own := _primary(messages, letter)).get("SS", ()))
    }
    if not logged:
        raise GatingError(
            "the log holds no XKF4 or NKF4 messages from EKF3 or EKF2. Turn on attitude logging in LOG_BITMASK, "
            "and keep EK3_LOG_LEVEL under 3. "
            "The estimator of Copter 3.3 and before is not read."
        )
    flown = _Estimator("", {}, messages).setting("AHRS_EKF_TYPE", 3)
    number = flown if flown in logged else next(iter(logged))
    estimator = _Estimator(f"EK{number}_", logged[number], messages)
    whole = Flight(f"ArduPilot EKF{number}", _marks(messages, estimator.rows))
    logs = {name: estimator.source(name, kind, used) for name, (kind, used) in estimator.kinds().items()}
    return joined({name: described(log, flight=whole, notes=notes) for name, log in logs.items()})
