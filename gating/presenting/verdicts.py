"""What is said of a verdict."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from gating._base.data import as_json
from gating._base.printing import listed, number, percent, span
from gating.diagnostics.cause import headline_of
from gating.diagnostics.finding import Finding
from gating.diagnostics.verdict import Accuracy, SensorSummary, Verdict
from gating.innovations.wording import nis_text
from gating.presenting import flights
from gating.presenting.summary import Part, Shown, Summary, Table, picture, printed

_SHOWN = 3  # findings that are printed in full, unless all are asked for
_PICTURES = 12  # findings that get a picture
_PANELS = 4  # sound sensors, or states, that get one
_METHOD = (
    "NIS is the squared gap between a measurement and its prediction, in units of the covariance S that the filter "
    "claims. In an honest filter it averages the number of components measured, and one gap says nothing of the next.",
    "Each sensor is tested for the level of NIS, and for correlation, bias, outliers, drift and lock-outs. Behind a "
    "gate the tests use the truncated χ² law, and skip the 8 rows after a rejection. They assume Gaussian noise, "
    "which real data seldom have: on a long log, read the size of each finding.",
)
_NEES = (
    "NEES is the squared true error, in units of the covariance that the filter claims. If that is honest, it averages "
    "the number of states. Errors last from row to row, so the test allows for how few independent ones a log holds."
)
_TUNE = (
    "Q and R are those under which the measurements are likeliest, rejected ones included. The likelihood allows for "
    "outliers or clutter. Intervals come from its curvature."
)
_TUNE_TO_TRUTH = (
    "The parameters are those under which the reference is likeliest, given the filter's estimates and covariances. "
    "Errors against a reference are correlated from row to row, so the intervals are wider than the curvature implies."
)


def tuning_method(verdict: Verdict) -> str:
    return _TUNE if verdict.accuracy is None else _TUNE_TO_TRUTH


def _findings(verdict: Verdict) -> list[Part]:
    def part(rank: int, found: Finding) -> Part:
        where = f"{found.sensor}: " if found.sensor and len(verdict.sensors) > 1 else ""
        what = found._headline or headline_of(found.cause)
        return Part(
            f"{rank}. {where}{what if where else what[0].upper() + what[1:]}",
            [where + found.evidence],
            picture("choice.finding", verdict, found) if rank <= _PICTURES else None,
            found.advice,
            shown=Shown.ALWAYS if rank <= _SHOWN else Shown.IN_FULL,
            lead=f"{rank}. ",
            tag=found.cause,
        )

    parts = [part(*own) for own in enumerate(verdict.findings, 1)]
    if rest := [f"{own.sensor or ''} {own.cause}".lstrip() for own in verdict.findings[_SHOWN:]]:
        parts.append(Part(texts=[f"{listed(rest, 12)}."], shown=Shown.BRIEF, lead="Also: "))
    return parts


def _table(verdict: Verdict) -> Table:
    def level(own: SensorSummary) -> tuple[str, str]:
        honest = span(own.bounds, 3) if verdict.margin == 1 else f"at most {number(own.bounds[1])}"
        return (nis_text(own.mean_nis, own.count), honest) if own.count else ("-", "-")

    mean = "mean NIS" + f" × margin of {number(verdict.margin)}" * (verdict.margin != 1)
    header = ["sensor", "rows tested", "rejected", mean, f"honest range ({percent(1 - verdict.alpha, 4)})"]
    return header, [
        (name, f"{own.count:,}", f"{own.rejected:,}", *level(own)) for name, own in verdict.sensors.items()
    ]


def _against_truth(accuracy: Accuracy, name: str) -> list[Part]:
    claimed = not math.isnan(accuracy.factor)
    text = "An honest filter's error is in the band 95% of the time." * claimed
    text += " The least honest run is shown." * (len(accuracy._runs) > 1)
    said = [accuracy._sentences(in_degrees=name == "Attitude")]
    return [
        Part("Against the truth" if name == "Truth" else name, said, shown=Shown.ALWAYS, lead=f"{name}: "),
        *(
            Part(f"Error in {state}", [text], picture("references.state_error", accuracy, state))
            for state in accuracy.states[:_PANELS]
        ),
    ]


def _sound(verdict: Verdict) -> list[Part]:
    """Pictures of the sensors that have no finding."""
    blamed, several = {own.sensor for own in verdict.findings}, len(verdict.sensors) > 1
    names = [name for name, own in verdict.sensors.items() if own.count and name not in blamed]
    text = "An honest filter's running mean is in the band 95% of the time."
    parts = [
        Part(
            f"No finding for {name}" if several else "NIS over time",
            [text],
            picture("logs.nis", verdict._log, name),
        )
        for name in names[:_PANELS]
    ]
    if not several and any(own.count for own in verdict.sensors.values()):
        text = "A right mean can hide a wrong shape. Points above the line at the right are heavy tails."
        parts.append(Part("The spread of NIS", [text], picture("logs.qq", verdict._log)))
    return parts


def path_parts(model: Any, rows: int, function: str, *args: Any) -> list[Part]:
    """The picture of the path, if the state has a position. A long one also gets a close view."""
    if "x" not in model.state_names:
        return []
    text = "An honest filter's 95% region holds the true position in 19 rows of 20."
    parts = [Part("The path", [text], picture(function, *args, False))]
    close = Part(
        "The path, close up", ["These are the rows around the largest error."], picture(function, *args, True)
    )
    return parts + [close] * (rows > 100)


def _path(verdict: Verdict) -> list[Part]:
    if not verdict.sensors and verdict.accuracy is not None:
        first = verdict.accuracy._runs[0]
        return path_parts(first.run, len(first.run), "paths.path", first.run, first.truth)
    if hasattr(run := verdict._subject, "P") and hasattr(run, "model"):
        truth = None if verdict.accuracy is None else verdict.accuracy._runs[0].truth
        return path_parts(run.model, len(run.t), "paths.path", run, truth)
    if (fit := verdict._fit) is not None and fit._logs:
        return path_parts(fit.model, len(verdict._log), "paths.fitted", fit, fit._logs[0].model)
    return []


def row_of(verdict: Verdict) -> dict[str, object]:
    if verdict.flight is not None:
        return {"health": verdict.health, "what": verdict.flight.summary, "statistically": verdict.status}
    named = len(verdict.sensors) > 1
    scored = {name: own for name, own in verdict.sensors.items() if own.count}
    blamed = [own.sensor for own in verdict.findings if own.sensor in scored]
    shown = blamed[:1] if blamed and len(scored) > 2 else scored
    means = [f"{name} " * named + nis_text(scored[name].mean_nis, scored[name].count) for name in shown]
    return {
        "mean NIS": ", ".join(means) or "-",
        "rejected": sum(own.rejected for own in verdict.sensors.values()),
        "verdict": verdict.status,
        "first finding": verdict.findings[0].cause if verdict.findings else "",
    }


def _of_filter(verdict: Verdict) -> Summary:
    parts = [*_path(verdict), *_findings(verdict), printed("")]
    parts += [Part("Sensors", table=_table(verdict), shown=Shown.ALWAYS)] * bool(verdict.sensors)
    parts += [Part("Alignment", [str(verdict.alignment)], shown=Shown.ALWAYS, lead="Aligned: ")] * bool(
        verdict.alignment
    )
    judged = {"Truth" if verdict.sensors else "Position": verdict.accuracy, "Attitude": verdict.attitude}
    parts += [part for name, own in judged.items() if own is not None for part in _against_truth(own, name)]
    chance = (
        f"A correct filter gets a false alarm in at most {percent(verdict.alpha)} of logs. "
        "A lock-out that really happened is reported even if the filter is correct."
    )
    return Summary(
        verdict._headline,
        verdict.status,
        parts + _sound(verdict),
        (
            *(_METHOD if verdict.sensors else [_NEES]),
            chance,
            *[tuning_method(verdict)] * (verdict._fit is not None),
        ),
        values=[own.advice for own in verdict.findings[:1]],
        notes=verdict.notes,
        labelled=True,
    )


def summarise(verdict: Verdict) -> Summary:
    return replace(
        _of_filter(verdict) if verdict.flight is None else flights.summarise(verdict, verdict.flight),
        data=lambda: {"summary": verdict._headline, **as_json(verdict)},
        row=row_of(verdict),
        order=verdict._order,
    )
