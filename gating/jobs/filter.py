"""Filter the measurements in a file, and judge the filter."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gating._base.data import as_json
from gating._base.notes import prefixed
from gating._base.printing import counted, table
from gating._base.progress import doing
from gating.controls import Controls
from gating.diagnostics import Verdict, check
from gating.filtering import Run, estimate, smooth
from gating.gate import Gate
from gating.gaussian import Gaussian
from gating.io.formats.documents import within
from gating.io.formats.log_format import with_format
from gating.io.readers.geodesy import LocalPlane
from gating.io.readers.recording import Series
from gating.jobs.job import Job, begin, origin_of, prepare, with_degrees
from gating.jobs.options import Inputs
from gating.jobs.workers import Workers
from gating.measurements import Measurements
from gating.models import Model
from gating.presenting import verdicts
from gating.presenting.pages import of_many
from gating.presenting.runs import Scene, of_run
from gating.presenting.summary import Summary, printed, tally
from gating.reference import Reference

_FASTEST = 5e5  # rows filtered and judged in a second


class _Task(NamedTuple):
    """What a worker needs of one run. A `Series` would bring the whole table with it."""

    place: str
    z: Measurements
    controls: Controls | None
    truth: Reference | None
    plane: LocalPlane | None
    rows: int


class _Filtered(NamedTuple):
    log_likelihood: float
    verdict: Verdict
    notes: tuple[str, ...]
    frame: pd.DataFrame | None
    run: Run | None
    """Kept only if it is the only one."""


def filter_file(
    inputs: Inputs, reading: dict[str, Any], smoothed: bool, out: Path | None, force: bool, workers: Workers
) -> Summary:
    """``reading`` has keys of the model file's ``[data]``."""
    job = prepare(inputs, out, force, data=reading)
    group, parts = job.group, job.runs()
    begin("Running the filter", parts)
    work = partial(_filter, job.model, job.prior, job.gate, bool(job.out), smoothed, group is None)
    tasks = (_task(job, series, group) for series in parts)
    found = [*zip(parts, workers.each(work, tasks, "groups", lambda task: task.rows / _FASTEST), strict=True)]
    if job.out:
        doing(f"Writing {job.out.path}")
        job.out.write_csv(
            pd.concat([_named(own.frame, series, group) for series, own in found], ignore_index=True)
        )
    notes = [*job.recording.notes, *(job.recording.doubt_about_identity() if group is None else ())]
    notes += ["--smooth changes only what --out writes, and there is no --out."] * (smoothed and out is None)
    remarks = notes + [
        note if group is None else prefixed(f"{group} {series.name}", note)
        for series, own in found
        for note in (*series.notes, *own.notes)
    ]
    summary = _of_one(found[0][1]) if group is None else _of_groups(group, found, remarks)
    read = {"rows": len(job.recording.table), "by": group}
    return replace(
        summary,
        opening=job.heading(),
        remarks=remarks,
        closing=f"Wrote {out}" * bool(out),
        data=lambda: read | {"runs": [_data(*own) for own in found], "notes": notes},
    )


def _of_one(found: _Filtered) -> Summary:
    own = of_run(found.run, found.verdict, Scene())
    return replace(
        own, parts=[*own.parts, printed(f"  Log-likelihood {round(found.log_likelihood, 4):.12g}")]
    )


def _of_groups(group: str, found: list[tuple[Series, _Filtered]], remarks: list[str]) -> Summary:
    def pages() -> list[Summary]:
        return [
            replace(verdicts.summarise(own.verdict), name=f"{group} {series.name}") for series, own in found
        ]

    rows = [
        [series.name, f"{len(series):,}", *verdicts.row_of(own.verdict).values()] for series, own in found
    ]
    return Summary(
        f"{counted(len(found), 'run')}: {tally(sorted(own.verdict.status for _, own in found))}.",
        parts=[printed(table([group, "rows", *verdicts.row_of(found[0][1].verdict)], rows))],
        pages=of_many(pages, remarks),
    )


def _data(series: Series, found: _Filtered) -> dict[str, Any]:
    return {
        "group": series.name,
        "rows": len(series),
        "origin": origin_of(series),
        "log_likelihood": as_json(found.log_likelihood),
        "verdict": found.verdict.to_dict(),
        "notes": [*series.notes, *found.notes],
    }


def _task(job: Job, series: Series, group: str | None) -> _Task:
    truth = job.truth(series)
    with within(place := f"{series.table.path}" + ("" if group is None else f", {group} {series.name}")):
        return _Task(place, series.measurements(), series.controls, truth, series.plane, len(series))


def _filter(
    model: Model,
    prior: Gaussian | None,
    gate: Gate | None,
    out: bool,
    smoothed: bool,
    alone: bool,
    task: _Task,
) -> _Filtered:
    with within(task.place):
        run, frame = estimate(model, task.z, u=task.controls, prior=prior, gate=gate), None
        if out:
            frame = with_degrees((smooth(run) if smoothed else run).to_frame(), task.plane, model)
            frame = with_format(frame, run.innovations)
        verdict = replace(check(run, truth=task.truth), _subject=None)
        return _Filtered(run.log_likelihood, verdict, tuple(run.notes), frame, run if alone else None)


def _named(frame: pd.DataFrame | None, series: Series, group: str | None) -> pd.DataFrame:
    """With the columns that tell the groups apart."""
    assert frame is not None
    if group is not None:
        frame["run"] = series.table.lines[min(own.rows[0] for own in series.readings.values())]
        frame.insert(0, f"{group}_group" if group in frame else group, series.name)
    return frame
