"""Find a better model for the measurements in a file, and write it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from gating.errors import GatingError
from gating.filtering.problem import Problem
from gating.fitting.budget import limited
from gating.fitting.improving.choice import constraints_of, improved
from gating.fitting.improving.result import Improvement
from gating.fitting.objectives.reference import references_of
from gating.fitting.space import Freedom
from gating.io.formats.documents import within
from gating.io.formats.model_writer import model_text
from gating.io.readers.recording import Series
from gating.jobs import fitting as flags
from gating.jobs.fleet import tracker_table
from gating.jobs.job import Job, begin, prepare
from gating.jobs.options import Fitting, Inputs
from gating.jobs.trackers import fit_tracker
from gating.presenting import improvements
from gating.presenting.noise import std_of
from gating.presenting.summary import Summary


def improve_file(
    inputs: Inputs,
    reading: dict[str, Any],
    life: dict[str, float | None],
    fitting: Fitting,
    holdout: float,
    out: Path | None,
    force: bool,
) -> Summary:
    """``reading`` and ``life`` have keys of the model file's ``[data]`` and ``[tracker]``."""
    if not 0 <= holdout < 1:
        raise GatingError(f"--holdout should be at least 0 and under 1, not {holdout:g}.")
    flags.check_start(inputs, fitting)
    job = prepare(inputs, out, force, guess=True, data=reading, tracker=life)
    if job.has_birth:
        return fit_tracker([job], inputs, fitting, holdout)
    if life["max_coast"] or life["confirm_within"]:
        raise GatingError("--max-coast and --confirm-within go with --birth-speed, and not with --by.")
    parts, unstated = job.runs(), flags.is_guess(job, inputs)
    begin("Trying richer models", parts)
    found = _improve(job, parts, fitting, holdout, unstated)
    guessed = unstated and inputs.q is None
    found = replace(found, _guessed=guessed, _sources=flags.sources_of(job), _radians=flags.radians_of(job))
    if unstated and not fitting.white and job.reference is None and not found._is_white(None):
        raise flags.needs_accuracy(inputs, std_of(next(iter(found.model.sensors.values())), None))
    closing, notes = _written(job, inputs, found), flags.notes_on(job, parts, inputs, fitting)
    read = {"rows": len(job.recording.table), "by": job.group, "notes": notes}
    return replace(
        improvements.summarise(found),
        opening=job.heading(),
        remarks=notes,
        closing=closing,
        data=lambda: read | {"improvement": found.to_dict()},
    )


def _written(job: Job, inputs: Inputs, found: Improvement) -> str:
    """Write the model file, if one is wanted. Returns how to run it."""
    if not job.out:
        return ""
    spec = flags.spec_for(job, found)
    if tracker := tracker_table(job):
        spec = spec.model_copy(update={"tracker": type(spec.tracker)(**tracker)})
    text, given = model_text(spec, found.model), f"{inputs.spelled} --model {job.out.path}"
    with job.out.open() as file:
        file.write(text)
    tracking = f"\nTo track without {job.group}: gating track {given}" * bool(job.group and tracker)
    return f"Wrote {job.out.path}. Run it with: gating filter {given}{tracking}"


def _improve(job: Job, parts: list[Series], fitting: Fitting, holdout: float, unstated: bool) -> Improvement:
    freedom = Freedom(**flags.freedom_of(job, fitting))
    truths = [job.truth(series) for series in parts]
    with within(job.recording.table.path), limited(fitting.max_time):
        problems = [
            Problem.of(job.model, own.measurements(), None, own.controls, job.prior, None, job.gate)
            for own in parts
        ]
        references = (
            None if job.reference is None else references_of(truths if parts[1:] else truths[0], problems)
        )
        held = constraints_of(problems, freedom, fitting.robust)
        return improved(problems, references, holdout, 0.05, True, fitting.white or unstated, held)
