"""Add a flight's health to the statistical verdict on an autopilot's log."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gating._base.notes import About, about
from gating._base.printing import counted, listed, number
from gating.diagnostics.finding import CAUTIOUS, Doubt, Finding
from gating.diagnostics.flight_health import Change, Event, FlightHealth, Health, Use
from gating.diagnostics.flights.caveats import asides, caveats
from gating.diagnostics.flights.events import NEAR, clusters, episodes, is_event
from gating.diagnostics.flights.noise import described, far_off, too_noisy
from gating.diagnostics.flights.wording import event_of
from gating.diagnostics.quality import ends
from gating.diagnostics.verdict import Verdict
from gating.innovations import Innovations, Source
from gating.innovations.flight import Aid, Flight

_FEWEST = 20  # updates of some source, without which a flight cannot be called healthy
_AGREE = 1.5  # instances agree if their mean NIS lies within this factor
_UNIX = 1e8  # a clock that reads more seconds than this did not start at boot
_SHARE = 0.2  # of alpha, for the tests of noise
_ORDINARY = "{} autopilot's ordinary caution and its sensors' slow errors are not faults, and need no change."
_KEEP = (
    "That is an autopilot's ordinary caution, and no fault. Leave {}: a sensor's slow error does not show in "
    "innovations, so less noise may make the estimator overconfident against the truth."
)


def _use(log: Innovations, aid: Aid) -> Use:
    fused, instances = log.accepted, () if aid.instance is None else (aid.instance,)
    means = None
    if fused.any():
        low, high = (float(np.mean(own * log.dof[fused])) for own in ends(log, fused))
        means = low, high
    noise = "; ".join(dict.fromkeys(map(described, aid.noise)))
    dof = int(log.dof.max(initial=0))
    return Use(aid.name, instances, len(aid.t), int(aid.rejected.sum()), means, dof, noise, aid)


def _merged(uses: Sequence[Use]) -> tuple[Use, ...]:
    """One for the instances that agree on a source."""
    kept: list[Use] = []
    for use in sorted(uses, key=lambda own: [other.source for other in uses].index(own.source)):
        for k, first in enumerate(kept):
            a, b = (max(own.mean_nis[1] if own.mean_nis else 0, 0.1 * own.dof) for own in (first, use))
            rejects = abs(first.rejected - use.rejected) <= 0.25 * max(first.rejected, use.rejected) + 2
            if first.source == use.source and max(a, b) <= _AGREE * min(a, b) and rejects:
                kept[k] = replace(first, instances=first.instances + use.instances)
                break
        else:
            kept.append(use)
    return tuple(kept)


def _changes(
    aids: Sequence[Aid], events: Sequence[Event], flight: Flight, alpha: float
) -> tuple[Change, ...]:
    """The greatest change that any instance needs, for each source. Events take no part."""
    found: dict[str, list[tuple[Change, int | None]]] = {}
    for aid in aids:
        calm = np.ones(len(aid.t), bool)
        for event in events:
            calm &= (aid.t < event.start - NEAR) | (aid.t > event.end + NEAR)
        if change := too_noisy(aid, calm, _SHARE * alpha / len(aids)) or far_off(aid, calm):
            found.setdefault(aid.name, []).append((change, aid.instance))
    changes = []
    for name, own in found.items():
        change = max((one for one, _ in own), key=lambda one: one.factor)
        if len(own) < sum(aid.name == name for aid in aids):
            only = f"Of the estimator's instances, only {listed([instance for _, instance in own])} shows it."
            change = replace(change, evidence=f"{change.evidence} {only}")
        changes.append(change)
    return tuple(sorted(changes, key=lambda own: -own.factor))


def _summary(events: Sequence[Event], changes: Sequence[Change], origin: float) -> str:
    if events:
        first = events[0]
        text = f"the estimator disagreed with {listed(first.sources)} at {first.start - origin:.1f} s"
        if first.warnings:
            text += f", and the autopilot warned “{first.warnings[0].text}” at {first.warnings[0].t - origin:.1f} s"
        more = len(events) + len(changes) - 1
        return f"{text}." + f" The log shows {counted(more, 'more fault')}." * bool(more)
    return " ".join(own._brief for own in changes)


def health_of(log: Innovations, flight: Flight, alpha: float, silence: Doubt | None) -> FlightHealth:
    """``silence`` says why the log cannot pass, if it ends in NaN."""
    parts = [(log[own.name], own.aid) for own in log._sources if own.aid and len(own.aid.t)]
    aids, first = [aid for _, aid in parts], float(log.t.min())
    origin = first if first > _UNIX else 0.0

    def at(t: float) -> str:
        return f"{t - origin:.1f} s"

    events, brief, grounded = [], [], []
    for group in clusters([own for aid in aids for own in episodes(aid)]):
        start, end = min(own.start for own in group), max(own.end for own in group)
        where = f"{group[0].aid.name} at {at(start)}"
        if not is_event(group):
            brief += [where] * any(own.expected < 10 for own in group)
        elif flight.armed(start, end):
            events.append(event_of(group, aids, flight, at))
        else:
            grounded.append(where)
    events.sort(key=lambda own: -len(own.sources) * (1 + own.end - own.start))
    changes = _changes(aids, events, flight, alpha)

    faulty = {own.source for own in changes} | {name for own in events for name in own.sources}
    doubts = caveats(aids, flight, events, faulty, at)

    health: Health = "healthy"
    summary = "the estimator kept to every source that it used. There is nothing to change."
    if doubts:
        summary = f"the estimator kept to the sources that it used, but {' and '.join(own.brief for own in doubts)}."
    if events or changes:
        health, summary = "fault", _summary(events, changes, origin)
    elif silence:
        health, summary = "unknown", f"{silence.headline}."
    elif max((len(own.t) for own in aids), default=0) < _FEWEST:
        health = "unknown"
        summary = f"no source was in use for {_FEWEST} logged updates, so nothing can be said."
    notes = [silence.note] if silence else []
    notes += [own.sentence for own in doubts]
    notes += [f"The gate turned away brief disturbances: {listed(brief)}."] * bool(brief)
    notes += [f"While disarmed, the estimator disagreed with {listed(grounded)}."] * bool(grounded)
    notes += asides(aids, flight, events, at)
    if any(own.step for own in log._sources):
        notes.append("The log holds only rounded test ratios, so each mean NIS is a range.")
    if origin:
        notes.append(f"Times count from the first row, which is at {origin:.1f} s on the log's clock.")
    used = {aid.name for aid in aids}
    idle = [own.aid.name for own in log._sources if own.aid and about(own.unjudged) is About.DISUSE]
    return FlightHealth(
        health,
        summary,
        flight.autopilot,
        tuple(events),
        changes,
        _ORDINARY.format("Apart from that, an" if health == "fault" else "An"),
        _merged([_use(*own) for own in parts]),
        tuple(name for name in dict.fromkeys(idle) if name not in used),
        flight.marks,
        (*notes, *_reading_notes(log)),
        origin,
        bool(doubts),
    )


def _reading_notes(log: Innovations) -> list[str]:
    """What the reader left out, once for all the sources and instances that it holds for."""
    whose: dict[str, dict[str, None]] = {}
    for source in log._sources:
        reason = () if about(source.unjudged) is About.DISUSE or not source.unjudged else (source.unjudged,)
        for note in (*source.notes, *reason):
            whose.setdefault(note, {})[source.aid.name if source.aid else source.name] = None
    every = {own.aid.name for own in log._sources if own.aid}
    return [
        note if set(names) == every else f"{listed(list(names))}: {note}" for note, names in whose.items()
    ]


def _advised(finding: Finding, sources: Mapping[str, Source], health: FlightHealth) -> Finding:
    """A statistical finding, with advice that suits an autopilot."""
    if (source := sources.get(finding.sensor or "")) is None or (aid := source.aid) is None:
        return finding
    knobs = " and ".join(dict.fromkeys(map(described, aid.noise))) or "its noise"
    event = next((own for own in health.events if aid.name in own.sources), None)
    change = next((own for own in health.changes if own.source == aid.name), None)
    evidence = finding.evidence
    if finding.cause == "bias" and aid.down is not None and finding.component == source.components[aid.down]:
        amount = f"{number(abs(float(np.nanmean(aid.residual[:, aid.down]))), 2)} {aid.unit}"
        sides = ("higher", "lower") if aid.unit == "m" else ("more upward", "more downward")
        evidence = (
            f"On average it reads {amount} {sides[finding.size > 0]} than the prediction, "
            f"which is {finding.size:+.2f}σ with down positive."
        )
    if finding.cause in CAUTIOUS:
        advice = _KEEP.format(knobs)
    elif finding.cause in ("bias", "correlated"):
        advice = f"That is a sensor's slow error, and no fault. Leave {knobs}."
    elif change and not (event and finding.cause == "lockout"):
        advice = change.advice
    elif event:
        advice = f"See the event at {event.start - health._origin:.1f} s. {event.advice}"
    else:
        advice = f"That is no fault by itself: the source was neither lost nor too noisy. Leave {knobs}."
    return replace(finding, evidence=evidence, advice=advice, remedy=None)


def with_health(verdict: Verdict, flight: Flight, silence: Doubt | None) -> Verdict:
    log = verdict._log
    health = health_of(log, flight, verdict.alpha, silence)
    sources = {own.name: own for own in log._sources}
    findings = tuple(_advised(own, sources, health) for own in verdict.findings)
    return replace(verdict, findings=findings, health=health.health, flight=health)
