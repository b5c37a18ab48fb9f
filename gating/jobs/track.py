"""Sort the detections in a file into tracks."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gating._base.printing import counted
from gating._base.progress import doing
from gating.comparing.snapshot import Snapshot
from gating.diagnostics import check
from gating.errors import GatingError
from gating.io.formats.documents import within
from gating.io.readers.recording import Series
from gating.jobs import fitting as flags
from gating.jobs.baselines import held_to
from gating.jobs.identities import score, summary
from gating.jobs.job import Job, origin_of, prepare, with_degrees
from gating.jobs.options import Baseline, Inputs
from gating.jobs.scans import Scans, scans_of
from gating.presenting.runs import Scene, of_run
from gating.presenting.summary import Summary
from gating.tracking import Tracker

_GATE, _WIDE_GATE = 0.99, 0.99999
"""The usual gate, and the one where the density of targets decides what starts a track."""


def track_file(
    inputs: Inputs,
    reading: dict[str, Any],
    life: dict[str, Any],
    truth: str | None,
    region: Any,
    out: Path | None,
    force: bool,
    stored: Baseline,
) -> Summary:
    """``reading`` and ``life`` have keys of the model file's ``[data]`` and ``[tracker]``."""
    if inputs.reference is not None:
        raise GatingError("track takes no --reference. For one vehicle, use gating filter.")
    stored.require_file()
    job = prepare(inputs, out, force, data=reading, tracker=life)
    series = job.recording.whole()
    found = scans_of(job, series)
    scans, notes = found.scans, found.notes
    identities = None if truth is None else np.array(series.table.text(truth), object)[found.rows]
    doing(f"Tracking {counted(len(found.rows), 'detection')} in {counted(len(scans), 'scan')}")
    tracker = Tracker(
        job.model,
        gate=job.gate or (_WIDE_GATE if job.spec.tracker.target_density else _GATE),
        field_of_view=job.spec.views(),
        **job.spec.tracker.arguments(job.model, job.spec.motion),
    )
    with within(inputs.data[0]):
        result = tracker.run(scans)
    tracks = np.concatenate(result.assignments)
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
    }
    figures = [sentence, *([str(scored)] if scored else [])]
    own = replace(
        own,
        values=[*own.values, *figures],
        opening="\n".join([job.heading(), *figures]),
        remarks=notes,
        closing=f"Wrote {out}" * bool(out),
        data=lambda: known | {"verdict": verdict.to_dict(), "notes": notes},
    )
    return held_to(stored, own, partial(_snapshot, result, identities))


def _snapshot(result: Any, identities: NDArray[Any] | None, _: Snapshot | None) -> Snapshot:
    """With the identity switches, if the detections' true identities are known."""
    found = Snapshot.of(result)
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
