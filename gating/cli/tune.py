"""``gating tune``."""

from __future__ import annotations

import math
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from gating._base.printing import counted, table
from gating.cli import fitting as flags
from gating.cli import options
from gating.cli.fitting import check_start, freedom_of, radians_of, terms_of
from gating.cli.options import option
from gating.cli.reports import reporter
from gating.cli.terminal import reporting_errors, say, say_json, say_notes
from gating.cli.workers import Workers
from gating.errors import GatingError

if TYPE_CHECKING:
    from gating.cli.job import Job
    from gating.io.readers.recording import Series
    from gating.models import Model
    from gating.tracking.health_offset import Terms
    from gating.tuning.degrees import Radians
    from gating.tuning.fit import Fit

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
    terms: Terms | None


def tune_file(
    inputs: options.Inputs,
    times: options.Times,
    fitting: options.Fitting,
    output: options.Output,
    workers: Workers,
    skip_held: options.SkipHeld = False,
    by: Annotated[
        str | None,
        option(
            options.TABLE, "--by", "Tune each ship or vehicle that this column names on its own.", "COLUMN"
        ),
    ] = None,
    birth_speed: options.BirthSpeed = None,
    pool: Annotated[
        bool, option(options.FIT, "--pool", "With --by, fit one model to all the groups.")
    ] = False,
    holdout: options.Holdout = None,
    out: options.ModelOut = None,
    confirm_within: options.ConfirmWithin = None,
    max_coast: options.MaxCoast = None,
) -> None:
    """Fit a filter's noise, Q and R, to measurements.

    Q is the process noise and R the measurement noise. Give the sensor's accuracy in --std, unless
    the file states it. The fit keeps that accuracy, unless the data show the errors to be white.

    With --birth-speed, the rows are taken as unlabelled detections of any number of targets, in clutter.
    Add --max-coast if the targets report one at a time.
    """
    from gating.cli.job import begin, prepare
    from gating.io.formats.model_writer import model_text
    from gating.models.sensors.settings import KINDS

    write_report = reporter(output, inputs.files, [out])
    with reporting_errors():
        check_start(inputs, fitting)
        reading = asdict(times) | {"by": by, "skip_held": skip_held or None}
        life = {"birth_speed": birth_speed, "confirm_within": confirm_within, "max_coast": max_coast}
        job = prepare(inputs, out, output.force, guess=True, data=reading, tracker=life)
        unstated = flags.is_guess(job, inputs)
        guessed = unstated and inputs.q is None
        column = job.spec.data.by
        tracking = column is None and bool(job.spec.tracker.birth or job.spec.tracker.birth_speed)
        if (max_coast or confirm_within) and not tracking:
            raise GatingError("--max-coast and --confirm-within go with --birth-speed, and not with --by.")
        if pool and column is None:
            raise GatingError("--pool needs --by, the column that tells the runs apart.")
        if job.out and column is not None and not pool:
            raise GatingError(
                "--out holds one model. Add --pool to fit one to all groups, or leave --out out."
            )
        parts = job.runs()
        groups = [parts] if pool else [[series] for series in parts]
        settings = freedom_of(job, fitting) | {"robust": fitting.robust, "holdout": holdout}
        settings |= {"gate": job.gate, "progress": len(groups) == 1, "white": fitting.white or unstated}
        must_be_white = unstated and not fitting.white and job.reference is None
        terms = terms_of(job, inputs) if tracking else None
        wording = _Wording(guessed, must_be_white, radians_of(job), flags.sources_of(job), terms)
        whole = len(groups) == 1 or output.as_json or output.report is not None
        work = partial(_tune, job.model, job.recording.table.path, wording, whole, len(groups) > 1)
        begin("Tuning", parts)
        tasks = (_task(job, group, settings) for group in groups)
        tuned = workers.each(work, tasks, "groups", lambda task: task.rows / _FASTEST)
        fits = [own.fit for own in tuned]
        if doubtful := [own.fit for own in tuned if own.needs_accuracy]:
            raise flags.needs_accuracy(inputs, doubtful[0]._noise()[-1])
        if job.out:
            noise = (p for name, p in fits[0].parameters.items() if name.partition("[")[0] not in KINDS)
            if guessed and any(p.interval == (0, math.inf) for p in noise):
                raise GatingError(f"{inputs.spelled}: no model was written. {' '.join(fits[0].warnings)}")
            spec = flags.spec_for(job, fits[0])
            sensing, remark = _sensing(fits[0])
            if sensing:
                spec = spec.model_copy(update={"tracker": spec.tracker.model_copy(update=sensing)})
            with job.out.open() as file:
                file.write(model_text(spec, fits[0].model))
    label = None if column is None else job.recording.table.name(column)
    notes = [*job.recording.notes, *(note for series in parts for note in series.notes)]
    notes += flags.assumed(job, inputs, fitting)
    notes += [remark] if job.out and remark else []
    if column is None and not tracking:
        notes += job.recording.doubt_about_identity()
        fixed = [own for own in parts[0].readings.values() if own.at is None]
        if any(len(set(own.t.tolist())) < 0.7 * len(own.t) for own in fixed):
            notes.append(
                "Many rows share a time. If they are detections of several targets, give --birth-speed."
            )
    names = [None if pool else group[0].name for group in groups]
    if output.report and len(fits) > 1:
        from gating.reporting.contents import Refit

        def again(group: list[Series]) -> Fit:
            return work(_task(job, group, settings))[0]

        named = {
            f"{label} {name}": Refit(fit, partial(again, group)) if drawable and fit._top is None else fit
            for name, group, (fit, drawable, _) in zip(names, groups, tuned, strict=True)
        }
        write_report(named, notes=notes)
    else:
        write_report(fits[0], notes=notes)
    if output.as_json:
        found = [{"group": name, **fit.to_dict()} for name, fit in zip(names, fits, strict=True)]
        say_json({"rows": len(job.recording.table), "by": label, "fits": found, "notes": notes})
        return
    say(job.heading())
    say_notes(notes)
    say(f"\n{fits[0]}" if label is None or pool else f"\n{_each(label, parts, fits)}")
    if job.out:
        command = "track" if tracking else "filter"
        gated = ", with a gate against the outliers" * (spec.gate != job.spec.gate)
        say(
            f"\nWrote {job.out.path}{gated}. "
            f"Run it with: gating {command} {inputs.spelled} --model {job.out.path}"
        )


