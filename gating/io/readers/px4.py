"""PX4's estimator topics as innovation logs, one for each source.

PX4 logs prediction minus measurement, only the diagonal of S, and only some of its updates. Its gate
rejects when any axis has a test ratio, ν² / (gate² · variance), above 1. It computes all this for
sources that it is not using, too.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gating._base.arguments import Bools, Floats
from gating._base.printing import counted
from gating.gate import Gate
from gating.innovations import Innovations, silent_tails
from gating.innovations.flight import NOT_IN_USE, Aid, Flight, Mark
from gating.innovations.joining import described, joined
from gating.io.readers.px4_sources import AID_SOURCE, Kind, kinds_of, sources_in
from gating.io.readers.px4_status import Status, Topic, seconds

# PX4's topics from before it had one for each aid source.
OLDER = ("estimator_innovations", "estimator_innovation_variances", "estimator_innovation_test_ratios")
OLDEST = "ekf2_innovations"
_NEARBY = 25_000  # µs between topics that are logged together. They may be of successive steps of the filter.

# The oldest layout: each source's field, and its place in that field.
_EKF2 = {
    "velocity": ("vel_pos_innov", slice(0, 3)),
    "position": ("vel_pos_innov", slice(3, 5)),
    "height": ("vel_pos_innov", slice(5, 6)),
} | {
    name: (f"{name}_innov", slice(None))
    for name in ("mag", "heading", "airspeed", "beta", "flow", "hagl", "drag", "aux_vel")
}


class Fields(NamedTuple):
    """One source as it is logged. The arrays are (N, m), and m is 0 for what is absent."""

    topic: Topic
    innovation: Floats
    variance: Floats
    ratio: Floats
    R: Floats


def _field(topic: Topic, name: str) -> Floats:
    """A scalar or an array field, as (N, m)."""
    found = [topic[key] for key in topic if re.fullmatch(rf"{name}(\[\d+\])?", key)]
    return np.array(found, float).reshape(len(found), len(topic["timestamp"])).T


def _aligned(topic: Topic, other: Topic | None, name: str) -> Floats:
    """A field of another topic at this one's rows, and NaN where it has none."""
    if other is None or not len(other["timestamp"]):
        return np.empty((len(topic["timestamp"]), 0))
    sampled = all(np.any(own.get("timestamp_sample", 0)) for own in (topic, other))
    wanted, stamps = (np.asarray(own["timestamp" + "_sample" * sampled], float) for own in (topic, other))
    nearest = np.searchsorted((stamps[1:] + stamps[:-1]) / 2, wanted)
    return np.where((abs(stamps[nearest] - wanted) <= _NEARBY)[:, None], _field(other, name)[nearest], np.nan)


def _layouts(topics: Mapping[str, Topic]) -> list[dict[str, Fields]]:
    """Each layout's sources, the newest layout first. PX4's stand-ins for absent sensors are left out."""
    parts = ("innovation", "innovation_variance", "test_ratio", "observation_variance")
    newest = {
        name.removeprefix(AID_SOURCE): Fields(own, *(_field(own, part) for part in parts))
        for name, own in topics.items()
        if name.startswith(AID_SOURCE) and "fake" not in name
    }
    older, oldest = {}, {}
    if (topic := topics.get(OLDER[0])) is not None:
        for name in dict.fromkeys(
            key.split("[")[0] for key in topic if not key.startswith(("timestamp", "_"))
        ):
            others = (_aligned(topic, topics.get(other), name) for other in (*OLDER[1:], ""))
            older[name] = Fields(topic, _field(topic, name), *others)
    if (topic := topics.get(OLDEST)) is not None:
        for name, (field, part) in _EKF2.items():
            values = (_field(topic, own)[:, part] for own in (field, f"{field}_var", "", ""))
            oldest[name] = Fields(topic, *values)
    return [newest, older, oldest]


def _recovered_gate(squares: Floats, ratio: Floats) -> float | None:
    """The width in standard deviations, if the test ratios agree on one."""
    size, ratio = np.fmax.reduce(squares, axis=1, initial=0), np.fmax.reduce(ratio, axis=1, initial=0)
    usable = (size > 0) & (ratio > 0) & np.isfinite(ratio)
    if not usable.any():
        return None
    widths = np.sqrt(size[usable] / ratio[usable])
    width = float(np.median(widths))
    return float(f"{width:.3g}") if (abs(widths / width - 1) < 0.05).mean() > 0.75 else None


def _use(name: str, status: Status, t: Floats) -> tuple[Kind, Bools]:
    """What the source is for most of the time, and when it is in use. With no flags to go by, it always is."""
    kinds, masks = kinds_of(name, status.parameters), []
    for kind in kinds:
        flags = [own for flag in kind.flags if (own := status.flag(flag, t)) is not None]
        masks.append(np.any(flags, axis=0) if flags else np.ones(len(t), bool))
    return kinds[int(np.argmax(np.sum(masks, axis=1)))], np.any(masks, axis=0)


