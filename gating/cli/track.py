"""``gating track``."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from gating.cli.region import Region, region_of
from gating.cli.running import run
from gating.cli.terminal import reporting_errors
from gating.jobs import options
from gating.jobs.options import option


class Association(StrEnum):
    """How detections are shared among tracks."""

    GNN = "gnn"
    JPDA = "jpda"


@dataclass(frozen=True)
class TrackLife(options.Life):
    """With what a fit on scans would find for itself."""

    detection_probability: Annotated[
        float | None,
        option(
            options.TRACKS,
            "--detection-probability",
            "The chance that a scan detects a target. With --clutter-density, tracks are confirmed "
            "and ended by their scores.",
            "P",
        ),
    ] = None
    clutter_density: Annotated[
        float | None,
        option(
            options.TRACKS, "--clutter-density", "The false detections in each scan, per unit of area.", "D"
        ),
    ] = None
    max_range: Annotated[
        float | None,
        option(options.TRACKS, "--max-range", "How far a sensor sees, from its place in at_x and at_y.", "D"),
    ] = None
    association: Annotated[
        Association | None,
        option(
            options.TRACKS,
            "--association",
            "gnn (nearest neighbour, the default), or jpda for dense clutter. jpda needs "
            "--detection-probability and --clutter-density.",
            "NAME",
        ),
    ] = None


def track_file(
    inputs: options.Inputs,
    times: options.Times,
    output: options.Output,
    life: TrackLife,
    stored: options.Baseline,
    scoring: options.Scoring,
    truth: Annotated[
        str | None,
        option(
            options.TABLE,
            "--truth",
            "A column of true identities, to score the tracks against. The tracker never sees it.",
            "COLUMN",
        ),
    ] = None,
    out: options.Out = None,
    tracks: Annotated[
        Path | None,
        option(options.OUTPUT, "--out-tracks", "Write a row for every track at every scan.", "FILE"),
    ] = None,
    region: Region = None,
) -> None:
    """Sort unlabelled detections into tracks.

    Rows with equal times form a scan. Give the noise and --birth-speed, in flags or in --model.
    The gate is 0.99 unless given, or 0.99999 if the model file has a target_density.
    """
    from gating.jobs.track import track_file

    with reporting_errors():
        box = region_of(region, output)
    job = partial(
        track_file,
        inputs,
        asdict(times),
        asdict(life),
        truth,
        scoring,
        box,
        (out, tracks),
        output.force,
        stored,
    )
    run(job, output, inputs.files, [out, tracks, stored.baseline])
