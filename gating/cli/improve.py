"""``gating improve``."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

from gating._base.printing import listed
from gating.cli import fitting as flags
from gating.cli import options
from gating.cli.fitting import check_start, freedom_of, radians_of
from gating.cli.options import option
from gating.cli.reports import reporter
from gating.cli.terminal import reporting_errors, say, say_json, say_notes
from gating.errors import GatingError

if TYPE_CHECKING:
    from gating.cli.job import Job
    from gating.improving import Improvement
    from gating.io.readers.recording import Series


def improve_file(
    inputs: options.Inputs,
    times: options.Times,
    fitting: options.Fitting,
    output: options.Output,
    skip_held: options.SkipHeld = False,
    by: Annotated[
        str | None,
        option(
            options.TABLE,
            "--by",
            "A column that names ships or vehicles. One model is fitted to them all.",
            "COLUMN",
        ),
    ] = None,
    holdout: options.Holdout = 0.2,
    out: options.ModelOut = None,
) -> None:
    """Find a better model, when tuning is not enough.

    It tries richer models, and keeps what predicts the data better. Give the sensor's accuracy
    in --std, unless the file states it. The result is judged on the last fifth of each log, which the fit does not see.
    To fit all the rows, give --holdout 0.
    """
    from gating.cli.fleet import tracker_table
    from gating.cli.job import begin, prepare
    from gating.io.formats.model_writer import model_text
    from gating.tuning.noise import std_of

    write_report = reporter(output, inputs.files, [out])
    with reporting_errors():
        if not 0 <= (share := holdout or 0.0) < 1:
            raise GatingError(f"--holdout should be at least 0 and under 1, not {share:g}.")
        reading = asdict(times) | {"by": by, "skip_held": skip_held or None}
        check_start(inputs, fitting)
        job = prepare(inputs, out, output.force, guess=True, data=reading)
        parts, unstated = job.runs(), flags.is_guess(job, inputs)
        begin("Trying richer models", parts)
        found = _improve(job, parts, fitting, share, unstated)
        found = replace(found, _guessed=unstated and inputs.q is None, _sources=flags.sources_of(job))
        if unstated and not fitting.white and job.reference is None and not found._is_white(None):
            raise flags.needs_accuracy(inputs, std_of(next(iter(found.model.sensors.values())), None))
        found = _as_written(found, job)
        if job.out:
            spec = flags.spec_for(job, found)
            if tracker := tracker_table(job):
                spec = spec.model_copy(update={"tracker": type(spec.tracker)(**tracker)})
            text = model_text(spec, found.model)
            with job.out.open() as file:
                file.write(text)
    label = None if job.spec.data.by is None else job.recording.table.name(job.spec.data.by)
    notes = [*job.recording.notes, *(note for series in parts for note in series.notes)]
    notes += flags.assumed(job, inputs, fitting)
    if label is None:
        notes += job.recording.doubt_about_identity()
    write_report(found, notes=notes)
    if output.as_json:
        read = {"rows": len(job.recording.table), "by": label, "notes": notes}
        say_json(read | {"improvement": found.to_dict()})
        return
    say(job.heading())
    say_notes(notes)
    say(f"\n{found}")
    if job.out:
        say(f"\nWrote {job.out.path}. Run it with: gating filter {inputs.spelled} --model {job.out.path}")
        if label is not None and tracker:
            say(f"To track without {label}: gating track {inputs.spelled} --model {job.out.path}")


def _as_written(found: Improvement, job: Job) -> Improvement:
    """Worded in degrees, where the model file is."""
    from gating.improving.wording import sentences
    from gating.tuning.degrees import as_written

    if not (radians := radians_of(job)):
        return found
    found = replace(found, _radians=radians)
    said = sentences(as_written(found.model, radians), job.model, found._by_rows())
    return replace(found, _sentences=(*said, f"The angles of {listed([*radians])} are in degrees."))


def _improve(
    job: Job, parts: list[Series], fitting: options.Fitting, holdout: float, unstated: bool
) -> Improvement:
    from gating.filtering.problem import Problem
    from gating.improving.improver import constraints_of, improved
    from gating.io.formats.documents import within
    from gating.tuning.space import Freedom
    from gating.tuning.truth_likelihood import references_of

    freedom = Freedom(**freedom_of(job, fitting))
    truths = [job.truth(series) for series in parts]
    with within(job.recording.table.path):
        problems = [
            Problem.of(job.model, own.measurements(), None, own.controls, job.prior, None, job.gate)
            for own in parts
        ]
        references = (
            None if job.reference is None else references_of(truths if parts[1:] else truths[0], problems)
        )
        held = constraints_of(problems, freedom, fitting.robust)
        return improved(problems, references, holdout, 0.05, True, fitting.white or unstated, held)