def _source(name: str, fields: Fields, status: Status, instance: int | None) -> Innovations | None:
    """One source's log, without its unused channels and held rows. None if nothing is left."""
    topic, innovation, variance, ratio, R = fields
    if innovation.shape != variance.shape:
        return None
    live = np.isfinite(innovation) & np.isfinite(variance) & (variance > 0) & (innovation != 0).any(axis=0)
    axes, held = live.any(axis=0), np.zeros(len(live), bool)
    held[1:] = ((innovation[1:] == innovation[:-1]) & (variance[1:] == variance[:-1]) | ~live[1:]).all(axis=1)
    active = (live & ((innovation != 0) | ("fused" in topic))).any(axis=1)  # else 0 means "no update"
    if not (rows := active & ~held).any():
        return None
    left = {
        "that repeat a held value": active & held,
        "whose variance is negative": (variance < 0).any(axis=1),
    }
    rows |= silent_tails(np.asarray(np.isfinite(innovation).any(axis=1)))  # one that diverged must not pass
    residual, S = (np.where(live, own, np.nan)[np.ix_(rows, axes)] for own in (-innovation, variance))
    t, squares, notes = seconds(topic)[rows], residual**2 / S, []
    kind, used = _use(name, status, t)
    size, gate = np.sqrt(np.fmax.reduce(squares, axis=1)), status.knob(kind.gate)

    # Only the newest layout logs a test ratio with the update that it belongs to.
    sigmas = _recovered_gate(squares, ratio[rows])
    rejected = np.asarray((ratio[rows] > 1).any(axis=1))
    if "fused" not in topic and gate and gate.value is not None and not (ratio.size and gate.since > t[0]):
        sigmas = float(f"{max(gate.value, 1):.3g}")
        rejected = size > sigmas
    fused = ~rejected
    if "fused" in topic and "innovation_rejected" in topic:
        fused, rejected = (np.asarray(topic[own])[rows] != 0 for own in ("fused", "innovation_rejected"))

    def gated(rejected: Bools, sigmas: float | None) -> Innovations:
        log = Innovations.from_arrays(
            residual,
            S[:, :, None] * np.eye(S.shape[1]),
            t=t,
            accepted=fused & ~rejected,
            gate=None if sigmas is None else Gate.per_axis(sigmas),
            thinned=True,
        )
        log = replace(log, dof=np.where((fused | rejected) & ~np.isnan(log.nis), log.dof, 0))
        components = tuple(map(str, np.flatnonzero(axes)))
        return described(log, components=components, covariance="diagonal", seconds=True)

    log = gated(rejected, sigmas)
    if (
        both := fused & rejected
    ).mean() > 0.1 and name != "gravity":  # which is marked fused whatever happened
        notes.append(
            f"{counted(int(both.sum()), 'row')} are marked both rejected and fused, and count as fused."
        )
        log, sigmas, rejected = gated(rejected & ~fused, None), None, rejected & ~fused

    left["from while it was not in use"] = ~used
    if kind.device == "barometer":
        left["that ground effect set to zero"] = zeroed = used & (size == 0)
        used = used & ~zeroed
    notes += [f"Left out {counted(int(own.sum()), 'row')} {why}." for why, own in left.items() if own.any()]
    steering = [status.flag(own, t) for own in kind.steers]
    if steering and used.any() and all(own is not None and not own.any() for own in steering):
        kind = kind._replace(routine=True)
        notes.append("It steered no attitude, and only fed the magnetic states, so nothing in it is a fault.")
    if (
        name == "rng_hgt" and np.median(topic.get("observation", -1.0)) > 0
    ):  # the range itself, which points up
        kind = kind._replace(down=None)
    stated = kind.device == "vision" and status.parameters.get("EKF2_EV_NOISE_MD") == 1
    noise = [
        status.knob(
            kind.noise, times=times, floor=kind.floor and not stated, squared=kind.squared, blend=kind.blend
        )
        for times in np.resize(kind.times, len(axes))[axes].tolist()
    ]
    mine, places = used & ~np.isnan(size), np.flatnonzero(axes).tolist()
    aid = Aid(
        name,
        kind.device,
        t[mine],
        residual[mine],
        S[mine],
        size[mine],
        rejected[mine],
        sigmas=sigmas,
        noise=tuple(filter(None, noise)),
        gate=gate,
        R=R[np.ix_(rows, axes)][mine] if R.shape == variance.shape else None,
        unit=kind.unit,
        down=places.index(kind.down) if kind.down in places else None,
        routine=kind.routine,
        instance=instance,
    )
    in_use = replace(log, dof=log.dof * used, accepted=log.accepted & used)
    facts: dict[str, Any] = {"notes": tuple(notes)} if mine.any() else {"unjudged": NOT_IN_USE}
    return described(in_use, aid=aid, **facts)


def sources(status: Status, instance: int | None = None) -> dict[str, Innovations]:
    """One instance of the estimator, with each source from the newest layout that holds it."""
    found: dict[str, Innovations] = {}
    for layout in _layouts(status.topics):
        newer = {each for name in found for each in sources_in(name)}
        for name, own in layout.items():
            if not newer & sources_in(name) and (log := _source(name, own, status, instance)):
                found[name] = log
    return {name if instance is None else f"{name}[{instance}]": own for name, own in found.items()}


def flight(
    found: Mapping[str, Innovations], marks: tuple[Mark, ...] = (), notes: tuple[str, ...] = ()
) -> Innovations:
    """All the sources as one log. ``notes`` are on the whole file."""
    whole = Flight("PX4", marks)
    return joined(
        {
            name: described(log, flight=whole, notes=(*notes, *log._sources[0].notes))
            for name, log in found.items()
        }
    )
