"""Sort the detections in a file into tracks."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gating._base.data import as_json
from gating._base.printing import counted, number, paragraph
from gating._base.progress import doing
from gating.comparing.snapshot import Snapshot
from gating.diagnostics import check
from gating.errors import GatingError
from gating.io.formats.documents import within
from gating.io.output import claim
from gating.io.readers.recording import Series
from gating.jobs import fitting as flags
from gating.jobs.baselines import held_to
from gating.jobs.identities import score, summary
from gating.jobs.job import Job, origin_of, prepare, with_degrees
from gating.jobs.options import Baseline, Inputs, Scoring
from gating.jobs.scans import Scans, check_scoring, scans_of
from gating.presenting.runs import Scene, of_run
from gating.presenting.summary import Summary
from gating.presenting.trackers import scored_at
from gating.tracking.files import tracker_of
from gating.tracking.results import Tracking
from gating.tracking.scoring import Labels, default_cutoff


def track_file(
    inputs: Inputs,
    reading: dict[str, Any],
    life: dict[str, Any],
    truth: str | None,
    scoring: Scoring,
    region: Any,
    outs: tuple[Path | None, Path | None],
    force: bool,
    stored: Baseline,
) -> Summary:
    """``reading`` and ``life`` have keys of the model file's ``[data]`` and ``[tracker]``.

    ``outs`` are the files for a row for each detection, and for a row for each track at each scan.
    """
    stored.require_file()
    out, every = outs
    if out and every and out.resolve() == every.resolve():
        raise GatingError("--out and --out-tracks are the same file.")
    whole = every and claim(every, force=force, inputs=inputs.files, kind=".csv")
    check_scoring(inputs, scoring)
    job = prepare(inputs, out, force, data=reading, tracker=life)
    series = job.recording.whole()
    found = scans_of(job, series)
    scans, notes = found.scans, found.notes
    identities = None if truth is None else np.array(series.table.text(truth), object)[found.rows]
    doing(f"Tracking {counted(len(found.rows), 'detection')} in {counted(len(scans), 'scan')}")
    with within(inputs.data[0]):
        result = tracker_of(job.spec).run(scans)
    tracks = np.concatenate(result.assignments)
    metrics, against = _against_truth(job, series, result, scoring, notes)
    if whole:
        doing(f"Writing {whole.path}")
        whole.write_csv(with_degrees(result.to_frame(), series.plane, job.model))
    doing("Judging the tracks")
    verdict = check(result.innovations)._as_written(flags.radians_of(job), flags.tuning_command(job, inputs))
    if job.out:
        doing(f"Writing {job.out.path}")
        frame = _detections(job, series, found, tracks, result.to_frame(coasting=False))
        job.out.write_csv(frame if identities is None else frame.assign(truth=identities))
    counts, sentence = summary(tracks, len(scans))
    scored = None if identities is None else score(tracks, identities)
    own = of_run(result, verdict, Scene(scans, region, None if series.plane is None else "m"))
    known = {
        "rows": len(series.table),
        "origin": origin_of(series),
        **counts,
        "truth": scored and asdict(scored),
        **({"metrics": as_json(metrics)} if metrics else {}),
    }
    figures = [sentence, *([str(scored)] if scored else []), *against]
    own = replace(
        own,
        values=[*own.values, *figures],
        opening="\n".join([job.heading(), *figures]),
        remarks=notes,
        closing="\n".join(f"Wrote {own}" for own in outs if own),
        data=lambda: known | {"verdict": verdict.to_dict(), "notes": notes},
    )
    return held_to(stored, own, partial(_snapshot, result, identities, metrics))


def _against_truth(
    job: Job, series: Series, result: Tracking, scoring: Scoring, notes: list[str]
) -> tuple[dict[str, Any], list[str]]:
    """The metrics against ``--reference``, as data and as a sentence."""
    if job.reference is None:
        return {}, []
    truth = job.reference.targets(series, job.model)
    with within(job.reference.table.path):
        labels = Labels.of(
            truth, result, default_cutoff([result]) if scoring.cutoff is None else scoring.cutoff
        )
    if scoring.near is None and labels.is_partial(result._history):
        notes.append(
            "Some lasting tracks are near no labelled target, and count as false. If they are real, give --near."
        )
    found, near = labels.score(result, bool(scoring.near)), bool(scoring.near)
    figures = {name: own for name, own in found.summary.items() if name != "nees"}
    text = (
        f"GOSPA {number(figures['gospa'])}; switches {figures['switches']}; "
        f"MOTA {found.mota:.1%}; IDF1 {found.idf1:.1%}. {scored_at(labels.cutoff, near)}"
    )
    more = {"mota": found.mota, "idf1": found.idf1, "cutoff": labels.cutoff, "near": near}
    return figures | more, [paragraph(text, "Against the truth: ")]


def _snapshot(
    result: Any, identities: NDArray[Any] | None, metrics: dict[str, Any], _: Snapshot | None
) -> Snapshot:
    """With the identity switches, if the detections' true identities are known."""
    found = Snapshot.of(result)
    if metrics:
        scored = {"GOSPA": metrics["gospa"], "switches": metrics["switches"]}
        return replace(found, tracks={**(found.tracks or {}), **scored})
    if identities is None:
        return found
    frame = pd.DataFrame({"track": np.concatenate(result.assignments), "target": identities})
    changes = frame[(frame.track >= 0) & (frame.target != "")].groupby("target").track.diff().fillna(0)
    return replace(found, tracks={**(found.tracks or {}), "switches": float((changes != 0).sum())})


def _detections(
    job: Job, series: Series, found: Scans, tracks: NDArray[Any], states: pd.DataFrame
) -> pd.DataFrame:
    """A row for each detection, with its track's estimate where there is one."""
    counts = [len(scan[1]) for scan in found.scans]
    starts, t = np.cumsum([0, *counts]), np.repeat(found.t, counts)
    places = starts[states["scan"].to_numpy(int)] + states["detection"].to_numpy(int)
    estimates = states[["nis", *job.model.state_names]].set_axis(pd.Index(places))
    frame = pd.DataFrame({"t": t, "line": series.table.lines[found.rows], "track": tracks})
    return with_degrees(frame.join(estimates), series.plane, job.model)
