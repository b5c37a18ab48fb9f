"""What is said of a fit."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from gating._base.arguments import Floats
from gating._base.data import as_json
from gating._base.notes import About, about, detail, without
from gating._base.printing import counted, listed, number, percent, span
from gating._base.time import stamp
from gating.diagnostics.verdict import Verdict
from gating.fitting.evidence import beyond_tuning
from gating.fitting.fit import Fit
from gating.gate import as_gate
from gating.presenting import verdicts
from gating.presenting.degrees import angular, as_written
from gating.presenting.noise import motion_data, noise_parts, sensor_data
from gating.presenting.summary import Later, Part, Shown, Summary, Table, picture, printed
from gating.tracking.sensing import volume_of

_DOUBTS = {
    About.COLLAPSE: "collapse",
    About.UNIDENTIFIED: "unidentified",
    About.UNCONVERGED: "unconverged",
    About.STOPPED: "stopped",
    About.LOCKOUT: "lockout",
    About.MODEL: "model",
}


def by_rows(fit: Fit) -> dict[str, Floats]:
    """The variances that rows state, in the units of the model file."""
    return {name: own / fit._radians.get(name, 1.0) ** 2 for name, own in fit._stated.items()}


def noise_of(fit: Fit) -> list[str]:
    """The fitted noise in the terms that a model is written in."""
    return noise_parts(as_written(fit.model, fit._radians), by_rows(fit), fit._radians, fit._sources)


def margin_of(margin: float) -> list[str]:
    text = f"Use them as they stand: they hold a margin of {number(margin)} for slow sensor error."
    return [text] * (margin > 1)


def how_to_use(fit: Fit) -> list[str]:
    if fit.tracks and fit.tracks.kept and fit.tracks.settings["model"] is not fit.model:
        own = "; ".join(noise_of(replace(fit, model=fit.tracks.settings["model"])))
        return [f"Do not use them: they broke more tracks than yours. The tracker keeps {own}."]
    return margin_of(fit.model.margin)


def outliers_of(fit: Fit) -> list[Part]:
    several, named = any(own.run for own in fit.outliers), len(fit.model.sensors) > 1
    places = [
        f"{topic} at {stamp(own.t)}"
        if (topic := fit._sources.get(own.sensor))
        else f"{own.sensor} " * named + f"line {own.line}"
        if own.line is not None
        else f"run {own.run} " * several + f"{own.sensor} " * named + f"row {own.row}"
        for own in fit.outliers
    ]
    return [
        Part(
            "Outliers",
            [
                f"Found {counted(len(places), 'outlier')}, which the verdict leaves out: {listed(places, most)}."
            ],
            shown=shown,
        )
        for most, shown in ((3, Shown.BRIEF), (20, Shown.IN_FULL))
        if places
    ]


def _units(fit: Fit) -> dict[str, float]:
    return angular(fit.model, fit._radians, {name: own.kind for name, own in fit.parameters.items()})


def parameter_table(fit: Fit) -> Table:
    kinds = {
        "factor": "variance" if fit._guessed else "factor on the start",
        "odds": "odds against the first mode",
    }
    rows, units = [], _units(fit)
    for name, own in fit.parameters.items():
        of_r = own.kind == "factor" and name.startswith(("outliers[", "sensor_scale["))
        kind = "factor on R" if of_r else kinds.get(own.kind, own.kind)
        if own.kind == "density":
            kind = f"count a scan per unit of {volume_of(fit.model, name.removeprefix('clutter[')[:-1])}"
        kind += f", in degrees{'²' * (own.kind == 'variance')}" * (name in units)
        value, low, high = (each / units.get(name, 1.0) for each in (own.value, *own.interval))
        if own.kind == "density" and not low:  # its value is only that of half a detection
            rows.append((name, "none seen", f"at most {number(high, 2)}", kind))
        else:
            rows.append(
                (
                    name,
                    number(value, 4),
                    "held" if low == high else span((low, high), 4 if value in (low, high) else 2),
                    kind,
                )
            )
    return ["parameter", "value", f"{percent(1 - fit._alpha, 4)} interval", "kind"], rows


def against_truth(fit: Fit) -> list[Part]:
    """For a fit to a reference. Its verdicts may lead with the innovations, and say nothing of the truth."""
    if fit.after.accuracy is None:
        return []
    judged = {
        "before, on all rows": None if fit._guessed else fit.before,
        "after, on the fitted rows": fit.after,
        "before, on the held-out rows": None if fit._guessed else fit._before_on_held_out,
        "after, on the held-out rows": fit.held_out,
    }
    rows = [
        (name, f"{own.count:,}", number(own.rmse), "-" if math.isnan(own.coverage) else percent(own.coverage))
        for name, verdict in judged.items()
        if verdict is not None and (own := verdict.accuracy) is not None
    ]
    header = ["against the truth", "rows", "RMSE", "inside the 95% ellipse"]
    aligned = Part(texts=[str(fit.after.alignment)], shown=Shown.TERMINAL, lead="Aligned: ")
    return [
        Part("True errors", table=(header, rows), shown=Shown.ALWAYS),
        *[aligned] * bool(fit.after.alignment),
    ]


def _life(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a tracker's settings that a fit may change, and that it uses."""
    gate, by_report = as_gate(settings["gate"]), settings["max_coast"] is not None
    keys = (
        "max_coast",
        "confirm_within",
        "target_density",
        "detection_probability",
        "clutter_density",
        "max_range",
    )
    found = {"gate": gate and gate.probability, "confirm": list(settings["confirm"])}
    found |= {
        "max_misses": None if by_report else settings["max_misses"],
        **{key: settings[key] for key in keys},
    }
    return {key: own for key, own in found.items() if own is not None}


