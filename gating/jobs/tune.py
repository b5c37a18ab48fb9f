"""Tune a filter to the measurements in a file, and write its model."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from gating._base.notes import About, about
from gating._base.printing import counted, table
from gating.errors import GatingError
from gating.fitting import tune
from gating.fitting.evidence import model_note
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.fit import Fit
from gating.io.formats.documents import within
from gating.io.formats.model_writer import model_text
from gating.io.readers.recording import Series
from gating.jobs import fitting as flags
from gating.jobs.job import Job, begin, prepare
from gating.jobs.options import Fitting, Inputs, Output
from gating.jobs.scans import scans_of
from gating.jobs.workers import Workers
from gating.models import Model
from gating.presenting import fits
from gating.presenting.degrees import Radians
from gating.presenting.pages import of_many
from gating.presenting.summary import Summary, printed, tally

_PD_APART, _CLUTTER_APART = 0.15, 3.0
"""Sensors within this difference in Pd, and this ratio of clutter, can share their means."""
_FASTEST = 5e4  # rows tuned in a second


class _Task(NamedTuple):
    """The arguments of `tune` for one group. A `Series` would bring the whole table to a worker."""

    z: Any
    settings: dict[str, Any]
    rows: int


class _Tuned(NamedTuple):
    fit: Fit
    drawable: bool
    """Whether it has a likelihood to draw, which does not come back from a worker."""
    needs_accuracy: bool


class _Wording(NamedTuple):
    guessed: bool
    must_be_white: bool
    radians: Radians
    sources: dict[str, str | None]
    command: str | None
    """That tunes these scans."""


def tune_file(
    inputs: Inputs,
    reading: dict[str, Any],
    life: dict[str, float | None],
    fitting: Fitting,
    pool: bool,
    holdout: float | None,
    out: Path | None,
    output: Output,
    workers: Workers,
) -> Summary:
    """``reading`` and ``life`` have keys of the model file's ``[data]`` and ``[tracker]``."""
    flags.check_start(inputs, fitting)
    job = prepare(inputs, out, output.force, guess=True, data=reading, tracker=life)
    if (life["max_coast"] or life["confirm_within"]) and not job.has_birth:
        raise GatingError("--max-coast and --confirm-within go with --birth-speed, and not with --by.")
    if pool and job.group is None:
        raise GatingError("--pool needs --by, the column that tells the runs apart.")
    if job.out and job.group is not None and not pool:
        raise GatingError("--out holds one model. Add --pool to fit one to all groups, or leave --out out.")
    parts, unstated = job.runs(), flags.is_guess(job, inputs)
    groups = [parts] if pool else [[series] for series in parts]
    settings = flags.freedom_of(job, fitting) | {"robust": fitting.robust, "max_time": fitting.max_time}
    settings |= {
        "holdout": holdout,
        "gate": job.gate,
        "progress": len(groups) == 1,
        "white": fitting.white or unstated,
    }
    wording = _Wording(
        unstated and inputs.q is None,
        unstated and not fitting.white and job.reference is None,
        flags.radians_of(job),
        flags.sources_of(job),
        flags.tuning_command(job, inputs) if job.has_birth else None,
    )
    whole = len(groups) == 1 or output.as_json or output.report is not None
    work = partial(_tune, job.model, job.recording.table.path, wording, whole, len(groups) > 1)
    begin("Tuning", parts)
    tasks = (_task(job, group, settings) for group in groups)
    tuned = workers.each(work, tasks, "groups", lambda task: task.rows / _FASTEST)
    if doubtful := [own.fit for own in tuned if own.needs_accuracy]:
        raise flags.needs_accuracy(inputs, fits.noise_of(doubtful[0])[-1])
    closing, remarks = _written(job, inputs, tuned[0].fit)
    notes = [*flags.notes_on(job, parts, inputs, fitting), *remarks, *_crowded(job, parts[0])]
    names = [None if pool else group[0].name for group in groups]

    def page(name: str | None, group: list[Series], own: _Tuned) -> Summary:
        again = (lambda: work(_task(job, group, settings)).fit) if own.drawable else None
        return replace(fits.summarise(own.fit, again), name=f"{job.group} {name}")

    def data() -> dict[str, Any]:
        found = [{"group": name, **own.fit.to_dict()} for name, own in zip(names, tuned, strict=True)]
        return {"rows": len(job.recording.table), "by": job.group, "fits": found, "notes": notes}

    if job.group is None or pool:
        summary = fits.summarise(tuned[0].fit)
    else:
        rows = [
            [own.name, f"{len(own):,}", *fits.row_of(fit).values()]
            for own, (fit, *_) in zip(parts, tuned, strict=True)
        ]
        summary = Summary(
            f"{counted(len(tuned), 'fit')}: {tally(sorted(own.fit.after.status for own in tuned))}.",
            parts=[printed(table([job.group, "rows", *fits.row_of(tuned[0].fit)], rows))],
            pages=of_many(lambda: [*map(page, names, groups, tuned)], notes),
        )
        closing = "Add --json for intervals, outliers' lines and whole warnings."
    return replace(summary, opening=job.heading(), remarks=notes, closing=closing, data=data)


