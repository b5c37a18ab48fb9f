"""Group a table's detections into scans."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating._base.arguments import real
from gating._base.covariance import expand_rows
from gating._base.printing import listed
from gating._base.time import earlier
from gating.errors import GatingError
from gating.io.readers.recording import Series
from gating.jobs.job import Job
from gating.jobs.options import Inputs, Scoring


@dataclass(frozen=True)
class Scans:
    scans: list[tuple[Any, ...]]
    rows: NDArray[np.intp]
    """Each detection's row in the table, scan after scan."""
    notes: list[str]
    t: list[Any]
    """When each scan was made, which is its stamp less its sensor's delay. Scans are in this order."""


def check_scoring(inputs: Inputs, scoring: Scoring) -> None:
    if scoring != Scoring() and not inputs.references:
        raise GatingError("--cutoff and --near need --reference FILE.")
    if inputs.align:
        raise GatingError("--align is for one vehicle. Put the reference in the scans' clock and frame.")
    if scoring.cutoff is not None:
        real(scoring.cutoff, "--cutoff", above=0)


def _true_time(job: Job, scan: tuple[Any, ...]) -> Any:
    return earlier(np.array([scan[0]]), job.model.sensors[scan[2]].delay)[0]


def _place(series: Series, name: str, at: NDArray[np.float64], rows: NDArray[np.intp]) -> Any:
    """Where a sensor that moves was for one scan, or None if no row says."""
    known = np.isfinite(at).all(axis=1)
    if (at[known] != at[known][:1]).any():
        raise GatingError(
            f"sensor {name!r} has several places at one time, on line {listed(series.table.lines[rows].tolist())}. "
            "Give each platform a sensor of its own."
        )
    return at[known][0] if known.any() else None


def scans_of(job: Job, series: Series) -> Scans:
    """One sensor's rows with equal times form a scan."""
    if job.spec.controls is not None:
        raise GatingError("tracking takes no [controls]. For one vehicle, use gating filter.")
    notes = [*job.recording.notes, *series.notes]
    parts: list[tuple[tuple[Any, ...], NDArray[np.intp]]] = []
    by = None if job.spec.tracker.target_density else job.spec.data.by  # as improve writes it
    for unused, key in ((by, "by under [data]"), (job.prior, "[prior]")):
        if unused is not None:
            notes.append(f"Tracking does not use {key}.")
    for name, found in series.readings.items():
        if (found.t[1:] < found.t[:-1]).any():
            notes.append("The rows were not in time order, and were sorted.")
            found = found.take(np.argsort(found.t, kind="stable"))
        missing = np.isnan(found.z)
        if (partial := missing.any(axis=1) & ~missing.all(axis=1)).any():
            lines = series.table.lines[found.rows[partial]].tolist()
            notes.append(f"Detections with a missing value were left out: line {listed(lines)}.")
        # A row with a time and no values is a scan in which nothing was seen.
        times, starts = np.unique(found.t, return_index=True)
        for t, own in zip(times, np.split(np.arange(len(found.t)), starts[1:]), strict=True):
            seen, more = own[~missing[own].any(axis=1)], {}
            if found.variances is not None:
                more["cov"] = expand_rows(found.variances[seen], "cov", *found.z[seen].shape, by_row=True)
            if found.at is not None:
                if (place := _place(series, name, found.at[own], found.rows[own])) is None:
                    continue
                more["args"] = place
            parts.append(((t, found.z[seen], name, *[more] * bool(more)), found.rows[seen]))
    parts.sort(key=lambda part: part[0][0])
    parts.sort(key=lambda part: _true_time(job, part[0]))
    if len(parts) > 20 and len(parts) > 0.8 * len(series) and job.spec.tracker.max_coast is None:
        notes.append(
            "Most scans hold one detection. If several targets report in turn, "
            "give track life in seconds: --confirm-within and --max-coast."
        )
    return Scans(
        [scan for scan, _ in parts],
        np.concatenate([rows for _, rows in parts]),
        list(dict.fromkeys(notes)),
        [_true_time(job, scan) for scan, _ in parts],
    )
