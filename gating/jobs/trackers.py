"""Tune or improve a tracker on the detections in a file, and write it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gating._base.notes import About, about
from gating.errors import GatingError
from gating.fitting import improve, tune
from gating.fitting.evidence import model_note
from gating.fitting.fit import Fit
from gating.io.formats.documents import within
from gating.io.formats.model_writer import model_text
from gating.jobs import fitting as flags
from gating.jobs.job import Job, begin
from gating.jobs.options import Fitting, Inputs, Scoring
from gating.jobs.scans import scans_of
from gating.presenting import fits
from gating.presenting.degrees import Radians
from gating.presenting.summary import Summary
from gating.tracking.files import tracker_of, with_tracker


def fit_tracker(
    jobs: Sequence[Job],
    inputs: Inputs,
    fitting: Fitting,
    holdout: float | None,
    scoring: Scoring | None = None,
) -> Summary:
    """Each job is one scene. With no ``scoring`` the model is improved, and else tuned."""
    job, parts = jobs[0], [own.recording.whole() for own in jobs]
    found, tracker = [*map(scans_of, jobs, parts)], tracker_of(job.spec)
    unstated, scans = flags.is_guess(job, inputs), [own.scans for own in found]
    settings: dict[str, Any] = flags.freedom_of(job, fitting) | {
        "robust": fitting.robust,
        "max_time": fitting.max_time,
    }
    settings |= {"holdout": holdout, "progress": True, "white": fitting.white or unstated}
    if job.reference is not None:
        if scoring is None:
            raise GatingError(
                "improve takes no --reference for scans. Improve the model, then tune it to the reference."
            )
        truths = [
            own.reference.targets(series, job.model)
            for own, series in zip(jobs, parts, strict=True)
            if own.reference
        ]
        settings |= {"truth": truths, "cutoff": scoring.cutoff, "near": scoring.near}
    begin("Tuning the tracker", parts)
    with within(inputs.spelled):
        fit: Fit = (tune if scoring else improve)(tracker, scans if job.reference else scans[0], **settings)
    radians, guessed = flags.radians_of(job), unstated and inputs.q is None
    fit = replace(fit, _guessed=guessed, _radians=radians, _sources=flags.sources_of(job))
    if unstated and not fitting.white and job.reference is None and not fit._is_white(None):
        raise flags.needs_accuracy(inputs, fits.noise_of(fit)[-1])
    fit = _worded(fit, radians, flags.tuning_command(job, inputs))
    notes = list(
        dict.fromkeys(
            [*flags.notes_on(job, parts, inputs, fitting), *(note for own in found for note in own.notes)]
        )
    )
    read: dict[str, Any] = {"rows": sum(len(own.recording.table) for own in jobs), "by": None, "notes": notes}
    summary: Summary = fit._summary()
    return replace(
        summary,
        opening="\n".join(own.heading() for own in jobs),
        remarks=notes,
        closing=_written(job, inputs, fit),
        data=lambda: (
            read
            | ({"fits": [{"group": None, **fit.to_dict()}]} if scoring else {"improvement": fit.to_dict()})
        ),
    )


def _written(job: Job, inputs: Inputs, fit: Fit) -> str:
    """Write the model file, if one is wanted. Returns how to run it."""
    if not job.out:
        return ""
    flags.check_settled(inputs, fit)
    settings = fit.tracker.settings
    text = model_text(with_tracker(job.spec, settings), settings["model"])
    with job.out.open() as file:
        file.write(text)
    data = replace(inputs, data=inputs.data[:1]) if len(inputs.references or ()) > 1 else inputs
    return f"Wrote {job.out.path}. Run it with: gating track {data.spelled} --model {job.out.path}"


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