def tracker_of(fit: Fit) -> list[Part]:
    """For a fit on scans."""
    if (found := fit.tracks) is None:
        return []
    shown = {
        key: ", ".join(
            f"{each:g} ({name})" if len(fit.model.sensors) > 1 else f"{each:g}" for name, each in own.items()
        )
        if isinstance(own, Mapping)
        else own
        for key, own in _life(found.settings).items()
        if key not in ("detection_probability", "clutter_density")
        or not any(name.startswith("Pd[") for name in fit.parameters)
    }
    before, after = (
        f"{counted(own.count, 'track')}" + f" of {number(own.length)} detections on average" * bool(own.count)
        for own in (found.before, found.after)
    )
    texts = [f"{before} before, and {after} after."]
    if found.after.count > found.before.count:
        texts.append("The further tracks follow detections that yours left out, which may be other objects.")
    return [
        Part(
            "The tracker",
            ["; ".join(f"{key} = {own}" for key, own in shown.items())],
            shown=Shown.ALWAYS,
            lead="Tracker: ",
        ),
        Part("Its tracks", texts, shown=Shown.ALWAYS, lead="Tracks: "),
    ]


def in_a_line(name: str, verdict: Verdict, shown: Shown) -> Part:
    return Part(
        f"{name}, in brief", [f"{verdict.status}: {verdict._headline}"], shown=shown, lead=f"{name}: "
    )


def before_of(fit: Fit) -> list[Part]:
    text = Later(lambda: f"{fit.before.status}: {fit.before._headline}")
    return [Part("Before, in brief", text, shown=Shown.IN_FULL, lead="Before: ")] * (not fit._guessed)


def headline_of(fit: Fit) -> str:
    status = fit.after.status
    return f"The tuned filter is {status}" + ("." if status == "consistent" else f": {fit.after._headline}")


def what_is_left(verdict: Verdict, heading: str, ours: bool = True) -> Summary:
    """Of a tuned filter, which may be one of ``ours``. A verbose terminal gets its findings, and a report all of it."""
    advice = "No values of these parameters mend this. Let the filter model it, or add a parameter that reaches it."
    findings = (
        map(beyond_tuning, verdict.findings) if ours else (own._withheld(advice) for own in verdict.findings)
    )
    left = verdicts.summarise(replace(verdict, findings=tuple(findings), _subject=None))
    parts = [
        replace(own, heading=f"{heading}. {own.heading}", shown=Shown.IN_FULL if own.tag else Shown.REPORT)
        for own in left.parts
        if Shown.REPORT in own.shown
    ]
    notes = [detail(own) if about(own) in (About.TABLE, About.START_UP) else own for own in left.notes]
    return replace(left, parts=parts, notes=notes)


def path_of(fit: Fit) -> list[Part]:
    return (
        verdicts.path_parts(fit.model, len(fit.after._log), "paths.fitted", fit, fit.model)
        if fit._logs
        else []
    )


def data_of(fit: Fit) -> dict[str, Any]:
    judged = {"before": None if fit._guessed else fit.before, "after": fit.after, "held_out": fit.held_out}
    return {
        "margin": fit.model.margin,
        "motion": motion_data(fit.model.motion),
        "sensors": {name: sensor_data(sensor) for name, sensor in fit.model.sensors.items()},
        **{
            name: as_json(getattr(fit, name))
            for name in ("parameters", "log_likelihood", "warnings", "outliers")
        },
        **{name: None if verdict is None else verdict.to_dict() for name, verdict in judged.items()},
    } | (
        {
            "tracker": _life(own.settings),
            "tracks": as_json({"before": own.before, "after": own.after, "kept": own.kept}),
        }
        if (own := fit.tracks)
        else {}
    )


def row_of(fit: Fit) -> dict[str, object]:
    subjects = set(map(about, fit.warnings))
    return {
        "fitted": "; ".join(noise_of(fit)) + f"; margin = {fit.model.margin:.3g}" * (fit.model.margin > 1),
        "outliers": len(fit.outliers),
        "after": fit.after.status,
        "warnings": ", ".join(word for subject, word in _DOUBTS.items() if subject in subjects),
    }


def summarise(fit: Fit, again: Callable[[], Fit] | None = None) -> Summary:
    """``again`` makes the fit anew for its picture, if its likelihood stayed in another process."""
    left, status = what_is_left(fit.after, "After tuning"), fit.after.status
    headline = headline_of(fit)
    fitted, advice = "; ".join(noise_of(fit)), [own for own in fit.warnings if about(own) is About.MODEL]
    drawn = (
        picture("likelihoods.likelihood", fit) if fit._top else again and picture("likelihoods.again", again)
    )
    parts = [
        *path_of(fit),
        Part(texts=[fitted], shown=Shown.TERMINAL, lead="Fitted: "),
        Part(texts=how_to_use(fit), shown=Shown.TERMINAL),
        Part("Parameters", picture=drawn, table=parameter_table(fit), shown=Shown.ALWAYS),
        *tracker_of(fit),
        printed(f"  Log-likelihood {fit.log_likelihood:.2f}", Shown.VERBOSE),
        *outliers_of(fit),
        *([] if fit.held_out is None else [in_a_line("Held out", fit.held_out, Shown.ALWAYS)]),
        *against_truth(fit),
        *left.parts,
        Part(texts=advice, shown=Shown.TERMINAL),
        *before_of(fit),
    ]
    return Summary(
        headline,
        status,
        parts,
        (verdicts.tuning_method(fit.after), *left.method),
        [f"Fitted: {fitted}", *how_to_use(fit), *advice],
        without(fit.warnings, {About.MODEL}),
        left.notes,
        data=lambda: {"summary": headline, **data_of(fit)},
        row=row_of(fit),
        order=left.order,
    )