def _crowded(job: Job, series: Series) -> list[str]:
    fixed = [
        own for own in series.readings.values() if own.at is None and job.group is None and not job.has_birth
    ]
    text = "Many rows share a time. If they are detections of several targets, give --birth-speed."
    return [text] * any(len(set(own.t.tolist())) < 0.7 * len(own.t) for own in fixed)


def _written(job: Job, inputs: Inputs, fit: Fit) -> tuple[str, list[str]]:
    """Write the model file, if one is wanted. Returns how to run it, and notes."""
    if not job.out:
        return "", []
    noise = (own for name, own in fit.parameters.items() if name.partition("[")[0] not in SENSOR_ERRORS)
    if fit._guessed and any(own.interval == (0, math.inf) for own in noise):
        raise GatingError(f"{inputs.spelled}: no model was written. {' '.join(fit.warnings)}")
    spec, (sensing, remark) = flags.spec_for(job, fit), _sensing(fit)
    if sensing:
        spec = spec.model_copy(update={"tracker": spec.tracker.model_copy(update=sensing)})
    text = model_text(spec, fit.model)
    with job.out.open() as file:
        file.write(text)
    gated = ", with a gate against the outliers" * (spec.gate != job.spec.gate)
    command = f"gating {'track' if job.has_birth else 'filter'} {inputs.spelled} --model {job.out.path}"
    return f"Wrote {job.out.path}{gated}. Run it with: {command}", [remark] if remark else []


def _worded(fit: Fit, radians: Radians, command: str) -> Fit:
    """With its advice on a tracker in the file's units."""
    after = fit.after._as_written(radians, command)
    warnings = [
        model_note(after.findings[0].advice)
        if about(own) is About.MODEL and after.findings[0] != fit.after.findings[0]
        else own
        for own in fit.warnings
    ]
    return replace(
        fit, warnings=tuple(warnings), after=after, _before=lambda: fit.before._as_written(radians, command)
    )


def _sensing(fit: Fit) -> tuple[dict[str, float], str | None]:
    """The fitted Pd and clutter as keys of ``[tracker]``, which has one value for all sensors, or why not."""
    pd, clutter = (
        [own for name, own in fit.parameters.items() if name.startswith(key)] for key in ("Pd[", "clutter[")
    )
    if not pd:
        return {}, None
    pds, densities = [own.value for own in pd], [own.value for own in clutter]
    alike = max(pds) - min(pds) <= _PD_APART and (
        max(densities) <= _CLUTTER_APART * min(densities) or not any(own.interval[0] for own in clutter)
    )
    if not alike:
        return {}, (
            "Pd and the clutter were not written, since they differ between the sensors and [tracker] holds one "
            "value of each. In Python, a Tracker takes them by sensor."
        )
    means = {"detection_probability": fmean(pds), "clutter_density": fmean(densities)}
    remark = "[tracker] holds the mean of the sensors' Pd, and of their clutter." if len(pd) > 1 else None
    return {key: float(f"{value:.4g}") for key, value in means.items()}, remark


def _task(job: Job, group: list[Series], settings: dict[str, Any]) -> _Task:
    settings, rows = dict(settings), sum(map(len, group))
    if job.reference is not None:
        truths = [job.truth(series) for series in group]
        settings["truth"] = truths if len(truths) > 1 else truths[0]
    with within(job.recording.table.path):
        if job.has_birth:
            if job.reference is not None:
                raise GatingError(
                    "--reference is for one vehicle, and a birth is for detections of many. Give one."
                )
            scans = scans_of(job, group[0]).scans
            tracker = job.spec.tracker.arguments(job.model, job.spec.motion)
            settings |= {key: tracker[key] for key in ("birth", "max_coast", "confirm_within")}
            return _Task(scans, settings | {"field_of_view": job.spec.views()}, rows)
        logs = [series.measurements() for series in group]
    if len(logs) == 1:
        return _Task(logs[0], settings | {"u": group[0].controls, "prior": job.prior}, rows)
    u = [series.controls for series in group] if job.spec.controls else None
    return _Task(logs, settings | {"u": u, "prior": job.prior}, rows)


def _tune(model: Model, path: Path, wording: _Wording, whole: bool, many: bool, task: _Task) -> _Tuned:
    with within(path):
        fit = tune(model, task.z, **task.settings)
    fit = replace(fit, _guessed=wording.guessed, _radians=wording.radians, _sources=wording.sources)
    fit = fit if wording.command is None else _worded(fit, wording.radians, wording.command)
    if not whole:  # The table of groups shows no intervals, which would be computed in order to be sent.
        fit = replace(fit, parameters={})
    elif many:  # The intervals and the verdict before are made on demand, so share that work out too.
        fit.to_dict()
    return _Tuned(fit, fit._top is not None, wording.must_be_white and not fit._is_white(None))
