"""Tune a filter to the measurements in a file, and write its model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gating._base.printing import counted, table
from gating.errors import GatingError
from gating.fitting import tune
from gating.fitting.fit import Fit
from gating.io.formats.documents import within
from gating.io.formats.model_writer import model_text
from gating.io.readers.recording import Series
from gating.jobs import fitting as flags
from gating.jobs.job import Job, begin, prepare
from gating.jobs.options import Fitting, Inputs, Output, Scoring
from gating.jobs.scans import check_scoring
from gating.jobs.trackers import fit_tracker
from gating.jobs.workers import Workers
from gating.models import Model
from gating.presenting import fits
from gating.presenting.degrees import Radians
from gating.presenting.pages import of_many
from gating.presenting.summary import Summary, printed, tally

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


def tune_file(
    inputs: Inputs,
    reading: dict[str, Any],
    life: dict[str, float | None],
    scoring: Scoring,
    fitting: Fitting,
    pool: bool,
    holdout: float | None,
    out: Path | None,
    output: Output,
    workers: Workers,
) -> Summary:
    """``reading`` and ``life`` have keys of the model file's ``[data]`` and ``[tracker]``."""
    flags.check_start(inputs, fitting)
    scenes = _scenes(inputs)
    job, *others = (prepare(own, out, output.force, guess=True, data=reading, tracker=life) for own in scenes)
    if job.has_birth and not pool:
        check_scoring(inputs, scoring)
        return fit_tracker([job, *others], inputs, fitting, holdout, scoring)
    if life["max_coast"] or life["confirm_within"] or others or scoring != Scoring():
        raise GatingError(
            "--max-coast, --confirm-within, --cutoff, --near and a second --reference go with --birth-speed, "
            "and not with --by."
        )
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
    )
    whole = len(groups) == 1 or output.as_json or output.report is not None
    work = partial(_tune, job.model, job.recording.table.path, wording, whole, len(groups) > 1)
    begin("Tuning", parts)
    tasks = (_task(job, group, settings) for group in groups)
    tuned = workers.each(work, tasks, "groups", lambda task: task.rows / _FASTEST)
    if doubtful := [own.fit for own in tuned if own.needs_accuracy]:
        raise flags.needs_accuracy(inputs, fits.noise_of(doubtful[0])[-1])
    closing = _written(job, inputs, tuned[0].fit)
    notes = [*flags.notes_on(job, parts, inputs, fitting), *_crowded(job, parts[0])]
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


def _scenes(inputs: Inputs) -> list[Inputs]:
    """With several references, each file of data is a scene of its own."""
    if len(truths := inputs.references or []) < 2:
        return [inputs]
    if len(truths) != len(inputs.data):
        raise GatingError(
            f"give one --reference for each file of DATA, in their order: {len(inputs.data)}, not {len(truths)}."
        )
    return [
        replace(inputs, data=[data], references=[truth])
        for data, truth in zip(inputs.data, truths, strict=True)
    ]


def _crowded(job: Job, series: Series) -> list[str]:
    fixed = [own for own in series.readings.values() if own.at is None and job.group is None]
    text = "Many rows share a time. If they are detections of several targets, give --birth-speed."
    return [text] * any(len(set(own.t.tolist())) < 0.7 * len(own.t) for own in fixed)


def _written(job: Job, inputs: Inputs, fit: Fit) -> str:
    """Write the model file, if one is wanted. Returns how to run it."""
    if not job.out:
        return ""
    flags.check_settled(inputs, fit)
    text = model_text(spec := flags.spec_for(job, fit), fit.model)
    with job.out.open() as file:
        file.write(text)
    gated = ", with a gate against the outliers" * (spec.gate != job.spec.gate)
    return f"Wrote {job.out.path}{gated}. Run it with: gating filter {inputs.spelled} --model {job.out.path}"


def _task(job: Job, group: list[Series], settings: dict[str, Any]) -> _Task:
    settings, rows = dict(settings), sum(map(len, group))
    if job.reference is not None:
        truths = [job.truth(series) for series in group]
        settings["truth"] = truths if len(truths) > 1 else truths[0]
    with within(job.recording.table.path):
        logs = [series.measurements() for series in group]
    if len(logs) == 1:
        return _Task(logs[0], settings | {"u": group[0].controls, "prior": job.prior}, rows)
    u = [series.controls for series in group] if job.spec.controls else None
    return _Task(logs, settings | {"u": u, "prior": job.prior}, rows)


def _tune(model: Model, path: Path, wording: _Wording, whole: bool, many: bool, task: _Task) -> _Tuned:
    with within(path):
        fit = tune(model, task.z, **task.settings)
    fit = replace(fit, _guessed=wording.guessed, _radians=wording.radians, _sources=wording.sources)
    if not whole:  # The table of groups shows no intervals, which would be computed in order to be sent.
        fit = replace(fit, parameters={})
    elif many:  # The intervals and the verdict before are made on demand, so share that work out too.
        fit.to_dict()
    return _Tuned(fit, fit._top is not None, wording.must_be_white and not fit._is_white(None))