def _worded(fit: Fit, terms: Terms) -> Fit:
    return replace(
        fit,
        warnings=tuple(terms.text(own, fit.after) for own in fit.warnings),
        after=terms.verdict(fit.after),
        _before=lambda: terms.verdict(fit.before),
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
    from gating.cli.scans import scans_of
    from gating.io.formats.documents import within

    settings, rows = dict(settings), sum(map(len, group))
    if job.reference is not None:
        truths = [job.truth(series) for series in group]
        settings["truth"] = truths if len(truths) > 1 else truths[0]
    with within(job.recording.table.path):
        if group[0].name is None and (job.spec.tracker.birth or job.spec.tracker.birth_speed):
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
    from gating.io.formats.documents import within
    from gating.tuning import tune

    with within(path):
        fit = tune(model, task.z, **task.settings)
    fit = replace(fit, _guessed=wording.guessed, _radians=wording.radians, _sources=wording.sources)
    fit = fit if wording.terms is None else _worded(fit, wording.terms)
    if not whole:  # The table of groups shows no intervals, which would be computed in order to be sent.
        fit = replace(fit, parameters={})
    elif many:  # The intervals and the verdict before are made on demand, so share that work out too.
        fit.to_dict()
    return _Tuned(fit, fit._top is not None, wording.must_be_white and not fit._is_white(None))


def _each(label: str, parts: list[Series], fits: list[Fit]) -> str:
    rows = [
        (
            series.name,
            f"{len(series):,}",
            "; ".join(fit._noise()) + f"; margin = {fit.model.margin:g}" * (fit.model.margin > 1),
            len(fit.outliers),
            fit.after.status,
            _doubts(fit),
        )
        for series, fit in zip(parts, fits, strict=True)
    ]
    return (
        table((label, "rows", "fitted", "outliers", "after", "warnings"), rows)
        + f"\n\n{counted(len(fits), 'fit')}. Add --json for intervals, outliers' lines and whole warnings."
    )


def _doubts(fit: Fit) -> str:
    words = {
        "collapses": "collapse",
        "cannot identify": "unidentified",
        "converge": "unconverged",
        "locks the tuned": "lockout",
        "at fault": "model",
    }
    return ", ".join(word for phrase, word in words.items() if phrase in " ".join(fit.warnings))
