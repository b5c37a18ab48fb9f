"""What is said of a flight."""

from __future__ import annotations

from gating._base.printing import listed
from gating.diagnostics.flight_health import Event, FlightHealth
from gating.diagnostics.verdict import Verdict
from gating.presenting.summary import Part, Shown, Summary, picture, printed

_PICTURES, _ROWS = 6, 100  # faults that get a picture; rows of the log of the flight
_METHOD = (
    "A source is judged only while the autopilot says that it was in use. An event is a source that is rejected for a "
    "second or more, beyond what its noise accounts for, or two sensors that are rejected at once.",
    "A source is too noisy if the differences of its successive innovations show over 1.5 times the variance that "
    "the estimator claims. Slow errors cancel in those differences. Events take no part in that test.",
    "The statistical status asks whether the innovations are exactly as claimed, which an autopilot's seldom are.",
)


def _statistically(verdict: Verdict) -> Part:
    """Instances share their findings."""
    causes = dict.fromkeys(f"{str(own.sensor).partition('[')[0]} {own.cause}" for own in verdict.findings)
    text = f"{verdict.status.upper()}{f' ({listed(list(causes), 12)})' * bool(causes)}."
    return Part("Statistical status", [text], shown=Shown.ALWAYS, lead="Statistical status: ")


def summarise(verdict: Verdict, flight: FlightHealth) -> Summary:
    parts = [printed(flight._below_the_headline())]
    for rank, own in enumerate(flight._faults, 1):
        what = (
            f"Event at {own.start - flight._origin:.1f} s"
            if isinstance(own, Event)
            else f"Errors of {own.source}"
        )
        drawn = picture("flights.fault", flight, own) if rank <= _PICTURES else None
        parts.append(Part(f"{rank}. {what}", [own.evidence], drawn, own.advice))
    idle = [f"Not in use: {listed(flight.not_in_use, 20)}."] * bool(flight.not_in_use)
    if flight.sources:
        text = "Each source is drawn while it was in use, above what the vehicle and the estimator did."
        parts.append(Part("Timeline", [text], picture("flights.timeline", flight)))
    parts.append(Part("Sources", [*idle, *flight.notes], table=flight._table()))
    if rows := flight._happenings():
        more = [f"These are the first {_ROWS} of {len(rows):,}."] * (len(rows) > _ROWS)
        parts.append(Part("What the autopilot logged", more, table=(["time", "what"], rows[:_ROWS])))
    values = [own.advice for own in flight._faults[:1]] or [flight.ordinary]
    return Summary(
        flight.summary, flight.health, [*parts, _statistically(verdict)], _METHOD, values, labelled=True
    )
